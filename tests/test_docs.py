import re
from pathlib import Path

QUICK_START = Path(__file__).parents[1] / "docs" / "quick-start.md"


def test_the_quick_start_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", QUICK_START.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
