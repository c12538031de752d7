"""The one decorator that compiles Longhold's loops."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would let the compiler delete the checks for NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}
_COMPILED = re.compile(rb"@kernel|@intrinsic")


def _digest_of_kernel_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(filter(_COMPILED.search, sources))).hexdigest()


_DIGEST = _digest_of_kernel_sources()[:10]


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the result on disk where that is possible."""
    # Numba names its cache files after the function, and misses edits to a callee in another file.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Numba found no folder that it can write to
        return numba.njit(**_OPTIONS)(function)
