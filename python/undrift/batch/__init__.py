"""Many files at once, on this machine or on a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..correction.recipe import Recipe
from ..errors import InputError, os_errors
from ..methods.base import Progress
from ..outputs.naming import owner
from .inputs import Plan, make_plan
from .outcomes import SUMMARY_NAME, Outcome, is_summary, is_untouched_summary, write_summary
from .workers import Outcomes, attempt, on_executor, on_processes, share_cores

__all__ = ["Batch", "Outcome", "correct_many"]

AnyPath = str | os.PathLike[str]


def correct_many(
    inputs: AnyPath | Iterable[AnyPath],
    output_dir: AnyPath | None = None,
    *,
    executor: Executor | None = None,
    processes: int | None = None,
    summary: AnyPath | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
    **options: Any,
) -> list[Outcome]:
    """Correct files and folders of files, going on past bad ones and skipping what is done.

    Args:
        inputs: files, and folders whose localization files are all taken.
        output_dir: made if missing; by default the outputs go beside each input.
        executor: any whose workers see the same files. Each file gets one thread there, unless
            `threads` says otherwise. By default, local processes share the cores.
        processes: the number of local processes, at most one a core.
        summary: where to save the outcomes as CSV. A run on a folder saves undrift_summary.csv
            there, or in `output_dir`, by default.
        on_outcome: called as each file ends.
        options: those of `undrift.correct`, but for `progress`.

    Returns:
        An outcome for each input, sorted by path.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    batch = Batch(paths, output_dir, Recipe.of(options), summary)
    return batch.run(executor, processes, on_outcome)


class Batch:
    """A batch that is planned and checked, but not yet run."""

    def __init__(
        self,
        inputs: Iterable[AnyPath],
        output_dir: AnyPath | None,
        recipe: Recipe,
        summary: AnyPath | None,
    ) -> None:
        directory = None if output_dir is None else Path(output_dir)
        self.plan: Plan = make_plan(map(Path, inputs), directory, recipe.read)
        if len(self) > 1 or self.plan.folders:
            recipe = replace(recipe, read=replace(recipe.read, stated_size_wins=True))
        self.recipe = recipe
        self.summary = None if summary is None else Path(summary)
        if summary is None and self.plan.folders and recipe.drift is None:
            self.summary = (directory or self.plan.folders[0]) / SUMMARY_NAME
        if self.summary is not None:
            self._check_summary(self.summary)

    def __len__(self) -> int:
        return len(self.plan.tasks) + len(self.plan.refused)

    def run(
        self,
        executor: Executor | None,
        processes: int | None,
        on_outcome: Callable[[Outcome], object] | None,
        progress: Progress | None = None,
    ) -> list[Outcome]:
        """`progress` only hears of files that are corrected in this process."""
        outcomes = []
        with closing(self._outcomes(executor, processes, progress)) as arriving:
            for outcome in arriving:
                outcomes.append(outcome)
                if on_outcome:
                    on_outcome(outcome)
        outcomes = self._sorted(outcomes)
        if self.summary is not None:
            with os_errors(f"write {self.summary}"):
                self.summary.parent.mkdir(parents=True, exist_ok=True)
            write_summary(self.summary, outcomes)
        return outcomes

    def reports(self, outcomes: Sequence[Outcome]) -> list[Path]:
        """Those that are on the batch as a whole."""
        return []

    def _outcomes(
        self, executor: Executor | None, processes: int | None, progress: Progress | None
    ) -> Outcomes:
        tasks, recipe = self.plan.tasks, self.recipe
        processes, threads = share_cores(len(tasks), processes, recipe.threads)
        yield from self.plan.refused
        if executor is not None:
            yield from on_executor(executor, tasks, replace(recipe, threads=recipe.threads or 1))
        elif processes > 1:
            yield from on_processes(processes, tasks, replace(recipe, threads=threads))
        else:
            # Without a number, OpenMP chooses, and heeds OMP_NUM_THREADS.
            recipe = replace(recipe, threads=recipe.threads and threads)
            yield from (attempt(task, recipe, progress) for task in tasks)

    def _sorted(self, outcomes: list[Outcome]) -> list[Outcome]:
        return sorted(outcomes, key=lambda outcome: outcome.file)

    def _check_summary(self, path: Path) -> None:
        with os_errors(f"write {path}"):
            inputs = [task.path for task in self.plan.tasks]
            inputs += [one.with_suffix(".yaml") for one in inputs]
            if path.resolve() in map(Path.resolve, inputs):
                raise InputError(f"{path} is an input; give --summary another name")
            if owner(path.name):
                raise InputError(f"{path} is named like an output; give --summary another name")
            if not path.exists() or (path.is_file() and not path.stat().st_size):
                return
            if not is_summary(path):
                raise InputError(
                    f"{path} exists and is no summary, so not even --overwrite replaces it; give "
                    "--summary another name"
                )
            if not (self.recipe.overwrite or is_untouched_summary(path)):
                raise InputError(
                    f"{path} has been edited; give --summary another name, or --overwrite to "
                    "replace it"
                )
