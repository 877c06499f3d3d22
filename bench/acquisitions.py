"""Seeded random acquisitions, from rich to hopeless, and how an estimate fares on them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import undrift
from undrift.simulation import Camera, Warp

STRUCTURES = ("filaments", "origami", "pores", "clusters", "sites")
STAGES = ("still", "slight", "smooth", "shaky", "jumps", "far")
STATED = ("true", "missing", "twice too good")
# From this seed on, every sample also changes its shape. Below it, all are rigid.
FIRST_WARPED = 1_000_000
FEWEST_BLINKS = 25  # in an excursion, for any method to see it
BRIEF = f"excursions, one with under {FEWEST_BLINKS} blinks"
KNOCKED = "channels in turn, knocked at the change"


@dataclass(frozen=True)
class Case:
    """`settings` are the arguments of `undrift.simulate`; `locs` is what the user would have.

    `additions` are keys of `ADDITIONS` and `WARPS`, and `stage` is the motion before any of them.
    """

    seed: int
    stage: str
    stated: str
    additions: tuple[str, ...]
    settings: dict
    simulation: undrift.Simulation
    locs: undrift.Localizations


class Dice:
    """Random settings. Strengths are log-uniform, so faint ones are as common as strong ones."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def between(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def count(self, low: int, high: int) -> int:
        return round(self.between(low, high))

    def toss(self) -> bool:
        return bool(self.rng.random() < 0.5)

    def sign(self) -> int:
        return 1 if self.toss() else -1


def _flaw(settings: dict, **flaws: float | None) -> dict:
    return {"camera": replace(settings["camera"], **flaws)}


def _lateral(settings: dict) -> float:
    return float(np.ravel(settings["precision"])[0])


def _noisy_pixels(settings: dict, dice: Dice) -> dict:
    return _flaw(
        settings,
        noisy_pixels=dice.count(1, 1000),
        noisy_share=dice.between(0.003, 0.4),
        rate_spread=dice.between(0.2, 2),
    )


def _dust(settings: dict, dice: Dice) -> dict:
    return _flaw(
        settings,
        dust=dice.count(1, 30),
        dust_share=dice.between(0.005, 0.3),
        dust_width=settings["camera"].pixel * dice.between(0.5, 3),
    )


def _false_fits(settings: dict, dice: Dice) -> dict:
    return _flaw(settings, false_fits=dice.between(0.02, 0.55))


def _pixel_locking(settings: dict, dice: Dice) -> dict:
    return _flaw(settings, locking=dice.between(0.03, 0.6))


def _illumination(settings: dict, dice: Dice) -> dict:
    return _flaw(
        settings,
        beam=settings["field"] * dice.between(0.35, 1.5),
        fringes=dice.between(0.1, 0.8) if dice.toss() else 0.0,
        fringe_period=dice.between(500, 5000),
    ) | {"per_frame": 2 * settings["per_frame"]}


def _picks(settings: dict, dice: Dice) -> dict:
    radius = dice.between(80, 3000)
    # A few large regions or many small ones, which cover a part of the field.
    covered = dice.between(0.03, 0.5) * settings["field"] ** 2
    picks = int(np.clip(covered / (np.pi * radius**2), 1, 500))
    return _flaw(settings, picks=picks, pick_radius=radius) | {
        "per_frame": 3 * settings["per_frame"]
    }


def _slice_of_sample(settings: dict, dice: Dice, depths_thick: float) -> dict:
    lateral, depth = _lateral(settings), dice.between(400, 1200)
    return _flaw(settings, depth=depth, soft_depth=dice.toss()) | {
        "precision": (lateral, lateral, 2.5 * lateral),
        "thickness": depths_thick * depth,
        "per_frame": depths_thick * settings["per_frame"],
    }


def _depth_of_field(settings: dict, dice: Dice) -> dict:
    return _slice_of_sample(settings, dice, dice.between(1, 3))


def _thick_sample(settings: dict, dice: Dice) -> dict:
    return _slice_of_sample(settings, dice, dice.between(3, 5)) | {"structure": "columns"}


def _lattice(settings: dict, dice: Dice) -> dict:
    period = dice.between(max(40, 4 * _lateral(settings)), 1000)
    return {
        "structure": "square" if dice.toss() else "hexagonal",
        "period": period,
        "field": min(settings["field"], 200 * period),
    }


def _axons(settings: dict, dice: Dice) -> dict:
    return {"structure": "axons", "period": dice.between(180, 195)}


def _excursions(settings: dict, dice: Dice) -> dict:
    frames = settings["frames"]
    lengths = [dice.count(2, frames // 20) for _ in range(dice.count(1, 3))]
    excursions = [
        (int(dice.rng.integers(1, frames - length)), length, dice.between(20, 1000))
        for length in lengths
    ]
    return {"stage": replace(settings["stage"], excursions=excursions)}


def _channels_in_turn(settings: dict, dice: Dice) -> dict:
    channels, stage = dice.count(2, 4), settings["stage"]
    if dice.toss():
        # Changing the buffer or the filter knocks the stage.
        starts = [turn * settings["frames"] // channels for turn in range(1, channels)]
        knocks = [(start, dice.between(10, 300)) for start in starts]
        stage = replace(stage, jumps=[*stage.jumps, *knocks])
    mislabelled = dice.between(0.0002, 0.03)
    return {"channels": channels, "in_turn": True, "mislabelled": mislabelled, "stage": stage}


# Each returns the settings that it changes. Those that lose rows raise `per_frame` to make up.
ADDITIONS: dict[str, Callable[[dict, Dice], dict]] = {
    "lattice": _lattice,
    "axons": _axons,
    "thick sample": _thick_sample,
    "depth of field": _depth_of_field,
    "noisy pixels": _noisy_pixels,
    "dust": _dust,
    "false fits": _false_fits,
    "pixel locking": _pixel_locking,
    "uneven illumination": _illumination,
    "picks": _picks,
    "excursions": _excursions,
    "channels in turn": _channels_in_turn,
}
# Within each, one would overwrite the other's settings.
RIVALS = ({"lattice", "axons", "thick sample"}, {"thick sample", "depth of field"})


def _with_additions(settings: dict, dice: Dice) -> tuple[dict, tuple[str, ...]]:
    count = dice.rng.choice(3, p=(0.4, 0.45, 0.15))
    if not count:
        return settings, ()
    while True:
        drawn = set(dice.rng.choice(list(ADDITIONS), count, replace=False))
        if all(len(drawn & rivals) < 2 for rivals in RIVALS):
            break
    pixel = dice.between(65, 170)
    corner, scatter = pixel * dice.rng.random(), pixel * dice.between(0.03, 0.25)
    settings = settings | {"camera": Camera(pixel=pixel, corner=corner, scatter=scatter)}
    additions = tuple(name for name in ADDITIONS if name in drawn)
    for name in additions:
        settings |= ADDITIONS[name](settings, dice)
    return settings, additions


# Each gives the settings of a `Warp` that moves the edge of the field by a share of its half side.
WARPS: dict[str, Callable[[float, dict, Dice], dict]] = {
    "turning": lambda share, _, dice: {"turn": dice.sign() * np.degrees(share)},
    "shrinking": lambda share, _, dice: {"shrink": dice.sign() * share},
    "shear": lambda share, _, __: {"shear": share},
    "tilt": lambda share, _, __: {"tilt": 2.5 * share},
    "bending": lambda share, settings, dice: {
        "bend": share * settings["field"] / 4,
        "bend_length": settings["field"] * dice.between(0.6, 3),
    },
    "loose region": lambda share, settings, dice: {
        "loose": share * settings["field"],
        "loose_share": dice.between(0.03, 0.3),
    },
}


def _with_warp(settings: dict, dice: Dice) -> tuple[dict, str]:
    """The edge moves against the centre by 0.3 to 20 precisions."""
    name, lateral = str(dice.rng.choice(list(WARPS))), _lateral(settings)
    share = min(lateral * dice.between(0.3, 20) / (settings["field"] / 2), 0.1)
    settle = settings["frames"] * dice.between(0.1, 1) if dice.toss() else None
    warp = Warp(**WARPS[name](share, settings, dice), settle_frames=settle)
    in_3d = {"precision": (lateral, lateral, 2.5 * lateral)} if warp.tilt else {}
    return settings | in_3d | {"warp": warp}, name


def case(seed: int, *, plain: bool = False) -> Case:
    """With `plain`, the same acquisition without its additions."""
    dice = Dice(seed, 0)
    rng, between = dice.rng, dice.between
    frames, rows, lateral = round(between(500, 20_000)), between(2000, 150_000), between(3, 25)
    stage = str(rng.choice(STAGES, p=(0.15, 0.1, 0.3, 0.15, 0.15, 0.15)))
    motions = {
        "still": {},
        "slight": {"settle": lateral * between(0.3, 5)},
        "smooth": {"settle": between(30, 500), "bend": between(3, 60)},
        "shaky": {"settle": between(30, 300), "walk": between(0.1, 2), "jitter": between(0.1, 4)},
        "jumps": {
            "settle": between(20, 300),
            "bend": between(2, 20),
            "jumps": [
                (int(rng.integers(frames // 20, frames - frames // 20)), between(30, 1000))
                for _ in range(rng.integers(1, 4))
            ],
        },
        "far": {"ramp": between(800, 3000), "bend": between(10, 100)},
    }
    settings = {
        "structure": "uniform" if rng.random() < 0.08 else str(rng.choice(STRUCTURES)),
        "frames": frames,
        "per_frame": rows / frames,
        "field": between(6000, 30_000),
        "density": between(0.3, 3),
        "precision": (lateral, lateral, 2.5 * lateral) if rng.random() < 0.3 else lateral,
        "precision_spread": float(rng.choice([0, 0.3])),
        "on_frames": float(rng.choice([1, 1, 2, 4, 10])),
        "blinks": float(rng.choice([1, 1, 3, 8])),
        "bleaching": float(rng.choice([0, 0, 0.5, 0.9])),
        "background": float(rng.choice([0, 0.05, 0.3, 0.7])),
        "stage": undrift.Stage(**motions[stage]),
        "seed": seed,
    }
    additions: tuple[str, ...] = ()
    if not plain:
        settings, additions = _with_additions(settings, Dice(seed, 1))
    if not plain and seed >= FIRST_WARPED:
        settings, warp = _with_warp(settings, Dice(seed, 2))
        additions += (warp,)
    simulation = undrift.simulate(**settings)
    stated = str(rng.choice(STATED))
    scale = {"true": 1.0, "twice too good": 0.5}.get(stated)
    locs = replace(simulation.locs, precision=scale and scale * simulation.locs.precision)
    return Case(seed, stage, stated, additions, settings, simulation, locs)


@dataclass(frozen=True)
class Outcome:
    """Arrays hold an RMS over the localizations for each axis, in nm.

    Among the `additions`, `BRIEF` and `KNOCKED` stand for the kinds that leave no evidence.
    """

    seed: int
    additions: tuple[str, ...]
    verdict: str
    blind_z: bool
    uniform: bool
    still: bool
    moved: bool
    precision: np.ndarray
    true_drift: np.ndarray
    error: np.ndarray
    stderr: np.ndarray
    coverage: float
    model: str = "rigid"

    @property
    def wrong_in_silence(self) -> bool:
        wrong = (self.error > 3 * self.stderr) & (self.error > self.precision / 2)
        return self.verdict != "unreliable" and bool(wrong.any())

    @property
    def moved_in_vain(self) -> bool:
        return self.still and self.verdict != "unreliable" and (self.verdict == "ok" or self.moved)

    @property
    def worth_applying(self) -> bool:
        axes = _corrected_axes(self.blind_z)
        drifts = (self.true_drift > self.precision)[axes].any()
        return bool(drifts and (self.error < self.precision / 2)[axes].all())


def _corrected_axes(blind_z: bool) -> slice:
    return slice(2 if blind_z else None)


def coverage(simulation: undrift.Simulation, drift: undrift.Drift) -> float:
    """The share of localizations and corrected axes whose 95% interval holds the true motion."""
    frame = simulation.locs.frame
    stderr = drift.stderr[frame - drift.frames[0]]
    covered = np.abs(simulation.row_errors(drift)) <= 1.96 * stderr
    return float(covered[:, _corrected_axes(drift.blind_z)].mean())


def fewest_blinks_away(made: Case) -> float:
    """The sample's blinks in the excursion that holds the fewest."""
    counts = []
    for first, length, _ in made.settings["stage"].excursions:
        frame, molecule = made.locs.frame, made.simulation.molecule
        away = (frame >= first) & (frame < first + length) & (molecule >= 0)
        # A blink's rows have consecutive numbers, and those of two molecules never do.
        numbers = molecule[away].astype(np.int64) * (length + 1) + frame[away]
        counts.append(np.count_nonzero(~np.isin(numbers - 1, numbers)))
    return min(counts, default=np.inf)


def _named_additions(made: Case) -> tuple[str, ...]:
    settings, names = made.settings, {}
    if fewest_blinks_away(made) < FEWEST_BLINKS:
        names["excursions"] = BRIEF
    first_change = settings["frames"] // settings.get("channels", 1)
    if any(frame == first_change for frame, _ in settings["stage"].jumps):
        names["channels in turn"] = KNOCKED
    return tuple(names.get(name, name) for name in made.additions)


def outcome(seed: int, threads: int | None = None, *, plain: bool = False) -> Outcome:
    made = case(seed, plain=plain)
    drift = undrift.estimate(made.locs, threads=threads)
    frame, truth = made.locs.frame, made.simulation
    return Outcome(
        seed=seed,
        additions=_named_additions(made),
        verdict=drift.verdict,
        blind_z=drift.blind_z,
        # Molecules that come back do show the drift, wherever they lie.
        uniform=made.settings["structure"] == "uniform" and made.settings["blinks"] == 1,
        still=not (truth.drift.values.any() or truth.warp),
        moved=bool(drift.values.any() or drift.deformation),
        precision=np.broadcast_to(made.settings["precision"], drift.dims),
        true_drift=truth.axis_errors(undrift.Drift([0], np.zeros((1, drift.dims)))),
        error=truth.axis_errors(drift),
        stderr=np.sqrt(np.mean(drift.stderr[frame - drift.frames[0]] ** 2, axis=0)),
        coverage=coverage(truth, drift),
        model=drift.model,
    )
