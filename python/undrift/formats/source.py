"""An open localization file: what a correction reads from it, and how it is written back."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..localizations import Localizations, numbers, row_flags
from .layout import Layout, Output
from .loading import Acquisition, load
from .options import ReadOptions
from .selection import Where, select
from .table import Mask, Move, Table
from .units import known_unit


class Source:
    """A file's localizations, and the means to write it again with other positions.

    Attributes:
        path: the input, which is never changed. It must stay in place until `write` is done.
        format: the format's name, such as "Picasso".
        locs: every localization, in file order, at the positions that a correction starts from.
            Where a file holds both raw and corrected positions, these are the raw ones.
        acquisitions: the movies in the file, at least one. Each needs a trace of its own.
        pixel_size: the camera pixel along x in nm, where the file or the user gave it.
        side_files: further inputs that belong to the file, such as Picasso's YAML.
        notes: sentences on how the file was read, which the user should see.
        holds_both: whether raw and corrected positions have columns of their own.
    """

    path: Path
    format: str
    locs: Localizations
    acquisitions: tuple[Acquisition, ...]
    pixel_size: float | None
    side_files: tuple[Path, ...]
    notes: tuple[str, ...]
    holds_both: bool

    def __init__(self, table: Table, layout: Layout, options: ReadOptions) -> None:
        self._table, self._layout = table, layout
        self.path, self.side_files = table.path, table.side_files
        self._stamp = _stamp(self.path)
        self.format = layout.dialect.name
        self.pixel_size = layout.pixel_size[0] if layout.pixel_size else None
        self.holds_both = layout.holds_both
        loaded = load(table, layout, options)
        self.locs, self.acquisitions = loaded.locs, loaded.acquisitions
        self.notes = (*_pixel_notes(layout, options), *table.notes, *loaded.notes)

    def mark_corrected(self, corrections: tuple[str, ...]) -> None:
        """Take note of the drift corrections that the positions are known to have had."""

        def marked(locs: Localizations) -> Localizations:
            return replace(locs, origin=replace(locs.origin, corrections=corrections))

        self.locs = marked(self.locs)
        self.acquisitions = tuple(replace(one, locs=marked(one.locs)) for one in self.acquisitions)

    def corrected_by_vendor(self, one: Acquisition) -> Localizations | None:
        """The rows at the positions that the file's program corrected, if it kept the raw ones."""
        if not self.holds_both:
            return None
        columns = self._layout.shown[: one.locs.position.shape[1]]
        with naming(self.path):
            scaled = [
                self._numbers(column.place)[one.rows] * (self._layout.scale(column, axis) or 1.0)
                for axis, column in enumerate(columns)
            ]
        position = np.column_stack(scaled)
        if np.array_equal(position, one.locs.position, equal_nan=True):
            return None
        return replace(
            one.locs, position=position, origin=one.locs.origin.corrected_by(self.format)
        )

    def select(self, where: Where) -> Mask:
        """The rows that pass a filter on the file's columns, in the file's own units."""
        with naming(self.path):
            return select(where, self._layout.header, self._column, len(self.locs))

    def side_outputs(self, target: str | os.PathLike[str]) -> tuple[Path, ...]:
        """The files that `write` makes beside `target`, one for each of `side_files`."""
        return tuple(Path(target).with_suffix(side.suffix) for side in self.side_files)

    def write(
        self,
        target: str | os.PathLike[str],
        positions: ArrayLike,
        keep: ArrayLike | None = None,
        step: Mapping[str, Any] | None = None,
    ) -> list[str]:
        """Write the file again, with only the positions changed, and its side files.

        Args:
            target: written directly; the caller sees to renaming and cleaning up.
            positions: (n, d) in nm, a row for each of `locs`. With two columns, z is untouched.
            keep: (n,) whether to write each row; all by default.
            step: what was done, for a format that lists its processing steps.

        Returns:
            Sentences that the user should see.

        Raises:
            OSError: the target cannot be written.
        """
        target, new, old = Path(target), numbers(positions, "positions"), self.locs.position
        if new.shape not in (old.shape, (len(old), 2)):
            raise InputError(f"positions has shape {new.shape}; it must be {old.shape}")
        mask = None if keep is None else row_flags(keep, len(old), "keep")
        if target.exists() and target.samefile(self.path):
            raise InputError(f"{target} is the input, which is never changed")

        outputs = [output for output in self._layout.outputs if output.axis < new.shape[1]]
        with naming(self.path):
            if not self.path.exists() or _stamp(self.path) != self._stamp:
                raise InputError("the file changed after it was read; run again once it is whole")
            moves, notes = [], []
            for axis, source, column in outputs:
                if scale := self._scale(Output(axis, source, column)):
                    moves.append(
                        Move(source.place, column.place, old[:, axis], new[:, axis], scale)
                    )
                else:
                    notes.append(
                        f"The column {column.title!r} was left uncorrected, for want of its unit "
                        "or the pixel size."
                    )
            notes += self._table.write(target, moves, mask)
            self._table.write_history(target, step)
        return notes

    def _numbers(self, place: int) -> NDArray[Any]:
        return self._gather(place, {place}, set())

    def _column(self, place: int) -> NDArray[Any]:
        """Numbers if it holds nothing else, and text otherwise."""
        try:
            return self._numbers(place)
        except InputError:
            return self._gather(place, set(), {place})

    def _gather(self, place: int, numbers: set[int], labels: set[int]) -> NDArray[Any]:
        # x tells the rows from a repeated header, as it did when the file was loaded.
        blocks = self._table.blocks({self._layout.columns["x"].place, *numbers}, labels)
        return np.concatenate([block[place].copy() for block in blocks])

    def _scale(self, output: Output) -> float | None:
        """A column that repeats the position in pixels shows their size by its ratio to it."""
        if scale := self._layout.scale(output.source, output.axis):
            return scale
        ratio = self.locs.position[:, output.axis] / self._numbers(output.source.place)
        ratio = ratio[np.isfinite(ratio)]
        if not len(ratio):
            return None
        low, middle, high = np.quantile(ratio, [0.05, 0.5, 0.95])
        return float(middle) if high - low < 1e-3 * middle else None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before a message, and lets NaN and infinity pass without warnings."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _pixel_notes(layout: Layout, options: ReadOptions) -> list[str]:
    stated, given = layout.dialect.pixel_size, options.pixel_size
    in_pixels = known_unit(layout.position[0].unit) == "px"
    if not (in_pixels and stated and given) or np.allclose(stated, given):
        return []
    size = " × ".join(f"{side:g}" for side in dict.fromkeys(stated))
    if options.stated_size_wins:
        return [f"The file states pixels of {size} nm, so the {given:g} nm given were not used."]
    return [f"The file states pixels of {size} nm; the {given:g} nm given were used instead."]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
