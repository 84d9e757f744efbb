import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from analysis.mixtures import search as searching
from analysis.mixtures.choices import Choices
from analysis.mixtures.models import MODELS, Mixture, parameter_count
from analysis.mixtures.sample import FLOOR, prepare
from analysis.mixtures.search import Options, search
from analysis.mixtures.simulate import MEANS, SHARES, simulate
from analysis.mixtures.spurious import FEW, POINT, SOUND, SPIKE, THIN, judge
from analysis.mixtures.tables import describe
from analysis.types import InputError

SCORES = simulate(500, np.random.default_rng(0))[0]


def run(scores, progress=lambda *_: None, **options):
    return search(scores, Options(**options), np.random.default_rng(1), progress)


@pytest.fixture(scope="module")
def found():
    return run(SCORES, most_groups=6)


def test_parameter_counts_are_those_of_mclust():
    # nMclustParams(model, d = 4, G = 5) in mclust 6.1.3
    counts = [25, 29, 28, 32, 40, 44, 34, 58, 62, 74]
    assert [parameter_count(model, 5, 4) for model in MODELS] == counts


def test_membership_of_a_case_worked_by_hand():
    mixture = Mixture(
        np.array([0.25, 0.75]), np.array([[0.0, 0], [2, 2]]), np.array([np.eye(2)] * 2)
    )
    probabilities, distances = mixture.classify(np.array([[1, 1], [0, np.nan]]))
    assert probabilities[:, 0] == pytest.approx([0.25, 1 / (1 + 3 * np.exp(-2))])
    assert distances.tolist() == [[2, 2], [0, 4]]


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_fit_has_its_likelihood_and_the_form_of_its_model(found, model):
    place = found.pick(3, model)
    mixture = found.mixture(place)
    means = mixture.means * found.deviations + found.centres
    covariances = mixture.covariances * np.outer(found.deviations, found.deviations)
    densities = [
        multivariate_normal(*own).logpdf(SCORES) for own in zip(means, covariances, strict=True)
    ]
    likelihood = logsumexp(densities, axis=0, b=mixture.shares[:, None]).sum()
    assert found.log_likelihoods[place] == pytest.approx(likelihood, abs=1e-6)
    volumes = np.linalg.det(covariances) ** 0.25
    assert found.generalised_variances(place) == pytest.approx(volumes**4)
    diagonals = np.einsum("gii->gi", covariances)
    shapes = (diagonals if model[2] == "I" else np.linalg.eigvalsh(covariances)) / volumes[:, None]
    assert np.allclose(volumes, volumes[0]) == (model[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (model[1] != "V")
    assert np.allclose(shapes, 1) == (model[1] == "I")
    assert np.allclose(covariances, diagonals[:, None] * np.eye(4)) == (model[2] == "I")
    assert np.allclose(covariances, covariances[0]) == ("V" not in model)


@pytest.mark.parametrize("examinees", [1500, 7000])
def test_simulated_profiles_are_recovered_and_a_tight_one_is_not_spurious(examinees):
    scores, truth = simulate(examinees, np.random.default_rng(2))
    result = describe(run(scores, most_groups=6), scores)
    profiles = result.tables["profiles"]
    assert (result.summary["groups"], result.summary["model"]) == (4, "VVV")
    assert result.summary["fitted"] == examinees
    assert (result.tables["membership"]["group"] == truth).mean() > 0.97
    assert profiles.filter(like="mean_").to_numpy() == pytest.approx(MEANS, abs=0.08)
    assert profiles["share"].to_numpy() == pytest.approx(SHARES, abs=0.03)
    true_variances = [np.linalg.det(own.cov(ddof=0)) for _, own in scores.groupby(truth)]
    # Within one standard error, sqrt(2d/n), of the log-determinant with the groups known.
    errors = np.sqrt(8 / (SHARES * examinees))
    assert (np.abs(np.log(profiles["generalised_variance"] / true_variances)) < errors).all()
    assert not profiles["spurious"].any()


def test_one_normal_population_is_one_group():
    rng = np.random.default_rng(3)
    scores = pd.DataFrame(rng.normal(size=(500, 3)) + rng.normal(size=(500, 1)))
    result = describe(run(scores), scores)
    assert result.summary["groups"] == 1
    assert set(result.tables["membership"]["second"]) == {""}
    assert (result.tables["membership"]["uncertainty"] == 0).all()


def test_shuffling_rows_and_columns_changes_no_result(found):
    shuffled = SCORES.sample(frac=1, random_state=0).iloc[:, [2, 0, 3, 1]]
    first, second = describe(found, SCORES), describe(run(shuffled, most_groups=6), shuffled)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(second.tables[name].sort_index(), table, check_exact=True)


def test_local_minima_are_marked_along_the_best_fits_and_along_each_model(found):
    table = found.table(found.pick())
    sound = table[table["status"] == "sound"]
    curves = [("model_minimum", own) for _, own in sound.groupby("model")]
    for column, curve in [("local_minimum", sound[sound["best_for_groups"]]), *curves]:
        bics = [np.inf, *curve["bic"], np.inf]
        lowest = [bics[n] == min(bics[n - 1 : n + 2]) for n in range(1, len(bics) - 1)]
        assert curve[column].tolist() == lowest
    assert sound[sound["best_for_groups"]]["groups"].tolist() == [1, 2, 3, 4, 5, 6]
    assert table[table["chosen"]]["rank"].tolist() == [1]


@pytest.mark.parametrize(
    ("size", "variances", "verdict"),
    [
        (60, [1e-3] * 4, SOUND),
        (12, [1e-3, 1, 1, 1], THIN),
        (12, [0.5] * 4, SOUND),
        (3, [1] * 4, FEW),
        (60, [1e-6, 1, 1, 1], SPIKE),
        (60, [1e-6] * 4, POINT),
    ],
)
def test_a_group_is_spurious_for_its_size_or_for_ties(size, variances, verdict):
    shares = np.array([500 - size, size]) / 500
    mixture = Mixture(shares, np.zeros((2, 4)), np.array([np.eye(4), np.diag(variances)]))
    assert judge(mixture, "VVV", 500, prepare(SCORES)).tolist() == [SOUND, verdict]


def test_on_tied_scores_spikes_are_flagged_failures_explained_and_the_rest_ranked():
    scores = (simulate(600, np.random.default_rng(4))[0] + 2.2).round().clip(1, 4)
    found = run(scores)
    result = describe(found, scores)
    table = result.tables["candidates"]
    failed, sound, spurious = (own for _, own in table.groupby("status"))
    assert failed["bic"].isna().all()
    assert failed["note"].str.contains("singular").any()
    assert (failed["note"] != "").all()
    assert spurious["bic"].min() < result.summary["bic"] == pytest.approx(sound["bic"].min())
    assert sorted(sound["rank"]) == list(range(1, len(sound) + 1))
    assert "passes over" in " ".join(result.caveats)
    units = np.outer(found.deviations, found.deviations)
    variances, axes = np.linalg.eigh(found.covariances[np.isfinite(found.shares)] * units)
    floors = FLOOR * found.deviations**2 @ axes**2
    assert (variances / floors).min() == pytest.approx(1, rel=1e-3)
    spike, failure = spurious.loc[spurious["bic"].idxmin()], failed.iloc[0]
    picked = describe(found, scores, Choices(spike["groups"], spike["model"]))
    assert picked.summary["spurious"]
    assert "is spurious: a spike on tied scores" in " ".join(picked.caveats)
    with pytest.raises(InputError, match=failure["note"]):
        found.pick(failure["groups"], failure["model"])


def test_a_small_sample_rules_out_candidates_with_too_many_parameters():
    table = run(SCORES[:30]).table(0)
    too_many = table["parameters"] >= 30
    assert table["note"][too_many].str.contains("as many parameters").all()
    assert table["bic"][~too_many].notna().any()


@pytest.mark.parametrize("search_rows", [3000, 200])
def test_the_time_limit_keeps_what_was_fitted(monkeypatch, search_rows):
    ticks = itertools.count()
    monkeypatch.setattr(searching, "perf_counter", lambda: next(ticks) / 100)
    monkeypatch.setattr(searching, "SEARCH_ROWS", search_rows)
    result = describe(run(SCORES, time_limit=8), SCORES)
    table = result.tables["candidates"]
    assert next(ticks) < 830
    assert result.summary["groups"] > 1
    assert "time limit" in result.caveats[0]
    assert set(table["note"][table["groups"] == 12]) == {"The time limit came first."}


def test_progress_rises_to_one_and_can_cancel():
    shares = []
    run(SCORES, lambda share, _: shares.append(share), most_groups=4)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert np.diff(shares).max() < 0.15

    def cancel(share, _):
        if share > 0.3:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        run(SCORES, cancel)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SCORES.assign(grammar=0.1), "same score on grammar"),
        (SCORES[:19], "at least 20 examinees"),
        (SCORES[:0], "at least 20 examinees"),
        (SCORES.assign(essay=np.nan), "Leave out essay"),
        (
            SCORES.assign(sum=SCORES.fluency + SCORES.grammar),
            "^fluency, grammar and sum are collinear",
        ),
        (SCORES[["grammar"]], "1 column"),
        (pd.DataFrame(np.eye(21)), "21 columns"),
        (SCORES.assign(grammar="B2"), "grammar holds B2"),
        (SCORES.assign(grammar=np.inf), "grammar holds inf"),
        (SCORES.assign(Grammar=1), "More than one score is named Grammar"),
        (SCORES.assign(phone=np.arange(500) * 1e3), "phone varies"),
    ],
)
def test_bad_scores_are_refused_by_name(scores, message):
    with pytest.raises(InputError, match=message):
        run(scores)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"most_groups": 13}, "1 to 12"), ({"models": ("VEE",)}, "EII"), ({"time_limit": 0}, "limit")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Options(**options)
