"""Examinees and responses drawn from a Fusion model."""

import numpy as np
from scipy.special import ndtri

from analysis.fusion.model import Model, Parameters
from analysis.types import Floats, Integers


def draw_examinees(
    model: Model, parameters: Parameters, count: int, rng: np.random.Generator
) -> tuple[Integers, Floats]:
    """Their skills, (examinees, skills), and their chances of success, (examinees, items)."""
    root = np.linalg.cholesky(model.structure.correlations(parameters.links))
    latent = rng.standard_normal((count, len(root))) @ root.T
    skills = latent[:, -len(parameters.rates) :] + ndtri(parameters.rates) > 0
    chances = model.skill_part(parameters).T[skills @ (1 << np.arange(skills.shape[1]))]
    if len(model.incomplete):
        chances *= model.residual_part(parameters.c, latent[:, 0]).T
    return skills.astype(np.int8), chances


def draw_answers(chances: Floats, rng: np.random.Generator) -> Integers:
    return (rng.random(chances.shape, np.float32) < chances).view(np.int8)
