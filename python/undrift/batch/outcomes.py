"""The line that each input gets in the table of verdicts, and that table as a file."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..correction import Correction
from ..deformation import MODELS
from ..errors import InputError
from ..report.words import share_text
from ..trace import VERDICTS, length_text
from ..trace_files import drift_file
from ..whole_files import write_whole

SUMMARY_NAME = "undrift_summary.csv"
_COLUMNS = (
    "file",
    "verdict",
    "status",
    "localizations",
    "range_nm",
    "stderr_nm",
    "jumps",
    "corrected",
    "messages",
    "camera_marks",
    "model",
)
_FIRST_COLUMNS = _COLUMNS[:9]  # Those of version 0.1.0.


@dataclass(frozen=True)
class Outcome:
    """What became of one input of a batch. It is small, so the traces stay in their files.

    Attributes:
        verdict: that of the trace, or "error" for an input that could not be processed.
        status: "done", "skipped" where an earlier run had done it, or "failed".
        range_nm: the drift's extent, on the axis where it is largest.
        stderr_nm: the trace's `quoted_error`, if it has one.
        corrected: the corrected file, if there is one; `outputs` lists it with the others.
        messages: the error, or the verdict's reasons and the notes on the corrected file.
        camera_marks: each kind with its share, as in "false fits 24%".
        model: the motion that was removed; of several acquisitions, the richest.
    """

    file: Path
    verdict: str
    status: str
    localizations: int | None = None
    range_nm: float | None = None
    stderr_nm: float | None = None
    jumps: int | None = None
    corrected: Path | None = None
    outputs: tuple[Path, ...] = ()
    messages: tuple[str, ...] = ()
    camera_marks: str = ""
    model: str | None = None

    @classmethod
    def failed(cls, file: Path, cause: str) -> Outcome:
        return cls(file, "error", "failed", messages=(cause,))

    @classmethod
    def of(cls, result: Correction) -> Outcome:
        drifts = result.drifts
        reasons = [
            (f"Acquisition {number} is {drift.verdict}: " if len(drifts) > 1 else "") + reason
            for number, drift in enumerate(drifts, 1)
            for reason in drift.reasons
        ]
        errors = [error.nm for drift in drifts if (error := drift.quoted_error)]
        marks = [f"{m.kind} {share_text(m)}" for one in drifts for m in one.camera_marks]
        return cls(
            file=result.input,
            verdict=result.verdict,
            status="skipped" if result.skipped else "done",
            localizations=result.rows,
            range_nm=round(max(max(drift._range()) for drift in drifts), 3),
            stderr_nm=float(length_text(max(errors))) if len(errors) == len(drifts) else None,
            jumps=sum(len(drift.jumps) for drift in drifts),
            corrected=result.corrected,
            outputs=result.outputs,
            messages=(*reasons, *result.notes),
            camera_marks=", ".join(marks),
            model=max((drift.model for drift in drifts), key=MODELS.index),
        )


def is_summary(path: Path) -> bool:
    """Whether undrift wrote the table, whatever columns a user has added to it since."""
    try:
        header = drift_file.read_text(path, 2000).partition("\n")[0] if path.is_file() else ""
    except InputError:
        return False
    return set(_FIRST_COLUMNS) <= set(re.findall(r"\w+", header))


def is_untouched_summary(path: Path) -> bool:
    """Whether the table still has the shape in which it was written."""
    text = drift_file.read_text(path)
    try:
        header, *rows = csv.reader(io.StringIO(text))
    except csv.Error:
        return False
    return tuple(header) in (_COLUMNS, _FIRST_COLUMNS) and all(
        len(row) == len(header) and row[1] in (*VERDICTS, "error") for row in rows
    )


def write_summary(path: Path, outcomes: Iterable[Outcome]) -> None:
    """Files are named from the summary's folder where they lie below it."""

    def cell(value: object) -> object:
        if isinstance(value, Path):
            value = os.fspath(value).removeprefix(f"{path.parent.resolve()}{os.sep}")
        elif isinstance(value, tuple):
            value = " ".join(value)
        # A spreadsheet would run such text as a formula.
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    text = io.StringIO()
    rows = ([cell(getattr(outcome, name)) for name in _COLUMNS] for outcome in outcomes)
    csv.writer(text).writerows([_COLUMNS, *rows])
    write_whole(path, text.getvalue())
