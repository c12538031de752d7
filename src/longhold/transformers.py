"""The expansions and encoders as scikit-learn transformers."""

import os
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from longhold.codes import Code
from longhold.encoders import Encoder
from longhold.estimators import Calibration, Regressor
from longhold.estimators.columns import Columns
from longhold.estimators.embedding import layout_for, require_suitable
from longhold.estimators.weights import read_weights
from longhold.threads import slices

__all__ = ["Embedder", "Expander"]

_ROWS_AT_ONCE = 2_048


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def _remember(self, layout: Any) -> None:
        self.layout_ = layout
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
        if isinstance(layout, Columns):
            self.n_features_in_ = layout.n_inputs
            if layout.names is not None:
                self.feature_names_in_ = np.array(layout.names, object)

    def _parts(self, X: Any) -> Any:
        check_is_fitted(self)
        rows = self.layout_.read(X)
        return (rows[part] for part in slices(len(rows), _ROWS_AT_ONCE))


class Expander(_Transformer):
    """Gives the code that a `Classifier` with these settings would learn from.

    Parameters
    ----------
    expansion : {"auto", "tiles", "filters", "projection"}
    size : int, optional
    sparse_output : bool
        Whether tiles give a sparse matrix. The other codes are always arrays.
    random_state : int

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn.pipeline import make_pipeline
    >>> X, y = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    >>> model = make_pipeline(Expander(size=1024), RidgeClassifier()).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.95
    True
    """

    def __init__(
        self,
        expansion: str = "auto",
        *,
        size: int | None = None,
        sparse_output: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.expansion = expansion
        self.size = size
        self.sparse_output = sparse_output
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Calibrate on `X`."""
        settings = Regressor(
            expansion=self.expansion, size=self.size, random_state=self.random_state
        )
        calibration = Calibration()
        if not read_weights(sample_weight, len(calibration.add(X, sample_weight))).any():
            raise ValueError("every sample weight is zero, so there is nothing to calibrate on")
        layout, self.expansion_ = calibration.parts(settings._recipe())
        self._remember(layout)
        self._n_features_out = self.expansion_.width
        return self

    def transform(self, X: Any) -> Any:
        """(rows, width) float32."""
        codes = [self.expansion_.encode(rows) for rows in self._parts(X)]
        if self.sparse_output and self.expansion_.n_cells:
            return sparse.vstack([_to_sparse(code) for code in codes], format="csr")
        return np.concatenate([code.to_array().astype(np.float32) for code in codes])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = Regressor().__sklearn_tags__().input_tags
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Embedder(_Transformer):
    """Gives a frozen pretrained model's embeddings of photographs or text, each of length 1.

    Parameters
    ----------
    encoder : str, path or Encoder
        Its name on the Hugging Face hub, or its folder.
    """

    def __init__(self, encoder: str | os.PathLike[str] | Encoder) -> None:
        self.encoder = encoder

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learns nothing but the names of the columns."""
        encoder, layout = Encoder.of(self.encoder), layout_for(X)
        require_suitable(encoder, layout)
        self._remember(layout)
        self.encoder_, self._n_features_out = encoder, encoder.width
        return self

    def transform(self, X: Any) -> np.ndarray:
        """(rows, width) float32."""
        return np.concatenate([self.encoder_.embed(rows) for rows in self._parts(X)])


def _to_sparse(code: Code) -> sparse.csr_array:
    return sparse.hstack([code.sparse_cells(), sparse.csr_array(code.dense)], format="csr")
