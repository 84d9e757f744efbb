"""Small simulated forms under the Rasch model, in which implicit items are 1.2 logits harder."""

import numpy as np
import pandas as pd
from scipy.special import expit

CODES = pd.DataFrame(
    {"item": [f"Q{n + 1}" for n in range(18)], "explicitness": ["explicit", "implicit"] * 9}
)
_DIFFICULTY = np.tile([-0.6, 0.6], 9) + np.repeat([-0.2, 0, 0.2] * 3, 2)


def rasch_table(mean=0, prefix="a", seed=1):
    rng = np.random.default_rng(seed)
    right = rng.random((400, 18)) < expit(rng.normal(mean, 1, (400, 1)) - _DIFFICULTY)
    table = pd.DataFrame(right.astype(int), columns=list(CODES["item"]))
    table.insert(0, "id", [f"{prefix}{n}" for n in range(400)])
    return table


def linked_forms():
    """Q7 to Q12 are on both, and the second form's examinees are one logit abler."""
    items = list(CODES["item"])
    return rasch_table()[["id", *items[:12]]], rasch_table(1, "b", 2)[["id", *items[6:]]]
