import plotly.graph_objects as go
from rest_framework.test import APIClient

from tests.web.helpers import as_upload, finish
from tests.web.test_results import figures, sections
from webapp.models import Run


def edit(client, path, **changes):
    return client.put(path, client.get(path).json() | changes, format="json")


def plots(client, run):
    return [
        go.Figure(figure) for page in map(client.get, sections(run)) for figure in figures(page)
    ]


def test_experts_see_only_their_own_marks_and_follow_a_renamed_skill(owner, form, test):
    api, guest = f"/api/forms/{form.pk}/", APIClient()
    edit(
        owner, api + "qmatrix/", notes={"s1": {"Q1": "secret"}}, guides={"s1": "Look for a detail"}
    )
    owner.post(api + "experts/", {"name": "A"}, format="json")
    first, second = owner.post(api + "experts/", {"name": "B"}, format="json").json()
    assert (
        edit(
            guest, first["api"], entries=test.qmatrix.entries.tolist(), notes={"s1": {"Q1": "mine"}}
        ).status_code
        == 200
    )
    shown = guest.get(second["api"]).json()
    assert (sum(map(sum, shown["entries"])), shown["notes"], shown["guides"]["s1"]) == (
        0,
        {},
        "Look for a detail",
    )
    assert "secret" not in guest.get(second["page"]).text
    assert edit(guest, second["api"], skills=["x", "s2", "s3"]).status_code == 400
    assert edit(guest, first["api"], version=0).status_code == 400

    other = test.q_table.assign(s2=[1, *test.q_table["s2"][1:]])[::-1]
    page = f"/forms/{form.pk}/experts/"
    owner.post(page, {"expert": form.codings.get(expert="B").pk, "file": as_upload(other)})
    edit(owner, api + "qmatrix/", skills=["s1", "syntax", "s3"], renamed={"s2": "syntax"})
    assert '"Q1","syntax",1,2' in owner.get(page + "disputed.csv").text
    run = finish(
        owner.post("/api/runs/", {"kind": "agreement", "form": form.pk}, format="json").json()["id"]
    )
    assert (run.summary["disputed"], len(plots(owner, run))) == (1, 1)
    owner.post(page, {"remove": form.codings.get(expert="B").pk})
    assert guest.get(second["api"]).status_code == 404


def test_versions_are_compared_restored_and_copied(owner, form, test):
    api, page = f"/api/forms/{form.pk}/qmatrix/", f"/forms/{form.pk}/qmatrix/versions/"
    entries = test.qmatrix.entries
    edit(
        owner,
        api,
        skills=["s1", "s2"],
        entries=entries[:, :2].tolist(),
        reason="<b>Too thin",
        guides={"s1": "g"},
    )
    shown = owner.get(page)
    assert "&lt;b&gt;Too thin" in shown.text
    assert f"0 marks added, {entries[:, 2].sum()} removed" in shown.text
    owner.post(page, {"restore": 1})
    assert owner.get(api).json()["entries"] == entries.tolist()
    assert [(each["number"], each["saved_by"]) for each in owner.get(api + "versions/").json()] == [
        (n, "owner") for n in (3, 2, 1)
    ]
    target = owner.post("/api/uploads/", {"file": as_upload("id,R1,R2\n1,1,0\n2,0,1\n")}).json()[
        "form"
    ]
    owner.post(page, {"target": target})
    copied = owner.get(f"/api/forms/{target}/qmatrix/").json()
    assert (copied["skills"], copied["guides"]["s1"], copied["entries"]) == (
        ["s1", "s2", "s3"],
        "g",
        [[0] * 3] * 2,
    )


def test_texts_and_codings_stay_with_a_skill_through_renames_and_a_restore(
    owner, calibration, test
):
    form, entries = calibration.form, test.qmatrix.entries
    api = f"/api/forms/{form.pk}/qmatrix/"
    edit(owner, api, guides={"s2": "second", "s3": "third"})
    assert edit(owner, api, version=1).status_code == 409
    assert Run.objects.get().outdated == []
    expert = owner.post(f"/api/forms/{form.pk}/experts/", {"name": "A"}, format="json").json()[0][
        "api"
    ]
    owner.post(expert, {"file": as_upload(test.q_table.rename(columns=str.upper))})

    two = {"items": test.qmatrix.items, "skills": ["s1", "s3"], "entries": entries[:, :2].tolist()}
    owner.put(api, two | {"renamed": {"s2": "s3"}}, format="json")
    shown = owner.get(expert).json()
    assert (shown["guides"], shown["entries"]) == ({"s3": "second"}, two["entries"])
    owner.post(f"/forms/{form.pk}/qmatrix/versions/", {"restore": 2})
    shown = owner.get(expert).json()
    assert (shown["guides"], shown["entries"]) == (
        {"s2": "second", "s3": "third"},
        entries.tolist(),
    )


def test_a_design_is_tried_before_any_data_exist(owner, test, cli):
    form = owner.post("/api/forms/", {"name": "New"}, format="json").json()["id"]
    owner.post(f"/api/forms/{form}/qmatrix/", {"file": as_upload(test.q_table)})
    owner.post(f"/forms/{form}/qmatrix/design/", {"examinees": 2000, "quality": "weak"})
    run = finish(Run.objects.get().pk)
    assert len(plots(owner, run)) == 1
    assert run.title in owner.get(f"/forms/{form}/results/").text
    assert owner.get(f"/forms/{form}/").status_code == 200
    assert owner.get(f"/runs/{run.pk}/tables/skills.csv").status_code == 200
    same = cli("design", "examinees=2000", "quality=weak", qmatrix=test.q_table)
    assert same.summary["pattern_accuracy"] == run.summary["pattern_accuracy"]


def test_accepted_suggestions_are_saved_refitted_and_compared(owner, calibration):
    owner.post(f"/runs/{calibration.pk}/start/q-validation/", {"method": "pvaf"})
    run = finish(Run.objects.get(kind="q-validation").pk)
    assert len(plots(owner, run)) == 1
    assert "unchanged" in owner.post(f"/runs/{run.pk}/refit/", follow=True).text
    answer = owner.post(f"/api/runs/{run.pk}/accept/", {"accept": "1"}, format="json").json()
    old, new = Run.objects.get(pk=answer["id"]).parents.order_by("created")
    assert (old.qmatrix_version.qmatrix.entries != new.qmatrix_version.qmatrix.entries).sum() == 1


def test_the_command_line_compares_coding_files(cli, test):
    partial = test.q_table.drop(columns="s3")[2:]
    run = cli("agreement", codings=[partial, test.q_table, test.q_table.assign(s1=1)[::-1]])
    assert run.table("consensus")["s3"].tolist() == test.q_table["s3"].tolist()
    assert run.summary["disputed"] == (test.q_table["s1"] == 0).sum()
