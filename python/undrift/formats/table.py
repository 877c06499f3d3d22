"""What every kind of storage offers: columns block by block, and a copy with some of them moved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

Block = Mapping[int, NDArray[Any]]
"""Consecutive rows, by the place of the column. It is valid until the next block is asked for."""

Mask = NDArray[np.bool_]

_ROWS_ALWAYS_BELIEVED = 1_000_000


@dataclass(frozen=True)
class Move:
    """Column `target` becomes column `source` plus (`new` − `old`) / `scale`.

    Adding the shift to the stored value leaves a position that did not move as it was, to the bit.
    """

    source: int
    target: int
    old: NDArray[Any]
    new: NDArray[Any]
    scale: float

    def shift(self, rows: slice) -> NDArray[np.float64]:
        """In the column's unit; 0 for a position that is not finite."""
        shift: NDArray[np.float64] = np.subtract(self.new[rows], self.old[rows], dtype=np.float64)
        if not np.isfinite(shift.sum()):
            shift[~np.isfinite(shift)] = 0
        if self.scale != 1:
            shift /= self.scale
        return shift

    def apply(self, values: NDArray[Any], rows: slice) -> NDArray[np.float64]:
        moved = self.shift(rows)
        moved += values
        return moved


class Table(ABC):
    """The rows of one file. Nothing is held in memory: writing reads the input again."""

    path: Path
    rows: int | None = None
    """The number of rows, where it is known before they are read."""

    side_files: tuple[Path, ...] = ()
    """Files beside the input that belong to it, and differ from it in their suffix alone."""

    notes: tuple[str, ...] = ()
    """Sentences on the file that the user should see."""

    @abstractmethod
    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        """The columns at these places: `numbers` with NaN for no value, `labels` of any type."""

    def dates(self, place: int) -> NDArray[Any] | None:
        """The column at `place` as NumPy's dates or durations, or None if it holds neither."""
        return None

    @abstractmethod
    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        """Write the rows in `keep`, or all. Returns sentences that the user should see."""

    def write_history(self, target: Path, step: Mapping[str, Any] | None) -> None:
        """Write the side files of `target`, and add `step` wherever the format lists such."""
        return

    def locate(self, row: int) -> str:
        """Where a user finds a row."""
        return f"row {row + 1}"


def believable_rows(rows: int, path: Path) -> int:
    """Positions do not compress below a byte a row, so a larger claim is not worth the memory."""
    if rows > max(path.stat().st_size, _ROWS_ALWAYS_BELIEVED):
        raise InputError(f"the file is damaged: it claims {rows:,} rows, more than it has bytes")
    return rows


class NotLocalizations(InputError):
    """A file that was never meant to hold localizations, as opposed to a faulty one."""
