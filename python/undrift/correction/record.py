"""The record in a drift file of the run that wrote it, by which a later run knows what is done."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..trace_files import drift_file
from .naming import owner
from .staging import digest


@dataclass(frozen=True)
class Record:
    """Digests of the input, of the options with the version, and of each output by name."""

    input: str
    recipe: str
    outputs: Mapping[str, str]
    notes: Sequence[str]

    @classmethod
    def find(cls, trace: Path) -> Record | None:
        if not drift_file.is_one(trace):
            return None
        try:
            run = drift_file.without_run(drift_file.read_text(trace))[1]
            return cls(run["input"], run["recipe"], dict(run["outputs"]), list(run["notes"]))
        except (KeyError, TypeError, ValueError):
            return None

    def intact(self, directory: Path) -> list[Path]:
        """The outputs that are still as the run left them."""
        paths = [directory / name for name in self.outputs if owner(name)]
        return [
            path
            for path in paths
            if path.parent == directory
            and path.is_file()
            and _output_digest(path) == self.outputs[path.name]
        ]


def trace_digest(text: str) -> str:
    """Of a drift file's text without the record, which cannot hold a digest of itself."""
    return hashlib.sha256(text.encode()).hexdigest()


def _output_digest(path: Path) -> str:
    if path.name.endswith("_drift.csv"):
        return trace_digest(drift_file.without_run(drift_file.read_text(path))[0])
    return digest(path)
