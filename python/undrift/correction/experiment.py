"""Corrects the files of one experiment, and writes all of their outputs or none."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from ..alignment import Ties, align_tables, input_names
from ..drift import Drift
from ..errors import InputError, os_errors
from ..formats.source import Source
from ..localizations import Localizations
from ..methods.base import Progress
from ..outputs.naming import Task
from ..outputs.staging import recover, remove, staging
from ..reading import open_file
from .recipe import Recipe
from .result import Correction
from .run import FileRun


def run_experiment(
    tasks: Sequence[Task], recipe: Recipe, ties: Ties, progress: Progress | None = None
) -> list[Correction]:
    """The report is one of the first file's outputs."""
    sources = []
    for number, task in enumerate(tasks):
        if progress:
            progress("reading", number / len(tasks))
        sources.append(_open_round(task, recipe))
    with os_errors(f"use the folder {tasks[0].directory}"), ThreadPoolExecutor(1) as helper:
        runs = []
        for task, source in zip(tasks, sources, strict=True):
            recover(task)
            runs.append(FileRun(task, recipe, source, progress, helper))
        return _finish(runs, recipe, ties, progress)


def _open_round(task: Task, recipe: Recipe) -> Source:
    source = open_file(task.path, recipe.read)
    if len(source.acquisitions) > 1:
        raise InputError(
            f"{task.path.name} holds {len(source.acquisitions)} acquisitions; save each as a file "
            "of its own, or in Python align those that undrift.read(path, acquisition=) gives"
        )
    return source


def _finish(
    runs: Sequence[FileRun], recipe: Recipe, ties: Ties, progress: Progress | None
) -> list[Correction]:
    @cache
    def fingerprint() -> str:
        """Each file's result depends on all the files, and on their order."""
        files = [(run.content.result(), run.own_fingerprint()) for run in runs]
        return hashlib.sha256(json.dumps([files, ties.settings]).encode()).hexdigest()

    kind = recipe.report_format
    for run in runs:
        run.fingerprint = fingerprint
        run.reports = [run.task.alignment_report(kind)] if kind and run is runs[0] else []
    done = [run.resume() for run in runs]
    open_runs = [run for run, result in zip(runs, done, strict=True) if result is None]
    if not open_runs:
        return [result for result in done if result]

    runs[0].prepare_reports()
    with ExitStack() as stack:
        stages = {run: stack.enter_context(staging(run.task)) for run in open_runs}
        tables = [run.informing_rows()[0] for run in runs]
        drifts = _drifts(runs, tables, recipe, ties, progress)
        for path in runs[0].reports_to_draw():
            runs[0].await_preparation()
            _draw(stages[runs[0]] / path.name, tables, drifts, recipe, progress)
        staged = {
            run: run.stage_outputs(stages[run], [drift], run.source.notes)
            for run, drift in zip(runs, drifts, strict=True)
            if run in stages
        }
        # A file of the old alignment must never stand beside one of the new.
        for run in open_runs:
            remove(run.obsolete)
        return [
            result or run.publish(stages[run], staged[run])
            for run, result in zip(runs, done, strict=True)
        ]


def _drifts(
    runs: Sequence[FileRun],
    tables: Sequence[Localizations],
    recipe: Recipe,
    ties: Ties,
    progress: Progress | None,
) -> list[Drift]:
    """An output that is added to an earlier run's must come from that run's trace."""
    if len(saved := [run.saved[0] for run in runs if run.saved]) == len(runs):
        return saved
    names = input_names([run.task.path for run in runs])
    shared = recipe.model, recipe.threads, recipe.zero, recipe.exclude, recipe.exclude_beads
    drifts = align_tables(tables, names, ties, *shared, progress)
    return [
        run.saved[0] if run.saved else recipe.with_filter(drift)
        for run, drift in zip(runs, drifts, strict=True)
    ]


def _draw(
    path: Path,
    tables: Sequence[Localizations],
    drifts: Sequence[Drift],
    recipe: Recipe,
    progress: Progress | None,
) -> None:
    if progress:
        progress("drawing the report", 0)
    from ..report import write_alignment_report

    write_alignment_report(path, tables, drifts, crop=recipe.crop)
