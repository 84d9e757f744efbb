"""Against NumPyro's NUTS and the R package coda."""

import json

import numpy as np
import pandas as pd
import pytest

from analysis.mcmc.stationarity import geweke, heidelberger_welch


@pytest.mark.parametrize("model", ["reduced", "full"])
def test_posterior_means_match_numpyro(cli, shared, model):
    folder = shared / "reference/sim_fusion"
    theirs = json.loads((folder / "expected.json").read_text())[model]
    run = cli(
        "fusion",
        f"residual={model == 'full'}",
        responses=folder / "responses.csv",
        qmatrix=folder / "qmatrix.csv",
    )
    assert (run.summary["max_rhat"] < 1.01, run.summary["min_ess"] > 400) == (True, True)
    for kind, row in run.table("parameters").fillna("").iterrows():
        name = ":".join(filter(None, (row["item"], row["skill"])))
        group, name = (
            ("residual_loading", "eta")
            if "residual" in name
            else (kind.replace("rate", "mastery_rate"), name)
        )
        expected = theirs[group].pop(name)
        assert abs(row["mean"] - expected["mean"]) < 0.25 * expected["sd"], row["name"]
        assert row["sd"] == pytest.approx(expected["sd"], rel=0.2)
    assert not any(values for values in theirs.values() if isinstance(values, dict))


def test_geweke_and_heidelberger_welch_match_coda(shared):
    theirs = json.loads((shared / "reference/chains/expected.json").read_text())["coda"]
    series = pd.read_csv(shared / "reference/chains/draws.csv")[list(theirs["start"])].to_numpy().T
    welch = heidelberger_welch(series)
    for ours, name, tolerance in (
        (geweke(series), "geweke_z", 1e-4),
        (welch.stationary, "stationary", 0),
        (welch.start, "start", 0),
        (welch.halfwidth, "halfwidth", 1e-4),
        (welch.p_value, "cramer_von_mises_p", 0.02),
    ):
        np.testing.assert_allclose(
            ours, np.array(list(theirs[name].values()), float), rtol=tolerance, err_msg=name
        )
