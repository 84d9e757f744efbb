"""Large reports runs, made in slices."""

import io
import zipfile

import pikepdf
import pytest
from pypdf import PdfReader

from tests.web.helpers import finish
from webapp.kinds import reports
from webapp.models import Run
from webapp.reports import files
from webapp.runs import sweep
from webapp.services import runs
from webapp.services.batches import IS_SLICE
from webapp.storage import Folder

OPTIONS = {"make": ["learners", "each", "bundles", "school"], "group_by": ["grade"]}


@pytest.fixture
def submit(owner, calibration):
    return lambda **options: runs.submit("reports", [calibration], options, owner.user)[0]


@pytest.fixture
def split(submit, monkeypatch):
    """Splits the 80 learners in three. Gives the waiting run and its slices."""

    def split(**options):
        monkeypatch.setattr(reports, "_SMALLEST_SLICE", 25)
        run = finish(submit(**options).pk)
        slices = list(run.parents.filter(IS_SLICE).order_by("created"))
        assert (run.state, [part.state for part in slices]) == ("waiting", ["queued"] * 3)
        return run, slices

    return split


def assert_gone(slices):
    assert not Run.objects.filter(IS_SLICE).exists()
    assert not [name for name in Folder("").walk() for part in slices if str(part.pk) in name]


def contents(name, file):
    """A PDF's text by page; a ZIP file's names, and what up to nine of its members hold."""
    if name.endswith(".pdf"):
        return [page.extract_text() for page in PdfReader(io.BytesIO(file)).pages]
    if name.endswith(".zip"):
        archive = zipfile.ZipFile(io.BytesIO(file))
        names = archive.namelist()
        return names, [contents(each, archive.read(each)) for each in names[:: len(names) // 9 + 1]]
    return file if name.endswith(".csv") else None


def test_slices_give_the_files_of_one_run_and_then_vanish(submit, split, calibration):
    whole = finish(submit(**OPTIONS).pk)
    run, slices = split(**OPTIONS)
    for part in reversed(slices):
        assert finish(part.pk).state == "finished"
    run = finish(run.pk)
    assert (run.state, list(run.parents.all())) == ("finished", [calibration])
    assert run.stored.file_names == whole.stored.file_names
    assert (run.stored.findings, run.stored.caveats) == (
        whole.stored.findings,
        whole.stored.caveats,
    )
    for name in whole.stored.file_names:
        ours, theirs = (contents(name, each.stored.folder.read(name)) for each in (run, whole))
        assert ours == theirs
    with pikepdf.open(io.BytesIO(run.stored.folder.read("learners.pdf"))) as pdf:
        assert (pdf.check_pdf_syntax(), len(pdf.pages)) == ([], 80)
    assert_gone(slices)


def test_slices_are_in_no_list_of_results(split, owner):
    run, slices = split(make=["learners"])
    finish(slices[0].pk)
    for path in (f"/forms/{run.form_id}/", f"/forms/{run.form_id}/results/", "/api/runs/"):
        listed = owner.get(path)
        shown = (
            str([row["id"] for row in listed.json()["results"]]) if "api" in path else listed.text
        )
        assert [each for each in (run, *slices) if str(each.pk) in shown] == [run]


def test_cancelling_removes_the_slices_and_keeps_what_they_drew_on(split, calibration):
    run, slices = split(make=["learners"])
    finish(slices[0].pk)
    runs.cancel(run)
    sweep.sweep()
    assert_gone(slices)
    assert Run.objects.get(pk=calibration.pk).state == "finished"


def test_a_failed_slice_fails_the_run_with_its_cause(split, monkeypatch):
    def fail(*_arguments):
        raise MemoryError

    run, slices = split(make=["learners"])
    finish(slices[0].pk)
    monkeypatch.setattr(files, "typeset", fail)
    for part in slices[1:]:
        finish(part.pk)
    assert "could not be made. The computer ran out of memory" in finish(run.pk).error
    assert_gone(slices)
