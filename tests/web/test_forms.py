from tests.web.helpers import as_upload, finish
from webapp.models import Form, Run
from webapp.services import runs


def test_saving_makes_a_version_and_a_save_over_a_newer_one_is_caught(owner, form, calibration):
    path = f"/api/forms/{form.pk}/qmatrix/"
    mine, theirs = owner.get(path).json(), owner.get(path).json()
    assert owner.put(path, mine, format="json").json()["version"] == 1
    theirs["entries"][0][1] = mine["entries"][0][2] = 1
    assert owner.put(path, theirs, format="json").json()["version"] == 2
    refused = owner.put(path, mine, format="json")
    assert (refused.status_code, refused.json()["version"]) == (409, 2)
    assert [owner.get(path, {"version": n}).json()["entries"][0] for n in (1, 2)] == [
        [1, 0, 0],
        [1, 1, 0],
    ]
    assert "changes to the Q-matrix" in owner.get(calibration.get_absolute_url()).text


def test_a_draft_qmatrix_is_kept_but_not_calibrated(owner, form, administration):
    draft = owner.get(f"/api/forms/{form.pk}/qmatrix/").json()
    draft["entries"][1] = [0, 0, 0]
    assert owner.put(f"/api/forms/{form.pk}/qmatrix/", draft, format="json").status_code == 200
    page = owner.post(f"/administrations/{administration.pk}/start/calibration/", {"seed": "42"})
    assert "No skill is marked for Q2" in page.text
    assert 'value="42"' in page.text
    assert not Run.objects.exists()


def test_correcting_a_key_rescores_and_outdates(owner):
    sent = owner.post(
        "/api/uploads/", {"file": as_upload("id,Q1,Q2,Q3\nKEY,A,B,C\n1,B,B,C\n2,B,A,C\n3,A,A,A\n")}
    ).json()
    first = finish(
        runs.submit("item-analysis", Form.objects.get().administrations.get(), {}, None)[0].pk
    )
    owner.post(f"/runs/{first.pk}/correct/", {"item": "Q1", "key": "B"})
    second = finish(Run.objects.first().pk)
    owner.post(f"/runs/{second.pk}/correct/", {"item": "Q3", "use": "dropped"})
    totals = [
        list(run.stored.table("scores")["total"])
        for run in (first, second, finish(Run.objects.first().pk))
    ]
    assert totals == [[2, 1, 1], [3, 2, 0], [2, 1, 0]]
    assert [run.outdated for run in Run.objects.all()] == [[], ["the key"], ["the key"]]
    # A latecomer's file still carries the old key, which must not come back.
    late = {
        "file": as_upload("id,Q1,Q2,Q3\nKEY,A,B,C\n4,B,B,C\n"),
        "administration": sent["administration"],
    }
    assert owner.post("/api/uploads/", late).status_code == 201
    assert Form.objects.get().item_keys()[0].key == "B"


def test_the_item_editor_keeps_what_was_typed_when_it_refuses(owner):
    owner.post("/api/uploads/", {"file": as_upload("id,Q1,Q2\n1,A,B\n2,B,B\n")})
    form = Form.objects.get()
    assert "Enter the key" in owner.get(form.get_absolute_url()).text
    rows = {
        "item": ["Q1", "Q2"],
        "key": ["A|B", "B"],
        "use": ["scored"] * 2,
        "missing": ["", ""],
        "text": ["Why?", ""],
        "base": 1,
    }
    page = owner.post(f"/forms/{form.pk}/items/", rows | {"max_score": ["two", ""]})
    assert "maximum score of Q1 is two" in page.text
    assert 'value="A|B"' in page.text
    owner.post(f"/forms/{form.pk}/items/", rows | {"max_score": ["2", ""]})
    assert "Enter the key" not in owner.get(form.get_absolute_url()).text
    saved = form.item_keys()
    exported = owner.get(f"/forms/{form.pk}/items.csv").content.decode()
    assert (
        owner.post(f"/api/forms/{form.pk}/items/", {"file": as_upload(exported)}).json()["version"]
        == 2
    )
    assert form.item_keys() == saved
    assert (
        "saved version 2"
        in owner.post(f"/forms/{form.pk}/items/", rows | {"max_score": ["", ""]}).text
    )


def test_a_revised_form_is_a_copy_that_knows_no_old_parameters(owner, form, calibration):
    owner.post(
        f"/forms/{form.pk}/revise/", {"name": "Main", "fate:Q1": "rewritten", "fate:Q2": "removed"}
    )
    new = form.revisions.get()
    assert new.qmatrix_versions.get().entries == [
        row for n, row in enumerate(form.qmatrix_versions.get().entries) if n != 1
    ]
    assert [item.name for item in new.items.filter(origin=None)] == ["Q1"]
    assert (new.runs.count(), new.administrations.count(), form.items.count()) == (0, 0, 12)
    assert Run.objects.get().outdated == []


def test_deleting_a_form_deletes_its_files(
    owner, form, calibration, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        assert owner.delete(f"/api/forms/{form.pk}/").status_code == 204
    assert not form.folder.storage.exists(form.folder.path)
