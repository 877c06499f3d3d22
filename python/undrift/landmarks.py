"""A few rows by which a trace knows its table again.

Unlike a digest of the file, they survive a filter, a spreadsheet and a change of format, and they
show what was done to the rows on the way.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from .localizations import Localizations
from .origin import Landmark, Origin
from .trace import Trace

_USUAL_COUNT = 32
_PER_RUN = 8
_MOST = 800  # They share one cell of the drift file, and Excel cuts one at 32,767 characters.
_TOLERANCE_NM = 0.1  # Covers single precision, and text with one decimal.
# Another channel's rows of a bead hit a landmark now and then, but miss it narrowly more often.
_NEAR_MISS_NM = 10
_FEWEST_FOUND = 3


class Sighting(NamedTuple):
    """How a table holds the landmarks. `shift` is its frame number less the trace's."""

    shift: int
    swapped: bool
    corrected: bool


def with_landmarks(trace: Trace, locs: Localizations) -> Origin:
    """The origin of a trace that was measured on `locs`."""
    count = min(max(_USUAL_COUNT, _PER_RUN * len(locs.origin.run_starts)), _MOST)
    rows = np.unique(np.linspace(0, len(locs) - 1, count).astype(np.int64))
    places = locs.position[rows, :2].astype(float)
    frames = locs.frame[rows] if trace.has_frames else trace._frames_at(locs._when[rows])
    first = int(locs.frame.min()) if trace.has_frames else 0
    landmarks = tuple(
        Landmark(row, frame, round(x, 2), round(y, 2))
        for row, frame, (x, y) in zip(rows.tolist(), frames.tolist(), places.tolist(), strict=True)
        if math.isfinite(x + y)
    )
    return replace(locs.origin, first_frame=first, landmarks=landmarks)


def is_own_table(trace: Trace, locs: Localizations) -> bool:
    """Whether every landmark is still in its row, which takes no search."""
    return bool(trace.origin.landmarks) and all(
        0 <= row < len(locs)
        and locs.frame[row] == round(frame)
        and np.abs(locs.position[row, :2] - np.array([x, y])).max() < _TOLERANCE_NM
        for row, frame, x, y in trace.origin.landmarks
    )


def find_landmarks(trace: Trace, locs: Localizations, base_shift: int) -> Counter[Sighting]:
    """How many landmarks `locs` holds in each way, beyond what chance would give."""
    origin = trace.origin
    if not (origin.landmarks and len(locs)) or origin.first_frame is None:
        return Counter()
    # Importers renumber a table from its first frame, and each part of a joined one counts anew.
    common = {base_shift, int(locs.frame.min()) - origin.first_frame}
    frames = [landmark.frame for landmark in origin.landmarks]
    starts = np.array(origin.run_starts or (0,))
    offsets = starts[origin.run_of(frames)] - starts[0]
    shifts = [{*common, base_shift - offset} for offset in offsets.tolist()]
    wanted = [
        round(frame) + shift for frame, own in zip(frames, shifts, strict=True) for shift in own
    ]
    near = locs._take(np.isin(locs.frame, wanted))

    found: Counter[Sighting] = Counter()
    missed: Counter[Sighting] = Counter()
    places = np.array([(landmark.x, landmark.y) for landmark in origin.landmarks])
    moves = zip(places, trace._corrected(frames, places), strict=True)
    for landmark, own, (raw, moved) in zip(origin.landmarks, shifts, moves, strict=True):
        for shift in sorted(own, key=lambda shift: shift != base_shift):
            rows = near.position[near.frame == round(landmark.frame) + shift, :2]
            for swapped, corrected in product((False, True), repeat=2):
                place = moved if corrected else raw
                gaps = np.abs(rows - (place[::-1] if swapped else place)).max(axis=1)
                way = Sighting(shift, swapped, corrected)
                if (gaps < _TOLERANCE_NM).any():
                    found[way] += 1
                elif (gaps < _NEAR_MISS_NM).any():
                    missed[way] += 1
    return Counter({way: n for way, n in found.items() if n >= max(_FEWEST_FOUND, missed[way])})
