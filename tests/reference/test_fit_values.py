"""Fit statistics against the R packages GDINA and CDM."""

import json

import pytest


@pytest.fixture
def expected(shared):
    return json.loads((shared / "reference/ecpe/expected.json").read_text())


@pytest.fixture
def files(shared):
    return {name: shared / f"reference/ecpe/{name}.csv" for name in ("responses", "qmatrix")}


@pytest.mark.parametrize("model", ["GDINA", "DINA", "DINO", "ACDM", "LLM", "RRUM"])
def test_fit_and_classification(cli, files, expected, model):
    fit = cli("fit", parents=[cli("calibration", f"model={model}", "monotone=false", **files)])
    theirs = {"m2": 548.35, "m2_df": 338} | expected["GDINA"][model]
    skills = fit.table("skills")
    for name in {"m2", "rmsea2", "srmsr"} & theirs.keys():
        assert fit.summary[name] == pytest.approx(theirs[name], rel=0.005), name
    assert fit.summary["m2_df"] == theirs["m2_df"]
    assert fit.summary["rmsea2_low"] < fit.summary["rmsea2"] < fit.summary["rmsea2_high"]
    assert fit.summary["pattern_accuracy"] == pytest.approx(theirs["pattern_accuracy"], abs=0.005)
    assert skills["accuracy"].to_dict() == pytest.approx(theirs["skill_accuracy"], abs=0.005)
    assert fit.summary["fit"] == "good"
    if theirs := expected["CDM"].get(model):
        for name in ("madcor", "madq3", "max_chi_square"):
            assert fit.summary[name] == pytest.approx(theirs[name], rel=0.005), name
        assert fit.summary["max_chi_square_p_holm"] == pytest.approx(
            theirs["max_chi_square_p_holm"], rel=0.02
        )
        assert fit.table("items")["rmsea"].to_dict() == pytest.approx(
            theirs["item_rmsea"], abs=0.001
        )
        consistency = skills["consistency"].to_dict() | {
            "pattern": fit.summary["pattern_consistency"]
        }
        assert consistency == pytest.approx(theirs["map_consistency"], abs=0.005)


def test_wald_tests_and_the_calibration_that_they_suggest(cli, files, expected):
    fit = cli("fit", parents=[cli("calibration", "monotone=false", **files)])
    rules = fit.table("rules")
    for item, tests in expected["GDINA"]["item_model_wald"].items():
        ours = {rule: rules[f"{rule.lower()}_wald"][item] for rule in tests}
        assert ours == pytest.approx(tests, rel=0.005, abs=0.001), item
    mixed = cli("calibration", "monotone=false", f"rules={fit.summary['suggested_rules']}", **files)
    assert mixed.summary["parameters"] < 81
    assert mixed.table("items")["rule"]["E1"] == "R-RUM"


def test_the_linear_hierarchy(cli, files, expected):
    run = cli(
        "calibration",
        "monotone=false",
        "structure=hierarchy",
        "hierarchy=lexical>cohesive>morphosyntactic",
        **files,
    )
    theirs = expected["GDINA"]["GDINA_hierarchy_lexical_cohesive_morphosyntactic"]
    assert theirs["deviance"] - 1 < run.summary["deviance"] <= theirs["deviance"] + 0.1
    assert run.summary["parameters"] == theirs["parameters"]
    assert set(run.table("classes").index) == {"000", "001", "011", "111"}
    assert "the hierarchy rules out" in cli("fit", parents=[run]).table("rules")["note"]["E1"]


def test_six_models_in_one_action(cli, files, expected):
    run = cli("comparison", "monotone=false", **files)
    models = run.table("models")
    for model, row in models.iterrows():
        theirs = expected["GDINA"][model.upper()]
        assert [row["deviance"], row["bic"]] == pytest.approx(
            [theirs["deviance"], theirs["bic"]], abs=0.05
        )
        assert row["srmsr"] == pytest.approx(theirs["srmsr"], rel=0.005)
    assert (len(models), run.summary["best"]) == (6, "LLM")
    tests = run.table("tests").set_index("simpler")
    assert set(tests["larger"]) == {"G-DINA"}
    assert tests["df"].to_dict() == {"DINA": 18, "DINO": 18, "A-CDM": 9, "LLM": 9, "R-RUM": 9}


def test_booklets_with_weights_use_the_pairs_that_were_taken(cli, shared):
    folder = shared / "reference/timss11"
    run = cli(
        "calibration",
        "weights=weight",
        responses=folder / "responses.csv",
        qmatrix=folder / "qmatrix.csv",
    )
    fit = cli("fit", parents=[run])
    assert 0 < fit.summary["srmsr"] < 0.1
    assert fit.summary["m2_df"] > 2000
    assert any("too few examinees took both" in caveat for caveat in fit.summary["caveats"])


def test_real_partial_credit_items(cli, shared):
    responses = shared / "reference/timss_partial_credit/responses.csv"
    items = responses.read_text().splitlines()[0].split(",")[3:]
    qmatrix = "item,a,b\n" + "".join(
        f"{item},{n % 2},{1 - n % 2}\n" for n, item in enumerate(items)
    )
    run = cli("calibration", "group=country", responses=responses, qmatrix=qmatrix)
    assert "M032757 (score 2)" in run.table("items").index
    assert cli("fit", parents=[run]).table("pairs")["df"].max() == 4
