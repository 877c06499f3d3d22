"""Frame counters and clocks that restart, as they do in files that were joined end to end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..localizations import Localizations

_FEW_RUNS = 64  # With more, the rows may be sorted by molecule, and the user is not asked.
_LONG_RUN = 10  # Rows in the average run; shuffled rows have two.
_SMALLEST_FALL = 1 / 20  # Of the movie. Parallel fitters write frames slightly out of order.
_ROWS_PER_BIN = 4
_TIME_BINS = 50  # Times come in bursts, so that two runs share only coarse bins.


def settle_runs(
    locs: Localizations, group: NDArray[Any] | None, join_runs: bool, locate: Callable[[int], str]
) -> tuple[Localizations, list[str]]:
    """The rows as one movie, and sentences for the user. `locate` tells where a row is."""
    notes = []
    if locs.time is not None:
        binned = _time_as_frames(locs, locs.time)
        if (run := find_runs(binned, group, join=False)) is not None:
            raise InputError(
                f"the clock restarts in {_first_restart(run, locate)}. The time between the runs "
                "is unknown, so save each as a file, for `undrift align`; if they share one "
                "clock, as channels do, give --keep-runs (keep_runs=True in Python)"
            )
        if channels_restart(binned):
            if join_runs:
                raise InputError(
                    "the clock restarts with each channel, and the time between them is unknown, "
                    "so they cannot be joined; save each as a file, for `undrift align`"
                )
            notes.append(
                "The channels were taken to share one clock. If each started it anew, save each "
                "as a file, for `undrift align`."
            )
    if locs.frame is None:
        return locs, notes
    run = find_runs(locs, group, join=join_runs)
    if run is not None and join_runs:
        return join(locs, run), notes
    if run is not None:
        raise InputError(
            f"the frame counter restarts in {_first_restart(run, locate)}. If the runs were "
            "recorded one after another, give --join-runs (join_runs=True in Python); if they "
            "share one movie, as channels do, give --keep-runs"
        )
    if join_runs:
        notes.append("The frame counter does not restart, so there were no runs to join.")
    elif locs.time is None and channels_restart(locs):
        notes.append(
            "The channels were taken to be recorded at the same time. If they were "
            "recorded in turn, each counting its frames anew, give --join-runs."
        )
    return locs, notes


def appended_runs(locs: Localizations) -> NDArray[np.intp] | None:
    """The run of each row, from 1, where the clock restarts and no channel is in two runs."""
    if locs.time is None or locs.channel is None:
        return None
    run = find_runs(replace(_time_as_frames(locs, locs.time), channel=None), None, join=False)
    if run is None or any(np.ptp(run[rows]) for rows in _groups([locs.channel])):
        return None
    return run + 1


def _time_as_frames(locs: Localizations, time: NDArray[Any]) -> Localizations:
    first, last = np.quantile(time, [0.01, 0.99])
    edges = np.linspace(first, last, _TIME_BINS)
    return replace(locs, frame=np.searchsorted(edges, time), frame_base=None, frame_count=None)


def _first_restart(run: NDArray[np.intp], locate: Callable[[int], str]) -> str:
    return f"{locate(int((run > 0).argmax()))}, as in joined files ({run.max() + 1} runs in all)"


def find_runs(
    locs: Localizations, group: NDArray[Any] | None, *, join: bool
) -> NDArray[np.intp] | None:
    """The run of each row, from 0, or None where the counter does not restart.

    Rows that are sorted by channel restart once a channel, which is no restart unless the user
    asks to `join` the runs. Rows that are sorted by `group` are in no order of time.
    """
    frame, places = locs.frame, None if join else locs.position
    starts = _restarts(frame, places)
    if not len(starts):
        return None
    if group is not None and locs.channel is not None and (group == locs.channel).all():
        group = None
    if group is not None and _in_blocks(group):
        return None
    labels = [label for label in (locs.channel, group) if label is not None]
    parts = [
        (rows, _restarts(frame[rows], None if places is None else places[rows]))
        for rows in _groups(labels)
    ]
    counts = {len(own) for _, own in parts}
    if counts == {0} and not join:
        return None
    if counts <= {0} or max(counts) >= len(starts):  # The labels explain all restarts, or none.
        parts = [(np.arange(len(frame)), starts)]
    elif len(counts) > 1 and join:
        raise InputError(
            "the frame counter restarts more often in some channels than in others, "
            "so the runs cannot be joined; correct the original files instead"
        )
    run = np.empty(len(frame), np.intp)
    for rows, own in parts:
        run[rows] = np.searchsorted(own, np.arange(len(rows)), side="right")
    return run


def channels_restart(locs: Localizations) -> bool:
    """Whether the channels stand one after another, with frames that overlap."""
    if locs.channel is None or not len(_restarts(locs.frame, locs.position)):
        return False
    return _in_blocks(locs.channel)


def join(locs: Localizations, run: NDArray[np.intp]) -> Localizations:
    """With frame numbers that count on from one run to the next."""
    frames = locs.frame.astype(np.int64)
    first = frames.min() if locs.frame_base is None else locs.frame_base
    last = np.full(run.max() + 1, first)
    np.maximum.at(last, run, frames)
    lengths = last - first + 1
    offsets = np.cumsum(lengths) - lengths
    origin = replace(locs.origin, run_starts=tuple((first + offsets).tolist()))
    return replace(locs, frame=frames + offsets[run], frame_count=None, origin=origin)


def _in_blocks(label: NDArray[Any]) -> bool:
    """Whether there are several labels, and the rows of each stand together."""
    heads = np.append(label[:1], label[1:][label[1:] != label[:-1]])
    return 1 < len(heads) == len(np.unique(heads))


def _groups(labels: Sequence[NDArray[Any]]) -> list[NDArray[np.intp]]:
    """The rows of each combination of labels, in file order."""
    if not labels:
        return []
    codes = [np.unique(label, return_inverse=True)[1] for label in labels]
    order = np.lexsort(codes)
    changes = np.any([np.diff(code[order]) for code in codes], axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def _restarts(frame: NDArray[Any], position: NDArray[Any] | None) -> NDArray[np.intp]:
    """The first row of each run but the first. Given `position`, molecules are told from runs."""
    none = np.empty(0, np.intp)
    falls = np.flatnonzero(frame[1:] < frame[:-1])
    if not len(falls) or len(frame) < 2 * _LONG_RUN:
        return none
    low, high = np.quantile(frame[:: 1 + len(frame) // 1000], [0.01, 0.99])  # Past stray numbers.
    starts = falls[frame[falls] - frame[falls + 1] > _SMALLEST_FALL * (high - low)] + 1
    runs = len(starts) + 1
    if runs * _LONG_RUN > len(frame):
        return none
    if runs > _FEW_RUNS and position is not None and not _share_the_field(position, starts):
        return none
    overlaps = [_overlap(*pair) for pair in pairwise(np.split(frame, starts))]
    return np.compress(overlaps, starts)


def _share_the_field(position: NDArray[Any], starts: NDArray[np.intp]) -> bool:
    """Whether most runs reach into the next one's area, which molecules and picks do not."""
    low, high = (end.reduceat(position[:, :2], np.append(0, starts)) for end in (np.fmin, np.fmax))
    return bool(((low[1:] < high[:-1]) & (low[:-1] < high[1:])).all(axis=1).mean() > 0.5)


def _overlap(before: NDArray[Any], after: NDArray[Any]) -> bool:
    """Whether two runs cover the same time, rather than take turns in blocks."""
    runs = before, after
    if min(map(len, runs)) < _LONG_RUN:
        return False
    spacing = max(np.ptp(np.quantile(run, [0.05, 0.95])) / len(run) for run in runs)
    bins = [np.unique(run // max(1.0, _ROWS_PER_BIN * spacing)) for run in runs]
    return 2 * len(np.intersect1d(bins[0], bins[1])) > min(map(len, bins))
