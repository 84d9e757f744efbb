"""Joint maximum likelihood, without a correction for its bias.

An extreme total is moved inward, and the points that it gains or loses are spread evenly over its
steps. The steps climb the likelihood in which each cell's measure is at its best.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from analysis.rasch import model
from analysis.rasch.estimate import Estimate, inverse, item_parts, maximize
from analysis.rasch.fit import fit_sums
from analysis.rasch.model import Answers, Cells
from analysis.types import Flags, Floats, Integers, Progress


def measure(cells: Cells, steps: Floats, warm: bool) -> tuple[Floats, Floats]:
    """Each cell's measure and information: Warm's, or by maximum likelihood."""
    cell, item = cells.pairs
    totals = 1.0 * cells.total if warm else _moved_inward(cells)
    return model.locate(model.intercepts(steps, cells.sizes)[:, item], cell, totals, warm)


def _moved_inward(cells: Cells) -> Floats:
    return np.clip(cells.total, model.INWARD, cells.possible - model.INWARD)


class _Profile:
    def __init__(self, cells: Cells, progress: Progress) -> None:
        self.cells, self.totals, self._progress, self._done = (
            cells,
            _moved_inward(cells),
            progress,
            0.0,
        )
        cell, item = cells.pairs
        gained = (cells.count * (self.totals - cells.total) / cells.possible)[cell]
        self.reached = cells.reached.sum(axis=0) + np.bincount(item, gained)[cells.owner]
        self.exists = model.step_exists(cells.sizes)
        self.by_item = sparse.csr_array((1.0 * cells.count[cell], (np.arange(len(cell)), item)))

    def __call__(self, steps: Floats) -> tuple[float, Floats]:
        self._done += (1 - self._done) / 10
        self._progress(self._done, "Estimating difficulties and measures")
        cells, (cell, item) = self.cells, self.cells.pairs
        self.theta, self.precision = measure(cells, steps, warm=False)
        weights = model.intercepts(steps, cells.sizes)[:, item]
        self.chances, norms = model.curves(weights, self.theta[cell])
        value = cells.count @ (self.totals * self.theta) - cells.count[cell] @ norms
        expected = (model.at_least(self.chances) @ self.by_item).T[self.exists]
        return value - self.reached @ steps, expected - self.reached

    def information(self, steps: Floats) -> tuple[Floats, Floats]:
        """Of the steps, and how each cell's measure moves with them, as (cells, steps)."""
        self(steps)
        cells, (cell, item) = self.cells, self.cells.pairs
        spread = model.step_covariance(model.at_least(self.chances), np.ones(1))
        blocks = (spread.reshape(-1, len(cell)) @ self.by_item).reshape(*spread.shape[:2], -1)
        moves = np.zeros((len(cells.count), *self.exists.shape))
        moves[cell, item] = spread.sum(axis=1).T / self.precision[cell, None]
        moves = moves[:, self.exists]
        lost = (moves.T * (cells.count * self.precision)) @ moves
        return model.block_diagonal(blocks, cells.sizes) - lost, moves


def fit_joint(cells: Cells, answers: Answers, part: Integers, progress: Progress) -> Estimate:
    """One step of each linked part keeps its starting value. Fit leaves out extreme totals."""
    profile, start = _Profile(cells, progress), 1.2 * model.starting_steps(cells)
    free = np.ones(len(start), bool)
    free[np.unique(item_parts(cells, part)[cells.owner], return_index=True)[1]] = False
    steps, value, converged = maximize(profile, start, free, profile.information(start)[0])
    information, moves = profile.information(steps)
    population = cells.population[cells.booklet]
    shares = (population == np.arange(len(part))[:, None]) * cells.count / cells.examinees[:, None]
    means, chain = shares @ profile.theta, np.vstack([np.eye(len(steps)), shares @ moves])
    covariance = chain @ inverse(information, free) @ chain.T
    covariance[len(steps) :, len(steps) :] += np.diag(
        shares**2 @ (1 / (cells.count * profile.precision))
    )
    sd = np.sqrt(np.average((profile.theta - means[population]) ** 2, weights=cells.count))
    terms = answer_terms(cells, answers, steps, profile.theta)
    terms[1:] *= (ordinary := ~cells.extreme[answers.cell_of[answers.examinee]])
    terms[0] = ordinary
    sums = np.array([np.bincount(answers.item, term) for term in terms], float)
    sums[:, sums[0] == 0] = np.nan
    return Estimate(np.r_[steps, means], covariance, float(sd), -2 * value, converged, sums)


def unbounded(cells: Cells, answers: Answers, part: Integers) -> Flags:
    """The items that right and wrong answers do not tie both ways to the rest of their part.

    Without that tie, joint estimates do not exist (Fischer, 1981).
    """
    count = len(cells.sizes)
    item, examinee = answers.item, answers.examinee + count
    gained, lost = answers.code > 0, answers.code < cells.sizes[item] - 1
    edges = (np.r_[examinee[gained], item[lost]], np.r_[item[gained], examinee[lost]])
    graph = sparse.csr_array((np.ones(len(edges[0])), edges), (count + len(answers.cell_of),) * 2)
    label = connected_components(graph, connection="strong")[1][:count]
    size, own = np.bincount(label)[label], item_parts(cells, part)
    largest = np.array([size[own == number].max() for number in range(part.max() + 1)])[own]
    return (size < largest) | (np.bincount(own, size == largest)[own] > largest)


def answer_terms(cells: Cells, answers: Answers, steps: Floats, theta: Floats) -> Floats:
    """The terms of `fit_sums` for each answer, at the measure of its cell."""
    cell, item = cells.pairs
    chances = model.curves(model.intercepts(steps, cells.sizes)[:, item], theta[cell])[0]
    terms = np.hstack(
        [fit_sums(one[:, None] * np.ones(len(cell)), chances) for one in np.eye(len(chances))]
    )
    pair = np.zeros((len(theta), len(cells.sizes)), np.int32)
    pair[cell, item] = np.arange(len(cell))
    place = answers.code * len(cell) + pair[answers.cell_of[answers.examinee], answers.item]
    return terms.take(place, axis=1)
