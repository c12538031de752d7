"""Run a pretrained network.

The last bits of a matrix product depend on its shape. So every input is padded into a batch whose
shape depends on that input alone, and its embedding is the same whatever it arrives with.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from longhold.encoders.folders import (
    IMAGE_SETTINGS,
    POOLING_SETTINGS,
    TEXT_SETTINGS,
    WEIGHTS,
    read_settings,
)
from longhold.expansions.resizing import white_of
from longhold.extras import needs_extra
from longhold.threads import slices

with needs_extra("encoders"):
    import torch
    import transformers
    from safetensors.torch import load_file

_USUAL_SIDE = 224
_MAX_TOKENS = 512
_MAX_CHARACTERS_PER_TOKEN = 64
_TOKEN_STEP = 8
_TOKENS_PER_BATCH = {"cpu": 128, "gpu": 8_192}
_TOKENS_PER_IMAGE = 256
# These would have Transformers fetch code or other weights.
_UNSAFE_SETTINGS = {"quantization_config", "transformers_weights", "auto_map"}


class Network:
    def __init__(self, folder: Path) -> None:
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.model = _load_model(folder).to(self.device).eval()
        self._tokens_per_batch = _TOKENS_PER_BATCH["cpu" if self.device == "cpu" else "gpu"]

    def _in_batches(self, items: Sequence[Any], n_tokens: int, *how: Any) -> np.ndarray:
        size, parts = max(1, self._tokens_per_batch // n_tokens), []
        for part in slices(len(items), size):
            batch = list(items[part])
            with torch.inference_mode():
                embeddings = self._embed_batch(batch + batch[:1] * (size - len(batch)), *how)
            parts.append(embeddings[: len(batch)].cpu().numpy().copy())  # frees the other tokens
        return np.concatenate(parts)

    def _embed_batch(self, batch: list[Any], length: int) -> torch.Tensor:
        raise NotImplementedError


class ImageNetwork(Network):
    """Sees the whole image, stretched to a square."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        settings = read_settings(folder, IMAGE_SETTINGS)
        self._mean = np.float32(settings.get("image_mean", 0.5))
        self._std = np.float32(settings.get("image_std", 0.5))
        size = settings.get("crop_size") or settings.get("size") or _USUAL_SIDE
        self.side = min(size.values()) if isinstance(size, dict) else size

    def embed(self, images: Sequence[np.ndarray], side: int | None) -> np.ndarray:
        return self._in_batches(images, _TOKENS_PER_IMAGE, side or self.side)

    def _embed_batch(self, batch: list[np.ndarray], length: int) -> torch.Tensor:
        pixels = (np.stack([_square(image, length) for image in batch]) - self._mean) / self._std
        tensor = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous().to(self.device)
        output = self.model(pixel_values=tensor)
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        # A classifier's checkpoint has no weights for the dense pooler that ViT's base model adds.
        pooled = None if self.model.lacks_pooler else getattr(output, "pooler_output", None)
        return states[:, 0] if pooled is None else pooled


class TextNetwork(Network):
    """Averages the tokens' states, unless the folder's settings ask for the first token's."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, config=self.model.config, trust_remote_code=False, local_files_only=True
        )
        pooling = read_settings(folder, POOLING_SETTINGS)
        self._takes_first = pooling.get("pooling_mode_cls_token")
        if pooling and not (self._takes_first or pooling.get("pooling_mode_mean_tokens")):
            raise ValueError(
                f"the encoder in {folder} pools by neither its mean nor its first token"
            )
        longest = read_settings(folder, TEXT_SETTINGS).get("max_seq_length", _MAX_TOKENS)
        self._longest = min(longest, self._tokenizer.model_max_length, _MAX_TOKENS)

    def embed(self, texts: Sequence[str], side: None) -> np.ndarray:
        starts = [text[: self._longest * _MAX_CHARACTERS_PER_TOKEN] for text in texts]
        tokens = self._tokenizer(starts, truncation=True, max_length=self._longest)["input_ids"]
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            padded = max(1, -(-len(ids) // _TOKEN_STEP)) * _TOKEN_STEP
            rows_by_length[min(padded, self._longest)].append(row)
        parts = [
            self._in_batches([tokens[row] for row in rows], length, length)
            for length, rows in rows_by_length.items()
        ]
        return np.concatenate(parts)[np.concatenate([*rows_by_length.values()]).argsort()]

    def _embed_batch(self, batch: list[list[int]], length: int) -> torch.Tensor:
        padding = [self._tokenizer.pad_token_id or 0] * length
        ids = torch.tensor([(row + padding)[:length] for row in batch], device=self.device)
        lengths = torch.tensor([[max(len(row), 1)] for row in batch], device=self.device)
        mask = torch.arange(length, device=self.device) < lengths
        # A bias, since Transformers drops a plain mask that hides nothing, and takes another path.
        bias = torch.where(mask, 0.0, torch.finfo(torch.float32).min)[:, None, None]
        states = self.model(input_ids=ids, attention_mask=bias).last_hidden_state
        return states[:, 0] if self._takes_first else (states * mask[..., None]).sum(1) / lengths


def load_network(folder: Path) -> ImageNetwork | TextNetwork:
    return (ImageNetwork if read_settings(folder, IMAGE_SETTINGS) else TextNetwork)(folder)


def _load_model(folder: Path) -> Any:
    """Only Transformers' own classes are built, and only from plain settings and arrays."""
    settings = read_settings(folder, "config.json")
    kind = settings.get("model_type")
    if kind not in transformers.CONFIG_MAPPING or _UNSAFE_SETTINGS & set(settings):
        raise ValueError(
            f"the encoder in {folder} is quantised, brings code of its own, or is of a type that "
            f"Transformers does not know ({kind!r})"
        )
    config = transformers.CONFIG_MAPPING[kind](**_without_implementations(settings))
    weights: dict[str, torch.Tensor] = {}
    for path in folder.glob(WEIGHTS):
        weights |= load_file(path)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # it would list the weights of an unused head
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.MODEL_MAPPING[type(config)].from_pretrained(
            None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
        raise ValueError(f"the encoder in {folder} has no weights for {missing[0]}")
    model.lacks_pooler = bool(report["missing_keys"])
    return model


def _without_implementations(settings: Any) -> Any:
    """A setting such as `attn_implementation` may name a kernel to download and run."""
    if not isinstance(settings, dict):
        return settings
    return {
        name: _without_implementations(value)
        for name, value in settings.items()
        if "implementation" not in name and "kernel_config" not in name
    }


def _square(image: np.ndarray, side: int) -> np.ndarray:
    """(height, width, 1 or 3) -> (side, side, 3), from 0 to 1."""
    levels = np.rint(np.clip(image / white_of(image[None]), 0, 1) * 255).astype(np.uint8)
    picture = Image.fromarray(np.repeat(levels, 3 // image.shape[2], axis=2))
    return np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC), np.float32) / 255
