"""Frozen pretrained models that embed photographs or text. PyTorch is imported only on use."""

from longhold.encoders.encoder import Encoder

__all__ = ["Encoder"]
