import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip.models.feedforward import glorot
from leanclip.models.predictors import Network
from leanclip.pruning.deeplift import contributions, salience

RULES = ["reveal_cancel", "rescale"]


def example(widths, seed, slope=0.0):
    rng = np.random.default_rng(seed)
    biases = [rng.normal(0.1, 0.3, width).astype("f4") for width in widths[1:]]
    X = rng.standard_normal((70, widths[0])).astype("f4")
    return Network(glorot(widths, rng).weights, biases, slope), X, X.mean(axis=0)


@pytest.mark.parametrize("rule", RULES)
def test_agrees_with_the_deeplift_package(rule):
    network, X, reference = example([60, 50, 32, 32, 2], 0)
    X[:, 3] = reference[3]
    name = rule.title().replace("_", "")
    package = plain.networks().deeplift(plain.keras_weights(network), X, reference, name)
    for ours, theirs in zip(contributions(network, X, reference, rule), package, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


@given(
    st.lists(st.integers(1, 9), min_size=2, max_size=4),
    st.integers(0, 999),
    st.sampled_from(RULES),
    st.sampled_from([0, 0.3]),
)
def test_each_layer_sums_to_the_change_in_output(widths, seed, rule, slope):
    network, X, reference = example([*widths, 2], seed, slope)
    layers = contributions(network, X, reference, rule)
    assert [layer.shape[1] for layer in layers] == widths
    for layer in layers:
        np.testing.assert_allclose(
            layer.sum(axis=1), network.decision(X) - network.decision(reference[None]), atol=1e-4
        )


def test_reveal_cancel_shares_a_minimum_between_its_inputs():
    # min(a, b) = a - relu(a - b), the example of Shrikumar et al.
    network = Network([np.array([[1.0, 1.0], [0.0, -1.0]]), np.array([[1.0], [-1.0]])], [np.zeros(2), np.zeros(1)])
    found = [contributions(network, np.array([[3.0, 2.0]]), np.zeros(2), rule)[0][0] for rule in RULES]
    np.testing.assert_allclose(found, [[1, 1], [0, 2]], atol=1e-6)


def test_salience_is_the_patients_mean_against_the_mean_control():
    network, X, _ = example([10, 6, 2], 0)
    np.testing.assert_allclose(
        salience(network, X, np.arange(3, 70), np.arange(3))[0],
        np.abs(contributions(network, X[3:], X[:3].mean(0))[0].mean(0)),
        atol=1e-6,
    )
