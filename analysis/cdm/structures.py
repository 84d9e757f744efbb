"""How skills go together in the population: the models for the class proportions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.cdm.rules import profiles
from analysis.types import Floats, InputError, Integers

STRUCTURES = {
    "saturated": "Any mix of skills can be common or rare",
    "higher-order": "One general ability makes every skill more likely",
    "loglinear": "Skills go together in pairs",
    "independent": "Skills are unrelated",
    "hierarchy": "Some skills come before others",
}
EXAMINEES_PER_CLASS = 5
EXACT = 1e-13
"""The gain in log-likelihood per examinee at which the search for proportions ends."""
_NODES = np.linspace(-6, 6, 25)

Curve = Callable[[Floats], tuple[Floats, Floats]]
"""From parameters to class proportions and the Jacobian of their logarithms."""


@dataclass(frozen=True)
class Structure:
    """The permitted classes, (classes, skills), and the form of their proportions.

    Without a `curve` the proportions are free. `bounds` is (2, parameters).
    """

    name: str
    classes: Integers
    start: Floats
    curve: Curve | None = None
    bounds: Floats | None = None

    @property
    def parameter_count(self) -> int:
        return len(self.start) if self.curve else len(self.classes) - 1

    def maximise(self, shares: Floats, parameters: Floats, tolerance: float = EXACT) -> Floats:
        """The proportions most likely to give `shares`, by Fisher scoring within the bounds.

        `parameters` holds the starting values, and is updated in place.
        """
        if self.curve is None or self.bounds is None:
            return shares
        low, high = self.bounds
        proportions, jacobian = self.curve(parameters)
        for _ in range(25):
            gradient = shares @ jacobian
            free = ~((parameters <= low) & (gradient < 0) | (parameters >= high) & (gradient > 0))
            weighted = jacobian * np.sqrt(proportions)[:, None]
            information = (weighted.T @ weighted)[np.ix_(free, free)] + 1e-10 * np.eye(free.sum())
            step = np.zeros_like(parameters)
            step[free] = np.linalg.solve(information, gradient[free])
            if step @ gradient < tolerance:
                break
            step /= max(1.0, np.abs(step).max())
            for _ in range(12):
                trial = (parameters + step).clip(low, high)
                moved = self.curve(trial)
                if shares @ np.log(moved[0] / proportions) >= 0:
                    parameters[:], (proportions, jacobian) = trial, moved
                    break
                step /= 3
            else:
                break
        return proportions


def choose_structure(name: str, skills: int, examinees: int) -> str:
    """Resolve "auto": saturated with five examinees a class, otherwise higher-order."""
    if name != "auto":
        return name
    enough = skills <= 3 or examinees >= EXAMINEES_PER_CLASS * 2**skills
    return "saturated" if enough else "higher-order"


def _permitted(classes: Integers, order: Sequence[tuple[int, int]]) -> Integers:
    """The classes in which nobody has a skill without those that come before it."""
    if not order:
        raise InputError('Say which skills come before which, as in hierarchy="a > b, b > c".')
    before, after = np.array(order).T
    kept = classes[(classes[:, before] >= classes[:, after]).all(axis=1)]
    if (kept[:, before] == kept[:, after]).all(axis=0).any():
        raise InputError(
            "The hierarchy has a loop: a skill would come before itself. Remove a link."
        )
    return kept


def build_structure(name: str, skills: int, order: Sequence[tuple[int, int]] = ()) -> Structure:
    """`order` lists a hierarchy's pairs of skills, the earlier one first."""
    classes = profiles(skills)
    if name in ("saturated", "hierarchy"):
        return Structure(
            name, _permitted(classes, order) if name == "hierarchy" else classes, np.empty(0)
        )
    if name == "loglinear":
        first, second = np.triu_indices(skills, 1)
        terms = np.hstack([classes, classes[:, first] * classes[:, second]])
        bounds = np.repeat([[-30.0], [30.0]], terms.shape[1], axis=1)
        return Structure(name, classes, np.zeros(terms.shape[1]), _loglinear(terms), bounds)
    if name == "independent":
        bounds = np.repeat([[-12.0], [12.0]], skills, axis=1)
        return Structure(name, classes, np.zeros(skills), _loglinear(classes), bounds)
    if skills < 3:
        raise InputError(
            "A higher-order structure needs at least three skills. Choose the saturated structure."
        )
    bounds = np.repeat([[0.1, -4.0], [5.0, 4.0]], skills, axis=1)
    return Structure(name, classes, np.repeat([1.0, 0.0], skills), higher_order(classes), bounds)


def _loglinear(terms: Integers) -> Curve:
    design = terms.astype(np.float64)

    def curve(parameters: Floats) -> tuple[Floats, Floats]:
        logs = design @ parameters
        proportions = np.exp(logs - logs.max()) + 1e-200
        proportions /= proportions.sum()
        return proportions, design - proportions @ design

    return curve


def higher_order(
    classes: Integers, nodes: Floats = _NODES, residual: tuple[Floats, float] | None = None
) -> Curve:
    """P(skill k | theta) = logistic(slope_k * theta + intercept_k), theta ~ N(0, 1).

    De la Torre and Douglas (2004). The parameters are all slopes, then intercepts. `residual` adds
    a normal ability, by its nodes and its variance given theta, with one more slope and intercept.
    A state is then one of those nodes and a class.
    """
    design, log_weights = classes.astype(np.float64), -(nodes**2) / 2
    log_weights -= np.logaddexp.reduce(log_weights)
    base = np.zeros((len(design), 1))
    if residual:
        levels, variance = residual
        design = np.column_stack([np.tile(design, (len(levels), 1)), levels.repeat(len(classes))])
        base = -(design[:, -1:] ** 2) / (2 * variance)

    def curve(parameters: Floats) -> tuple[Floats, Floats]:
        slopes, intercepts = parameters.reshape(2, -1)
        logits = nodes[:, None] * slopes + intercepts
        log_sums = np.logaddexp(0, logits)
        means = np.exp(logits - log_sums)
        if residual:
            logs = logits[:, -1:] * levels - levels**2 / (2 * variance)
            log_sums[:, -1] = np.logaddexp.reduce(logs, axis=1)
            means[:, -1] = np.exp(logs - log_sums[:, -1:]) @ levels
        joint = design @ logits.T
        joint += base
        joint += log_weights - log_sums.sum(axis=1)
        np.exp(joint, out=joint)
        joint += 1e-200
        proportions = joint @ np.ones(len(nodes))
        joint /= proportions[:, None]
        jacobian = joint @ -np.hstack([means * nodes[:, None], means])
        jacobian[:, : len(slopes)] += design * (joint @ nodes)[:, None]
        jacobian[:, len(slopes) :] += design
        return proportions, jacobian

    return curve
