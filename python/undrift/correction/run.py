"""One file's way from input to outputs."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..applying import colour_map_alone
from ..drift import Drift
from ..errors import InputError, os_errors
from ..estimation import estimate, restricted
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
    with os_errors(f"use the folder {task.directory}"), ThreadPoolExecutor(1) as helper:
        recover(task)
        job = FileRun(task, recipe, source, progress, helper)
        return job.correct() if recipe.drift is None else job.apply(recipe.drift)


class Staged(NamedTuple):
    """The names and digests of the files to place, and the result once they are."""

    files: dict[str, str]
    result: Correction


class FileRun:
    """One file's outputs, those of an earlier run, and the steps from these to those.

    Attributes:
        reports, fingerprint: an experiment puts its own in their place, before `resume`.
        kept, saved, obsolete: `resume` finds the earlier outputs that stay, the traces in them,
            and those that must go.
    """

    def __init__(
        self,
        task: Task,
        recipe: Recipe,
        source: Source,
        progress: Progress | None,
        helper: ThreadPoolExecutor,
    ) -> None:
        self.task, self.recipe, self.source, self.progress = task, recipe, source, progress
        self.tables = [task.corrected, *source.side_outputs(task.corrected)]
        self.traces = task.traces([acquisition.label for acquisition in source.acquisitions])
        kind = recipe.report_format
        self.reports = [trace.with_suffix(f".{kind}") for trace in self.traces] if kind else []
        inputs = [source.path, *source.side_files]
        # The input's digest is worked out beside the estimate, unless a record needs it first.
        self.content = helper.submit(digest, *inputs)
        self._helper = helper
        self._prepared: Future[None] | None = None
        records = find_records(task.directory, task.name)
        self.earlier = Ownership(task, inputs, self.content.result() if records else "", records)
        self.fingerprint: Callable[[], str] = self.own_fingerprint
        self.kept: list[Path] = []
        self.saved: list[Drift] = []
        self.obsolete: list[Path] = []

    def apply(self, trace: Trace | str | os.PathLike[str]) -> Correction:
        if not isinstance(trace, Trace):
            trace = Drift.load(trace, pixel_size=self.source.pixel_size)
        if self.recipe.map_only:
            trace = colour_map_alone(trace, self.source.locs)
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
        if done := self.resume():
            return done
        self.prepare_reports()
        with staging(self.task) as stage:
            tables = self.informing_rows()
            drifts = self._drifts(tables)
            self._write_reports(stage, tables, drifts)
            notes = [*self.source.notes, *self._late_start(tables)]
            return self.publish(stage, self.stage_outputs(stage, drifts, notes))

    def resume(self) -> Correction | None:
        """The result, if an earlier run left it whole. Otherwise it finds what to keep of that."""
        record = self.earlier.records.get(self.traces[0])
        fault = self._why_stale(record)
        kept = [] if fault else self.earlier.intact[self.traces[0]]
        redrawn = []
        if record and record.crop != self._crop():
            redrawn = [path for path in self.reports if path in kept]
            kept = [path for path in kept if path not in redrawn]
        if record and set(self.traces) <= set(kept):
            self.kept, self.saved = kept, list(map(Drift.load, self.traces))
            if {*self.reports, *(self.tables if self._trusts(self.saved) else ())} <= set(kept):
                return self._result(self.saved, kept, record.notes, skipped=True)
        room = self._make_room([*self.kept, *redrawn], fault or "is out of date")
        self.obsolete = [*redrawn, *room]
        return None

    def reports_to_draw(self) -> list[Path]:
        return [path for path in self.reports if path not in self.kept]

    def prepare_reports(self) -> None:
        """On a thread beside the estimate, which must have ended before a report is drawn."""
        if self.reports_to_draw() and self.recipe.threads != 1:
            from ..report.sheet import load_matplotlib

            self._prepared = self._helper.submit(load_matplotlib)

    def await_preparation(self) -> None:
        if self._prepared:
            self._prepared.result()

    def stage_outputs(self, stage: Path, drifts: Sequence[Drift], notes: Sequence[str]) -> Staged:
        """Write the tables and traces that are not kept. The reports must be in `stage` by now."""
        record, kept = self.earlier.records.get(self.traces[0]), self.kept
        if self._trusts(drifts) and not set(self.tables) <= set(kept):
            notes = [*notes, *self._write_table(stage, drifts)]
        elif record and kept:
            notes = record.notes
        files = {
            path.name: digest(stage / path.name)
            for path in (*self.tables, *self.reports)
            if path not in kept and (stage / path.name).exists()
        }
        outputs = {path.name: record.outputs[path.name] for path in kept if record} | files
        files |= self._write_traces(stage, drifts, self._record(outputs, notes, drifts))
        paths = [self.task.directory / name for name in outputs | files]
        return Staged(files, self._result(drifts, paths, notes))

    def publish(self, stage: Path, staged: Staged) -> Correction:
        publish(stage, staged.files, self.obsolete, updated=self.kept)
        return staged.result

    def own_fingerprint(self) -> str:
        return self.recipe.fingerprint(self.source.pixel_size)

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
        if record.recipe != self.fingerprint():
            return "was made with other options or another version of undrift, or with other files"
        return None

    def _record(
        self, outputs: dict[str, str], notes: Sequence[str], drifts: Sequence[Drift]
    ) -> Record:
        return Record(
            self.content.result(),
            self.fingerprint(),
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

    def informing_rows(self) -> list[Localizations]:
        """Each acquisition's rows, flagged by the filter."""
        acquisitions = self.source.acquisitions
        if self.recipe.where is None:
            return [one.locs for one in acquisitions]
        selected = self.source.select(self.recipe.where)
        return [restricted(one.locs, selected[one.rows]) for one in acquisitions]

    def _drifts(self, tables: Sequence[Localizations]) -> list[Drift]:
        """An output that is added to an earlier run's must come from that run's traces."""
        saved = self.saved
        if saved and not self.reports_to_draw():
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
                model=recipe.model,
                threads=recipe.threads,
                zero=recipe.zero,
                exclude=recipe.exclude,
                exclude_beads=recipe.exclude_beads,
                progress=self.progress,
            )
        return recipe.with_filter(drift)

    def _late_start(self, tables: Sequence[Localizations]) -> list[str]:
        """Files of one movie are only in register if their traces are zero at the same time."""
        for locs in tables if self.recipe.zero == "first" else ():
            if locs.frame is None:  # A clock does not say when the recording began.
                continue
            first = int((locs.frame if locs.usable is None else locs.frame[locs.usable]).min())
            missed = first - (1 if locs.frame_base is None else locs.frame_base)
            if missed > min(_LATE_FRAMES, max(1, _LATE_SHARE * int(locs.frame.max()))):
                return [
                    f"The trace starts late, at frame {first:,}. The drift before that is unknown, "
                    "so this file is not in register with one that starts earlier. `undrift align` "
                    "puts several files in register."
                ]
        return []

    def _write_reports(
        self, stage: Path, tables: Sequence[Localizations], drifts: Sequence[Drift]
    ) -> None:
        each = zip(self.reports, self.source.acquisitions, tables, drifts, strict=False)
        for path, one, locs, drift in each:
            if path not in self.kept:
                if self.progress:
                    self.progress("drawing the report", 0)
                self.await_preparation()
                from ..report import write_report

                title = self.task.path.name + (f", acquisition {one.label}" if one.label else "")
                crop, vendor = self.recipe.crop, vendor_trace(self.source, one)
                with naming(self.task.path):
                    write_report(
                        stage / path.name,
                        locs,
                        drift,
                        title=title,
                        crop=crop,
                        vendor=vendor,
                        threads=self.recipe.threads,
                    )

    def _write_traces(self, stage: Path, drifts: Sequence[Drift], record: Record) -> dict[str, str]:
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
