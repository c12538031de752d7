"""An expansion that begins with a pretrained encoder."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from longhold.codes import Code
from longhold.encoders import Encoder
from longhold.estimators.cells import Kind
from longhold.estimators.columns import Columns
from longhold.estimators.images import Images, are_images
from longhold.estimators.learner import Learner
from longhold.estimators.parts import Layout
from longhold.estimators.recipe import Recipe
from longhold.estimators.sample import Sample
from longhold.estimators.texts import Texts
from longhold.expansions import Projection
from longhold.readouts import ExactReadout, Readout
from longhold.records import record

_N_QUANTILES = 256
_FEW_ROWS = 50  # in a class, on average


@record
@dataclass(frozen=True)
class Embedding:
    """Embeddings all have length 1, so their projection needs no calibration, and no warm-up."""

    encoder: Encoder
    projection: Projection

    n_cells = 0

    @property
    def width(self) -> int:
        return self.projection.width

    def encode(self, rows: Any) -> Code:
        embeddings = self.encoder.embed(rows)
        return self.projection.encode(embeddings * math.sqrt(embeddings.shape[1]))


@record
@dataclass(frozen=True, kw_only=True)
class EmbeddingRecipe(Recipe):
    encoder: Encoder

    def build_expansion(self, layout: Layout, sample: Sample | None) -> Any:
        require_suitable(self.encoder, layout)
        n_columns = self.encoder.width
        normal = Sample(n_columns)
        quantiles = ndtri((np.arange(_N_QUANTILES) + 0.5) / _N_QUANTILES)
        normal.add(quantiles[:, None].repeat(n_columns, axis=1), np.ones(_N_QUANTILES))
        columns = Columns(None, (Kind.NUMBER,) * n_columns)
        plain = replace(self, expansion="projection")
        projection = Recipe.build_expansion(plain, columns, normal)
        assert isinstance(projection, Projection)
        return Embedding(self.encoder, projection)

    def build_readout(self, expansion: Any, n_outputs: int) -> Readout:
        readout = super().build_readout(expansion.projection, n_outputs)
        return (
            replace(readout, few_rows=_FEW_ROWS) if isinstance(readout, ExactReadout) else readout
        )


def require_suitable(encoder: Encoder, layout: Layout) -> None:
    if encoder.takes_images and layout != Images(3):
        raise ValueError(f"the encoder {encoder.name} reads grey or RGB images alone")
    if not encoder.takes_images and not isinstance(layout, Texts):
        raise ValueError(f"the encoder {encoder.name} reads text alone")


def encoder_of(learner: Learner) -> Encoder | None:
    return learner.expansion.encoder if isinstance(learner.expansion, Embedding) else None


def layout_for(X: Any) -> Layout:
    return Images.like(X) if are_images(X) else Texts.like(X)
