"""New examinees diagnosed on a frozen model, and whether its items still hold for them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analysis.cdm.frozen import Frozen, load_chances
from analysis.cdm.mastery import Diagnoses, class_table, examinee_tables, skill_table
from analysis.cdm.selection import Selection
from analysis.inference import LEVEL, holm
from analysis.latent.estep import EStep
from analysis.result import Result
from analysis.types import Floats, InputError, Progress, counted, listed, no_progress

DRIFT = 0.08
FEWEST_FOR_DRIFT, FEWEST_FOR_RATES = 30, 20
_PRIOR_EXAMINEES, _MOST_STEPS, _TOLERANCE = 4, 200, 1e-4


@dataclass(frozen=True)
class Cohort:
    """Some examinees' own state shares, under the frozen items.

    The diagnoses lean on the calibration's shares, so their mean would understate how a new cohort
    differs. `estep` holds the frozen estimate.
    """

    estep: EStep
    shares: Floats

    @classmethod
    def of(cls, frozen: Frozen, answers: np.ndarray) -> "Cohort":
        chances, prior = frozen.unpack(frozen.estimate)
        estep = load_chances(EStep(answers, len(prior)), chances)
        # A class that the calibration found empty must be able to fill.
        prior = 0.9 * prior + 0.1 / len(prior)
        skills, shares = frozen.state_skills, prior
        for _ in range(_MOST_STEPS):
            counts = estep(shares).state_counts + _PRIOR_EXAMINEES * prior
            before, shares = shares, counts / counts.sum()
            if np.abs((shares - before) @ skills).max() < _TOLERANCE:
                break
        return cls(estep, shares)

    def influences(self, skills: Floats) -> Floats:
        """Per examinee and skill, a value whose mean has the sampling error of the mastery rate.

        It is the examinee's probabilities, stretched by Kelley's formula to undo their shrinkage.
        """
        parts = [posterior @ skills for _, posterior in self.estep.posteriors(self.shares)]
        mastery = np.concatenate(parts)[self.estep.pattern_of]
        mastery -= mastery.mean(axis=0)
        centred = skills - self.shares @ skills
        observed = mastery.T @ mastery / len(mastery) + 1e-4 * np.eye(skills.shape[1])
        return mastery @ np.linalg.solve(observed, (centred.T * self.shares) @ centred)


def diagnose(frozen: Frozen, data: Selection, progress: Progress = no_progress) -> Diagnoses:
    """Each examinee's result depends on their own answers alone."""
    skills, classes = frozen.state_skills, len(frozen.classes)
    estep = EStep(data.answers, len(skills))
    mastery = np.zeros((len(estep.examples), skills.shape[1]))
    for number, draw in enumerate(frozen.draws):
        progress(number / len(frozen.draws), "Diagnosing examinees")
        chances, shares = frozen.unpack(draw)
        for rows, posterior in load_chances(estep, chances).posteriors(shares):
            mastery[rows] += posterior @ skills / len(frozen.draws)
    chances, shares = frozen.unpack(frozen.estimate)
    parts = []
    for _, posterior in load_chances(estep, chances).posteriors(shares):
        by_class = posterior.reshape(len(posterior), -1, classes).sum(axis=1)
        parts.append((by_class.argmax(axis=1), by_class.max(axis=1)))
    best, probability = (
        np.concatenate(each)[estep.pattern_of] for each in zip(*parts, strict=True)
    )
    return Diagnoses(mastery.clip(0, 1).round(12)[estep.pattern_of], best, probability)


def drift(data: Selection, cohort: Cohort, calibrated_on: int) -> pd.DataFrame:
    """Each item's proportion right, beside what the examinees' other answers predict."""
    estep, answers = cohort.estep, data.answers
    inverse = 1 / estep.probabilities[:, :, : estep.states]
    sums = np.zeros((4, answers.shape[1]))
    for rows, posterior in estep.posteriors(cohort.shares):
        own = answers[estep.examples[rows]]
        wrong, right = (1 / (posterior @ inverse[:, answer].T) for answer in (0, 1))
        chance, seen = np.where(own == 1, right, 1 - wrong), own >= 0
        values = np.array([seen, own == 1, chance * seen, chance * (1 - chance) * seen])
        sums += estep.frequencies[rows] @ values
    count = np.where(sums[0] >= FEWEST_FOR_DRIFT, sums[0], np.nan)
    # The calibration's own sampling error widens the test.
    z = (sums[1] - sums[2]) / np.sqrt(
        np.where(count > 0, sums[3], np.nan) * (1 + len(answers) / calibrated_on)
    )
    table = pd.DataFrame(
        {
            "item": data.qmatrix.items,
            "examinees": sums[0].round().astype(int),
            "observed": sums[1] / count,
            "expected": sums[2] / count,
            "difference": (sums[1] - sums[2]) / count,
            "p_holm": holm(2 * ndtr(-np.abs(z))),
        }
    )
    table["flagged"] = (table["difference"].abs() >= DRIFT) & (table["p_holm"] < LEVEL)
    table["note"] = np.where(np.isnan(count), f"fewer than {FEWEST_FOR_DRIFT} answers", "")
    return table.iloc[np.argsort(data.columns, kind="stable")].reset_index(drop=True)


def score_examinees(
    frozen: Frozen,
    data: Selection,
    calibration: Mapping[str, Any],
    calibration_skills: pd.DataFrame,
    progress: Progress = no_progress,
) -> Result:
    """`calibration` is the fit's summary. Which skills can be reported stays as it was there."""
    began = time.perf_counter()
    if not len(data.answers):
        raise InputError("Nobody answered any item of the calibration. Check the file's columns.")
    diagnoses, cohort = diagnose(frozen, data, progress), Cohort.of(frozen, data.answers)
    tables = examinee_tables(data, frozen.classes, diagnoses)
    skills = skill_table(
        data, tables["mastery"], cohort.shares @ frozen.state_skills, calibration["cuts"]
    )
    unmet = skills["accuracy"].isna()
    skills["accuracy"] = calibration_skills["accuracy"].to_numpy()
    few = skills["not_assessed"] > len(data.rows) - FEWEST_FOR_RATES
    skills["mastery_rate"] = skills["mastery_rate"].mask(few)
    skills["note"] = np.select(
        [unmet, few],
        ["nobody answered any of its items", f"a rate needs {FEWEST_FOR_RATES} examinees"],
        "",
    )
    shares = cohort.shares.reshape(-1, len(frozen.classes)).sum(axis=0)
    tables |= {
        "skills": skills,
        "classes": class_table(data.qmatrix.skills, frozen.classes, shares, diagnoses.best_class),
        "drift": drift(data, cohort, calibration["assessed"]),
    }
    moved = tables["drift"][tables["drift"]["flagged"]]
    summary = {name: calibration[name] for name in ("cuts", "provisional", "scale", "scale_skills")}
    summary |= {
        "examinees": len(data.rows),
        "assessed": len(data.answers),
        "skills": len(skills),
        "drifted": len(moved),
        "calibrated_on": calibration["assessed"],
        "model": calibration.get("model", "fusion"),
        "compute_seconds": time.perf_counter() - began,
    }
    sentences = [
        f"{counted(len(data.answers), 'examinee')} {'was' if len(data.answers) == 1 else 'were'}"
        f" diagnosed on a calibration of {calibration['assessed']:,}, without refitting it."
    ]
    if len(moved):
        ways = np.where(moved["difference"] > 0, " (easier)", " (harder)")
        notes = [
            f"{counted(len(moved), 'item')} drifted since the calibration:"
            f" {listed(moved['item'] + ways)}. Check for a leak, a misprint or a change in"
            " teaching. The diagnoses still count every item."
        ]
    else:
        checked, notes = tables["drift"]["difference"].notna().any(), []
        sentences.append(
            "No item has drifted."
            if checked
            else f"A check for drift needs {FEWEST_FOR_DRIFT} examinees."
        )
    return Result(summary, sentences, notes + _caveats(frozen, data, calibration), tables)


def _caveats(frozen: Frozen, data: Selection, calibration: Mapping[str, Any]) -> list[str]:
    responses, notes = data.responses, []
    if missing := int((~data.rows).sum()):
        notes.append(f"Not assessed, for lack of answers: {counted(missing, 'examinee')}.")
    unmet, unseen = [], []
    for column in np.unique(data.columns):
        given = np.unique(responses.scores[responses.answered[:, column], column])
        unmet += [responses.items[column]] * (not len(given))
        bounds = frozen.steps.bounds[data.columns == column]
        if not np.isin(given[given > bounds[0, 1] * (len(bounds) > 1)], bounds).all():
            unseen.append(responses.items[column])
    if unmet and len(data.answers) > 1:
        notes.append(f"Nobody answered {listed(unmet)}.")
    if unseen:
        notes.append(
            f"The calibration never saw some of the scores on {listed(unseen)}. The diagnosis takes"
            " each as the nearest score below that it did see."
        )
    if calibration.get("groups", 1) > 1:
        notes.append("The calibration had groups. New examinees are scored on all of them pooled.")
    if calibration["provisional"]:
        notes.append("The calibration is provisional, and so are these diagnoses.")
    return notes
