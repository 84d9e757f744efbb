"""A fitted diagnostic model apart from its data: what later analyses and new examinees need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.cdm.items import Items
from analysis.cdm.qmatrix import QMatrix
from analysis.cdm.rules import RULES
from analysis.cdm.selection import Selection, step_answers
from analysis.latent.estep import SMALLEST_PROBABILITY, EStep
from analysis.names import fold
from analysis.responses import Responses
from analysis.types import Floats, Integers

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Steps:
    """The model's columns: the item of each, the scores that it leads from and to, its skills."""

    items: list[str]
    bounds: Floats
    qmatrix: QMatrix

    @staticmethod
    def to_arrays(data: Selection) -> dict[str, NDArray[Any]]:
        return {
            "step_items": np.array(data.responses.items)[data.columns],
            "step_bounds": data.bounds,
            "step_names": np.array(data.qmatrix.items),
            "step_entries": data.qmatrix.entries,
            "skills": np.array(data.qmatrix.skills),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Steps":
        items, names, skills = (arrays[n].tolist() for n in ("step_items", "step_names", "skills"))
        return cls(items, arrays["step_bounds"], QMatrix(names, skills, arrays["step_entries"]))

    def select(self, responses: Responses, qmatrix: QMatrix) -> Selection:
        """Any examinees' responses in these columns, with the items matched by name."""
        place = {fold(item): column for column, item in enumerate(responses.items)}
        columns = np.array([place[fold(item)] for item in self.items])
        rows = np.asarray(responses.answered.take(columns, axis=1).any(axis=1))
        answers = step_answers(responses, columns, self.bounds)[rows]
        full = qmatrix.for_responses(responses)
        return Selection(responses, full, self.qmatrix, rows, columns, self.bounds, answers, {})


@dataclass(frozen=True)
class Residual:
    """The Fusion model's residual ability: its nodes, and its variance given the general one."""

    nodes: Floats
    variance: float


@dataclass(frozen=True)
class Frozen:
    """A state is a class, at a node of the residual ability if there is one.

    `unpack` turns a vector of parameters into the chances of success, (steps, states), and the
    states' shares. `estimate` is one such vector. Reported probabilities are means over `draws`.
    """

    steps: Steps
    classes: Integers
    estimate: Floats
    draws: Sequence[Floats]
    unpack: Callable[[Floats], tuple[Floats, Floats]]
    residual: Residual | None = None

    @property
    def state_skills(self) -> Floats:
        """(states, skills)."""
        nodes = len(self.residual.nodes) if self.residual else 1
        return np.tile(self.classes, (nodes, 1)).astype(np.float64)


def load_chances(estep: EStep, chances: Floats) -> EStep:
    right = chances.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    estep.probabilities[:, 1, : estep.states] = right
    estep.probabilities[:, 0, : estep.states] = 1 - right
    return estep


def freeze(arrays: Arrays) -> Frozen:
    """A G-DINA-family calibration, from its arrays. Its groups' class shares are pooled."""
    steps, classes = Steps.from_arrays(arrays), arrays["classes"]
    rules = [RULES[name] for name in arrays["rules"]]
    cell_of = Items(steps.qmatrix.entries, rules, classes, False, 0).cell_of
    estimate = np.append(arrays["success"], arrays["shares"])
    return Frozen(
        steps,
        classes,
        estimate,
        list(arrays["draws"]) or [estimate],
        lambda values: (values[cell_of], values[-len(classes) :]),
    )
