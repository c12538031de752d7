"""A shop adds a product category each month, and never shows the model an old product again.

The products are synthetic.
"""

import numpy as np
import pyarrow as pa
from sklearn.linear_model import SGDClassifier

import longhold

# The typical price, weight in kg and length in cm, and the materials.
CATEGORIES = {
    "mugs": (9, 0.35, 11, ["ceramic", "steel"]),
    "lamps": (60, 2.0, 55, ["steel", "wood"]),
    "books": (16, 0.5, 22, ["paper"]),
    "chairs": (120, 7.0, 90, ["wood", "plastic"]),
    "headphones": (90, 0.25, 19, ["plastic"]),
    "pans": (40, 1.4, 30, ["steel", "ceramic"]),
}
MATERIALS = sorted({material for *_, materials in CATEGORIES.values() for material in materials})
rng = np.random.default_rng(0)


def products(category, count):
    *typical, materials = CATEGORIES[category]
    price, weight, length = rng.lognormal(np.log(typical), [0.4, 0.3, 0.15], (count, 3)).T
    material = rng.choice(materials, count)
    return pa.table({"price": price, "weight": weight, "length": length, "material": material})


def as_numbers(table):
    """What a linear model needs. Longhold takes the table as it is."""
    logarithms = np.log([table[name] for name in ("price", "weight", "length")]).T
    return np.c_[logarithms - [3.5, 0, 3.3], np.c_[table["material"]] == MATERIALS]


model, linear = longhold.Classifier(size=1024), SGDClassifier(random_state=0)
tests, answers = [], []
print("Accuracy on new products of every category so far:")
print("added       Longhold  SGDClassifier")
for category in CATEGORIES:
    X, y = products(category, 300), [category] * 300
    model.partial_fit(X, y)  # the new class needs no announcement
    linear.partial_fit(as_numbers(X), y, classes=list(CATEGORIES))

    tests.append(products(category, 100))
    answers += [category] * 100
    X = pa.concat_tables(tests)
    accuracy, linear_accuracy = model.score(X, answers), linear.score(as_numbers(X), answers)
    print(f"{category:10}  {accuracy:8.1%}  {linear_accuracy:13.1%}")
