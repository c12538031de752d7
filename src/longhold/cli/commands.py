"""The commands' arguments. Each imports its work only when it runs, to keep `--help` quick."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from longhold.cli.terminal import one_message_on_error, report, say

if TYPE_CHECKING:
    from longhold.files.tables import Conventions

app = typer.Typer(
    help="Learn from data that arrives over time, without forgetting and without keeping it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Method(StrEnum):
    DEFAULT = "default"
    FEL = "fel"
    FEATURE_SIGN = "feature-sign"
    ENSEMBLE = "ensemble"
    MLP = "mlp"
    REHEARSAL_BUFFER = "rehearsal-buffer"
    SWEEP_REHEARSAL = "sweep-rehearsal"
    PSEUDOREHEARSAL = "pseudorehearsal"
    DUAL_NETWORKS = "dual-networks"
    DUAL_WEIGHTS = "dual-weights"
    SHARPENING = "sharpening"
    TRACE = "trace"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"


_DATA = (
    "A table (CSV, Excel, Parquet or JSON Lines), - for standard input, or a folder with a "
    "subfolder of images per class."
)
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="The model file.")]
Data = Annotated[Path, Argument(metavar="DATA", help=_DATA)]
AllData = Annotated[list[Path], Argument(metavar="DATA...", help=_DATA)]
Target = Annotated[
    str | None, Option(metavar="COL", help="The column to predict. It is remembered.")
]
ChosenTask = Annotated[Task | None, Option(help="By default, the target's values decide.")]
Ignore = Annotated[list[str] | None, Option(metavar="COL", help="A column to leave out.")]
Category = Annotated[
    list[str] | None, Option(metavar="COL", help="A column of codes that look like numbers.")
]
Size = Annotated[int | None, Option(help="The width of the code; about 4,096 by default.")]
EncoderName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="A pretrained model that embeds the images or the text: a folder, or a name on the "
        "Hugging Face hub. It is remembered.",
    ),
]
Again = Annotated[bool, Option("--again", help="Count rows even if they have been counted before.")]
Plot = Annotated[Path, Option("--plot", "-o", help="Where to save the plot.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of text files.")]
Decimal = Annotated[
    DecimalMark | None, Option(help="The decimal mark, where a file leaves it in doubt.")
]
Dates = Annotated[
    DateOrder | None, Option(help="Day or month first, where a file leaves it in doubt.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]


@app.command()
def demo(plot: Plot = Path("longhold-demo.png")) -> None:
    """Show digits class by class to Longhold and to an ordinary network."""
    say("Learning handwritten digits, one class at a time. A first run also compiles.")
    from longhold.experiments.demo import learn_digit_by_digit, plot_steps

    with one_message_on_error():
        report("Accuracy on all the digits shown so far:")
        report("digit  Longhold  ordinary network")
        steps = []
        for step in learn_digit_by_digit():
            report(f"{step.digit:5}  {step.longhold:8.1%}  {step.network:16.1%}")
            steps.append(step)
        plot_steps(steps, plot)
        say(f"Saved the plot as {plot}")


@app.command()
def learn(
    model: ModelPath,
    data: AllData,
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
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Create MODEL, or score each DATA with it and then learn that too."""
    from longhold.cli.creating import Request
    from longhold.cli.learning import Terms, learn_files

    with one_message_on_error():
        request = Request(
            target, drift, task, size, ignore or [], category or [], method and method.value
        ).with_encoder(encoder)
        terms = Terms(class_weight or [], min_score, again, scheduler)
        learn_files(model, data, request, terms, _conventions(encoding, decimal, date_order, sheet))


@app.command()
def calibrate(
    model: ModelPath,
    data: AllData,
    target: Target = None,
    task: ChosenTask = None,
    ignore: Ignore = None,
    category: Category = None,
    size: Size = None,
    encoder: EncoderName = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Create an empty MODEL, whose copies can learn apart and then merge."""
    from longhold.cli.creating import Request, calibrate_files

    with one_message_on_error():
        request = Request(target, False, task, size, ignore or [], category or []).with_encoder(
            encoder
        )
        calibrate_files(model, data, request, _conventions(encoding, decimal, date_order, sheet))


@app.command()
def forget(
    model: ModelPath,
    data: AllData,
    target: Target = None,
    again: Again = False,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Take the rows of each DATA back out of MODEL."""
    from longhold.cli.forgetting import forget_files

    with one_message_on_error():
        forget_files(model, data, target, again, _conventions(encoding, decimal, date_order, sheet))


@app.command()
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

    with one_message_on_error():
        merge_files(out, models, again=again, overwrite=overwrite)


@app.command()
def predict(
    model: ModelPath,
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to pass through, such as an ID.")
    ] = None,
    familiarity: Annotated[
        bool, Option("--familiarity", help="Add how like the learned rows each is, from 0 to 1.")
    ] = False,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Write CSV with a prediction and its confidence for each row of DATA."""
    from longhold.cli.predicting import predict_file

    with one_message_on_error():
        conventions = _conventions(encoding, decimal, date_order, sheet)
        predict_file(model, data, output, keep or [], conventions, with_familiarity=familiarity)


@app.command()
def score(
    model: ModelPath,
    data: Data,
    target: Target = None,
    as_json: AsJson = False,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Show how well MODEL does on DATA, without learning it."""
    from longhold.cli.scoring import score_file

    with one_message_on_error():
        score_file(model, data, target, as_json, _conventions(encoding, decimal, date_order, sheet))


@app.command()
def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe MODEL."""
    from longhold.cli.describing import describe_model

    with one_message_on_error():
        describe_model(model, as_json)


@app.command()
def compare(
    data: Data,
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
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    date_order: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Replay DATA through both modes and some baselines, and say which mode suits it."""
    from longhold.cli.comparing import compare_file
    from longhold.cli.creating import Request

    with one_message_on_error():
        request = Request(target, False, task, size, ignore or [], category or [])
        compare_file(data, request, plot, rows, _conventions(encoding, decimal, date_order, sheet))


@app.command()
def export(
    model: ModelPath,
    file: Annotated[Path, Argument(metavar="FILE.onnx", help="The file to write.")],
) -> None:
    """Write MODEL as an ONNX graph, which predicts without Longhold."""
    with one_message_on_error():
        if file.suffix.lower() != ".onnx":  # and so no model or table is overwritten by a slip
            raise ValueError(f"the file's name must end in .onnx, unlike {file}")
        from longhold.estimators import load
        from longhold.onnx import export

        export(load(model), file)
        say(f"Saved {file}")


@app.command()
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

    with one_message_on_error():
        reproduce_named(name, runs, data, output, workers)


def _conventions(
    encoding: str, decimal: str | None, date_order: str | None, sheet: str | None
) -> "Conventions":
    from longhold.files.tables import Conventions

    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known encoding") from None
    mark = decimal and {"point": ".", "comma": ","}[decimal]
    return Conventions(encoding, mark, date_order, sheet)
