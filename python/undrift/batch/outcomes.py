"""The line that each input gets in the table of verdicts, and that table as a file."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..correction import Correction
from ..errors import InputError
from ..trace import length_text
from ..trace_files import drift_file, write_whole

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
)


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
        )


def is_summary(path: Path) -> bool:
    try:
        return path.is_file() and drift_file.read_text(path, 200).startswith(",".join(_COLUMNS))
    except InputError:
        return False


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
