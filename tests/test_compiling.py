import os
import subprocess
import sys

from longhold.compiling import kernel


def test_a_kernel_runs_where_it_cannot_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # no source file, so no cache folder either
    assert kernel(namespace["double"])(21) == 42


def test_a_first_run_says_that_it_compiles_and_compiles_only_what_it_uses(tmp_path):
    program = "import longhold.estimators, longhold.hashing as h; h.scramble(1); h.scramble(True)"
    first, second = (
        subprocess.run(
            [sys.executable, "-c", program],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
        for _ in range(2)
    )
    assert (first.stdout, first.stderr.count("compiling"), second.stderr) == ("", 1, "")
    assert [path.name.split("_")[0] for path in tmp_path.rglob("*.nbi")] == ["hashing.scramble"]
