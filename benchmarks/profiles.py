"""The profile search beside mclust, on simulated scores.

Arguments, if any, pick the parts: `speed`, `seeds` and `large`.
"""

import sys
import tempfile
import time
from pathlib import Path

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np
import pandas as pd

from analysis.mixtures.candidates import Candidates
from analysis.mixtures.models import MODELS, MOST_GROUPS
from analysis.mixtures.search import Options, search, warm_up
from analysis.mixtures.simulate import simulate
from analysis.mixtures.tables import describe
from benchmarks.common import header, in_r, reference, row, timed

TARGET_BIC, SEEDS, LARGE, REPEATS = 5920, 200, 44_000, 3


def run(scores: pd.DataFrame, seed: int = 1) -> Candidates:
    return search(scores, Options(), np.random.default_rng(seed))


def compare(file: Path, with_mclust: bool = True) -> None:
    """Subskill's time includes classifying everyone and every table; mclust's is its search."""
    scores = pd.read_csv(file, index_col=0)
    began = time.process_time()
    seconds, result = timed(lambda: describe(run(scores), scores), REPEATS)
    cpu, summary = (time.process_time() - began) / REPEATS, result.summary
    header(f"{len(scores):,} examinees", "Wall, s", "CPU, s", "Best BIC")
    chosen = f"{summary['bic']:,.1f} ({summary['model']}, {summary['groups']} groups)"
    row("Subskill", f"{seconds:.2f}", f"{cpu:.2f}", chosen)
    if not (peer := with_mclust and in_r("profiles.R", file, MOST_GROUPS, *MODELS)):
        row("mclust", "not run", "", "")
        return
    row("mclust", f"{peer['seconds']:.2f}", f"{peer['cpu']:.2f}", f"{np.nanmin(peer['bics']):,.1f}")
    row("Times as fast", f"{peer['seconds'] / seconds:.0f}", f"{peer['cpu'] / cpu:.0f}", "")
    gaps = result.tables["candidates"]["bic"] - peer["bics"]
    print(
        f"\nCandidates with a BIC below mclust's: {(gaps < -1).sum()}; within 1:"
        f" {(gaps.abs() <= 1).sum()}; above: {(gaps > 1).sum()} (by {gaps.max():.0f} at most)"
    )


def seeds(file: Path) -> None:
    scores = pd.read_csv(file, index_col=0)
    found = (run(scores, seed) for seed in range(SEEDS))
    bics = np.array([each.bics[each.pick()] for each in found])
    print(
        f"\n{(bics <= TARGET_BIC).sum()} of {SEEDS} seeds reach a BIC of {TARGET_BIC:,} or less"
        f" ({bics.min():,.2f} to {bics.max():,.2f})"
    )


def main() -> None:
    wanted = sys.argv[1:] or ["speed", "seeds", "large"]
    warm_up()
    for name, part in (("speed", compare), ("seeds", seeds)):
        if name in wanted:
            part(reference("sim_profiles") / "scores.csv")
    if "large" in wanted:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "scores.csv"
            simulate(LARGE, np.random.default_rng(0))[0].to_csv(file)
            compare(file, with_mclust=False)


if __name__ == "__main__":
    main()
