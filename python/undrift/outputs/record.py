"""The record of a run, by which a later one knows what is done and which files are its to replace.

`correct` keeps it in the drift file. `apply` and `export` write no drift file, so they keep it in
a hidden file beside their output.
"""

from __future__ import annotations

import fnmatch
import glob
import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..trace_files import drift_file
from .naming import Task, owner, split_name
from .staging import digest, publish

_HIDDEN_SUFFIX = ".undrift"


@dataclass(frozen=True)
class Record:
    """Version 0.1.0 wrote the first four.

    Attributes:
        input, recipe: digests of the input, and of the options with the version.
        outputs: the digest of each, by name.
        source: the way from the outputs' folder to the input.
        corrections: those that the corrected file has had, as in `Origin`.
        crop: the one that the report was asked to show.
    """

    input: str
    recipe: str
    outputs: Mapping[str, str]
    notes: Sequence[str] = ()
    source: str | None = None
    corrections: Sequence[str] | None = None
    crop: Sequence[float] | None = None

    @classmethod
    def find(cls, holder: Path) -> Record | None:
        """The record in a drift file or in a hidden file, if that is one."""
        try:
            if holder.suffix == _HIDDEN_SUFFIX:
                run = json.loads(drift_file.read_text(holder))
            elif drift_file.is_one(holder):
                run = drift_file.without_run(drift_file.read_text(holder))[1]
            else:
                return None
            outputs, notes = dict(run["outputs"]), list(run["notes"])
            later = run.get("source"), run.get("corrections"), run.get("crop")
            return cls(run["input"], run["recipe"], outputs, notes, *later)
        except (KeyError, TypeError, ValueError):
            return None

    def as_json(self) -> dict[str, Any]:
        return asdict(replace(self, outputs=dict(sorted(self.outputs.items()))))

    def is_for(self, task: Task, content: str) -> bool:
        """Whether it tells of this input: one of its name, with its content or in its place."""
        if self.source is None:
            tables = [name for name in self.outputs if name.startswith(f"{task.name}_undrifted")]
            named = task.corrected.name in tables
            beside = task.path.parent.resolve() == task.directory.resolve()
            return (named or not tables) if content == self.input else (named and beside)
        return Path(self.source).name == task.path.name and (
            content == self.input or self.source == way_to_input(task)
        )

    def intact(self, directory: Path, names: Iterable[str] | None = None) -> list[Path]:
        """The outputs, or those among `names`, that are still as the run left them."""
        paths = [directory / name for name in self.outputs if names is None or name in names]
        return [
            path
            for path in paths
            if path.parent == directory
            and path.is_file()
            and _output_digest(path) == self.outputs.get(path.name)
        ]


def hidden_holder(output: Path) -> Path:
    return output.with_name(f".{output.name}{_HIDDEN_SUFFIX}")


def publish_with_record(stage: Path, record: Record, holder: Path, removed: Sequence[Path]) -> None:
    """Move the record's outputs into place, and then the record itself into the hidden `holder`."""
    (stage / holder.name).write_text(json.dumps(record.as_json()), encoding="utf-8")
    publish(stage, {**record.outputs, holder.name: digest(stage / holder.name)}, removed, [holder])


def find_records(directory: Path, name: str | None = None) -> dict[Path, Record]:
    """By the file that holds each: all in a folder, or those on outputs that are called `name`."""
    start = "*" if name is None else glob.escape(name)
    patterns = f"{start}_drift.csv", f"{start}_acq*_drift.csv", f".{start}_*{_HIDDEN_SUFFIX}"
    names: list[str] = []
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        # A batch asks this for each file, so the folder is listed once and by name alone.
        names = [n for n in os.listdir(directory) if n.endswith(("_drift.csv", _HIDDEN_SUFFIX))]  # noqa: PTH208
    holders = sorted(
        {directory / n for pattern in patterns for n in fnmatch.filter(names, pattern)}
    )
    found = {holder: Record.find(holder) for holder in holders}
    return {
        holder: record
        for holder, record in found.items()
        if record and (name is None or _is_named(name, record))
    }


def recorded_corrections(path: Path) -> tuple[str, ...] | None:
    """The corrections of a file that a run wrote, by the record beside it."""
    stem = split_name(path)[0]
    if not stem.endswith("_undrifted"):
        return None
    for holder, record in find_records(path.parent, stem.removesuffix("_undrifted")).items():
        if record.intact(path.parent, [path.name]):
            if record.corrections is not None:
                return tuple(map(str, record.corrections))
            with suppress(InputError):
                return (drift_file.parse(drift_file.read_text(holder)).digest,)
    return None


def _is_named(name: str, record: Record) -> bool:
    """An input may itself be called like an acquisition of another."""
    return f"{name}_drift.csv" in record.outputs or name in map(owner, record.outputs)


def way_to_input(task: Task) -> str:
    """Relative, so that an input and its outputs may be moved together."""
    path = task.path.parent.resolve() / task.path.name
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, task.directory.resolve()))
    return path.as_posix()


def trace_digest(text: str) -> str:
    """Of a drift file's text without the record, which cannot hold a digest of itself."""
    return hashlib.sha256(text.encode()).hexdigest()


def _output_digest(path: Path) -> str:
    if path.name.endswith("_drift.csv"):
        return trace_digest(drift_file.without_run(drift_file.read_text(path))[0])
    return digest(path)
