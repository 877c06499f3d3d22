"""From a table's columns to localizations in nm."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..localizations import Localizations, seconds
from ..origin import Origin
from .layout import Column, Layout
from .options import ReadOptions
from .runs import appended_runs, settle_runs
from .table import Block, Table

_CLOCKS = ("frame", "time")
_LABELS = ("channel", "blink", "group", "acquisition", "valid")
_UNLINKED = ("", "-1", "-1.0", "nan", "NaN", "NA", "None")
_FLAT_NM = 0.01  # MINFLUX in 2D has a z of some 0.0003 nm.
_APPENDED = (
    "The clock restarts with a new channel, as where pyMINFLUX has combined acquisitions, so each "
    "gets its own trace. If they were recorded at the same time, give --keep-runs."
)
_INVALID = ("0", "0.0", "false", "False", "FALSE")
_MOST_ACQUISITIONS = 1000
_FEWEST_SUMMED = 10


@dataclass(frozen=True, eq=False)
class Acquisition:
    """One movie of a file, which needs a trace of its own.

    Attributes:
        label: the file's name for it; empty where the file holds no other.
        rows: where its localizations are in `Source.locs`.
    """

    label: str
    rows: slice | NDArray[np.intp]
    locs: Localizations


@dataclass(frozen=True, eq=False)
class Loaded:
    """Every row of a table, its movies, and sentences on how it was read."""

    locs: Localizations
    acquisitions: tuple[Acquisition, ...]
    notes: tuple[str, ...]


def load(table: Table, layout: Layout, options: ReadOptions) -> Loaded:
    """Where a table holds both raw and corrected positions, these are the raw ones."""
    position = layout.position
    scales = [layout.scale(column, axis) for axis, column in enumerate(position)]
    for axis in range(2):
        if scales[axis] is None:
            raise layout.missing_scale(position[axis], axis)
    errors = _precision_columns(layout, len(position))
    lengths = [(column, scale or 1.0) for column, scale in zip(position, scales, strict=True)]
    labelled = {role: layout.columns[role].place for role in _LABELS if role in layout.columns}
    clocks = {role: layout.columns[role].place for role in _CLOCKS if role in layout.columns}
    dates = table.dates(clocks["time"]) if "time" in clocks else None
    if dates is not None:
        del clocks["time"]
    unit = layout.seconds() if "time" in clocks else 1.0
    values, others = _gather(table, lengths + errors, clocks, labelled)

    dims = 3 if len(position) == 3 and _has_depth(values[2], scales[2]) else 2
    if dims == 3 and scales[2] is None:
        raise layout.missing_scale(position[2], 2)
    precision = _precision(values[len(position) :][:dims], [column for column, _ in errors])
    frame = _whole(others["frame"], table) if "frame" in others else None
    time = others.get("time", dates)
    time = None if time is None else _finite(seconds(time) * np.float64(unit), table)
    for when in (frame, time):
        if when is not None:
            _refuse_totals(when, values[0], table)
    base, count = (None, None) if frame is None else _movie(frame, layout)
    dialect = layout.dialect
    locs = Localizations(
        frame,
        values[:dims].T,
        precision,
        others.get("channel"),
        time=time,
        blink=_blinks(others.get("blink")),
        frame_base=base,
        frame_count=count,
        usable=_valid(others.get("valid")),
        origin=Origin(dialect.name, dialect.transposed, dialect.corrections),
    )

    label, notes = others.get("acquisition"), []
    if label is None and dialect.appends_runs and not options.keep_runs:
        label = appended_runs(locs)
        notes += [] if label is None else [_APPENDED]
    parts = _split(label)
    if len(parts) > 1:
        locs = replace(locs, frame_count=None)
    acquisitions = []
    for name, rows in parts.items():
        own = locs._take(rows)
        if not options.keep_runs:
            group = others["group"][rows] if "group" in others else None
            locate = partial(_locate, table, rows, len(locs))
            own, remarks = settle_runs(own, group, options.join_runs, locate)
            notes += remarks
        acquisitions.append(Acquisition(name, rows, own))
    whole = acquisitions[0].locs if len(parts) == 1 else locs
    return Loaded(whole, tuple(acquisitions), tuple(dict.fromkeys(notes)))


def _locate(table: Table, rows: slice | NDArray[np.intp], count: int, row: int) -> str:
    """`row` counts within `rows`, which are among `count`."""
    return table.locate(int(np.arange(count)[rows][row]))


def _finite(time: NDArray[np.float64], table: Table) -> NDArray[np.float64]:
    if len(wrong := np.flatnonzero(~np.isfinite(time))):
        value = "missing" if np.isnan(time[wrong[0]]) else time[wrong[0]]
        raise InputError(f"the time in {table.locate(int(wrong[0]))} is {value}; it must be finite")
    return time


def _blinks(labels: NDArray[Any] | None) -> NDArray[Any] | None:
    """Linkers leave the label of a lone row empty or at -1. Such rows are not one blink."""
    if labels is None:
        return None
    numeric = labels.dtype.kind in "biuf"
    lone = ~(labels >= 0) if numeric else np.isin(labels.astype(str), _UNLINKED)
    if not lone.any():
        return labels
    codes = np.unique(labels if numeric else labels.astype(str), return_inverse=True)[1]
    codes[lone] = len(codes) + np.arange(np.count_nonzero(lone))
    return codes


def _valid(flags: NDArray[Any] | None) -> NDArray[np.bool_] | None:
    """A flag that no row has was never set."""
    if flags is None:
        return None
    words = flags.dtype.kind in "OSU"
    valid = ~np.isin(flags.astype(str), _INVALID) if words else flags != 0
    return valid if valid.any() and not valid.all() else None


def _is_variance(column: Column) -> bool:
    return column.key.startswith("variance")


def _precision_columns(layout: Layout, dims: int) -> list[tuple[Column, float]]:
    """With their scales, for x, y and z or fewer. One in an unknown unit is measured anew."""
    lateral = layout.columns.get("precision")
    columns = [lateral, layout.columns.get("precision_y", lateral)]
    if dims == 3 and "precision_z" in layout.columns:
        columns.append(layout.columns["precision_z"])
    found = []
    for axis, column in enumerate(columns):
        if column is None:
            break
        scale = 1.0 if _is_variance(column) else layout.scale(column, axis)
        if scale is None:
            break
        found.append((column, scale))
    return found[:1] if len(found) == 2 and found[0] == found[1] else found


def _gather(
    table: Table,
    lengths: Sequence[tuple[Column, float]],
    clocks: dict[str, int],
    labelled: dict[str, int],
) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
    """The scaled lengths as the rows of one array, and the frames, times and labels by role."""
    numbers = {*clocks.values(), *(column.place for column, _ in lengths)}
    blocks: Iterable[Block] = table.blocks(numbers, set(labelled.values()) - numbers)
    count, x = table.rows, lengths[0][0].place
    if count is None:
        blocks = list(blocks)
        count = sum(len(block[x]) for block in blocks)
    if not count:
        raise InputError("the file has no rows")
    labels: dict[str, list[NDArray[Any]]] = {role: [] for role in labelled}
    when, values = {}, np.empty(0)
    start = 0
    for block in blocks:
        if not start:
            for role, place in clocks.items():
                when[role] = np.empty(count, block[place].dtype.newbyteorder("="))
            single = all(block[column.place].dtype == np.float32 for column, _ in lengths[:2])
            values = np.empty((len(lengths), count), np.float32 if single else np.float64)
        rows = slice(start, start + len(block[x]))
        for role, place in clocks.items():
            when[role][rows] = block[place]
        for index, (column, scale) in enumerate(lengths):
            np.multiply(block[column.place], scale, out=values[index, rows], dtype=values.dtype)
        for role, place in labelled.items():
            labels[role].append(block[place].copy())
        start = rows.stop
    return values, when | {role: np.concatenate(parts) for role, parts in labels.items()}


def _has_depth(z: NDArray[Any], scale: float | None) -> bool:
    least = 0 if scale is None else _FLAT_NM
    return any((np.isfinite(part) & (np.abs(part) > least)).any() for part in (z[:1000], z))


def _precision(values: NDArray[Any], columns: Sequence[Column]) -> NDArray[Any] | None:
    """Programs fill a precision that they did not compute with 0, -1 or NaN."""
    for row, column in zip(values, columns, strict=False):
        if _is_variance(column):
            np.sqrt(row, out=row)
    stated = [(row[:1000] > 0).any() or (row > 0).any() for row in values]
    if not stated or not all(stated[:2]):
        return None
    return values[0] if len(values) == 1 else values[: sum(stated)].T


def _whole(frame: NDArray[Any], table: Table) -> NDArray[Any]:
    if frame.dtype.kind != "f":
        return frame
    whole = frame.astype(np.int64)
    wrong = whole != frame
    if wrong.any():
        row = int(wrong.argmax())
        value = "missing" if np.isnan(frame[row]) else f"{frame[row]:g}"
        raise InputError(f"the frame in {table.locate(row)} is {value}; it must be a whole number")
    return whole


def _refuse_totals(frame: NDArray[Any], x: NDArray[Any], table: Table) -> None:
    """A spreadsheet's row of sums would pass for a localization at a very late frame or time."""
    if len(frame) < _FEWEST_SUMMED or frame[-1] / 2 <= max(frame[-3:-1]):
        return
    if np.isclose(frame[-1], frame[:-1].sum()) and np.isclose(x[-1], np.nansum(x[:-1]), rtol=1e-3):
        place = table.locate(len(frame) - 1)
        raise InputError(f"{place} holds the totals of the columns; remove it")


def _movie(frame: NDArray[Any], layout: Layout) -> tuple[int | None, int | None]:
    """The first frame's number and the movie's length, as far as the rows bear them out."""
    base, count = layout.dialect.frame_base, layout.dialect.frame_count
    if base is not None and (first := frame.min()) < base:
        base = 0 if first == 0 else None
    if base is None or count is None or frame.max() >= base + count:
        count = None
    return base, count


def _split(label: NDArray[Any] | None) -> dict[str, slice | NDArray[np.intp]]:
    if label is None or (label == label[0]).all():
        return {"": slice(None)}
    values, code = np.unique(label, return_inverse=True)
    if len(values) > _MOST_ACQUISITIONS:
        raise InputError(
            f"the file names {len(values):,} acquisitions; the limit is {_MOST_ACQUISITIONS:,}"
        )
    groups = np.split(np.argsort(code, kind="stable"), np.cumsum(np.bincount(code))[:-1])
    names = (str(x).removesuffix(".0") if label.dtype.kind == "f" else str(x) for x in values)
    return {name if len(values) > 1 else "": rows for name, rows in zip(names, groups, strict=True)}
