import io
import json
import re

import openpyxl
import pandas as pd
import plotly.graph_objects as go
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pypdf import PdfReader

from tests.web.helpers import as_upload, finish
from webapp.kinds import KINDS
from webapp.models import Form, Run
from webapp.services import runs

HOSTILE = "=<img src=x onerror=alert(1)>"


def sections(run):
    return [f"/runs/{run.pk}/{name}/" for name in [*KINDS[run.kind].sections, "tables"]]


def figures(page):
    return [
        json.loads(text)
        for text in re.findall(r'class="plot"[^>]*><script[^>]*>(.*?)</script>', page.text)
    ]


def test_the_example_is_labelled_and_every_page_of_it_renders(owner):
    owner.post("/example/")
    form, paths = Form.objects.get(), []
    for run in Run.objects.all():
        assert "<progress" in owner.get(run.get_absolute_url()).text
        paths += sections(finish(run.pk))
    paths += [
        f"/forms/{form.pk}/{page}"
        for page in ("", "responses/", "items/", "qmatrix/", "results/", "settings/", "revise/")
    ]
    administration = form.administrations.get().get_absolute_url()
    paths += [
        administration,
        f"{administration}start/calibration/",
        f"{administration}start/item-analysis/",
    ]
    plots = []
    for path in paths:
        page = owner.get(path)
        assert "Simulated data" in page.text, path
        assert not re.search(r"\bnan\b|\bNaN\b|None<", page.text), path
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        plots += [go.Figure(figure) for figure in figures(page)]
    assert len(plots) >= 11


def test_users_text_stays_text(owner, test):
    table = test.table.rename(columns={"Q1": HOSTILE}).assign(
        name=HOSTILE, group=[HOSTILE, "b"] * 40
    )
    table.loc[0, table.columns[1:13]] = None
    sent = owner.post(
        "/api/uploads/",
        {"file": as_upload(table, "<b>x.csv"), "choices": json.dumps({"roles": {HOSTILE: "item"}})},
    ).json()
    qmatrix = test.q_table.replace("Q1", HOSTILE).rename(columns={"s1": HOSTILE})
    owner.post(f"/api/forms/{sent['form']}/qmatrix/", {"file": as_upload(qmatrix)})
    administration = Form.objects.get().administrations.get()
    for kind in ("item-analysis", "calibration"):
        run = finish(runs.submit(kind, administration, {}, None)[0].pk)
        for page in map(owner.get, sections(run)):
            assert page.status_code == 200
            assert "<img src=x" not in page.text + json.dumps(figures(page))
            assert not re.search(r"\bnan\b|\bNaN\b", page.text)
    sheet = openpyxl.load_workbook(
        io.BytesIO(owner.get(f"/runs/{run.pk}/tables/mastery.xlsx").content)
    ).active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("A2", "B2", "C1")] == [
        ("00000", "s"),
        (HOSTILE, "s"),
        (HOSTILE, "s"),
    ]
    assert f'"\'{HOSTILE}"' in owner.get(f"/runs/{run.pk}/tables/mastery.csv").text
    report = (
        PdfReader(io.BytesIO(owner.get(f"/runs/{run.pk}/reports/0.pdf").content))
        .pages[0]
        .extract_text()
    )
    assert HOSTILE in report
    assert "Not assessed" in report
    assert "Likely mastered" not in report


def test_the_api_and_the_command_line_give_the_same_diagnoses(owner, calibration, cli, test):
    served = pd.read_csv(
        io.BytesIO(owner.get(f"/api/runs/{calibration.pk}/tables/mastery.csv").content),
        dtype={"id": str},
    )
    local = cli("calibration", responses=test.table, qmatrix=test.q_table).table("mastery")
    pd.testing.assert_frame_equal(served.set_index("id").drop(columns="name"), local)
    report = owner.get(
        f"/api/runs/{calibration.pk}/report.pdf",
        {"id": "00007"},
        headers={"Accept": "application/pdf"},
    )
    assert "Pupil 7" in PdfReader(io.BytesIO(report.content)).pages[0].extract_text()


def test_examinees_are_searched_and_paged(owner, calibration):
    def ids(**query):
        return [
            row["id"]
            for row in owner.get(f"/runs/{calibration.pk}/examinees/", query).context["rows"]
        ]

    assert ids(page=4) == [f"{n:05}" for n in range(75, 80)]
    assert ids(search="pupil 79") == ids(search="00079") == ["00079"]
    assert ids(search="(") == []


def test_group_rates_follow_the_ids(owner, calibration):
    mastery = calibration.stored.export("mastery")
    table = pd.read_csv(
        io.BytesIO(
            owner.get(f"/api/runs/{calibration.pk}/tables/groups.csv?variable=grade").content
        )
    )
    row = table.set_index(["group", "skill"]).loc[4, "s2"]
    assert row["share_masters"] == pytest.approx((mastery["s2"][1::2] > 0.5).mean())
    assert row["low"] < row["share_masters"] < row["high"]


def test_a_run_repeats_per_group_and_reports_follow_it(owner, administration):
    asked = {
        "kind": "calibration",
        "administration": administration.pk,
        "per": "grade",
        "options": {"model": "dina"},
    }
    started = owner.post("/api/runs/", asked, format="json").json()["runs"]
    assert [run["where"] for run in started] == [{"grade": ["3"]}, {"grade": ["4"]}]
    fourth = finish(started[1]["id"])
    assert list(fourth.stored.export("mastery")["id"][:2]) == ["00001", "00003"]
    owner.post(f"/runs/{fourth.pk}/start/reports/")
    reports = finish(fourth.children.get().pk)
    assert (
        len(
            PdfReader(
                io.BytesIO(owner.get(f"/runs/{reports.pk}/files/learners.pdf").getvalue())
            ).pages
        )
        == 40
    )


def test_the_list_of_results_costs_no_more_queries_for_more_runs(
    owner, form, administration, queued
):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            owner.get(f"/forms/{form.pk}/results/")
        return len(captured)

    one = queries()
    runs.submit("calibration", administration, {}, None, {"per": "grade"})
    assert queries() == one
