import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from analysis.latent.estep import EStep


def compare_with_plain_numpy(rows, items, states, categories, missing, seed, sharp=False):
    rng = np.random.default_rng(seed)
    answers = rng.integers(0, categories, (rows, items))
    answers[rng.random(answers.shape) < missing] = -1
    chances = rng.dirichlet(np.full(categories, 0.02 if sharp else 1), (items, states)).clip(1e-6)
    chances, prior = chances.transpose(0, 2, 1), rng.dirichlet(np.ones(states))
    chosen = (answers[:, :, None] == np.arange(categories)).astype(float)
    joint = np.tensordot(chosen, np.log(chances), 2) + np.log(prior)
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))

    estep = EStep(answers, states, categories)
    estep.probabilities[:, :, :states] = chances
    for _ in range(2):
        expected = estep(prior)
        assert expected.log_likelihood == pytest.approx(logsumexp(joint, axis=1).sum(), abs=1e-7)
        counts = np.tensordot(chosen, posterior, (0, 0))
        assert expected.counts[:, :, :states] == pytest.approx(counts, abs=1e-9)
        assert expected.state_counts == pytest.approx(posterior.sum(axis=0), abs=1e-9)
    found = np.concatenate([batch for _, batch in estep.posteriors(prior)])
    np.testing.assert_allclose(found[estep.pattern_of], posterior, atol=1e-10)


@given(
    st.integers(1, 200), st.integers(1, 50), st.integers(1, 40), st.integers(2, 4),
    st.sampled_from([0, 0.2, 0.95]), st.integers(0, 99),
)  # fmt: skip
def test_the_estep_equals_the_plain_formula(rows, items, states, categories, missing, seed):
    compare_with_plain_numpy(rows, items, states, categories, missing, seed)


def test_many_states_are_taken_in_blocks():
    compare_with_plain_numpy(300, 12, 1500, 2, 0.1, 0)


def test_extreme_items_do_not_underflow():
    compare_with_plain_numpy(10, 90, 1100, 2, 0, 0, sharp=True)


def test_an_examinee_who_gives_up_halfway_through_2000_items_is_still_weighed_rightly():
    estep = EStep(np.array([[1] * 999 + [0] * 1001]), 2)
    estep.probabilities[:, :, :2] = [[0.9, 0.1], [0.1, 0.9]]
    assert estep(np.array([0.5, 0.5])).state_counts == pytest.approx([81 / 82, 1 / 82])
