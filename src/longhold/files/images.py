"""Folders of images, with one subfolder per class."""

import hashlib
import os
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from longhold.threads import for_each_slice

MAX_PIXELS = 120_000_000
_TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels"
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".ppm",
    ".pgm",
}
LARGEST_SIDE = 128  # four times what the filters see
_IMAGES_PER_TASK = 32


class ImageFolder:
    def __init__(self, root: Path, largest_side: int = LARGEST_SIDE) -> None:
        self.root, self._largest_side = root, largest_side
        self.images: list[str] = []  # relative to the root
        self.other_files: list[str] = []
        for folder, subfolders, names in os.walk(root, onerror=_raise, followlinks=True):
            visible = filter(_is_visible, subfolders)
            subfolders[:] = sorted(name for name in visible if not _leads_back(Path(folder, name)))
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
            for name in sorted(filter(_is_visible, names)):
                is_image = name[name.rfind(".") :].lower() in _SUFFIXES
                (self.images if is_image else self.other_files).append(prefix + name)
        if not self.images:
            raise ValueError(f"the folder holds no images ({', '.join(sorted(_SUFFIXES))})")

    def digests(self, names: list[str]) -> np.ndarray:
        """Of each file's bytes, as (images, 2) numbers that a float can hold."""
        digests = []
        for name in names:
            with (self.root / name).open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").digest()[:8])
        return np.frombuffer(b"".join(digests), "<u4").reshape(-1, 2)

    def read(self, names: list[str]) -> list[np.ndarray]:
        images = [np.empty(0)] * len(names)

        def read_part(part: slice) -> None:
            images[part] = [self._read_one(name) for name in names[part]]

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # MAX_PIXELS rules
            for_each_slice(read_part, len(names), _IMAGES_PER_TASK)
        return images

    def _read_one(self, name: str) -> np.ndarray:
        try:
            return read_image(f"{self.root}/{name}", self._largest_side)
        except Image.DecompressionBombError:
            raise ValueError(f"cannot read the image {name}: {_TOO_LARGE}") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"cannot read the image {name}: {error}") from None


def read_image(path: str, largest_side: int = LARGEST_SIDE) -> np.ndarray:
    """The image upright, as grey or RGB, and no larger than is useful."""
    with Image.open(path, formats=_FORMATS) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(_TOO_LARGE)
        file.draft(None, (largest_side, largest_side))
        ImageOps.exif_transpose(file, in_place=True)
        image = _grey_or_rgb(file)
        if max(image.size) > largest_side:
            size = min(image.width, largest_side), min(image.height, largest_side)
            image = image.resize(size, Image.Resampling.BOX)
        return np.asarray(image)


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting to 8 bits would clip these
        return image.convert("F")
    if image.has_transparency_data:  # on grey, both black and white drawings stay visible
        backdrop = Image.new("RGB", image.size, "grey")
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        backdrop.paste(image, mask=image)
        return backdrop
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "Thumbs.db", "desktop.ini")


def _leads_back(folder: Path) -> bool:
    """Whether this is a link to a folder above it, whose images would be found again and again."""
    return folder.is_symlink() and any(map(folder.samefile, folder.absolute().parents))


def _raise(error: OSError) -> None:
    raise error
