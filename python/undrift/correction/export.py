"""A drift file's way to another program's format, as `undrift export` takes it."""

from __future__ import annotations

from pathlib import Path

from .. import trace_files
from ..errors import InputError, os_errors
from ..outputs.naming import Task
from ..outputs.ownership import Ownership
from ..outputs.record import Record, hidden_holder, publish_with_record, way_to_input
from ..outputs.staging import digest, recover, staging
from ..trace import Trace
from ..trace_files.exchange import Export


def export_trace(
    trace: Trace, path: Path, directory: Path, format: str, export: Export, overwrite: bool
) -> Path:
    """Write `trace`, which was loaded from `path`, into `directory`. Returns the new file."""
    target = directory / f"{path.stem}{trace_files.SUFFIXES[format]}"
    if target.resolve() == path.resolve():
        raise InputError(f"{target} is the input, which is never changed")
    text = trace_files.compose(trace, format, export)
    task, holder, content = Task(path, directory, target.name), hidden_holder(target), digest(path)
    with os_errors(f"use the folder {directory}"):
        recover(task)
        records = {holder: record} if (record := Record.find(holder)) else {}
        old = Ownership(task, [path], content, records).replaceable([target], overwrite, "exists")
    with staging(task) as stage:
        (stage / target.name).write_text(text, encoding="utf-8", newline="")
        files = {target.name: digest(stage / target.name)}
        record = Record(content, format, files, source=way_to_input(task))
        publish_with_record(stage, record, holder, old)
    return target
