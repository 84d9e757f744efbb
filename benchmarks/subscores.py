"""Item response fits with scores, beside the R packages mirt and TAM and the PyPI package mirt.

Arguments, if any, pick among `separate`, `joint` and `memory`. The two five-domain fits in R take
a quarter of an hour each; with `--together` they run at the same time. TAM's needs the R package
sfsmisc. PYMIRT names a Python that has the package mirt.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import webapp  # noqa: F401 (sets the BLAS threads as the product does)

# isort: split
import numpy as np
import pandas as pd

from analysis.irt.categories import find_categories, sizes_of
from analysis.responses import Responses
from analysis.subscores.domains import Domains
from analysis.subscores.fitting import fit_separately, fit_test
from analysis.subscores.scorer import categories
from analysis.types import Floats
from benchmarks.common import header, in_r, measured, reference, responses_file, row, timed

LARGE = 44_000
Outcome = dict[str, Any] | None


def scores(table: pd.DataFrame, domain_of: dict[str, str], joint: bool) -> Floats:
    responses = Responses.from_scores(table[list(domain_of)].to_numpy(np.float32), list(domain_of))
    domains = Domains.assign(responses, domain_of, {})
    responses = domains.arrange(responses)
    if joint:
        return fit_test(responses, domains, "gpcm").estimates["mirt"].means
    floors = find_categories(responses.scores, responses.counted)
    codes = categories(responses, floors)
    return fit_separately(codes, sizes_of(floors), domains, "gpcm")[1].posterior(codes).means


def ours(folder: Path, joint: bool) -> dict[str, Any]:
    items, table, truth = (
        pd.read_csv(folder / name)
        for name in ("items.csv", "responses.csv.gz", "true_persons.csv.gz")
    )
    domain_of = dict(zip(items["item"], items["domain"], strict=True))
    seconds, found = timed(lambda: scores(table, domain_of, joint), 5)
    pairs = zip(found.T, items["domain"].unique(), strict=True)
    return {
        "seconds": seconds,
        "accuracy": [np.corrcoef(own, truth[name])[0, 1] ** 2 for own, name in pairs],
    }


def from_pypi(folder: Path) -> Outcome:
    if "PYMIRT" not in os.environ:
        return None
    command = [os.environ["PYMIRT"], "-I", Path(__file__).with_name("subscores_peer.py"), folder]
    return json.loads(subprocess.check_output(list(map(str, command))).splitlines()[-1])


def compare(title: str, folder: Path, joint: bool, accuracy: str) -> None:
    own, packages = ours(folder, joint), ("mirt", "TAM")
    with ThreadPoolExecutor(2 if joint and "--together" in sys.argv else 1) as pool:
        work = "joint" if joint else "separate"
        found = pool.map(lambda name: in_r("subscores.R", name, work, folder), packages)
        results = {"Subskill": own, **dict(zip(packages, found, strict=True))}
    if not joint:
        results["mirt (PyPI)"] = from_pypi(folder)
    header(title, "Seconds", "Times Subskill's", accuracy)
    for name, result in results.items():
        if not result:
            row(name, "not installed", "", "")
            continue
        shares = ", ".join(f"{share:.4f}" for share in result["accuracy"])
        row(name, f"{result['seconds']:.3f}", f"{result['seconds'] / own['seconds']:.1f}", shares)


def grammar_test(folder: Path) -> Path:
    """Real data have no truth, so Subskill's scores stand in for it."""
    table = pd.read_csv(responses_file("ecpe"), index_col=0)
    table.to_csv(folder / "responses.csv.gz")
    pd.DataFrame({"item": table.columns, "domain": "all"}).to_csv(folder / "items.csv", index=False)
    own = scores(table, dict.fromkeys(table.columns, "all"), False)
    pd.DataFrame({"all": own[:, 0]}).to_csv(folder / "true_persons.csv.gz")
    return folder


def memory(folder: Path) -> None:
    """The whole command, with groups, levels and a rule, on resampled simulated examinees."""
    table = pd.read_csv(responses_file("sim_domains")).sample(LARGE, replace=True, random_state=1)
    grades = np.resize(["K", "1", "2"], LARGE)
    table.assign(id=np.arange(LARGE), grade=grades).to_csv(folder / "large.csv", index=False)
    arguments = {
        "--input": [
            f"responses={folder / 'large.csv'}",
            f"items={reference('sim_domains') / 'items.csv'}",
        ],
        "--set": ["cuts=425, 500, 575; if grade=K: 400, 470, 540", "rules=Exit: all"],
        "--out": [str(folder / "out")],
    }
    flags = [
        part for flag, values in arguments.items() for value in values for part in (flag, value)
    ]
    seconds, peak = measured("-m", "webapp", "run", "subscores", *flags)
    print(
        f"\n`subskill run subscores` on {LARGE:,} examinees: {seconds:.1f} s, {peak:.0f} MB at most"
    )


def main() -> None:
    wanted = set(sys.argv[1:]) - {"--together"} or {"separate", "joint", "memory"}
    simulated, with_truth = reference("sim_domains"), "Squared correlation with the truth"
    with tempfile.TemporaryDirectory() as name:
        if "separate" in wanted:
            compare("Five GPCM fits, sim_domains", simulated, False, with_truth)
            compare(
                "2PL, ecpe", grammar_test(Path(name)), False, "Squared correlation with Subskill"
            )
        if "memory" in wanted:
            memory(Path(name))
    if "joint" in wanted:
        compare("Five correlated domains, sim_domains", simulated, True, with_truth)


if __name__ == "__main__":
    main()
