"""What became of one file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..drift import Drift
from ..errors import InputError


@dataclass(frozen=True)
class Correction:
    """What became of one file.

    Attributes:
        drifts: a trace for each acquisition in the file; `drift` is the one of a usual file.
        corrected: the corrected file; None where the verdict withheld it.
        outputs: every file that belongs to the result.
        notes: sentences that the user should see.
        skipped: whether an earlier run had done it all.
    """

    input: Path
    rows: int
    drifts: tuple[Drift, ...]
    corrected: Path | None
    outputs: tuple[Path, ...]
    notes: tuple[str, ...]
    skipped: bool

    @property
    def drift(self) -> Drift:
        if len(self.drifts) > 1:
            raise InputError(f"{self.input} holds {len(self.drifts)} acquisitions; use .drifts")
        return self.drifts[0]

    @property
    def verdict(self) -> str:
        """The verdict of the trace; of several, "unreliable" if any is."""
        verdicts = {drift.verdict for drift in self.drifts}
        return next(word for word in ("unreliable", "ok", "no-drift") if word in verdicts)
