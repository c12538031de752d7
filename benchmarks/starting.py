"""Short commands in fresh processes, against importing scikit-learn."""

import os
import shutil
import statistics
import subprocess
import sys
from unittest import mock

from benchmarks.measuring import heading, longhold, row, scratch, timed
from benchmarks.synthetic import noise_images, synthetic, write_csv, write_images

_REPEATS = 3


def cold_start() -> None:
    importing = [sys.executable, "-c", "import sklearn.linear_model"]
    with scratch() as folder:
        data, model = write_csv(folder / "data.csv", *synthetic(1_000)), folder / "model"
        learn = "learn", folder / "new", data, "--target", "y"
        images = write_images(folder / "images", *noise_images(200))
        commands = {
            "`--help`": ["--help"],
            "`predict`": ["predict", model, data],
            "`score`": ["score", model, data],
            "`info`": ["info", model],
            "`export`": ["export", model, folder / "model.onnx"],
            "`learn`": learn,
            "`learn --drift`": [*learn, "--drift"],
            "`learn --method fel`": [*learn, "--method", "fel"],
            "`learn --method ensemble`": [*learn, "--method", "ensemble"],
            "`learn`, 200 images": ["learn", folder / "new", images],
            "`calibrate`": ["calibrate", *learn[1:]],
            "`compare`": ["compare", data, "--target", "y", "--plot", folder / "plot.png"],
            "`demo`": ["demo", "--plot", folder / "plot.png"],
        }
        longhold("learn", model, data, "--target", "y")

        def seconds(arguments: list[object]) -> float:
            (folder / "new").unlink(missing_ok=True)
            return longhold(*arguments).seconds

        peer = statistics.median(timed(subprocess.check_call, importing)[1] for _ in range(9))
        heading("Command", "Seconds", "Times the import", "First run, s", "Times the import")
        for name, arguments in commands.items():
            shutil.rmtree(folder / "cache", ignore_errors=True)
            with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "cache")):
                first, *later = (seconds(arguments) for _ in range(1 + _REPEATS))
            usual = statistics.median(later)
            row(name, f"{usual:.2f}", f"{usual / peer:.2f}", f"{first:.1f}", f"{first / peer:.1f}")
    print(f"\nThe import takes {peer:.2f} s.")
