from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal, norm

from analysis.raters.abilities import estimate
from analysis.raters.calibration import posterior
from analysis.raters.design import Facets, encode, find_facets
from analysis.raters.frozen import Frozen
from analysis.raters.grids import GRIDS, given_ability, nodes
from analysis.raters.likelihood import Likelihood, Tree
from analysis.raters.model import Model, Priors
from analysis.raters.rubric import Rubric, Subscale
from analysis.raters.simulate import simulate
from analysis.types import no_progress

FACETS = Facets(
    ["a", "b"], [[1.0, 2.0, 3.0], [0.0, 1.0]], ["x", "y"], ["A", "B"], [False] * 2, True
)
VALUES = np.array(
    [-0.5, 0.7, 0.1, 1.5, 1.1, 0.8, 0.6, 0.4, 0.2, 0.3, -0.3, -0.1, 0.1, 0.2, -0.2, 1.25, 0.8]
)
ONE_EXAMINEE = pd.DataFrame(
    [("A", "x", "a", 2.0), ("B", "x", "a", 3.0), ("A", "y", "a", 1.0), ("B", "y", "b", 1.0)],
    columns=["rater", "task", "subscale", "score"],
).assign(examinee=0, attempt=1, anonymous=False)
ERRORS = 1 / np.array([1.5 * 1.25, 1.5 * 0.8, 1.5 * 1.25, 1.1 * 0.8])
SHIFTS = np.array([0.3 + 0.2, 0.3 - 0.2, -0.3 + 0.2, 0.1 - 0.2])
LOWER, UPPER = np.array([-0.5, 0.7, -9, 0.1]) + SHIFTS, np.array([0.7, 9, -0.5, 9]) + SHIFTS


def test_the_likelihood_of_one_examinee_is_a_normal_rectangle():
    covariance = np.full((4, 4), 0.8 * 0.6)
    covariance[:3, :3], covariance[3, 3] = 1, 1 + 0.2**2
    covariance[:2, :2] += 0.4**2
    covariance[2, 2] += 0.4**2
    chance = multivariate_normal(cov=covariance + np.diag(ERRORS**2), seed=0, abseps=1e-7).cdf(
        UPPER, lower_limit=LOWER
    )
    tree = Tree(FACETS, encode(ONE_EXAMINEE, FACETS)[0], merge=True)
    assert np.exp(Likelihood(tree, GRIDS[0])(VALUES)[0]) == pytest.approx(chance, rel=1e-3)


def test_scores_intervals_and_the_total_agree_with_rejection_sampling():
    rng, size = np.random.default_rng(0), 1_000_000
    abilities = rng.multivariate_normal([0, 0], [[1, 0.48], [0.48, 1]], size)
    effects = rng.normal(0, [0.4, 0.4, 0.2], (size, 3))[:, [0, 0, 1, 2]]
    seen = abilities[:, [0, 0, 0, 1]] + effects + rng.normal(0, ERRORS, (size, 4))
    inside = (seen > LOWER) & (seen < UPPER)
    kept = abilities[inside.all(axis=1)]
    rubric = Rubric((Subscale("a", (1, 2, 3), 2.0), Subscale("b", (0, 1), 3.0)))
    fit = Frozen(rubric, FACETS, Priors(), GRIDS[0], VALUES, VALUES[None], np.zeros((2, 17)), False)
    found = estimate(fit, ONE_EXAMINEE, no_progress)

    plain = [kept.mean(axis=0), kept.std(axis=0), *np.quantile(kept, (0.05, 0.95), axis=0)]
    assert pytest.approx(np.array(plain), abs=0.025) == found.subscales[0].T
    total = 2 * fit.fair_rating(0, kept[:, 0]) + 3 * fit.fair_rating(1, kept[:, 1])
    assert found.fair[0] @ [2, 3] == pytest.approx(total.mean(), abs=0.02)
    assert found.total_variance[0] == pytest.approx(total.var(), rel=0.03)
    last_given_others = inside[inside[:, :3].all(axis=1), 3].mean()
    assert found.ratings["expected"].iloc[-1] == pytest.approx(last_given_others, abs=0.01)
    by_hand = np.mean([norm.cdf((0.5 - 0.1 - d) / np.hypot(1 / 1.1, 0.2)) for d in (-0.1, 0.1)])
    assert fit.fair_rating(1, np.array([0.5]))[0] == pytest.approx(by_hand)


@pytest.mark.parametrize(("subscales", "tasks"), [(1, 2), (2, 1), (3, 2)])
def test_gradients_and_merged_branches(subscales, tasks):
    rng = np.random.default_rng(0)
    frame = simulate(rng, 60, 4, subscales, tasks).ratings.frame.sample(frac=0.8, random_state=0)
    facets = replace(find_facets(frame), anonymous=[False, True, False, False])
    design = encode(frame, facets)[0]
    model = Model(facets, design, Priors())
    position = model.start(design) + rng.normal(0, 0.3, len(model.precision))
    merged, plain = (
        posterior(model, Tree(facets, design, merge), GRIDS[0], lambda: None)
        for merge in (True, False)
    )
    numeric = [
        (plain(position + step)[0] - plain(position - step)[0]) / 2e-5
        for step in 1e-5 * np.eye(len(position))
    ]
    assert merged(position)[0] == pytest.approx(plain(position)[0])
    assert merged(position)[1] == pytest.approx(numeric, abs=1e-3)
    own = model.split(model.constrain(position))
    assert (own.severity.sum(), own.discrimination.prod()) == pytest.approx((0, 1))
    assert (own.severity[1], own.discrimination[1]) == (0, 1)


def test_dependence_narrower_than_the_grid_keeps_its_variance():
    grid, spreads = nodes(32), np.array([0.01, 0.1, 0.3, 0.8])
    variances = given_ability(spreads, grid)[0][:, 16] @ (grid - grid[16]) ** 2
    assert variances == pytest.approx(spreads**2, rel=1e-4)


def test_hundreds_of_ratings_of_one_performance_do_not_underflow():
    frame = pd.DataFrame({"rater": [f"R{n}" for n in range(900)], "score": [1.0, 2.0, 3.0] * 300})
    frame = frame.assign(examinee=0, attempt=1, task="", subscale="a", anonymous=True)
    facets = find_facets(frame)
    values = np.concatenate([[-0.5, 0.5, 1, 0, 0, 0], np.zeros(900), np.ones(900)])
    ability = np.linspace(-1, 1, 2001)
    logs = 300 * np.log(
        np.diff(norm.cdf(np.array([[-np.inf], [-0.5], [0.5], [np.inf]]) - ability), axis=0)
    ).sum(axis=0)
    exact = logs.max() + np.log(
        np.trapezoid(np.exp(logs - logs.max()) * norm.pdf(ability), ability)
    )
    tree = Tree(facets, encode(frame, facets)[0], merge=True)
    assert Likelihood(tree, GRIDS[-1])(values)[0] == pytest.approx(exact, abs=1e-3)
