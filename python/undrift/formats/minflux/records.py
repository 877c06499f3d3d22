"""Imspector's records, in either layout and from any kind of file.

Before version 24.10 a record is one attempt at a localization, with its iterations nested in
`itr`. Since then a record is one iteration, and `fnl` marks the last of an attempt.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..layout import AXES
from ..table import Mask

MARKS = ("tim", "tid", "vld")
Fields = Mapping[str, NDArray[Any]]
_SAME_PLACE = 1e-12  # metres


def is_export(dtype: np.dtype[Any]) -> bool:
    names = {*(dtype.names or ())}
    return "tim" in names and bool(names & {"loc", "itr"}) and "x" not in names


class Records:
    """Views of an export's arrays, in metres and seconds.

    Attributes:
        loc: (records, iterations, 3), with one iteration a record in the newer layout.
        final: the records that are localizations: valid, and at their last iteration.
        titles: the columns that those have.
    """

    def __init__(self, own: Fields, nested: Fields | None = None) -> None:
        """`own` has the record as its first axis, and `nested` the iteration as its second."""
        inner = own if nested is None else nested
        lacking = [name for name in MARKS if name not in own] + ["loc"] * ("loc" not in inner)
        if lacking or (nested is None and "fnl" not in own):
            raise InputError(f"the MINFLUX data have no field {(*lacking, 'fnl')[0]!r}")
        self.loc, self._lnc = inner["loc"], inner.get("lnc")
        if self._lnc is not None and self._lnc.shape != self.loc.shape:
            self._lnc = None
        shape = self.loc.shape
        if shape[1 + (nested is not None) :] != (3,) or 0 in shape[1:]:
            raise InputError(f"`loc` has the shape {shape}; it must hold x, y and z")
        if self.loc.dtype.kind != "f":
            raise InputError(f"`loc` has the type {self.loc.dtype}; it must be floating-point")
        if nested is None:
            self.loc = self.loc[:, None]
        count, iterations = self.loc.shape[:2]

        self._fields = {name: x for name, x in (nested or {}).items() if x.shape == shape[:2]}
        for name, values in own.items():
            if name == "dcr" and values.ndim == 2:  # The second is one minus the first.
                values = values[:, :1]
            if values.size == count:
                self._fields[name] = np.broadcast_to(values.reshape(count, 1), (count, iterations))
        self._fields = {name: x for name, x in self._fields.items() if x.dtype.kind in "biuf"}
        flags = ("vld", "fnl") if nested is None else ("vld",)
        for name in (*MARKS, *flags):
            if name not in self._fields:
                raise InputError(f"`{name}` must hold a number for each of the {count:,} records")
        self.final = np.flatnonzero(np.all([self._fields[f][:, -1] > 0 for f in flags], axis=0))
        if not len(self.final):
            raise InputError(f"none of the {count:,} records is a valid localization")
        self.titles = [*AXES, *(name for name in self._fields if name not in AXES)]

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Records:
        own = {name: array[name] for name in array.dtype.names or ()}
        if "itr" not in own or not own["itr"].dtype.names:
            return cls(own)
        nested = own["itr"] if own["itr"].ndim > 1 else own["itr"][:, None]
        return cls(own, {name: nested[name] for name in nested.dtype.names or ()})

    def column(self, title: str) -> NDArray[Any]:
        if title in AXES:
            return np.asarray(self.loc[self.final, -1, AXES.index(title)], np.float64)
        values = self._latest_cfr() if title == "cfr" else self._fields[title][self.final, -1]
        return values.astype(np.float64 if values.dtype.kind == "f" else values.dtype.name)

    def varies(self, title: str) -> bool:
        return title in self._fields and len(np.unique(self.column(title))) > 1

    @cached_property
    def earlier_shift(self) -> float | None:
        """The furthest that a correction has moved `loc` from `lnc`; None if `lnc` is unfilled."""
        with suppress(TypeError, ValueError):  # none at all, or not of numbers
            raw = np.asarray(self._lnc, float).reshape(self.loc.shape)[self.final, -1, :2]
            apart = np.hypot(*(self.loc[self.final, -1, :2] - raw).T)
            apart = float(apart[np.isfinite(apart) & raw.any(axis=1)].max())
            return apart if apart > _SAME_PLACE else 0.0
        return None

    def spread(
        self, shifts: Mapping[str, NDArray[np.float64]], keep: Mask | None
    ) -> tuple[NDArray[np.float64], Mask | None]:
        """From the localizations' shifts by axis, and their flags, to those of every record.

        A record goes with the localization of its visit that it led to, or else with the last.
        One of a visit that gave none goes with the next in the file, which is the next in time.
        """
        shift = np.zeros((len(self.final), 3))
        for axis, values in shifts.items():
            shift[:, AXES.index(axis)] = values
        placed = np.flatnonzero(np.isfinite(self.loc[self.final, -1, :2]).all(axis=1))
        leader = np.zeros(len(self.loc), np.intp)
        if len(placed):
            tid, tim = (self._fields[name][:, -1] for name in ("tid", "tim"))
            found = self.find(tid, tim, self.final[placed])
            following = np.searchsorted(self.final[placed], np.arange(len(found)))
            leader = placed[np.where(found < 0, following.clip(max=len(placed) - 1), found)]
        leader[self.final] = np.arange(len(self.final))
        shift = np.nan_to_num(shift, nan=0, posinf=0, neginf=0)
        return shift[leader], None if keep is None else keep[leader]

    def find(self, tid: NDArray[Any], tim: NDArray[Any], among: NDArray[Any]) -> NDArray[np.intp]:
        """For each visit and time, a place in the records `among`, or -1 if none is of that visit.

        It is that of the visit's first record from that time on, or else of its last.
        """

        def keys(visit: NDArray[Any], time: NDArray[Any]) -> NDArray[np.complex128]:
            """Complex numbers sort by their real part first."""
            pairs = np.nan_to_num(np.column_stack([visit, time]).astype(float))
            return np.ravel(pairs.view(complex))

        known = keys(self._fields["tid"][among, -1], self._fields["tim"][among, -1])
        order = np.argsort(known, kind="stable")
        known, wanted = known[order], keys(tid, tim)
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        at -= known.real[at] != wanted.real
        return np.where(known.real[at] == wanted.real, order[at], -1)

    def move(self, shift: NDArray[np.float64]) -> None:
        """Every iteration of each record, in the export's own arrays. `lnc` stays raw."""
        np.add(self.loc, shift[:, None], out=self.loc, where=shift[:, None] != 0)

    def _latest_cfr(self) -> NDArray[Any]:
        """Few iterations measure it. The others hold a constant, which would pass any filter."""
        cfr, tid = self._fields["cfr"].ravel(), self._fields["tid"].ravel()
        itr = self._fields.get("itr", np.zeros(len(cfr))).ravel()
        done = np.isfinite(cfr) & np.isfinite(self.loc[..., 0]).ravel()
        measuring = (
            k for k in np.unique(itr[done & (itr >= 0)])[::-1] if np.ptp(cfr[done & (itr == k)])
        )
        measured = done & (itr == next(measuring, itr.max()))
        last = (self.final + 1) * self.loc.shape[1] - 1
        latest = np.maximum.accumulate(np.where(measured, np.arange(len(cfr)), 0))[last]
        return np.asarray(cfr[np.where(tid[latest] == tid[last], latest, last)])


class Export(ABC):
    """One file, read whole. Its `records` are views of what `write` saves."""

    records: Records

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records = self._read()

    @abstractmethod
    def _read(self) -> Records: ...

    @abstractmethod
    def write(self, target: Path, shift: NDArray[np.float64], keep: Mask | None) -> None:
        """Save it once, with a shift in metres for each record, and those in `keep` or all."""
