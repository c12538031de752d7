import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


def scores(output):
    rows = re.findall(r"^(\w.*?)  +(-?[\d.]+)%? +(-?[\d.]+)%?$", output, re.MULTILINE)
    return {name: (float(in_order), float(by_class)) for name, in_order, by_class in rows}


@pytest.fixture
def compare(run, rng):
    def compare(label_of, options="", name="data.csv", status=0):
        table = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "b"])
        table = table.sort_values("a") if "sorted" in name else table
        table.assign(y=label_of(table.a.to_numpy())).to_csv(name, index=False)
        return run(f"compare '{name}' --target y --size 256 {options}", status)

    return compare


def test_a_changing_rule_calls_for_drift(compare):
    output = compare(lambda a: (a > 0) ^ (np.arange(1200) // 400 == 1)).stdout
    assert "The drift mode (--drift) suits" in output
    found = scores(output)
    assert found["Drift mode"][0] > 80 > found["Default mode"][0]
    assert found["Repeat the last label"][0] == pytest.approx(50, abs=5)
    assert len(found) == 7
    assert Image.open("longhold-compare.png").width > 1000


def test_a_sorted_file_does_not_pass_for_drift(compare):
    name = r"sorted $\oops$ <b>.csv"
    output = compare(lambda a: np.digitize(a, [-0.5, 0.5]), "-o plot.svg", name).stdout
    assert "The default mode suits" in output
    found = scores(output)
    assert found["Repeat the last label"][0] == 99.8
    assert found["Default mode"][1] > 95 > found["Perceptron"][1]
    assert "<b>" not in Path("plot.svg").read_text()


def test_a_steady_quantity_calls_for_the_default(compare):
    output = compare(lambda a: 1000 + 5 * a, "--rows 600").stdout
    assert "R2 on 600 rows" in output
    assert "The default mode suits" in output
    found = scores(output)
    assert min(found["Default mode"][0], found["Linear model"][0]) > 0.9
    assert found["Mean"][0] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"), [("", "only one value"), ("-o data.csv", "the plot must be")]
)
def test_what_cannot_be_compared_is_refused(compare, options, message):
    assert message in compare(lambda a: "same", options, status=1).stderr
