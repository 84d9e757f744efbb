"""Domain scores by the PyPI package mirt, a fit per domain. It runs in that package's Python.

The argument is the data's folder, as for subscores.R.
"""

import csv
import gzip
import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np


def main() -> None:
    mirt, folder = importlib.import_module("mirt"), Path(sys.argv[1])
    items = list(csv.DictReader((folder / "items.csv").read_text().splitlines()))
    answers, truth = (
        list(csv.DictReader(gzip.decompress((folder / name).read_bytes()).decode().splitlines()))
        for name in ("responses.csv.gz", "true_persons.csv.gz")
    )
    seconds, accuracy = 0.0, []
    for domain in dict.fromkeys(item["domain"] for item in items):
        names = [item["item"] for item in items if item["domain"] == domain]
        data = np.array([[int(row[name]) for name in names] for row in answers])
        options = {"model": "GPCM", "n_categories": int(data.max()) + 1} if data.max() > 1 else {}
        tries = []
        for _ in range(2):
            began = time.perf_counter()
            fit = mirt.fit_mirt(data, compute_standard_errors=False, **options)
            scores = mirt.fscores(fit, data).theta.ravel()
            tries.append(time.perf_counter() - began)
        seconds += min(tries)
        accuracy.append(np.corrcoef(scores, [float(row[domain]) for row in truth])[0, 1] ** 2)
    print(json.dumps({"seconds": seconds, "accuracy": accuracy}))


if __name__ == "__main__":
    main()
