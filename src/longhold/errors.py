"""The errors that callers may want to tell apart."""


class RowError(ValueError):
    """A problem in one row, counted from 0. The command line renumbers it for the file."""

    def __init__(self, problem: str, row: int, column: str | int | None = None) -> None:
        super().__init__(problem, row, column)
        self.problem, self.row, self.column = problem, int(row), column

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column!r}"
        return f"row {self.row}{column}: {self.problem}"


class DivergenceError(ValueError):
    """Gradient descent overshot without end. The model is as it was before the call."""
