"""Modules that need an extra are searched for doctests only where it is installed."""

from importlib.util import find_spec

_NEEDING = {
    "distributed": ["cluster.py", "dask.py", "cli/distributing.py"],
    "onnx": ["onnx"],
    "river": ["river"],
    "torch": ["encoders/networks.py", "experiments/li2019", "torch"],
    "transformers": ["encoders/networks.py"],
}
collect_ignore = [
    f"src/longhold/{path}"
    for library, paths in _NEEDING.items()
    if not find_spec(library)
    for path in paths
]
