"""What the outputs of one input are called."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

REPORTS = ("png", "pdf", "svg")
_OUTPUT = re.compile(
    r"(.*)_undrifted(?:\.[^.]*)?(?i:\.gz)?"
    rf"|(.*?)(?:_acq\d+)?_drift\.(?:csv|{'|'.join(REPORTS)})"
    rf"|(.*)_alignment\.(?:{'|'.join(REPORTS)})",
    re.DOTALL,
)


@dataclass(frozen=True)
class Task:
    """An input and the place of its outputs.

    Attributes:
        name: what the outputs' names start with; the input's stem, unless another input shares it.
        reserved: names in `directory`, in lower case, that belong to other inputs of the batch.
    """

    path: Path
    directory: Path
    name: str
    reserved: frozenset[str] = frozenset()

    @property
    def corrected(self) -> Path:
        return self.directory / f"{self.name}_undrifted{split_name(self.path)[1]}"

    def alignment_report(self, kind: str) -> Path:
        """That of an experiment whose first file this is."""
        return self.directory / f"{self.name}_alignment.{kind}"

    def traces(self, labels: list[str]) -> list[Path]:
        """A drift file for each acquisition, by the file's own numbers if it has such."""
        if not all(label.isascii() and label.isdigit() for label in labels):
            labels = [str(number + 1) for number in range(len(labels))]
        tags = [f"_acq{label}" for label in labels] if len(labels) > 1 else [""]
        return [self.directory / f"{self.name}{tag}_drift.csv" for tag in tags]


def split_name(path: Path) -> tuple[str, str]:
    """The stem and the suffix, which is ".csv.gz" for a compressed CSV."""
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return stem, path.name.removeprefix(stem)


def owner(file_name: str) -> str | None:
    """The NAME of which a file would be an output, if it is named like one."""
    match = _OUTPUT.fullmatch(file_name)
    return match and (match[1] or match[2] or match[3])
