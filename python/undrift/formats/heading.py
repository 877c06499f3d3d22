"""The header line of a text table: where it is, and how its cells are separated."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .layout import Header

_SEPARATORS = "\t;,| "
_MOST_TITLE_LINES = 100
_LINE = re.compile(rb"([^\r\n]*+)(\r*+\n|\r|\Z)")

_NUMBER = re.compile(r"\s*[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)
FEWEST_NUMBERS = 3  # frame, x and y


@dataclass(frozen=True)
class Heading:
    """One way to read one line as a header.

    Attributes:
        text: the line, without its end; empty for a table that has no header.
        start: its offset.
        line: its number, from 1.
        end: the offset of the next line.
        newline: the character that ends each line. A CR before an LF counts as padding.
        remarks: a pattern for the program's own lines between the rows, if it writes any.
    """

    header: Header
    separator: str
    text: bytes
    start: int
    line: int
    end: int
    newline: str
    remarks: str | None = None


def headings(head: bytes) -> Iterator[Heading]:
    """Every reading of the first lines of a file as a header, top line first."""
    for line, match in zip(range(1, _MOST_TITLE_LINES + 2), _LINE.finditer(head), strict=False):
        raw = match[1].removeprefix(b"\xef\xbb\xbf")
        text = raw.decode("utf-8", "replace")
        newline = "\r" if match[2] == b"\r" else "\n"
        for separator in filter(text.__contains__, _SEPARATORS):
            header = Header(_titles(text, separator))
            yield Heading(
                header, separator, raw, match.end(1) - len(raw), line, match.end(), newline
            )


def first_rows(readings: Sequence[Heading]) -> list[Heading]:
    """Of the readings of a file's first lines, those that are rows of numbers."""
    rows: dict[int, Heading] = {}
    for reading in readings:
        cells = [column.title for column in reading.header.columns]
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        counts_columns = cells == [str(place) for place in range(len(cells))]  # as pandas does
        if numbers >= max(FEWEST_NUMBERS, len(cells) / 2) and not counts_columns:
            rows.setdefault(reading.line, reading)
    separators = Counter(row.separator for row in rows.values())
    return [row for row in rows.values() if row.separator == separators.most_common(1)[0][0]]


def heading_above(row: Heading, readings: Sequence[Heading]) -> Heading:
    """The header of the table whose first row is `row`. Without one, columns get numbers."""
    width = len(row.header.columns)
    for reading in reversed(readings):
        fits = (reading.separator, len(reading.header.columns)) == (row.separator, width)
        if reading.line < row.line and fits:
            return reading
    header = Header([str(place + 1) for place in range(width)])
    return replace(row, header=header, text=b"", line=row.line - 1, end=row.start)


def _titles(text: str, separator: str) -> list[str]:
    if separator == " ":
        text = text.lstrip("# ")
    for _ in range(2):  # A spreadsheet that took the line for one cell has quoted it once more.
        titles = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
        if len(titles) != 1:
            break
        text = titles[0]
    while titles and not titles[-1].strip():
        titles.pop()
    return titles
