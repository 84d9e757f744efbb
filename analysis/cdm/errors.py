"""Item effects, and standard errors from the information of all item parameters together."""

from dataclasses import dataclass

import numpy as np

from analysis.cdm.items import Items
from analysis.types import Floats

_RANK_CUT = 1e-10


@dataclass(frozen=True)
class ItemEstimates:
    """Per item, its effects on the link scale; and standard errors, NaN where none exists."""

    effects: list[Floats]
    effect_errors: list[Floats]
    success_errors: Floats
    covariance: Floats | None


def _inverse(information: Floats) -> tuple[Floats, Floats]:
    """A generalised inverse, and a basis of the directions that the data do not determine."""
    scale = 1 / np.sqrt(np.maximum(np.diag(information), 1e-8))
    values, vectors = np.linalg.eigh(information * scale * scale[:, None])
    known = values > _RANK_CUT * values[-1]
    vectors *= scale[:, None]
    return (vectors[:, known] / values[known]) @ vectors[:, known].T, vectors[:, ~known]


def item_estimates(items: Items, success: Floats, information: Floats | None) -> ItemEstimates:
    """Effects, with errors by the delta method. `information` is for the cell probabilities."""
    count = len(items.rules)
    shapes = [(rule, len(skills)) for rule, skills in zip(items.rules, items.skills, strict=True)]
    designs = {shape: shape[0].design(shape[1]) for shape in set(shapes)}
    solvers = {shape: np.linalg.pinv(design) for shape, design in designs.items()}
    own = [success[items.cells(item)] for item in range(count)]
    effects = [solvers[shape] @ shape[0].linked(p) for shape, p in zip(shapes, own, strict=True)]
    edges = np.cumsum([0, *map(len, effects)])
    if information is None:
        unknown = [np.full(len(effect), np.nan) for effect in effects]
        return ItemEstimates(effects, unknown, np.full(len(success), np.nan), None)

    # An item with an effect per cell is parameterised by its cells, so that one empty cell does
    # not take the others' errors with it.
    to_cells, to_effects = np.zeros((len(success), edges[-1])), np.zeros((edges[-1],) * 2)
    for item, (shape, p) in enumerate(zip(shapes, own, strict=True)):
        cells, span = items.cells(item), slice(edges[item], edges[item + 1])
        slope, identity = shape[0].slope(p), np.eye(len(effects[item]))
        if not items.main_effects_only(item):
            to_cells[cells, span], to_effects[span, span] = identity, solvers[shape] / slope
        else:
            to_cells[cells, span], to_effects[span, span] = (
                slope[:, None] * designs[shape],
                identity,
            )
    prior = items.pseudo_counts.sum(axis=0) / (success * (1 - success)) * (items.prior_answers > 0)
    covariance, undetermined = _inverse(to_cells.T @ (information + np.diag(prior)) @ to_cells)

    def errors(jacobian: Floats) -> Floats:
        variance = ((jacobian @ covariance) * jacobian).sum(axis=1)
        loose = ((jacobian @ undetermined) ** 2).sum(axis=1) > 1e-6 * variance
        return np.where(loose, np.nan, np.sqrt(np.maximum(variance, 0)))

    return ItemEstimates(
        effects,
        np.split(errors(to_effects), edges[1:-1]),
        errors(to_cells),
        to_cells @ covariance @ to_cells.T,
    )
