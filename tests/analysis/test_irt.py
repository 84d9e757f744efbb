import numpy as np
import pytest
from scipy.optimize import minimize

from analysis.classical.items import Thresholds, analyse_items
from analysis.irt.categories import encode, find_categories, merges
from analysis.irt.correlated import Traits, fit_traits
from analysis.irt.estimation import fit_trait
from analysis.irt.items import Items, grid
from analysis.responses import Responses
from tests.domains import simulate_domains


def true_traits(test, correlation):
    values = np.zeros((len(test.slopes), 1 + max(map(len, test.steps))))
    for row, slope, steps in zip(values, test.slopes, test.steps, strict=True):
        row[: 1 + len(steps)] = [slope, *(-slope * steps)]
    sizes = np.array([1 + len(steps) for steps in test.steps])
    items = Items(values, sizes, np.full(len(sizes), -1), False)
    edges = np.cumsum([0, *np.bincount(test.domain_of)])
    return Traits(items, edges, np.array([[1, correlation], [correlation, 1]]), 64)


def by_quadrature(model, codes, nodes=121):
    """Two traits on a full grid: the means, the SDs and each examinee's log-likelihood."""
    traits, correlation = grid(nodes)[0], model.correlations[0, 1]
    logs = np.log(model.items.curves(traits) + 1e-300)
    own = logs[np.arange(codes.shape[1]), codes] * (codes >= 0)[:, :, None]
    first, second = (np.exp(part.sum(axis=1)) for part in np.split(own, [model.edges[1]], axis=1))
    x, y = np.meshgrid(traits, traits, indexing="ij")
    prior = np.exp(-(x * x - 2 * correlation * x * y + y * y) / (2 - 2 * correlation**2))
    prior /= prior.sum()
    margins = np.stack([first * (second @ prior.T), second * (first @ prior)], axis=1)
    totals = margins.sum(axis=2)
    means = margins @ traits / totals
    return means, np.sqrt(margins @ traits**2 / totals - means**2), np.log(totals[:, 0])


def test_the_curves_of_one_item_by_hand():
    values, sizes, ties = np.array([[2.0, 1.0, -1.0]]), np.array([3]), np.array([-1])
    at = np.array([0.5])
    partial = np.exp([0, 2, 2]) / np.exp([0, 2, 2]).sum()
    assert Items(values, sizes, ties, False).curves(at).ravel() == pytest.approx(partial)
    above = 1 / (1 + np.exp(-2))
    assert Items(values, sizes, ties, True).curves(at).ravel() == pytest.approx(
        [1 - above, above - 0.5, 0.5]
    )
    variance = partial @ [0, 1, 4] - (partial @ [0, 1, 2]) ** 2
    assert Items(values, sizes, ties, False).information(at).item() == pytest.approx(4 * variance)


@pytest.mark.parametrize("correlation", [0.3, 0.7, 0.95])
@pytest.mark.parametrize(
    ("lengths", "tops"), [((3, 3), (1, 1)), ((4, 5), (1, 3)), ((3, 25), (2, 1)), ((20, 20), (1, 2))]
)
def test_expectation_propagation_agrees_with_exact_quadrature(lengths, tops, correlation):
    test = simulate_domains(500, lengths, tops, correlation)
    codes = test.answers.astype(np.int8)
    codes[:20, : lengths[0]] = codes[20:60, -1] = -1
    model = true_traits(test, correlation)
    means, errors, log_likelihoods = by_quadrature(model, codes)
    found, log_likelihood = model.propagate(codes, np.zeros((500, 2, 2)), 1e-6, np.empty((0, 0, 0)))
    assert np.abs(found.means - means).max() < 0.005
    assert np.abs(found.errors - errors).max() < 0.01
    assert log_likelihood / 500 == pytest.approx(log_likelihoods.mean(), abs=0.002)


def test_the_fit_of_two_short_domains_is_the_maximum_under_exact_quadrature():
    test = simulate_domains(2000, (3, 4), (1, 1), 0.7)
    codes, start = test.answers.astype(np.int8), true_traits(test, 0.5)
    found, deviance, converged = fit_traits(codes, start)
    patterns, counts = np.unique(codes, axis=0, return_counts=True)

    def loss(position):
        correlations = np.array([[1, position[-1]], [position[-1], 1]])
        model = Traits(start.items.at(position[:-1]), start.edges, correlations, 64)
        return -2 * by_quadrature(model, patterns, 61)[2] @ counts

    bounds = [(-8, 8)] * 14 + [(0, 0.95)]
    exact = minimize(loss, np.append(start.items.values, 0.5), bounds=bounds, tol=1e-12)
    assert converged
    assert found.correlations[0, 1] == pytest.approx(exact.x[-1], abs=0.005)
    assert found.items.values.ravel() == pytest.approx(exact.x[:-1], abs=0.02)
    assert deviance == pytest.approx(exact.fun, abs=2)


def test_a_long_steep_test_gets_a_finer_grid_and_recovers_its_slopes():
    test = simulate_domains(1500, (90,), (2,))
    test.slopes *= 1.5
    test = test.take(test.traits, 3)
    fit = fit_trait(test.answers.astype(np.int8), np.full(90, 3))
    assert fit.converged
    assert len(fit.likelihood.traits) > 64
    assert (fit.items.slopes / test.slopes).mean() == pytest.approx(test.traits.std(), abs=0.03)


def test_many_different_scores_are_merged_and_it_is_said():
    points = np.arange(101, dtype=np.float32)[:, None]
    floors = find_categories(points, points >= 0)
    codes = encode(points, points >= 0, floors).ravel()
    assert np.bincount(codes).tolist() == [9] * 10 + [11]
    assert "merged into categories that begin at 0, 9, 18" in merges(points, floors[0], 0, 100)


def test_item_fit_flags_an_item_that_strong_examinees_miss():
    test = simulate_domains(3000, (20,), (1,))
    test.answers[:, 4] *= test.traits[:, 0] < 1
    items = test.analyse().tables["items"]
    assert list(items["item"][items["misfit"]]) == ["Q5"]
    assert items["s_x2_p_value"][4] < 1e-6


def test_s_x2_holds_its_level_with_booklets_and_partial_credit():
    found = []
    for seed in range(6):
        test = simulate_domains(1500, (12, 12), (1, 2), seed=seed)
        test.answers[:700, ::4] = test.answers[700:, 1::4] = -1
        found += list(test.analyse().tables["items"]["s_x2_p_value"])
    assert 0.4 < np.mean(found) < 0.6
    assert np.mean(np.array(found) < 0.05) < 0.1


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda answers: answers[:150], "it takes 200 examinees"),
        (lambda answers: answers[:, :2], "it takes 3 items"),
        (lambda answers: np.column_stack([np.ones(600), answers]), "do not vary"),
        (lambda answers: np.column_stack([answers[:, [0, 0]], answers]), "grows without bound"),
    ],
)
def test_the_item_screening_says_why_an_item_has_no_slope(change, why):
    answers = change(simulate_domains(600, (10,), (1,)).answers)
    responses = Responses.from_scores(answers, [f"Q{n}" for n in range(answers.shape[1])])
    first = analyse_items(responses, Thresholds()).tables["items"].iloc[0]
    assert np.isnan(first["slope"])
    assert why in first["note"]
    assert "low slope" not in first["flags"]
