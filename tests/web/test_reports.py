import io
import re
import zipfile

import plotly.graph_objects as go
from pypdf import PdfReader

from tests.web.helpers import as_upload, work
from tests.web.test_results import figures
from webapp.models import Run


def visit(owner, run):
    """Every page of a run, and how many plots they have."""
    tabs = owner.get(run.get_absolute_url()).context["tabs"]
    pages = [owner.get(f"/runs/{run.pk}/{section}/") for section in tabs]
    for page in pages:
        assert page.status_code == 200
        assert not re.search(r"\bnan\b|\bNaN\b|None<", page.text)
    return len([go.Figure(figure) for page in pages for figure in figures(page)])


def text_of(response):
    return "".join(page.extract_text() for page in PdfReader(io.BytesIO(response.getvalue())).pages)


def test_groups_are_built_and_compared_from_the_pages(owner, calibration, administration):
    start = f"/runs/{calibration.pk}/start/dsf/"
    assert 'name="merge:3"' in owner.get(start).text
    choices = {"group": "grade", "merge:3": "<b>Young", "merge:4": "Old", "reference": "Old"}
    refused = owner.post(start, choices | {"min_group": "x"})
    assert (refused.status_code, "&lt;b&gt;Young" in refused.text) == (400, True)
    owner.post(start, choices | {"hypotheses:s1": "Old", "hypotheses:s2": ""})
    run = work()
    assert (visit(owner, run), run.summary["reference"]) == (4, "Old")
    assert "<b>Young" not in owner.get(run.get_absolute_url()).text
    owner.post(f"/administrations/{administration.pk}/start/dif/", choices)
    assert visit(owner, work()) == 3


def test_diagnose_picks_a_model_and_later_scores_on_the_operational_one(
    owner, administration, test
):
    owner.post(f"/administrations/{administration.pk}/diagnose/")
    reports = work()
    steps = {step.kind: step for step in reports.finished_parents}
    assert set(steps) == {"item-analysis", "comparison", "calibration", "fit"}
    chosen = steps["calibration"]
    assert chosen.summary["bic"] == steps["comparison"].stored.table("models")["bic"].min()
    assert steps["fit"].finished_parents == [chosen]
    assert "Its fit is" in owner.get(reports.get_absolute_url()).text
    assert "Pupil 79" in text_of(owner.get(f"/runs/{reports.pk}/files/classes.pdf"))

    sent = owner.post(
        "/api/uploads/", {"file": as_upload(test.table[7:8]), "form": administration.form_id}
    ).json()
    score = {"kind": "scoring", "administration": sent["administration"]}
    assert "operational" in owner.post("/api/runs/", score, format="json").json()["detail"]
    assert owner.post(f"/api/runs/{chosen.pk}/operational/").json()["operational"]
    owner.post("/api/runs/", score | {"kind": "diagnose"}, format="json")
    scoring = next(step for step in work().finished_parents if step.kind == "scoring")
    assert (
        abs(scoring.stored.table("mastery").iloc[0] - chosen.stored.table("mastery").iloc[7]).max()
        < 1e-9
    )
    assert visit(owner, scoring) == 4
    owner.post(f"/runs/{scoring.pk}/start/change/", {"beside": chosen.pk})
    change = work()
    assert (visit(owner, change), change.summary["before"]) == (0, administration.name)

    items = owner.get(f"/api/forms/{chosen.form_id}/items/").json()
    items["items"][0]["key"] = "0"
    owner.put(f"/api/forms/{chosen.form_id}/items/", items, format="json")
    assert "Q1 has changed" in owner.post("/api/runs/", score, format="json").json()["detail"]


def test_cancelling_a_diagnosis_cancels_every_step(owner, administration):
    owner.post(f"/administrations/{administration.pk}/diagnose/")
    owner.post(f"/runs/{Run.objects.first().pk}/cancel/")
    assert set(Run.objects.values_list("state", flat=True)) == {Run.CANCELLED}


def test_a_revised_form_links_by_the_items_that_were_not_rewritten(owner, calibration, test):
    revision = {"name": "Spring", "rewritten": ["Q11", "Q12"]}
    form = owner.post(f"/api/forms/{calibration.form_id}/revise/", revision, format="json").json()[
        "id"
    ]
    sent = owner.post("/api/uploads/", {"file": as_upload(test.table), "form": form}).json()
    owner.post(
        f"/administrations/{sent['administration']}/start/calibration/", {"on": calibration.pk}
    )
    linked = work()
    assert (linked.summary["anchors"], linked.summary["scale"]) == (
        10,
        calibration.summary["scale"],
    )
    owner.post(f"/runs/{linked.pk}/start/change/", {"beside": calibration.pk})
    assert visit(owner, work()) == 1


def test_wording_is_previewed_kept_with_the_form_and_printed(owner, calibration):
    page, form = f"/runs/{calibration.pk}/start/reports/", f"/api/forms/{calibration.form_id}/"
    assert 'name="wording:how_to_read"' in owner.get(page).text
    choices = {"wording:skills": "Destrezas", "group_by[]": ["", "grade"], "skill_cuts:s1": ""}
    for show in ("learner", "class"):
        assert "data:image/png" in owner.post(f"{page}preview/", choices | {"show": show}).text
    assert "It can use" in owner.post(f"{page}preview/", {"wording:id": "{x}"}).text
    owner.post(page, choices)
    run = work()
    assert owner.get(f"{form}reports/").json()["wording"] == {"skills": "Destrezas"}
    owner.patch(f"{form}reports/", {"wording": {"skills": "Savoirs"}}, format="json")
    assert "Destrezas" in text_of(owner.get(f"/api/runs/{run.pk}/report.pdf?id=00003"))
    assert "Savoirs" in text_of(owner.get(f"/runs/{calibration.pk}/reports/3.pdf"))
    assert "Savoirs" in owner.get(f"/forms/{calibration.form_id}/wording.csv").text

    owner.post(f"/runs/{run.pk}/again/", {"keep": "", "make": "bundles"})
    bundles = work()
    assert "2-grade-4.zip" in owner.get(bundles.get_absolute_url()).text
    one = owner.get(f"/runs/{bundles.pk}/files/schools.zip?member=2-grade-4.zip").getvalue()
    assert zipfile.ZipFile(io.BytesIO(one)).read("learners.csv").count(b"\n") == 41
