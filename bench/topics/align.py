"""Several files in one set of coordinates, beside Picasso's AIM followed by `align_rcc`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import undrift

from ..measure import peak_bytes, seconds, side_by_side, table
from ..rivals import CAMERA_PIXEL, RIVALS, picasso_table
from ..scenes import WARMING

_PAINT = {"precision": 5, "on_frames": 3, "background": 0.05, "stage": WARMING}
_STORM = {**_PAINT, "precision": 10, "on_frames": 2, "blinks": 4, "bleaching": 0.6}
_CAMERAS = {"files": 2, "beads": 10, "step": 30, "magnification": 0.002}
EXPERIMENTS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "4 parts of a STORM movie": ("parts", "filaments", {**_STORM, "files": 4}),
    "4 RESI rounds of pores": ("resi", "pores", {**_PAINT, "files": 4}),
    "3 Exchange-PAINT rounds, 5 beads": ("exchange", "origami", {**_PAINT, "beads": 5}),
    "2 cameras 0.2% apart in scale, 10 beads": ("cameras", "filaments", {**_STORM, **_CAMERAS}),
}
SIZE = {"frames": 5000, "per_frame": 40, "field": 14_000}
# Every pair of parts can be tied, so their number tells most on the cost.
GROWTH = (("parts", 6), ("parts", 30), ("exchange", 30))
LARGE = {"frames": 10_000, "per_frame": 100, "field": 22_000, "step": 100}
_ARRAYS = ("frame", "position", "precision")


def run() -> str:
    version = RIVALS["AIM"].version
    header = ["Experiment", "Rows a file", "Error (nm)", "Stated (nm)", "Time (s)"]
    header += ["Against one by one", "Picasso's error (nm)", "Picasso's time (s)"]
    rows = [[name, *compare(*case, bool(version))] for name, case in EXPERIMENTS.items()]
    growth = ["Files", "Rows", "Error (nm)", "Time (s)", "Against one by one", "Bytes a row"]
    rival = (
        f"Picasso ({version}) corrects each file by AIM and calls `align_rcc`, at its defaults."
        if version
        else "Picasso was skipped: `picassosr` is not installed."
    )
    return f"""
# Aligning files

`undrift.align` on [simulated experiments](../simulation.md#experiments-of-several-files), from
tables in memory to corrected tables. {rival}

{table(header, rows)}

The error is the RMS per axis over the rows of all files, less their common offset. "Stated" is the
largest standard error that a file's trace quotes, against the first file. "One by one" is the time
of `undrift.estimate` on each file, which leaves the steps between them. undrift's times are medians
of three runs and Picasso's is one run, each after one that warms up.

## Many large rounds

{table(growth, [grown(*case) for case in GROWTH])}

These are DNA-PAINT origami; the Exchange-PAINT rounds have five beads. Each time is one run, for
the traces alone. Bytes are the rise in peak memory, beyond the input, in a fresh process.
"""


def compare(kind: str, structure: str, settings: dict[str, Any], picasso: bool) -> list[object]:
    experiment = undrift.simulate_experiment(kind, structure, **SIZE, **settings)
    tables = experiment.tables

    def applied(drifts: list[undrift.Drift]) -> object:
        return [drift.apply(locs, force=True) for drift, locs in zip(drifts, tables, strict=True)]

    ours, alone = side_by_side(
        lambda: applied(undrift.align(tables)), lambda: applied(list(map(undrift.estimate, tables)))
    )
    drifts = undrift.align(tables)
    errors = [drift.quoted_error for drift in drifts]
    stated = max(error.nm for error in errors) if all(errors) else "unreliable"
    theirs = by_picasso(experiment) if picasso else ["skipped", ""]
    return [len(tables[0]), experiment.error(drifts), stated, ours, ours / alone, *theirs]


def by_picasso(experiment: undrift.Experiment) -> list[object]:
    """Its error and its time."""
    from picasso.aim import aim
    from picasso.postprocess import align_rcc

    tables, infos = zip(*map(picasso_table, experiment.tables), strict=True)
    # The images that it correlates must be of one size.
    size = {side: max(info[0][side] for info in infos) for side in ("Width", "Height")}
    infos = [[infos[0][0] | size]] * len(tables)
    found = []

    def call() -> None:
        found[:] = align_rcc([aim(*file)[0] for file in zip(tables, infos, strict=True)], infos)

    (time,) = side_by_side(call, repeats=1)
    misses = [
        CAMERA_PIXEL * rows[["x", "y"]].to_numpy(float) - ideal[rows.index]
        for rows, ideal in zip(found, experiment.ideal, strict=True)
    ]
    return [float(np.sqrt(np.concatenate(misses).var(axis=0).mean())), time]


def grown(kind: str, files: int) -> list[object]:
    beads = 5 if kind == "exchange" else 0
    experiment = undrift.simulate_experiment(
        kind, "origami", files=files, beads=beads, **LARGE, **_PAINT
    )
    with tempfile.TemporaryDirectory() as folder:
        for number, locs in enumerate(experiment.tables):
            np.savez(Path(folder, f"{number}"), **{name: getattr(locs, name) for name in _ARRAYS})
        command = [sys.executable, "-m", __name__, folder, str(files)]
        ours, alone, rise = json.loads(subprocess.check_output(command))
        drifts = [undrift.Drift.load(Path(folder, f"{number}.csv")) for number in range(files)]
    rows = sum(map(len, experiment.tables))
    name = f"{files} {'Exchange-PAINT rounds' if beads else 'parts'}"
    return [name, rows, experiment.error(drifts), ours, ours / alone, rise / rows]


def measure_saved(folder: Path, files: int) -> list[float]:
    """The seconds of aligning and of estimating one by one, and the bytes that aligning adds."""
    tables = [undrift.Localizations(**np.load(folder / f"{number}.npz")) for number in range(files)]
    align, drifts, before = undrift.align, [], peak_bytes()
    ours = seconds(lambda: drifts.extend(align(tables)))
    rise = peak_bytes() - before
    for number, drift in enumerate(drifts):
        drift.save(folder / f"{number}.csv")
    return [ours, seconds(lambda: list(map(undrift.estimate, tables))), rise]


if __name__ == "__main__":
    print(json.dumps(measure_saved(Path(sys.argv[1]), int(sys.argv[2]))))
