"""python -m benchmarks [NAME ...] --data DIR [--cifar DIR]"""

import argparse
from pathlib import Path

from benchmarks import images, networks, optimiser, safety, scale, streams, tables, upkeep

BENCHMARKS = {
    "mnist": lambda options: images.mnist(options.data / "mnist"),
    "cifar": lambda options: images.cifar(options.cifar),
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
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds mnist/ and streams/")
    parser.add_argument(
        "--cifar", type=Path, default=Path("data/cifar10"), help="holds train/ and test/"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")
    for name in options.names or BENCHMARKS:
        print(f"\n## {name}\n")
        BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
