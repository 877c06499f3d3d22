"""pandas frames, polars frames and structured arrays behind the formats' interface."""

from __future__ import annotations

import sys
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..formats.minflux.records import Records, is_export
from ..formats.table import Block, Mask, Move, Table
from ..localizations import numbers as as_numbers

Columns = Mapping[int, NDArray[np.float64]]


class Container(Table):
    """A user's table, which is never changed."""

    def __init__(self, data: Any, titles: Sequence[object]) -> None:
        self.data, self.titles, self.rows = data, [str(title) for title in titles], len(data)

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        yield {place: self.column(place) for place in labels} | {
            place: self.numbers(place) for place in numbers
        }

    def dates(self, place: int) -> NDArray[Any] | None:
        values = self.column(place)
        return values if values.dtype.kind in "mM" else None

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        raise TypeError("a table in memory is copied by `replaced`")

    def numbers(self, place: int) -> NDArray[Any]:
        name = f"the column {self.titles[place]!r}"
        values = as_numbers(self.column(place), name)
        if values.ndim != 1:
            raise InputError(f"{name} must hold one number a row")
        return values

    @abstractmethod
    def column(self, place: int) -> NDArray[Any]:
        """With NaN for a missing number."""

    @abstractmethod
    def replaced(self, columns: Columns, keep: Mask | None) -> Any:
        """A copy with these columns in their own types. Integers could not hold a correction."""


class _Structured(Container):
    def column(self, place: int) -> NDArray[Any]:
        values: NDArray[Any] = self.data[self.titles[place]]
        return values

    def replaced(self, columns: Columns, keep: Mask | None) -> Any:
        types = {title: self.data.dtype[title] for title in self.titles}
        floats = {self.titles[p]: float for p in columns if self.data.dtype[p].kind != "f"}
        copy = self.data.astype([*(types | floats).items()] if floats else self.data.dtype)
        for place, values in columns.items():
            copy[self.titles[place]] = values
        if np.ma.isMaskedArray(copy):
            copy.mask = self.data.mask
        return copy if keep is None else copy[keep]


class Minflux(Container):
    """The array that `numpy.load` makes of Imspector's export. Its rows are the localizations."""

    def __init__(self, data: NDArray[Any]) -> None:
        self.records = Records.of_array(data)
        self.data, self.titles, self.rows = data, self.records.titles, len(self.records.final)

    def column(self, place: int) -> NDArray[Any]:
        return self.records.column(self.titles[place])

    def replaced(self, columns: Columns, keep: Mask | None) -> Any:
        shifts = {self.titles[place]: new - self.column(place) for place, new in columns.items()}
        shift, kept = self.records.spread(shifts, keep)
        copy = np.array(self.data)
        Records.of_array(copy).move(shift)
        return copy if kept is None else copy[kept]


class _Pandas(Container):
    def column(self, place: int) -> NDArray[Any]:
        series = self.data.iloc[:, place]
        if getattr(series.dtype, "tz", None):
            series = series.dt.tz_convert(None)
        own_type = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
        if own_type or not series.hasnans:
            return np.asarray(series.to_numpy())
        kind = float if series.dtype.kind in "iuf" else object
        return np.asarray(series.astype(object).to_numpy(na_value=np.nan), kind)

    def replaced(self, columns: Columns, keep: Mask | None) -> Any:
        copy = self.data.copy()
        for place, values in columns.items():
            dtype = self.data.dtypes.iloc[place]
            copy.isetitem(place, values)
            if dtype.kind == "f":
                copy.isetitem(place, copy.iloc[:, place].astype(dtype).array)
        return copy if keep is None else copy[keep]


class _Polars(Container):
    def column(self, place: int) -> NDArray[Any]:
        return np.asarray(self.data.to_series(place).to_numpy())

    def replaced(self, columns: Columns, keep: Mask | None) -> Any:
        import polars as pl

        copy = self.data.clone()
        for place, values in columns.items():
            old = copy.to_series(place)
            new = pl.Series(old.name, values).set(old.is_null(), None)
            copy.replace_column(place, new.cast(old.dtype) if old.dtype.is_float() else new)
        return copy if keep is None else copy.filter(keep)


def as_container(data: Any) -> Container:
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return Minflux(data) if is_export(data.dtype) else _Structured(data, data.dtype.names)
    for library, kind in (("pandas", _Pandas), ("polars", _Polars)):
        if library in sys.modules and isinstance(data, sys.modules[library].DataFrame):
            return kind(data, data.columns)
    raise InputError(
        f"a {type(data).__name__} is not a table of localizations; pass a pandas or polars "
        "DataFrame, a structured array, or undrift.Localizations(frame, position). "
        "To apply a trace to a file, call undrift.correct(path, drift=...)"
    )
