"""Learn Dask arrays and data frames on a cluster."""

from typing import Any

from sklearn.base import clone

from longhold.estimators import Calibration, Estimator
from longhold.estimators.apart import Blank, merge_two, require_order_free
from longhold.estimators.merging import Mergeable
from longhold.extras import needs_extra

with needs_extra("dask"):
    import dask
    import dask.array as da
    from dask.delayed import Delayed

    from longhold.cluster import accumulate

Partition = tuple[Any, Any, Any]  # X, y and sample_weight


def fit(
    model: Mergeable, X: Any, y: Any, sample_weight: Any = None, *, client: Any = None
) -> Mergeable:
    """Teach `model` all the rows, on top of any that it has learned, and return it.

    A model without a calibration first gets the one that `model.fit` would choose, which takes a
    pass of its own. If anything fails, `model` is as it was.

    Parameters
    ----------
    model : Classifier or Regressor
        Without `drift`, since partial models must merge.
    X : Dask array or data frame
    y, sample_weight : Dask arrays or series
        Partitioned like `X`. Beside a data frame, each may be the name of one of its columns.
    client : distributed.Client, optional
        By default the current one, or without any, this process.
    """
    require_order_free(model)
    partitions = _partitions(X, y, sample_weight)
    start = model
    if not hasattr(model, "model_"):
        model._recipe()  # refuses bad settings now
        start = clone(model)
        start.calibrate(_calibration(start, partitions, client))
    learned: Any = accumulate(partitions, Blank.of(start), _learn, merge_two, client)
    if not learned.n_samples_seen_:
        raise ValueError("there are no rows with any weight, so there is nothing to learn")
    model.model_ = merge_two(start, learned).model_
    return model


def _partitions(X: Any, y: Any, sample_weight: Any) -> list[Delayed]:
    if not hasattr(X, "to_delayed"):
        raise ValueError(f"X must be a Dask array or data frame, not a {type(X).__name__}")
    if isinstance(X, da.Array):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
    columns = {"y": y, "sample_weight": sample_weight}
    named = [column for column in columns.values() if isinstance(column, str)]
    if absent := [name for name in named if name not in getattr(X, "columns", ())]:
        raise ValueError(f"X has no column {absent[0]!r}")
    blocks = _blocks(X, is_alone=all(it is None or isinstance(it, str) for it in columns.values()))
    others = [_blocks_like(X, column, name, len(blocks)) for name, column in columns.items()]
    return [dask.delayed(_split)(*parts) for parts in zip(blocks, *others, strict=True)]


def _blocks_like(X: Any, column: Any, name: str, count: int) -> list[Any]:
    if isinstance(column, str) or (column is None and name != "y"):
        return [column] * count
    if isinstance(X, da.Array) and column is not None and not hasattr(column, "divisions"):
        column = da.asarray(column)
        if abs(column.shape[0] - X.shape[0]) > 0:
            raise ValueError(f"X has {X.shape[0]} rows, but {name} has {column.shape[0]}")
        if column.shape[0] == X.shape[0]:  # and so both are known
            column = column.rechunk((X.chunks[0], *column.shape[1:]))
    if not hasattr(column, "to_delayed") or len(blocks := _blocks(column)) != count:
        raise ValueError(f"{name} must be a Dask array or series with the {count} partitions of X")
    return blocks


def _blocks(collection: Any, *, is_alone: bool = False) -> list[Delayed]:
    """Optimised apart, X and y would each repeat the work that they share, even a shuffle."""
    blocks = collection.to_delayed(optimize_graph=is_alone)
    return blocks if isinstance(blocks, list) else blocks.ravel().tolist()


def _split(X: Any, *columns: Any) -> Partition:
    named = [column for column in columns if isinstance(column, str)]
    y, sample_weight = (X[column] if isinstance(column, str) else column for column in columns)
    return X.drop(columns=named) if named else X, y, sample_weight


def _has_rows(partition: Partition) -> bool:
    X, y, sample_weight = partition
    return bool(X.shape[0] or len(y)) and (sample_weight is None or bool(sample_weight.any()))


def _calibration(model: Estimator[Any], partitions: list[Delayed], client: Any) -> Calibration:
    def survey(calibration: Calibration, partition: Partition) -> None:
        if _has_rows(partition):
            model._survey(calibration, partition[0], partition[2])

    return accumulate(partitions, Calibration, survey, Calibration.joined, client)


def _learn(model: Estimator[Any], partition: Partition) -> None:
    if _has_rows(partition):
        X, y, sample_weight = partition
        model.partial_fit(X, y, sample_weight=sample_weight)
