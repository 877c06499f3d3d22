"""Tables in memory: their localizations in nm, and copies of them with other positions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..formats import ReadOptions, minflux
from ..formats.dialects import PLAIN
from ..formats.layout import AXES, Header
from ..formats.loading import load
from ..formats.selection import Where, select
from ..formats.table import Mask, Move
from ..localizations import Localizations
from .containers import Minflux, as_container
from .units import check_nanometres, find_layout


def as_read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    if unknown := keywords.keys() - {field.name for field in fields(ReadOptions)}:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return ReadOptions(**keywords)


def open_table(data: Any, read_options: Mapping[str, Any]) -> _Arrays | _Columns:
    """`.locs` are the localizations, `.select` finds the rows that pass a filter, and `.moved`
    gives a new table of the kind of `data`.
    """
    options = as_read_options(read_options)
    if not isinstance(data, Localizations):
        return _Columns(data, options)
    if options != ReadOptions():
        raise InputError(f"Localizations are in nm and take no {', '.join(read_options)}")
    return _Arrays(data)


class _Arrays:
    def __init__(self, locs: Localizations) -> None:
        self.locs = locs

    def select(self, where: Where) -> Mask:
        locs = self.locs
        columns = {"frame": locs.frame, **dict(zip(AXES, locs.position.T, strict=False))}
        if locs.precision is not None:
            columns["precision"] = locs.precision.reshape(len(locs), -1)[:, 0]
        columns |= {"channel": locs.channel, "time": locs.time, "blink": locs.blink}
        columns = {name: column for name, column in columns.items() if column is not None}
        return select(where, Header(list(columns)), list(columns.values()).__getitem__, len(locs))

    def moved(self, position: NDArray[np.float64], keep: Mask | None) -> Any:
        moved = replace(self.locs, position=position)
        return moved if keep is None else moved._take(keep)


class _Columns:
    def __init__(self, data: Any, options: ReadOptions) -> None:
        self._table = as_container(data)
        if isinstance(self._table, Minflux):
            self._layout, assumed_nm = minflux.layout(self._table.records, options), False
        else:
            self._layout, assumed_nm = find_layout(Header(self._table.titles), options)
        if not self._table.rows:
            raise InputError("the table has no rows")
        if "time" not in self._layout.columns:
            options = replace(options, keep_runs=not options.join_runs)
        with np.errstate(all="ignore"):
            loaded = load(self._table, self._layout, options)
        movies = loaded.acquisitions
        if len(movies) > 1:
            column = self._layout.columns.get("acquisition") or self._layout.columns["channel"]
            raise InputError(
                f"the table holds {len(movies)} acquisitions, each with its own drift; pass the "
                f"rows of one value of {column.title!r} at a time"
            )
        if assumed_nm:
            check_nanometres(loaded.locs)
        # Only the columns' names are left to tell what the user has done with a table.
        origin = loaded.locs.origin
        if not self._layout.holds_both:
            origin = replace(origin, corrections=None)
        if origin.format == PLAIN.name:
            origin = replace(origin, transposed=None)
        self.locs = replace(loaded.locs, origin=origin)

    def select(self, where: Where) -> Mask:
        return select(where, self._layout.header, self._table.column, len(self.locs))

    def moved(self, position: NDArray[np.float64], keep: Mask | None) -> Any:
        columns = {}
        for axis, source, target in self._layout.outputs:
            if axis < position.shape[1]:
                scale = self._layout.scale(source, axis)
                if scale is None:
                    raise self._layout.missing_scale(source, axis)
                old, new = self.locs.position[:, axis], position[:, axis]
                move = Move(source.place, target.place, old, new, scale)
                with np.errstate(all="ignore"):
                    columns[target.place] = move.apply(
                        self._table.numbers(source.place), slice(None)
                    )
        return self._table.replaced(columns, keep)
