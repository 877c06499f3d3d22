"""What the command prints: results on standard output, progress and errors on standard error."""

from __future__ import annotations

import json
import math
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress

    from ..batch import Batch, Outcome

_MOST_NAMES = 8


def say(text: str) -> None:
    print(_printable(text))


def complain(text: str) -> None:
    _log(f"undrift: {' '.join(text.splitlines())}")


class Watcher:
    """Shows a batch's progress: as a bar on a terminal, and as a plain line a file in a log."""

    def __init__(self, batch: Batch) -> None:
        self._total, self._done, self._many = len(batch), 0, _is_many(batch)
        self._bar = _make_bar(self._total if self._many else 1) if _on_terminal() else None
        if others := [path.name for path in batch.plan.passed_over]:
            more = f" and {len(others) - _MOST_NAMES} more" if len(others) > _MOST_NAMES else ""
            _log(f"No localizations recognized in: {', '.join(others[:_MOST_NAMES])}{more}")

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def working(self, stage: str, done: float) -> None:
        if self._bar:
            share = self._done if self._many else min(done, 0.99)
            self._bar.update(self._bar.task_ids[0], description=stage, completed=share)

    def finished(self, outcome: Outcome) -> None:
        self._done += 1
        self.working("correcting", 1)
        count = f"[{self._done}/{self._total}] " if self._many else "undrift: "
        if outcome.verdict == "error":
            cause = " ".join(outcome.messages[0].splitlines())
            named = outcome.file.stem in cause
            _log(count + (cause if named else f"{_short(outcome.file)}: {cause}"))
        elif self._many and not self._bar:
            _log(f"{count}{_short(outcome.file)}: {_verdict(outcome)}")


def print_json(outcomes: Sequence[Outcome]) -> None:
    records = [
        {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in asdict(outcome).items()
        }
        for outcome in outcomes
    ]
    print(json.dumps(records, indent=2, default=os.fspath))


def print_outcomes(outcomes: Sequence[Outcome], batch: Batch) -> None:
    if not _is_many(batch):
        if outcomes[0].verdict != "error":
            _print_one(outcomes[0])
        return
    for outcome in outcomes:
        if outcome.verdict != "error":
            for message in outcome.messages:
                say(f"{_short(outcome.file)}: {message}")
    header = "verdict", "status", "localizations", "range/nm", "stderr/nm", "file"
    rows = [header, *((o.verdict, o.status, *_figures(o), _name_and_marks(o)) for o in outcomes)]
    say("")
    for row in rows:
        say("{:<10}  {:<7}  {:>13}  {:>8}  {:>9}  {}".format(*row))
    counts = Counter(outcome.verdict for outcome in outcomes)
    saved = f" This table is in {_short(batch.summary)}." if batch.summary else ""
    say("")
    say(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) + "." + saved)
    for path in batch.reports(outcomes):
        say(f"The report is {_short(path)}.")


def _print_one(outcome: Outcome) -> None:
    count, extent, stderr = _figures(outcome)
    say(f"{_short(outcome.file)}: {_verdict(outcome)}")
    error = f", with a standard error of {stderr} nm" if stderr else ""
    say(f"  {count} localizations; the drift spans {extent} nm{error}.")
    for message in outcome.messages:
        say(f"  {message}")
    for path in outcome.outputs:
        say(f"  -> {_short(path)}")


def _figures(outcome: Outcome) -> tuple[str, str, str]:
    from ..trace import length_text

    if outcome.localizations is None or outcome.range_nm is None:
        return "", "", ""
    stderr = "" if outcome.stderr_nm is None else f"{outcome.stderr_nm:g}"
    return f"{outcome.localizations:,}", length_text(outcome.range_nm), stderr


def _name_and_marks(outcome: Outcome) -> str:
    model = "" if outcome.model in (None, "rigid") else f"model {outcome.model}"
    remarks = ", ".join(filter(None, [model, outcome.camera_marks]))
    return _short(outcome.file) + (f" ({remarks})" if remarks else "")


def _verdict(outcome: Outcome) -> str:
    return outcome.verdict + (" (done earlier, skipped)" if outcome.status == "skipped" else "")


def _is_many(batch: Batch) -> bool:
    return len(batch) > 1 or bool(batch.plan.folders)


def _short(path: Path) -> str:
    return os.fspath(path).removeprefix(f"{Path.cwd()}{os.sep}")


def _printable(text: str) -> str:
    """A file's name must not be able to move the cursor or start a line of its own."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _log(text: str) -> None:
    if sys.stderr:
        print(_printable(text), file=sys.stderr, flush=True)


def _on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def _make_bar(total: int) -> Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.BarColumn(),
        progress.MofNCompleteColumn() if total > 1 else progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False),
        transient=True,
    )
    bar.add_task("correcting", total=total)
    return bar
