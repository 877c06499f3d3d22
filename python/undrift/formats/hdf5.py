"""Tables in HDF5 files: one dataset of records, or one array for every few columns."""

from __future__ import annotations

import errno
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .table import Block, Mask, Move, Table, believable_rows

_BLOCK_BYTES = 1 << 20  # Stays in the cache while its columns are picked out.
_BLOCK_ROWS = 1 << 14
_LIBRARY_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError)


@contextmanager
def opened(path: Path, mode: str = "r") -> Iterator[h5py.File]:
    """The open file. h5py reports damage by many kinds of exception, at any access."""
    try:
        with h5py.File(path, mode) as file:
            yield file
    except _LIBRARY_ERRORS as error:
        if isinstance(error, InputError):
            raise
        # A full disk, say. When it strikes on closing, only the message has the number.
        if (code := re.search(r"errno = (\d+)", str(error))) and int(code[1]) != errno.EINVAL:
            raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
        raise InputError(f"the HDF5 file is cut off or damaged ({error})") from None


def own_dataset(file: h5py.File, name: str) -> h5py.Dataset:
    """A dataset stored in `file` itself: writing to any other would change someone's input."""
    data = file.get(name)
    if not isinstance(data, h5py.Dataset):
        raise InputError(f"the HDF5 file has no readable dataset {name!r}")
    if data.file != file or data.is_virtual or data.external:
        raise InputError(f"the dataset {name!r} is stored in another file; save it as one file")
    return data


def memory_type(data: h5py.Dataset) -> h5py.h5t.TypeID:
    kind = h5py.h5t.py_create(data.dtype)
    if kind.get_size() != data.dtype.itemsize:  # Reading would overrun the buffer.
        raise InputError("the HDF5 file is damaged: the table's columns overlap")
    return kind


def small_values(file: h5py.File, name: str) -> list[float]:
    """The few numbers of a piece of metadata; none if it is absent or something else."""
    data = file.get(name)
    if isinstance(data, h5py.Dataset) and data.dtype.kind in "iuf" and 0 < (data.size or 0) < 10:
        return [float(value) for value in np.ravel(data[()])]
    return []


class Records(Table):
    """One dataset with a named field for each column."""

    def __init__(self, path: Path, file: h5py.File, name: str) -> None:
        data = own_dataset(file, name)
        if not data.dtype.names or data.ndim != 1:
            raise InputError(f"the dataset {name!r} is not a table with named columns")
        self.path, self._name, self._dtype = path, name, data.dtype
        # h5py's indexing would derive this anew for every block, which costs more than the block.
        self._type = memory_type(data)
        self.titles: Sequence[str] = data.dtype.names
        self.rows = believable_rows(len(data), path)

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        for place in (*numbers, *labels):
            _check_type(
                self.titles[place], self._dtype[place], "iuf" if place in numbers else "iufbS"
            )
        for _, records in self._records():
            yield {place: records[self.titles[place]] for place in (*numbers, *labels)}

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        for move in moves:
            _check_type(self.titles[move.target], self._dtype[move.target], "f")
        with opened(target, "w") as output:
            with opened(self.path) as file:
                _copy_except(file, output, self._name)
                rows = len(file[self._name]) if keep is None else int(keep.sum())
                data = _create_like(file[self._name], output, self._name, (rows,))
            start, space = 0, data.id.get_space()
            for span, records in self._records():
                for move in moves:
                    values = move.apply(records[self.titles[move.source]], span)
                    records[self.titles[move.target]] = values
                kept = records if keep is None else records[keep[span]]
                data.id.write(*_spaces(space, start, len(kept)), kept, self._type)
                start += len(kept)
        return []

    def _records(self) -> Iterator[tuple[slice, NDArray[Any]]]:
        with opened(self.path) as file:
            data = file[self._name]
            step = max(1, _BLOCK_BYTES // self._dtype.itemsize)
            if data.chunks:  # A compressed chunk is unpacked once.
                step = -(-step // data.chunks[0]) * data.chunks[0]
            buffer = np.empty(min(step, len(data)), self._dtype)
            rows, space = len(data), data.id.get_space()
            for start in range(0, rows, step):
                span = slice(start, min(start + step, rows))
                records = buffer[: span.stop - start]
                data.id.read(*_spaces(space, start, len(records)), records, self._type)
                yield span, records


class Field(NamedTuple):
    """A column of `Arrays`: a whole dataset, or one column of a matrix."""

    title: str
    dataset: str
    column: int | None = None


class Arrays(Table):
    """Columns in datasets of their own, amid other content that is copied as it is."""

    def __init__(self, path: Path, file: h5py.File, fields: Sequence[Field], rows: int) -> None:
        """`fields` must name every dataset that has an entry for each row."""
        self.path, self._fields = path, fields
        self.titles = [field.title for field in fields]
        self.rows = believable_rows(rows, path)
        for field in fields:
            data = own_dataset(file, field.dataset)
            if (data.size if field.column is None else len(data)) != rows:
                raise InputError(f"the column {field.title!r} does not have {rows:,} rows")

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        with opened(self.path) as file:
            yield self._columns(file, {*numbers, *labels})[0]

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        with opened(self.path) as file:
            places = {place for move in moves for place in (move.source, move.target)}
            columns, arrays = self._columns(file, places)
        for move in moves:
            _check_type(self.titles[move.target], columns[move.target].dtype, "f")
        for start in range(0, len(moves[0].old), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            for move in moves:
                columns[move.target][rows] = move.apply(columns[move.source][rows], rows)
        shutil.copyfile(self.path, target)
        with opened(target, "r+") as output:
            for name, values in arrays.items():
                output[name][...] = values
            if keep is not None:
                for name in dict.fromkeys(field.dataset for field in self._fields):
                    drop_rows(output, name, keep)
        return []

    def _columns(
        self, file: h5py.File, places: Collection[int]
    ) -> tuple[Block, dict[str, NDArray[Any]]]:
        """Views of the columns, and the arrays that they lie in."""
        columns, arrays = {}, {}
        for place in places:
            title, name, column = self._fields[place]
            if name not in arrays:
                _check_type(title, file[name].dtype, "iufb")
                arrays[name] = file[name][()]
            columns[place] = arrays[name].reshape(-1) if column is None else arrays[name][:, column]
        return columns, arrays


def _spaces(stored: h5py.h5s.SpaceID, start: int, rows: int) -> tuple[Any, Any]:
    """HDF5's selections for a run of rows, in memory and in the file."""
    stored.select_hyperslab((start,), (rows,))
    return h5py.h5s.create_simple((rows,)), stored


def _check_type(title: str, dtype: np.dtype[Any], kinds: str) -> None:
    if dtype.kind not in kinds:
        wanted = "floating-point numbers" if kinds == "f" else "numbers"
        raise InputError(f"the column {title!r} has the type {dtype}; it must hold {wanted}")


def _copy_attributes(source: h5py.HLObject, target: h5py.HLObject) -> None:
    """In their stored types, which MATLAB and PyTables depend on and NumPy cannot all express."""
    for key in source.attrs:
        old = source.attrs.get_id(key)
        if old.dtype.hasobject:
            target.attrs.create(key, source.attrs[key], dtype=old.dtype)
            continue
        kind = old.get_type().copy()
        new = h5py.h5a.create(target.id, old.name, kind, old.get_space())
        if old.shape is not None:
            raw = np.empty(old.shape, f"V{kind.get_size()}")
            old.read(raw, kind)
            new.write(raw, kind)


def _copy_except(source: h5py.File, target: h5py.File, left_out: str) -> None:
    _copy_attributes(source, target)
    for name in (name for name in source if name != left_out):
        link = source.get(name, getlink=True)
        if isinstance(link, h5py.HardLink):
            source.copy(name, target)
        else:
            target[name] = link


def _create_like(
    model: h5py.Dataset, file: h5py.File, name: str | None, shape: tuple[int, ...]
) -> h5py.Dataset:
    storage: dict[str, Any] = {}
    if model.chunks and all(shape):
        storage = {
            "chunks": tuple(map(min, model.chunks, shape)),
            "maxshape": tuple(m and s for m, s in zip(model.maxshape, shape, strict=True)),
            "compression": model.compression,
            "compression_opts": model.compression_opts,
            "shuffle": model.shuffle,
            "fletcher32": model.fletcher32,
        }
    data = file.create_dataset(name, shape, model.dtype, **storage)
    _copy_attributes(model, data)
    return data


def drop_rows(file: h5py.File, name: str, keep: Mask) -> None:
    old = file[name]
    values = np.compress(keep, old[()], axis=old.shape.index(len(keep)))
    new = _create_like(old, file, None, values.shape)
    new[...] = values
    del file[name]
    file[name] = new
