"""From a localization file to its corrected file, its trace and its report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..drift import Drift
from ..formats.selection import Where
from ..methods.base import Method, Progress
from ..outputs.naming import Task, split_name
from ..tables import as_read_options
from .recipe import Recipe
from .result import Correction
from .run import run

__all__ = ["Correction", "correct"]


def correct(
    path: str | os.PathLike[str],
    output_dir: str | os.PathLike[str] | None = None,
    *,
    method: str | Method = "auto",
    model: str = "auto",
    drift: Drift | str | os.PathLike[str] | None = None,
    threads: int | None = None,
    zero: str = "first",
    exclude: Sequence[Sequence[float]] = (),
    exclude_beads: bool = False,
    where: Where | None = None,
    drop_near_jumps: int = 0,
    axes: str | None = None,
    map_only: bool = False,
    report: str | bool = "png",
    crop: Sequence[float] | None = None,
    force: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    **read_options: Any,
) -> Correction:
    """Write NAME_undrifted.EXT, NAME_drift.csv and NAME_drift.png, as `undrift correct` does.

    Outputs that an earlier run made from the same content, options and version are kept.

    Args:
        path: the localization file, which is never changed.
        output_dir: made if missing; by default the outputs go beside the input.
        method, model, threads, zero, exclude, exclude_beads, where, progress: as for
            `undrift.estimate`.
        drift: a trace or its file, to apply in place of an estimate, as `undrift apply` does.
            Only the corrected file is written then.
        drop_near_jumps: leave out the rows of this many frames on either side of each jump;
            seconds, where there are no frames.
        axes, map_only: as for `Drift.apply`.
        report: "png", "pdf", "svg", or False for none.
        crop: the square that the report enlarges: the x and y of its centre and its side, in nm.
        force: write the corrected file even if the verdict is "unreliable".
        overwrite: replace what an earlier run made of this input, if it is out of date.
        read_options: pixel_size, columns, unit and the others of `undrift.read`.
    """
    recipe = Recipe(
        method=method,
        model=model,
        drift=drift,
        threads=threads,
        zero=zero,
        exclude=exclude,
        exclude_beads=exclude_beads,
        where=where,
        drop_near_jumps=drop_near_jumps,
        axes=axes,
        map_only=map_only,
        report=report,
        crop=crop,
        force=force,
        overwrite=overwrite,
        read=as_read_options(read_options),
    )
    path = Path(path)
    directory = path.parent if output_dir is None else Path(output_dir)
    return run(Task(path, directory, split_name(path)[0]), recipe, progress)
