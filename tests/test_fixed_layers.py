import numpy as np
import pytest
from sklearn.decomposition import sparse_encode

from longhold.expansions.feature_sign import random_atoms
from longhold.networks import FeatureSign, Trigger, feature_sign, learn_dictionary


def objective(codes, signals, atoms, gamma):
    return np.square(signals - codes @ atoms).sum(axis=1) + gamma * np.abs(codes).sum(axis=1)


def assert_optimal(codes, signals, atoms, gamma):
    slopes = 2 * (codes @ atoms - signals) @ atoms.T
    assert np.abs(slopes + gamma * np.sign(codes))[codes != 0].max(initial=0) < 1e-9
    assert np.abs(slopes)[codes == 0].max(initial=0) < gamma + 1e-9


@pytest.mark.parametrize(("n_hidden", "width"), [(16, 128), (64, 512), (20, 70)])
def test_trigger_matches_numpy(rng, n_hidden, width):
    layer = Trigger.draw(n_hidden, width, rng=rng, n_top=6, n_bottom=2)
    hidden = rng.normal(size=(200, n_hidden))
    order = (hidden @ layer.weights).argsort(axis=1)
    expected = np.zeros((200, width))
    np.put_along_axis(expected, order[:, -6:], 0.5, axis=1)
    np.put_along_axis(expected, order[:, :2], -1, axis=1)
    np.testing.assert_array_equal(layer.encode(hidden), expected)


def test_trigger_takes_any_weights(rng):
    weights, hidden = rng.normal(size=(5, 40)), rng.normal(size=(50, 5))
    codes = Trigger(weights, n_top=1, n_bottom=0).encode(hidden)
    np.testing.assert_array_equal(codes.argmax(axis=1), (hidden @ weights).argmax(axis=1))


def test_trigger_weights_are_balanced(rng):
    weights = Trigger.draw(16, 128, rng=rng).weights
    for links in weights == 1, weights == -0.25:
        assert set(links.sum(axis=0)) == {4}
        assert set(links.sum(axis=1)) == {32}


def test_tied_responses_still_fire_distinct_units(rng):
    code = Trigger.draw(4, 5, rng=rng).encode(np.zeros((1, 4)))
    assert sorted(code[0]) == [-1, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize("gamma", [2.0, 0.5, 0.05])
def test_feature_sign_matches_lars(rng, gamma):
    atoms, signals = random_atoms(96, 24, rng), rng.normal(size=(20, 24))
    codes = feature_sign(signals, atoms, gamma)
    theirs = sparse_encode(signals, atoms, algorithm="lasso_lars", alpha=gamma / 2)
    assert_optimal(codes, signals, atoms, gamma)
    np.testing.assert_allclose(
        objective(codes, signals, atoms, gamma), objective(theirs, signals, atoms, gamma), atol=1e-8
    )


@pytest.mark.parametrize("gamma", [1.0, 1e-3, 1e-10, 0])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda atoms: atoms,
        lambda atoms: np.r_[atoms, atoms, -atoms],
        lambda atoms: np.r_[atoms, atoms + 1e-7 * atoms[::-1]],
        lambda atoms: np.r_[atoms, 0 * atoms],
        lambda atoms: atoms[:, :3] @ atoms[:3],
        lambda atoms: atoms[:4],
        lambda atoms: np.sign(atoms),
    ],
    ids=["plain", "duplicates", "near duplicates", "zero atoms", "low rank", "few", "ties"],
)
def test_feature_sign_is_optimal_on_awkward_dictionaries(rng, spoil, gamma):
    atoms, signals = spoil(random_atoms(48, 16, rng)), rng.normal(size=(30, 16))
    assert_optimal(feature_sign(signals, atoms, gamma), signals, atoms, gamma)


def test_a_zero_signal_has_a_zero_code(rng):
    assert not feature_sign(np.zeros(8), random_atoms(20, 8, rng), 1e-12).any()


def test_the_layer_never_gives_an_empty_code(rng):
    atoms, faint = random_atoms(64, 8, rng), 1e-3 * rng.normal(size=(20, 8))
    assert not feature_sign(faint, atoms, 2.5).any()
    assert FeatureSign(atoms, 2.5).encode(faint).any(axis=1).all()


def test_a_learned_dictionary_beats_a_random_one(rng):
    sparse = rng.normal(size=(600, 12)) * (rng.random((600, 12)) < 0.2)
    signals = 3 * sparse @ random_atoms(12, 10, rng)
    learned, drawn = (
        objective(feature_sign(signals[500:], atoms, 0.5), signals[500:], atoms, 0.5).mean()
        for atoms in (learn_dictionary(signals[:500], 16, 0.5), random_atoms(16, 10, rng))
    )
    assert learned < 0.6 * drawn


@pytest.mark.parametrize(
    ("signals", "gamma", "message"),
    [
        ([[1, 2, 3]], 1, "3 features, but the atoms have 2"),
        ([[1, np.nan]], 1, "signals contains NaN"),
        ([[1, 2]], -1, "gamma"),
    ],
)
def test_feature_sign_refuses_bad_input(signals, gamma, message):
    with pytest.raises(ValueError, match=message):
        feature_sign(signals, np.eye(2), gamma)
