"""Levels and decisions as tables and sentences."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.subscores.comparison import Variables, group_rows
from analysis.subscores.judging import UNDECIDED, Judgement
from analysis.subscores.methods import BORROWING, EVERYONE, in_sentence
from analysis.subscores.standards import Standards
from analysis.types import Flags, counted, listed

WORDS = np.array(["not met", "met", "not decided"], object)
"""For the outcomes 0, 1 and UNDECIDED."""
_MOST_GROUPS = 30


def standards_table(standards: Standards) -> pd.DataFrame:
    rows = []
    for measure in standards.measures:
        scale = standards.scale(measure)
        text = "mean {:g} and standard deviation {:g}, from {:g} to {:g}"
        rows.append(("scale", measure, EVERYONE, text.format(scale.mean, scale.sd, *scale.limits)))
    for row in standards.composites:
        total = sum(row.weights.values())
        shares = [f"{domain} {100 * weight / total:.3g}%" for domain, weight in row.weights.items()]
        rows.append(("composite", row.name, row.group, ", ".join(shares)))
    for each in standards.cuts:
        starts = [
            f"{level} from {cut:g}"
            for level, cut in zip(standards.levels[1:], each.cuts, strict=True)
        ]
        rows.append(("cuts", each.measure or "all measures", each.group, ", ".join(starts)))
    for rule in standards.rule_names:
        text = "; and ".join(each.text for each in standards.conditions(rule))
        rows.append((f"{standards.rule_type(rule)} rule", rule, EVERYONE, text))
    return pd.DataFrame(rows, columns=["part", "name", "for", "definition"])


def quality(
    outcomes: Mapping[str, NDArray[Any]],
    accuracy: Mapping[str, NDArray[Any]],
    consistency: Mapping[str, NDArray[Any]],
    chosen: str,
    is_rule: bool,
) -> list[dict[str, Any]]:
    """A row per method, from one decision's values for each examinee."""
    rows = []
    for method, outcome in outcomes.items():
        decided, other = outcome != UNDECIDED, outcomes[chosen]
        row: dict[str, Any] = {"method": method, "decided": int(decided.sum())}
        for name, values in (
            ("share_met", np.where(is_rule, outcome == 1, np.nan)),
            ("accuracy", accuracy[method]),
            ("consistency", consistency[method]),
        ):
            row[name] = values[decided].mean() if decided.any() else np.nan
        both = decided & (other != UNDECIDED)
        rows.append(
            row
            | {
                "decided_differently": int((outcome != other).sum()),
                "higher": int((both & (outcome > other)).sum()),
                "lower": int((both & (outcome < other)).sum()),
                "note": "" if decided.any() else "nobody could be decided",
            }
        )
    return rows


def _groups(standards: Standards, variables: Variables, examinees: int) -> dict[str, Flags]:
    """Everyone, and the groups of each variable by which cuts or weights vary."""
    groups = {EVERYONE: np.full(examinees, True)}
    for variable in dict.fromkeys(row.variable for row in standards.grouped):
        if len(np.unique(variables[variable])) <= _MOST_GROUPS:
            own = group_rows(variables[variable])
            groups |= {f"{variable} is {value}": rows for value, rows in own.items()}
    return groups


def tables(
    standards: Standards, judgement: Judgement, method: str, variables: Variables, index: pd.Index
) -> dict[str, pd.DataFrame]:
    first_rule, outcome = len(standards.measures), judgement.outcomes[method]
    types = ["level"] * first_rule + [standards.rule_type(rule) for rule in standards.rule_names]
    shares, qualities = [], []
    for group, rows in _groups(standards, variables, len(index)).items():
        for place, name in enumerate([*standards.measures, *standards.rule_names]):
            counts = np.bincount(outcome[rows, place] + 1, minlength=len(standards.levels) + 1)[1:]
            if place < first_rule and not counts.any():
                continue
            if place < first_rule:
                shares += [
                    (group, name, level, count, count / counts.sum())
                    for level, count in zip(standards.levels, counts, strict=True)
                ]
            outcomes, accuracy, consistency = (
                {each: values[rows, place] for each, values in by_method.items()}
                for by_method in (judgement.outcomes, judgement.accuracy, judgement.consistency)
            )
            found = quality(outcomes, accuracy, consistency, method, place >= first_rule)
            qualities += [
                {"group": group, "decision": name, "type": types[place]} | each for each in found
            ]
    result = {
        "levels": pd.DataFrame(shares, columns=["group", "measure", "level", "examinees", "share"]),
        "decision_quality": pd.DataFrame(
            qualities, columns=None if qualities else ["group", "decision", "type", "method"]
        ),
    }
    if rules := standards.rule_names:
        decided = outcome[:, first_rule:]
        chances = np.where(
            decided == UNDECIDED, np.nan, judgement.truly_met[:, first_rule:].clip(0.01, 0.99)
        )
        result["decisions"] = pd.DataFrame(WORDS[decided], index, rules)
        result["decision_chances"] = pd.DataFrame(chances.round(2), index, rules)
        result["decisions_by_method"] = pd.DataFrame(
            {
                f"{rule}: {each}": WORDS[own[:, first_rule + place]]
                for place, rule in enumerate(rules)
                for each, own in judgement.outcomes.items()
            },
            index,
        )
    return result


def in_hundred(share: float) -> str:
    """Never 100: no decision is certain."""
    return "99% or more" if share > 0.99 else f"{share:.0%}"


def rule_sentence(rows: pd.DataFrame, method: str, what: str) -> str:
    """From one rule's rows of `quality`."""
    own, others = rows[rows["method"] == method].iloc[0], rows[rows["method"] != method]
    if not own["decided"]:
        return f"Nobody could be decided on {what}."
    furthest = others.iloc[int(others["decided_differently"].argmax())]
    changes = (
        f"By {in_sentence(furthest['method'])},"
        f" {counted(furthest['decided_differently'], 'examinee')} would be decided differently."
        if furthest["decided_differently"]
        else "The other methods decide the same."
    )
    return (
        f"{round(own['share_met'] * own['decided']):,} of {counted(own['decided'], 'examinee')}"
        f" ({own['share_met']:.0%}) meet {what}. An estimated {in_hundred(own['accuracy'])} of"
        f" these decisions are right, and {in_hundred(own['consistency'])} would be the same on a"
        f" retest. {changes}"
    )


def findings(standards: Standards, qualities: pd.DataFrame, method: str) -> list[str]:
    rows = qualities[qualities["group"] == EVERYONE]
    is_level, sentences = rows["type"] == "level", []
    if len(levels := rows[is_level & (rows["method"] == method)]):
        worst, best = (
            levels.iloc[int(place)]
            for place in (levels["accuracy"].argmin(), levels["accuracy"].argmax())
        )
        sentences.append(
            f"The level is right for an estimated {in_hundred(best['accuracy'])} of examinees in"
            f" {best['decision']}"
            + f", down to {in_hundred(worst['accuracy'])} in {worst['decision']}"
            * (worst["decision"] != best["decision"])
            + "."
        )
    return sentences + [
        rule_sentence(
            rows[~is_level & (rows["decision"] == rule)],
            method,
            f"the {standards.rule_type(rule)} rule {rule}",
        )
        for rule in standards.rule_names
    ]


def unreliable_rules(standards: Standards, weak: Collection[str]) -> list[str]:
    """A decision is handed out even where the `weak` measures behind it are not."""
    return [
        f"The rule {rule} rests on {listed(used)}, too unreliable to hand out. Its decisions are "
        "reported all the same: look at their accuracy before using them."
        for rule in standards.rule_names
        if (
            used := [
                measure
                for measure in weak
                if any(measure in each.measures for each in standards.conditions(rule))
            ]
        )
    ]


def caveats(standards: Standards, method: str) -> list[str]:
    separately = [
        each.rule
        for each in standards.rules
        if each.count == len(each.measures) and set(each.measures) & set(standards.domains)
    ]
    if method not in BORROWING or not separately or len(standards.domains) == 1:
        return []
    return [
        f"{listed(dict.fromkeys(separately))} asks for a level in a domain by itself, but under "
        f"{in_sentence(method)} strong domains lift a weak one. If each domain must stand alone, "
        "report by unidimensional IRT."
    ]
