"""python -m benchmarks [speed | accuracy | NAME ...] --data DIR --cifar DIR --cifar100 DIR"""

import argparse
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import numpy  # noqa: F401  (loads the BLAS that is described)
from threadpoolctl import threadpool_info

from benchmarks.catalogue import BENCHMARKS, GROUPS, run


def describe_machine() -> str:
    blas = threadpool_info()[0]
    libraries = (f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "river"))
    return (
        f"{os.cpu_count()} cores of {platform.machine()}; {blas['num_threads']} threads of "
        f"{blas['internal_api']} ({blas.get('architecture')} kernels); "
        f"Python {platform.python_version()}, {', '.join(libraries)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    choices = "; ".join(f"{group}, or any of {', '.join(names)}" for group, names in GROUPS.items())
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{choices}. By default, all")
    parser.add_argument("--data", type=Path, default="data", help="holds mnist/ and streams/")
    parser.add_argument("--cifar", type=Path, default="data/cifar10", help="holds train/ and test/")
    parser.add_argument("--cifar100", type=Path, default="data/cifar100", help="likewise")
    folders = vars(parser.parse_args())
    names = [name for each in folders.pop("names") or GROUPS for name in GROUPS.get(each, [each])]
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {unknown.pop()}")

    print(describe_machine())
    for name in names:
        print(f"\n## {name}\n", flush=True)
        # In a process of its own, so that no library's idle threads slow the next one.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(run, name, folders).result()


if __name__ == "__main__":
    main()
