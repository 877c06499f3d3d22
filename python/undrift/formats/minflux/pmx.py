"""pyMINFLUX's HDF5 file: Imspector's records, and a copy of the localizations for ParaView."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..hdf5 import drop_rows, memory_type, opened, own_dataset, small_values
from ..layout import AXES
from ..table import Mask, believable_rows
from .records import Export, Fields, Records

_VERSIONS = ("1.0", "2.0", "3.0")
_NESTED, _FLAT, _COPY = "raw/npy", "raw/df", "paraview/dataframe"


class Pmx(Export):
    @staticmethod
    def is_one(file: h5py.File) -> bool:
        return "file_version" in file.attrs and (_NESTED in file or _FLAT in file)

    def _read(self) -> Records:
        with opened(self.path) as file:
            if (version := _text(file.attrs["file_version"])) not in _VERSIONS:
                raise InputError(
                    f"this is version {version[:20]} of pyMINFLUX's file, and undrift knows "
                    f"{', '.join(_VERSIONS)}"
                )
            self._name = _FLAT if _FLAT in file else _NESTED
            self._raw = self._whole(file, self._name)
            if self._name == _NESTED:
                return Records.of_array(self._raw)
            self._columns = _columns(file[self._name], self._raw)
        vectors = {
            name: np.column_stack([self._columns[title] for title in titles])
            for name, titles in (("loc", AXES), ("lnc", ("lncx", "lncy", "lncz")))
            if self._columns.keys() >= {*titles}
        }
        return Records({**self._columns, **vectors})

    def write(self, target: Path, shift: NDArray[np.float64], keep: Mask | None) -> None:
        shutil.copyfile(self.path, target)
        with opened(target, "r+") as file:
            if _COPY in file:
                self._move_copy(file, shift, keep)
            self.records.move(shift)
            for axis, title in enumerate(AXES if self._name == _FLAT else ()):
                self._columns[title][:] = self.records.loc[:, 0, axis]
            _overwrite(file, self._name, self._raw, keep)

    def _whole(self, file: h5py.File, name: str) -> NDArray[Any]:
        data = own_dataset(file, name)
        believable_rows(max(data.shape), self.path)
        memory_type(data)
        return np.asarray(data[()])

    def _move_copy(self, file: h5py.File, shift: NDArray[np.float64], keep: Mask | None) -> None:
        """It is in nm, and its z is scaled for the refractive index."""
        copy = self._whole(file, _COPY)
        columns, records = _columns(file[_COPY], copy), self.records
        found = records.find(columns["tid"], columns["tim"], np.arange(len(shift)))
        if (found < 0).any():
            raise InputError(f"{_COPY} has a visit that the raw records lack")
        # pyMINFLUX leaves aggregated records of the newer layout in metres.
        in_metres = np.array_equal(columns["x"], records.loc[found, -1, 0])
        z_factor = next(iter(small_values(file, "parameters/z_scaling_factor")), 1.0)
        scale = np.array([1, 1, z_factor]) * (1 if in_metres else 1e9)
        for axis, title in enumerate(AXES):
            columns[title][:] += shift[found, axis] * scale[axis]
        _overwrite(file, _COPY, copy, None if keep is None else keep[found])


def _columns(data: h5py.Dataset, matrix: NDArray[Any]) -> Fields:
    """Views of a data frame that pyMINFLUX has stored as one matrix."""
    if matrix.ndim != 2 or matrix.dtype.kind != "f":
        raise InputError(f"{data.name} is not a matrix of floating-point numbers")
    return dict(zip(map(_text, data.attrs["column_names"]), matrix.T, strict=True))


def _overwrite(file: h5py.File, name: str, values: NDArray[Any], keep: Mask | None) -> None:
    file[name][...] = values
    if keep is not None:
        for stored in filter(file.__contains__, (name, f"{name}_index")):
            drop_rows(file, stored, keep)


def _text(value: object) -> str:
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
