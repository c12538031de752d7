"""Find an encoder's files, in a local folder or on the Hugging Face hub, and fingerprint them."""

import hashlib
import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from longhold.extras import needs_extra

WEIGHTS = "model*.safetensors"
IMAGE_SETTINGS = "preprocessor_config.json"
POOLING_SETTINGS = "1_Pooling/config.json"
TEXT_SETTINGS = "sentence_bert_config.json"
# All that an embedding depends on. None of it is code, nor a pickle.
_FILES = (
    *(WEIGHTS, "config.json", IMAGE_SETTINGS, POOLING_SETTINGS, TEXT_SETTINGS),
    *("tokenizer*.json", "special_tokens_map.json", "vocab.*", "merges.txt", "*.model"),
)


def find_folder(name: str, revision: str | None = None) -> tuple[Path, str | None]:
    """The folder, and the hub's commit if it came from there. A cached copy needs no network."""
    if revision is None and Path(name).expanduser().is_dir():
        return Path(name).expanduser().resolve(), None
    if Path(name).is_absolute():
        raise ValueError(f"the encoder's folder {name} does not exist")
    with needs_extra("encoders"):
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import tqdm

    class SlowDownloadBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options, delay=1)  # a whole cached copy shows nothing

    download = partial(snapshot_download, name, allow_patterns=list(_FILES))
    # The cache only settles the commit. Another program may have fetched just some of its files.
    with suppress(OSError, ValueError):
        revision = revision or Path(download(local_files_only=True)).name
    try:
        folder = Path(download(revision=revision, tqdm_class=SlowDownloadBar))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ValueError(
            f"the encoder {name!r} is no folder here, and cannot be downloaded from the "
            f"Hugging Face hub ({type(error).__name__})"
        ) from error
    return folder, folder.name


def fingerprint(folder: Path) -> str:
    if not any(folder.glob(WEIGHTS)):
        raise ValueError(
            f"the encoder in {folder} has no model.safetensors; weights in other formats are not "
            "read, since they can run code"
        )
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _FILES for path in folder.glob(pattern)}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def read_settings(folder: Path, name: str) -> dict[str, Any]:
    """Empty if there is no such file."""
    return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
