"""The ties themselves, on scenes whose truth is known and on scenes that nothing should tie."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import undrift

SIDE, FRAMES, PRECISION = 8000, 2000, 6.0


@dataclass
class Round:
    frame: np.ndarray
    position: np.ndarray
    drift: np.ndarray

    @property
    def locs(self):
        precision = np.full(self.position.shape, PRECISION)
        return undrift.Localizations(self.frame, self.position, precision)

    def plus(self, frame, position):
        return Round(np.r_[self.frame, frame], np.r_[self.position, position], self.drift)

    def only(self, keep):
        return Round(self.frame[keep], self.position[keep], self.drift)

    def miss(self, drift):
        removed = self.position - drift.apply(self.locs, force=True).position
        return removed - self.drift[self.frame]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scatter(rng, count, dims=2):
    return rng.uniform(0, SIDE, (count, dims)) * [1, 1, 0.02][:dims]


def stage(rng, start, walk=0.3):
    return start + rng.normal(0, walk, (FRAMES, len(start))).cumsum(0)


def image(rng, sites, drift, rows=15_000, beads=()):
    frame = rng.integers(0, FRAMES, rows)
    true = sites[rng.integers(0, len(sites), rows)]
    if len(beads):
        frame = np.r_[frame, np.tile(np.arange(FRAMES), len(beads))]
        true = np.r_[true, np.repeat(beads, FRAMES, axis=0)]
    return Round(frame, true + drift[frame] + rng.normal(0, PRECISION, true.shape), drift)


def clustered(rng, centres):
    return centres.repeat(4, 0) + rng.normal(0, 15, (4 * len(centres), centres.shape[1]))


def align(rounds, **options):
    return undrift.align([one.locs for one in rounds], **options)


def errors(rounds, drifts):
    """RMS per axis of each round after the first, in the first one's coordinates."""
    first, *others = (one.miss(drift) for one, drift in zip(rounds, drifts, strict=True))
    return np.array([np.sqrt(np.mean((miss - first.mean(0)) ** 2, axis=0)) for miss in others])


def kinds(drift):
    return {tie.kind for tie in drift.ties if tie.used}


def test_the_same_sites_tie_all_three_axes_across_half_the_field(rng):
    sites = scatter(rng, 600, 3)
    rounds = [image(rng, sites, stage(rng, start)) for start in ([0, 0, 0], [4800, -300, 90])]
    drifts = align(rounds)
    assert kinds(drifts[1]) == {"sites"}
    assert errors(rounds, drifts).max() < 1


def test_structure_ties_x_and_y_and_leaves_a_difference_in_height(rng):
    centres = scatter(rng, 300, 3)
    first = image(rng, clustered(rng, centres), stage(rng, [0, 0, 0]))
    higher = clustered(rng, centres + np.array([0, 0, 60]))
    rounds = [first, image(rng, higher, stage(rng, [150, -80, first.drift[-1, 2]]))]
    drifts = align(rounds)
    assert kinds(drifts[1]) == {"structure"}
    assert drifts[1].verdict == "ok"
    assert errors(rounds, drifts).max() < 4
    assert drifts[1].stderr[:, 2].min() > 50
    assert any("different heights" in reason for reason in drifts[1].reasons)


def test_a_round_is_tied_through_a_later_one(rng):
    one, other = scatter(rng, 300), scatter(rng, 300)
    targets = one, other, np.r_[one, other]
    rounds = [image(rng, sites, stage(rng, rng.normal(0, 300, 2))) for sites in targets]
    drifts = align(rounds)
    assert [tie.between for tie in drifts[1].ties] == [(1, 2)]
    assert errors(rounds, drifts).max() < 1


def test_beads_overrule_structure_unless_the_user_says_otherwise(rng):
    centres, beads = scatter(rng, 300), scatter(rng, 4)
    rounds = [
        image(rng, clustered(rng, centres + aside), stage(rng, [step, 0]), beads=beads)
        for aside, step in ((0, 0), (25, 1500))
    ]
    assert errors(rounds, align(rounds)).max() < 1
    assert errors(rounds, align(rounds, tie="structure")) == pytest.approx(25, abs=3)


def lattices(rng):
    nodes = 80.0 * rng.integers(0, SIDE // 80, (2, 800, 2))
    return [image(rng, sites, stage(rng, rng.normal(0, 100, 2))) for sites in nodes]


def still_strangers(rng):
    return [image(rng, scatter(rng, 800), stage(rng, [0, 0], walk=0)) for _ in range(2)]


def noisy_pixels(rng):
    pixels = scatter(rng, 100)
    noise = (image(rng, pixels, np.zeros((FRAMES, 2)), rows=3000) for _ in range(2))
    pairs = zip(still_strangers(rng), noise, strict=True)
    return [one.plus(more.frame, more.position) for one, more in pairs]


def hot_pixels(rng):
    pixels = scatter(rng, 5)
    still = np.zeros((FRAMES, 2))
    return [image(rng, scatter(rng, 800), still, beads=pixels) for _ in range(2)]


def picked_regions(rng):
    picks = scatter(rng, 12)
    rounds = [image(rng, scatter(rng, 12_000), np.zeros((FRAMES, 2)), 80_000) for _ in range(2)]
    near = (np.linalg.norm(one.position[:, None] - picks, axis=2).min(1) < 700 for one in rounds)
    return [one.only(keep) for one, keep in zip(rounds, near, strict=True)]


def settling_alike(rng):
    settling = np.outer(1 - np.exp(-np.arange(FRAMES) / 600), [200, -90])
    return [image(rng, scatter(rng, 800), settling) for _ in range(2)]


@pytest.mark.parametrize(
    "scene", [lattices, still_strangers, noisy_pixels, hot_pixels, picked_regions, settling_alike]
)
def test_what_unrelated_files_have_in_common_ties_nothing(scene, rng):
    first, second = align(scene(rng))
    assert first.verdict != "unreliable"
    assert (second.verdict, second.ties) == ("unreliable", ())
    assert second.reasons[0].startswith("Nothing ties it")


def test_the_same_sample_on_a_still_stage_is_not_taken_for_the_camera(rng):
    sites = scatter(rng, 800)
    rounds = [image(rng, sites, np.zeros((FRAMES, 2))) for _ in range(2)]
    drifts = align(rounds)
    assert kinds(drifts[1]) == {"sites"}
    assert errors(rounds, drifts).max() < 0.3


def test_a_sparse_camera_that_starts_late_gains_from_a_rich_one(rng):
    drift = stage(rng, [0, 0], walk=0.5)
    rich, sparse = (image(rng, scatter(rng, n), drift, 25 * n) for n in (2000, 80))
    rounds = [rich, sparse.only(sparse.frame > 500)]
    drifts = align(rounds)
    alone = rounds[1].miss(undrift.estimate(rounds[1].locs)).std(0)
    assert kinds(drifts[1]) == {"together"}
    assert (errors(rounds, drifts)[0] < 0.7 * alone).all()


@pytest.mark.parametrize("slope", [[[0.002, -0.003], [0.003, 0.002]], [[0.003, 0.001], [0, 0]]])
@pytest.mark.parametrize("beads", [0, 10])
def test_a_colours_map_is_fitted_to_beads_or_to_sites(slope, beads, rng):
    sites, beads = scatter(rng, 600), scatter(rng, beads)
    optics = np.eye(2) + slope
    first = image(rng, sites, stage(rng, [0, 0]), beads=beads)
    second = image(rng, sites @ optics.T, stage(rng, [40, 10]), beads=beads @ optics.T)
    drift = align([first, second])[1]
    assert np.array(drift.map.matrix) @ optics == pytest.approx(np.eye(2), abs=1e-4)
    assert max(drift.rms_stderr) < 1.5
    assert min(align([first, second], fit="shift")[1].rms_stderr[:1]) > 5


def test_a_change_of_shape_between_files_is_in_the_error(rng):
    sites, beads = scatter(rng, 900), scatter(rng, 4)
    bend = 8 * np.sqrt(2) * np.cos(2 * np.pi * sites[:, ::-1] / SIDE)
    for marks in ((), beads):
        rounds = [image(rng, at, stage(rng, [0, 0]), beads=marks) for at in (sites, sites + bend)]
        assert align(rounds)[1].rms_stderr == pytest.approx((8, 8), rel=0.35)


def slide(kind, stage, **settings):
    settings = {"files": 2, "frames": 600, "beads": 12, "per_frame": 0, "step": (18, 25)} | settings
    return undrift.simulate_experiment(kind, stage=stage, **settings).tables


@pytest.mark.parametrize(
    ("kind", "motion"),
    [("cameras", undrift.Stage(settle=150)), ("exchange", undrift.Stage(ramp=1000))],
)
def test_a_smooth_drift_leaves_a_slides_colour_shift_in_doubt(kind, motion):
    drift = undrift.align(slide(kind, motion))[1]
    assert [tie.kind for tie in drift.ties] == ["beads"]
    assert drift.alignment.colour_shift[:2] == pytest.approx((18, 25), abs=2)
    assert max(drift.alignment.colour_stderr) > 50
    assert any("too smooth" in reason for reason in drift.reasons)


def test_files_declared_together_keep_their_beads():
    drift = undrift.align(slide("cameras", undrift.Stage(settle=150)), tie="together")[1]
    assert kinds(drift) == {"beads"}
    assert drift.alignment.colour_shift[:2] == pytest.approx((18, 25), abs=0.5)
    assert max(drift.alignment.colour_stderr) < 0.5


def test_a_ties_shift_is_the_step_between_the_traces_under_a_map():
    first, second = undrift.align(slide("exchange", undrift.Stage(walk=0.5), magnification=0.002))
    assert second.map is not None
    assert second.ties[0].shift[:2] == pytest.approx(second.values[0] - first.values[-1], abs=1e-3)


def test_the_stated_error_says_that_it_excludes_the_cameras_offset(rng):
    drift = stage(rng, [0, 0], walk=0.5)
    first, second = align([image(rng, scatter(rng, 800), drift) for _ in range(2)])
    assert "excludes the offset between the cameras" in second.reasons[0]
    assert "excludes" not in first.reasons[0]


def test_threads_and_the_order_of_rows_change_nothing(rng):
    centres = scatter(rng, 300)
    rounds = [image(rng, clustered(rng, centres), stage(rng, [90 * k, 0])) for k in range(3)]
    shuffled = [one.only(rng.permutation(len(one.frame))) for one in rounds]
    for one, other in zip(align(rounds, threads=1), align(shuffled, threads=3), strict=True):
        assert one.verdict == "ok"
        assert one.ties == other.ties
        assert (one.values == other.values).all()


def test_a_file_without_z_is_tied_to_files_with_it(rng):
    sites = scatter(rng, 600, 3)
    flat = image(rng, sites[:, :2], stage(rng, [0, 0]))
    deep = [image(rng, sites, stage(rng, start)) for start in ([200, 0, 0], [0, 300, 70])]
    drifts = align([flat, *deep])
    assert [drift.verdict for drift in drifts] == ["ok"] * 3
    assert errors(deep, drifts[1:]).max() < 1
    assert deep[0].miss(drifts[1]).mean(0)[:2] == pytest.approx(flat.miss(drifts[0]).mean(0), abs=1)


def in_turn(rounds, method="auto"):
    frame = np.concatenate([one.frame + FRAMES * k for k, one in enumerate(rounds)])
    position, drift = (
        np.concatenate([vars(one)[k] for one in rounds]) for k in ("position", "drift")
    )
    table = Round(frame, position, drift)
    return table, undrift.estimate(replace(table.locs, channel=frame // FRAMES), method)


@pytest.mark.parametrize(("turns", "beads", "step"), [(2, 1, 40), (12, 4, 600)])
@pytest.mark.parametrize("method", ["auto", "fiducials"])
def test_channels_in_turn_are_tied_by_beads(turns, beads, step, method, rng):
    beads = scatter(rng, beads)
    starts = rng.normal(0, step, (turns, 2))
    table, drift = in_turn(
        [image(rng, scatter(rng, 300), stage(rng, s), 6000, beads) for s in starts], method
    )
    assert drift.verdict == "ok"
    assert table.miss(drift).std(0).max() < 1.5
    assert not any("not knocked" in reason for reason in drift.reasons)


@pytest.mark.parametrize("method", ["auto", "fiducials"])
def test_a_turn_starts_with_its_beads_if_its_molecules_come_later(method, rng):
    beads, rows = scatter(rng, 4), 6000
    first, second = (
        image(rng, scatter(rng, 300), stage(rng, [x, 0]), rows, beads) for x in (0, 500)
    )
    is_bead = np.arange(len(second.frame)) >= rows
    table, drift = in_turn([first, second.only(is_bead | (second.frame >= 5))], method)
    assert np.ptp(table.miss(drift), axis=0).max() < 10


def test_a_turn_that_nothing_ties_may_be_knocked_as_hard_as_the_others(rng):
    centres = scatter(rng, 300)
    targets = clustered(rng, centres), clustered(rng, centres), scatter(rng, 800)
    rounds = [image(rng, sites, stage(rng, [200 * k, 0])) for k, sites in enumerate(targets)]
    table, drift = in_turn(rounds[:2])
    assert [(tie.kind, tie.between) for tie in drift.channel_ties] == [("structure", (0, FRAMES))]
    assert table.miss(drift).std(0).max() < 1.5
    assert in_turn(rounds)[1].verdict == "unreliable"
    untied = in_turn(rounds[1:])[1]
    assert not untied.channel_ties
    assert any("not knocked" in reason for reason in untied.reasons)
