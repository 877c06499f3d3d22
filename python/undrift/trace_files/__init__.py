"""Traces on disk: the drift file, and those of other programs."""

from __future__ import annotations

import uuid
from pathlib import Path

from ..errors import InputError, os_errors
from ..trace import Trace
from . import drift_file, exchange

SUFFIXES = {"undrift": ".csv", "picasso": ".txt", "thunderstorm": ".json"}


def load(path: Path, pixel_size: float | None) -> Trace:
    """Read a drift file or one of Picasso's, told apart by content."""
    text = drift_file.read_text(path)
    try:
        if exchange.is_picasso(text):
            return exchange.from_picasso(text, pixel_size)
        return drift_file.parse(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_unless_in_pixels(path: Path, pixel_size: float | None) -> Trace | None:
    """None for Picasso's trace while the size of its pixels is unknown."""
    unknown = pixel_size is None and exchange.is_picasso(drift_file.read_text(path))
    return None if unknown else load(path, pixel_size)


def save(
    drift: Trace,
    path: Path,
    format: str,
    pixel_size: float | None,
    frame_count: int | None,
    overwrite: bool,
) -> None:
    """Write the whole file or nothing."""
    if format not in SUFFIXES:
        raise InputError(f"format is {format!r}; choose from {', '.join(SUFFIXES)}")
    with os_errors(f"write {path}"):
        taken = path.exists() and path.stat().st_size > 0
        if taken and not overwrite and not (format == "undrift" and drift_file.is_one(path)):
            raise InputError(f"{path} exists; to replace it, give --overwrite (overwrite=True)")
    if format == "picasso":
        text = exchange.to_picasso(drift, pixel_size, frame_count)
    elif format == "thunderstorm":
        text = exchange.to_thunderstorm(drift, frame_count)
    else:
        text = drift_file.compose(drift)
    write_whole(path, text)


def write_whole(path: Path, text: str) -> None:
    """Write under another name first, so that nobody sees half of the file."""
    draft = path.parent / f".undrift-{uuid.uuid4().hex}.part"
    with os_errors(f"write {path}"):
        try:
            draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
