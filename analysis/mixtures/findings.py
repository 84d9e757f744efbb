"""A solution in plain sentences: what was found, and what limits trust in it."""

import itertools

import numpy as np
import pandas as pd

from analysis.cdm.findings import percent
from analysis.mixtures.choices import BETWEEN
from analysis.mixtures.membership import Solution
from analysis.mixtures.models import MODELS
from analysis.mixtures.naming import WIDE
from analysis.names import absent
from analysis.types import counted, listed

_CLOSE_BIC, _SAME_MEANS, _SMALL_SAMPLE, _MANY_BETWEEN = 6, 0.3, 200, 0.25
_COARSE_STEP, _UNEQUAL_UNITS = 0.3, 3


def _label(row: "pd.Series[float]") -> str:
    return f"{counted(int(row['groups']), 'group')} under {row['model']} (BIC {row['bic']:,.1f})"


def solution_findings(solution: Solution, candidates: pd.DataFrame) -> list[str]:
    shares, own = solution.mixture.shares, candidates.iloc[solution.place]
    scores = f"{listed(solution.scores)} of {counted(solution.candidates.examinees, 'examinee')}"
    found = f"The scores on {scores} are described as one group, without separate profiles."
    if len(shares) > 1:
        found = (
            f"The scores on {scores} fall into {len(shares)} profiles. The largest is"
            f" “{solution.names[shares.argmax()]}”, with an estimated {percent(shares.max())}."
        )
    sound = candidates[candidates["status"] == "sound"].sort_values("rank")
    choice = (
        f"Of {counted(len(sound), 'solution')} without spurious groups, the smallest BIC belongs to"
        f" {_label(sound.iloc[0])}"
    )
    if own.name != sound.index[0]:
        choice += f". You picked {_label(own)}"
    sentences = [found, f"{choice}: {MODELS[own['model']]}."]
    others = sound[sound["local_minimum"] & (sound["groups"] != own["groups"])]
    if len(others):
        labels = listed((_label(row) for _, row in others.iterrows()), 3)
        sentences.append(f"BIC also has a local minimum at {labels}. Compare before naming.")
    return sentences


def placement_finding(solution: Solution, membership: pd.DataFrame) -> str:
    assessed, between = membership["group"].count(), (membership["profile"] == BETWEEN).sum()
    return (
        f"Placed in a profile: {assessed - between:,} of {counted(assessed, 'assessed examinee')}."
        f" Between profiles, with an uncertainty above {solution.choices.threshold * 100:g}%:"
        f" {between:,}."
    )


def search_caveats(solution: Solution, candidates: pd.DataFrame) -> list[str]:
    """About the choice among the candidates."""
    own, notes = candidates.iloc[solution.place], []
    if solution.candidates.timed_out:
        notes.append(
            "The search was cut short by its time limit, so a better solution may exist and another"
            " run may differ. Raise the limit, or try fewer groups or models."
        )
    if failed := int((candidates["status"] == "failed").sum()):
        notes.append(
            f"{failed} of {len(candidates)} candidates could not be fitted. The table of candidates"
            " says why; the rest are compared."
        )
    if passed := int((candidates["spurious"] & (candidates["bic_above_best"] < 0)).sum()):
        notes.append(
            f"The default passes over {counted(passed, 'solution')} with a smaller BIC but a"
            " spurious group."
        )
    rivals = candidates[candidates["best_for_groups"] & (candidates["groups"] != own["groups"])]
    if (
        len(rivals)
        and (rival := rivals.iloc[rivals["bic"].argmin()])["bic"] < own["bic"] + _CLOSE_BIC
    ):
        notes.append(
            f"The number of profiles is open to doubt: {_label(rival)} fits about as well or"
            " better."
        )
    if own["groups"] == candidates["groups"].max() > 1:
        notes.append("This is the largest number of groups that was tried. More may fit better.")
    return notes


def solution_caveats(solution: Solution, profiles: pd.DataFrame) -> list[str]:
    """About the profiles, whoever is placed in them."""
    stored, means = solution.candidates, solution.mixture.means
    notes = [
        f"Group {row.group} is spurious: {row.note}. Do not place anyone by it."
        for row in profiles[profiles["spurious"]].itertuples()
    ]
    twins = [
        f"{a + 1} and {b + 1}"
        for a, b in itertools.combinations(range(len(means)), 2)
        if np.abs(means[a] - means[b]).max() < _SAME_MEANS
    ]
    if twins:
        notes.append(
            f"Groups {', and groups '.join(twins[:4])} have nearly the same means and differ in"
            " spread. Being in one and not the other is no reason for a different placement."
        )
    if len(means) > 1:
        notes += [
            f"Group {place + 1} holds examinees of very different levels. Place them by their own"
            " scores or decision, not by the profile alone."
            for place in np.flatnonzero(solution.mixture.level_spreads > WIDE)
        ]
    if len(means) > 1 and np.ptp(means, axis=1).max() < _SAME_MEANS:
        notes.append(
            "No profile has a marked strength or weakness. They may be slices of one continuous"
            " ability, which a total score describes as well."
        )
    if stored.examinees < _SMALL_SAMPLE:
        notes.append(
            f"The profiles rest on only {stored.examinees} examinees. Another sample may give"
            " others."
        )
    if (coarse := stored.steps > _COARSE_STEP * stored.deviations).any():
        notes.append(
            f"There are few different values of {listed(stored.names[coarse])}, so groups may"
            " follow tied scores. Model-based scores suit profiles better."
        )
    if stored.deviations.max() > _UNEQUAL_UNITS * stored.deviations.min():
        notes.append(
            "The scores differ widely in spread, and models EII, VII, EEV and VEV depend on their"
            " units. Put them on one scale if those models matter."
        )
    if len(means) > 1:
        notes.append(
            "Profiles summarise scores; they do not prove that there are distinct kinds of learner."
            " The uncertainty leaves out error in the scores and in the profiles themselves."
        )
    return notes


def examinee_caveats(solution: Solution, tables: dict[str, pd.DataFrame]) -> list[str]:
    membership, notes = tables["membership"], []
    used = membership["scores_used"]
    if partial := int(used.between(1, len(solution.scores) - 1).sum()):
        notes.append(
            f"{counted(partial, 'examinee')} had only some scores, and"
            f" {'was' if partial == 1 else 'were'} classified on those. The profiles themselves"
            " come from examinees with every score."
        )
    if without := int((used == 0).sum()):
        notes.append(f"Not assessed, for want of any score: {counted(without, 'examinee')}.")
    if atypical := int(membership["atypical"].sum()):
        notes.append(
            f"The scores of {counted(atypical, 'examinee')} are unlike every profile, however"
            " certain the nearest looks. Check them before using the profile."
        )
    if (membership["profile"] == BETWEEN).sum() > max(_MANY_BETWEEN * (used > 0).sum(), 5):
        notes.append("Over a quarter of examinees are between profiles: the groups overlap widely.")
    wanted = dict.fromkeys(e.decision for e in solution.choices.advice if e.decision.strip())
    if unused := absent(wanted, set(membership.get("decision", ()))):
        notes.append(f"Nobody here has the decision {listed(unused)}, so its advice is not given.")
    return notes
