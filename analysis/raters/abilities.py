"""Each examinee's posterior, averaged over draws of the parameters. No random number enters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.raters.design import Design, encode
from analysis.raters.frozen import Frozen
from analysis.raters.grids import GRIDS
from analysis.raters.likelihood import Likelihood, Tree
from analysis.raters.model import INTERVAL, expected_rating
from analysis.result import EXAMINEE
from analysis.types import Floats, Progress

STATISTICS = ("mean", "sd", "low", "high")
_RATINGS_AT_ONCE = 4000


@dataclass(frozen=True)
class Abilities:
    """For the examinees with a rating on a modelled subscale, in the order of `examinees`.

    `subscales` is (examinees, subscales, STATISTICS), and `general` (examinees, STATISTICS). `fair`
    holds the mean fair ratings, and `total_variance` the variance of their weighted sum. A subscale
    that was not rated is NaN. `ratings` has the columns `expected` and `variance`, given all other
    ratings, and `rater_effect`: what this rater adds to an average one's rating.
    """

    examinees: pd.Index
    subscales: Floats
    general: Floats
    fair: Floats
    total_variance: Floats
    ratings: pd.DataFrame


def _summarise(masses: Floats, nodes: Floats) -> Floats:
    """STATISTICS by row. Quantiles spread a node over its cell, less the variance that adds."""
    mean, spacing, rows = masses @ nodes, nodes[1] - nodes[0], np.arange(len(masses))
    variance, cumulative = np.maximum(masses @ nodes**2 - mean**2, 0), masses.cumsum(axis=1)
    columns = [mean, np.sqrt(variance)]
    for share in INTERVAL:
        cell = (cumulative >= share).argmax(axis=1)
        beyond = (cumulative[rows, cell] - share) / masses[rows, cell]
        distance = nodes[cell] + spacing * (0.5 - beyond) - mean
        columns.append(mean + distance * np.sqrt(variance / (variance + spacing**2 / 12)))
    return np.column_stack(columns)


def _predictions(fit: Frozen, design: Design, likelihood: Likelihood) -> Floats:
    """Each rating's mean and variance, given the examinee's other ratings: (ratings, 2)."""
    tree = likelihood.tree
    likelihood.load(fit.parameters)
    chances, rows = likelihood.factors[0], np.diff(tree.levels[0].starts)
    others = (likelihood.products[0] * likelihood.weights[0]).repeat(rows, axis=0)
    others /= chances[tree.first_chance + design.category]
    scores = np.concatenate([fit.facets.categories[subscale] for subscale in tree.subscale])
    firsts, cell = np.unique(tree.first_chance, return_inverse=True)
    mean, square = (
        np.average(np.add.reduceat(chances * scores[:, None] ** power, firsts)[cell], 1, others)
        for power in (1, 2)
    )
    return np.column_stack([mean, np.maximum(square - mean**2, 1e-9)])


def _score_block(fit: Frozen, design: Design) -> tuple[Floats, ...]:
    tree = Tree(fit.facets, design, merge=False)
    likelihood = Likelihood(tree, max(fit.grid, GRIDS[2]))
    nodes, parts, share = likelihood.nodes, tree.levels[-2].parts, 1 / len(fit.thinned)
    weights = [fit.rubric[name].weight for name in fit.facets.subscales]
    curves = [fit.fair_rating(subscale, nodes) for subscale in range(len(parts))]
    masses, general = np.zeros_like(likelihood.products[-2]), np.zeros_like(likelihood.products[-1])
    square = np.zeros(design.persons)
    for draw in fit.thinned:
        likelihood.load(tree.layout.split(draw))
        masses += share * likelihood.products[-2] * likelihood.weights[-2]
        posterior = share * likelihood.products[-1] * likelihood.weights[-1]
        general += posterior
        # Given the general ability the subscales are independent, which gives the cross products.
        summed, crossed = np.zeros((2, *general.shape))
        for subscale, part in enumerate(parts):
            link = likelihood.links[-1][0][subscale] * curves[subscale] * weights[subscale]
            mean = likelihood.products[-2][part] @ link.T / likelihood.factors[-1][part]
            crossed[tree.person_of[part]] += 2 * mean * summed[tree.person_of[part]]
            summed[tree.person_of[part]] += mean
        square += (posterior * crossed).sum(axis=1)

    subscales = np.full((design.persons, len(weights), len(STATISTICS)), np.nan)
    fair = np.full(subscales.shape[:2], np.nan)
    for subscale, part in enumerate(parts):
        persons = tree.person_of[part]
        subscales[persons, subscale] = _summarise(masses[part], nodes)
        fair[persons, subscale] = masses[part] @ curves[subscale]
        square[persons] += masses[part] @ (weights[subscale] * curves[subscale]) ** 2
    variance = square - np.nansum(fair * weights, axis=1) ** 2
    predictions = _predictions(fit, design, likelihood)
    return subscales, _summarise(general, likelihood.general), fair, variance, predictions


def _rater_effects(fit: Frozen, design: Design, abilities: Floats) -> Floats:
    own, effects = fit.parameters, np.zeros(len(design.rater))
    net = abilities[design.person, design.subscale] - fit.difficulties[design.subscale, design.task]
    for subscale in range(len(fit.facets.subscales)):
        rows = design.subscale == subscale
        rater = design.rater[rows]
        effects[rows] = expected_rating(
            fit.facets, own, subscale, net[rows] - own.severity[rater], own.discrimination[rater]
        ) - expected_rating(fit.facets, own, subscale, net[rows])
    return effects


def estimate(fit: Frozen, frame: pd.DataFrame, progress: Progress) -> Abilities:
    design, ratings = encode(frame, fit.facets)
    counts = np.bincount(design.person)
    block_of = ((counts.cumsum() - counts) // _RATINGS_AT_ONCE)[design.person]
    blocks, parts, predictions = np.unique(block_of), [], np.empty((len(block_of), 2))
    for number, block in enumerate(blocks):
        progress(number / len(blocks), "Scoring examinees")
        rows = block_of == block
        *per_person, predictions[rows] = _score_block(fit, design.take(rows))
        parts.append(per_person)
    subscales, general, fair, variance = map(np.concatenate, zip(*parts, strict=True))
    ratings = ratings.assign(
        expected=predictions[:, 0],
        variance=predictions[:, 1],
        rater_effect=_rater_effects(fit, design, subscales[..., 0]),
    )
    examinees = pd.Index(np.unique(ratings[EXAMINEE]), name=EXAMINEE)
    return Abilities(examinees, subscales, general, fair, variance, ratings)
