"""Three shops learn apart and merge their models. Then one customer asks to be erased.

The orders are synthetic.
"""

import tempfile
from pathlib import Path

import numpy as np

import longhold

rng = np.random.default_rng(0)


def orders(count, usual_age):
    """Whether an order is returned depends on the customer's age and on the price together."""
    age, price = rng.normal(usual_age, 7, count), rng.lognormal(3.5, 0.6, count)
    is_returned = (price > 33) == (np.abs(age - 45) < 10)
    return np.c_[age, price], np.where(is_returned, "returned", "kept")


sites = {"north": orders(1000, 25), "centre": orders(1000, 45), "south": orders(1000, 65)}
X_test, y_test = map(np.concatenate, zip(*(orders(500, age) for age in (25, 45, 65)), strict=True))

# The sites agree on the columns' scales first. Plausible values will do, so no order is shared.
plausible = np.c_[rng.uniform(15, 85, 500), rng.lognormal(3.5, 1, 500)]
start = longhold.Classifier(size=1024).calibrate(plausible)

with tempfile.TemporaryDirectory() as folder:
    for name, (X, y) in sites.items():
        model = start.blank().partial_fit(X, y)
        model.save(Path(folder, name))  # all that leaves the site
        print(f"{name:6} alone: {model.score(X_test, y_test):.1%}")
    merged = longhold.merge(map(longhold.load, Path(folder).iterdir()))
merged_accuracy = merged.score(X_test, y_test)
print(f"merged:       {merged_accuracy:.1%}")

X, y = map(np.concatenate, zip(*sites.values(), strict=True))
is_theirs = rng.integers(200, size=len(y)) == 17  # one customer's orders
merged.forget(X[is_theirs], y[is_theirs])

never_saw_them = start.blank().partial_fit(X[~is_theirs], y[~is_theirs])
gap = np.abs(merged.predict_proba(X) - never_saw_them.predict_proba(X)).max()
print(f"Erased {is_theirs.sum()} orders. The probabilities now differ from those of a model")
print(f"that never saw them by at most {gap:.0e}.")
