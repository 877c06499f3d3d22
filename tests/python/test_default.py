"""The default estimator on simulated movies."""

from dataclasses import replace

import numpy as np
import pytest
from bench.acquisitions import coverage
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import SMOOTH, assert_right, assert_same, base, rows_of, with_spots

import undrift
from undrift import Localizations, Stage, estimate

IMAGE_METHODS = ["auto", "basdi", "correlation"]

# What differs from the base scene, and the largest error in nm.
MOVIES = {
    "origami": ({"structure": "origami", "precision": 4, "on_frames": 4}, 1.0),
    "filaments": ({"structure": "filaments", "on_frames": 2, "blinks": 3, "per_frame": 20}, 2.5),
    "pores in 3D": ({"structure": "pores", "precision": (8, 8, 20), "on_frames": 2}, 2.0),
    "clusters": ({"structure": "clusters", "precision": 15, "precision_spread": 0.4}, 2.5),
    "background": ({"background": 0.8}, 1.5),
    "shaky": ({"per_frame": 30, "frames": 2000, "stage": Stage(settle=100, walk=1, jitter=3)}, 2.0),
}


def trusted(locs, method="auto", **options):
    """Whether the trace may be applied. A refusal must blame the input, not the result."""
    try:
        return estimate(locs, method, **options).verdict != "unreliable"
    except undrift.InputError as error:
        if "the drift is not finite" in str(error):
            raise
        return False


def jumping(jumps, **changes):
    return base(stage=replace(SMOOTH, jumps=jumps), **changes)


@pytest.mark.parametrize("name", MOVIES)
def test_traces_are_accurate_with_error_bars_that_hold_and_no_jumps(name):
    changes, largest_error = MOVIES[name]
    covered, stated = [], []
    for seed in range(3):
        scene = base(**changes, seed=seed)
        drift = estimate(scene.locs)
        assert (drift.verdict, drift.jumps) == ("ok", ())
        assert scene.error(drift) < largest_error
        covered.append(coverage(scene, drift))
        stated.append(np.mean(drift.rms_stderr) / scene.axis_errors(drift).mean())
    assert np.mean(covered) >= 0.88
    # Now and then chance passes for a trace of jitter, which widens the bars of one movie.
    assert np.median(stated) < 1.6


@pytest.mark.parametrize("on_frames", [1, 3])
@pytest.mark.parametrize("stated", [None, 5.0])
def test_error_bars_do_not_rest_on_the_stated_precision(on_frames, stated):
    scene = base(on_frames=on_frames)
    drift = estimate(replace(scene.locs, precision=stated))
    assert_right(scene, drift)
    assert drift.stderr.mean() == pytest.approx(estimate(scene.locs).stderr.mean(), rel=0.2)


@pytest.mark.parametrize("structure", ["sites", "filaments", "pores"])
def test_a_still_stage_moves_nothing(structure):
    drift = estimate(base(structure, stage=Stage(), on_frames=2).locs)
    assert drift.verdict == "no-drift"
    assert not drift.values.any()
    assert drift.stderr.all()


@pytest.mark.parametrize("on_frames", [1, 4])
@pytest.mark.parametrize("size", [(40, -30), (300, 400), (-2400, 1800)])
def test_a_jump_is_found_at_its_frame_without_ringing(size, on_frames):
    scene = jumping([(2500, size)], on_frames=on_frames)
    drift = estimate(scene.locs)
    assert_right(scene, drift, jumps=[2500])
    assert drift.jumps[0].size == pytest.approx(size, abs=4)
    error = drift.values - scene.drift.values
    assert np.abs(error - error.mean(axis=0))[2300:2700].max() < 4


def test_several_jumps_in_3d():
    jumps = [(1000, (100, 0, 0)), (2000, (0, 0, 200)), (2300, (-150, 250, -100))]
    scene = jumping(jumps, precision=(10, 10, 25))
    drift = estimate(scene.locs)
    assert_right(scene, drift, within=2, jumps=[1000, 2000, 2300])
    for found, (_, size) in zip(drift.jumps, jumps, strict=True):
        assert found.size == pytest.approx(size, abs=10)


def test_a_jump_in_a_gap_is_reported_at_the_first_frame_after_it():
    scene = jumping([(2200, (300, -200))])
    scene = rows_of(scene, scene.locs.frame // 500 != 4)
    drift = estimate(scene.locs)
    assert_right(scene, drift, jumps=[2500])
    assert drift.jumps[0].size == pytest.approx((300, -200), abs=15)


@pytest.mark.parametrize("turn", [None, 1, 100])
def test_channels_share_the_drift_and_their_offset_is_not_a_jump(turn):
    scene = base()
    frame = scene.locs.frame
    channel = np.arange(len(frame)) % 2 if turn is None else frame // turn % 2
    position = scene.locs.position + np.outer(channel, (40, -25))
    assert_right(scene, estimate(Localizations(frame, position, 10.0, channel)), within=1.5)


@pytest.mark.parametrize("same_image", [True, False])
def test_channels_one_after_the_other_make_no_jump(same_image):
    scene = base(channels=1 if same_image else 2, per_frame=20)
    if not same_image:
        scene = rows_of(scene, scene.locs.channel == scene.locs.frame // 2500)
    channel = scene.locs.frame // 2500
    position = scene.locs.position + np.outer(channel, (40, -25))
    drift = estimate(Localizations(scene.locs.frame, position, 10.0, channel))
    if same_image:  # The sites tie the turns, so their offset is measured and removed.
        assert [(tie.kind, tie.used) for tie in drift.channel_ties] == [("sites", True)]
        assert drift.channel_ties[0].shift[:2] == pytest.approx((40, -25), abs=3)
        step = np.outer(np.arange(5000) // 2500, (40, -25))
        assert (drift.values - scene.drift.values - step).std(axis=0).max() < 2
        assert drift.verdict == "ok"
    else:
        assert_right(scene, drift, within=2)


def test_beads_that_follow_the_sample_are_used_unless_excluded():
    scene = base(beads=2, per_frame=3)
    both, molecules = estimate(scene.locs), estimate(scene.locs, exclude_beads=True)
    assert_right(scene, both, within=0.5)
    assert_right(scene, molecules, within=1.5)
    assert [(spot.kind, spot.used) for spot in both.spots] == [("bead", True)] * 2
    assert [spot.used for spot in molecules.spots] == [False] * 2
    assert (both.left_out.spots, molecules.left_out.spots) == (0, pytest.approx(10_000, rel=0.01))


def test_a_bright_bead_that_creeps_does_not_drown_the_molecules():
    scene = base()
    creep = np.linspace((0, 0), (12, -8), 5000)
    bead = 4000 + scene.drift.values + creep
    assert_right(scene, estimate(with_spots(scene.locs, [bead], precision=0.5)))


def test_beads_carry_a_sample_without_structure():
    scene = base("uniform", beads=3)
    assert_right(scene, estimate(scene.locs), within=0.5)


def test_a_bead_and_a_lone_emitter_that_is_lit_briefly():
    frame = np.r_[np.arange(4000), np.arange(200)]
    position = np.r_[np.zeros((4000, 2)), np.full((200, 2), 4000.0)] + 0.03 * frame[:, None]
    locs = Localizations(frame, position + np.random.default_rng(0).normal(0, 4, (4200, 2)))
    assert np.ptp(estimate(locs).values, axis=0) == pytest.approx((120, 120), abs=3)
    assert not trusted(locs, exclude_beads=True)


def test_the_edge_of_the_field_does_not_hold_the_trace_back():
    scene = base("clusters", field=3000, density=5, background=0.5, stage=Stage(ramp=600))
    drift = estimate(scene.locs)
    assert_right(scene, drift, within=3)
    assert drift.left_out.edge > 0


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_parallel_lines_cannot_show_the_drift_along_them(degrees):
    across = np.random.default_rng(0).uniform(-10_000, 10_000, (40, 1))
    points = (np.arange(-10_000, 10_000, 2.0) + 1j * across).ravel()
    points *= np.exp(1j * np.radians(degrees))
    scene = base(np.c_[points.real, points.imag] + 5000, field=10_000, per_frame=40)
    assert estimate(scene.locs).verdict == "unreliable"


@pytest.mark.parametrize("structure", ["sites", "filaments", "origami"])
def test_a_movie_that_changes_to_another_sample_is_unreliable(structure):
    two = base(structure, channels=2, per_frame=20)
    locs = rows_of(two, two.locs.channel == two.locs.frame // 2500).locs
    assert estimate(replace(locs, channel=None)).verdict == "unreliable"


@pytest.mark.parametrize("method", IMAGE_METHODS)
@pytest.mark.parametrize("changes", [{}, {"on_frames": 4}, {"stage": Stage()}])
def test_uniform_points_are_unreliable_with_a_reason(method, changes):
    drift = estimate(base("uniform", frames=200, per_frame=25, **changes).locs, method)
    assert drift.verdict == "unreliable"
    assert drift.reasons


def test_the_result_is_the_same_for_any_number_of_threads():
    locs = jumping([(900, 200)], per_frame=30, on_frames=2, precision=(10, 10, 25), beads=1).locs
    alone = estimate(locs, threads=1)
    for threads in (2, 7):
        assert_same(estimate(locs, threads=threads), alone)


@pytest.fixture(scope="module")
def small():
    scene = base(frames=1000, on_frames=2, precision_spread=0.3)
    return scene, estimate(scene.locs)


@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_the_order_of_the_rows_does_not_matter(small, seed):
    scene, drift = small
    order = np.random.default_rng(seed).permutation(len(scene.locs))
    assert_same(estimate(rows_of(scene, order).locs), drift)


@settings(max_examples=10)
@given(shift=st.tuples(st.floats(-1e8, 1e8), st.floats(-1e8, 1e8)))
def test_the_origin_does_not_matter(small, shift):
    scene, drift = small
    assert_same(estimate(replace(scene.locs, position=scene.locs.position + shift)), drift, 0.05)


@settings(max_examples=10)
@given(exponent=st.floats(-6, 2))
def test_the_unit_does_not_matter(small, exponent):
    (scene, drift), unit = small, 10**exponent
    locs = scene.locs
    scaled = estimate(Localizations(locs.frame, locs.position * unit, locs.precision * unit))
    back = undrift.Drift(
        scaled.frames, scaled.values / unit, scaled.stderr / unit, verdict=scaled.verdict
    )
    assert_same(back, drift, 0.2)  # a fifth of the largest error; rounding depends on the unit


def test_progress_names_its_stages_and_stays_within_bounds(small):
    reports = []
    drift = estimate(small[0].locs, progress=lambda *report: reports.append(report))
    assert_same(drift, small[1])
    assert len({stage for stage, _ in reports}) > 1
    assert all(stage and 0 <= done <= 1 for stage, done in reports)


@pytest.mark.parametrize("calls", [1, 3, 6])
def test_an_exception_in_the_callback_cancels(small, calls):
    reports = []

    def interrupt(*report):
        reports.append(report)
        if len(reports) == calls:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        estimate(small[0].locs, progress=interrupt)
    assert len(reports) == calls
    assert_same(estimate(small[0].locs), small[1])


@pytest.mark.parametrize("method", [*IMAGE_METHODS, "fiducials"])
def test_a_stray_frame_is_refused_before_the_work_starts(small, method):
    locs, stages = small[0].locs, set()
    frame = np.r_[locs.frame[:-1], 4_000_000_000]
    with pytest.raises(undrift.InputError, match=r"4,?000,?000,?000"):
        estimate(replace(locs, frame=frame), method, progress=lambda stage, _: stages.add(stage))
    assert len(stages) <= 1


def test_too_wide_a_field_and_too_many_channels_are_refused(small):
    locs = small[0].locs
    with pytest.raises(undrift.InputError, match="nm"):
        estimate(replace(locs, position=locs.position * 1e4))
    with pytest.raises(undrift.InputError, match="channel"):
        estimate(replace(locs, channel=np.arange(len(locs))))


@pytest.mark.parametrize("method", IMAGE_METHODS)
@pytest.mark.parametrize(("frames", "rows"), [(1, 1), (1, 500), (2, 2), (2, 500), (3, 9), (50, 50)])
def test_tiny_movies_of_noise_are_refused_or_unreliable(method, frames, rows):
    position = np.random.default_rng(0).uniform(0, 10_000, (rows, 2))
    assert not trusted(Localizations(np.arange(rows) % frames, position), method)


def test_a_single_pair_of_neighbours_is_unreliable():
    rng = np.random.default_rng(0)
    for _ in range(40):
        position = rng.uniform(0, 3000, (6, 2))
        position[5] = position[0] + rng.normal(0, 5, 2)
        assert not trusted(Localizations([0, 0, 0, 1, 1, 2], position, 5.0))


@pytest.mark.parametrize("frames", [2, 5, 20])
def test_a_few_rich_frames_are_right_or_unreliable(frames):
    scene = base(frames=frames, per_frame=150, stage=Stage(ramp=40))
    drift = estimate(scene.locs)
    assert drift.verdict == "unreliable" or scene.error(drift) < 5


@pytest.mark.parametrize("frames", [(0, 1200), (2000, 3200), (3800, 5000)])
def test_a_stretch_of_pure_noise_is_bridged_and_has_wide_error_bars(frames):
    scene = base(stage=Stage(settle=100, walk=0.3))
    locs = scene.locs
    noisy = (locs.frame >= frames[0]) & (locs.frame < frames[1])
    position = locs.position.copy()
    position[noisy] = np.random.default_rng(0).uniform(0, 10_000, (noisy.sum(), 2))
    drift = estimate(replace(locs, position=position))
    gap = estimate(replace(rows_of(scene, ~noisy).locs, frame_base=0, frame_count=5000))
    inside = slice(*frames)
    assert drift.verdict == "ok"
    assert np.median(drift.stderr[inside]) > 30 * drift.precision[0]
    assert any("match nothing" in reason for reason in drift.reasons)
    assert drift.rms_stderr[0] < 30
    outside = np.unique(locs.frame[~noisy])
    assert np.std(drift.at(outside) - gap.at(outside), axis=0).max() < 1


@pytest.mark.parametrize("method", IMAGE_METHODS)
def test_a_fast_drift_is_no_series_of_jumps(method):
    stage = Stage(settle=3000, settle_frames=1500, walk=0.4)
    scene = base("pores", frames=10_000, per_frame=4, precision=7, on_frames=3, stage=stage)
    assert estimate(scene.locs, method).jumps == ()


@pytest.mark.parametrize("jumps", [[], [(123_456, (90, -60))]])
def test_a_movie_of_mostly_empty_frames_keeps_its_accuracy_and_the_frame_of_its_jump(jumps):
    stage = Stage(settle=80, settle_frames=60_000, jumps=jumps)
    scene = base(frames=200_000, field=3000, per_frame=0.02, stage=stage)
    drift = estimate(scene.locs)
    assert drift.verdict == "ok"
    assert scene.error(drift) < 1.2
    assert len(drift.jumps) == len(jumps)
    for found, (frame, _) in zip(drift.jumps, jumps, strict=True):
        assert np.searchsorted(scene.locs.frame, found.frame) == np.searchsorted(
            scene.locs.frame, frame
        )


def test_a_burst_of_shaking_is_followed_though_the_channel_before_it_is_sharper():
    sharp = base(structure="sites", frames=3000, per_frame=2, precision=4, density=0.05)
    broad = base(structure="clusters", frames=3000, per_frame=15, precision=15, on_frames=1)
    t = broad.locs.frame
    shaking = np.outer(60 * np.sin(t / 4) * (abs(t - 600) < 150), (1, 0))
    frame = np.concatenate([sharp.locs.frame, 3000 + t])
    position = np.concatenate([sharp.locs.position, broad.locs.position + shaking])
    drift = estimate(Localizations(frame, position, channel=frame // 3000))
    assert drift.verdict == "ok"
    assert (drift.at(3000 + t) - broad.drift.at(t) - shaking).std(0).max() < 6
