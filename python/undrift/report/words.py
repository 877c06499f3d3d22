"""The report's text."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..deformation import Deformation
from ..trace import CameraMark, Trace, length_text, seconds_text
from ..version import __version__
from .resolution import Resolution
from .time_axis import moment_text
from .trace import measured_axes

_CAUSES = {
    "bad_position": "with a bad position",
    "bad_precision": "with a bad precision",
    "excluded": "filtered out or in excluded regions",
    "spots": "in beads or hot pixels",
    "edge": "at the edge of the field",
    "travelling": "of molecules that travel",
}
_MOST_JUMPS = 6
_MOST_REGIONS = 4
MOTIONS = {
    "similarity": "rotation and a change of scale",
    "affine": "an affine deformation",
    "field": "a smooth field of deformation",
}


def wrapped(text: str, width: int, most_lines: int) -> list[str]:
    """Lines that any font file and any output format can take."""
    printable = "".join(c if c.isprintable() or c.isspace() else "\ufffd" for c in text)
    lines = textwrap.wrap(printable, width)
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], "…"]


def summary(drift: Trace) -> str:
    """The size of the drift and of its error."""
    parts = [f"range {drift_range(drift)}"] if drift.values.any() else []
    error = drift.quoted_error
    if error and not any(str(error) in reason for reason in drift.reasons):
        parts.append(f"standard error {error}")
    if drift.blind_z:
        parts.append("z is not corrected")
    text = "; ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def drift_range(drift: Trace) -> str:
    spans = np.ptp(drift.values, axis=0)[: measured_axes(drift)]
    return listed([f"{length_text(span)} nm in {'xyz'[axis]}" for axis, span in enumerate(spans)])


def resolution_text(nm: float) -> str:
    """Two digits, or whole nanometres: the crossing is not known better."""
    return f"{nm:,.0f} nm" if nm >= 9.95 else f"{nm:.2g} nm"


def share_text(mark: CameraMark) -> str:
    percent = 100 * mark.share
    return f"{percent:.0f}%" if percent >= 9.95 else f"{percent:.2g}%"


def extent_text(mark: CameraMark) -> str:
    if mark.kind == "rim":
        return f"which may hide {share_text(mark)} of the drift"
    return f"{share_text(mark)} of the localizations"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def facts(
    drift: Trace, rows: int, changes: Sequence[int], resolution: Resolution
) -> dict[str, str]:
    """What went in, what was left out and how the trace was made, by heading."""
    data = f"{counted(rows, 'localization')} in {duration(drift)}"
    if drift.precision is not None and np.isfinite(drift.precision).all():
        data += f"; precision {per_axis(drift.precision)} nm"
    left_out = [
        f"{count:,} {_CAUSES.get(cause, cause)}"
        for cause, count in asdict(drift.left_out).items()
        if count
    ]
    spots = [
        f"{counted(count, kind)} {'used' if used else 'left out'}"
        for (kind, used), count in Counter((spot.kind, spot.used) for spot in drift.spots).items()
    ]
    jumps = [
        f"{moment_text(drift, j.frame)} ({per_axis(j.size)} nm)" for j in drift.jumps[:_MOST_JUMPS]
    ]
    if len(drift.jumps) > _MOST_JUMPS:
        jumps.append(f"{len(drift.jumps) - _MOST_JUMPS:,} more")
    marks = [
        f"{mark.kind}{f' on a grid of {length_text(mark.pitch)} nm' if mark.pitch else ''}, "
        f"{extent_text(mark)}"
        for mark in drift.camera_marks
    ]
    ties = [
        f"{_moments(drift, tie.between)} by {tie.kind}, to {per_axis(tie.stderr)} nm"
        for tie in drift.channel_ties
        if tie.used
    ]
    entries = {
        "Data": data,
        "Left out": "; ".join(left_out) or "nothing",
        "Spots": "; ".join(spots),
        "Camera": "; ".join(marks),
        "Channels": f"a new one begins at {_moments(drift, changes)}" if changes else "",
        "Ties": "; ".join(ties),
        "Shape": _shape(drift),
        "Jumps": "; ".join(jumps) or "none",
        "Method": f"{drift.method}; report by undrift {__version__}",
        "Settings": _setting(drift.settings) or "none",
        "Resolution": f"{resolution.procedure} {resolution.why_none}".strip(),
    }
    return {heading: text for heading, text in entries.items() if text}


def duration(drift: Trace) -> str:
    if drift.times is None or drift.has_frames:
        return counted(len(drift.frames), "frame")
    return seconds_text(drift.times[-1] - drift.times[0])


def _moments(drift: Trace, frames: Sequence[int]) -> str:
    if drift.has_frames and len(frames) > 1:
        return f"frames {listed([f'{frame:,}' for frame in frames])}"
    return listed([moment_text(drift, frame) for frame in frames])


def deformation_range(deformation: Deformation) -> str:
    turn, scale = np.ptp(deformation.rotation), 100 * np.ptp(deformation.expansion)
    if not (turn or scale):
        return "on average, the field neither turned nor changed its scale"
    return f"the mean rotation spanned {turn:.2g}° and the mean scale {scale:.2g}%"


def _shape(drift: Trace) -> str:
    parts = []
    if deformation := drift.deformation:
        parts.append(f"{MOTIONS[drift.model]} removed: {deformation_range(deformation)}")
    if any(drift.unremoved_motion):
        parts.append(f"{per_axis(drift.unremoved_motion)} nm of motion seen but not removed")
    parts += [
        "loose at x = {0:,.0f} to {2:,.0f} nm, y = {1:,.0f} to {3:,.0f} nm".format(*box)
        for box in drift.loose_regions[:_MOST_REGIONS]
    ]
    if len(drift.loose_regions) > _MOST_REGIONS:
        parts.append(f"{len(drift.loose_regions) - _MOST_REGIONS:,} more")
    return "; ".join(parts)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def per_axis(values: Any) -> str:
    return ", ".join(length_text(value).replace("-", "−") for value in values)


def _setting(value: Any) -> str:
    if isinstance(value, Mapping):
        given = {name: item for name, item in value.items() if item is not None}
        return ", ".join(f"{name}={_setting(item)}" for name, item in given.items())
    if isinstance(value, tuple):
        return f"({'; '.join(map(_setting, value))})"
    return length_text(value) if isinstance(value, float) else str(value)
