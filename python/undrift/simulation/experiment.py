"""Experiments of several files, cut from one simulated movie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..drift import Drift
from ..errors import InputError
from ..localizations import Localizations
from .limits import require, require_count
from .movie import TYPICAL_STAGE, Simulation, simulate
from .stage import Stage
from .structures import Points

KINDS = ("parts", "exchange", "resi", "cameras")


@dataclass(frozen=True, eq=False)
class Experiment:
    """Simulated files, in the order of their acquisition.

    Attributes:
        tables: the localizations of each file, whose frames count from 0.
        drifts: the true drift of each, which includes its step from the first.
        ideal: for each, where a perfect alignment puts its rows, with their localization errors.
    """

    tables: tuple[Localizations, ...]
    drifts: tuple[Drift, ...]
    ideal: tuple[Points, ...]

    def error(self, drifts: Sequence[Drift]) -> float:
        """RMS error per axis over all files' corrected rows, in nm, less their common offset."""
        each = zip(drifts, self.tables, self.ideal, strict=True)
        misses = [drift.apply(locs, force=True).position - ideal for drift, locs, ideal in each]
        return float(np.sqrt(np.concatenate(misses).var(axis=0).mean()))


def simulate_experiment(
    kind: str,
    structure: str = "pores",
    *,
    files: int = 3,
    frames: int = 5000,
    per_frame: float = 20.0,
    step: float | Sequence[float] = 300.0,
    magnification: float = 0.0,
    stage: Stage = TYPICAL_STAGE,
    seed: int = 0,
    **settings: Any,
) -> Experiment:
    """Simulate files that belong in one set of coordinates. Lengths are nm.

    Args:
        kind: "parts" of one movie; "exchange", rounds that each show their own draw of the
            structure; "resi", rounds that each show other sites of one structure; or "cameras",
            which each see their own draw at the same time.
        files: their number.
        frames, per_frame: of each file.
        step: how far each file lies from the one before: a vector, or a distance in any direction.
        magnification: the share by which every file but the first is larger, about its middle.
        stage: the motion, over the whole experiment.
        structure, seed, settings: as for `simulate`. Every file shows the `beads`.
    """
    if kind not in KINDS:
        raise InputError(f"kind is {kind!r}; choose from {', '.join(KINDS)}")
    if "warp" in settings:
        raise InputError("an experiment's sample is rigid; `simulate` takes a warp")
    require_count(files=files)
    require("at least 2", 2, np.inf, files=files)
    require("between -0.5 and 0.5", -0.5, 0.5, magnification=magnification)
    together, own_targets = kind == "cameras", kind in ("exchange", "cameras")
    movie = simulate(
        structure,
        frames=frames if together else files * frames,
        per_frame=per_frame * (files if kind in ("resi", "cameras") else 1),
        channels=files if own_targets else 1,
        in_turn=kind == "exchange",
        stage=stage
        if together
        else _with_steps(stage, step, range(frames, files * frames, frames)),
        seed=seed,
        **settings,
    )
    rng = np.random.default_rng([seed, files])
    offsets = np.zeros((files, movie.drift.dims))
    if together:
        offsets = _with_steps(Stage(), step, range(1, files)).trace(*offsets.shape, rng)
    bead, place = _beads_and_places(movie, settings.get("beads", 0))
    turn = movie.locs.frame // frames
    file = movie.locs.channel if together else turn
    shown = (_rounds_of_sites(place, files, rng) == turn) if kind == "resi" else np.True_

    tables, drifts, ideals = [], [], []
    for number, offset in enumerate(offsets):
        rows = np.where(bead, together | (turn == number), shown & (file == number))
        locs = movie.locs._take(rows)
        ideal = locs.position - movie.drift.at(locs.frame)
        if together:  # Each camera fits a bead with errors of its own.
            sigma = np.reshape(locs.precision, (len(locs), -1))[bead[rows]]  # type: ignore[arg-type]
            ideal[bead[rows]] = rng.normal(place[rows & bead], sigma)
        truth = movie.drift.values[0 if together else number * frames :][:frames] + offset
        frame = locs.frame % frames
        position = _magnified(ideal, magnification if number else 0) + truth[frame]
        tables.append(
            replace(locs, frame=frame, position=position, channel=None, frame_count=frames)
        )
        drifts.append(Drift(np.arange(frames), truth, method="truth"))
        ideals.append(ideal)
    return Experiment(tuple(tables), tuple(drifts), tuple(ideals))


def _with_steps(stage: Stage, step: float | Sequence[float], frames: range) -> Stage:
    if not isinstance(stage, Stage):
        raise InputError("the stage of an experiment must be a Stage")
    return replace(stage, jumps=(*stage.jumps, *((frame, step) for frame in frames)))


def _beads_and_places(movie: Simulation, beads: int) -> tuple[NDArray[np.bool_], Points]:
    """Whether a bead made each row, and the place of what did; its own, if no molecule."""
    molecule, places = np.asarray(movie.molecule), np.asarray(movie.places)
    place = np.where(molecule[:, None] < 0, movie.locs.position, places[molecule])
    return molecule >= len(places) - beads, place


def _rounds_of_sites(place: Points, rounds: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """The one round in which each row's site is labelled."""
    sites, site = np.unique(place.sum(axis=1), return_inverse=True)
    return np.asarray(rng.integers(rounds, size=len(sites))[site])


def _magnified(position: Points, share: float) -> Points:
    if not (share and len(position)):
        return position
    middle = (position.min(axis=0) + position.max(axis=0)) / 2
    lateral = np.arange(position.shape[1]) < 2
    return np.asarray(position + share * lateral * (position - middle))
