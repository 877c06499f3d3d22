"""Text tables of any program, read and written in blocks of whole lines."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .. import _core
from ..errors import InputError
from ..forks import check_polars_runs
from . import compression
from .heading import Heading
from .layout import Layout
from .lines import Lines, as_labels, outline
from .table import Block, Mask, Move, Table
from .tidy import count, read_tidy

BLOCK_BYTES = 1 << 21
_LONGEST_LINE = 1 << 20
_LONGEST_FOOTER = 1 << 20
_MOST_THREADS = 8
_SAMPLE_BYTES = 1 << 14
_RESOLUTION_NM = 1e-4
_THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"
_DATE_OR_HOUR = r"\d:\d\d|\d[-/.]\d+[-/.]\d"

Result = TypeVar("Result")


class _Span(NamedTuple):
    """What reading found out about a block. `is_row` is None where it is tidy."""

    size: int
    first_line: int
    rows: slice
    is_row: Mask | None


class Delimited(Table):
    """Rows of separated cells below a header. Whatever else the file holds is kept as it is."""

    def __init__(self, path: Path, heading: Heading, layout: Layout) -> None:
        self.path, self._heading, self._layout = path, heading, layout
        self._spans: list[_Span] = []

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        check_polars_runs()
        decimal, spans, row = self._decimal, [], 0

        def parse(data: bytes, line: int) -> tuple[int, int, Block, Mask | None]:
            block = read_tidy(data, self._heading, numbers, labels) if decimal == "." else None
            if block is not None:
                return len(data), line, block, None
            lines = Lines(data, self._heading, line, max([*numbers, *labels]), decimal)
            block = {place: lines.numbers(place) for place in numbers}
            block |= {place: as_labels(lines.text(place)) for place in labels}
            return len(data), line, block, lines.is_row

        for size, line, block, is_row in self._in_parallel(parse, self._pieces()):
            rows = slice(row, row := row + len(next(iter(block.values()))))
            spans.append(_Span(size, line, rows, is_row))
            if rows.stop > rows.start:
                yield block
        self._spans = spans

    def dates(self, place: int) -> NDArray[Any] | None:
        check_polars_runs()
        data, line = next(self._pieces(_SAMPLE_BYTES), (b"", 0))
        first = Lines(data, self._heading, line, place).text(place)
        if 2 * first.str.contains(_DATE_OR_HOUR).sum() <= len(first):
            return None
        blocks = (Lines(data, self._heading, line, place) for data, line in self._pieces())
        return np.concatenate([lines.dates(place) for lines in blocks])

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        marks = self._heading.separator, self._heading.newline, self._decimal
        digits = [max(1, math.ceil(math.log10(move.scale / _RESOLUTION_NM))) for move in moves]
        notes = set()

        def rewrite(data: bytes, span: _Span) -> bytes:
            columns = [
                (move.source, move.target, move.shift(span.rows), decimals)
                for move, decimals in zip(moves, digits, strict=True)
            ]
            plain = data if span.is_row is None else outline(data, self._heading)
            kept = None if keep is None else keep[span.rows]
            text, replaced = _core.splice(data, plain, marks, columns, span.is_row, kept)
            if replaced:
                notes.add(self._layout.replacement_note)
            return text

        with (
            compression.reading(self.path) as file,
            compression.writing(target, self.path) as output,
        ):
            output.write(file.read(self._heading.end))
            pieces = ((file.read(span.size), span) for span in self._spans)
            output.writelines(self._in_parallel(rewrite, pieces))
            output.write(file.read())
        return list(notes)

    def locate(self, row: int) -> str:
        span = next(span for span in self._spans if row < span.rows.stop)
        index = row - span.rows.start
        if span.is_row is not None:
            index = int(np.flatnonzero(span.is_row)[index])
        return f"line {span.first_line + index}"

    def _pieces(self, size: int | None = None) -> Iterator[tuple[bytes, int]]:
        """Blocks of whole lines, each with the number of its first."""
        newline = self._heading.newline.encode()
        start, line, end = self._heading.end, self._heading.line + 1, self._end
        with compression.reading(self.path) as file:
            file.seek(start)
            want, held = size or BLOCK_BYTES, b""
            while start < end:
                held += file.read(min(want, end - start) - len(held))
                whole = len(held) < want or start + len(held) == end
                cut = len(held) if whole else _last_line_end(held, newline)
                if cut:
                    data, held = held[:cut], held[cut:]
                    yield data, line
                    start, line = start + cut, line + count(data, self._heading.newline)
                elif want <= _LONGEST_LINE:
                    want *= 2
                else:
                    raise InputError(f"line {line} is too long to be a row of a table")

    @cached_property
    def _end(self) -> int:
        """Where the rows end."""
        mark, heading = self._layout.dialect.footer, self._heading
        with compression.reading(self.path) as file:
            size = file.seek(0, os.SEEK_END)
            if not mark:
                return size
            start = file.seek(max(heading.end, size - _LONGEST_FOOTER))
            rows = file.read()
        newline, width = heading.newline.encode(), len(heading.header.columns)
        above, found, footer = rows.rpartition(mark)
        # In joined files, rows may follow the last footer.
        cells = (line.count(heading.separator.encode()) + 1 for line in footer.split(newline))
        if found and max(cells) < width:
            rows = above[: above.rfind(newline) + 1]
        return start + len(rows.rstrip(b"\0\r\n"))  # Zeiss puts a NUL byte before its footer.

    @cached_property
    def _decimal(self) -> str:
        """The decimal mark of the first rows' positions. A row that differs is refused later."""
        places = [column.place for column in self._layout.position]
        data, line = next(self._pieces(_SAMPLE_BYTES), (b"", 0))
        if b"," not in data or (self._heading.separator == "," and b'"' not in data):
            return "."
        lines = Lines(data, self._heading, line, max(places))
        cells = pl.concat([lines.text(place) for place in places])
        commas = cells.filter(cells.str.contains(",", literal=True))
        if len(commas) <= cells.str.contains(".", literal=True).sum():
            return "."
        if self._heading.separator != ";" and commas.str.contains(_THOUSANDS).all():
            raise InputError(
                f"in positions such as {commas[0]!r} the comma may mark decimals or thousands; "
                "save the file with decimal points and no thousands separators"
            )
        return ","

    def _in_parallel(
        self, work: Callable[..., Result], items: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Results in order, from as many threads as polars may use, with few blocks in memory."""
        threads = min(pl.thread_pool_size(), _MOST_THREADS, -(-self._end // BLOCK_BYTES))
        if threads < 2:
            yield from starmap(work, items)
            return
        with ThreadPoolExecutor(threads, initializer=lambda: np.seterr(all="ignore")) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(work, *item))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


def _last_line_end(data: bytes, newline: bytes) -> int:
    """The end of the last whole line, not counting a line break within quotes."""
    end = data.rfind(newline) + 1
    if b'"' in data and data.count(b'"', 0, end) % 2:
        earlier = data.rfind(newline, 0, data.rfind(b'"', 0, end)) + 1
        return earlier if earlier > len(data) // 2 else end
    return end
