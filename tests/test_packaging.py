import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("river", "river", "river"),
        ("dask", "dask", "dask"),
        ("onnx", "onnx", "onnx"),
        ("encoders.networks", "torch", "encoders"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, module, library, extra):
    for name in [*sys.modules]:
        if name.startswith(f"longhold.{module}"):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf"needs {library}.*pip install .*\[{extra}\]"):
        import_module(f"longhold.{module}")


def test_the_command_line_names_a_missing_extra(monkeypatch, run):
    for name in "longhold.cli.distributing", "longhold.cluster":
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "dask", None)
    Path("data.csv").write_text("x,y\n1,a\n2,b\n")
    assert "[dask]" in run("learn model data.csv --target y --scheduler nowhere", 1).stderr


@pytest.mark.skipif(
    not os.environ.get("LONGHOLD_TEST_INSTALL"),
    reason="takes minutes and a package index; set LONGHOLD_TEST_INSTALL=1",
)
@pytest.mark.parametrize(("origin", "is_read_only"), [("wheel", True), ("git", False)])
def test_a_clean_install_runs_the_demo(tmp_path, origin, is_read_only):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    call(sys.executable, "-m", "venv", "venv")
    pip, command = (tmp_path / "venv" / "bin" / name for name in ("pip", "longhold"))
    if origin == "wheel":
        call(pip, "wheel", "--no-deps", ROOT)
        (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    call(pip, "install", wheel if origin == "wheel" else f"git+{ROOT.as_uri()}")
    (package,) = tmp_path.glob("venv/lib/*/site-packages/longhold")
    assert (package / "py.typed").exists()
    assert not (package.parent / "torch").exists()

    environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    as_a_user = []
    if is_read_only:
        call("chmod", "-R", "a-w", "venv")
        if os.geteuid() == 0:  # root would write there anyway
            as_a_user = ["setpriv", "--bounding-set=-dac_override"]
    try:
        output = call(*as_a_user, command, "demo")
    finally:
        call("chmod", "-R", "u+w", "venv")
    assert float(output.splitlines()[-1].split()[1].rstrip("%")) > 95
    assert (tmp_path / "longhold-demo.png").exists()
    assert any(package.rglob("*.nbi")) != is_read_only  # Numba's cache
