"""Each item's fit and discrimination, whether a simpler rule would do, and each examinee's fit."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analysis.cdm.errors import item_estimates
from analysis.cdm.posterior import MOST_CELLS, diagnose
from analysis.cdm.rules import RULES
from analysis.evaluation.fitted import Fitted
from analysis.evaluation.posteriors import Posteriors
from analysis.result import EXAMINEE
from analysis.types import Floats, Progress

SIMPLER_RULES = ("dina", "dino", "acdm", "llm", "rrum")
ODD_LZ = -2.326
_INVERSE_CUT = 1.49e-8


def discrimination(fitted: Fitted) -> pd.DataFrame:
    """Per item and skill, over the patterns that differ only in that skill.

    `gap` is the largest difference in the chance of success, and `kl` the mean Kullback-Leibler
    divergence in both directions (Henson and Douglas, 2005).
    """
    items, q, rows = fitted.setup.model.items, fitted.setup.data.qmatrix, []
    for item in np.argsort(fitted.setup.data.columns, kind="stable"):
        cells = items.edges[item] + items.rules[item].cells(len(items.skills[item]))
        for bit, skill in enumerate(items.skills[item]):
            without = np.flatnonzero(~np.arange(len(cells)) >> bit & 1)
            pairs = cells[[without, without | 1 << bit]]
            low, high = fitted.success[pairs[:, items.reachable[pairs].all(axis=0)]]
            divergence = (high - low) * np.log(high * (1 - low) / (low * (1 - high))) / 2
            rows.append(
                (q.items[item], q.skills[skill], np.abs(high - low).max(), divergence.mean())
            )
    return pd.DataFrame(rows, columns=["item", "skill", "gap", "kl"])


def item_table(fitted: Fitted) -> pd.DataFrame:
    """RMSEA compares each class's expected share right with its chance, over both answers."""
    model, data = fitted.setup.model, fitted.setup.data
    chances, shares = fitted.chances, fitted.shares
    wrong, right = (
        model.expect(fitted.success, fitted.proportions)
        .counts[: len(chances), :, : model.classes]
        .transpose(1, 0, 2)
    )
    residuals = np.where(
        wrong + right > 1e-10, right / np.maximum(wrong + right, 1e-300) - chances, 0
    )
    table = pd.DataFrame(
        {
            "item": data.qmatrix.items,
            "examinees": (data.answers >= 0).sum(axis=0),
            "rmsea": np.sqrt(2 * residuals**2 @ shares),
            "discrimination": chances[:, -1] - chances[:, 0],
            "variance": chances**2 @ shares - (chances @ shares) ** 2,
        }
    )
    return table.iloc[np.argsort(data.columns, kind="stable")].reset_index(drop=True)


def pseudo_inverse(symmetric: Floats) -> Floats:
    return np.linalg.pinv(symmetric, _INVERSE_CUT, hermitian=True)


def _wald(rule_name: str, success: Floats, covariance: Floats, skills: int) -> tuple[float, int]:
    """De la Torre and Lee (2013): are the contrasts that the rule sets to zero, zero?"""
    rule, cells = RULES[rule_name], np.eye(len(success))
    if rule.terms == "main":
        contrasts = np.linalg.inv(RULES["gdina"].design(skills))[skills + 1 :]
    else:
        contrasts = np.diff(cells[:-1] if rule.terms == "all" else cells[1:], axis=0)
    values, jacobian = contrasts @ rule.linked(success), contrasts / rule.slope(success)
    inverse = pseudo_inverse(jacobian @ covariance @ jacobian.T)
    return float(values @ inverse @ values), len(contrasts)


def rule_tests(fitted: Fitted, progress: Progress) -> pd.DataFrame:
    """For items with several skills. The suggestion is the rule with the largest p above .05."""
    model, data = fitted.setup.model, fitted.setup.data
    items, rows = model.items, []
    several = [
        item for item in np.argsort(data.columns, kind="stable") if len(items.skills[item]) > 1
    ]
    estimates = None
    if (
        any(items.rules[item].terms == "saturated" for item in several)
        and model.cells <= MOST_CELLS
    ):
        information = diagnose(model, fitted.success, fitted.proportions, progress)[1]
        assert information is not None
        estimates = item_estimates(items, fitted.success, information / fitted.setup.design_effect)
    for item in several:
        cells, name = items.cells(item), data.qmatrix.items[item]
        if items.rules[item].terms != "saturated":
            rows.append(
                {
                    "item": name,
                    "note": (
                        f"it has the rule {items.rules[item].label} already; the test starts from"
                        " G-DINA"
                    ),
                }
            )
        elif not items.reachable[cells].all():
            rows.append({"item": name, "note": "the hierarchy rules out some mixes of its skills"})
        elif (
            not estimates
            or estimates.covariance is None
            or np.isnan(estimates.success_errors[cells]).any()
        ):
            rows.append({"item": name, "note": "some of its chances have no standard error"})
        else:
            own = (
                fitted.success[cells],
                estimates.covariance[cells, cells],
                len(items.skills[item]),
            )
            tests = {rule: _wald(rule, *own) for rule in SIMPLER_RULES}
            p = {rule: chdtrc(degrees, statistic) for rule, (statistic, degrees) in tests.items()}
            best = max(p, key=lambda rule: p[rule])
            found = {f"{rule}_wald": test[0] for rule, test in tests.items()} | {
                f"{rule}_p": p[rule] for rule in p
            }
            rows.append(
                {
                    "item": name,
                    "suggested": best if p[best] > 0.05 else "gdina",
                    "note": "",
                    **found,
                }
            )
    numbers = [f"{rule}_{kind}" for rule in SIMPLER_RULES for kind in ("wald", "p")]
    table = pd.DataFrame(rows, columns=["item", "suggested", *numbers, "note"])
    return table.astype(dict.fromkeys(numbers, float)).assign(
        suggested=[row.get("suggested", "") for row in rows]
    )


def person_table(fitted: Fitted, posteriors: Posteriors) -> pd.DataFrame:
    """lz: the standardised log-likelihood of the answers in the examinee's most probable class.

    That class was chosen to fit the answers, so fewer than the nominal 1% are flagged by chance.
    """
    data, chances = fitted.setup.data, fitted.chances.T.astype(np.float32)
    logits, lz = np.log(chances / (1 - chances)), np.empty(len(data.answers))
    for rows in (slice(first, first + 2**14) for first in range(0, len(lz), 2**14)):
        answers, best = data.answers[rows], posteriors.best_class[rows]
        weights, own = logits[best] * (answers >= 0), chances[best]
        lz[rows] = ((answers - own) * weights).sum(axis=1) / np.sqrt(
            (own * (1 - own) * weights**2).sum(axis=1) + 1e-12
        )
    everyone = np.full(len(data.rows), np.nan)
    everyone[data.rows] = lz
    notes = pd.Categorical.from_codes(data.rows.astype(int), pd.Index(["not assessed", ""]))
    index = pd.Index(data.responses.examinees, name=EXAMINEE)
    return pd.DataFrame({"lz": everyone, "flagged": everyone < ODD_LZ, "note": notes}, index=index)
