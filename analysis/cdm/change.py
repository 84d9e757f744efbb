"""The change in mastery of examinees who were diagnosed twice on one scale."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.cdm.frozen import Frozen
from analysis.cdm.mastery import FEWEST_RIGHT_TO_REPORT
from analysis.cdm.scoring import FEWEST_FOR_RATES, Cohort
from analysis.inference import Z95
from analysis.result import Result
from analysis.types import Floats, Integers, counted, listed

SURE = 0.8
VERDICTS = ("likely gained", "likely lost", "likely unchanged", "not sure", "not assessed")


@dataclass(frozen=True)
class Occasion:
    """The same examinees in the same order on both occasions, with a column per linked skill.

    `columns` gives each of those skills' place among the model's.
    """

    name: str
    frozen: Frozen
    answers: Integers
    mastery: pd.DataFrame
    columns: list[int]
    accuracy: Floats

    def rates(self) -> tuple[Floats, Floats]:
        """The mastery rates, and each examinee's influence on them."""
        cohort, skills = Cohort.of(self.frozen, self.answers), self.frozen.state_skills
        return (cohort.shares @ skills)[self.columns], cohort.influences(skills)[:, self.columns]


def analyse_change(before: Occasion, after: Occasion, index: pd.Index) -> Result:
    """`index` labels the examinees. The two diagnoses of a person count as independent."""
    began, skills = time.perf_counter(), list(before.mastery.columns)
    first, second = before.mastery.to_numpy(), after.mastery.to_numpy()
    gained, lost = (1 - first) * second, first * (1 - second)
    vague = np.minimum(before.accuracy, after.accuracy) < FEWEST_RIGHT_TO_REPORT
    chances = (np.where(vague, 0, each) for each in (gained, lost, 1 - gained - lost))
    verdict = np.select([np.isnan(gained), *(each >= SURE for each in chances)], [4, 0, 1, 2], 3)
    people: dict[str, np.ndarray] = {}
    for place, skill in enumerate(skills):
        parts = {"before": first, "after": second, "gained": gained, "lost": lost}
        people |= {f"{skill}: {name}": values[:, place] for name, values in parts.items()}
        people[f"{skill}: change"] = np.array(VERDICTS, object)[verdict[:, place]]

    enough = (verdict < 4).sum(axis=0) >= FEWEST_FOR_RATES
    (old, old_pull), (new, new_pull) = before.rates(), after.rates()
    old, new = np.where(enough, [old, new], np.nan)
    margin = Z95 * (new_pull - old_pull).std(axis=0) / np.sqrt(max(len(index) - 1, 1))
    table = pd.DataFrame(
        {
            "skill": skills,
            "rate_before": old,
            "rate_after": new,
            "points": 100 * (new - old),
            "low": 100 * np.maximum(new - old - margin, -1),
            "high": 100 * np.minimum(new - old + margin, 1),
            **{
                name.replace(" ", "_"): (verdict == n).sum(axis=0)
                for n, name in enumerate(VERDICTS)
            },
            "note": np.select(
                [~enough, vague],
                [f"a rate needs {FEWEST_FOR_RATES} examinees", "too vague to judge individuals"],
                "",
            ),
        }
    )
    sentences = [f"{counted(len(index), 'examinee')} took {before.name} and, later, {after.name}."]
    for verb, rows in (("rose", table[table["low"] > 0]), ("fell", table[table["high"] < 0])):
        sizes = (f"{r['skill']} ({r['points']:+.0f} points)" for r in rows.to_dict("records"))
        sentences += [f"Mastery {verb} in {listed(sizes, 16)}."] * bool(len(rows))
    if len(level := table["skill"][(table["low"] <= 0) & (table["high"] >= 0)]):
        sentences.append(f"There is no clear change in {listed(level, 16)}.")
    sentences.append(
        f"One learner's change counts as likely when its probability is {SURE} or more."
    )
    summary = {"examinees": len(index), "before": before.name, "after": after.name}
    summary["compute_seconds"] = time.perf_counter() - began
    return Result(summary, sentences, [], {"skills": table, "change": pd.DataFrame(people, index)})
