"""How Longhold's loops are compiled, and how they are put together from parts."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would let the compiler delete the checks for NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}
# Counting references to a dozen arrays would cost more than a small network's whole step.
_LEAN_OPTIONS = _OPTIONS | {"_nrt": False}
_INLINED_OPTIONS = _LEAN_OPTIONS | {"forceinline": True}
_COMPILED = re.compile(rb"longhold\.(compiling|lanes|vectors) import|@intrinsic")


def _digest_of_kernel_sources() -> str:
    """Kernels take in constants too, and most of those are among the expansions and readouts."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if {"expansions", "readouts"} & set(path.parts[-3:]) or _COMPILED.search(source):
            digest.update(source)
    return digest.hexdigest()


_DIGEST = _digest_of_kernel_sources()[:10]


class _Announcer(event.Listener):
    """Numba raises this event only when a function is not in its cache."""

    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__qualname__.endswith(_DIGEST):
            _announce()

    def on_end(self, compilation: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("longhold").warning(
        "Longhold is compiling the loops that this needs. That takes a few seconds, once."
    )


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the result on disk where that is possible."""
    return _compile(function, _OPTIONS)


def lean_kernel(function: Function) -> Function:
    """A kernel that counts no references, and so cannot allocate arrays."""
    return _compile(function, _LEAN_OPTIONS)


def inlined(function: Function) -> Function:
    """A part of a lean kernel. An ordinary kernel would free any array that this returned."""
    return register_jitable(**_INLINED_OPTIONS)(function)


def expose_methods(role: type) -> None:
    """Let kernels call the methods of `role` on any named tuple that has them.

    Each is inlined, so a loop is written once and compiled for each combination of its parts.
    """

    def expose(name: str) -> None:
        @overload_method(
            numba.types.BaseNamedTuple, name, jit_options=_INLINED_OPTIONS, strict=False
        )
        @wraps(getattr(role, name))  # Numba reads the signature
        def find(part: Any, *arguments: Any) -> Any:
            return getattr(part.instance_class, name, None)

    for name in vars(role):
        if not name.startswith("_"):
            expose(name)


def _compile(function: Function, options: dict[str, Any]) -> Function:
    # Numba names its cache files after the function, and misses edits to a callee in another file.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder that it can write to
        return numba.njit(**options)(function)
