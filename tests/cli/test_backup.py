"""`subskill backup` and `subskill restore`, and the stored backups of every format."""

import json
import re
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from analysis.types import InputError
from tests.data import simulate
from tests.servers import SUBSKILL, Subskill, Visitor, environment
from tests.services import S3, PostgreSQL, Redis
from tests.web.helpers import as_upload
from tests.worker import faults
from webapp.cli import backup, database
from webapp.formats import FORMAT_VERSION
from webapp.models import Form
from webapp.services.forms import delete_form
from webapp.storage import Folder

STORED = Path(__file__).parents[1] / "backups"
FIRST = STORED / "format-1.zip"


def subskill(command, file, folder, status=0, **variables):
    arguments = [*SUBSKILL, command, file, "--data-dir", folder / "data"]
    done = subprocess.run(arguments, env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


@contextmanager
def visiting(folder, **variables):
    server = Subskill(folder, **variables)
    try:
        yield Visitor(server)
    finally:
        server.stop()


def members(path, prefix=""):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name.startswith(prefix)}


def rows(path):
    return {
        name: sorted(map(json.loads, lines.splitlines()), key=lambda row: str(row.get("id")))
        for name, lines in members(path, "tables/").items()
    }


def open_every_page(owner):
    """Each run's pages and downloads, and its form's. Returns the runs by kind."""
    runs = [owner.api(f"runs/{run['id']}") for run in owner.api("runs")["results"]]
    for form in {run["form"] for run in runs}:
        for part in ("", "items/", "qmatrix/", "responses/", "results/"):
            assert b"Sign out" in owner.send(f"/forms/{form}/{part}")
    for run in runs:
        own = f"/runs/{run['id']}/"
        tabs = re.search(r'<nav class="pills".*?</nav>', owner.send(own).decode(), re.S)[0]
        pages = re.findall(r'href="(.*?)"', tabs)
        assert (run["state"], f"{own}tables/" in pages) == ("finished", True)
        for page in pages:
            assert not re.search(rb"\bnan\b|\bNaN\b", owner.send(page))
        for table in run["tables"]:
            assert owner.send(f"{own}tables/{table}.csv").strip()
        for file in run["files"]:
            assert owner.send(f"{own}files/{file}").startswith(b"%PDF")
    return {run["kind"]: run for run in runs}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_stored_backup_of_each_format_opens(tmp_path, version):
    subskill("restore", STORED / f"format-{version}.zip", tmp_path)
    with visiting(tmp_path) as owner:
        runs = open_every_page(owner)
        assert set(runs) >= {"item-analysis", "calibration", "fit", "reports"}
        mastery = owner.send(f"/api/runs/{runs['calibration']['id']}/tables/mastery.csv")
        assert (mastery.count(b"\n"), b'"00059","Pupil 59",' in mastery) == (61, True)
        fit = owner.await_run(owner.submit("fit", runs["calibration"]))
        assert fit["summary"]["srmsr"] == pytest.approx(runs["fit"]["summary"]["srmsr"])


def test_an_installation_moves_from_sqlite_to_postgresql_and_s3_unchanged(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    subskill("restore", FIRST, here)
    subskill("backup", before := tmp_path / "before.zip", here)
    with PostgreSQL() as postgres, Redis() as redis, S3() as s3:
        team = postgres.variables | redis.variables | s3.variables
        subprocess.run(  # as after a first `docker compose up`
            [*SUBSKILL, "manage", "migrate", "-v0"],
            env=environment(**team, SUBSKILL_DATA_DIR=str(there / "data")),
            check=True,
        )
        subskill("restore", before, there, **team)
        subskill("backup", after := tmp_path / "after.zip", there, **team)
        assert rows(after) == rows(before)
        assert members(after, "files/") == members(FIRST, "files/")

        with visiting(there, **team) as owner:
            old = open_every_page(owner)["calibration"]["form"]
            owner.bring(simulate())
            assert owner.await_run(owner.submit())["summary"]["converged"]
            owner.send(f"/forms/{old}/settings/", b"action=delete")
            assert {key.split("/")[1] for key in s3.keys()} == {owner.test["form"]}  # noqa: SIM118
        with psycopg.connect(postgres.url) as connection:
            assert connection.execute(
                "SELECT nextval('auth_user_id_seq') > max(id) FROM auth_user"
            ).fetchone()[0]
    assert not (there / "data/files").exists()


def test_a_backup_taken_during_a_run_restores_and_the_run_starts_again_there(tmp_path):
    with visiting(tmp_path / "here") as owner:
        owner.bring(faults.TEST)
        run = owner.await_run(owner.submit(**faults.ENDLESS), faults.under_way)
        subskill("backup", file := tmp_path / "backup.zip", tmp_path / "here")
        assert "already running" in subskill("restore", file, tmp_path / "here", 2)
    assert (file.stat().st_mode & 0o777, rows(file)["tables/webapp.run.jsonl"][0]["state"]) == (
        0o600,
        "running",
    )
    subskill("restore", file, tmp_path / "there")
    with visiting(tmp_path / "there") as owner:
        assert owner.await_run(run, faults.under_way)


@pytest.fixture
def store(settings, tmp_path, transactional_db):
    settings.MEDIA_ROOT = tmp_path / "files"


def test_files_that_come_and_go_during_a_backup_match_its_rows(store, owner, tmp_path, monkeypatch):
    def bring():
        return owner.post("/api/uploads/", {"file": as_upload(simulate(20).table)}).json()["form"]

    def dump(folder):
        """A form comes just before the rows are read, and one goes just after, the first time."""
        kept.add(bring())
        migrations = real(folder)
        for form in Form.objects.filter(pk=doomed):
            delete_form(form)
        return migrations

    real, doomed, kept = database.dump, bring(), set()
    monkeypatch.setattr(database, "dump", dump)
    backup.backup(file := tmp_path / "backup.zip")
    assert {form["id"] for form in rows(file)["tables/webapp.form.jsonl"]} == kept
    assert set(members(file, "files/")) == {f"files/{name}" for name in Folder("").walk()}
    assert {name.split("/")[2] for name in members(file, "files/")} == kept
    assert not any("session" in name for name in members(file))


def test_nothing_is_overwritten(store, owner, tmp_path):
    with pytest.raises(InputError, match="has data"):
        backup.restore(FIRST)
    (taken := tmp_path / "taken.zip").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        backup.backup(taken)
    assert (taken.read_text(), owner.get("/").status_code) == ("mine", 200)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": FORMAT_VERSION + 1}, "later release"),
        ({"migrations": [["webapp", "9999_future"]]}, "later release"),
        (None, "is damaged"),
    ],
)
def test_a_damaged_or_later_backup_is_refused_before_anything_is_written(
    store, tmp_path, change, message
):
    content = members(FIRST)
    content["manifest.json"] = json.dumps(json.loads(content["manifest.json"]) | (change or {}))
    with zipfile.ZipFile(file := tmp_path / "bad.zip", "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    if not change:
        file.write_bytes(file.read_bytes().replace(b"Pupil 59", b"Pupil 95"))
    with pytest.raises(InputError, match=message):
        backup.restore(file)
    assert (list(Folder("").walk()), Form.objects.count()) == ([], 0)
