"""The report's text."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..trace import Trace
from ..version import __version__

_CAUSES = {
    "bad_position": "with a bad position",
    "bad_precision": "with a bad precision",
    "excluded": "in excluded regions",
    "spots": "in beads or hot pixels",
    "edge": "at the edge of the field",
}
_MOST_JUMPS = 6


def wrapped(text: str, width: int, most_lines: int) -> list[str]:
    """Lines that any font file and any output format can take."""
    printable = "".join(c if c.isprintable() or c.isspace() else "\ufffd" for c in text)
    lines = textwrap.wrap(printable, width)
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], "…"]


def summary(drift: Trace) -> str:
    """The size of the drift and of its error."""
    text = f"Range {_per_axis(np.ptp(drift.values, axis=0))}"
    if np.isfinite(drift.stderr).all() and drift.stderr.any():
        text += f"; standard error {_per_axis(np.sqrt(np.mean(drift.stderr**2, axis=0)))}"
    return f"{text} ({', '.join('xyz'[: drift.values.shape[1]])})."


def facts(drift: Trace, rows: int) -> dict[str, str]:
    """What went in, what was left out and how the trace was made, by heading."""
    data = f"{_count(rows, 'localization')} in {_count(len(drift.frames), 'frame')}"
    if drift.precision is not None and np.isfinite(drift.precision).all():
        data += f"; precision {_per_axis(drift.precision)}"
    left_out = [
        f"{count:,} {_CAUSES.get(cause, cause)}"
        for cause, count in asdict(drift.left_out).items()
        if count
    ]
    spots = [
        f"{_count(count, kind)} {'used' if used else 'left out'}"
        for (kind, used), count in Counter((spot.kind, spot.used) for spot in drift.spots).items()
    ]
    jumps = [f"frame {j.frame:,} ({_per_axis(j.size)})" for j in drift.jumps[:_MOST_JUMPS]]
    if len(drift.jumps) > _MOST_JUMPS:
        jumps.append(f"{len(drift.jumps) - _MOST_JUMPS:,} more")
    entries = {
        "Data": data,
        "Left out": "; ".join(left_out) or "nothing",
        "Spots": "; ".join(spots),
        "Jumps": "; ".join(jumps) or "none",
        "Method": f"{drift.method}, undrift {__version__}",
        "Settings": _setting(drift.settings) or "none",
    }
    return {heading: text for heading, text in entries.items() if text}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _number(value: float) -> str:
    return f"{value:.0f}" if 99.5 < abs(value) < 1e9 else f"{value:.3g}"


def _per_axis(values: Any) -> str:
    return ", ".join(_number(value).replace("-", "−") for value in values) + " nm"


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        given = {name: item for name, item in value.items() if item is not None}
        return ", ".join(f"{name}={_setting(item)}" for name, item in given.items())
    if isinstance(value, tuple):
        return f"({'; '.join(map(_setting, value))})"
    return _number(value) if isinstance(value, float) else str(value)
