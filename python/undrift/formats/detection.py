"""From a file's first bytes to the module that reads it."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from . import compression, decode, minflux, picasso, rapidstorm, smap
from .dialects import dialect_of, nearest_dialect
from .heading import Heading, first_rows, heading_above, headings
from .layout import Dialect, Header, Layout
from .minflux import Export
from .minflux.exports import Json, Mat, Npy
from .options import ReadOptions
from .source import naming
from .table import NotLocalizations, Table

_HEAD_BYTES = 1 << 16
_TEXT_BYTES = 64
_MANY_ROWS = 20
_WHOLE = re.compile(r"\d+([.,]0*)?")
_ARCHIVES = (b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_HDF5 = b"\x89HDF\r\n\x1a\n"
_NUMPY = b"\x93NUMPY"
_IMSPECTOR = b"OMAS_BF\n"

Found = tuple[Table, Layout] | type[Export]
"""A table with its layout, or the kind of a MINFLUX file, which can only be read whole."""


@contextmanager
def opening(path: Path, options: ReadOptions) -> Iterator[tuple[Table, Layout]]:
    """A file's table and layout. Whatever keeps it from being read becomes an InputError."""
    with naming(path):
        try:
            found = identify(path, options)
            yield found if isinstance(found, tuple) else minflux.open_table(found(path), options)
        except OSError as error:
            raise InputError(f"the file cannot be read: {error.strerror or error}") from None


def identify(path: Path, options: ReadOptions) -> Found:
    """Reads no more than the file's header and metadata."""
    if not path.is_file():
        what = "is a folder" if path.is_dir() else "is not a regular file"
        raise NotLocalizations(f"{path} {what if path.exists() else 'does not exist'}")
    with compression.reading(path) as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise NotLocalizations("the file is empty")
    if compression.is_compressed(path):
        if head.startswith((_HDF5, _NUMPY, b"PAR1", b"MATLAB")) or Json.begins(head):
            raise InputError("only text tables are read through gzip; unpack this file first")
        return _find_in_text(path, head, options)
    # MATLAB puts a block of its own before the HDF5 signature.
    if head.startswith(_HDF5) or head.startswith(_HDF5, 512):
        return _find_in_hdf5(path, options)
    if head.startswith(_NUMPY):
        Npy.check(path)
        return Npy
    if Json.begins(head):
        return Json
    if head.startswith(_IMSPECTOR):
        raise NotLocalizations("this is Imspector's own file; export its MINFLUX data as .npy")
    if head.startswith(b"MATLAB 5.0 MAT-file"):
        if not path.name.endswith("_sml.mat") and Mat.holds_records(path):
            return Mat
        faulty = InputError if path.name.endswith("_sml.mat") else NotLocalizations
        raise faulty(
            "this MATLAB file holds no MINFLUX data, and is in the old v7 form; "
            "for SMAP's localizations, load it and save it again with -v7.3"
        )
    if head.startswith(b"PAR1"):
        from .parquet import Parquet

        table = Parquet(path)
        header = Header(table.titles)
        table.layout = _bind(dialect_of(header, options), header, options, table.is_numeric)
        return table, table.layout
    return _find_in_text(path, head, options)


def _find_in_hdf5(path: Path, options: ReadOptions) -> Found:
    from .hdf5 import opened
    from .minflux.pmx import Pmx

    with opened(path) as file:
        for module in (picasso, smap, decode):
            if module.MARK in file:
                found: tuple[Table, Layout] = module.open_table(path, file, options)
                return found
        if Pmx.is_one(file):
            return Pmx
        if all(name in file for name in minflux.MARKS):
            raise InputError("MINFLUX data are not read from MATLAB's v7.3; save them with -v7")
    raise NotLocalizations(
        "this HDF5 file holds no localizations of Picasso, SMAP, DECODE or pyMINFLUX"
    )


def _find_in_text(path: Path, head: bytes, options: ReadOptions) -> tuple[Table, Layout]:
    if head.startswith(_ARCHIVES):
        faulty = InputError if {".csv", ".npy"} & {*path.suffixes} else NotLocalizations
        raise faulty("the file is an archive or a workbook; unpack it, or save the table as CSV")
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise _utf16_error(path, head.decode("utf-16", "replace").encode(), options)
    heading, dialect, numeric = _find_heading(head, options)
    if dialect is decode.DIALECT:
        dialect = decode.text_dialect(head[: heading.end])
    if dialect is None and not heading.text:
        raise (InputError if numeric else NotLocalizations)(
            f"the table has no header; give the numbers of its {len(heading.header.columns)} "
            "columns, from 1, with --columns (columns= in Python), as in frame=1,x=2,y=3"
        )
    layout = _bind(dialect, heading.header, options, numeric)
    if heading.end == len(head) == _HEAD_BYTES:
        raise InputError(f"the header does not end within the first {_HEAD_BYTES:,} bytes")
    from .delimited import Delimited

    return Delimited(path, replace(heading, remarks=layout.dialect.remarks), layout), layout


def _utf16_error(path: Path, head: bytes, options: ReadOptions) -> InputError:
    """`head` is the start of the file, as UTF-8."""
    message = "the file is in UTF-16; save it as UTF-8"
    try:
        _find_in_text(path, head, options)
    except NotLocalizations:
        return NotLocalizations(message)
    except InputError:
        pass
    return InputError(message)


def _find_heading(head: bytes, options: ReadOptions) -> tuple[Heading, Dialect | None, bool]:
    """The first line that names the frame, x and y, or else the likeliest header.

    The flag tells whether the rows below an unknown header could be localizations.
    """
    named = {role: name for role, name in (options.columns or {}).items() if not _is_number(name)}
    numbered = len(named) < len(options.columns or {})
    candidates = []
    for heading in headings(head):
        if described := rapidstorm.read_heading(heading):
            return described, rapidstorm.DIALECT, True
        if heading.header.find("drift_x_nm"):
            raise NotLocalizations("this is a drift trace, not a table of localizations")
        # Any line has a first and a second column, so numbers do not show which is the header.
        if dialect := dialect_of(heading.header, replace(options, columns=named)):
            return heading, dialect, True
        candidates.append(heading)
    if b"\0" in head[:_TEXT_BYTES] or not candidates:
        raise NotLocalizations(
            "the file is in no known format; "
            "if it is a text table, save it as UTF-8 (not UTF-16) with a header line"
        )
    if rows := first_rows(candidates):
        heading = heading_above(rows[0], candidates)
        dialect = dialect_of(heading.header, options) if numbered else None
        return heading, dialect, len(rows) >= _MANY_ROWS and _has_counter(rows)

    def likeness(heading: Heading) -> tuple[int, bool, int]:
        missing = nearest_dialect(heading.header, options).missing(heading.header, options)
        return -len(missing), heading.separator != " ", len(heading.header.columns)

    return max(candidates, key=likeness), None, False


def _is_number(name: str | int) -> bool:
    return str(name).strip().isdecimal()


def _has_counter(rows: Sequence[Heading]) -> bool:
    """Whether a column holds whole numbers, as frames do and no column of Picasso's trace does."""
    cells = ([column.title for column in row.header.columns] for row in rows[:_MANY_ROWS])
    return any(
        any(cell.strip("0.") for cell in column) and all(map(_WHOLE.fullmatch, column))
        for column in zip(*cells, strict=False)
    )


def _bind(dialect: Dialect | None, header: Header, options: ReadOptions, numeric: bool) -> Layout:
    """A table is faulty rather than foreign if it is `numeric`, or lacks just one column."""
    if dialect:
        return dialect.bind(header, options)
    missing = nearest_dialect(header, options).missing(header, options)
    named = options.columns or {}
    wanted = " or ".join(repr(named[role]) if role in named else role for role in missing)
    faulty = InputError if numeric or len(missing) == 1 else NotLocalizations
    raise faulty(
        (f"there is no {wanted} column" if missing else "the program that wrote it is not known")
        + f"; the columns are {header}. Give their names, or their numbers from 1, with --columns "
        "(columns= in Python), as in frame=t,x=X0,y=Y0, or with time= in place of frame="
    )
