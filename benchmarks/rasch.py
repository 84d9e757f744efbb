"""Rasch beside TAM and the LLTM beside lme4, on simulated forms. Arguments: rasch, lltm or both."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np
import pandas as pd

from analysis.difficulty import analysis as difficulty
from analysis.difficulty.simulate import LEVELS, Simulated, forms_of, simulate
from analysis.rasch.analysis import Options, analyse
from analysis.result import Result
from benchmarks.common import header, in_r, row, timed


def theirs(work: str, bank: Simulated) -> dict[str, Any] | None:
    with tempfile.TemporaryDirectory() as folder:
        scores, features = Path(folder, "scores.csv"), Path(folder, "features.csv")
        pd.DataFrame(bank.scores, columns=bank.items["item"]).to_csv(scores, index=False)
        bank.features.to_csv(features)
        return in_r("rasch.R", work, scores, features)


def clocked(work: Callable[[], Result]) -> tuple[float, float, Result]:
    """The median wall and CPU seconds."""
    cpu = []

    def once() -> Result:
        began, result = time.process_time(), work()
        cpu.append(time.process_time() - began)
        return result

    wall, result = timed(once, 5)
    return wall, statistics.median(cpu), result


def compare(name: str, wall: float, cpu: float, peer: dict[str, Any] | None, **ours: Any) -> None:
    """The peer's time is that of its fit alone; ours is of the whole analysis."""
    against = ["no R package", "", ""]
    if peer:
        against = [
            f"{peer['wall'][0]:.2f} ({peer['cpu'][0]:.2f})",
            f"{peer['wall'][0] / wall:.0f} ({peer['cpu'][0] / cpu:.0f})",
            ", ".join(f"{key} {np.abs(own - peer[key]).max():.4f}" for key, own in ours.items()),
        ]
    row(name, f"{wall:.3f} ({cpu:.3f})", *against)


def main() -> None:
    wanted, bank = sys.argv[1:] or ["rasch", "lltm"], simulate(np.random.default_rng(1))
    forms, options = forms_of(bank), Options(assumption="equal-groups")

    def explain() -> Result:
        rasch = analyse(forms, options)
        items = rasch.tables["items"].merge(bank.items[["item", "section", "passage"]])
        return difficulty.explain(items, bank.features, LEVELS, rasch.arrays, difficulty.Options())

    print("Simulated: 6 forms, 54 passages, 216 items, 6,250 examinees.")
    header("Work", "Subskill, s (CPU)", "R, s (CPU)", "Times as fast (CPU)", "Largest difference")
    if "rasch" in wanted:
        wall, cpu, result = clocked(lambda: analyse(forms, options))
        values = result.tables["items"]["difficulty"].to_numpy()
        compare("Rasch, TAM", wall, cpu, theirs("marginal", bank), values=values)
    if "lltm" in wanted:
        wall, cpu, result = clocked(explain)
        effects = result.tables["effects"].set_index("term").loc[["(intercept)", *bank.features]]
        values, errors = effects[["easiness", "se"]].to_numpy().T
        compare("LLTM, lme4", wall, cpu, theirs("lltm", bank), values=values, se=errors)


if __name__ == "__main__":
    main()
