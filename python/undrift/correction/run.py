"""One file's way from input to outputs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ..drift import Drift
from ..errors import InputError, os_errors
from ..estimation import estimate, restricted, with_filter
from ..formats.source import Source, naming
from ..localizations import Localizations, numbers
from ..methods.base import Progress
from ..outputs.naming import Task
from ..outputs.ownership import Ownership
from ..outputs.record import (
    Record,
    find_records,
    hidden_holder,
    publish_with_record,
    trace_digest,
    way_to_input,
)
from ..outputs.staging import digest, publish, recover, staging
from ..reading import open_file, vendor_trace
from ..trace import Trace
from ..trace_files import drift_file
from .recipe import Recipe
from .result import Correction
from .table import write_table

_LATE_SHARE = 0.01  # Of the movie. A sparse table may miss its first few frames by chance.
_LATE_FRAMES = 100


def run(task: Task, recipe: Recipe, progress: Progress | None = None) -> Correction:
    if progress:
        progress("reading", 0)
    source = open_file(task.path, recipe.read)
    with os_errors(f"use the folder {task.directory}"), ThreadPoolExecutor(1) as hasher:
        recover(task)
        job = _Run(task, recipe, source, progress, hasher)
        return job.correct() if recipe.drift is None else job.apply(recipe.drift)


class _Run:
    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        source: Source,
        progress: Progress | None,
        hasher: ThreadPoolExecutor,
    ) -> None:
        self.task, self.recipe, self.source, self.progress = task, recipe, source, progress
        self.tables = [task.corrected, *source.side_outputs(task.corrected)]
        self.traces = task.traces([acquisition.label for acquisition in source.acquisitions])
        kind = recipe.report_format
        self.reports = [trace.with_suffix(f".{kind}") for trace in self.traces] if kind else []
        inputs = [source.path, *source.side_files]
        # The input's digest is worked out beside the estimate, unless a record needs it first.
        self.content = hasher.submit(digest, *inputs)
        records = find_records(task.directory, task.name)
        self.earlier = Ownership(task, inputs, self.content.result() if records else "", records)

    def apply(self, trace: Trace | str | os.PathLike[str]) -> Correction:
        if not isinstance(trace, Trace):
            trace = Drift.load(trace, pixel_size=self.source.pixel_size)
        drifts = [Drift._of(trace)]
        if len(self.source.acquisitions) > 1:
            raise InputError(
                f"{self.task.path.name} holds {len(self.source.acquisitions)} acquisitions, which "
                "cannot share one trace; `undrift correct` gives each its own"
            )
        holder = hidden_holder(self.task.corrected)
        old = self.earlier.replaceable(self.tables, self.recipe.overwrite, "exists")
        if not self._trusts(drifts):
            return self._result(drifts, [], [])
        with staging(self.task) as stage:
            notes = [*self.source.notes, *self._write_table(stage, drifts)]
            files = {path.name: digest(stage / path.name) for path in self.tables}
            publish_with_record(stage, self._record(files, notes, drifts), holder, old)
        return self._result(drifts, self.tables, notes)

    def correct(self) -> Correction:
        record = self.earlier.records.get(self.traces[0])
        fault = self._why_stale(record)
        kept = [] if fault else self.earlier.intact[self.traces[0]]
        redrawn = []
        if record and record.crop != self._crop():
            redrawn = [path for path in self.reports if path in kept]
            kept = [path for path in kept if path not in redrawn]
        saved = list(map(Drift.load, self.traces)) if set(self.traces) <= set(kept) else None
        if record and saved:
            if {*self.reports, *(self.tables if self._trusts(saved) else ())} <= set(kept):
                return self._result(saved, kept, record.notes, skipped=True)
        else:
            kept = []

        old = [*redrawn, *self._make_room([*kept, *redrawn], fault or "is out of date")]
        with staging(self.task) as stage:
            tables = self._informing_rows()
            drifts = self._drifts(tables, saved, kept)
            notes = [*self.source.notes, *self._late_start(tables)]
            if self._trusts(drifts) and not set(self.tables) <= set(kept):
                notes += self._write_table(stage, drifts)
            elif record and kept:
                notes = list(record.notes)
            self._write_reports(stage, tables, drifts, kept)
            files = {
                path.name: digest(stage / path.name)
                for path in (*self.tables, *self.reports)
                if path not in kept and (stage / path.name).exists()
            }
            outputs = {path.name: record.outputs[path.name] for path in kept if record} | files
            files |= self._write_traces(stage, drifts, self._record(outputs, notes, drifts))
            publish(stage, files, old, updated=kept)
        return self._result(drifts, [self.task.directory / name for name in outputs | files], notes)

    def _make_room(self, kept: Sequence[Path], fault: str) -> list[Path]:
        """The earlier outputs that must go, with those last that hold the record of the others.

        That is all but `kept`, also where this run writes none: they would belie the new trace.
        """
        earlier, hidden = self.earlier, hidden_holder(self.task.corrected)
        intact = [path for paths in earlier.intact.values() for path in paths]
        paths = [*self.tables, *self.reports, *intact, *self.traces, *earlier.records]
        paths = [path for path in paths if path not in (*kept, hidden)]
        paths.sort(key=lambda path: (path in earlier.records, path == self.traces[0]))
        old = earlier.replaceable(paths, self.recipe.overwrite, fault)
        return [*old, hidden] if hidden in earlier.records else old

    def _why_stale(self, record: Record | None) -> str | None:
        if record is None:
            return "exists"
        if record.input != self.content.result():
            return "was made from other data than the input now holds"
        if record.recipe != self.recipe.fingerprint(self.source.pixel_size):
            return "was made with other options or another version of undrift"
        return None

    def _record(
        self, outputs: dict[str, str], notes: Sequence[str], drifts: Sequence[Drift]
    ) -> Record:
        return Record(
            self.content.result(),
            self.recipe.fingerprint(self.source.pixel_size),
            outputs,
            notes,
            way_to_input(self.task),
            self.source.locs.origin.corrected_by(drifts[0].digest).corrections,
            self._crop(),
        )

    def _crop(self) -> list[float] | None:
        return None if self.recipe.crop is None else numbers(self.recipe.crop, "crop").tolist()

    def _trusts(self, drifts: Sequence[Drift]) -> bool:
        return self.recipe.force or all(drift.verdict != "unreliable" for drift in drifts)

    def _informing_rows(self) -> list[Localizations]:
        """Each acquisition's rows, flagged by the filter."""
        acquisitions = self.source.acquisitions
        if self.recipe.where is None:
            return [one.locs for one in acquisitions]
        selected = self.source.select(self.recipe.where)
        return [restricted(one.locs, selected[one.rows]) for one in acquisitions]

    def _drifts(
        self, tables: Sequence[Localizations], saved: list[Drift] | None, kept: Sequence[Path]
    ) -> list[Drift]:
        """An output that is added to an earlier run's must come from that run's traces."""
        if saved and set(self.reports) <= set(kept):
            return saved
        drifts = list(map(self._estimate, tables))  # for the details, which a report may draw
        if saved and [drift.digest for drift in saved] != [drift.digest for drift in drifts]:
            return saved
        return drifts

    def _estimate(self, locs: Localizations) -> Drift:
        recipe = self.recipe
        with naming(self.task.path):
            drift = estimate(
                locs,
                recipe.method,
                threads=recipe.threads,
                zero=recipe.zero,
                exclude=recipe.exclude,
                exclude_beads=recipe.exclude_beads,
                progress=self.progress,
            )
        return drift if recipe.where is None else with_filter(drift, recipe.where)

    def _late_start(self, tables: Sequence[Localizations]) -> list[str]:
        """Files of one movie are only in register if their traces are zero at the same time."""
        for locs in tables if self.recipe.zero == "first" else ():
            first = int((locs.frame if locs.usable is None else locs.frame[locs.usable]).min())
            missed = first - (1 if locs.frame_base is None else locs.frame_base)
            if missed > min(_LATE_FRAMES, max(1, _LATE_SHARE * int(locs.frame.max()))):
                return [
                    f"The trace starts late, at frame {first:,}. The drift before that is unknown, "
                    "so this file is not in register with one that starts earlier."
                ]
        return []

    def _write_reports(
        self,
        stage: Path,
        tables: Sequence[Localizations],
        drifts: Sequence[Drift],
        kept: Sequence[Path],
    ) -> None:
        each = zip(self.reports, self.source.acquisitions, tables, drifts, strict=False)
        for path, one, locs, drift in each:
            if path not in kept:
                if self.progress:
                    self.progress("drawing the report", 0)
                from ..report import write_report

                title = self.task.path.name + (f", acquisition {one.label}" if one.label else "")
                crop, vendor = self.recipe.crop, vendor_trace(self.source, one)
                with naming(self.task.path):
                    write_report(
                        stage / path.name, locs, drift, title=title, crop=crop, vendor=vendor
                    )

    def _write_traces(self, stage: Path, drifts: list[Drift], record: Record) -> dict[str, str]:
        """Their names and digests. The first, in which a run looks for the record, comes last."""
        names = [path.name for path in self.traces]
        texts = dict(zip(names, map(drift_file.compose, drifts), strict=True))
        outputs = {**record.outputs, **{name: trace_digest(texts[name]) for name in names}}
        run = replace(record, outputs=outputs).as_json()
        for name, text in texts.items():
            (stage / name).write_text(drift_file.with_run(text, run), encoding="utf-8", newline="")
        return {name: digest(stage / name) for name in reversed(names)}

    def _write_table(self, stage: Path, drifts: Sequence[Drift]) -> list[str]:
        if self.progress:
            self.progress("writing", 0)
        return write_table(stage / self.task.corrected.name, self.source, drifts, self.recipe)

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
