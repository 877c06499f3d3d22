"""From a structure, its blinking and a stage to a table of localizations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..drift import Drift
from ..errors import InputError
from ..localizations import Localizations, numbers
from .blinking import Blinking
from .camera import Camera
from .limits import require, require_positive, require_share
from .rows import ANY_CHANNEL, BACKGROUND, CAMERA, Rows
from .stage import Stage
from .structures import PERIODIC, STRUCTURES, Points, Region, Structure
from .warp import Displacement, Warp, reach

TYPICAL_STAGE = Stage(settle=150.0, bend=20.0, walk=0.05)
_FLAWLESS_CAMERA = Camera()
_RIGID = Warp()
_MOMENTS = 24  # over which a place's lasting distortion is averaged
_BEAD_PRECISION = 0.2  # of the molecules' precision


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated table, `locs`, and its true `drift`, which is the stage's.

    Attributes:
        molecule: (n,) the molecule or bead that made each row; negative where none did.
        places: (molecules, d) where each lies in the sample. Visits to one site share a place.
        from_camera: (n,) whether the row is a noisy pixel's, a speck's or a false fit.
        warp: a function of frames and places that gives how far each has moved beyond the drift.
            None for a rigid sample.
    """

    locs: Localizations
    drift: Drift
    molecule: NDArray[np.int32] | None = None
    places: Points | None = None
    from_camera: NDArray[np.bool_] | None = None
    warp: Displacement | None = None

    def error(self, drift: Drift) -> float:
        """One figure for the error of an estimate, in nm per axis: the RMS of `axis_errors`."""
        return np.float64(np.sqrt(np.mean(self.axis_errors(drift) ** 2)))

    def axis_errors(self, drift: Drift) -> NDArray[np.float64]:
        """(d,) the RMS of `row_errors`."""
        if self.warp or drift.deformation or self.locs.frame is None:
            return np.asarray(np.sqrt(np.mean(self.row_errors(drift) ** 2, axis=0)))
        # Frame by frame, which takes no memory for each row.
        weights = np.bincount(self.locs.frame, minlength=len(self.drift.frames))
        error = drift.at(self.drift.frames) - self.drift.values
        error -= np.average(error, axis=0, weights=weights)
        return np.asarray(np.sqrt(np.average(error**2, axis=0, weights=weights)))

    def row_errors(self, drift: Drift) -> NDArray[np.float64]:
        """(n, d) the motion that the whole correction takes from each row, less the true one.

        What never changes cannot be seen, so each place's mean over the movie does not count.
        """
        if self.locs.frame is None:
            error = self.drift._subtracted(self.locs) - drift._subtracted(self.locs)
            return np.asarray(error - error.mean(axis=0))
        frame = self.locs.frame.astype(np.int64)
        error = drift.at(frame) - self.drift.at(frame)
        if self.warp or drift.deformation:
            place = self.locs.position - self.drift.at(frame)
            if self.molecule is not None and self.places is not None:
                place[self.molecule >= 0] = self.places[self.molecule[self.molecule >= 0]]
            moments = np.quantile(frame, (np.arange(_MOMENTS) + 0.5) / _MOMENTS, method="nearest")
            error += self._shape_error(drift, frame, place)
            for moment in moments:
                error -= self._shape_error(drift, np.full(len(frame), moment), place) / _MOMENTS
        return np.asarray(error - error.mean(axis=0))

    def _shape_error(self, drift: Drift, frame: NDArray[np.int64], place: Points) -> Points:
        true = self.warp(frame, place) if self.warp else np.zeros(place.shape)
        if drift.deformation is None:
            return -true
        return drift.deformation.at(frame, place + true + self.drift.at(frame)) - true


def simulate(
    structure: str | ArrayLike = "filaments",
    *,
    frames: int = 5000,
    field: float | Sequence[float] | None = None,
    crop: bool = True,
    thickness: float = 600.0,
    density: float = 1.0,
    period: float | None = None,
    per_frame: float = 20.0,
    precision: float | Sequence[float] = 10.0,
    precision_spread: float = 0.0,
    on_frames: float = 1.0,
    blinks: float | None = None,
    dark_frames: float = 50.0,
    bleaching: float = 0.0,
    background: float = 0.0,
    beads: int = 0,
    channels: int = 1,
    in_turn: bool = False,
    mislabelled: float = 0.0,
    stage: Stage | ArrayLike = TYPICAL_STAGE,
    warp: Warp = _RIGID,
    camera: Camera = _FLAWLESS_CAMERA,
    seed: int = 0,
) -> Simulation:
    """Simulate a movie. Lengths are nm; frames count from 0 and rows are in their order.

    Args:
        structure: "filaments", "origami", "pores", "clusters", "sites" or "uniform"; "square"
            or "hexagonal", a flat lattice; "axons", with rings; "columns", which have no detail
            in z; "blocks", "lines" or "spots", the images of the BaSDI paper; or the (n, d)
            places of your own.
        frames: the length of the movie.
        field: the camera's field, from 0: a side, or a width and a height. By default 10 µm, or
            for your own places a camera that sees them all.
        crop: the sample runs past the field, whose edge stays put. If False, the sample is the
            size of the field and is seen wherever it drifts.
        thickness: of a 3D sample, which is centred on z = 0.
        density: multiplies the number of filaments, origami, pores, clusters, sites, axons or
            columns. Below 1, it is the share of a lattice's sites that are labelled.
        period: of a lattice, by default 200, or of the axons' rings, by default 190.
        per_frame: the mean number of localizations in a frame, beads aside, before the `camera`
            adds or loses any.
        precision: one standard deviation; three values make the movie 3D.
        precision_spread: the standard deviation of log(precision) between rows.
        on_frames: the mean length of a blink.
        blinks: the mean number of blinks of a molecule, `dark_frames` apart, as in STORM. With 1
            or None, each blink is a new draw from the structure: PALM on a continuous
            structure, and DNA-PAINT's steady revisits on origami, pores and sites.
        dark_frames: the mean gap between a molecule's blinks.
        bleaching: the share of the rate of new molecules that is lost by the last frame.
        background: the share of localizations that lie anywhere, for one frame each.
        beads: each is seen in every frame, five times as precisely as a molecule.
        channels: each has its own draw of the structure; they are imaged at the same time.
        in_turn: the channels are instead imaged one after another, for equal parts of the movie.
        mislabelled: the share of the rows that carry another channel's label.
        stage: the motion, or the (frames, d) drift itself.
        warp: how the sample turns, shrinks, bends or comes loose besides.
        camera: what stays put while the sample drifts, such as noisy pixels.
        seed: the same arguments and seed give the same movie.
    """
    blinking = Blinking(on_frames, 1.0 if blinks is None else blinks, dark_frames, bleaching)
    require("at least 1", 1, np.inf, frames=frames, channels=channels, blinks=blinking.blinks)
    require("at least 1", 1, np.inf, on_frames=on_frames, dark_frames=dark_frames)
    require("at least 0", 0, np.inf, per_frame=per_frame, beads=beads, density=density)
    require("at least 0", 0, np.inf, precision=precision, precision_spread=precision_spread)
    require_share(bleaching=bleaching, background=background, mislabelled=mislabelled)
    require_positive(field=field, thickness=thickness, period=period)
    if channels == 1 and (in_turn or mislabelled):
        raise InputError("in_turn and mislabelled need at least 2 channels")
    if in_turn and frames < channels:
        raise InputError(f"frames is {frames}, too few for {channels} channels in turn")
    sigma = np.asarray(precision, dtype=float)
    if sigma.shape not in ((), (2,), (3,)):
        raise InputError(f"precision is {precision}; give one value, or one for each axis")
    places = None if isinstance(structure, str) else _places(structure, sigma)
    dims = max(sigma.size, 2) if places is None else places.shape[1]
    if dims == 3:
        sigma = np.broadcast_to(sigma, 3)
    elif camera.depth is not None:
        raise InputError("the camera's depth needs a 3D movie; give three values of precision")
    draw = _layout(str(structure) if places is None else places, period)

    streams = np.random.default_rng(seed).spawn(6)
    stage_rng, layout_rng, rng, camera_rng, label_rng, warp_rng = streams
    truth = _true_drift(stage, frames, dims, stage_rng)
    if places is not None and field is None:
        if camera != _FLAWLESS_CAMERA:
            raise InputError("a camera on places of your own needs a field")
        region, crop = Region(places.min(axis=0), places.max(axis=0), np.ptp(places, 0)[:2]), False
    else:
        motion = truth if crop else 0 * truth
        region = _region(10_000.0 if field is None else field, thickness, motion)
    moved = None
    if warp.moves:
        corner = np.zeros(2) if places is None or field is not None else region.low[:2]
        moved = warp.draw(frames, dims, corner, region.field, warp_rng)
        if crop:  # The sample's own edge must stay out of view.
            margin = reach(moved, frames, region.field, dims) * (np.arange(dims) < 2)
            region = Region(region.low - margin, region.high + margin, region.field)
    overscan = region.area / region.field.prod() if crop else 1.0
    turns = np.arange(channels + 1) * frames // channels if in_turn else None

    parts: list[Rows] = []
    emitters: list[Points] = []
    for channel in range(channels):
        first, end = (0, frames) if turns is None else turns[channel : channel + 2]
        expected = per_frame * frames / channels
        lit = expected * (1 - background) * (overscan if places is None else 1.0)
        sample = draw(region, density, layout_rng)
        if sample.diffuse:
            # The features lie inside the field; only the diffuse molecules run past it.
            outside = sample.diffuse * (overscan - 1)
            sample = Structure(
                sample.anchors, sample.blur, sample.diffuse * overscan / (1 + outside)
            )
            lit = expected * (1 - background) * (1 + outside)
        count = round(blinking.molecules_for(lit, end - first))
        molecule, frame = blinking.light(count, end - first, rng)
        known = sum(map(len, emitters))
        emitters.append(sample.molecules(count, region, rng))
        parts.append(
            Rows.of(first + frame, emitters[-1].take(molecule, axis=0), known + molecule, channel)
        )
        frame = first + rng.integers(end - first, size=round(expected * background * overscan))
        parts.append(Rows.of(frame, region.uniform(len(frame), rng), BACKGROUND, channel))
    frame, bead = np.repeat(np.arange(frames), beads), np.tile(np.arange(beads), frames)
    known = sum(map(len, emitters))
    emitters.append(_bead_places(beads, region, layout_rng))
    channel = ANY_CHANNEL if in_turn else 0
    parts.append(Rows.of(frame, emitters[-1][bead], known + bead, channel, _BEAD_PRECISION))
    rows = Rows.in_frame_order(parts)
    parts.clear()

    if moved:
        rows.position[:] += moved(rows.frame, rows.position)
    rows.position[:] += truth.take(rows.frame, axis=0)
    rows = camera.detect(rows, region.field, camera_rng)
    _vary_precision(rows, precision_spread, rng)
    noise = rng.standard_normal(rows.position.shape, dtype=np.float32)
    rows.position[:] += noise * (rows.scale[:, None] * sigma)
    camera.lock(rows.position)
    rows = _in_view(rows, camera, region.field if crop else None)
    per_axis = np.broadcast_to(sigma, dims)
    if marks := camera.marks(len(rows.frame), frames, region.field, per_axis, camera_rng):
        for mark in marks:
            _vary_precision(mark, precision_spread, camera_rng)
        rows = _in_view(Rows.in_frame_order([rows, *marks]), camera, region.field if crop else None)
    rows = camera.pick(rows, camera_rng)

    locs = Localizations(
        rows.frame,
        rows.position,
        np.multiply.outer(rows.scale, sigma),
        _labels(rows, channels, turns, mislabelled, label_rng) if channels > 1 else None,
        frame_base=0,
        frame_count=frames,
    )
    drift = Drift(np.arange(frames), truth, method="truth")
    from_camera = rows.molecule == CAMERA
    return Simulation(locs, drift, rows.molecule, np.concatenate(emitters), from_camera, moved)


def _layout(
    structure: str | Points, period: float | None
) -> Callable[[Region, float, np.random.Generator], Structure]:
    if isinstance(structure, str) and structure not in STRUCTURES:
        raise InputError(f"unknown structure {structure!r}; choose from {', '.join(STRUCTURES)}")
    if period is None:
        if isinstance(structure, str):
            return STRUCTURES[structure]
        return lambda *_: Structure(structure)
    if not isinstance(structure, str) or structure not in PERIODIC:
        raise InputError(f"period is {period}, but only {', '.join(PERIODIC)} have one")
    return partial(PERIODIC[structure], period=period)


def _places(structure: ArrayLike, sigma: NDArray[np.float64]) -> Points:
    places = numbers(structure, "structure").astype(float)
    if places.ndim != 2 or places.shape[1] not in (2, 3) or not len(places):
        raise InputError(f"structure has shape {places.shape}; it must be (n, 2) or (n, 3)")
    if sigma.ndim and sigma.size != places.shape[1]:
        raise InputError(f"precision has {sigma.size} values for a {places.shape[1]}D structure")
    return places


def _true_drift(
    stage: Stage | ArrayLike, frames: int, dims: int, rng: np.random.Generator
) -> Points:
    if isinstance(stage, Stage):
        truth = stage.trace(frames, dims, rng)
    else:
        truth = numbers(stage, "stage").astype(float)
    if truth.shape != (frames, dims):
        raise InputError(f"stage has shape {truth.shape}; it must be ({frames}, {dims})")
    if not np.isfinite(truth).all():
        raise InputError("the stage's drift must be finite")
    return truth


def _region(field: float | Sequence[float], thickness: float, truth: Points) -> Region:
    if np.shape(field) not in ((), (2,)):
        raise InputError(f"field is {field}; give a side, or a width and a height")
    size = np.broadcast_to(np.asarray(field, dtype=float), 2)
    low = np.append(-truth.max(axis=0)[:2], -thickness / 2)
    high = np.append(size - truth.min(axis=0)[:2], thickness / 2)
    return Region(low[: truth.shape[1]], high[: truth.shape[1]], size)


def _bead_places(count: int, region: Region, rng: np.random.Generator) -> Points:
    """Near the middle of the region, so that the beads stay in view."""
    middle = (region.low + region.high) / 2
    reach = (2 * region.field - (region.high - region.low)[:2]).clip(0.1 * region.field)
    places = region.uniform(count, rng)
    places[:, :2] = middle[:2] + reach * rng.uniform(-0.45, 0.45, (count, 2))
    return places


def _vary_precision(rows: Rows, spread: float, rng: np.random.Generator) -> None:
    if spread:
        rows.scale[:] *= rng.lognormal(0, spread, len(rows.scale))


def _in_view(rows: Rows, camera: Camera, field: Points | None) -> Rows:
    if field is not None:
        x, y = rows.position[:, 0], rows.position[:, 1]
        rows = rows.where((x >= 0) & (x < field[0]) & (y >= 0) & (y < field[1]))
    return camera.in_depth(rows)


def _labels(
    rows: Rows,
    channels: int,
    turns: NDArray[np.int64] | None,
    mislabelled: float,
    rng: np.random.Generator,
) -> NDArray[np.int16]:
    """The channel that the table states. `turns` holds the first frame of each, if in turn."""
    label = rows.channel.copy()
    shared = np.flatnonzero(label == ANY_CHANNEL)
    if turns is None:
        label[shared] = rng.integers(channels, size=len(shared))
    else:
        label[shared] = np.searchsorted(turns, rows.frame[shared], side="right") - 1
    wrong = rng.choice(len(label), rng.binomial(len(label), mislabelled), replace=False)
    label[wrong] = (label[wrong] + rng.integers(1, channels, len(wrong))) % channels
    return label
