"""A pretrained model by name, and the proof that it is the same one each time."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from longhold.encoders.folders import IMAGE_SETTINGS, find_folder, fingerprint, read_settings
from longhold.records import record

MAX_SIDE = 1_024


@record
@dataclass(frozen=True)
class Encoder:
    """A frozen model that embeds photographs or text. Make one with `Encoder.open`.

    It holds no weights, only where they are and their digest.
    """

    name: str = field(compare=False)  # on the hub, or an absolute path
    revision: str | None = field(compare=False)  # the hub's commit
    digest: str
    takes_images: bool
    side: int | None = None

    @classmethod
    def open(cls, name: str | os.PathLike[str], *, side: int | None = None) -> "Encoder":
        """The model in a local folder, or else the one of that name on the Hugging Face hub.

        Images are resized to `side` pixels square, by default the size that it was trained on.
        """
        folder, revision = find_folder(os.fspath(name))
        takes_images = bool(read_settings(folder, IMAGE_SETTINGS))
        if side is not None and not (takes_images and 16 <= side <= MAX_SIDE):
            raise ValueError(f"side is for an encoder of images, and from 16 to {MAX_SIDE:,}")
        place = os.fspath(name if revision else folder)
        return cls(place, revision, fingerprint(folder), takes_images, side)

    @classmethod
    def of(cls, setting: "str | os.PathLike[str] | Encoder") -> "Encoder":
        return setting if isinstance(setting, Encoder) else cls.open(setting)

    @property
    def width(self) -> int:
        return self.embed([np.zeros((1, 1, 3))] if self.takes_images else [""]).shape[1]

    def embed(self, inputs: Any) -> np.ndarray:
        """One row of length 1 for each text, or each image as (height, width, channels)."""
        embeddings = _network(self.name, self.revision, self.digest).embed(inputs, self.side)
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-30)


@lru_cache(maxsize=2)
def _network(name: str, revision: str | None, digest: str) -> Any:
    from longhold.encoders.networks import load_network

    folder, _ = find_folder(name, revision)
    if fingerprint(folder) != digest:
        raise ValueError(
            f"the weights or settings of the encoder {name} differ from those that this model "
            "learned with, so its predictions would be wrong; restore them, or learn a new model"
        )
    return load_network(folder)
