"""The Fusion model's parameters and priors, named and explained."""

import numpy as np
import pandas as pd

from analysis.cdm.findings import percent
from analysis.fusion.calibration import Fusion
from analysis.fusion.structures import Free
from analysis.types import Floats

INTERVAL = (0.05, 0.95)
RESIDUAL = "(residual ability)"
_SYMBOLS = {"pi": "pi*", "r": "r*", "rate": "mastery rate"}


def _variables(fit: Fusion) -> list[str]:
    return [RESIDUAL] * bool(len(fit.model.incomplete)) + fit.data.qmatrix.skills


def _described(draws: Floats) -> dict[str, Floats]:
    low, high = np.quantile(draws, INTERVAL, axis=(0, 1))
    return {"mean": draws.mean(axis=(0, 1)), "sd": draws.std(axis=(0, 1)), "low": low, "high": high}


def _meaning(parameter: str, skill: str, mean: float, residual: bool) -> str:
    match parameter:
        case "pi":
            return f"With all of its skills, {percent(mean)} succeed{' at most' * residual}"
        case "r":
            weight = (
                "matters a lot" if mean < 0.5 else "matters" if mean < 0.9 else "hardly matters"
            )
            return f"Lacking {skill} leaves {percent(mean)} of that chance: it {weight}"
        case "c":
            extent = "much" if mean < 1 else "somewhat" if mean < 2 else "little"
            return f"Success depends {extent} on abilities outside the Q-matrix"
        case "rate":
            return f"{percent(mean).capitalize()} of examinees have mastered it"
        case "loading":
            return "Its correlation with the general ability"
    return "Their correlation, given the variables listed before the first"


def parameter_table(fit: Fusion) -> pd.DataFrame:
    """In the order of the draws, with 90% credible intervals."""
    model, items, skills = fit.model, fit.data.qmatrix.items, fit.data.qmatrix.skills
    variables = _variables(fit)
    rows = [("pi", item, "") for item in items]
    rows += [("r", items[j], skills[k]) for j, k in zip(model.item_of, model.skill_of, strict=True)]
    rows += [("c", items[j], "") for j in model.incomplete]
    rows += [("rate", "", skill) for skill in skills]
    if isinstance(model.structure, Free):
        pairs = zip(*model.structure.lower, strict=True)
        rows += [
            ("partial correlation", "", f"{variables[b]} with {variables[a]}") for a, b in pairs
        ]
    else:
        rows += [("loading", "", variable) for variable in variables]
    table = pd.DataFrame(rows, columns=["parameter", "item", "skill"]).assign(
        **_described(fit.sample.values)
    )
    with_c = {items[j] for j in model.incomplete}
    table["meaning"] = [
        _meaning(*row[::2], mean, row[1] in with_c)
        for row, mean in zip(rows, table["mean"], strict=True)
    ]
    table["name"] = [
        f"{_SYMBOLS.get(kind, kind)}: {', '.join(filter(None, names))}" for kind, *names in rows
    ]
    return table


def correlation_table(fit: Fusion) -> pd.DataFrame:
    """Tetrachoric between skills, and biserial with the residual ability."""
    variables = np.array(_variables(fit))
    first, second = np.triu_indices(len(variables), 1)
    draws = fit.model.structure.correlations(fit.model.split(fit.sample.values).links)[
        ..., first, second
    ]
    return pd.DataFrame(
        {"skill": variables[first], "other_skill": variables[second], **_described(draws)}
    )


def prior_table(fit: Fusion) -> pd.DataFrame:
    def beta(shape: tuple[float, float], span: str) -> str:
        return (
            f"{'uniform' if shape == (1, 1) else f'Beta({shape[0]:g}, {shape[1]:g})'} from {span}"
        )

    priors, residual = fit.options.priors, bool(len(fit.model.incomplete))
    rows = [("pi*", beta(priors.pi, "0 to 1")), ("r*", beta(priors.r, "0 to 1"))]
    rows += [("c", beta(priors.c, "0 to 3"))] * residual
    rows += [("mastery rate", beta(priors.rate, "0 to 1"))]
    if isinstance(fit.model.structure, Free):
        rows += [
            (
                "correlations",
                "uniform over all correlation matrices"
                + ", those of the residual ability positive" * residual,
            )
        ]
    else:
        rows += [("loading of a skill", beta(priors.loading, ".1 to .95"))]
        rows += [("loading of the residual ability", beta(priors.loading, ".1 to .9"))] * residual
    return pd.DataFrame(rows, columns=["quantity", "prior"])
