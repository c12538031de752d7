"""Longhold beside its peers, at default settings and in the same run. See docs/benchmarks.md."""
