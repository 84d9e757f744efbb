"""All data but FIMS are simulated."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, softmax

from analysis.rasch.analysis import Options, analyse
from analysis.rasch.bias import banded
from analysis.rasch.forms import Form, pool_forms
from analysis.rasch.links import find_design
from analysis.rasch.marginal import Likelihood
from analysis.rasch.model import tally
from analysis.responses import Responses
from analysis.result import EXAMINEE
from analysis.types import InputError

METHODS = pytest.mark.parametrize("method", ["marginal", "joint"])
TRUTH = np.random.default_rng(5).uniform(-1.5, 1.5, 50)


def answer(theta, difficulty, seed=0):
    chance = expit(theta[:, None] - difficulty)
    return 1.0 * (np.random.default_rng(seed).random(chance.shape) < chance)


def abilities(count, mean=0.0, seed=9):
    return np.random.default_rng(seed).normal(mean, 1, count)


def form(scores, name="A", first=0, ids=None, **more):
    items = [f"Q{first + number}" for number in range(scores.shape[1])]
    ids = ids or [f"{name}{row}" for row in range(len(scores))]
    return Form(name, Responses.from_scores(scores, items), ids, **more)


def chain(drift=0.0):
    forms = []
    for number, name in enumerate("ABC"):
        own = TRUTH[15 * number : 15 * number + 20].copy()
        own[0] += drift * (name == "B")
        made = form(
            answer(abilities(1500, number - 1, 20 + number), own, number), name, 15 * number
        )
        forms.append(replace(made, common={item: item for item in made.responses.items}))
    return forms


def partial_credit(count):
    rng, steps = np.random.default_rng(2), TRUTH[:16].reshape(8, 2)
    logits = abilities(count)[:, None, None] * np.arange(3) - np.c_[np.zeros(8), steps.cumsum(1)]
    scores = (softmax(logits, 2).cumsum(2) < rng.random((count, 8, 1))).sum(2)
    scores = np.c_[scores, answer(abilities(count), TRUTH[:12])]
    return np.where(rng.random(scores.shape) < 0.03, np.nan, scores), steps


def test_fims_matches_tam(shared):
    folder = shared / "reference" / "fims"
    raw, key = pd.read_csv(folder / "responses.csv"), pd.read_csv(folder / "key.csv", index_col=0)
    expected = json.loads((folder / "expected.json").read_text())["TAM"]
    scores = (raw[key.index] == key["key"]).to_numpy(float)
    forms = [Form("FIMS", Responses.from_scores(scores, list(key.index)), list(raw["id"]))]
    marginal, joint = (analyse(forms, Options(method)) for method in ("marginal", "joint"))
    found = [dict(r.tables["items"][["item", "difficulty"]].to_numpy()) for r in (marginal, joint)]
    assert found[0] == pytest.approx(expected["rasch_mml"]["difficulty"], abs=1e-3)
    assert found[1] == pytest.approx(expected["rasch_jml_uncorrected_items_centred"], abs=1e-3)
    assert marginal.summary["deviance"] == pytest.approx(expected["rasch_mml"]["deviance"])
    assert marginal.summary["person_sd"] ** 2 == pytest.approx(
        expected["rasch_mml"]["variance"], 1e-4
    )


def test_the_information_is_the_derivative_of_the_gradient():
    pool = pool_forms(
        [form(partial_credit(60)[0]), form(answer(abilities(50), TRUTH[:4]), "B", 30)]
    )
    cells, _ = tally(pool.codes, pool.sizes, find_design(pool).population)
    likelihood, at = Likelihood(cells), np.r_[TRUTH[: len(cells.owner) + 2], 1.2]
    ups, downs = (
        [likelihood(at + step) for step in sign * np.eye(len(at))] for sign in (1e-5, -1e-5)
    )
    slopes = [
        [(up[n] - down[n]) / 2e-5 for up, down in zip(ups, downs, strict=True)] for n in (0, 1)
    ]
    assert likelihood(at)[1] == pytest.approx(slopes[0], abs=1e-5)
    assert likelihood.information(at) == pytest.approx(-np.array(slopes[1]), abs=1e-5)


@METHODS
def test_standard_errors_match_the_spread_over_samples(method):
    tables = [
        analyse(
            [form(answer(abilities(300, seed=100 + n), TRUTH[:20], n))], Options(method)
        ).tables["items"]
        for n in range(30)
    ]
    spread = np.var([table["difficulty"] for table in tables], axis=0, ddof=1).mean() ** 0.5
    assert np.mean([table["se"] for table in tables]) == pytest.approx(spread, rel=0.1)


def test_joint_fit_separation_and_bias_follow_their_formulas():
    scores, sex = answer(abilities(300), TRUTH[:12]), np.array(["f", "m"] * 150)
    result = analyse([form(scores, variables={"sex": sex})], Options("joint", bias=["sex"]))
    items, persons = result.tables["items"], result.tables["persons"]
    inner = scores.sum(1) % 12 > 0
    logits = persons["measure"].to_numpy()[inner, None] - items["difficulty"].to_numpy()
    x, p = scores[inner], expit(logits)
    v = p * (1 - p)
    infit, fourth = ((x - p) ** 2).sum(0) / v.sum(0), v * (1 - 3 * v)
    q = np.sqrt((fourth - v**2).sum(0)) / v.sum(0)
    assert p.sum(1) == pytest.approx(x.sum(1))
    assert items["infit"].to_numpy() == pytest.approx(infit)
    assert items["infit_z"].to_numpy() == pytest.approx((np.cbrt(infit) - 1) * 3 / q + q / 3)
    assert items["outfit"].to_numpy() == pytest.approx(((x - p) ** 2 / v).mean(0))
    assert persons["outfit"][inner].to_numpy() == pytest.approx(((x - p) ** 2 / v).mean(1))
    ratio = np.sqrt(persons["measure"].var() / (persons["se"] ** 2).mean() - 1)
    assert result.summary["person_strata"] == pytest.approx((4 * ratio + 1) / 3)
    women = sex[inner] == "f"
    size = brentq(lambda s: (x[women, 3] - expit(logits[women, 3] + s)).sum(), -3, 3)
    row = result.tables["bias"].query("item == 'Q3' and group == 'f'").iloc[0]
    moved = expit(logits[women, 3] + size)
    assert (row["size"], row["t"]) == pytest.approx(
        (size, size * np.sqrt(moved @ (1 - moved))), abs=1e-6
    )


@METHODS
def test_a_chain_of_forms_recovers_difficulties_and_unequal_means(method):
    result = analyse(chain(), Options(method, origin="items"))
    items, links = result.tables["items"], result.tables["links"]
    scale = 1 if method == "marginal" else 19 / 20
    assert scale * items["difficulty"].to_numpy() == pytest.approx(TRUTH - TRUTH.mean(), abs=0.25)
    assert np.diff(result.tables["forms"]["mean_measure"]) == pytest.approx([1, 1], abs=0.15)
    assert list(links["strength"]) == ["adequate", "indirect", "adequate"]
    assert not result.tables["drift"]["flagged"].any()
    assert len(result.tables["other_persons"]) == 3000
    assert result.tables["wright_map"][["examinees", "items"]].sum().tolist() == [4500, 50]


def test_a_common_item_that_drifts_is_named():
    assert "difficulty of Q15 differs" in " ".join(analyse(chain(1.2), Options()).caveats)


def test_common_examinees_link_forms_and_chance_matches_of_ids_are_doubted():
    theta = np.sort(abilities(2000))[np.argsort(np.arange(2000) + abilities(2000, seed=3) * 900)]
    ids = [str(row) for row in range(2000)]
    first = form(answer(theta[:1300], TRUTH[:20]), ids=ids[:1300])
    second = form(answer(theta[700:], TRUTH[:20] + 1, 1), "B", ids=ids[700:])
    result = analyse([first, second], Options())
    link = result.tables["links"].iloc[0]
    assert (link["common_persons"], link["common_items"], link["strength"]) == (600, 0, "adequate")
    assert link["difficulty_difference"] == pytest.approx(1, abs=0.1)
    assert result.tables["items"]["item"][0] == "A: Q0"
    strangers = analyse([first, replace(second, ids=ids[:1300])], Options())
    assert "the link is false" in " ".join(strangers.caveats)


@METHODS
def test_unlinked_forms_need_an_assumption(method):
    forms = [form(answer(abilities(900), TRUTH[:20] + n, n), name) for n, name in enumerate("AB")]
    with pytest.raises(InputError, match=r"not linked.*A and B"):
        analyse(forms, Options(method))
    for assumption, gap in (("equal-groups", 1), ("equal-difficulty", 0)):
        result = analyse(forms, Options(method, assumption))
        assert result.tables["links"]["difficulty_difference"][0] == pytest.approx(gap, abs=0.12)
        assert "not linked" in result.caveats[0]


@METHODS
def test_partial_credit_thresholds_are_recovered(method):
    scores, steps = partial_credit(3000)
    result = analyse([form(scores)], Options(method, origin="persons"))
    found = result.tables["steps"]["threshold"].to_numpy()
    assert found == pytest.approx(steps.ravel(), abs=0.2 if method == "marginal" else 0.3)
    assert result.tables["items"]["infit"].to_numpy() == pytest.approx(1, abs=0.08)


def test_planted_bias_is_flagged_and_a_gap_in_ability_is_not():
    age = np.arange(2400) % 40 + 10
    theta = abilities(2400) + (age > 29)
    scores = answer(theta, TRUTH[:25] + np.outer(age > 29, np.arange(25) == 4))
    scores[age > 29, 7] = np.nan
    made = form(scores, variables={"age": age.astype(str)})
    result = analyse([made], Options(bias=["age"], cuts={"age": [29]}))
    bias = result.tables["bias"].set_index(["item", "group"])
    assert list(result.tables["items"].query("biased")["item"]) == ["Q4"]
    assert bias["contrast"]["Q4", "over 29"] == pytest.approx(-1, abs=0.25)
    assert bias["note"]["Q7", "over 29"] == "not administered to this group"
    assert banded(pd.Series(age.astype(str), name="age")).nunique() == 4
    assert banded(pd.Series((age % 9).astype(str), name="language")).nunique() == 9


@METHODS
def test_extreme_items_are_named_nobody_vanishes_and_order_changes_nothing(method):
    scores = answer(abilities(200), TRUTH[:10])
    scores[:, 2], scores[:, 5] = 1, 0
    scores[0], scores[1, 2], scores[3, 6:] = np.nan, np.nan, np.nan
    made = form(scores)
    result = analyse([made], Options(method))
    items, persons = result.tables["items"], result.tables["persons"]
    assert list(items["item"][items["difficulty"].isna()]) == ["Q2", "Q5"]
    assert "everybody got it right" in items["note"][2]
    assert (persons.index.name, len(persons), persons["note"][0]) == (EXAMINEE, 200, "not assessed")
    turned = Responses.from_scores(scores[::-1, ::-1], made.responses.items[::-1])
    again = analyse([Form("A", turned, made.ids[::-1])], Options(method)).tables
    pd.testing.assert_frame_equal(again["items"], items)
    pd.testing.assert_frame_equal(again["persons"][::-1].set_axis(persons.index), persons)


def test_pretest_items_are_calibrated_but_move_no_measure():
    scores = answer(abilities(300), TRUTH[:8])
    made = form(scores)
    made = replace(made, responses=replace(made.responses, pretest=np.arange(8) == 0))
    tables = analyse([made], Options()).tables
    assert tables["items"]["difficulty"].notna().all()
    assert tables["persons"].groupby(scores[:, 1:].sum(1))["measure"].nunique().max() == 1


def test_perfectly_ordered_answers_are_not_dressed_as_a_result():
    scores = np.repeat(np.tri(6, 5, -1)[1:-1, 1:-1], 10, axis=0)
    result = analyse([form(scores)], Options())
    assert not result.summary["converged"]
    assert "did not converge" in result.caveats[0]
    joint = analyse([form(scores)], Options("joint"))
    assert "no bound on the joint difficulty of Q0, Q1 and Q2" in joint.caveats[0]
    assert "no bound" not in " ".join(analyse(chain(), Options("joint")).caveats)


def test_bad_input_is_explained_and_progress_can_cancel():
    made = form(answer(abilities(50), TRUTH[:5]))
    for forms, options, message in [
        ([made, made], Options(), "Two forms are named A"),
        ([replace(made, common={"Q9": "x"})], Options(), "no item Q9"),
        ([made], Options(bias=["sex"]), "no variable sex"),
        ([form(np.ones((9, 4)))], Options(), "Too few items"),
    ]:
        with pytest.raises(InputError, match=message):
            analyse(forms, options)
    with pytest.raises(ZeroDivisionError):
        analyse([made], Options(), lambda share, _: 1 / (share < 0.11))


def test_a_class_too_small_for_bias_still_gets_its_difficulties():
    made = form(answer(abilities(30), TRUTH[:12]), variables={"gender": ["F", "M"] * 15})
    result = analyse([made], Options(bias=["gender"]))
    assert result.summary["biased_items"] is None
    assert "biased" not in result.tables["items"]
    assert any("Bias by gender is not tested" in caveat for caveat in result.caveats)


def test_missing_codes_among_ages_are_named_and_in_no_band():
    ages = [str(15 + row % 40) for row in range(370)] + ["999", "99", "-1"] * 10
    made = form(answer(abilities(400), TRUTH[:12]), variables={"age": ages})
    result = analyse([made], Options(bias=["age"]))
    assert result.tables["groups"].set_index("group")["examinees"]["(no value)"] == 30
    assert any("no band holds" in caveat and "999" in caveat for caveat in result.caveats)
    assert "" not in set(banded(pd.Series(map(str, range(5, 100)), name="age")))
