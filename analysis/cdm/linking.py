"""Linking a calibration to an earlier one, by fixing the items that they share."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.cdm.frozen import Arrays, Steps
from analysis.cdm.items import Items
from analysis.cdm.rules import RULES
from analysis.cdm.selection import Selection
from analysis.names import absent, fold
from analysis.types import Floats, InputError, counted, listed

FEWEST_ANCHORS = 2


def own_scale(estimates: Floats, data: Selection) -> dict[str, Any]:
    """Results with the same `scale` mean the same by mastery of their `scale_skills`."""
    digest = hashlib.sha256(np.ascontiguousarray(estimates).round(8).tobytes()).hexdigest()
    return {"scale": digest[:12], "scale_skills": data.qmatrix.skills}


@dataclass(frozen=True)
class Link:
    """An earlier calibration's arrays and summary. Without `anchors`, every shared name is one."""

    arrays: Arrays
    summary: Mapping[str, Any]
    anchors: Sequence[str] = ()

    def hold(self, data: Selection, items: Items) -> None:
        """Fix the anchors' success probabilities in `items`."""
        steps, rules = Steps.from_arrays(self.arrays), [RULES[n] for n in self.arrays["rules"]]
        if list(map(fold, steps.qmatrix.skills)) != list(map(fold, data.qmatrix.skills)):
            raise InputError(
                "Linking needs the same skills in the same order. The earlier calibration has"
                f" {listed(steps.qmatrix.skills, 16)}."
            )
        own = [data.responses.items[column] for column in data.columns]
        wanted = set(map(fold, self.anchors or own)) & set(map(fold, steps.items))
        if unknown := absent(self.anchors, data.responses.items):
            raise InputError(f"The anchors name {listed(unknown)}, which is not an item.")
        earlier = Items(steps.qmatrix.entries, rules, self.arrays["classes"], False, 0)
        place = {
            (fold(item), *bounds): step
            for step, (item, bounds) in enumerate(
                zip(steps.items, steps.bounds.tolist(), strict=True)
            )
        }
        for step, (item, bounds) in enumerate(zip(own, data.bounds.tolist(), strict=True)):
            theirs = place.get((fold(item), *bounds))
            if fold(item) not in wanted or theirs is None:
                continue
            if not np.array_equal(items.skills[step], earlier.skills[theirs]):
                raise InputError(
                    f"{item} needs other skills than in the earlier calibration, so it cannot be an"
                    " anchor. Name the anchors without it."
                )
            if items.rules[step] != rules[theirs]:
                raise InputError(
                    f"The earlier calibration has {item} under {rules[theirs].label}. Choose the"
                    " same model to link to it."
                )
            items.held[items.cells(step)] = self.arrays["success"][earlier.cells(theirs)]
        if np.isnan(items.held).all():
            raise InputError("The two calibrations share no item that could be an anchor.")

    def scale_of(self, data: Selection, items: Items) -> dict[str, Any]:
        held = np.flatnonzero(np.isfinite(items.held[items.edges[:-1]]))
        anchors = held[np.unique(data.columns[held], return_index=True)[1]]
        enough = data.qmatrix.entries[anchors].sum(axis=0) >= FEWEST_ANCHORS
        linked = np.array(data.qmatrix.skills)[enough].tolist()
        return {
            "anchors": len(anchors),
            "scale": self.summary["scale"],
            "scale_skills": absent(linked, absent(linked, self.summary["scale_skills"])),
        }

    @staticmethod
    def sentence(summary: Mapping[str, Any], data: Selection) -> str:
        text = (
            f"It is linked to the earlier calibration by {counted(summary['anchors'], 'anchor')}."
        )
        if loose := absent(data.qmatrix.skills, summary["scale_skills"]):
            text += (
                f" Fewer than {FEWEST_ANCHORS} of them need {listed(loose, 16)}, so results there"
                " cannot be compared."
            )
        return text
