"""Most parts are checked uncompiled, which they allow: in float64, and with no wait."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

import longhold
from longhold.ensembles import (
    Bagging,
    Boosting,
    CodingEfficiency,
    Consolidation,
    EfficiencyExtremes,
    EnsembleClassifier,
    EnsembleRegressor,
    EstimatedError,
    Generalised,
    JensenShannon,
    KFold,
    Mean,
    NegativeCorrelation,
    Rotation,
    Vote,
)
from longhold.ensembles.estimates import KINDS, set_errors
from longhold.ensembles.members import Round
from longhold.ensembles.parts import Setting
from longhold.networks import ElmanClassifier, FELClassifier, MLPClassifier, MLPRegressor
from longhold.networks.draws import Clock

N_MEMBERS, N_ANSWERS = 5, 3
SETTING = Setting(N_MEMBERS, has_classes=True, has_codes=True)
TARGET = np.array([0.0, 1.0, 0.0])
SMALL = FELClassifier(hidden=16, size=64, step_size=0.02)


def round_of(answers, estimates=None, kind=None):
    outputs = answers.copy() if estimates is None else np.c_[answers, estimates]
    efficiencies, shares, repeats = np.arange(N_MEMBERS) + 1.0, *np.ones((2, N_MEMBERS))
    round_ = Round(
        outputs,
        0 * outputs,
        efficiencies,
        np.zeros(N_ANSWERS),
        answers.mean(axis=0),
        shares,
        repeats,
        KINDS[kind],
        0.0,
        0,
    )
    set_errors(round_, TARGET)
    return round_


def compiled(part):
    return part.compile(part.first_memory(SETTING, np.random.default_rng(0)))


def downhill(loss, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([(loss(at - step) - loss(at + step)) / 2e-6 for step in steps], at.shape)


@pytest.fixture
def answers(rng):
    return rng.random((N_MEMBERS, N_ANSWERS))


def test_negative_correlation_against_finite_differences(answers):
    round_, mean = round_of(answers), answers.mean(axis=0)
    compiled(NegativeCorrelation(0.7)).diversify(round_, TARGET)
    for member, own in enumerate(answers):
        others = (np.delete(answers, member, axis=0) - mean).sum(axis=0)

        def loss(own, others=others):
            return np.square(TARGET - own).sum() / 2 + 0.7 * (own - mean) @ others

        np.testing.assert_allclose(round_.errors[member], downhill(loss, own), atol=1e-8)


def test_jensen_shannon_against_finite_differences(rng, answers):
    deviations = rng.uniform(0.4, 1, N_MEMBERS)
    round_, mean = round_of(answers, deviations, "largest"), answers.mean(axis=0)
    compiled(JensenShannon(0.8)).diversify(round_, TARGET)

    def kullback_leibler(mean, variance, to_mean, to_variance):
        ratio = variance / to_variance
        return np.sum(ratio - np.log(ratio) + (mean - to_mean) ** 2 / to_variance - 1) / 2

    for member, own in enumerate(answers):

        def loss(own, member=member):
            pair = (own, deviations[member] ** 2), (mean, deviations.mean() ** 2)
            mixture = (own + mean) / 2, (pair[0][1] + pair[1][1]) / 2 + (own - mean) ** 2 / 4
            divergence = np.mean([kullback_leibler(*one, *mixture) for one in pair])
            return 0.2 * np.square(TARGET - own).sum() / 2 - 0.8 * np.sqrt(divergence)

        np.testing.assert_allclose(round_.errors[member, :-1], downhill(loss, own), atol=1e-7)


def test_consolidation_against_finite_differences(rng):
    """A member's output bias moves by the step times the error that reached its output."""
    member, X, y = (
        MLPRegressor(step_size=0.1, hidden=4),
        rng.normal(size=(301, 2)),
        rng.normal(size=301),
    )
    combiner = Consolidation(feedback=0.6, step_size=0.05)
    model = EnsembleRegressor(
        member=member, diversity="random-weights", combiner=combiner, scale=False
    )
    old = model.partial_fit(X[:-1], y[:-1]).model_.learner.readout.trainee
    outputs = model.opinions(X[-1:]).outputs[0, :, 0]
    first, second = (
        old.memories[1].input.astype(float),
        old.memories[1].output[:-1, 0].astype(float),
    )

    def loss(outputs=outputs, first=first, second=second):
        return (y[-1] - outputs.mean() - np.tanh(outputs @ first) @ second) ** 2 / 2

    new = model.partial_fit(X[-1:], y[-1:]).model_.learner.readout.trainee
    moved = (new.networks.weights.output - old.networks.weights.output)[:, -1, 0] / 0.1
    np.testing.assert_allclose(moved, y[-1] - outputs + 0.6 * downhill(loss, outputs), atol=1e-4)
    for before, after, slope in (
        (first, new.memories[1].input, downhill(lambda w: loss(first=w), first)),
        (second, new.memories[1].output[:-1, 0], downhill(lambda w: loss(second=w), second)),
    ):
        assert np.abs(slope).max() > 1e-3
        np.testing.assert_allclose((after - before) / 0.05, slope, atol=2e-5)


@pytest.mark.parametrize("kind", ["squared", "largest", "each"])
def test_what_the_estimates_aim_at(answers, kind):
    errors = np.abs(TARGET - answers)
    aims = {
        "squared": np.square(errors).sum(axis=1) / 2,
        "largest": errors.max(axis=1),
        "each": errors,
    }
    round_ = round_of(answers, 0.1 + 0 * aims[kind], kind)
    np.testing.assert_allclose(round_.errors[:, N_ANSWERS:].squeeze(), aims[kind] - 0.1)


def test_weighted_combinations(rng, answers):
    estimates = rng.uniform(0.1, 1, answers.shape)
    for combiner, kind, weights in (
        (Mean(), None, None),
        (Mean([0, 1, 2, 3, 0]), None, [0, 1, 2, 3, 0]),
        (CodingEfficiency(), None, [1, 2, 3, 4, 5]),
        (EstimatedError(), "largest", 1 / estimates[:, 0]),
        (EstimatedError(temperature=0.1), "largest", np.exp(-estimates[:, 0] / 0.1)),
        (EstimatedError("each"), "each", 1 / estimates),
    ):
        compiled(combiner).combine(round_ := round_of(answers, estimates, kind))
        np.testing.assert_allclose(round_.combined, np.average(answers, axis=0, weights=weights))


def test_a_vote_ignores_confidence():
    round_ = round_of(np.array(3 * [[0.4, 0.3, 0.3]] + 2 * [[0, 9, 0]]))
    compiled(Vote()).combine(round_)
    np.testing.assert_allclose(round_.combined, [0.6, 0.4, 0], atol=0.01)


@pytest.mark.parametrize("gap", [0, 1e-9, 1])
def test_generalised_weights_are_least_squares_and_stable(rng, gap):
    errors = rng.normal(size=(60, N_MEMBERS, N_ANSWERS)) * np.arange(1, 6)[:, None]
    errors[:, 1] = errors[:, 0] + gap * errors[:, 1]
    combiner = compiled(Generalised(discount=1))
    for each in errors:
        combiner.observe(round_ := round_of(TARGET - each), TARGET)
    combiner.combine(round_)
    products = np.einsum("rik,rjk->ij", errors, errors)
    weights = np.linalg.inv(products + 0.01 * products.diagonal().mean() * np.eye(N_MEMBERS)).sum(
        axis=1
    )
    np.testing.assert_allclose(round_.combined, weights / weights.sum() @ round_.outputs)
    assert np.abs(weights / weights.sum()).max() < 1


def test_who_learns_which_rows(answers):
    clock = Clock(seed=0, now=11)
    folds, bags, turns = (
        part.repeats(clock, 5_000, 5) for part in (KFold(), Bagging(), Rotation())
    )
    assert set(folds.sum(axis=1)) == {4}
    np.testing.assert_allclose(folds.mean(axis=0), 0.8, atol=0.02)
    np.testing.assert_allclose(
        [bags.mean(), bags.var(), np.mean(bags == 0)], [1, 1, 0.368], atol=0.03
    )
    assert set(turns.sum(axis=1)) == {2}
    assert set(turns.sum(axis=0)) == {2_000}
    compiled(EfficiencyExtremes()).diversify(round_ := round_of(answers), TARGET)
    assert round_.repeats.tolist() == [1, 0, 0, 0, 1]


def test_boosting_stresses_what_earlier_members_got_wrong(rng):
    boosting, repeats = compiled(Boosting()), {True: [], False: []}
    for is_right in np.arange(3_000) % 5 < 4:
        round_ = round_of(np.tile(TARGET if is_right else 1 - TARGET, (N_MEMBERS, 1)))
        round_.repeats[:] = rng.random(N_MEMBERS)
        boosting.diversify(round_, TARGET)
        repeats[is_right].append(round_.repeats[1])
    assert np.mean(repeats[True]) == pytest.approx(1 / (2 * 0.8), 0.1)
    assert np.mean(repeats[False]) == pytest.approx(1 / (2 * 0.2), 0.1)


@pytest.mark.parametrize(
    "ensemble",
    [
        EnsembleClassifier(member=SMALL, diversity="boosting", combiner="vote"),
        EnsembleClassifier(member=SMALL, diversity="jensen-shannon", combiner="generalised"),
        EnsembleClassifier(
            member=SMALL, diversity="bagging", combiner=EstimatedError("each", separate=True)
        ),
        EnsembleRegressor(member=SMALL, diversity="k-fold", combiner=EstimatedError("squared")),
        EnsembleRegressor(member="mlp", diversity="rotation", combiner="consolidation"),
        EnsembleClassifier(
            member=clone(SMALL).set_params(expansion="feature-sign"),
            diversity="efficiency",
            combiner="efficiency",
        ),
    ],
    ids=lambda ensemble: f"{ensemble.diversity}-{str(ensemble.combiner)[:14]}",
)
def test_each_part_learns_online_across_a_save(rng, tmp_path, ensemble):
    X = rng.normal(size=(6_000, 2))
    y = np.where(X[:, 0] > 0, 2, np.where((X[:, 1] > 0) & (np.arange(6_000) > 500), 0, 1))
    y = y if is_classifier(ensemble) else X[:, 0] - X[:, 1]
    ensemble.partial_fit(X[:400], y[:400]).save(tmp_path / "model")
    loaded = longhold.load(tmp_path / "model")
    for model in ensemble, loaded:
        model.partial_fit(X[400:5_000], y[400:5_000])
    np.testing.assert_array_equal(loaded.predict(X), ensemble.predict(X))
    assert loaded.score(X[5_000:], y[5_000:]) > 0.9


@pytest.mark.parametrize(
    ("ensemble", "reason"),
    [
        (EnsembleRegressor(combiner="vote"), "a vote needs classes"),
        (EnsembleClassifier(member="mlp", diversity="efficiency"), "a perceptron has none"),
        (EnsembleClassifier(member="mlp", combiner="efficiency"), "a perceptron has none"),
        (EnsembleClassifier(combiner=Mean([1, 2])), "2 weights for 7 members"),
        (EnsembleClassifier(diversity=Rotation(8)), "8 of 7 members"),
        (
            EnsembleClassifier(diversity="jensen-shannon", combiner=EstimatedError("each")),
            "makes only one",
        ),
        (EnsembleClassifier(member=ElmanClassifier()), "feedforward"),
        (EnsembleClassifier(member=FELClassifier(hidden=4_096, size=16_384)), "beyond the limit"),
        (EnsembleClassifier(member=MLPClassifier(remedy="trace")), "without a remedy"),
        (EnsembleClassifier(member=MLPClassifier(hidden=0)), "'hidden' parameter"),
    ],
)
def test_parts_that_cannot_work_together_are_refused_before_any_data_is_read(ensemble, reason):
    with pytest.raises(ValueError, match=reason):
        ensemble.fit(None, None)
