"""MINFLUX: the exports of Abberior's Imspector, and pyMINFLUX's files."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..layout import AXES, Dialect, Header, Layout
from ..options import ReadOptions
from ..table import Block, Mask, Move, Table
from .records import MARKS, Export, Records

__all__ = ["MARKS", "TABLE", "Export", "layout", "open_table"]

TABLE = Dialect(
    name="pyMINFLUX",
    roles={
        "time": ["tim"],
        **{axis: [axis] for axis in AXES},
        "blink": ["tid"],
        "channel": ["fluo"],
    },
    marks=["tid", "efo", "dwell"],
    unit="nm",
    z_unit="nm",
    time_unit="s",
    corrections=None,
    appends_runs=True,
)
"""The table that pyMINFLUX works on, and saves as CSV."""


def open_table(export: Export, options: ReadOptions) -> tuple[Table, Layout]:
    return _Table(export), layout(export.records, options)


def layout(records: Records, options: ReadOptions) -> Layout:
    colours = [name for name in ("fluo", "thi") if records.varies(name)]
    shift = records.earlier_shift
    dialect = replace(
        TABLE,
        name="MINFLUX",
        roles={**TABLE.roles, "channel": colours},
        unit="m",
        z_unit="m",
        corrections=None if shift is None else ("Imspector",) if shift else (),
    )
    if named := [role for role in (*AXES, "frame") if role in (options.columns or ())]:
        raise InputError(f"MINFLUX data have `loc` and `tim`, and take no column for {named[0]}")
    return dialect.bind(Header(records.titles), options)


class _Table(Table):
    """The localizations. Every other record moves with one of them."""

    def __init__(self, export: Export) -> None:
        self._export, self._records = export, export.records
        self.path, self.rows = export.path, len(self._records.final)
        if shift := self._records.earlier_shift:
            self.notes = (
                f"`loc` is up to {shift * 1e9:,.1f} nm from `lnc`, so it had been corrected "
                "already, as the microscope does from beads. The trace is the drift that was left.",
            )

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        titles = self._records.titles
        yield {place: self._records.column(titles[place]) for place in (*numbers, *labels)}

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        shifts = {self._records.titles[move.target]: move.shift(slice(None)) for move in moves}
        # Moving changes an export in place, so each output gets a fresh one.
        type(self._export)(self.path).write(target, *self._records.spread(shifts, keep))
        return []

    def locate(self, row: int) -> str:
        return f"record {self._records.final[row] + 1}"
