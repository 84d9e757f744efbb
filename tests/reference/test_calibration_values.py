"""Against the R packages GDINA 2.11.0 and CDM 8.3, on real data."""

import json

import pandas as pd
import pytest


@pytest.fixture
def expected(shared):
    return json.loads((shared / "reference/ecpe/expected.json").read_text())["GDINA"]


@pytest.fixture
def calibrate(cli, shared):
    def run(name, *options):
        folder = shared / "reference" / name
        return cli(
            "calibration",
            *options,
            responses=folder / "responses.csv",
            qmatrix=folder / "qmatrix.csv",
        )

    return run


@pytest.mark.parametrize("model", ["GDINA", "DINA", "DINO", "ACDM", "LLM", "RRUM"])
def test_unconstrained_models_match_gdina(calibrate, expected, model):
    run, theirs = calibrate("ecpe", f"model={model}", "monotone=false"), expected[model]
    for name in ("deviance", "aic", "bic"):
        assert run.summary[name] == pytest.approx(theirs[name], abs=0.05)
    assert run.summary["parameters"] == theirs["parameters"]
    mastery = pd.DataFrame(theirs["mastery_first_persons"]).T
    assert (run.table("mastery").loc[mastery.index] - mastery).abs().max(axis=None) < 0.01
    assert run.table("classes")["share"].to_dict() == pytest.approx(
        theirs["class_proportions"], abs=0.003
    )
    for item, cell in run.table("success_probabilities").iterrows():
        assert cell["probability"] == pytest.approx(
            theirs["success_probability"][item][cell["pattern"]], abs=0.005
        )
        if 0.001 < cell["probability"] < 0.999:
            assert cell["se"] == pytest.approx(
                theirs["success_probability_se"][item][cell["pattern"]], abs=0.001
            )


def test_the_default_is_monotone_gdina(calibrate):
    run = calibrate("ecpe")
    assert 85479 < run.summary["deviance"] <= 85479.5
    assert run.table("success_probabilities").loc["E1"]["probability"].min() > 0.69


@pytest.mark.parametrize(
    ("structure", "name"),
    [("independent", "GDINA_independent"), ("higher-order", "GDINA_higher_order_2pl")],
)
def test_structures_match_gdina(calibrate, expected, structure, name):
    summary = calibrate("ecpe", "monotone=false", f"structure={structure}").summary
    assert summary["deviance"] == pytest.approx(expected[name]["deviance"], abs=0.1)
    assert summary["parameters"] == expected[name]["parameters"]


@pytest.mark.parametrize(
    ("name", "model", "best_in_r"),
    [
        ("melab", "gdina", 40462.0),
        ("fraction", "dina", 8804.6),
        ("fraction", "rrum", 8489.3),
        ("fraction", "gdina", 8336.8),
        ("sim_booklet", "rrum", 163601.9),
        ("timss11", "gdina", 126187.6),
        ("jang", "gdina", 60332.1),
    ],
)
def test_the_search_does_no_worse_than_either_package(calibrate, name, model, best_in_r):
    summary = calibrate(name, f"model={model}", "monotone=false", "structure=saturated").summary
    assert best_in_r - 80 < summary["deviance"] <= best_in_r + 0.1
    assert summary["starts_agreed"] != any(
        "did not all agree" in note for note in summary["caveats"]
    )
