"""The Kalman gain of a layer: the identity, less a part of low rank."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from longhold.torch.spectra import Spectrum
from longhold.torch.tensors import precise

_IS_X86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
_HAS_ONEDNN = _IS_X86 and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_LEAST_FOR_ONEDNN = 1_000_000  # multiplications; below this, its call costs more than it saves


class Gain:
    """`inverse(I + H / noise)`, which is `rest * I - directions @ weighted` for each group.

    It multiplies the matrix that has `parts` side by side: a weight, a bias, or both.
    """

    def __init__(self, information: Spectrum, noise: float, parts: Sequence[Tensor]) -> None:
        factor, level = information.factor, noise + information.floor
        self._rest = noise / level
        weighted = factor * self._rest / (level + factor.square().sum(2, keepdim=True))
        widths, like = [part[0].numel() for part in parts], precise(parts[0][0])
        self._directions = [piece.to(like).contiguous() for piece in factor.mT.split(widths, 1)]
        self._weighted = [piece.to(like).contiguous() for piece in weighted.split(widths, 2)]
        self._suits_onednn = (
            _HAS_ONEDNN
            and (like.device.type, like.dtype, len(factor)) == ("cpu", torch.float32, 1)
            and parts[0].numel() * factor.shape[1] >= _LEAST_FOR_ONEDNN
        )

    def apply_(self, parts: Sequence[Any]) -> None:
        copies = [precise(part).contiguous() for part in parts]
        blocks = [
            copy.view(len(directions), -1, directions.shape[1])
            for copy, directions in zip(copies, self._directions, strict=True)
        ]
        along = self._product(blocks[0], self._directions[0])
        if len(blocks) == 2:
            along.addcmul_(blocks[1], self._directions[1])
        for block, weighted in zip(blocks, self._weighted, strict=True):
            if self._suits_onednn and block is blocks[0]:
                if self._rest != 1:
                    block.mul_(self._rest)
                block.sub_(self._product(along, weighted))
            else:
                block.baddbmm_(along, weighted, beta=self._rest, alpha=-1)
        for part, copy in zip(parts, copies, strict=True):
            if copy is not part:
                part.copy_(copy)

    def _product(self, left: Tensor, right: Tensor) -> Tensor:
        """Autocast leaves both of these calls alone."""
        if self._suits_onednn:
            # Twice as fast as `bmm` on AMD processors. The public `to_mkldnn` would add two copies.
            return torch.ops.mkldnn._linear_pointwise(left, right[0].T, None, "none", [], "")
        return torch.bmm(left, right, out=left.new_empty(0))
