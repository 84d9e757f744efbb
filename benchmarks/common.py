"""What the benchmarks share: the data, the clock, and the R peers."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from analysis.cdm.qmatrix import QMatrix
from analysis.responses import Responses

Value = TypeVar("Value")


def reference(name: str) -> Path:
    if "SUBSKILL_SHARED" not in os.environ:
        sys.exit("Set SUBSKILL_SHARED to the folder that holds reference/.")
    return Path(os.environ["SUBSKILL_SHARED"]) / "reference" / name


def responses_file(name: str) -> Path:
    return next(reference(name).glob("responses.csv*"))


def load(name: str) -> tuple[Responses, QMatrix]:
    """A reference data set, with blanks as missing."""
    q = pd.read_csv(reference(name) / "qmatrix.csv", index_col=0)
    scores = pd.read_csv(responses_file(name))[q.index].to_numpy(np.float32)
    return Responses.from_scores(scores, list(q.index)), QMatrix(
        list(q.index), list(q.columns), q.to_numpy()
    )


def timed(work: Callable[[], Value], repeats: int = 3) -> tuple[float, Value]:
    """The median seconds, and the last value."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), value


def measured(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and peak megabytes of Python with these arguments (Linux and macOS)."""
    # A small go-between starts it, because a child begins with its parent's peak.
    between = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, *arguments]
    seconds, peak = timed(lambda: subprocess.check_output(command), 1)
    return seconds, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def in_r(script: str, *arguments: object) -> dict[str, Any] | None:
    """What a script beside this file prints as JSON; None when R or a package is missing."""
    if not (program := shutil.which(os.environ.get("RSCRIPT", "Rscript"))):
        return None
    command = [program, str(Path(__file__).with_name(script)), *map(str, arguments)]
    variables = os.environ | {"OPENBLAS_NUM_THREADS": str(os.cpu_count())}
    lines = subprocess.run(
        command, capture_output=True, text=True, env=variables, check=True
    ).stdout.splitlines()
    return json.loads(lines[-1]) if lines else None


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
