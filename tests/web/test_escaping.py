"""Users' text stays text in every page, plot, file name and download."""

import io
import json
import re

import openpyxl
import pandas as pd
from pypdf import PdfReader

from tests.data import simulate
from tests.web.helpers import as_upload, work
from tests.web.test_results import figures
from webapp.models import Run

MARKUP = '=1+1<img src=x onerror=alert(1)>"#panic()\\'


def hostile(name):
    return f"{MARKUP}{name}"


def test_markup_in_every_name_stays_text_through_every_kind_of_diagnosis(owner):
    test = simulate(500)
    names = {name: hostile(name) for name in ("Q1", "s1")}
    table = test.table.rename(columns=names).assign(
        name=MARKUP, **{hostile("v"): [hostile("a"), "b"] * 250}
    )
    choices = json.dumps({"roles": {hostile("v"): "variable", hostile("Q1"): "item"}})
    sent = owner.post("/api/uploads/", {"file": as_upload(table), "choices": choices}).json()
    form, on = f"/api/forms/{sent['form']}/", {"administration": sent["administration"]}
    owner.post(
        f"{form}qmatrix/", {"file": as_upload(test.q_table.rename(columns=names).replace(names))}
    )
    owner.patch(form, {"name": MARKUP}, format="json")
    owner.patch(f"/api/administrations/{sent['administration']}/", {"name": MARKUP}, format="json")
    owner.patch(f"/api/workspaces/{owner.workspace.pk}/", {"name": MARKUP}, format="json")
    owner.patch(
        f"{form}reports/", {"wording": {"skills": MARKUP, "not_yet": MARKUP}}, format="json"
    )

    def run(kind, options=(), **source):
        started = owner.post(
            "/api/runs/", {"kind": kind, "options": dict(options), **source}, format="json"
        )
        assert started.status_code == 201, started.text
        return work()

    fit, group = run("calibration", **on), {"group": hostile("v")}
    scoring = run("scoring", parents=[fit.pk], **on)
    for kind, options in (("fit", {}), ("q-validation", {}), ("dsf", group)):
        run(kind, options, parents=[fit.pk])
    run("change", parents=[fit.pk, scoring.pk])
    for kind, options in (
        ("item-analysis", {}),
        ("dif", group),
        ("rasch", {"bias": [hostile("v")]}),
    ):
        run(kind, options, **on)
    reports = run(
        "reports",
        {"group_by": [hostile("v")], "make": ["learners", "school", "technical"]},
        parents=[fit.pk],
    )

    paths = [
        "/",
        "/workspaces/",
        f"/workspaces/{owner.workspace.pk}/log/",
        f"/runs/{fit.pk}/start/dsf/",
        f"/runs/{fit.pk}/start/reports/",
    ]
    paths += [
        f"/forms/{sent['form']}/{page}"
        for page in ("", "items/", "qmatrix/", "results/", "settings/", "texts/", "features/")
    ]
    tables = [f"/workspaces/{owner.workspace.pk}/log", f"/forms/{sent['form']}/wording"]
    for each in Run.objects.all():
        paths += [
            f"/runs/{each.pk}/{tab}/" for tab in owner.get(each.get_absolute_url()).context["tabs"]
        ]
        tables += [f"/runs/{each.pk}/tables/{name}" for name in each.stored.table_names]
    for path in paths:
        page = owner.get(path)
        assert (page.status_code, "<img src=x" in page.text) == (200, False), path
        assert "<img" not in json.dumps(figures(page)), path
        assert not re.search(r"<script(?![^>]*(src=|application/json))", page.text), path
        assert "script-src" not in (policy := page.headers["Content-Security-Policy"])
        assert policy.startswith("default-src 'self';")
    for path in tables:
        file = owner.get(f"{path}.csv")
        cells = pd.read_csv(io.BytesIO(file.content), header=None, dtype=str).stack()
        assert not cells.str.startswith("=").any(), path
        assert re.fullmatch(r'attachment; filename="[\w.-]+"', file.headers["Content-Disposition"])
    sheet = openpyxl.load_workbook(
        io.BytesIO(owner.get(f"/runs/{reports.pk}/tables/learners.xlsx").content)
    ).active
    assert {cell.data_type for row in sheet for cell in row if MARKUP in str(cell.value)} == {"s"}
    for name in reports.stored.file_names:
        text = (
            PdfReader(io.BytesIO(owner.get(f"/runs/{reports.pk}/files/{name}").getvalue()))
            .pages[0]
            .extract_text()
        )
        assert "#panic()" in text
