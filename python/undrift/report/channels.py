"""The channels of a table: their colours, and when one takes over from another."""

from __future__ import annotations

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from itertools import pairwise

import numpy as np

from .field import Rows

COLOURS = ((1.0, 0.25, 1.0), (0.2, 1.0, 0.2), (0.1, 0.6, 1.0), (1.0, 0.7, 0.1))

_BINS = 200
_LEAST_BIN = 50  # rows
_PURE = 0.9  # leaves room for mislabelled rows
_MOST_CHANGES = 24  # more are channels that alternate, and are in effect simultaneous


def colours_for(count: int) -> Sequence[tuple[float, float, float]]:
    """One for each of that many layers of a picture: `COLOURS`, or else steps in hue."""
    if count <= len(COLOURS):
        return COLOURS[:count]
    return [hsv_to_rgb((5 / 6 + step / count) % 1, 0.85, 1) for step in range(count)]


def coloured_channels(rows: Rows) -> list[str]:
    """The labels that get one of `COLOURS` each; none if there is one channel, or too many."""
    if rows.channel is None:
        return []
    labels = np.unique(rows.channel[:: 1 + len(rows) // 5000].astype(str))
    return list(labels) if 1 < len(labels) <= len(COLOURS) else []


def channel_changes(rows: Rows) -> list[int]:
    """The first frame of each channel that is imaged after another."""
    if rows.channel is None or len(rows) < 2 * _LEAST_BIN:
        return []
    order = np.argsort(rows.frame, kind="stable")
    frame, channel = rows.frame[order], rows.channel_numbers()[order]
    edges = np.linspace(0, len(rows), min(_BINS, len(rows) // _LEAST_BIN) + 1).astype(int)
    pure = []
    for start, stop in pairwise(edges):
        counts = np.bincount(channel[start:stop])
        if counts.max() >= _PURE * (stop - start):
            pure.append((start, stop, counts.argmax()))
    changes = []
    for (start, _, old), (_, stop, new) in pairwise(pure):
        if old != new:
            between = channel[start:stop]
            lead = np.cumsum((between == old).astype(int) - (between == new))
            changes.append(int(frame[start + lead.argmax() + 1]))
    return changes if len(changes) <= _MOST_CHANGES else []
