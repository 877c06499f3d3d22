"""Parquet tables. They go through Arrow, which alone keeps all of their schema."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..errors import InputError
from .heading import FEWEST_NUMBERS
from .layout import Layout
from .table import Block, Mask, Move, Table, believable_rows


class Parquet(Table):
    """Set `layout` before writing.

    Attributes:
        is_numeric: whether enough columns hold numbers for it to hold localizations.
    """

    layout: Layout

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading() as file:
            self._schema = file.schema_arrow
            self.rows = believable_rows(file.metadata.num_rows, path)
        self.titles = self._schema.names
        self.is_numeric = sum(map(_is_numeric, self._schema.types)) >= FEWEST_NUMBERS

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        titles = {place: self.titles[place] for place in (*numbers, *labels)}
        with self._reading() as file:
            table = file.read(list(set(titles.values())), use_threads=False)
            if len(table) != self.rows:
                raise InputError("the Parquet file is damaged: it misstates its number of rows")
            block = {
                place: (_numbers if place in numbers else _labels)(table[title], title)
                for place, title in titles.items()
            }
        yield block

    def dates(self, place: int) -> NDArray[Any] | None:
        kind = self._schema.field(place).type
        if not (pa.types.is_timestamp(kind) or pa.types.is_duration(kind)):
            return None
        with self._reading() as file:
            return np.asarray(file.read([self.titles[place]], use_threads=False).column(0))

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        with self._reading() as file:
            original = table = file.read(use_threads=False)
            codec = file.metadata.row_group(0).column(0).compression
        notes = []
        for move in moves:
            field, source = self._schema.field(move.target), original.column(move.source)
            raw = _numbers(source, self.titles[move.source])
            if (abs(raw - _numbers(original.column(move.target), field.name)) > 0).any():
                notes.append(self.layout.replacement_note)
            if not pa.types.is_floating(field.type):
                notes.append(f"The column {field.name!r} held {field.type} and now holds double.")
                field, table = field.with_type(pa.float64()), _tell_pandas(table, field.name)
            moved = pa.array(move.apply(raw, slice(None)), mask=np.asarray(source.is_null()))
            table = table.set_column(move.target, field, moved.cast(field.type))
        with target.open("wb") as output:
            pq.write_table(
                table if keep is None else table.filter(keep),
                output,
                compression=codec if codec in ("SNAPPY", "GZIP", "BROTLI", "ZSTD") else "SNAPPY",
            )
        return list(dict.fromkeys(notes))

    @contextmanager
    def _reading(self) -> Iterator[pq.ParquetFile]:
        with self.path.open("rb") as stream:
            try:
                yield pq.ParquetFile(stream)
            except (pa.ArrowException, OSError, UnicodeDecodeError, KeyError) as error:
                reason = str(error).partition("\n")[0]
                raise InputError(f"the Parquet file is cut off or damaged ({reason})") from None


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _numbers(column: pa.ChunkedArray, title: str) -> NDArray[Any]:
    if not _is_numeric(column.type):
        raise InputError(f"the column {title!r} has the type {column.type}; it must hold numbers")
    native = column.type in (pa.float32(), pa.int32(), pa.uint32(), pa.int64())
    return np.asarray(column if native else column.cast(pa.float64(), safe=False))


def _labels(column: pa.ChunkedArray, title: str) -> NDArray[Any]:
    if _is_numeric(column.type):
        return _numbers(column, title)
    return np.asarray(column.cast(pa.string()).fill_null(""))


def _tell_pandas(table: pa.Table, title: str) -> pa.Table:
    """It notes each column's type in the metadata, and would cast the new floats back to it."""
    described = table.schema.pandas_metadata
    if described is None:
        return table
    for column in described.get("columns", ()):
        if column.get("field_name") == title:
            column.update(pandas_type="float64", numpy_type="float64")
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(described)})
