import numpy as np
import pytest
from scipy.special import expit, ndtri
from scipy.stats import multivariate_normal, norm

from analysis.cdm.mastery import USUAL_CUTS
from analysis.fusion.calibration import Options, calibrate, state_weights
from analysis.fusion.masters import polyserial
from analysis.fusion.model import Model, Parameters, Posterior, Priors
from analysis.fusion.simulate import draw_answers, draw_examinees
from analysis.fusion.tables import describe
from analysis.mcmc import sampling
from analysis.types import InputError
from tests.data import simulate

RATES = np.array([0.4, 0.5, 0.65])


def fusion_test(examinees=1500, c=None, r=0.35, links=(0.8, 0.6, 0.7)):
    """Data from the reduced model, or with `c` from the full one."""
    test, rng = simulate(examinees, 15), np.random.default_rng(3)
    model = Model(test.qmatrix.entries, np.full(15, c is not None), False, Priors(), 1.7)
    loadings = np.array([0.5] * (c is not None) + list(links))
    truth = Parameters(
        np.full(15, 0.9),
        np.full(len(model.item_of), r),
        np.full(len(model.incomplete), c or 0.0),
        RATES,
        loadings,
    )
    test.skills, chances = draw_examinees(model, truth, examinees, rng)
    test.answers = draw_answers(chances, rng).copy()
    return test


def fit(test, **options):
    rng = np.random.default_rng(1)
    return describe(
        calibrate(test.responses, test.qmatrix, Options(**options), rng), USUAL_CUTS, rng
    )


def test_one_answer_by_hand():
    model = Model(np.array([[1]]), np.array([True]), True, Priors(), 1.7)
    position = ndtri((np.array([0.9, 0.4, 1.0, 0.3, 0.6]) - model.low) / model.width)
    eta = np.linspace(-8, 8, 2001)
    master = norm.cdf((0.6 * eta + norm.ppf(0.3)) / 0.8)
    right = np.trapezoid(
        norm.pdf(eta) * 0.9 * (master + 0.4 * (1 - master)) * expit(1.7 * (eta + 1)), eta
    )
    assert Posterior(model, np.array([[1]]))(position)[
        0
    ] + position @ position / 2 == pytest.approx(np.log(right), abs=1e-3)


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize("with_c", [0, 8])
def test_class_shares_and_gradients(free, with_c):
    test, rng = simulate(50, 12, 4), np.random.default_rng(0)
    test.answers[::3, 2] = -1
    model = Model(
        test.qmatrix.entries,
        np.arange(12) < with_c,
        free,
        Priors((3, 2), (2, 2), (1, 2), (2, 4), (2, 1)),
        1.7,
    )
    position, posterior = model.start(np.full(12, 0.5), rng), Posterior(model, test.answers)
    numeric = [
        (posterior(position + step)[0] - posterior(position - step)[0]) / 2e-6
        for step in 1e-6 * np.eye(len(position))
    ]
    assert posterior(position)[1] == pytest.approx(numeric, abs=1e-5)

    parameters = model.split(model.constrain(position))
    correlations = model.structure.correlations(parameters.links)[-4:, -4:]
    orthants = [
        multivariate_normal(cov=correlations * signs * signs[:, None], seed=0).cdf(
            signs * ndtri(parameters.rates)
        )
        for signs in 2 * model.classes - 1
    ]
    assert state_weights(model, parameters).sum(axis=0) == pytest.approx(orthants, abs=1e-3)


def test_free_correlations_are_recovered_with_missing_responses():
    test = fusion_test(links=(0.9, 0.3, 0.8))
    test.answers[np.random.default_rng(0).random(test.answers.shape) < 0.1] = -1
    result = fit(test, residual=False, structure="free")
    assert result.summary["converged"]
    correlations = result.tables["correlations"]
    assert (abs(correlations["mean"] - [0.27, 0.72, 0.24]) < 3 * correlations["sd"]).all()
    assert result.tables["skills"]["mastery_rate"].to_numpy() == pytest.approx(RATES, abs=0.05)
    right = ((result.tables["mastery"] > 0.5) == test.skills).mean().to_numpy()
    assert result.tables["classification"]["accuracy"][:3].to_numpy() == pytest.approx(
        right, abs=0.02
    )
    assert result.summary["pairs_outside"] < 0.1
    assert result.summary["misfitting_examinees"] < 30
    assert result.tables["step_down"].empty
    masters = result.tables["item_masters"]
    assert (masters["masters"] > masters["low_non_masters"] + 0.4).all()


def test_the_step_down_finds_an_idle_skill_and_never_empties_an_item():
    test = fusion_test(3000)
    test.qmatrix.entries[0, 1] = 1
    test.answers[:, 4] = np.random.default_rng(0).random(3000) < 0.8
    assert fit(test, residual=False).tables["step_down"][["item", "skill"]].to_numpy().tolist() == [
        ["Q1", "s2"]
    ]


def test_a_test_of_one_ability_is_said_to_absorb_the_skills():
    result = fit(fusion_test(300, c=0.2, r=0.95))
    assert any("absorbing the skills" in caveat for caveat in result.caveats)


def test_a_copied_item_lies_outside_its_band():
    test = fusion_test(800)
    test.answers[:, 13] = test.answers[:, 12]
    pairs = fit(test, residual=False).tables["pair_fit"].set_index(["item", "other_item"])
    assert pairs["outside"]["Q13", "Q14"]


def test_a_prior_moves_the_estimates_and_is_shown():
    result = fit(fusion_test(40), residual=False, priors=Priors(pi=(300, 200)))
    parameters = result.tables["parameters"]
    assert parameters["mean"][parameters["parameter"] == "pi"].to_numpy() == pytest.approx(
        0.6, abs=0.04
    )
    assert result.tables["priors"]["prior"][0] == "Beta(300, 200) from 0 to 1"
    assert any("priors dominate" in caveat for caveat in result.caveats)


def test_the_time_limit_is_stated(monkeypatch):
    test = fusion_test(300)
    with pytest.raises(InputError, match="time limit"):
        fit(test, time_limit=1e-6)
    summarise = sampling._summarise

    def run_out_of_time(kept, chains, reported):
        monkeypatch.setattr(sampling.time, "perf_counter", lambda: 1e12)
        return summarise(kept[:3], chains, reported)

    monkeypatch.setattr(sampling, "_summarise", run_out_of_time)
    result = fit(test, residual=False)
    assert (result.summary["converged"], result.summary["timed_out"]) == (False, True)
    assert "time limit of 1800 seconds" in result.caveats[0]


def test_thirteen_skills_are_refused():
    with pytest.raises(InputError, match="up to 12 skills"):
        fit(simulate(50, 30, 13))


def test_the_polyserial_recovers_the_latent_correlation():
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 4000).T
    assert polyserial(x.round(1), np.digitize(y, [-1, 0.2, 0.7])) == pytest.approx(0.8, abs=0.02)
