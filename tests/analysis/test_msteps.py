import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from analysis.cdm.items import Items
from analysis.cdm.rules import RULES, profiles


def one_item(model, skills, monotone):
    return Items(np.ones((1, skills), int), [RULES[model]], profiles(skills), monotone, 0)


def log_likelihood(counts, success):
    return counts[0] @ np.log1p(-success) + counts[1] @ np.log(success)


def test_two_cells_out_of_order_are_pooled():
    items = one_item("gdina", 2, monotone=True)
    counts = np.array([[3.0, 7, 2, 1], [7, 3, 8, 9]])
    assert items.maximise(counts, items.first_effects()) == pytest.approx([0.5, 0.5, 0.8, 0.9])


@given(
    st.sampled_from(["gdina", "acdm", "llm", "rrum"]),
    st.integers(2, 4),
    st.booleans(),
    st.integers(0, 999),
)
def test_the_mstep_is_as_good_as_a_general_optimiser(model, skills, monotone, seed):
    counts = np.random.default_rng(seed).gamma(0.7, 20, (2, 2**skills)) + 0.01
    items, rule = one_item(model, skills, monotone), RULES[model]
    found = items.maximise(counts, items.first_effects())

    design, cells = rule.design(skills), np.arange(2**skills)
    inverse = {"identity": lambda x: x, "log": np.exp, "logit": lambda x: 1 / (1 + np.exp(-x))}[
        rule.link
    ]
    rises = np.concatenate([design[cells | 1 << bit] - design for bit in range(skills)])
    limits = rule.linked(np.array([1e-6, 1 - 1e-6]))

    def slack(effects):
        return np.r_[
            design @ effects - limits[0], limits[1] - design @ effects, monotone * rises @ effects
        ]

    def loss(effects):
        return -log_likelihood(counts, inverse((design @ effects).clip(*limits))) / counts.sum()

    start = np.r_[rule.linked(np.array([0.5])), np.zeros(design.shape[1] - 1)]
    rival = minimize(
        loss,
        start, method="SLSQP", constraints={"type": "ineq", "fun": slack}, tol=1e-12,
    )  # fmt: skip
    effects = np.linalg.lstsq(design, rule.linked(found))[0]
    assert design @ effects == pytest.approx(rule.linked(found), abs=1e-5)
    assert slack(effects).min() > -1e-5
    assert log_likelihood(counts, found) >= -rival.fun * counts.sum() - 1e-3
