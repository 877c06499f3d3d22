"""The three kinds of file that Imspector exports: NumPy's, MATLAB's and JSON."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..table import Mask, NotLocalizations
from .records import MARKS, Export, Fields, Records, is_export

_MAT_TEXT_BYTES, _MAT_HEADER_BYTES = 116, 128
_MAT_COMPRESSED = 15
_WINDOWS_NO_MEMORY = 8
_JSON_RECORDS = re.compile(rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"')
_JSON_LOC = re.compile(rb'("loc"\s*:\s*\[)([^\]]*)')
_JSON_CELL = re.compile(rb"[^\s,]+")


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """The libraries report damage by every kind of exception, and by warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        if isinstance(error, InputError) or getattr(error, "errno", None):
            raise
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"the {kind} file is cut off or damaged ({reason})") from None


class Npy(Export):
    @staticmethod
    def check(path: Path) -> NDArray[Any]:
        """A map of the file, which reads no record, and with which NumPy never unpickles."""
        with _parsing("NumPy"):
            try:
                array: NDArray[Any] = np.lib.format.open_memmap(path, "r")
            except OSError as error:
                # Windows reports a map that passes the end of its file as a lack of memory.
                if getattr(error, "winerror", None) != _WINDOWS_NO_MEMORY:
                    raise
                raise ValueError("it is shorter than its header says") from None
            except ValueError as error:
                if "Python objects" not in str(error):
                    raise
                raise NotLocalizations(
                    "the NumPy file holds pickled Python objects, which could run code as they "
                    "load, so undrift never opens them; export the data from Imspector again"
                ) from None
        if not is_export(array.dtype):
            raise NotLocalizations(
                "this NumPy file holds no MINFLUX records; save any other table as CSV or Parquet"
            )
        return array

    def _read(self) -> Records:
        self._array = np.array(self.check(self.path))
        return Records.of_array(self._array.reshape(-1))

    def write(self, target: Path, shift: NDArray[np.float64], keep: Mask | None) -> None:
        array = self._array.reshape(-1)
        Records.of_array(array).move(shift)
        with target.open("wb") as file:
            kept = array.reshape(self._array.shape) if keep is None else array[keep]
            np.save(file, kept, allow_pickle=False)


class Mat(Export):
    """A variable for each field. In the older layout, `itr` is a structure of such arrays."""

    @staticmethod
    def holds_records(path: Path) -> bool:
        from scipy.io import whosmat

        with _parsing("MATLAB"), path.open("rb") as file:
            names = {name for name, *_ in whosmat(file)}
        return "itr" in names or len(names & {*MARKS, "fnl", "loc"}) > 1  # It may be cut off.

    def _read(self) -> Records:
        from scipy.io import loadmat

        with _parsing("MATLAB"), self.path.open("rb") as file:
            self._head = file.read(_MAT_HEADER_BYTES + 4)
            file.seek(0)
            content = loadmat(file, mat_dtype=True)
        if "__function_workspace__" in content:
            raise InputError(
                "the MATLAB file holds objects, such as tables or strings, which could not be "
                "written back; save it without them"
            )
        self._variables = {name: x for name, x in content.items() if not name.startswith("__")}
        own = {name: x for name, x in self._variables.items() if isinstance(x, np.ndarray)}
        if "itr" not in own or not own["itr"].dtype.names:
            return Records(own)
        if own["itr"].size != 1:
            raise InputError("`itr` must be one structure of arrays, as Imspector exports it")
        return Records(own, {name: np.asarray(x) for name, x in _members(own["itr"]).items()})

    def write(self, target: Path, shift: NDArray[np.float64], keep: Mask | None) -> None:
        from scipy.io import savemat

        self.records.move(shift)
        variables = self._variables
        if keep is not None:
            variables = {name: _kept(values, keep) for name, values in variables.items()}
            for name, values in _members(variables.get("itr")).items():
                variables["itr"][name].flat[0] = _kept(values, keep)
        packed = _MAT_COMPRESSED in self._head[_MAT_HEADER_BYTES:]
        with target.open("wb") as file:
            savemat(file, variables, long_field_names=True, do_compression=packed)
            file.seek(0)  # SciPy's own text has the date, and the same input must give the same.
            file.write(self._head[:_MAT_TEXT_BYTES])


def _members(structure: Any) -> Fields:
    names = getattr(structure, "dtype", np.dtype(float)).names or ()
    return {name: structure[name].flat[0] for name in names}


def _kept(values: Any, keep: Mask) -> Any:
    if not isinstance(values, np.ndarray) or values.dtype.names or len(keep) not in values.shape:
        return values
    return values.compress(keep, values.shape.index(len(keep)))


class Json(Export):
    """A list of records. The numbers that move are spliced into its text."""

    @staticmethod
    def begins(head: bytes) -> bool:
        return bool(_JSON_RECORDS.match(head)) and b'"loc"' in head and b'"tim"' in head

    def _read(self) -> Records:
        with _parsing("JSON"):
            records = json.loads(self.path.read_bytes())
            own = _columns(records)
            if not isinstance(records[0].get("itr"), list):
                return Records(own)
            if len({len(record["itr"]) for record in records}) > 1:
                raise InputError("the records differ in their number of iterations")
            nested = _columns([iteration for record in records for iteration in record["itr"]])
        shaped = {name: x.reshape(len(records), -1, *x.shape[1:]) for name, x in nested.items()}
        return Records(own, shaped)

    def write(self, target: Path, shift: NDArray[np.float64], keep: Mask | None) -> None:
        old = self.records.loc.copy()
        self.records.move(shift)
        new = self.records.loc
        changed = np.where(np.isfinite(new) & (new != old), new, np.nan).ravel().tolist()
        values = iter(changed)

        def cell(match: re.Match[bytes]) -> bytes:
            value = next(values, np.nan)
            return repr(value).encode() if value == value else match[0]

        text, found = _JSON_LOC.subn(
            lambda loc: loc[1] + _JSON_CELL.sub(cell, loc[2]), self.path.read_bytes()
        )
        if 3 * found != len(changed):
            raise InputError('the JSON file has a "loc" that is no position of a record')
        if keep is not None:
            kept = [record for record, flag in zip(json.loads(text), keep, strict=True) if flag]
            text = json.dumps(kept).encode()
        target.write_bytes(text)


def _columns(records: Sequence[dict[str, Any]]) -> Fields:
    """The fields that hold numbers in every record. JSON's null is NaN."""
    columns = {}
    for name, first in records[0].items():
        if isinstance(first, list) and first and isinstance(first[0], dict):
            continue
        try:
            columns[name] = np.array([record[name] for record in records], float)
        except (KeyError, TypeError, ValueError):
            if name in ("loc", "tim", "tid", "vld", "fnl"):
                raise InputError(f"`{name}` is missing from a record, or is not numbers") from None
    return columns
