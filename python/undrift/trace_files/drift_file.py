"""The drift file: a CSV table of the trace, below "# name,value" rows that hold the rest.

Those rows are valid CSV as well as comments, so they survive a spreadsheet.

Version 1 is a translation in frames, which the table holds whole; a reader may pass over any row
above it. Version 2 adds sections, without which the table would be applied wrongly. A section is
all the rows of one name, each a JSON object: a description, and then a record a row, so that no
cell outgrows a spreadsheet's. The row "sections" counts them. It is checked before the table is
looked at, so a section may also redefine the table's columns, and a new one needs no new version.
The section "clock" does: it adds the column time_s, and says whether there is a frame column.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..deformation import SUMMARIES, Deformation
from ..errors import InputError, os_errors
from ..forks import check_polars_runs
from ..origin import Landmark, Origin
from ..ties import Alignment, LinearMap, Tie
from ..trace import TIME_COLUMN, CameraMark, Jump, LeftOut, Spot, Trace, column_names
from ..version import __version__

SIGNATURE = "undrift_drift_file"
VERSIONS = (1, 2)
_SECTIONS = ("map", "deformation", "clock")
# Of a deformation: what its first row holds, and what each of the others holds beside its frame.
_SHAPES = ("model", "centre", "scale", "grid")
_MOMENT = (*SUMMARIES, "coefficients")
# The other rows that hold an object.
_OBJECTS = ("sections", "left_out", "settings", "origin", "alignment", "tie", "channel_tie", "run")
# Words are written bare; every other value is JSON, which no spreadsheet takes for a formula.
_WORD = re.compile(r"(?!(?:null|true|false)\Z)[a-z][a-z0-9 .-]*(?<! )")
_NOTE = re.compile(r'^[ "]*# *(\w+)[ "]*([,;\t])(.*)$', re.MULTILINE)
_HEAD = re.compile(r"(?:#.*\n)*")
_RUN = re.compile(r"^# run,.*\n", re.MULTILINE)
_HEADER = re.compile(r"^.*\bdrift_x_nm\b.*$", re.MULTILINE | re.IGNORECASE)


def read_text(path: Path, characters: int = -1) -> str:
    with os_errors(f"read {path}"), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(characters)


def is_one(path: Path) -> bool:
    return path.is_file() and f"# {SIGNATURE}" in read_text(path, 1000)


def compose(drift: Trace) -> str:
    sections = {"map": [asdict(drift.map)]} if drift.map else {}
    if drift.deformation:
        sections["deformation"] = _deformation_rows(drift.deformation)
    if drift.times is not None:
        sections["clock"] = [{"has_frames": drift.has_frames}]
    # Release 0.1.0 takes no count of any other name.
    left_out = asdict(drift.left_out)
    travelling = left_out.pop("travelling")
    notes = {
        SIGNATURE: 2 if sections else 1,
        "written_by": f"undrift {__version__}",
        "verdict": drift.verdict,
        "reasons": drift.reasons,
        "frame_base": drift.frame_base,
        "rows": len(drift.frames),
        "precision": drift.precision,
        "rms_stderr": drift.rms_stderr,
        "unremoved_motion": drift.unremoved_motion,
        "loose_regions": drift.loose_regions,
        "blind_z": drift.blind_z,
        "jumps": [_jump_note(jump) for jump in drift.jumps],
        "spots": [asdict(spot) for spot in drift.spots],
        "camera_marks": [asdict(mark) for mark in drift.camera_marks],
        "left_out": left_out,
        "method": drift.method,
        "settings": dict(drift.settings),
        "origin": asdict(drift.origin),
    }
    if travelling:
        notes["travelling"] = travelling
    if sections:
        notes["sections"] = {name: len(rows) for name, rows in sections.items()}
    lists: dict[str, Sequence[Any]] = {
        "alignment": [drift.alignment] if drift.alignment else [],
        "tie": drift.ties,
        "channel_tie": drift.channel_ties,
    }
    records = [(name, asdict(record)) for name, rows in lists.items() for record in rows]
    records += [(name, row) for name, rows in sections.items() for row in rows]
    columns = drift._columns()
    table = _core.print_rows(np.column_stack(list(columns.values())), int(drift.has_frames))
    return f"{_head([*notes.items(), *records])}{','.join(columns)}\n{table}"


def with_run(text: str, run: Mapping[str, Any]) -> str:
    """The text with a row for the record that `correct` keeps of its work."""
    table = _HEAD.match(text).end()  # type: ignore[union-attr]
    return text[:table] + _head([("run", run)]) + text[table:]


def without_run(text: str) -> tuple[str, Any]:
    """The text as `compose` gave it, and the record, if it has one."""
    row = _RUN.search(text)
    return (text.replace(row[0], "", 1), _rows(row[0])["run"][0]) if row else (text, None)


def parse(text: str) -> Trace:
    """The table without the rows above it is a trace made elsewhere."""
    header = next((m for m in _HEADER.finditer(text) if not _NOTE.match(m[0])), None)
    rows = _rows(text[: header.start()] if header else text)
    _check_version(rows)
    notes = {name: values[-1] for name, values in rows.items()}
    if header is None:
        raise InputError(
            "this is not a drift file in UTF-8: it has no row that names the columns "
            "frame, drift_x_nm and drift_y_nm"
        )
    line = text.count("\n", 0, header.start()) + 1
    bare = not notes.keys() & {SIGNATURE, "verdict", "sections", *_SECTIONS}
    columns = _table(header[0], text[header.end() + 1 :], line + 1, notes.get("clock"))
    if bare:
        return Trace(**columns)
    try:
        if (count := len(columns["values"])) != notes["rows"]:
            raise InputError(
                f"the file has {count} rows where its head states {notes['rows']}; was it cut off?"
            )
        return Trace(
            **columns,
            rms_stderr=notes.get("rms_stderr"),
            deformation=_deformation(*rows["deformation"]) if "deformation" in rows else None,
            unremoved_motion=notes.get("unremoved_motion"),
            loose_regions=notes.get("loose_regions", ()),
            blind_z=notes.get("blind_z", False),
            verdict=notes["verdict"],
            reasons=map(str, notes["reasons"]),
            jumps=[Jump(int(j["frame"]), tuple(map(float, j["size"]))) for j in notes["jumps"]],
            spots=[Spot(**{**s, "position": tuple(s["position"])}) for s in notes["spots"]],
            camera_marks=[
                CameraMark(**{**m, "places": tuple(map(tuple, m["places"]))})
                for m in notes.get("camera_marks", ())
            ],
            left_out=LeftOut(**notes["left_out"], travelling=int(notes.get("travelling", 0))),
            precision=notes["precision"],
            frame_base=notes["frame_base"],
            origin=_origin(dict(notes.get("origin", {}))),
            map=LinearMap(**notes["map"]) if "map" in notes else None,
            alignment=Alignment(**notes["alignment"]) if "alignment" in notes else None,
            ties=[Tie(**tie) for tie in rows.get("tie", ())],
            channel_ties=[Tie(**tie) for tie in rows.get("channel_tie", ())],
            method=str(notes["method"]),
            settings=dict(notes["settings"]),
        )
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"the head of the drift file lacks {error}") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"the head of the drift file is damaged: {error}") from None


def _check_version(rows: Mapping[str, list[Any]]) -> None:
    """Refuses a file of which only a part could be applied."""
    version = rows.get(SIGNATURE, [1])[-1]
    if version not in VERSIONS:
        raise InputError(
            f"this drift file has format version {version}, and undrift {__version__} reads "
            f"versions up to {VERSIONS[-1]}; upgrade undrift"
        )
    if version == 1 and "sections" not in rows:
        return
    stated = rows.get("sections", [None])[-1]
    if not isinstance(stated, dict):
        raise InputError("the head of this version 2 drift file lacks the row 'sections'")
    held = [name for name in rows if isinstance(rows[name][0], dict) and name not in _OBJECTS]
    for name in (*stated, *held):
        if name not in _SECTIONS:
            raise InputError(
                f"this drift file has the section {name[:40]!r}, which undrift {__version__} "
                "cannot apply; upgrade undrift"
            )
        if (count := len(rows.get(name, ()))) != stated.get(name):
            raise InputError(
                f"the section {name!r} has {count} rows where the head states {stated.get(name, 0)}"
            )


def _jump_note(jump: Jump) -> dict[str, Any]:
    return {name: value for name, value in asdict(jump).items() if value is not None}


def _deformation_rows(deformation: Deformation) -> list[dict[str, Any]]:
    shapes = {name: getattr(deformation, name) for name in _SHAPES}
    columns = {"frame": deformation.frames.tolist()}
    columns |= {name: getattr(deformation, name).tolist() for name in _MOMENT}
    moments = zip(*columns.values(), strict=True)
    return [shapes, *(dict(zip(columns, moment, strict=True)) for moment in moments)]


def _deformation(shapes: Mapping[str, Any], *moments: Mapping[str, Any]) -> Deformation:
    members = {name: shapes[name] for name in _SHAPES}
    members |= {name: [moment[name] for moment in moments] for name in _MOMENT}
    return Deformation(frames=np.array([moment["frame"] for moment in moments]), **members)


def _origin(note: Mapping[str, Any]) -> Origin:
    corrections, first = note.get("corrections"), note.get("first_frame")
    return Origin(
        None if note.get("format") is None else str(note["format"]),
        None if note.get("transposed") is None else bool(note["transposed"]),
        None if corrections is None else tuple(map(str, corrections)),
        tuple(map(int, note.get("run_starts", ()))),
        None if first is None else int(first),
        tuple(
            Landmark(int(row), int(frame) if frame % 1 == 0 else float(frame), float(x), float(y))
            for row, frame, x, y in note.get("landmarks", ())
        ),
    )


def _head(notes: Iterable[tuple[str, Any]]) -> str:
    text = io.StringIO()
    rows = ((f"# {name}", _to_cell(value)) for name, value in notes)
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _to_cell(value: Any) -> str:
    if isinstance(value, str) and _WORD.fullmatch(value):
        return value
    return json.dumps(value, default=np.generic.item)


def _rows(head: str) -> dict[str, list[Any]]:
    """The values of all rows of each name."""
    rows: dict[str, list[Any]] = {}
    for name, separator, rest in _NOTE.findall(head):
        # Not by the csv module, which limits a cell's length; a design matrix can exceed that.
        cell = rest.strip(separator + " ")
        if cell.startswith('"'):
            cell = cell[1:-1].replace('""', '"')
        try:
            value = json.loads(cell)
        except (ValueError, RecursionError):
            value = cell
        rows.setdefault(name, []).append(value)
    return rows


def _table(header: str, body: str, first_line: int, clock: Any) -> dict[str, Any]:
    """Frames, times, values and standard errors, as far as the table has them.

    Without the section `clock`, the times count only in a table that has no frames.
    """
    import polars as pl

    check_polars_runs()
    separator = max(",;\t", key=header.count)
    names = [name.strip(' "').lower() for name in header.split(separator)]
    try:
        cells = pl.read_csv(
            f"{header}\n{body}".encode(), separator=separator, has_header=False, infer_schema=False
        )
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"the rows do not fit the names of the columns: {cause}") from None
    cells = cells[1:].select(pl.all().str.strip_chars().fill_null(""))
    filled = cells.select(pl.any_horizontal(pl.all() != "")).to_series()
    lines, cells = first_line + np.flatnonzero(filled), cells.filter(filled)
    if cells.is_empty():
        raise InputError("the drift file has no rows")

    def column(name: str) -> NDArray[np.float64]:
        if names.count(name) != 1 or len(names) != cells.width:
            raise InputError(f"the drift file needs one column named {name}")
        text = cells.to_series(names.index(name))
        digits = text if separator == "," else text.str.replace(",", ".", literal=True)
        values = digits.cast(pl.Float64, strict=False)
        if values.has_nulls():
            row = values.is_null().arg_true()[0]
            raise InputError(f"line {lines[row]}: {name} is {text[row]!r}, which is not a number")
        return values.to_numpy()

    dims = 3 if "drift_z_nm" in names else 2
    has_frames = "frame" in names or TIME_COLUMN not in names
    if isinstance(clock, dict):
        has_frames = bool(clock.get("has_frames"))

    def matrix(quantity: str) -> NDArray[np.float64]:
        return np.column_stack([*map(column, column_names(quantity, dims))])

    return {
        "values": matrix("drift"),
        "stderr": matrix("stderr") if "stderr_x_nm" in names else None,
        "frames": column("frame") if has_frames else None,
        "times": column(TIME_COLUMN) if clock is not None or not has_frames else None,
    }
