"""The benchmarks by name."""

from importlib import import_module
from inspect import signature
from pathlib import Path

# Each names a function, whose arguments are any of the folders `data`, `cifar` and `cifar100`.
GROUPS = {
    "speed": {
        "inputs": "inputs.inputs",
        "large-file": "inputs.large_file",
        "threads": "inputs.threads",
        "mnist": "images.mnist",
        "streams": "streams.streams",
        "river": "integrations.in_river",
        "stream-inputs": "streams.odd_shapes",
        "calls": "calls.calls",
        "one-row": "calls.one_row",
        "sequences": "calls.sequences",
        "cold-start": "starting.cold_start",
        "commands": "upkeep.commands",
        "formats": "upkeep.formats",
        "forgetting": "upkeep.forgetting",
        "perceptron": "networks.perceptron",
        "fixed-layers": "networks.fixed_layers",
        "sparse-coding": "networks.sparse_coding",
        "optimiser": "optimiser.step_times",
        "dask": "integrations.on_dask",
        "onnx": "integrations.under_onnx_runtime",
        "peak": "peak.peak",
    },
    "accuracy": {
        "images": "images.accuracy",
        "cifar": "images.from_folders",
        "familiarity": "images.familiarity",
        "encoder": "integrations.after_an_encoder",
        "regression-streams": "regression_streams.regression_streams",
        "tables": "tables.sorted_by_class",
        "regression": "tables.regression",
        "rare": "tables.rare_class",
        "calibration": "tables.calibration",
        "hard-tables": "hard_tables.hard_tables",
        "first-rows": "tables.odd_first_rows",
    },
    "storage": {"sizes": "upkeep.sizes", "safety": "safety.safety"},
}
BENCHMARKS = {name: place for group in GROUPS.values() for name, place in group.items()}


def run(name: str, folders: dict[str, Path]) -> None:
    module, function = BENCHMARKS[name].split(".")
    benchmark = getattr(import_module(f"benchmarks.{module}"), function)
    needed = {name: folders[name] for name in signature(benchmark).parameters}
    if absent := [name for name, folder in needed.items() if not folder.is_dir()]:
        print(f"Skipped: pass --{absent[0]}, since {needed[absent[0]]} is no folder.", flush=True)
    else:
        benchmark(**needed)
