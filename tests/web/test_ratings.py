import re

import numpy as np
import pandas as pd

from tests.rated import RUBRIC, rating_table, score_table
from tests.web.helpers import as_upload, finish
from webapp.imports.dataset import Dataset
from webapp.kinds import KINDS
from webapp.models import Form, Run, Upload
from webapp.reports import classes, learners
from webapp.runs.stored import load_dataset
from webapp.services import reports
from webapp.storage import Folder


def send(owner, table, name="ratings.csv", **fields):
    return owner.post("/api/uploads/", {"file": as_upload(table, name), **fields})


def imported(owner, table, **fields):
    sent = send(owner, table, **fields)
    assert sent.status_code == 201, sent.json()
    return Upload.objects.get(pk=sent.json()["id"]).administration


def data_of(administration):
    return load_dataset(Folder(administration.data.folder))


def started(response):
    assert response.status_code == 302, response.context and response.context.get("problem")
    run = Run.objects.get(pk=response.url.split("/")[2])
    for each in [*run.parents.order_by("created"), run]:
        Run.objects.filter(pk=each.pk, state=Run.WAITING).update(state=Run.QUEUED)
        done = finish(each.pk)
        assert done.state == Run.FINISHED, done.error
    return done


def visit(owner, run):
    """Every page and table of a run."""
    tabs = owner.get(run.get_absolute_url()).context["tabs"]
    for name in tabs:
        page = owner.get(f"/runs/{run.pk}/{name}/")
        assert page.status_code == 200
        assert len(page.content) < 1e6
        assert not re.search(r"\b(nan|NaN|None)\b|<b>R", page.content.decode()), name
    assert set(page.context["captions"]) == set(run.stored.table_names)
    assert owner.get(run.form.get_absolute_url()).status_code == 200
    return list(tabs)


def test_ratings_go_from_a_misplaced_upload_to_reports_and_later_scoring(owner):
    table = rating_table().replace({"R1": "<b>R1"})
    table.loc[table["id"] == "000", ["grammar", "fluency"]] = np.nan
    sent = owner.post("/uploads/", {"file": as_upload(table)})
    assert "Ratings by raters" in owner.get(sent.url).content.decode()
    owner.post(sent.url, {"accept": "", "holds": "ratings"})
    administration = Upload.objects.get(role="ratings", accepted=True).administration
    form = administration.form
    assert "Q-matrix" not in owner.get(form.get_absolute_url()).content.decode()
    assert (
        owner.post(f"/api/forms/{form.pk}/rubric/", {"file": as_upload(RUBRIC)}).json()[
            "subscales"
        ][0]["weight"]
        == 2
    )

    start = f"/administrations/{administration.pk}/start/raters/"
    assert "runs from 3 to 12" in owner.post(start, {"cuts[]": "20"}).context["problem"]
    fitted = started(owner.post(start, {"cuts[]": ["7", ""]}))
    assert "convergence" in visit(owner, fitted)
    assert owner.get(f"/runs/{fitted.pk}/start/raters/").context["cut_rows"][1][0] == 7
    names = ["no", "maybe", "yes"]
    recut = started(
        owner.post(
            f"/runs/{fitted.pk}/start/raters/", {"cuts[]": ["6,5", "8"], "decisions[]": names}
        )
    )
    totals = fitted.stored.table("totals")["total"].round(2)
    expected = pd.cut(totals, [0, 6.5, 8, 13], right=False, labels=names).astype(object).fillna("")
    assert recut.stored.table("reported")["Total: level"].tolist() == expected.tolist()

    assert owner.get(f"/runs/{recut.pk}/start/profiles/").context["columns"] == [
        "grammar",
        "fluency",
    ]
    found = started(
        owner.post(f"/runs/{fitted.pk}/start/profiles/", {"most_groups": 2, "groups": 2})
    )
    texts = {"labels:2": "Strong", "advice:2/yes": "Go on.", "courses:any": "Lab"}
    named = started(owner.post(f"/runs/{found.pk}/start/profiles/", texts))
    assert reports.companions(named) == [fitted]
    named = started(owner.post(f"/runs/{recut.pk}/start/profiles/", {"beside": named.pk}))
    visit(owner, named)
    source = reports.source_of([named, recut], {})
    members = named.stored.table("membership").query("profile == 'Strong' and decision == 'yes'")
    said = learners.content(source, source.people.loc[members.index[:1]])["learners"][0]["outcomes"]
    assert [row[:2] for row in said] == [["Decision", "yes"], ["Profile", "Strong"]]
    assert said[1][3] == ["Go on.", "Courses: Lab"]
    shares = dict(classes.one_class(source, [], source.people)["outcomes"])["Profile"]
    assert sum(int(row[1]) for row in shares) == 70
    mixed = owner.post(
        "/api/runs/", {"kind": "reports", "parents": [named.pk, fitted.pk]}, format="json"
    )
    assert "other scores or cuts" in finish(mixed.json()["id"]).error

    for run in (recut, named):
        assert owner.post(f"/api/runs/{run.pk}/operational/").status_code == 200
    later = imported(owner, table[table["id"] < "012"].replace({"R3": "Newcomer"}), form=form.pk)
    printed = started(owner.post(f"/administrations/{later.pk}/diagnose/"))
    scoring = printed.parents.get()
    assert scoring.summary["new_raters"] == 1
    assert "learners.pdf" in printed.stored.file_names
    assert {"raters", "profiles"} <= set(visit(owner, scoring))
    assert printed.stored.table("learners")["courses"].tolist() == ["Lab"] * 12

    owner.delete(f"/api/forms/{form.pk}/rubric/")
    assert owner.get(recut.get_absolute_url()).context["other_rubric"]
    anew = Run.objects.get(
        pk=owner.post(f"/runs/{fitted.pk}/again/", {"keep": ""}).url.split("/")[2]
    )
    assert anew.options["cuts"] == [7]
    assert not anew.inputs.rubric


def test_further_files_add_raters_and_ask_about_overlaps(owner):
    table = rating_table(20)
    administration = imported(owner, table[table["rater"] != "R1"])
    own = table[table["rater"] == "R1"].drop(columns="rater").rename(columns=str.upper)
    more = {"administration": administration.pk, "role": "ratings"}
    imported(owner, own, name="r1.csv", choices='{"rater": "R1"}', **more)
    imported(owner, "id,gender\n001,f\n", name="who.csv", **more | {"role": "examinees"})
    data = data_of(administration)
    assert len(data.roster) == 20
    assert len(data.ratings) == 2 * len(table)
    assert list(data.ratings["subscale"].cat.categories) == ["grammar", "fluency"]
    assert not administration.form.key_versions.exists()

    again = send(owner, table[:1].assign(grammar=4, fluency=1), "again.csv", **more)
    assert again.status_code == 400
    assert "by the same rater for 1 ID: 000" in again.json()["detail"]
    choice = {"choices": {"ids_in_other_files": "last"}}
    assert (
        owner.patch(f"/api/uploads/{again.json()['id']}/", choice, format="json").status_code == 200
    )
    data = data_of(administration)
    assert len(data.ratings) == 2 * len(table)

    less = Dataset.from_files(data.take(np.arange(20) != 3).to_files().__getitem__)
    sums = (
        less.ratings["score"].groupby(less.roster["id"][less.ratings["examinee"]].to_numpy()).sum()
    )
    table.loc[0, ["grammar", "fluency"]] = 4, 1
    truth = (table["grammar"] + table["fluency"]).groupby(table["id"]).sum().drop("003")
    assert sums.to_dict() == truth.to_dict()


def test_ratings_join_the_responses_of_the_same_examinees(owner, administration):
    known = data_of(administration).roster["id"][0]
    imported(
        owner,
        rating_table(3).replace({"id": {"000": known}}),
        administration=administration.pk,
        role="ratings",
    )
    assert administration.data.examinees == 82
    calibrated = started(owner.post(f"/administrations/{administration.pk}/start/calibration/"))
    assert calibrated.stored.table("mastery").isna().all(axis=1).sum() == 2


def test_unconnected_raters_are_named_before_anything_runs(owner):
    table = rating_table(20)
    table["rater"] += table["class"]
    start = f"/administrations/{imported(owner, table).pk}/start/raters/"
    assert owner.get(start).context["subsets"] == [["R1A", "R2A", "R3A"], ["R1B", "R2B", "R3B"]]
    assert owner.post(start).status_code == 400
    assert not Run.objects.exists()
    assert owner.post(start, {"equal_subsets": "true"}).status_code == 302


def test_a_rubric_is_typed_kept_on_error_and_imported_again(owner):
    page = owner.post("/forms/rated/").url
    typed = {"name-0": "Grammar", "scale-0": "0; 0.5; 1", "description-0": "Form", "tasks": "a, b"}
    typed |= {"name-1": "Task", "scale-1": "1-2", "weight-1": "25%", "descriptors-1": "-\nDone"}
    wrong = owner.post(page, typed | {"scale-1": "1-3"})
    assert "one descriptor for each" in wrong.context["problem"]
    assert wrong.context["rows"][1]["weight"] == "25%"
    assert owner.post(page, typed).status_code == 302
    form = Form.objects.get()
    assert "Upload ratings" in owner.get(form.get_absolute_url()).content.decode()
    api = f"/api/forms/{form.pk}/rubric/"
    saved, file = owner.get(api).json(), owner.get(f"/forms/{form.pk}/rubric.csv").content.decode()
    assert saved["subscales"][1]["descriptors"] == ["", "Done"]
    assert owner.post(api, {"file": as_upload(file)}).json() == saved
    assert owner.put(api, saved, format="json").json() == saved


def test_profiles_of_uploaded_scores_change_without_a_search(owner, monkeypatch):
    table = score_table()
    table.loc[0, ["reading", "listening"]] = np.nan
    administration = imported(owner, table, role="scores")
    found = started(
        owner.post(f"/administrations/{administration.pk}/start/profiles/", {"most_groups": 3})
    )
    assert visit(owner, found) == [*KINDS["profiles"].sections, "tables"]
    assert found.stored.table("membership")["group"].fillna(0).tolist() == [0] + [1] * 49 + [2] * 50
    assert found.stored.table("by_variable").query("variable == 'age'")["value"].nunique() == 5

    monkeypatch.setattr("analysis.mixtures.search.search", None)
    page, texts = f"/runs/{found.pk}/start/profiles/", {"labels:1": "Low", "advice:1/fail": "Read."}
    taken = owner.post(page, texts | {"labels:2": "low"})
    assert taken.status_code == 400
    assert 'value="Read."' in taken.content.decode()
    named = started(owner.post(page, texts))
    page = f"/runs/{named.pk}/start/profiles/"
    strict = started(owner.post(page, {"threshold": "10%"}))
    assert strict.summary["threshold"] == 0.1
    assert (strict.stored.table("membership")["advice"] == "Read.").sum() == 25
    other = started(owner.post(page, {"groups": 3}))
    assert "cleared" in other.stored.caveats[0]
    assert not other.stored.table("membership")["advice"].any()
    assert owner.get(f"/runs/{named.pk}/reports/1.pdf").content.startswith(b"%PDF")

    owner.post(f"/runs/{named.pk}/operational/")
    later = imported(
        owner, "id,listening,reading\na,-2,-1\nb,9,-9\n", role="scores", form=found.form_id
    )
    placed = started(owner.post(f"/administrations/{later.pk}/start/scoring/"))
    assert placed.stored.table("membership")["profile"][0] == "Low"
    assert "1 examinee is atypical" in owner.get(placed.get_absolute_url()).content.decode()
    visit(owner, placed)
