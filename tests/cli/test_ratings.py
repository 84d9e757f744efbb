import pandas as pd

from tests.domains import simulate_domains
from tests.rated import RUBRIC, rating_table, score_table


def test_ratings_are_fitted_cut_profiled_and_scored(cli):
    table = rating_table()
    fitted = cli("raters", ratings=table, rubric=RUBRIC)
    assert fitted.summary["max_rhat"] < 1.01
    assert fitted.summary["min_ess"] > 400
    assert list(fitted.table("scores").columns) == ["grammar", "fluency"]
    cut = cli("raters", "cuts=6,8", parents=[fitted])
    assert set(cut.table("decisions")["decision"]) == {"fail", "provisional", "pass"}
    assert "only cuts and decisions" in cli("raters", "chains=2", parents=[cut]).error
    found = cli("profiles", "most_groups=2", "groups=2", "labels=1:Weak", parents=[cut])
    one = table[table["id"] == "005"]
    alone = cli("scoring", parents=[found], ratings=one)
    assert (
        alone.table("membership")["profile"].item() == found.table("membership")["profile"].iloc[5]
    )
    assert alone.table("reported")["Total"].item() == cut.table("reported")["Total"].iloc[5]
    assert "No decision depends on who rated." in " ".join(alone.summary["findings"])
    retake = one.assign(rater="new " + one["rater"])
    pooled = cli("scoring", parents=[cut], ratings=pd.concat([table, retake]))
    assert any("For 1 examinee, one performance" in each for each in pooled.summary["caveats"])
    assert not any("one performance" in each for each in cut.summary["caveats"])
    apart = cli("scoring", parents=[cut], ratings=[one, retake.assign(attempt=2)])
    assert apart.table("reported")["Total"].item() == alone.table("reported")["Total"].item()
    assert "--input ratings=" in cli("scoring", parents=[cut], scores=score_table()).error


def test_profiles_of_subscores_place_new_responses(cli):
    test = simulate_domains()
    fitted = cli(
        "subscores",
        "levels=Low,High",
        "cuts=500",
        "rules=Exit: all at High",
        responses=test.table,
        items=test.item_table,
    )
    found = cli("profiles", "most_groups=2", "groups=2", parents=[fitted])
    assert set(found.table("membership")["decision"]) <= {"Exit: met", "Exit: not met"}
    placed = cli("scoring", parents=[found], responses=test.table[:30])
    pd.testing.assert_series_equal(
        placed.table("membership")["group"], found.table("membership")["group"][:30]
    )
    assert {"Exit", "Profile"} <= set(
        cli("reports", "make=school", parents=[placed]).table("learners")
    )


def test_diagnose_finds_profiles_in_a_table_of_scores(cli):
    done = cli("diagnose", "most_groups=2", "make=classes,technical", scores=score_table())
    assert done.table("learners")["Profile"].value_counts().tolist() == [50, 50]
    wrong = score_table().astype({"reading": str})
    wrong.loc[3, "reading"] = "good"
    assert "Row 5 has good under reading" in cli("profiles", scores=wrong).error
