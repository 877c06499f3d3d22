"""Which column of a table means what, and in which unit."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from ..errors import InputError
from .options import ReadOptions
from .units import NANOMETRES, SECONDS, known_time_unit, known_unit

AXES = ("x", "y", "z")
_WITHOUT_FRAMES = ("time", "blink")
_LAST_WORD = re.compile(r"[ _/]([^ _/]+)$")
_BRACKETS = re.compile(r"([\[(])([^\[\]()]*)[\])]$")


@dataclass(frozen=True)
class Column:
    """A column's place and title. "X raw (pix)" has the key "xraw" and the unit "pix"."""

    place: int
    title: str
    key: str
    bracket: str = ""
    unit: str | None = None

    @classmethod
    def parse(cls, place: int, title: str) -> Column:
        title = title.strip().strip("\"'").strip()
        match = _BRACKETS.search(title)
        name = title[: match.start()] if match else title
        key = "".join(name.replace("_", " ").replace("-", " ").split()).lstrip("#").casefold()
        return cls(place, title, key, *(match.groups() if match else ()))


@lru_cache(1024)
def _key_of(name: str) -> str:
    return Column.parse(0, name).key


class Header:
    """The columns of a table, looked up whatever their case and spacing."""

    def __init__(self, titles: Sequence[str]) -> None:
        self.columns = [Column.parse(place, title) for place, title in enumerate(titles)]
        self._by_key: dict[str, list[Column]] = {}
        for column in self.columns:
            self._by_key.setdefault(column.key, []).append(column)

    def find(self, *names: str) -> list[Column]:
        """Every column that has the first of `names` that any column has."""
        found = (self._by_key.get(_key_of(name)) for name in names)
        return next(filter(None, found), [])

    def titled(self, name: str) -> list[Column]:
        """The columns whose title a user means by `name`."""
        found = self.find(name)
        return [column for column in found if column.title == name.strip()] or found

    def named(self, name: str) -> list[Column]:
        """The same, but a number that is no title counts the columns from 1."""
        return self.titled(name) or [c for c in self.columns if str(c.place + 1) == name.strip()]

    def __str__(self) -> str:
        titles = [repr(column.title[:40]) for column in self.columns[:30]]
        return ", ".join(titles) + (", ..." if len(self.columns) > 30 else "")


class Output(NamedTuple):
    """A column that a correction writes: `target` becomes `source`, moved along `axis`."""

    axis: int
    source: Column
    target: Column


@dataclass(frozen=True)
class Layout:
    """A dialect's roles, found in one table."""

    dialect: Dialect
    header: Header
    columns: Mapping[str, Column]
    outputs: tuple[Output, ...]
    pixel_size: tuple[float, float] | None

    @property
    def position(self) -> list[Column]:
        return [self.columns[axis] for axis in AXES if axis in self.columns]

    @property
    def shown(self) -> list[Column]:
        """Per axis, the column that holds the corrected position."""
        targets = {output.axis: output.target for output in reversed(self.outputs)}
        return [targets[axis] for axis in sorted(targets)]

    @property
    def holds_both(self) -> bool:
        """Whether the corrected positions have columns of their own, beside the raw ones."""
        return any(output.source.place != output.target.place for output in self.outputs)

    def scale(self, column: Column, axis: int) -> float | None:
        """The nm in one unit of a column of lengths, where known."""
        unit = known_unit(column.unit)
        if unit == "px":
            return self.pixel_size[min(axis, 1)] if self.pixel_size else None
        return NANOMETRES.get(unit or "")

    def seconds(self) -> float:
        """Those in one unit of the column of times."""
        column = self.columns["time"]
        if column.unit in SECONDS:
            return SECONDS[column.unit]
        stated = f"has the unknown unit {column.unit!r}" if column.unit else "states no unit"
        raise InputError(
            f"the column {column.title!r} {stated}; give one of {', '.join(SECONDS)} with "
            f"--time-unit (time_unit= in Python), or if it counts frames, --columns "
            f"frame={column.title[:40]}"
        )

    @property
    def replacement_note(self) -> str:
        """What to tell the user where the corrected columns differed from the raw ones."""
        return (
            f"{self.dialect.name}'s own drift correction was replaced: "
            "the corrected columns were computed anew from the raw ones."
        )

    def missing_scale(self, column: Column, axis: int) -> InputError:
        if known_unit(column.unit) == "px":
            return InputError(
                f"{column.title!r} is in camera pixels, and {self.dialect.no_pixel_size}; "
                "give the pixel size in nm with --pixel-size (pixel_size= in Python)"
            )
        stated = f"has the unknown unit {column.unit!r}" if column.unit else "states no unit"
        option = "--z-unit (z_unit=" if axis == 2 else "--unit (unit="
        return InputError(
            f"the column {column.title!r} {stated}; give nm, um or px with {option} in Python)"
        )


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one program names its columns.

    Attributes:
        roles: the names that each role goes by, best first. Beside the users' roles there are
            "precision_y", "group" for labels by which rows may be sorted, and "valid" for the
            program's flag on the rows that it trusts. "time" and "blink" are looked for only in a
            table without frames.
        marks: further names that a header must have to be this program's.
        bracket: the bracket in which the title of x must state its unit.
        unit, z_unit, time_unit: the units of columns whose titles state none.
        transposed: x runs down the camera's image, and not across it.
        corrected: per axis, the names of (raw, corrected) columns, where a file holds both.
        footer: a word in the first line of what follows the rows in a text file.
        remarks: a pattern for the lines of that footer, which joined files have between rows.
        corrections: the drift corrections that the file's metadata lists, as in `Origin`.
        appends_runs: a later acquisition may follow in the same table, as a channel of its own.
    """

    name: str
    roles: Mapping[str, Sequence[str]]
    marks: Sequence[str] = ()
    bracket: str | None = None
    unit: str | None = None
    z_unit: str | None = None
    time_unit: str | None = None
    transposed: bool = False
    corrected: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    footer: bytes | None = None
    remarks: str | None = None
    corrections: tuple[str, ...] | None = ()
    appends_runs: bool = False
    frame_base: int | None = None
    frame_count: int | None = None
    pixel_size: tuple[float, float] | None = None
    no_pixel_size: str = "the file does not state their size"

    def missing(self, header: Header, options: ReadOptions) -> list[str]:
        """The required roles for which `header` has no column."""
        required = self._required(header, options)
        return [role for role in required if not self._candidates(role, header, options)]

    def matches(self, header: Header) -> bool:
        return (
            all(header.find(mark) for mark in self.marks)
            and not self.missing(header, ReadOptions())
            and self.bracket in (None, header.find(*self.roles["x"])[0].bracket)
        )

    def bind(self, header: Header, options: ReadOptions) -> Layout:
        named = options.columns or {}
        found = {role: self._candidates(role, header, options) for role in {**self.roles, **named}}
        if "precision" in named:
            found.pop("precision_y", None)
        if found.get("frame"):
            found = {r: same for r, same in found.items() if r in named or r not in _WITHOUT_FRAMES}
        for role in (*named, *self._required(header, options)):
            if not found.get(role):
                wanted = repr(named[role]) if role in named else f"for {role}"
                raise InputError(
                    f"there is no column {wanted} among {header}; "
                    f"give its name, or its number from 1, with --columns {role}=NAME "
                    "(columns= in Python)"
                )
        found = {
            role: self._with_units(role, same, options) for role, same in found.items() if same
        }
        columns = {role: same[0] for role, same in found.items()}
        places = [columns[role].place for role in ("frame", "time", *AXES) if role in columns]
        if len(set(places)) < len(places):
            raise InputError("frame, time, x, y and z must each have a column of their own")
        outputs = [
            output
            for axis, role in enumerate(AXES)
            if role in found
            for output in self._outputs(axis, found[role], header)
        ]
        given = (options.pixel_size, options.pixel_size) if options.pixel_size else None
        size = (
            (self.pixel_size or given) if options.stated_size_wins else (given or self.pixel_size)
        )
        return Layout(self, header, columns, tuple(outputs), size)

    def _required(self, header: Header, options: ReadOptions) -> tuple[str, ...]:
        named = options.columns or {}
        timed = "frame" not in named and (
            "time" in named or self._candidates("time", header, options)
        )
        return "time" if timed else "frame", "x", "y"

    def _candidates(self, role: str, header: Header, options: ReadOptions) -> list[Column]:
        if options.columns and role in options.columns:
            return header.named(str(options.columns[role]))
        found = header.find(*self.roles.get(role, ()))
        # A bare "t" is the frame to PYME and others.
        return [c for c in found if c.key != "t" or known_time_unit(c.unit)]

    def _with_units(self, role: str, same: list[Column], options: ReadOptions) -> list[Column]:
        """The columns of one role with their units settled, those in pixels last."""
        if role == "time":
            return [self._with_time_unit(same[0], options)]
        own, given = self.unit, options.unit
        if role in ("z", "precision_z"):
            own, given = (
                self.z_unit,
                options.z_unit or (None if known_unit(given) == "px" else given),
            )
        default = (given or own) if role in (options.columns or ()) else (own or given)
        same = [replace(c, unit=known_unit(c.unit) or default or c.unit) for c in same]
        if len({column.unit for column in same}) < len(same):
            raise InputError(
                f"several columns are named {same[0].title!r}; rename all but one of them"
            )
        return sorted(same, key=lambda column: known_unit(column.unit) not in NANOMETRES)

    def _with_time_unit(self, column: Column, options: ReadOptions) -> Column:
        """A title states it in brackets, or as its last word, as "time_ms" does."""
        last = _LAST_WORD.search(column.title)
        units = column.unit, last and last[1], options.time_unit, column.unit or self.time_unit
        return replace(column, unit=next(filter(None, map(known_time_unit, units)), column.unit))

    def _outputs(self, axis: int, same: list[Column], header: Header) -> list[Output]:
        """What follows one axis. The column that `read` shows comes first."""
        pairs = [
            Output(axis, replace(raw[0], unit=same[0].unit), replace(new[0], unit=same[0].unit))
            for names in self.corrected.get(AXES[axis], ())
            for raw, new in [map(header.find, names)]
            if raw and new
        ]
        if not any(pair.source.place == same[0].place for pair in pairs):
            return [Output(axis, column, column) for column in same]
        return sorted(pairs, key=lambda pair: pair.source.place != same[0].place)
