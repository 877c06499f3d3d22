"""Text tables that are stored with gzip."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from ..errors import InputError

_GZIP = b"\x1f\x8b\x08"
_LEVEL = 6  # gzip's own default


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


@contextmanager
def reading(path: Path) -> Iterator[BufferedIOBase]:
    """The file's content, unpacked. Seeking backwards in it may be slow."""
    try:
        with gzip.open(path) if is_compressed(path) else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is cut off or damaged ({error})") from None


def writing(target: Path, like: Path) -> BufferedIOBase:
    """Packed if `like` is; without a date, so that the same input gives the same file."""
    return (
        gzip.GzipFile(target, "wb", _LEVEL, mtime=0) if is_compressed(like) else target.open("wb")
    )
