import io
from pathlib import Path

import pandas as pd
import pytest
from django.apps import apps
from django.conf import settings
from django.core import serializers

from tests.web.helpers import as_upload, work
from webapp.models import Form, Run
from webapp.services import erasure

pytestmark = pytest.mark.django_db(transaction=True)


def everything_stored(form):
    """The text of every row, and of every file of the form."""
    models = apps.get_app_config("webapp").get_models()
    texts = [serializers.serialize("json", model.objects.all()) for model in models]
    for path in (Path(settings.MEDIA_ROOT) / form.folder.path).rglob("*"):
        if path.suffix == ".parquet":
            texts.append(pd.read_parquet(path).to_csv())
        elif path.is_file():
            texts.append(
                path.read_bytes().decode("latin-1") + " A REPORT" * (path.suffix == ".pdf")
            )
    return "\n".join(texts)


def table(owner, run, name):
    return pd.read_csv(
        io.BytesIO(owner.get(f"/api/runs/{run.pk}/tables/{name}.csv").content), dtype={"id": str}
    ).set_index("id")


def test_an_erased_examinee_is_nowhere_and_the_others_keep_their_results(
    owner, administration, calibration, test
):
    form, key = administration.form, {"administration": administration.pk}
    people = "id,name,town\n00002,Zebedee Quux,Xanadu\n00003,Kept Child,Oslo\n"
    owner.post(
        "/api/uploads/", {"file": as_upload(people, "people.csv"), "role": "examinees", **key}
    )
    late = test.table[:3].assign(name=["Namesake A", "Namesake B", "Namesake C"])
    owner.post(
        "/api/uploads/",
        {
            "file": as_upload(late, "late.csv"),
            "choices": '{"ids_in_other_files": "different"}',
            **key,
        },
    )
    owner.post("/uploads/", {"file": as_upload(people, "draft.csv"), "role": "examinees", **key})
    owner.post("/api/runs/", {"kind": "diagnose", **key}, format="json")
    fit = next(run for run in work().finished_parents if run.kind == "fit")
    before = table(owner, calibration, "mastery"), table(owner, fit, "person_fit")
    assert all(
        text in everything_stored(form) for text in ("Zebedee", "Xanadu", "Pupil 2,", "A REPORT")
    )

    page = f"/administrations/{administration.pk}/erase/"
    assert "No examinee has the ID 2." in owner.post(page, {"ids": "2"}).text
    assert owner.post(page, {"ids": "00002 (responses)"}).status_code == 302
    left = everything_stored(form)
    assert [
        text for text in ("Zebedee", "Xanadu", "Pupil 2,", '"Pupil 2"', "A REPORT") if text in left
    ] == []
    assert "Namesake C" in left
    pd.testing.assert_frame_equal(table(owner, calibration, "mastery"), before[0].drop("00002"))
    pd.testing.assert_frame_equal(
        table(owner, fit, "person_fit"), before[1].drop("00002 (responses)")
    )
    owner.post(f"/runs/{calibration.pk}/start/fit/")
    assert work().summary["examinees"] == 79
    more = test.table[:1].assign(id="new")
    assert (
        owner.post("/api/uploads/", {"file": as_upload(more, "more.csv"), **key}).status_code == 201
    )
    assert administration.data.examinees == 83


def test_an_erasure_that_fails_changes_nothing(owner, administration, calibration, monkeypatch):
    before = everything_stored(administration.form)
    monkeypatch.setattr(erasure, "_erase_from_upload", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erasure.erase_examinees(administration, ["00002"])
    assert everything_stored(administration.form) == before


@pytest.mark.parametrize("what", ["administration", "workspace"])
def test_deleting_leaves_no_file(owner, administration, calibration, what):
    form = administration.form
    if what == "workspace":
        owner.post(
            owner.workspace.get_absolute_url(), {"action": "delete", "name": owner.workspace.name}
        )
    else:
        owner.post(f"/administrations/{administration.pk}/erase/", {"action": "delete"})
    assert not [
        path for path in (Path(settings.MEDIA_ROOT) / form.folder.path).rglob("*") if path.is_file()
    ]
    assert (Run.objects.count(), "Pupil" in everything_stored(form)) == (0, False)


def test_names_that_are_left_out_are_stored_nowhere(owner, test):
    file = as_upload(test.table.assign(name=[f"Pupil {n}" for n in range(80)]))
    sent = owner.post("/api/uploads/", {"file": file, "choices": '{"without_names": true}'}).json()
    assert "Pupil" not in everything_stored(Form.objects.get())
    assert (
        "was not kept"
        in owner.patch(f"/api/uploads/{sent['id']}/", {}, format="json").json()["detail"]
    )
