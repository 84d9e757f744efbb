"""The likelihood of the ratings with the examinees integrated out, and its gradient.

An examinee is a tree: ratings hang from performances, those from subscale abilities, and those from
the general ability. Going up, each level multiplies its members' likelihoods on a grid, and one
matrix product integrates over the normal distribution that links it to the next. Going down gives
the posterior at every node, and so the gradient (Fisher's identity). Equal branches are computed
once.
"""

import numpy as np
import pandas as pd

from analysis.raters import kernels
from analysis.raters.design import Design, Facets, run_starts
from analysis.raters.grids import Grid, given_ability, given_general, nodes
from analysis.raters.model import Layout, Parameters
from analysis.types import Floats, Integers


def _distinct(starts: Integers, members: Integers) -> Integers:
    """Number the lists of members in order of first appearance, equal ones alike."""
    sizes, base = np.diff(starts), int(members.max()) + 1
    codes, used = np.zeros(len(sizes), np.int64), 1
    for place in range(sizes.max()):
        longer = np.flatnonzero(sizes > place)
        found, seen = pd.factorize(codes[longer] * base + members[starts[longer] + place])
        codes[longer], used = found + used, used + len(seen)
    return pd.factorize(codes)[0]


class Level:
    """Rows that are products of rows of the level below. `row_of` gives each branch's row.

    `parts` holds each subscale's rows. `uses` counts the branches that share a row.
    """

    def __init__(self, starts: Integers, members: Integers, subscale: Integers, merge: bool):
        sizes = np.diff(starts)
        self.row_of = _distinct(starts, members) if merge else np.arange(len(sizes))
        kept = np.zeros(len(sizes), bool)
        kept[np.unique(self.row_of, return_index=True)[1]] = True
        self.starts = np.append(0, sizes[kept].cumsum())
        self.members = members[kept.repeat(sizes)].astype(np.int64)
        self.uses = np.bincount(self.row_of).astype(float)
        edges = np.append(0, np.bincount(subscale[kept]).cumsum())
        self.parts = list(map(slice, edges[:-1], edges[1:]))


class Tree:
    """The structure of the ratings. A cell is a subscale, task and rater that occur together."""

    def __init__(self, facets: Facets, design: Design, merge: bool) -> None:
        self.layout, shape = Layout(facets), (len(facets.tasks), len(facets.raters))
        shape3 = (len(facets.subscales), *shape)
        keys = np.ravel_multi_index((design.subscale, design.task, design.rater), shape3)
        cells, cell_of = np.unique(keys, return_inverse=True)
        self.subscale, task, self.rater = np.unravel_index(cells, shape3)
        self.difficulty = self.subscale * len(facets.tasks) + task
        first = self.layout.first_threshold
        counts = np.diff(first)[self.subscale]
        self.cut_starts = np.append(0, counts.cumsum())
        self.cell = np.arange(len(cells)).repeat(counts)
        cuts = np.arange(len(self.cell))
        self.threshold = cuts + (first[self.subscale] - self.cut_starts[:-1])[self.cell]
        self.below = cuts + self.cell
        self.first_chance = self.cut_starts[cell_of] + cell_of

        members, subscale, person = (
            self.first_chance + design.category,
            design.subscale,
            design.person,
        )
        self.levels: list[Level] = []
        for finer in [(design.attempt, design.task)] * facets.dependent + [()]:
            starts = run_starts(subscale, person, *finer)
            subscale, person = subscale[starts[:-1]], person[starts[:-1]]
            self.levels.append(Level(starts, members, subscale, merge))
            members = self.levels[-1].row_of
        self.person_of = person
        order = np.argsort(person, kind="stable")
        starts = run_starts(person[order])
        self.levels.append(Level(starts, members[order], np.zeros(len(starts) - 1, int), merge))


class Likelihood:
    """Owns its buffers, so each thread needs its own.

    After `load`, `products[n] * weights[n]` are the expected counts of level n at its nodes, and
    `factors[n]` the likelihoods that its rows multiply.
    """

    def __init__(self, tree: Tree, grid: Grid) -> None:
        self.tree, self.nodes, self.general = tree, nodes(grid.subscale), nodes(grid.general)
        self.prior = np.exp(-(self.general**2) / 2)
        self.prior /= self.prior.sum()
        widths = [grid.subscale] * (len(tree.levels) - 1) + [grid.general]
        rows = [len(tree.cell) + len(tree.subscale), *(len(level.uses) for level in tree.levels)]
        self.factors, self.ratios, self.products, self.weights = (
            [np.empty(shape) for shape in zip(rows[above:], widths, strict=False)]
            for above in (0, 0, 1, 1)
        )
        self.rises = np.empty((len(tree.cell), grid.subscale))

    def load(self, own: Parameters) -> float:
        """The log likelihood."""
        tree, value = self.tree, 0.0
        self.slopes = own.slope[tree.subscale] * own.discrimination[tree.rater]
        shifts = own.difficulty[tree.difficulty] + own.severity[tree.rater]
        self.cuts = own.threshold[tree.threshold] + shifts[tree.cell]
        kernels.fill_chances(
            tree.cut_starts, self.slopes, self.cuts, self.nodes, self.factors[0], self.rises
        )
        self.links = [given_general(own.loading, self.general, self.nodes)]
        if len(tree.levels) > 2:
            self.links.insert(0, given_ability(own.dependence, self.nodes))
        for n, level in enumerate(tree.levels):
            value += kernels.multiply(
                level.starts, level.members, level.uses, self.factors[n], self.products[n]
            )
            if n < len(self.links):
                for link, part in zip(self.links[n][0], level.parts, strict=False):
                    np.matmul(self.products[n][part], link.T.copy(), out=self.factors[n + 1][part])
        totals, uses = self.products[-1] @ self.prior, tree.levels[-1].uses
        np.outer(uses / totals, self.prior, out=self.weights[-1])
        self._descend()
        return value + float(uses @ np.log(totals))

    def _descend(self) -> None:
        for n, level in reversed(list(enumerate(self.tree.levels))):
            if n < len(self.links):
                for link, part in zip(self.links[n][0], level.parts, strict=False):
                    np.matmul(self.ratios[n + 1][part], link, out=self.weights[n][part])
            self.ratios[n].fill(0)
            kernels.share_down(
                level.starts, level.members, self.products[n], self.weights[n], self.ratios[n]
            )
            self.ratios[n] /= self.factors[n]

    def __call__(self, values: Floats) -> tuple[float, Floats]:
        """The log likelihood and its gradient, in the layout's flat vector."""
        tree, gradient = self.tree, np.zeros(len(values))
        own, by = tree.layout.split(values), tree.layout.split(gradient)
        value = self.load(own)
        for n, target in enumerate([by.dependence, by.loading][-len(self.links) :]):
            for subscale, part in enumerate(tree.levels[n].parts):
                pairs = self.ratios[n + 1][part].T @ self.products[n][part]
                target[subscale] = np.vdot(pairs, self.links[n][1][subscale])
        pulls = np.diff(self.ratios[0], axis=0)[tree.below] * self.rises
        total, slopes = pulls.sum(axis=1), self.slopes[tree.cell]
        by_cut = -total * slopes
        by_shift = np.bincount(tree.cell, by_cut)
        by_log_slope = np.bincount(tree.cell, pulls @ self.nodes * slopes + by_cut * self.cuts)
        for target, index, amounts in (
            (by.threshold, tree.threshold, by_cut),
            (by.difficulty, tree.difficulty, by_shift),
            (by.severity, tree.rater, by_shift),
            (by.slope, tree.subscale, by_log_slope / own.slope[tree.subscale]),
            (by.discrimination, tree.rater, by_log_slope / own.discrimination[tree.rater]),
        ):
            target[:] = np.bincount(index, amounts, len(target))
        return value, gradient
