"""Write a file so that nobody ever sees half of it, and let its writers take turns."""

import errno
import glob
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

_TOKEN_BYTES = 4


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft beside `path`, which takes its place if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return

    target = _writable(path)
    draft = _beside(target, f"{secrets.token_hex(_TOKEN_BYTES)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    _flush_folder(target.parent)


@contextmanager
def sole_writer(path: Path, on_wait: Callable[[], object]) -> Iterator[None]:
    """Wait for the turn to update `path`. The system ends a killed writer's turn."""
    target = _writable(path)
    lock = FileLock(_beside(target, "lock"))
    try:
        turn = lock.acquire(timeout=1)
    except Timeout:
        on_wait()
        turn = lock.acquire()
    with turn:
        drafts = f".{glob.escape(target.name)}.{'[0-9a-f]' * 2 * _TOKEN_BYTES}.tmp"
        for abandoned in target.parent.glob(drafts):  # or each kill would leave the disk fuller
            abandoned.unlink(missing_ok=True)
        yield


def _writable(path: Path) -> Path:
    """The file that `path` leads to, through any links."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not os.access(target, os.W_OK):  # which a rename would not heed
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    return target


def _beside(target: Path, ending: str) -> Path:
    return target.parent / f".{target.name}.{ending}"


def _copy_permissions(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    if hasattr(os, "chown"):
        with suppress(OSError):  # only root may, and a job run as root must not lock the owner out
            os.chown(new, old.stat().st_uid, old.stat().st_gid)


def _flush_folder(folder: Path) -> None:
    """Make a rename outlast a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
