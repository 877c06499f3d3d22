"""One file's way from input to outputs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from ..applying import corrected
from ..drift import Drift
from ..errors import InputError, os_errors
from ..estimation import estimate
from ..formats import open_source
from ..formats.source import Source, naming
from ..methods.base import Progress
from ..trace import Trace
from ..trace_files import drift_file
from .naming import Task
from .recipe import Recipe
from .record import Record, trace_digest
from .staging import digest, publish, recover, staging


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


def run(task: Task, recipe: Recipe, progress: Progress | None = None) -> Correction:
    if progress:
        progress("reading", 0)
    source = open_source(task.path, recipe.read)
    with os_errors(f"use the folder {task.directory}"):
        recover(task)
        job = _Run(task, recipe, source, progress)
        if recipe.drift is not None:
            return job.apply(recipe.drift)
        with ThreadPoolExecutor(1) as hasher:
            return job.correct(hasher.submit(digest, *job.inputs))


class _Run:
    def __init__(
        self, task: Task, recipe: Recipe, source: Source, progress: Progress | None
    ) -> None:
        self.task, self.recipe, self.source, self.progress = task, recipe, source, progress
        self.inputs = [source.path, *source.side_files]
        self.tables = [*source.side_outputs(task.corrected), task.corrected]
        self.traces = task.traces([acquisition.label for acquisition in source.acquisitions])
        kind = recipe.report_format
        self.reports = [trace.with_suffix(f".{kind}") for trace in self.traces] if kind else []

    def apply(self, trace: Trace | str | os.PathLike[str]) -> Correction:
        if not isinstance(trace, Trace):
            trace = Drift.load(trace, pixel_size=self.source.pixel_size)
        drift = Drift._of(trace)
        if len(self.source.acquisitions) > 1:
            raise InputError(
                f"{self.task.path.name} holds {len(self.source.acquisitions)} acquisitions, which "
                "cannot share one trace; `undrift correct` gives each its own"
            )
        replaced = self._replaceable(self.tables, "exists")
        if not self._trusts([drift]):
            return self._result([drift], [], [])
        with staging(self.task) as stage:
            notes = [*self._mismatches(drift), *self._write_table(stage, [drift])]
            publish(stage, {path.name: digest(stage / path.name) for path in self.tables}, replaced)
        return self._result([drift], self.tables, notes)

    def correct(self, content: Future[str]) -> Correction:
        """`content` is the digest of the input, which is worked out beside the estimate."""
        record = Record.find(self.traces[0]) or Record("", "", {}, [])
        intact = record.intact(self.task.directory)
        fault = self._why_stale(record, content)
        kept = [] if fault else intact
        if set(self.traces) <= set(kept):
            drifts = [Drift.load(trace) for trace in self.traces]
            if {*self.reports, *(self.tables if self._trusts(drifts) else ())} <= set(kept):
                return self._result(drifts, kept, record.notes, skipped=True)

        # A stale run's other outputs go too, since they would belie the new trace.
        paths = dict.fromkeys([*self.tables, *self.reports, *intact, *self.traces])
        in_the_way = [path for path in paths if path not in kept]
        old = self._replaceable(in_the_way, fault or "is not as undrift left it")
        with staging(self.task) as stage:
            drifts = self._estimate()
            notes = list(record.notes) if self.task.corrected in kept else []
            if self._trusts(drifts) and not set(self.tables) <= set(kept):
                notes = self._write_table(stage, drifts)
            self._write_reports(stage, drifts, kept)
            files = {
                path.name: digest(stage / path.name)
                for path in (*self.tables, *self.reports)
                if path not in kept and (stage / path.name).exists()
            }
            outputs = {path.name: record.outputs[path.name] for path in kept} | files
            record = Record(content.result(), self.recipe.fingerprint(), outputs, notes)
            files |= self._write_traces(stage, drifts, record)
            removed = [path for path in old if path.name in files or path in intact]
            publish(stage, files, removed, updated=kept)
        if self.task.corrected in set(old) - set(removed):
            notes = [*notes, f"{self.task.corrected.name} is not from this run, and was left."]
        return self._result(drifts, [self.task.directory / name for name in outputs | files], notes)

    def _why_stale(self, record: Record, content: Future[str]) -> str | None:
        if not record.outputs:
            return "exists"
        if record.input != content.result():
            return "was made from other data than the input now holds"
        if record.recipe != self.recipe.fingerprint():
            return "was made with other options or another version of undrift"
        return None

    def _replaceable(self, paths: list[Path], fault: str) -> list[Path]:
        """Those of `paths` that exist, provided that they may be replaced."""
        inputs = {path.resolve() for path in self.inputs}
        for path in paths:
            if path.name.casefold() in self.task.reserved or path.resolve() in inputs:
                raise InputError(f"{path} belongs to another input of this run; use -o DIR")
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
        existing = [path for path in paths if os.path.lexists(path)]
        if existing and not self.recipe.overwrite:
            raise InputError(
                f"{existing[-1]} {fault}; to replace it, give --overwrite (overwrite=True)"
            )
        return existing

    def _trusts(self, drifts: Sequence[Drift]) -> bool:
        return self.recipe.force or all(drift.verdict != "unreliable" for drift in drifts)

    def _estimate(self) -> list[Drift]:
        recipe = self.recipe
        with naming(self.task.path):
            return [
                estimate(
                    acquisition.locs,
                    recipe.method,
                    threads=recipe.threads,
                    zero=recipe.zero,
                    exclude=recipe.exclude,
                    exclude_beads=recipe.exclude_beads,
                    progress=self.progress,
                )
                for acquisition in self.source.acquisitions
            ]

    def _write_reports(self, stage: Path, drifts: list[Drift], kept: list[Path]) -> None:
        for path, one, drift in zip(self.reports, self.source.acquisitions, drifts, strict=False):
            if path not in kept:
                if self.progress:
                    self.progress("drawing the report", 0)
                from ..report import write_report

                title = self.task.path.name + (f", acquisition {one.label}" if one.label else "")
                write_report(stage / path.name, one.locs, drift, title=title)

    def _write_traces(self, stage: Path, drifts: list[Drift], record: Record) -> dict[str, str]:
        """Their names and digests. The first, in which a run looks for the record, comes last."""
        names = [path.name for path in self.traces]
        texts = dict(zip(names, map(drift_file.compose, drifts), strict=True))
        outputs = {**record.outputs, **{name: trace_digest(texts[name]) for name in names}}
        run = asdict(replace(record, outputs=dict(sorted(outputs.items()))))
        for name, text in texts.items():
            (stage / name).write_text(drift_file.with_run(text, run), encoding="utf-8", newline="")
        return {name: digest(stage / name) for name in reversed(names)}

    def _write_table(self, stage: Path, drifts: Sequence[Drift]) -> list[str]:
        if self.progress:
            self.progress("writing", 0)
        source, margin = self.source, self.recipe.drop_near_jumps
        with naming(self.task.path):
            if len(drifts) == 1:
                position, keep = corrected(drifts[0], source.locs, margin)
            else:
                position = np.empty(source.locs.position.shape)
                keep = np.ones(len(position), bool)
                for one, drift in zip(source.acquisitions, drifts, strict=True):
                    position[one.rows], own = corrected(drift, one.locs, margin)
                    keep[one.rows] = True if own is None else own
        dropped = 0 if keep is None else np.count_nonzero(~keep)
        notes = source.write(stage / self.task.corrected.name, position, keep if dropped else None)
        if dropped:
            notes.append(f"{dropped:,} rows within {margin:,} frames of a jump were left out.")
        return notes

    def _mismatches(self, drift: Drift) -> list[str]:
        locs, notes = self.source.locs, []
        if drift.dims < locs.position.shape[1]:
            notes.append("The trace has no z, so z is unchanged.")
        if (drift.frame_base is None) != (locs.frame_base is None):
            side = "trace" if drift.frame_base is None else "file"
            notes.append(
                f"The {side} does not say whether it counts frames from 0 or from 1, so frames "
                "were matched by number."
            )
        return notes

    def _result(
        self,
        drifts: Sequence[Drift],
        outputs: Sequence[Path],
        notes: Sequence[str],
        *,
        skipped: bool = False,
    ) -> Correction:
        corrected = self.task.corrected if self.task.corrected in outputs else None
        if corrected is None:
            notes = [*notes, "No corrected file was written; --force writes it all the same."]
        rows = len(self.source.locs)
        return Correction(
            self.task.path, rows, tuple(drifts), corrected, tuple(outputs), tuple(notes), skipped
        )
