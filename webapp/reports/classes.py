"""What each class's report says."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from webapp.reports.learners import score_text
from webapp.reports.source import NOT_ASSESSED, NOT_SURE, NOT_YET, STATUS_KEYS, Source

LARGEST_CLASS = 300
_WRONG_ANSWERS, _FEWEST_WRONG, _COMMON_SHARE = 8, 2, 0.2
_LABELS = (
    "class_title", "overview", "teach_together", "more_evidence", "nobody", "grid", "name", "skill",
    "measure", "mean", "level", "wrong_answers", "not_reported_step", "size", "share",
)  # fmt: skip


def _wrong_answers(source: Source, keys: pd.Index) -> list[str]:
    if not (source.options["wrong_answers"] and (responses := source.responses)):
        return []
    rows, found = np.searchsorted(responses.examinees, keys), []
    for item, options in responses.options.items():
        chosen = options.chosen[rows]
        counts = np.bincount(chosen[chosen >= 0], minlength=len(options.labels))
        wrong = counts * (options.points == 0)
        if wrong.max() >= max(_FEWEST_WRONG, _COMMON_SHARE * counts.sum()):
            about = {
                "item": item,
                "option": options.labels[wrong.argmax()],
                "answered": counts.sum(),
            }
            found.append((wrong.max(), source.words("wrong_answer", count=wrong.max(), **about)))
    return [text for _, text in sorted(found, key=lambda pair: -pair[0])[:_WRONG_ANSWERS]]


def _shares(values: "pd.Series[Any]") -> str:
    counts = values[values != ""].astype(str).value_counts(sort=False)
    return ";  ".join(
        f"{name}: {count} ({count / len(values):.0%})" for name, count in counts.items()
    )


def _members(values: "pd.Series[Any]", names: Any) -> list[list[str]]:
    """Each outcome with its count, share and learners, the commonest first."""
    return [
        [str(name), str(count), f"{count / len(values):.0%}", ", ".join(names[values == name])]
        for name, count in values.value_counts().items()
    ]


def _scores(source: Source, keys: pd.Index) -> tuple[list[list[str]], list[list[str]]]:
    """A line per measure for the whole class, and a column of the grid for each."""
    lines, columns = [], []
    for measure in source.measures:
        assert source.scores is not None
        name, table = measure["measure"], source.scores.table("reported").loc[keys]
        label, known = source.words.of("name", name, name), table[name].notna()
        if not measure["reportable"]:
            lines.append([label, "", source.words("not_reported_step")])
            continue
        mean = score_text(table[name].mean(), measure) if known.any() else ""
        ranked = table[f"{name}: level"].iloc[table[name].to_numpy(float).argsort()]
        lines.append([label, mean, _shares(ranked)])
        cells = table[[name, f"{name}: low", f"{name}: high", f"{name}: level"]].to_numpy().tolist()
        columns.append([label])
        for *numbers, level in cells:
            score, low, high = (score_text(number, measure) for number in numbers)
            band = source.words("range", low=low, high=high)
            # A rubric's descriptors are too long for a cell, and the decision has its own column.
            cell = f"{score} {level * (not source.rated)}" + f"\n({band})" * measure["ranged"]
            columns[-1].append(cell if numbers[0] == numbers[0] else "\u2013")
    return lines, columns


def _runs_leftward(name: str) -> bool:
    return not name.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in name)


def one_class(source: Source, values: list[str], people: pd.DataFrame) -> dict[str, Any]:
    words, statuses = source.words, source.statuses(people.index)
    twice = people["name"].duplicated(keep=False)
    names = people["name"].where(~twice, people["name"] + " (" + people["id"] + ")")
    shown = names.where(people["name"] != "", people["id"]).to_numpy()
    # In a list, a name that runs right to left must not take its neighbours' digits along.
    apart = np.array(
        [f"\u2068{name}\u2069" if _runs_leftward(name) else name for name in shown], object
    )
    skills = [
        {
            "name": name,
            "vague": skill in source.vague,
            "counts": np.bincount(own, minlength=len(STATUS_KEYS))[:-1].tolist(),
            "advice": words.of("advice", skill, source.snapshot.advice.get(skill, "")),
            "teach": ", ".join(apart[own == NOT_YET]),
            "unsure": ", ".join(apart[np.isin(own, (NOT_SURE, NOT_ASSESSED))]),
        }
        for skill, name, own in zip(
            source.skills, words.names(source.skills), statuses.T, strict=True
        )
    ]
    lines, columns = _scores(source, people.index)
    outcomes = source.outcomes(people.index)
    columns += [[str(name), *own] for name, own in outcomes.items()]
    marked = shown
    if source.profiles:
        odd = source.profiles.table("membership")["atypical"].loc[people.index].to_numpy()
        marked = np.where(odd, shown + f" {words('unusual')}", shown)
    return {
        "name": source.label(values) or words("everyone"),
        "about": words("learners", count=len(people)),
        "skills": skills,
        "scores": lines,
        "outcomes": [[name, _members(own, marked)] for name, own in outcomes.items()],
        "names": shown.tolist(),
        "statuses": statuses.tolist(),
        "columns": columns,
        "wrong_answers": _wrong_answers(source, people.index),
    }


def content(source: Source, classes: list[dict[str, Any]]) -> dict[str, Any]:
    return source.common | {"words": source.words.some(*_LABELS), "classes": classes}


def table(source: Source) -> pd.DataFrame:
    """Each class's counts by skill and status."""
    people, variables = source.people, source.variables
    group = (
        people.groupby(variables, sort=False).ngroup().to_numpy()
        if variables
        else np.zeros(len(people), int)
    )
    first, skills = np.unique(group, return_index=True)[1], len(source.skills)
    cell = (group[:, None] * skills + np.arange(skills)) * len(STATUS_KEYS) + source.statuses(
        people.index
    )
    counts = np.bincount(cell.ravel(), minlength=len(first) * skills * len(STATUS_KEYS))
    values = people[variables].iloc[first.repeat(skills)].reset_index(drop=True)
    own = pd.DataFrame(counts.reshape(-1, len(STATUS_KEYS)), columns=list(STATUS_KEYS))
    own.insert(0, "skill", np.tile(source.skills, len(first)))
    return values.rename(columns={name: f"{name} (examinee)" for name in own}).join(own)
