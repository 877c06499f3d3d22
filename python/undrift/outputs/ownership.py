"""Which of the files that stand in a run's way it may replace.

Only those that a record says were written for the same input, and that nobody has changed since.
A name proves nothing: Picasso calls its own results NAME_undrifted too.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from .naming import Task
from .record import Record


class Ownership:
    """The earlier outputs of one input.

    Attributes:
        records: those on this input, by the file that holds each.
        intact: for each of them, the outputs that are as that run left them.
    """

    def __init__(
        self, task: Task, inputs: Sequence[Path], content: str, records: Mapping[Path, Record]
    ) -> None:
        """`content` is the digest of `inputs`, and `records` are those that may bear on them."""
        self._task, self._inputs = task, {path.resolve() for path in inputs}
        self.records = {at: one for at, one in records.items() if one.is_for(task, content)}
        self._others = [record for at, record in records.items() if at not in self.records]
        self.intact = {at: record.intact(task.directory) for at, record in self.records.items()}

    def replaceable(self, paths: Iterable[Path], overwrite: bool, fault: str) -> list[Path]:
        """Those of `paths` that exist, or an error. `fault` says why they are out of date."""
        ours = {*self.records, *(path for paths in self.intact.values() for path in paths)}
        existing = []
        for path in dict.fromkeys(paths):
            if path.name.casefold() in self._task.reserved or path.resolve() in self._inputs:
                raise InputError(f"{path} belongs to another input of this run; use -o DIR")
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            if os.path.lexists(path):
                if path not in ours:
                    raise InputError(
                        f"{path} exists and {self._whose(path)}, so not even --overwrite replaces "
                        "it; move it away, or use -o DIR"
                    )
                existing.append(path)
        if existing and not overwrite:
            raise InputError(
                f"{existing[0]} {fault}; to replace it, give --overwrite (overwrite=True)"
            )
        return existing

    def _whose(self, path: Path) -> str:
        if any(path.name in record.outputs for record in self.records.values()):
            return "has been changed since undrift wrote it"
        for record in self._others:
            if path.name in record.outputs:
                return f"was made from {record.source or 'another input'}"
        return f"no record shows that undrift made it from {self._task.path.name}"
