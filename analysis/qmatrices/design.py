"""Will this design work? A Q-matrix tried on simulated examinees, before any data exist."""

import time
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.cdm.calibration import Options, calibrate
from analysis.cdm.mastery import LOW_ACCURACY
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import profiles
from analysis.cdm.simulate import simulate_responses, simulate_skills
from analysis.cdm.structures import build_structure
from analysis.latent.estep import EStep
from analysis.qmatrices.checks import check
from analysis.responses import Responses
from analysis.result import Result
from analysis.types import (
    Floats,
    InputError,
    Integers,
    Progress,
    counted,
    listed,
    no_progress,
    within,
)

QUALITIES = {"strong": 0.1, "medium": 0.2, "weak": 0.3}
"""The mean guess, and the mean slip, of the items."""

MOST_SKILLS = 12
_POWER, _SLOPE, _SPREAD, _JUDGED = 1.5, 1.7, 0.05, 4000


def _chances(entries: Integers, classes: Integers, noise: float) -> Floats:
    return noise + (1 - 2 * noise) * (entries @ classes.T / entries.sum(axis=1)[:, None]) ** _POWER


def _additions(q: QMatrix, noise: float, rng: np.random.Generator) -> tuple[Floats, pd.DataFrame]:
    """Accuracy with the parameters known, and what one more item of one or two skills adds."""
    count = len(q.skills)
    classes = profiles(count).astype(np.int64)
    # Two spare skills give a higher-order curve to any number of real ones.
    curve = build_structure("higher-order", count + 2).curve
    assert curve is not None
    shares = curve(np.repeat([_SLOPE, 0.0], count + 2))[0].reshape(4, -1).sum(axis=0)
    chances = _chances(q.entries, classes, noise)
    answers = (
        rng.random((_JUDGED, len(chances)))
        < chances.T[rng.choice(len(shares), _JUDGED, p=shares / shares.sum())]
    )
    estep = EStep(answers.view(np.int8), len(classes))
    estep.probabilities[:, :, : len(classes)] = np.stack([1 - chances, chances], axis=1)

    kinds = [list(kind) for size in (1, 2) for kind in combinations(range(count), size)]
    extra = _chances(
        np.array([np.isin(np.arange(count), kind) for kind in kinds], int), classes, noise
    )
    signs, known, after = 2.0 * classes - 1, np.zeros(count), np.zeros((len(kinds), count))
    for rows, posterior in estep.posteriors(shares):
        # The best decision is right with probability (1 + |P(master) - P(non-master)|) / 2.
        weights, lead = estep.frequencies[rows] / _JUDGED, posterior @ signs
        known += weights @ (1 + np.abs(lead)) / 2
        for own, chance in zip(after, extra, strict=True):
            if_right = posterior @ (signs * chance[:, None])
            own += weights @ (1 + np.abs(if_right) + np.abs(lead - if_right)) / 2
    table = pd.DataFrame(
        {
            "skills": [" and ".join(q.skills[skill] for skill in kind) for kind in kinds],
            "alone": [len(kind) == 1 for kind in kinds],
            "mean_gain": (after - known).mean(axis=1),
            "gain_on_weakest_skill": (after - known)[:, known.argmin()],
        }
    )
    return known, table.sort_values("mean_gain", ascending=False, ignore_index=True)


def try_design(
    q: QMatrix,
    examinees: int,
    quality: str,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> Result:
    """Simulate, calibrate G-DINA by default, and count right decisions; several times over."""
    began, noise = time.perf_counter(), QUALITIES[quality]
    q.check_complete()
    if len(q.items) < 3:
        raise InputError("A design needs at least three items.")
    if len(q.skills) > MOST_SKILLS:
        raise InputError(
            f"A design can be tried with up to {MOST_SKILLS} skills, and this has {len(q.skills)}."
        )
    replications = int(np.clip(8000 // examinees, 4, 20)) if len(q.skills) < 9 else 3
    accuracy, whole = np.empty((replications, len(q.skills))), np.empty(replications)
    for number in range(replications):
        skills = simulate_skills(rng.normal(size=examinees), np.zeros(len(q.skills)), rng, _SLOPE)
        guess, slip = rng.uniform(noise - _SPREAD, noise + _SPREAD, (2, len(q.items)))
        responses = Responses.from_scores(
            simulate_responses(skills, q.entries, guess, slip, rng, _POWER), q.items
        )
        part = within(
            lambda share, _: progress(share, "Calibrating simulated examinees"),
            number / replications,
            (number + 1) / replications,
        )
        fit = calibrate(responses, q, Options(starts=1), rng, part)
        decided = np.zeros(skills.shape, bool)
        decided[:, [q.skills.index(skill) for skill in fit.data.qmatrix.skills]] = (
            fit.diagnoses.mastery > 0.5
        )
        accuracy[number], whole[number] = (
            (decided == skills).mean(axis=0),
            (decided == skills).all(axis=1).mean(),
        )
    known, additions = _additions(q, noise, rng)
    columns = {
        "accuracy": accuracy.mean(axis=0),
        "lowest": accuracy.min(axis=0),
        "highest": accuracy.max(axis=0),
        "with_known_parameters": known,
    }
    table = pd.DataFrame({"skill": q.skills, "items": q.entries.sum(axis=0), **columns})
    best = additions.iloc[0]
    summary = {
        "examinees": examinees,
        "quality": quality,
        "replications": replications,
        "pattern_accuracy": whole.mean(),
        "most_helpful_item": best["skills"],
        "compute_seconds": time.perf_counter() - began,
    }
    poor = list(table["skill"][table["accuracy"] < LOW_ACCURACY])
    verdict = (
        f"That is too few for {listed(poor)}." if poor else "That is enough to report every skill."
    )
    span = " to ".join(dict.fromkeys(f"{end:.0%}" for end in table["accuracy"].agg(["min", "max"])))
    findings = [
        f"In simulation, with {counted(examinees, 'examinee')} and {quality} items, {span} of the"
        f" decisions on a skill are right. {verdict}",
        f"The item that would help most needs {'only ' * bool(best['alone'])}{best['skills']}.",
    ]
    caveats = [
        found.text
        for found in check(q)
        if found.level == "warning" and found.name not in ("dina", "profiles")
    ]
    return Result(summary, findings, caveats, {"skills": table, "additions": additions})
