"""Traces on disk: the drift file, and those of other programs."""

from __future__ import annotations

from pathlib import Path

from ..errors import InputError, os_errors
from ..trace import Trace
from ..whole_files import write_whole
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


def load_unless_in_pixels(path: Path) -> Trace | None:
    """None for Picasso's trace, which is in the pixels of whichever file it is put on."""
    return None if exchange.is_picasso(drift_file.read_text(path)) else load(path, None)


def compose(drift: Trace, format: str, export: exchange.Export) -> str:
    if format not in SUFFIXES:
        raise InputError(f"format is {format!r}; choose from {', '.join(SUFFIXES)}")
    if format == "picasso":
        return exchange.to_picasso(drift, export)
    if format == "thunderstorm":
        return exchange.to_thunderstorm(drift, export)
    return drift_file.compose(drift)


def save(drift: Trace, path: Path, format: str, export: exchange.Export, overwrite: bool) -> None:
    """Write the whole file or nothing."""
    text = compose(drift, format, export)
    with os_errors(f"write {path}"):
        taken = path.exists() and path.stat().st_size > 0
        if taken and not overwrite and not (format == "undrift" and _only_a_trace(path)):
            raise InputError(f"{path} exists; to replace it, give overwrite=True")
    write_whole(path, text)


def _only_a_trace(path: Path) -> bool:
    """A drift file from `correct` also holds the record of that run's other outputs."""
    return drift_file.is_one(path) and not drift_file.without_run(drift_file.read_text(path))[1]
