"""A calibration in plain sentences: what was found, and what limits trust in it."""

import numpy as np
import pandas as pd

from analysis.cdm.calibration import Calibration
from analysis.cdm.mastery import LOW_ACCURACY, WEAK_GAP
from analysis.cdm.selection import Selection
from analysis.cdm.specification import SMALL_SAMPLE
from analysis.types import Flags, counted, listed

_PRIOR_DOMINATES = 0.25
_MANY_OMITTED = 0.10


def percent(share: float) -> str:
    """A share in whole percent, never 0% or 100%: an estimate is not a certainty."""
    if share < 0.005 or share >= 0.995:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def mastery_finding(skills: pd.DataFrame) -> str:
    rates = skills.set_index("skill")["mastery_rate"].dropna().sort_values()
    most = f"An estimated {percent(rates.iloc[-1])} of examinees have mastered {rates.index[-1]}"
    if len(rates) == 1:
        return f"{most}."
    return (
        f"{most}, the commonest skill, and {percent(rates.iloc[0])} {rates.index[0]}, the rarest."
    )


def findings(fit: Calibration, tables: dict[str, pd.DataFrame]) -> list[str]:
    data, starts = fit.data, len(fit.estimate.start_deviances)
    fitted = (
        f"{fit.options.label} was fitted to {counted(len(data.answers), 'examinee')} and"
        f" {counted(len(set(data.columns)), 'item')}, with the {fit.structure.name} skill"
        " structure."
    )
    trust = "The fit converged from its one start."
    if starts > 1:
        share = (
            f"all {starts}"
            if fit.starts_agreeing == starts
            else f"{fit.starts_agreeing} of {starts}"
        )
        trust = f"The fit converged, and {share} starts reached this solution."
    accuracy = tables["skills"]["accuracy"]
    low, high = percent(accuracy.min()), percent(accuracy.max())
    span = low if low == high else f"{low} to {high}"
    sentences = [
        f"{fitted} {mastery_finding(tables['skills'])}",
        f"{trust} If the model holds, {span} of the decisions on a skill are right.",
    ]
    items = tables["items"]
    if weak := list(items["item"][items["weak"]]):
        sentences.append(
            f"{len(weak)} of {counted(len(data.columns), 'item')}"
            f" {'separates' if len(weak) == 1 else 'separate'} masters from non-masters by less"
            f" than {WEAK_GAP:.2f}: {listed(weak)}. Review the wording and the skills of each."
        )
    return sentences


def caveats(fit: Calibration, tables: dict[str, pd.DataFrame]) -> list[str]:
    notes = []
    if fit.decisions_changed is not None:
        notes.append(
            "The starts did not all agree, so a still better solution may exist. The next best"
            f" changes {percent(fit.decisions_changed)} of mastery decisions. More starts, a"
            " simpler model or fewer skills make the result steadier."
        )
    notes += _prior_caveats(fit)
    if fit.options.structure == "auto" and fit.structure.name != "saturated":
        notes.append(
            f"There are too few examinees to estimate {len(fit.structure.classes):,} skill profiles"
            " freely, so one general ability links the skills."
        )
    if partial := fit.data.partial_credit():
        notes.append(
            f"Partial credit on {listed(partial)} is modelled in steps: each is the chance of the"
            " next score among those who reached the last, and needs the item's skills."
        )
    if fit.setup.design_effect > 1 + 1e-9:
        notes.append(
            "The estimates are weighted. Errors and tests allow for a design effect of"
            f" {fit.setup.design_effect:.2f} from unequal weights, not for clustering. Counts of"
            " examinees are unweighted."
        )
    if len(fit.setup.groups) > 1:
        notes.append(
            "Each group has its own skill distribution, so equal answers can get different"
            " diagnoses in different groups. To place individuals, calibrate without groups."
        )
    if not fit.options.monotone and (falling := _falling_items(tables["success_probabilities"])):
        notes.append(
            f"On {listed(falling)}, mastering a further skill lowers the chance of success. "
            "The monotone setting rules that out."
        )
    return notes + data_caveats(fit.data, tables)


def data_caveats(data: Selection, tables: dict[str, pd.DataFrame]) -> list[str]:
    """What the data and the Q-matrix leave unknown, under any diagnostic model."""
    notes, skills = [], tables["skills"]
    for reason in dict.fromkeys(data.left_out.values()):
        names = [item for item, why in data.left_out.items() if why == reason]
        notes.append(
            f"Left out of the calibration because {reason}: {listed(names)}. Total scores still"
            " include every item."
        )
    if lost := list(skills["skill"][skills["items"] == 0]):
        notes.append(f"Nobody is assessed on {listed(lost)}: no item for it could be calibrated.")
    if absent := int((~data.rows).sum()):
        notes.append(
            f"Not assessed, with no answer to a calibrated item: {counted(absent, 'examinee')}."
        )
    if thin := list(skills["skill"][skills["items"].between(1, 2)]):
        notes.append(f"Fewer than three items measure {listed(thin)}, too few to identify a skill.")
    notes += [
        f"The same items measure {listed(twins)}, so the data cannot tell these skills apart."
        for twins in data.qmatrix.twins()
    ]
    if poor := list(skills["skill"][skills["accuracy"] < LOW_ACCURACY]):
        notes.append(
            f"Fewer than {LOW_ACCURACY:.0%} of decisions on {listed(poor)} are expected to be"
            " right. Do not place anyone by them alone."
        )
    omitted = 1 - data.responses.answered.sum() / data.responses.counted.sum()
    if omitted > _MANY_OMITTED:
        notes.append(
            f"{omitted:.0%} of the responses are blanks that count as wrong. If those items were "
            "not given, treat blanks as missing."
        )
    return notes


def _outweighed(fit: Calibration) -> Flags:
    return np.asarray(fit.items.pseudo_counts.sum(axis=0) > fit.estimate.cell_examinees)


def prior_dominates(fit: Calibration) -> bool:
    """It outweighs the data in a quarter of the cells, or a parameter has under two examinees."""
    few = len(fit.data.answers) < 2 * fit.parameters
    return bool(fit.items.prior_answers and (few or _outweighed(fit).mean() > _PRIOR_DOMINATES))


def _prior_caveats(fit: Calibration) -> list[str]:
    items, examinees = fit.items, len(fit.data.answers)
    if not items.prior_answers:
        small = f"With {examinees} examinees and no prior, the diagnoses look surer than they are."
        return [small] * (examinees < SMALL_SAMPLE)
    notes = [
        f"A weak prior steadies these estimates from {counted(examinees, 'examinee')}. "
        "The table of priors shows it."
    ]
    if prior_dominates(fit):
        names = [
            fit.data.qmatrix.items[item] for item in np.unique(items.item_of[_outweighed(fit)])
        ]
        where = f", and it outweighs the data in parts of {listed(names)}" if names else ""
        notes.append(
            f"The prior dominates: {counted(examinees, 'examinee')} inform {fit.parameters:,}"
            f" parameters{where}."
            " Treat the diagnoses as provisional, and calibrate again with more examinees."
        )
    return notes


def _falling_items(cells: pd.DataFrame) -> list[str]:
    chance = dict(
        zip(zip(cells["item"], cells["pattern"], strict=True), cells["probability"], strict=True)
    )
    return list(
        dict.fromkeys(
            item
            for (item, pattern), value in chance.items()
            for place in range(len(pattern))
            if chance.get((item, f"{pattern[:place]}1{pattern[place + 1 :]}"), 1) < value - 0.01
        )
    )
