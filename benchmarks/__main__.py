"""python -m benchmarks [NAME ...] --data DIR [--cifar DIR]"""

import argparse
from pathlib import Path

from benchmarks import (
    hard_tables,
    images,
    integrations,
    networks,
    optimiser,
    regression_streams,
    safety,
    scale,
    streams,
    tables,
    upkeep,
)

BENCHMARKS = {
    "mnist": lambda options: images.mnist(options.data / "mnist"),
    "cifar": lambda options: images.cifar(options.cifar),
    "accuracy": lambda options: images.accuracy(
        options.data, options.cifar, options.cifar100, None
    ),
    "largest": lambda options: images.accuracy(
        options.data, options.cifar, options.cifar100, 16_384
    ),
    "familiarity": lambda options: images.familiarity(options.data / "mnist"),
    "calibration": lambda options: tables.calibration(options.data / "streams"),
    "hard-tables": lambda options: hard_tables.hard_tables(options.data / "streams"),
    "regression-streams": lambda options: regression_streams.regression_streams(),
    "streams": lambda options: streams.streams(options.data / "streams"),
    "tables": lambda options: tables.sorted_by_class(options.data / "streams"),
    "rare": lambda options: tables.rare_class(options.data),
    "first-rows": lambda options: tables.odd_first_rows(options.data / "streams"),
    "regression": lambda options: tables.regression(),
    "one-row": lambda options: scale.one_row(),
    "interfaces": lambda options: scale.interfaces(),
    "large-file": lambda options: scale.large_file(),
    "forgetting": lambda options: upkeep.forgetting(),
    "commands": lambda options: upkeep.commands(),
    "formats": lambda options: upkeep.formats(),
    "safety": lambda options: safety.safety(),
    "perceptron": lambda options: networks.perceptron(),
    "fixed-layers": lambda options: networks.fixed_layers(options.data),
    "optimiser": lambda options: optimiser.step_times(),
    "sparse-coding": lambda options: networks.sparse_coding(),
    "river": lambda options: integrations.in_river(options.data / "streams"),
    "dask": lambda options: integrations.on_dask(),
    "onnx": lambda options: integrations.under_onnx_runtime(options.data),
    "encoder": lambda options: integrations.after_an_encoder(options.cifar100),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds mnist/ and streams/")
    parser.add_argument(
        "--cifar", type=Path, default=Path("data/cifar10"), help="holds train/ and test/"
    )
    parser.add_argument("--cifar100", type=Path, default=Path("data/cifar100"), help="likewise")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")
    for name in options.names or BENCHMARKS:
        print(f"\n## {name}\n")
        BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
