"""Drift from beads."""

import numpy as np
import pytest

import undrift
from undrift import Fiducials, InputError, Localizations

FRAMES = 4000
T = np.arange(FRAMES)


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def stage(rng, size=150.0, dims=2, frames=FRAMES):
    settling = size * (1 - np.exp(-np.arange(frames) / 1500))[:, None] * [1, -0.6, 0.5][:dims]
    return settling + rng.normal(0, 0.25, (frames, dims)).cumsum(0)


def place(number):
    return np.array([1000.0 + 4000 * number, 2000.0 + 1700 * number, 0.0])


def spots(rng, paths, lit=None, sigma=4.0):
    """A spot along each path, seen in the frames that `lit` marks for it."""
    sigmas = np.broadcast_to(sigma, len(paths))
    frame, position = [], []
    for i, path in enumerate(paths):
        seen = np.arange(len(path)) if lit is None else np.flatnonzero(lit[i])
        frame.append(seen)
        position.append(place(i)[: path.shape[1]] + rng.normal(path[seen], sigmas[i]))
    return Localizations(np.concatenate(frame), np.concatenate(position))


def beads(locs, **settings):
    return undrift.estimate(locs, Fiducials(**settings))


def error(drift, truth):
    return (drift.values - truth[drift.frames]).std(0).max()


def kinds(drift):
    return [spot.kind for spot in sorted(drift.spots, key=lambda spot: spot.position[1])]


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("size", [150, 3000])
def test_four_beads_give_under_a_nanometre_with_error_bars_that_hold(rng, dims, size):
    truth = stage(rng, size, dims)
    drift = undrift.estimate(spots(rng, [truth] * 4), "fiducials")
    assert (drift.verdict, kinds(drift), drift.jumps) == ("ok", ["bead"] * 4, ())
    assert error(drift, truth) < 1
    miss = drift.values - truth
    assert 0.88 < np.mean(np.abs(miss - miss.mean(0)) < 1.96 * drift.stderr) < 0.995


def test_a_bright_bead_outweighs_dim_ones(rng):
    truth = stage(rng)
    assert error(beads(spots(rng, [truth] * 3, sigma=[1, 8, 8])), truth) < 0.45


def test_beads_that_bleach_appear_or_blink_out_make_no_step(rng):
    truth = stage(rng)
    lit = [T < 1500, (T > 1000) & (T < 3200), T > 2800, T % 900 < 600]
    drift = beads(spots(rng, [truth] * 4, lit))
    assert (kinds(drift), drift.jumps) == (["bead"] * 4, ())
    assert error(drift, truth) < 1


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(("frame", "size"), [(2500, 500), (2500, 40), (3980, 500), (20, 500)])
def test_a_jump_is_found_at_its_frame(rng, count, frame, size):
    truth = stage(rng)
    truth[frame:, 0] += size
    drift = beads(spots(rng, [truth] * count))
    assert error(drift, truth) < 1.2
    assert [jump.frame for jump in drift.jumps] == [frame]


def test_a_gap_is_bridged_with_wider_error_bars(rng):
    truth = stage(rng)
    drift = beads(spots(rng, [truth] * 3, [(T < 2000) | (T >= 3000)] * 3))
    assert kinds(drift) == ["bead"] * 3
    assert drift.stderr[2500].min() > 3 * drift.stderr[1000].max()
    assert error(drift, truth) < 4


def test_a_handover_without_overlap_is_said_and_widens_the_error_bars(rng):
    truth = stage(rng)
    drift = beads(spots(rng, [truth] * 2, [T < 1800, T > 2200]))
    assert "never seen beside it" in " ".join(drift.reasons)
    assert error(drift, truth) < 2 * np.sqrt(np.mean(drift.stderr**2))


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize(("step", "dark"), [(4000, 100), (5000, 0)])
def test_beads_that_are_lost_together_are_known_again_by_their_pattern(rng, dims, step, dark):
    truth = stage(rng, dims=dims)
    truth[2000:, 1] += step
    lit = (2000 - dark > T) | (T >= 2000)
    drift = beads(spots(rng, [truth + [0, 300 * k * k, 0][:dims] for k in range(4)], [lit] * 4))
    assert (drift.verdict, len(drift.jumps)) == ("ok", 1)
    assert (drift.values - truth)[lit].std(0).max() < 1.5


def test_a_lone_bead_that_another_replaces_at_once_is_not_trusted(rng):
    drift = beads(spots(rng, [stage(rng)] * 2, [T < 2000, T >= 2000]))
    assert drift.verdict == "unreliable"
    assert "lost all at once" in drift.reasons[0]


def test_jitter_that_the_beads_share_is_followed(rng):
    truth = stage(rng) + rng.normal(0, 5, (FRAMES, 2))
    assert error(beads(spots(rng, [truth] * 4, sigma=2)), truth) < 1.2


def test_wander_shows_in_the_error_bars(rng):
    truth = stage(rng)
    paths = [truth + rng.normal(0, 0.1, truth.shape).cumsum(0) for _ in range(5)]
    drift = beads(spots(rng, paths, sigma=1))
    assert kinds(drift) == ["bead"] * 5
    assert 0.5 < error(drift, truth) / np.sqrt(np.mean(drift.stderr**2)) < 2


@pytest.mark.parametrize("stuck", [2, 5])
def test_a_bright_loose_bead_is_dropped(rng, stuck):
    truth = stage(rng)
    loose = truth + rng.normal(0, 1, truth.shape).cumsum(0)
    drift = beads(spots(rng, [truth] * stuck + [loose], sigma=[4] * stuck + [1.5]))
    assert kinds(drift) == ["bead"] * stuck + ["loose bead"]
    assert drift.left_out.spots == pytest.approx(FRAMES, rel=0.01)
    assert error(drift, truth) < 1


def test_hot_pixels_do_not_outvote_two_beads(rng):
    truth = stage(rng)
    drift = beads(spots(rng, [truth] * 2 + [0 * truth] * 5))
    assert kinds(drift) == ["bead"] * 2 + ["hot pixel"] * 5
    assert "5 hot pixels" in " ".join(drift.reasons)
    assert error(drift, truth) < 1


@pytest.mark.parametrize("others", [[0, 0, 0], [2]])
def test_spots_that_contradict_each_other_are_unreliable(rng, others):
    truth = stage(rng)
    drift = beads(spots(rng, [truth] + [factor * truth for factor in others]))
    assert drift.verdict == "unreliable"
    assert "contradict" in drift.reasons[0]


def test_beads_on_a_still_stage_are_not_hot_pixels(rng):
    drift = beads(spots(rng, [np.zeros((FRAMES, 2))] * 3))
    assert kinds(drift) == ["bead"] * 3
    assert drift.verdict != "unreliable"
    assert np.abs(drift.values).max() < 0.5


@pytest.mark.parametrize("frames", [12, 50, 240])
def test_a_short_movie_of_beads(rng, frames):
    truth = stage(rng, 300, frames=frames)
    drift = beads(spots(rng, [truth] * 10))
    assert kinds(drift) == ["bead"] * 10
    assert error(drift, truth) < 1.2


def test_channels_that_take_turns_share_one_trace(rng):
    truth = stage(rng)
    locs = spots(rng, [truth] * 2)
    channel = locs.frame % 2
    drift = beads(Localizations(locs.frame, locs.position + 40 * channel[:, None], None, channel))
    assert error(drift, truth) < 1


def test_coordinates_rounded_to_five_digits(rng):
    truth = stage(rng)
    locs = spots(rng, [truth] * 2, sigma=1.7)
    position = locs.position + np.array([70_000, 0])
    position = np.column_stack([position[:, 0].round(), position[:, 1].round(1)])
    drift = beads(Localizations(locs.frame, position))
    assert (drift.verdict, kinds(drift)) == ("ok", ["bead"] * 2)
    assert error(drift, truth) < 1


def test_given_positions_choose_the_beads(rng):
    truth = stage(rng)
    drift = beads(spots(rng, [truth, 2 * truth, 2 * truth]), positions=[place(0)[:2] + 100])
    assert [spot.used for spot in drift.spots] == [True, False, False]
    assert error(drift, truth) < 1.2


def test_a_given_bead_may_bleach_early(rng):
    truth = stage(rng)
    locs = spots(rng, [truth] * 2, [T >= 0, T < 200])
    assert len(beads(locs).spots) == 1
    assert len(beads(locs, positions=[place(0), place(1)]).spots) == 2


def test_beads_among_molecules():
    made = undrift.simulate("sites", frames=FRAMES, on_frames=3, beads=3)
    drift = undrift.estimate(made.locs, "fiducials", threads=1)
    assert kinds(drift) == ["bead"] * 3
    assert made.error(drift).max() < 1
    assert np.array_equal(undrift.estimate(made.locs, "fiducials", threads=3).values, drift.values)


def test_molecules_alone_have_no_beads():
    with pytest.raises(InputError, match="no beads were found"):
        beads(undrift.simulate("origami", frames=2000, on_frames=4).locs)


@pytest.mark.parametrize("frames", [1, 2])
def test_too_few_frames_have_no_beads(rng, frames):
    with pytest.raises(InputError, match="no beads were found"):
        beads(spots(rng, [np.zeros((frames, 2))] * 3))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"positions": [(7000, 7000)]}, r"within 500 nm of \(7000, 7000\)"),
        ({"positions": [(1e300, 0)]}, "no bead was found"),
        ({"positions": [(np.nan, 0)]}, "not finite"),
        ({"positions": []}, "shape"),
        ({"positions": [1, 2, 3, 4]}, "shape"),
        ({"positions": "beads"}, "numbers"),
        ({"radius": 0}, "radius"),
        ({"radius": "wide"}, "radius"),
    ],
)
def test_bad_settings_are_named(rng, settings, words):
    with pytest.raises(InputError, match=words):
        beads(spots(rng, [stage(rng)]), **settings)


def test_the_beads_cannot_be_excluded(rng):
    with pytest.raises(InputError, match="cannot exclude"):
        undrift.estimate(spots(rng, [stage(rng)]), "fiducials", exclude_beads=True)


@pytest.mark.parametrize("structure", ["sites", "uniform"])
def test_hot_pixels_alone_never_pass_for_a_still_stage(rng, structure):
    molecules = undrift.simulate(structure, frames=FRAMES, on_frames=3, stage=stage(rng)).locs
    hot = spots(rng, [np.zeros((FRAMES, 2))] * 3, rng.random((3, FRAMES)) < 0.4)
    frame = np.concatenate([molecules.frame, hot.frame])
    locs = Localizations(frame, np.concatenate([molecules.position, hot.position]))
    try:
        outcome = beads(locs).verdict
    except InputError as refusal:
        outcome = str(refusal)
    assert outcome == "unreliable" or "only 3 hot pixels" in outcome
