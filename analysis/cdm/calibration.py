"""Calibration of a G-DINA-family model, from scored responses to diagnoses."""

import time
from dataclasses import dataclass

import numpy as np

from analysis.cdm.errors import ItemEstimates, item_estimates
from analysis.cdm.estimation import Estimate, Likelihood, correlated_proportions, estimate
from analysis.cdm.items import Items
from analysis.cdm.mastery import Diagnoses
from analysis.cdm.posterior import decisions_changed, diagnose
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import RULES
from analysis.cdm.selection import Selection, select
from analysis.cdm.structures import Structure, build_structure, choose_structure
from analysis.latent.search import AGREEMENT
from analysis.responses import Responses
from analysis.types import InputError, Progress, no_progress, within

SMALL_SAMPLE = 500
PRIOR_ANSWERS, PRIOR_EXAMINEES = 4.0, 4.0
MOST_ITEM_CLASSES = 20_000_000


@dataclass(frozen=True)
class Options:
    """`prior` is "weak", "none", or "auto" for weak under 500 examinees."""

    model: str = "gdina"
    monotone: bool = True
    structure: str = "auto"
    prior: str = "auto"
    starts: int | None = None


@dataclass(frozen=True)
class Calibration:
    """A fitted model. `decisions_changed` compares the best start with the best that disagreed."""

    options: Options
    data: Selection
    items: Items
    structure: Structure
    estimate: Estimate
    item_estimates: ItemEstimates
    diagnoses: Diagnoses
    starts_agreeing: int
    decisions_changed: float | None
    seconds: float

    @property
    def parameters(self) -> int:
        return int(self.items.parameter_counts.sum()) + self.structure.parameter_count


def calibrate(
    responses: Responses,
    qmatrix: QMatrix,
    options: Options,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> Calibration:
    """Marginal maximum likelihood (de la Torre, 2011), or the posterior mode under a prior."""
    began = time.perf_counter()
    data = select(responses, qmatrix)
    (examinees, item_count), skills = data.answers.shape, len(data.qmatrix.skills)
    if item_count * 2**skills > MOST_ITEM_CLASSES:
        raise InputError(
            f"With {skills} skills a calibration can hold {MOST_ITEM_CLASSES // 2**skills:,} items,"
            f" and this one has {item_count:,}. Use fewer skills or items."
        )
    structure = build_structure(choose_structure(options.structure, skills, examinees), skills)
    weak = options.prior == "weak" or (options.prior == "auto" and examinees < SMALL_SAMPLE)
    rules = [RULES[options.model]] * item_count
    items = Items(
        data.qmatrix.entries, rules, structure.classes, options.monotone, weak * PRIOR_ANSWERS
    )

    latest = (0.0, "Preparing")

    def report(share: float, step: str) -> None:
        nonlocal latest
        latest = (share, step)
        progress(share, step)

    class_prior = weak * PRIOR_EXAMINEES * correlated_proportions(structure.classes)
    model = Likelihood(data.answers, items, structure, class_prior, lambda: progress(*latest))
    found = estimate(model, data.answers, options.starts, rng, within(report, 0, 0.85))
    solution = (found.success, found.proportions)
    diagnoses, information = diagnose(model, data.answers, *solution, within(report, 0.85, 1))

    order = np.argsort(found.start_deviances)
    agreeing = int(
        (np.array(found.start_deviances) <= min(found.start_deviances) + 2 * AGREEMENT).sum()
    )
    changed = None
    if agreeing < len(order):
        changed = decisions_changed(
            model, *(found.start_solutions[order[n]] for n in (0, agreeing))
        )
    estimates = item_estimates(items, found.success, information)
    return Calibration(
        options, data, items, structure, found, estimates, diagnoses, agreeing, changed,
        time.perf_counter() - began,
    )  # fmt: skip


def warm_up(options: Options) -> None:
    """Compile or load the kernels that these options need, on a toy test."""
    names, rng = ["a", "b", "c"], np.random.default_rng(0)
    toy = Responses.from_scores(np.tile(np.tri(4, 3, -1), (2, 1)), names)
    qmatrix = QMatrix(names, ["x", "y"], np.array([[1, 0], [0, 1], [1, 1]]))
    calibrate(toy, qmatrix, Options(options.model, options.monotone, starts=1), rng)
