import re
from pathlib import Path

import pytest

import longhold

SOURCE = Path(longhold.__file__).parent
LEVELS = [
    ["cli"],
    ["experiments"],
    ["ensembles"],
    ["networks"],
    ["estimators"],
    ["encoders"],
    ["expansions", "readouts", "files"],
]
LEVEL = {package: level for level, packages in enumerate(LEVELS) for package in packages}


@pytest.mark.parametrize("package", LEVEL)
def test_imports_point_one_way(package):
    text = "".join(path.read_text("utf-8") for path in (SOURCE / package).rglob("*.py"))
    imported = set(re.findall(r"^ *(?:from|import) longhold\.(\w+)", text, re.MULTILINE))
    assert package in imported
    assert not {name for name in imported - {package} if LEVEL.get(name, 99) <= LEVEL[package]}
