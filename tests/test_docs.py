import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SAMPLES = {
    page.name: blocks
    for page in sorted((ROOT / "docs").glob("*.md"))
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", SAMPLES)
def test_the_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        exec("\n".join(SAMPLES[page]), {})
    except ModuleNotFoundError as error:
        if error.name.startswith("longhold"):
            raise
        pytest.skip(f"needs {error.name}")
    except ValueError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip(f"needs a network: {error}")


def test_the_docs_build_with_an_api_reference(tmp_path):
    pytest.importorskip("mkdocstrings")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, check=True)
    reference = (tmp_path / "api" / "index.html").read_text("utf-8")
    for name in "Classifier.partial_fit", "networks.FELClassifier", "river.Regressor", "dask.fit":
        assert f'id="longhold.{name}"' in reference
