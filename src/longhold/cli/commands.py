"""The commands' arguments. Each imports its work only when it runs, to keep `--help` quick."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from longhold.cli.options import (
    Again,
    AllData,
    AsJson,
    Category,
    ChosenTask,
    Data,
    EncoderName,
    Ignore,
    Method,
    ModelPath,
    Plot,
    Size,
    Target,
    reads_tables,
)
from longhold.cli.terminal import one_message_on_error, report, say
from longhold.files.conventions import Conventions

app = typer.Typer(
    help="Learn from data that arrives over time, without forgetting and without keeping it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@one_message_on_error()
def demo(plot: Plot = Path("longhold-demo.png")) -> None:
    """Show digits class by class to Longhold and to an ordinary network."""
    say("Learning handwritten digits, one class at a time.")
    from longhold.experiments.demo import learn_digit_by_digit, plot_steps

    report("Accuracy on all the digits shown so far:")
    report("digit  Longhold  ordinary network")
    steps = []
    for step in learn_digit_by_digit():
        report(f"{step.digit:5}  {step.longhold:8.1%}  {step.network:16.1%}")
        steps.append(step)
    plot_steps(steps, plot)
    say(f"Saved the plot as {plot}")


@app.command()
@one_message_on_error()
@reads_tables
def learn(
    model: ModelPath,
    data: AllData,
    conventions: Conventions,
    target: Target = None,
    drift: Annotated[bool, Option("--drift", help="Follow a right answer that changes.")] = False,
    method: Annotated[
        Method | None,
        Option(
            metavar="NAME",
            help=f"A model, or a remedy for the perceptron: {', '.join(Method)}.",
        ),
    ] = None,
    task: ChosenTask = None,
    class_weight: Annotated[
        list[str] | None,
        Option(metavar="balanced|LABEL=WEIGHT,...", help="How much each class matters."),
    ] = None,
    ignore: Ignore = None,
    category: Category = None,
    size: Size = None,
    encoder: EncoderName = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Learn the files on this Dask cluster.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option(metavar="X", help="Fail if the accuracy or r2 on a new file is below this."),
    ] = None,
    again: Again = False,
) -> None:
    """Create MODEL, or score each DATA with it and then learn that too."""
    from longhold.cli.learning import Terms, learn_files
    from longhold.cli.requests import Request

    request = Request(
        target, drift, task, size, ignore or [], category or [], method and method.value
    ).with_encoder(encoder)
    terms = Terms(class_weight or [], min_score, again, scheduler)
    learn_files(model, data, request, terms, conventions)


@app.command()
@one_message_on_error()
@reads_tables
def calibrate(
    model: ModelPath,
    data: AllData,
    conventions: Conventions,
    target: Target = None,
    task: ChosenTask = None,
    ignore: Ignore = None,
    category: Category = None,
    size: Size = None,
    encoder: EncoderName = None,
) -> None:
    """Create an empty MODEL, whose copies can learn apart and then merge."""
    from longhold.cli.creating import calibrate_files
    from longhold.cli.requests import Request

    request = Request(target, False, task, size, ignore or [], category or [])
    calibrate_files(model, data, request.with_encoder(encoder), conventions)


@app.command()
@one_message_on_error()
@reads_tables
def forget(
    model: ModelPath,
    data: AllData,
    conventions: Conventions,
    target: Target = None,
    again: Again = False,
) -> None:
    """Take the rows of each DATA back out of MODEL."""
    from longhold.cli.forgetting import forget_files

    forget_files(model, data, target, again, conventions)


@app.command()
@one_message_on_error()
def merge(
    out: Annotated[Path, Argument(metavar="OUT", help="The file to write.")],
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="OUT may be one of them.")],
    again: Again = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace OUT even if what it has learned is lost.")
    ] = False,
) -> None:
    """Write the model that would have learned the rows of every MODEL."""
    from longhold.cli.merging import merge_files

    merge_files(out, models, again=again, overwrite=overwrite)


@app.command()
@one_message_on_error()
@reads_tables
def predict(
    model: ModelPath,
    data: Data,
    conventions: Conventions,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to pass through, such as an ID.")
    ] = None,
    familiarity: Annotated[
        bool, Option("--familiarity", help="Add how like the learned rows each is, from 0 to 1.")
    ] = False,
) -> None:
    """Write CSV with a prediction and its confidence for each row of DATA."""
    from longhold.cli.predicting import predict_file

    predict_file(model, data, output, keep or [], conventions, with_familiarity=familiarity)


@app.command()
@one_message_on_error()
@reads_tables
def score(
    model: ModelPath,
    data: Data,
    conventions: Conventions,
    target: Target = None,
    as_json: AsJson = False,
) -> None:
    """Show how well MODEL does on DATA, without learning it."""
    from longhold.cli.scoring import score_file

    score_file(model, data, target, as_json, conventions)


@app.command()
@one_message_on_error()
def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe MODEL."""
    from longhold.cli.describing import describe_model

    describe_model(model, as_json)


@app.command()
@one_message_on_error()
@reads_tables
def compare(
    data: Data,
    conventions: Conventions,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict.")] = None,
    plot: Plot = Path("longhold-compare.png"),
    rows: Annotated[
        int | None,
        Option(min=100, help="The most rows to replay: by default 50,000, or 5,000 images."),
    ] = None,
    task: ChosenTask = None,
    ignore: Ignore = None,
    category: Category = None,
    size: Size = None,
) -> None:
    """Replay DATA through both modes and some baselines, and say which mode suits it."""
    from longhold.cli.comparing import compare_file
    from longhold.cli.requests import Request

    request = Request(target, False, task, size, ignore or [], category or [])
    compare_file(data, request, plot, rows, conventions)


@app.command()
@one_message_on_error()
def export(
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="FILE.onnx", help="The file to write.")],
) -> None:
    """Write MODEL as an ONNX graph, which predicts without Longhold."""
    if file.suffix.lower() != ".onnx":  # and so no model or table is overwritten by a slip
        raise ValueError(f"the file's name must end in .onnx, unlike {file}")
    from longhold.estimators import load
    from longhold.onnx import export

    export(load(model), file)
    say(f"Saved {file}")


@app.command()
@one_message_on_error()
def reproduce(
    name: Annotated[str, Argument(metavar="NAME", help="Such as table-5.2; or all.")],
    runs: Annotated[int | None, Option(min=1, help="By default, as many as the paper's.")] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Holds the data sets; else they are downloaded.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="For the JSON and the plots.")
    ] = Path("longhold-results"),
    workers: Annotated[int | None, Option(min=1, help="By default, one for each core.")] = None,
) -> None:
    """Rerun an experiment from the papers, and show it beside the published figures."""
    from longhold.cli.reproducing import reproduce_named

    reproduce_named(name, runs, data, output, workers)
