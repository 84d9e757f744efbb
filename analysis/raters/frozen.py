"""A rater calibration apart from its data."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.raters.design import Facets
from analysis.raters.grids import Grid
from analysis.raters.model import Layout, Parameters, Priors, expected_rating
from analysis.raters.rubric import Rubric
from analysis.types import Floats, InputError


@dataclass(frozen=True)
class Frozen:
    """`means` holds the posterior means in the facets' layout, and `thinned` a draw per row.

    `bounds` has the two ends of the 90% intervals, which are NaN for a fixed parameter.
    """

    rubric: Rubric
    facets: Facets
    priors: Priors
    grid: Grid
    means: Floats
    thinned: Floats
    bounds: Floats
    provisional: bool

    @property
    def parameters(self) -> Parameters:
        return Layout(self.facets).split(self.means)

    @property
    def difficulties(self) -> Floats:
        """(subscales, tasks)."""
        return self.parameters.difficulty.reshape(len(self.facets.subscales), -1)

    def fair_rating(self, subscale: int, ability: Floats) -> Floats:
        """What an average rater would give, averaged over the subscale's tasks."""
        difficulties = self.difficulties[subscale]
        # Exactly zero marks a task without this subscale, or its only task.
        shifts = difficulties[difficulties != 0] if difficulties.any() else np.zeros(1)
        net = ability[..., None] - shifts
        return expected_rating(self.facets, self.parameters, subscale, net).mean(axis=-1)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        about = {
            "facets": asdict(self.facets),
            "priors": asdict(self.priors),
            "grid": self.grid,
            "provisional": self.provisional,
        }
        return {
            "rubric": np.array(self.rubric.to_json()),
            "rater_model": np.array(json.dumps(about)),
            "means": self.means,
            "thinned": self.thinned,
            "bounds": self.bounds,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Frozen":
        if "rater_model" not in arrays:
            raise InputError("That run holds no usable rater model. Choose one that converged.")
        about = json.loads(arrays["rater_model"].item())
        return cls(
            Rubric.from_json(arrays["rubric"].item()),
            Facets(**about["facets"]),
            Priors(**about["priors"]),
            Grid(*about["grid"]),
            arrays["means"],
            arrays["thinned"],
            arrays["bounds"],
            about["provisional"],
        )
