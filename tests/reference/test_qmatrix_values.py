"""Q-matrix validation against the R package GDINA."""

import json

import pandas as pd
import pytest

from analysis.cdm.qmatrix import QMatrix
from analysis.qmatrices.checks import check


def test_pvaf_and_suggestions(cli, shared):
    folder = shared / "reference/ecpe"
    theirs = json.loads((folder / "expected.json").read_text())["GDINA"]["q_validation"]
    fit = cli(
        "calibration",
        "monotone=false",
        responses=folder / "responses.csv",
        qmatrix=folder / "qmatrix.csv",
    )
    for method, key in (("pvaf", "suggested_pvaf_95"), ("wald", "suggested_stepwise_wald")):
        run = cli("q-validation", f"method={method}", parents=[fit])
        rows = run.table("suggested_qmatrix").astype(str).agg("".join, axis=1)
        assert rows.to_dict() == theirs[key]
    table = pd.read_csv(run.folder / "pvaf.csv", dtype={"pattern": str})
    for item, rows in table.groupby("item"):
        assert dict(zip(rows["pattern"], rows["pvaf"], strict=True)) == pytest.approx(
            theirs["pvaf"][item], abs=0.002
        )


def test_study_000_fails_the_dina_condition_and_passes_the_general_one(shared):
    table = pd.read_csv(shared / "reference/sim_fusion/qmatrix.csv", index_col=0)
    qmatrix = QMatrix(list(map(str, table.index)), list(table.columns), table.to_numpy("int8"))
    levels = {found.name: found.level for found in check(qmatrix)}
    assert (levels["dina"], levels["general"]) == ("warning", "passed")
