"""A block of lines of a text table, taken apart into cells."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from .heading import FEWEST_NUMBERS, Heading
from .table import Mask

_QUOTED_SEPARATOR, _QUOTED_NEWLINE, _EXTRA_SPACE = "\u0100", "\u0101", "\u0102"
_PADDING = f' \t\r\n"{_EXTRA_SPACE}'
_BYTE_ORDER_MARK = "\xef\xbb\xbf"
_NUMBER = r'^[\s"]*[-+.,]?\d'
_NO_VALUE = ["", "na", "n/a", "#n/a", "null", "none"]
_DATE = "%Y-%m-%d %H:%M:%S%.f"
_LONGEST_LABEL = 64  # Enough to tell channels apart, and it bounds the size of their array.


class Lines:
    """Whole lines, of which some are rows and the others blank, comments or repeated headers.

    Text is held as Latin-1, which maps every byte to one character and back. The file's encoding
    then does not matter, and the characters above that range are free to stand in for separators
    that separate nothing.
    """

    def __init__(
        self, data: bytes, heading: Heading, first_line: int, last_place: int, decimal: str = "."
    ) -> None:
        """Cells are split off as far as `last_place`; the rest of a line stays in one piece."""
        self._heading, self._first_line, self._decimal = heading, first_line, decimal
        text = _hide_separators(data, heading)
        self._lines = pl.Series([text]).str.split(heading.newline).explode()
        self._cells = self._lines.str.splitn(heading.separator, last_place + 2).struct.unnest()

    @cached_property
    def is_row(self) -> Mask:
        lines, separator = self._lines, self._heading.separator
        width = len(self._heading.header.columns)
        cells = lines.str.count_matches(separator, literal=True) + 1
        filled = lines.str.strip_chars_end(_PADDING + separator)
        long = filled.str.count_matches(separator, literal=True) >= width
        misfit = (cells < width) | long
        header = _hide_separators(self._heading.text, self._heading).strip(_PADDING + separator)
        bare = filled.str.strip_chars_start(_PADDING + _BYTE_ORDER_MARK + separator)
        other = (filled == "") | (bare == header)
        hashed = filled.str.strip_chars_start(_PADDING + _BYTE_ORDER_MARK).str.starts_with("#")
        if hashed.any():  # A row may start with a user's text, but it holds a frame, x and y.
            words = filled.str.split(separator).list.eval(pl.element().str.contains(_NUMBER))
            other |= hashed & (misfit | (words.list.sum() < FEWEST_NUMBERS))
        if self._heading.remarks:
            other |= misfit & bare.str.contains(self._heading.remarks)
        if len(wrong := (misfit & ~other).arg_true()):
            at = wrong[0]
            if header and filled[at].endswith(header):
                raise InputError(
                    f"in line {self._line_number(at)} a header follows a row, as where files are "
                    "joined and one lacks its last line end; put a line break between the two"
                )
            cut_off = at == len(lines) - 1 and not long[at]
            raise InputError(
                f"line {self._line_number(at)} does not have the header's {width} cells but "
                f"{cells[at]}: " + ("the file is cut off" if cut_off else self._shown(lines[at]))
            )
        return ~other.to_numpy()

    def text(self, place: int) -> pl.Series:
        """One column's cell in every row, without padding and quotes."""
        cells = self._cells.to_series(place).filter(self.is_row).str.strip_chars(_PADDING)
        return cells.str.replace_all(_QUOTED_SEPARATOR, self._heading.separator, literal=True)

    def numbers(self, place: int) -> NDArray[np.float64]:
        """One column's number in every row. A cell may be empty, but not anything else."""
        text = self.text(place)
        swapped = text if self._decimal == "." else text.str.replace_many([",", "."], [".", ","])
        values = swapped.cast(pl.Float64, strict=False)
        self._check_parsed(place, text, values, f"a number such as 1234{self._decimal}5")
        return values.to_numpy()

    def dates(self, place: int) -> NDArray[np.datetime64]:
        """Only the order of ISO 8601 is taken, as 01/02/2024 is either of two days."""
        text = self.text(place)
        spaced = text.str.replace("T", " ", literal=True).str.replace(",", ".", literal=True)
        local, zoned = (
            spaced.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
            for form in (_DATE, f"{_DATE}%#z")
        )
        has_year = text.str.contains(r"^\d{4}-")
        values = pl.select(pl.when(has_year).then(zoned.fill_null(local))).to_series()
        wanted = "a number of seconds or a date such as 2024-05-17 14:03:59.25"
        self._check_parsed(place, text, values, wanted)
        return values.to_numpy()

    def _check_parsed(self, place: int, text: pl.Series, values: pl.Series, wanted: str) -> None:
        if values.has_nulls():
            wrong = (values.is_null() & ~text.str.to_lowercase().is_in(_NO_VALUE)).arg_true()
            if len(wrong):
                raise InputError(
                    f"line {self._line_number(np.flatnonzero(self.is_row)[wrong[0]])} has "
                    f"{self._shown(text[wrong[0]])} in the column "
                    f"{self._heading.header.columns[place].title!r}, where {wanted} belongs"
                )

    def _line_number(self, index: int) -> int:
        within_cells = self._lines[:index].str.count_matches(_QUOTED_NEWLINE, literal=True).sum()
        return int(self._first_line + index + within_cells)

    def _shown(self, text: str) -> str:
        raw = _reveal(text, self._heading).strip()
        return repr(raw[:60].decode("utf-8", "replace") + "..." * (len(raw) > 60))


def as_labels(cells: pl.Series) -> NDArray[Any]:
    """Integers where all labels are, as these sort much faster than text."""
    cells = cells.fill_null("")
    kinds = cells.unique()
    raw = (kind[:_LONGEST_LABEL].encode("latin-1", "replace") for kind in kinds)
    names = [" ".join(name.decode("utf-8", "backslashreplace").split()) for name in raw]
    table = np.array(names, str)
    if all(re.fullmatch(r"-?[0-9]{1,9}", name) for name in names):
        table = table.astype(np.int32)
    if len(kinds) < 2:
        return table.repeat(len(cells))
    return table.take(cells.cast(pl.Enum(kinds)).to_physical().to_numpy())


def outline(data: bytes, heading: Heading) -> bytes:
    """`data` with a question mark for each separator and line end that ends nothing."""
    return _hide_separators(data, heading).encode("latin-1", "replace")


def _hide_separators(data: bytes, heading: Heading) -> str:
    """The text, with stand-ins for separators within quotes and for spaces that only align."""
    text, separator, newline = data.decode("latin-1"), heading.separator, heading.newline
    if '"' in text:
        ends = re.escape(separator + newline)
        spaces = "" if separator == " " else " *+"
        quoted = rf'(?<![^{ends}]){spaces}"(?:[^"{ends}]++|"")*+[{ends}](?:[^"]++|"")*+"'
        stand_ins = str.maketrans(separator + newline, _QUOTED_SEPARATOR + _QUOTED_NEWLINE)
        text = re.sub(quoted, lambda cell: cell[0].translate(stand_ins), text)
    if separator == " " and has_extra_spaces(data):
        text = re.sub(r"(?<![^ \r\n]) ", _EXTRA_SPACE, text)
    return text


def has_extra_spaces(data: bytes) -> bool:
    """Whether a space begins a line or follows another."""
    codes = np.frombuffer(data, np.uint8)
    return data.startswith(b" ") or bool(((codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))).any())


def _reveal(text: str, heading: Heading) -> bytes:
    text = text.replace(_QUOTED_SEPARATOR, heading.separator).replace(_EXTRA_SPACE, " ")
    return text.replace(_QUOTED_NEWLINE, heading.newline).encode("latin-1")
