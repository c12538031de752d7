"""Predict each day's rain and then learn it, through seasons that leave and come back.

    python examples/weather.py [weather.csv]

The file is Elwell and Polikar's fifty years of Nebraska weather, a row a day with the label last,
from github.com/scikit-multiflow/streaming-datasets. Without it, the weather is synthetic.
"""

import sys

import numpy as np

import longhold
from longhold.networks import MLPClassifier

YEAR = 365


def synthetic_weather(n_days):
    """Warm days bring rain when they are humid, and cold ones when the pressure is low."""
    rng = np.random.default_rng(0)
    warmth = -np.cos(2 * np.pi * np.arange(n_days) / YEAR) + rng.normal(0, 0.15, n_days)
    humidity, pressure, chance = rng.normal(size=(3, n_days))
    rains = np.where(warmth > 0, humidity, -pressure) + 0.3 * chance > 0.4
    return np.c_[warmth, humidity, pressure], rains


if len(sys.argv) > 1:
    table = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1].astype(int)
else:
    X, y = synthetic_weather(6 * YEAR)

# The last year is held out. A model that remembers does as well on its far seasons as on the near.
past, last_year = slice(-YEAR), slice(-YEAR, None)
models = {
    "Longhold": longhold.Classifier(size=1024),
    "Longhold, drift": longhold.Classifier(drift=True),
    "Perceptron": MLPClassifier(),
}
print("                  next day   the year ahead, unseen")
year_ahead = {}
for name, model in models.items():
    next_day = (model.prequential(X[past], y[past]) == y[past]).mean()
    year_ahead[name] = model.score(X[last_year], y[last_year])
    print(f"{name:16}  {next_day:8.1%}   {year_ahead[name]:8.1%}")
print(f"{'As the day before':17} {np.mean(y[past][1:] == y[past][:-1]):8.1%}")
