"""Fitting the models behind the four methods."""

from dataclasses import dataclass, replace

import numpy as np

from analysis.classical.reliability import pairwise_covariance
from analysis.irt.categories import find_categories, sizes_of
from analysis.irt.correlated import Posterior, Traits, fit_traits
from analysis.irt.estimation import Fit, fit_trait
from analysis.irt.items import Items
from analysis.responses import Responses
from analysis.subscores.augmentation import Augmentation
from analysis.subscores.domains import Domains
from analysis.subscores.scorer import Scorer, categories
from analysis.types import (
    Flags,
    Floats,
    InputError,
    Integers,
    Progress,
    counted,
    no_progress,
    within,
)

_FEWEST_EXAMINEES = 20
_ADVICE = "Try the Rasch model, join domains, or drop the items that the item analysis flags."


@dataclass(frozen=True)
class Fitted:
    """`fits` has each domain's own, of the items that vary. `deviance` is of the joint fit."""

    scorer: Scorer
    fits: list[Fit]
    deviance: float
    estimates: dict[str, Posterior]


def fit_test(
    responses: Responses, domains: Domains, model: str, progress: Progress = no_progress
) -> Fitted:
    """`responses` are arranged by `domains`."""
    floors = find_categories(responses.scores, responses.counted)
    codes, sizes = categories(responses, floors), sizes_of(floors)
    assessed = domains.any(codes >= 0)
    _check_design(domains, sizes > 1, assessed)
    fits, separate = fit_separately(codes, sizes, domains, model, within(progress, 0, 0.2))
    augmentation = Augmentation.fit(separate.posterior(codes), assessed)
    joint, deviance = separate, sum(fit.deviance for fit in fits)
    if len(fits) > 1:
        joint, deviance, converged = fit_traits(
            codes[assessed.any(axis=1)],
            replace(separate, correlations=augmentation.correlations),
            within(progress, 0.2, 0.9),
        )
        if not converged:
            raise InputError(f"The multidimensional model did not converge. {_ADVICE}")
    progress(0.9, "Scoring the examinees")
    errors, unknown = _item_errors(responses, domains), np.empty(0)
    scorer = Scorer(domains, floors, errors, separate, joint, augmentation, unknown, unknown)
    estimates = scorer.estimate(codes)
    both = assessed[:, :, None] & assessed[:, None]
    scorer = replace(
        scorer,
        spreads=np.array(
            [pairwise_covariance(each.means * assessed, assessed) for each in estimates.values()]
        ),
        errors=np.array([each.covariances.mean(axis=0, where=both) for each in estimates.values()]),
    )
    return Fitted(scorer, fits, deviance, estimates)


def fit_separately(
    codes: Integers, sizes: Integers, domains: Domains, model: str, progress: Progress = no_progress
) -> tuple[list[Fit], Traits]:
    """Each domain's fit, and all of them as uncorrelated traits."""
    values, ties = np.zeros((len(sizes), sizes.max())), np.full(len(sizes), -1)
    fits, count = [], len(domains.names)
    for domain, name in enumerate(domains.names):
        columns = (domains.of_item == domain) & (sizes > 1)
        own, step = codes[:, columns], within(progress, domain / count, (domain + 1) / count)
        fits.append(fit := fit_trait(own[(own >= 0).any(axis=1)], sizes[columns], model, step))
        if not fit.converged:
            raise InputError(f"The model of {name} did not converge. {_ADVICE}")
        values[columns, : fit.items.values.shape[1]] = fit.items.values
        ties[columns] = np.where(fit.items.ties < 0, -1, domain)
    items = Items(values, np.maximum(sizes, 1), ties, model == "graded")
    return fits, Traits(items, domains.edges, np.eye(count), items.nodes_needed(codes))


def _check_design(domains: Domains, varies: Flags, assessed: Flags) -> None:
    together = assessed.T.astype(float) @ assessed
    for place, (name, part) in enumerate(zip(domains.names, domains.parts, strict=True)):
        if varies[part].sum() < 2:
            raise InputError(
                f"{name} has {counted(varies[part].sum(), 'item')} on which scores vary, and a "
                "subscore needs two. Join it to another domain, or leave its items without one."
            )
        if together[place, place] < _FEWEST_EXAMINEES:
            raise InputError(
                f"{counted(int(together[place, place]), 'examinee')} took {name}, and fitting "
                f"needs {_FEWEST_EXAMINEES}. Score a small group on a stored fit instead."
            )
    if together.min() < _FEWEST_EXAMINEES:
        one, other = np.unravel_index(together.argmin(), together.shape)
        raise InputError(
            f"{counted(int(together.min()), 'examinee')} took both {domains.names[one]} and "
            f"{domains.names[other]}, and relating them needs {_FEWEST_EXAMINEES}. Analyse the "
            "groups that took each of them apart."
        )


def _item_errors(responses: Responses, domains: Domains) -> Floats:
    """Each item's variance less its mean covariance with the rest of its domain.

    Their sum is (1 - alpha) times the variance of the total, the squared error of measurement.
    """
    errors = []
    for part in domains.parts:
        covariance = pairwise_covariance(responses.scores[:, part], responses.counted[:, part])
        others = np.isfinite(covariance) & ~np.eye(len(covariance), dtype=bool)
        shared = covariance.sum(axis=1, where=others) / np.maximum(others.sum(axis=1), 1)
        errors.append(np.nan_to_num(np.diag(covariance)) - shared)
    return np.concatenate(errors)
