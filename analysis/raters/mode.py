"""The mode of a smooth posterior, and the normal distribution that fits it there."""

import numpy as np
from scipy.optimize import minimize

from analysis.mcmc.hamiltonian import Density
from analysis.types import Floats

_STEP, _LEAST_CURVATURE = 1e-5, 0.5


def find_mode(density: Density, start: Floats, root: Floats) -> Floats:
    """`root @ root.T` is a guess at the covariance."""

    def objective(step: Floats) -> tuple[float, Floats]:
        value, gradient = density(start + root @ step)
        return -value, -gradient @ root

    options = {"maxiter": 300, "ftol": 1e-13, "gtol": 1e-3, "maxcor": 30}
    found = minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + root @ found.x


def covariance_root(density: Density, mode: Floats) -> Floats:
    """The symmetric root of the inverse curvature, from differences of the gradient."""
    gradient = density(mode)[1]
    rows = np.array([gradient - density(mode + step)[1] for step in _STEP * np.eye(len(mode))])
    curvatures, directions = np.linalg.eigh((rows + rows.T) / (2 * _STEP))
    return directions / np.sqrt(np.maximum(curvatures, _LEAST_CURVATURE)) @ directions.T
