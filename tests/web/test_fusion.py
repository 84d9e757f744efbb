import io
import re

import plotly.graph_objects as go
import pytest
from pypdf import PdfReader

from tests.data import simulate
from tests.web.helpers import as_upload, finish
from tests.web.test_results import figures, sections
from webapp.models import Run


@pytest.fixture
def padded():
    """A test whose Q-matrix gives Q1 and Q2 a skill that they do not need."""
    test = simulate(2500, 12, power=99)
    test.qmatrix.entries[[0, 1], [1, 2]] = 1
    return test


def test_a_fusion_run_has_every_page_and_steps_down_in_the_browser(owner, padded):
    sent = owner.post(
        "/api/uploads/", {"file": as_upload(padded.table.assign(sex=["f", "m"] * 1250))}
    ).json()
    owner.post(f"/api/forms/{sent['form']}/qmatrix/", {"file": as_upload(padded.q_table)})
    start = f"/administrations/{sent['administration']}/start/fusion/"
    assert 'name="pi_prior" value="1, 1"' in owner.get(start).text
    owner.post(start, {"residual": "false", "pi_prior": "2, 1", "cuts": "0.5", "without_c": ""})
    run = finish(Run.objects.get().pk)
    plots = []
    for page in map(owner.get, sections(run)):
        assert page.status_code == 200
        assert not re.search(r"\bnan\b|\bNaN\b", page.text)
        plots += map(go.Figure, figures(page))
    assert len(plots) == 14
    assert run.stored.table("skills")["not_sure"].sum() == 0
    assert (
        "Not sure"
        not in PdfReader(io.BytesIO(owner.get(f"/runs/{run.pk}/reports/3.pdf").content))
        .pages[0]
        .extract_text()
    )

    suggestions = run.stored.table("step_down").set_index("item")
    assert set(suggestions.index) == {"Q1", "Q2"}
    assert owner.post(f"/runs/{run.pk}/accept/").status_code == 400
    owner.post(f"/runs/{run.pk}/accept/", {"accept": suggestions["number"]["Q2"]})
    refit = Run.objects.first()
    assert (refit.qmatrix_version.number, refit.qmatrix_version.entries[:2]) == (
        2,
        [[1, 1, 0], [0, 1, 0]],
    )
    assert refit.options == run.options
    assert (
        "has changed since"
        in owner.post(f"/api/runs/{run.pk}/accept/", {}, format="json").json()["detail"]
    )


def test_the_command_line_steps_down_from_a_run_folder(cli, padded):
    first = cli("fusion", "residual=false", responses=padded.table, qmatrix=padded.q_table)
    second = cli("fusion", "accept=all", parents=[first])
    assert second.summary["parameters"] == first.summary["parameters"] - 2
    assert "nothing to drop" in cli("fusion", parents=[second]).error
