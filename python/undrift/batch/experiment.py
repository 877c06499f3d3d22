"""The files of one experiment, as a batch that is aligned and written as a whole."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from ..alignment import MapSource, Ties, listed_inputs
from ..correction.experiment import run_experiment
from ..correction.recipe import Recipe
from ..correction.result import Correction
from ..errors import InputError, os_errors
from ..methods.base import Progress
from ..outputs.naming import REPORTS
from . import AnyPath, Batch
from .outcomes import Outcome
from .workers import Outcomes

_NOT_FOR_ALIGNING = {"method", "drift", "map_only"}


def align_files(
    paths: Iterable[AnyPath],
    output_dir: AnyPath | None = None,
    *,
    tie: str | None = None,
    fit: str | None = None,
    maps: Sequence[MapSource] = (),
    progress: Progress | None = None,
    **options: Any,
) -> list[Correction]:
    """Write each file's NAME_undrifted.EXT and NAME_drift.csv, and one report, as `undrift align`.

    Args:
        paths: the files, in the order of their acquisition.
        output_dir: made if missing; by default the outputs go beside each input.
        tie, fit, maps: as for `undrift.align`.
        progress, options: those of `undrift.correct`, but for `method` and `drift`.
    """
    options |= {"tie": tie, "fit": fit, "maps": maps}
    return AlignedBatch(listed_inputs(paths), output_dir, options, None).align(progress)


class AlignedBatch(Batch):
    """One bad input stops it, since every file's result depends on all."""

    def __init__(
        self,
        inputs: Sequence[AnyPath],
        output_dir: AnyPath | None,
        options: dict[str, Any],
        summary: AnyPath | None,
    ) -> None:
        if unknown := options.keys() & _NOT_FOR_ALIGNING:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        _check_files(list(map(Path, inputs)))
        rest = dict(options)
        asked = [rest.pop(name, None) for name in ("tie", "fit", "maps", "axes")]
        super().__init__(inputs, output_dir, Recipe.of(rest), summary)
        if self.plan.refused:
            raise InputError(self.plan.refused[0].messages[0])
        self._ties = Ties.of(len(self), *asked)

    def align(self, progress: Progress | None) -> list[Correction]:
        return run_experiment(self.plan.tasks, self.recipe, self._ties, progress)

    def reports(self, outcomes: Sequence[Outcome]) -> list[Path]:
        every = map(self.plan.tasks[0].alignment_report, REPORTS)
        return [path for path in every if path in outcomes[0].outputs]

    def _outcomes(
        self, executor: Executor | None, processes: int | None, progress: Progress | None
    ) -> Outcomes:
        yield from map(Outcome.of, self.align(progress))

    def _sorted(self, outcomes: list[Outcome]) -> list[Outcome]:
        return outcomes


def _check_files(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        with os_errors(f"read {path}"):
            if path.is_dir():
                raise InputError(
                    f"{path} is a folder; name its files, in the order of their acquisition"
                )
            if (real := path.resolve(strict=True)) in seen:
                raise InputError(f"{path} is named twice")
        seen.add(real)
