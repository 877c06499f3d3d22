"""From the tables of an experiment to traces that put them in one set of coordinates."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from .applying import check_colour_map, with_xy_swapped
from .drift import Drift
from .errors import InputError
from .estimation import judged_on, open_rows, with_filter
from .formats.selection import Where
from .localizations import Localizations
from .matching import check_axes, swaps
from .methods import core_options, find_trace, informing_rows, period_of, shared_settings
from .methods.base import Progress
from .origin import Origin
from .ties import Alignment, Tie, core_map
from .trace import Trace

MapSource = Trace | str | os.PathLike[str] | None


def align(
    tables: Iterable[Localizations | str | os.PathLike[str] | Any],
    *,
    tie: str | None = None,
    fit: str | None = None,
    maps: Sequence[MapSource] = (),
    axes: str | None = None,
    model: str = "auto",
    threads: int | None = None,
    zero: str = "first",
    exclude: Sequence[Sequence[float]] = (),
    exclude_beads: bool = False,
    where: Where | None = None,
    progress: Progress | None = None,
    **read_options: Any,
) -> list[Drift]:
    """A trace for each table, which removes its drift and puts it in the first one's coordinates.

    A table that nothing ties to the first gets an "unreliable" one.

    Args:
        tables: two or more, in the order of their acquisition, each as for `undrift.estimate`.
        tie: use only "sites", "beads" or "structure"; "together" declares that the tables were
            imaged at the same time, and keeps their beads. By default each pair is tied by the
            best kind that it has.
        fit: "shift", "similarity" or "affine". By default, the simplest that the evidence allows.
        maps: the colour maps of an earlier alignment, such as that of a bead slide: its trace or
            drift file for each table after the first, or None for one in the first's colour.
            The list that `align` returned will do.
        axes: "same" or "swapped": DECODE's x and y against those of the other tables.
        model, threads, zero, exclude, exclude_beads, where, progress: as for `undrift.estimate`.
            `model` is the motion within each table, and `fit` what lies between them.
        read_options: those of `undrift.read`. A file that states its pixel size keeps it.
    """
    inputs = listed_inputs(tables)
    ties = Ties.of(len(inputs), tie, fit, maps, axes)
    names = input_names(inputs)
    opened = [_open(*named, where, read_options) for named in zip(inputs, names, strict=True)]
    shared = model, threads, zero, exclude, exclude_beads
    drifts = align_tables(opened, names, ties, *shared, progress)
    return drifts if where is None else [with_filter(drift, where) for drift in drifts]


@dataclass(frozen=True)
class Ties:
    """How the tables may be tied, as `align` describes it. `maps` has an entry for each table."""

    tie: str | None
    fit: str | None
    maps: tuple[Trace | None, ...]
    axes: str | None

    @classmethod
    def of(cls, count: int, tie: str | None, fit: str | None, maps: Any, axes: str | None) -> Ties:
        """Checked, for `count` tables."""
        if count < 2:
            raise InputError(
                f"aligning takes two files or more, not {count}; `undrift correct` "
                "(undrift.estimate) is for one"
            )
        for name, value, kinds in (("tie", tie, _core.TieKind), ("fit", fit, _core.align.MapKind)):
            if value not in (None, *kinds.__members__):
                raise InputError(f"{name} is {value!r}; choose from {', '.join(kinds.__members__)}")
        check_axes(axes)
        given = [maps] if isinstance(maps, Trace | str | os.PathLike) else list(maps or ())
        if len(given) not in (0, count - 1, count):
            raise InputError(
                f"give a colour map for each of the {count - 1} files after the first, not "
                f"{len(given)}; none (None) stands for a file in the first one's colour"
            )
        first, *others = [None] * (count - len(given)) + list(map(_load_map, given))
        if first and first.alignment and first.alignment.index:
            raise InputError("the first file takes no colour map: the others are mapped onto it")
        return cls(tie, fit, (None, *others), axes)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that were given, with each map as its trace's digest."""
        maps = [trace and trace.digest for trace in self.maps]
        settings = {**vars(self), "maps": any(maps) and maps}
        return {name: value for name, value in settings.items() if value}


def align_tables(
    tables: Sequence[Localizations],
    names: Sequence[str],
    ties: Ties,
    model: str,
    threads: int | None,
    zero: str,
    exclude: Sequence[Sequence[float]],
    exclude_beads: bool,
    progress: Progress | None,
) -> list[Drift]:
    """What `align` does once it has the localizations."""
    shared = shared_settings(model, threads, zero, exclude, exclude_beads)
    tables = [_in_axes_of(tables[0], locs, ties.axes) for locs in tables]
    # Frames are compared between files that were imaged together, so all must count alike.
    base = next((locs.frame_base for locs in tables if locs.frame_base is not None), None)
    maps = [_colour_map(one, tables[0].origin, ties.axes) if one else None for one in ties.maps]
    rounds = [_round(*named, base) for named in zip(tables, names, maps, strict=True)]
    aligned = _core.align.align(
        rounds,
        None if ties.tie is None else _core.TieKind[ties.tie],
        None if ties.fit is None else _core.align.MapKind[ties.fit],
        core_options(threads, shared, None, None, progress),
    )
    found = list(map(Tie._from_core, aligned.ties))
    loose_z = _loose_in_z([core.dims for core in aligned.drifts], found)
    run = partial(find_trace, threads=threads, exclude=exclude, exclude_beads=exclude_beads)
    drifts = []
    each = zip(tables, aligned.drifts, aligned.maps, strict=True)
    for index, (locs, core, colour) in enumerate(each):
        trace = replace(
            Trace._from_core(core, "auto", shared | ties.settings),
            frame_base=None if locs.frame_base is None else base,
            ties=tuple(tie for tie in found if index in tie.between),
            alignment=Alignment(
                tuple(names), index, index in loose_z, tuple(colour.shift), tuple(colour.stderr)
            ),
        )
        drifts.append(Drift._of(judged_on(trace._renumbered(locs.frame_base), locs, run)))
    return drifts


def _loose_in_z(dims: Sequence[int], ties: Sequence[Tie]) -> set[int]:
    """The files with z that no chain of ties joins in z to the first of them."""
    with_z = [index for index, count in enumerate(dims) if count == 3]
    pairs = [set(tie.between) for tie in ties if tie.used and tie.ties_z]
    held = set(with_z[:1])
    for _ in with_z:
        held = held.union(*(pair for pair in pairs if pair & held))
    return set(with_z) - held


def listed_inputs(inputs: Any) -> list[Any]:
    """A single table or path is one input, although it can be iterated."""
    single = isinstance(inputs, str | os.PathLike | Localizations) or hasattr(inputs, "shape")
    return [inputs] if single else list(inputs)


def input_names(inputs: Sequence[Any]) -> list[str]:
    """A file's name, with its folder's if another shares it; a table's number from 1."""
    paths = [Path(one) if isinstance(one, str | os.PathLike) else None for one in inputs]
    names = [path.name if path else f"file {number}" for number, path in enumerate(paths, 1)]
    return [
        f"{path.absolute().parent.name}/{name}" if path and names.count(name) > 1 else name
        for path, name in zip(paths, names, strict=True)
    ]


def _open(data: Any, name: str, where: Where | None, options: Mapping[str, Any]) -> Localizations:
    if isinstance(data, str | os.PathLike):
        return open_rows(data, where, {"stated_size_wins": True, **options})
    try:
        return open_rows(data, where, {} if isinstance(data, Localizations) else options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _load_map(source: MapSource) -> Trace | None:
    if source is None:
        return None
    if not isinstance(source, Trace | str | os.PathLike):
        raise InputError("a colour map must be a Drift from undrift.align, its file, or None")
    trace = source if isinstance(source, Trace) else Drift.load(source)
    check_colour_map(trace, "a trace in maps" if trace is source else str(source))
    return trace


def _are_swapped(one: Origin, other: Origin, axes: str | None) -> bool:
    """`axes` speaks only of pairs of which one is DECODE's."""
    return bool(one.transposed) != bool(other.transposed) and swaps(one, other.transposed, axes)


def _in_axes_of(first: Localizations, locs: Localizations, axes: str | None) -> Localizations:
    """`apply` swaps the trace back, since it finds its landmarks swapped in the table."""
    if not _are_swapped(first.origin, locs.origin, axes):
        return locs
    precision = locs.precision
    if precision is not None and precision.ndim == 2:
        precision = with_xy_swapped(precision)
    origin = replace(locs.origin, transposed=first.origin.transposed)
    position = with_xy_swapped(locs.position)
    return replace(locs, position=position, precision=precision, origin=origin)


def _colour_map(slide: Trace, first: Origin, axes: str | None) -> _core.align.ColourMap:
    place, linear = check_colour_map(slide, "a trace in maps"), slide.map
    lengths = np.array([place.colour_shift, place.colour_stderr])
    if _are_swapped(slide.origin, first, axes):
        lengths, linear = with_xy_swapped(lengths), linear and linear._with_xy_swapped()
    return _core.align.ColourMap(core_map(linear), *lengths.tolist())


def _round(
    locs: Localizations, name: str, colour: _core.align.ColourMap | None, base: int | None
) -> _core.align.Acquisition:
    if base is not None and locs.frame_base not in (None, base):
        frame = locs.frame.astype(np.int64) + (1 if base else -1)
        locs = replace(locs, frame=frame, frame_base=base)
    try:
        rows, first, last = informing_rows(locs)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    file = _core.align.Acquisition(rows._table(), name, first, last, colour)
    file.first_time, file.last_time = period_of(locs)
    return file
