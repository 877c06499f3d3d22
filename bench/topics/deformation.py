"""Samples that turn, shrink or bend: the error beside SMAPpy's, and what a deformation costs."""

from dataclasses import replace
from functools import partial

import undrift
from undrift import Warp

from ..measure import side_by_side, table
from ..memory import bytes_each
from ..rivals import RIVALS, smappy_told
from ..scenes import SCENES
from ..trials import Runner, Trial

FRAMES, ROWS = 6000, 40_000
COST_FRAMES, COST_ROWS = 20_000, (500_000, 2_000_000)
KNOTS = (2000, 4000, 1000)  # SMAPpy's default comes first
LIMIT = 15.0  # seconds for one trial
SAMPLES = ("DNA-PAINT", "STORM")
# Each with the transformation that SMAPpy is told. It has none that bends.
MOTIONS = {
    "rigid": (Warp(), "shift"),
    "turns by 0.5°, shrinks by 0.5%": (Warp(turn=0.5, shrink=0.005), "xy scale + rotation"),
    "shears by 0.8%": (Warp(shear=0.008), "xy affine"),
    "bends by 25 nm": (Warp(bend=25), "xy affine"),
}
COSTED = {"rigid": Warp(), "turns by 0.2°": Warp(turn=0.2), "bends by 25 nm": Warp(bend=25)}


def run() -> str:
    errors = [compared(sample, motion) for sample in SAMPLES for motion in MOTIONS]
    error_header = ["Sample", "Motion", "Model chosen", "Error (nm)", "Seconds"]
    error_header += ["Error if taken as rigid", "SMAPpy is told", "Its error", "Its seconds"]
    error_header += ["Its best knots", "Their error"]
    costs = [row for rows in COST_ROWS for row in cost(rows)]
    cost_header = ["Motion", "Localizations", "Model chosen", "Seconds", "ns each"]
    cost_header += ["Times the rigid estimate", "Bytes each"]
    version = RIVALS["SMAPpy"].version or "not installed, and so left out; it needs Python 3.12"
    return f"""
# Samples that are not rigid

## Error

undrift chooses the model itself. SMAPpy ({version}) is told the right one, or for bending its
richest in the plane. Its knots are {KNOTS[0]:,} frames apart by default. The best of
{", ".join(map(str, KNOTS))} is picked by its error against the truth, which no user can do.

{table(error_header, errors)}

The error is the RMS per axis of the corrected positions, without any distortion that never changes.
Each figure is from one run on one movie, of {FRAMES:,} frames and about {ROWS:,} localizations, in
which the stage drifts too. The samples are those of the [peers](peers.md).

## Cost

The aims for a field are at most three times the rigid estimate, and 80 bytes a localization.

{table(cost_header, costs)}

The sample is DNA-PAINT origami over {COST_FRAMES:,} frames, in a field that grows with the
localizations. The rigid estimate is `model="rigid"` on the same sample without the motion. A time
is the median of three runs on all cores, after one that warms up. Bytes are the rise in peak
memory, beyond the input, in a fresh process.
"""


def movie_of(sample: str, warp: Warp, frames: int, rows: int) -> undrift.Simulation:
    scene = SCENES[sample]
    return replace(scene, settings={**scene.settings, "warp": warp}).simulate(frames, rows)


def compared(sample: str, motion: str) -> list[object]:
    warp, told = MOTIONS[motion]
    movie = movie_of(sample, warp, FRAMES, ROWS)
    drift, rigid = (undrift.estimate(movie.locs, model=model) for model in ("auto", "rigid"))
    (seconds,) = side_by_side(partial(undrift.estimate, movie.locs), repeats=1)
    ours = [sample, motion, drift.model, movie.error(drift), seconds, movie.error(rigid)]
    if not RIVALS["SMAPpy"].version:
        return [*ours, *[""] * 5]
    trials: list[Trial] = []
    with Runner(partial(smappy_told, told), LIMIT) as runner:
        for knots in KNOTS:
            trials.append(runner.trial(movie, knots))
            if trials[-1].failure:
                break
    usual, best = trials[0], min(trials, key=lambda trial: trial.error)
    if usual.failure:
        return [*ours, told, usual.failure, "", "", ""]
    return [*ours, told, usual.error, usual.seconds, best.window, best.error]


def cost(rows: int) -> list[list[object]]:
    tables = {
        name: movie_of("DNA-PAINT", warp, COST_FRAMES, rows).locs for name, warp in COSTED.items()
    }
    rigid, *times = side_by_side(
        partial(undrift.estimate, tables["rigid"], model="rigid"),
        *(partial(undrift.estimate, locs) for locs in tables.values()),
    )
    return [
        [
            name,
            len(locs),
            undrift.estimate(locs).model,
            seconds,
            1e9 * seconds / len(locs),
            seconds / rigid,
            bytes_each(locs),
        ]
        for (name, locs), seconds in zip(tables.items(), times, strict=True)
    ]
