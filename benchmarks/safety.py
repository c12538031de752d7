"""Kill commands at random, run many at once, and check that no acknowledged row is lost."""

import multiprocessing
import os
import shutil
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import heading, row, scratch
from longhold import load
from longhold.cli import app

ROWS_PER_FILE = 300


def _run(arguments: list[str]) -> None:
    os.dup2(silence := os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(silence, 2)
    app(arguments)


def start(*arguments: object) -> multiprocessing.Process:
    """The command in a process that has imported all it needs, so a kill lands in its work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "longhold.cli.learning"])
    process = context.Process(target=_run, args=([*map(str, arguments)],))
    process.start()
    return process


def finish(*arguments: object) -> None:
    process = start(*arguments)
    process.join()
    assert process.exitcode == 0, arguments


def rows_of(day: int) -> pd.DataFrame:
    X = np.random.default_rng(day).normal(size=(ROWS_PER_FILE, 6)).round(4)
    return pd.DataFrame(X).add_prefix("x").assign(y=(X[:, 0] > 0) + 2 * (day % 3))


def file_of(day: int, folder: Path) -> Path:
    rows_of(day).to_csv(folder / f"{day}.csv", index=False)
    return folder / f"{day}.csv"


def first_model(folder: Path, size: int) -> Path:
    finish("calibrate", folder / "empty", file_of(0, folder), "--target", "y", "--size", size)
    shutil.copy(folder / "empty", folder / "model")
    finish("learn", folder / "model", file_of(0, folder))
    return folder / "model"


def holds_exactly(path: Path, days: set[int]) -> bool:
    model, rows = load(path), pd.concat(map(rows_of, days))
    a, b = (
        each.model_.learner.readout.sums
        for each in (model, model.blank().partial_fit(rows, rows.y))
    )
    return np.array_equal(a.cross, b.cross) and np.array_equal(
        np.triu(a.gram.upper()), np.triu(b.gram.upper())
    )


def drafts_in(folder: Path) -> set[Path]:
    return set(folder.glob(".model.*.tmp"))


def kill_at_random(folder: Path, n_kills: int, size: int) -> Counter[str]:
    """Each `learn`, `forget` or `merge` is retried until it is acknowledged."""
    rng, outcomes = np.random.default_rng(0), Counter[str]()
    model, days, day, seconds = first_model(folder, size), {0}, 0, {}
    while outcomes["killed"] < n_kills:
        day += 1
        command = rng.choice(["learn", "merge", "forget"]) if len(days) > 1 else "learn"
        if command == "forget":
            gone = int(rng.choice(sorted(days)))
            arguments, after = [file_of(gone, folder)], days - {gone}
        elif command == "merge":
            shutil.copy(folder / "empty", folder / "site")
            finish("learn", folder / "site", file_of(day, folder))
            arguments, after = [model, folder / "site"], days | {day}
        else:
            arguments, after = [file_of(day, folder)], days | {day}

        while True:
            drafts, began = drafts_in(folder), time.perf_counter()
            process = start(command, model, *arguments)
            if command not in seconds or outcomes["killed"] == n_kills:
                process.join()
                seconds[command] = time.perf_counter() - began
            elif rng.random() < 0.5:
                process.join(rng.uniform(0, 1.3 * seconds[command]))
            else:  # the save is brief, and chance alone would seldom hit it
                while process.is_alive() and drafts_in(folder) <= drafts:
                    time.sleep(0.001)
                process.join(rng.exponential(0.1 * seconds[command]))
            process.kill()
            process.join()
            if process.exitcode == 0:
                break
            assert process.exitcode < 0, "the command failed by itself"
            outcomes["killed"] += 1
            outcomes["while saving"] += bool(drafts_in(folder) - drafts)
            is_new = holds_exactly(model, after)
            outcomes["after the rename"] += is_new
            outcomes["wrong"] += not (is_new or holds_exactly(model, days))
        days = after
        outcomes["acknowledged"] += 1
        outcomes["wrong"] += not holds_exactly(model, days) or bool(drafts_in(folder))
    return outcomes


def write_at_once(folder: Path, n_writers: int, n_rounds: int, size: int) -> Counter[str]:
    """This process reads the model all the while."""
    model, days, outcomes = first_model(folder, size), {0}, Counter[str]()
    for _ in range(n_rounds):
        files = {day: file_of(day, folder) for day in range(len(days), len(days) + n_writers)}
        writers = [start("learn", model, file) for file in files.values()]
        while any(writer.is_alive() for writer in writers):
            outcomes["reads"] += 1
            outcomes["wrong"] += load(model).n_samples_seen_ % ROWS_PER_FILE != 0
            time.sleep(0.05)
        days |= files.keys()
        outcomes["acknowledged"] += sum(writer.exitcode == 0 for writer in writers)
        outcomes["wrong"] += not holds_exactly(model, days)
    return outcomes


def safety() -> None:
    for check in (
        lambda folder: kill_at_random(folder, n_kills=200, size=2_048),
        lambda folder: write_at_once(folder, n_writers=8, n_rounds=5, size=2_048),
    ):
        with scratch() as folder:
            outcomes = check(folder)
        heading(*map(str.capitalize, outcomes))
        row(*outcomes.values())
        print()
