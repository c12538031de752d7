"""The doctests of what needs PyTorch are collected only where it is installed."""

from importlib.util import find_spec

collect_ignore = [] if find_spec("torch") else ["longhold/torch", "longhold/experiments/li2019"]
