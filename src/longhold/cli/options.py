"""The arguments and options that commands share, and their choices."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from longhold.files.conventions import Conventions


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


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_conventions`, in place of its parameter `conventions`."""
    own, shared = dict(signature(command).parameters), signature(_conventions).parameters
    del own["conventions"]

    @wraps(command)
    def run(**options: Any) -> None:
        conventions = _conventions(**{name: options.pop(name) for name in shared})
        command(conventions=conventions, **options)

    vars(run)["__signature__"] = Signature([*own.values(), *shared.values()])
    return run


def _conventions(
    encoding: Annotated[str, Option(metavar="NAME", help="The encoding of text files.")] = "utf-8",
    decimal: Annotated[
        DecimalMark | None, Option(help="The decimal mark, where a file leaves it in doubt.")
    ] = None,
    date_order: Annotated[
        DateOrder | None, Option(help="Day or month first, where a file leaves it in doubt.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> Conventions:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known encoding") from None
    mark = decimal and {"point": ".", "comma": ","}[decimal]
    return Conventions(encoding, mark, date_order, sheet)
