"""Kinds of input that have broken other drift correctors. Files have tests of their own."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_right, assert_same, base, rows_of, with_spots

import undrift
from undrift import Localizations, Stage, estimate

PRECISION_3D = (10, 10, 25)


@pytest.fixture(scope="module")
def scene():
    return base()


@pytest.fixture(scope="module")
def plain(scene):
    return estimate(scene.locs)


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("start", [1, 3000, 10**9, -7000])
def test_frames_may_start_anywhere_and_come_in_any_order(scene, plain, start):
    locs = rows_of(scene, np.random.default_rng(0).permutation(len(scene.locs))).locs
    drift = estimate(replace(locs, frame=locs.frame + start))
    assert np.array_equal(drift.frames, plain.frames + start)
    assert_same(drift, plain)


def test_a_gap_is_bridged_with_wider_error_bars(scene):
    gapped = rows_of(scene, scene.locs.frame // 1000 != 2)
    drift = estimate(gapped.locs)
    assert_right(gapped, drift)
    error = drift.values - scene.drift.values
    assert (np.abs(error - np.median(error, axis=0))[2000:3000] < 4 * drift.stderr[2000:3000]).all()
    assert (drift.stderr[2500] > 1.5 * drift.stderr[1000]).all()


def test_empty_last_frames_are_covered_where_the_length_is_stated(scene):
    early = rows_of(scene, scene.locs.frame < 4000)
    drift = estimate(replace(early.locs, frame_count=5000))
    assert np.array_equal(drift.frames, np.arange(5000))
    assert_right(early, drift)
    assert (drift.stderr[4999] > 2 * drift.stderr[3999]).all()


def test_a_frame_counter_that_restarts_in_memory_is_taken_as_it_is(scene, plain):
    interleaved = rows_of(scene, np.argsort(np.arange(len(scene.locs)) % 3, kind="stable"))
    assert_same(estimate(interleaved.locs), plain)


def test_no_rows_are_refused():
    with pytest.raises(undrift.InputError, match="localization"):
        estimate(Localizations(np.zeros(0, int), np.zeros((0, 2))))


@pytest.mark.parametrize("seed", range(3))
def test_half_a_localization_a_frame_with_a_micron_of_drift(seed):
    sparse = base(per_frame=0.5, stage=Stage(ramp=1000), seed=seed)
    assert_right(sparse, estimate(sparse.locs), within=4)


def test_error_bars_grow_as_the_sample_fades():
    faded = base(bleaching=6 / 7)
    locs = faded.locs
    sigma = 10 * 2 ** (locs.frame / 5000)
    noise = np.random.default_rng(0).normal(0, np.sqrt(sigma**2 - 100)[:, None], (len(locs), 2))
    drift = estimate(replace(locs, position=locs.position + noise, precision=sigma))
    assert_right(faded, drift, within=1.5)
    assert (drift.stderr[4000:].mean(axis=0) > 1.5 * drift.stderr[:1000].mean(axis=0)).all()


@pytest.mark.parametrize("direction", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_three_microns_of_drift(direction):
    far = base(stage=Stage(ramp=3000 / np.sqrt(2) * np.array(direction), bend=10))
    assert_right(far, estimate(far.locs))


@pytest.mark.parametrize("unit", [130.0, 1000.0])
@pytest.mark.parametrize("stated", [True, False])
def test_pixels_or_microns_passed_as_nm_give_the_same_relative_result(scene, unit, stated):
    locs = scene.locs
    drift = estimate(Localizations(locs.frame, locs.position / unit, 10 / unit if stated else None))
    assert drift.verdict == "ok"
    assert scene.error(undrift.Drift(drift.frames, drift.values * unit)) < 1


@pytest.mark.parametrize("z", [0.0, np.nan])
def test_an_empty_z_gives_a_2d_correction_and_stays(scene, plain, z):
    locs = replace(scene.locs, position=np.c_[scene.locs.position, np.full(len(scene.locs), z)])
    drift = estimate(locs)
    assert_same(drift, plain)
    np.testing.assert_array_equal(drift.apply(locs).position[:, 2], z)


def test_z_far_from_zero():

    places = np.random.default_rng(0).uniform((0, 0, 2000), (10_000, 10_000, 4000), (200, 3))
    deep = base(places, precision=PRECISION_3D)
    assert_right(deep, estimate(deep.locs), within=1.5)


@pytest.mark.parametrize("pinned", ["at random", "by depth"])
def test_z_pinned_at_the_ends_of_its_range(pinned):
    rng = np.random.default_rng(0)
    depth = 300 if pinned == "at random" else 667
    places = rng.uniform((0, 0, -depth), (10_000, 10_000, depth), (200, 3))
    truth = base(places, precision=PRECISION_3D, stage=Stage(settle=(80, -60, 110), bend=10))
    position, precision = truth.locs.position.copy(), truth.locs.precision.copy()
    if pinned == "at random":
        lost = rng.random(len(position)) < 0.4
        position[lost, 2] = rng.choice([-400, 400], lost.sum())
    position[:, 2] = position[:, 2].clip(-400, 400)
    precision[np.abs(position[:, 2]) == 400, 2] = 200
    drift = estimate(Localizations(truth.locs.frame, position, precision))
    assert drift.verdict == "ok"
    assert (truth.axis_errors(drift) < (1, 1, 3)).all()


@pytest.mark.parametrize("step", [1e-3, 10])
@pytest.mark.parametrize("own_channel", [False, True])
def test_z_set_to_zero_where_its_fit_failed(step, own_channel):
    truth = base("pores", precision=PRECISION_3D, stage=Stage(settle=(80, -60, 110), bend=10))
    position = truth.locs.position.copy()
    failed = np.random.default_rng(0).random(len(position)) < 0.35
    position[:, 2] = np.where(failed, 0, np.round(position[:, 2] / step) * step)
    drift = estimate(replace(truth.locs, position=position, channel=failed * own_channel))
    assert drift.verdict == "ok"
    assert (truth.axis_errors(drift) < (1, 1, 3)).all()


def test_bad_rows_are_left_out_counted_and_kept_in_the_output(scene):
    position, precision = scene.locs.position.copy(), scene.locs.precision.copy()
    position[100:600:100, 0] = np.nan, np.inf, -np.inf, 1e30, -1e12
    precision[150:550:100] = 0, -5, np.nan, np.inf
    locs = Localizations(scene.locs.frame, position, precision)
    drift = estimate(locs)
    assert_right(scene, drift)
    assert (drift.left_out.bad_position, drift.left_out.bad_precision) == (5, 4)
    np.testing.assert_array_equal(drift.apply(locs).position, position - drift.at(locs.frame))


@pytest.mark.parametrize("offset", [-20_000.0, -5000.0, 1e8])
def test_the_origin_does_not_matter(scene, plain, offset):
    drift = estimate(replace(scene.locs, position=scene.locs.position + offset))
    assert_same(drift, plain, within=0.05)


def test_one_bead_in_each_of_50_000_frames():
    bead = base(frames=50_000, per_frame=0, beads=1)
    assert_right(bead, estimate(bead.locs), within=0.3)


def test_hot_pixels_are_left_out_and_reported(scene):
    pixels = [np.full((5000, 2), place) for place in (1234.0, 5000.0, 8765.0)]
    drift = estimate(with_spots(scene.locs, pixels))
    assert_right(scene, drift)
    assert [(spot.kind, spot.used) for spot in drift.spots] == [("hot pixel", False)] * 3
    assert drift.left_out.spots == pytest.approx(15_000, rel=0.01)


def test_a_loose_bead_with_30_percent_of_the_rows_is_left_out_and_reported():
    scene = base(per_frame=7 / 3)
    wander = np.random.default_rng(0).normal(0, 3, (5000, 2)).cumsum(axis=0)
    drift = estimate(with_spots(scene.locs, [4000 + scene.drift.values + wander]))
    assert_right(scene, drift, within=1.5)
    assert [(spot.kind, spot.used) for spot in drift.spots] == [("loose bead", False)]


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({"per_frame": 0}, "ok"),
        ({"stage": Stage()}, "no-drift"),
        ({"per_frame": 0, "stage": Stage()}, "no-drift"),
    ],
)
def test_beads_alone_or_on_a_still_stage_are_not_hot_pixels(changes, verdict):
    scene = base(beads=3, **changes)
    drift = estimate(scene.locs)
    assert (drift.verdict, [spot.kind for spot in drift.spots]) == (verdict, ["bead"] * 3)
    assert scene.error(drift) < 0.5


def test_one_small_cell_in_a_wide_field(scene):
    rng = np.random.default_rng(0)
    frame = np.r_[scene.locs.frame, rng.integers(5000, size=2500)]
    position = np.r_[scene.locs.position + 60_000, rng.uniform(0, 200_000, (2500, 2))]
    assert_right(scene, estimate(Localizations(frame, position, 10.0)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux states it")
@pytest.mark.parametrize(
    "table",
    [
        "locs.frame + 10**9, locs.position",
        "locs.frame, locs.position + 190_000 * (np.arange(len(locs)) % 50 == 0)[:, None]",
        "np.arange(50_000), np.random.default_rng(0).normal(0, 3, (50_000, 2))",
    ],
    ids=["late frames", "wide field", "one bead"],
)
def test_memory_follows_the_localizations(table):
    done = run_python(f"""
import re, numpy as np, undrift
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
locs = undrift.simulate("sites", per_frame=10).locs
before = peak()
undrift.estimate(undrift.Localizations({table}), threads=2)
print(peak() - before)""")
    assert int(done.stdout) < 100_000, "kB"


def test_read_only_strided_and_float32_arrays_are_unchanged_and_give_one_result(scene):
    position = scene.locs.position.astype(np.float32)
    expected = estimate(Localizations(scene.locs.frame, position.astype(float), 10.0))
    wide = np.zeros((len(position), 5), np.float32)
    wide[:, 1::2] = position
    before = wide.copy()
    frozen = np.asfortranarray(position)
    frozen.flags.writeable = False
    frame = scene.locs.frame.astype(np.uint16)
    for view in (frozen, frozen, wide[:, 1::2]):
        assert_same(estimate(Localizations(frame, view, 10.0)), expected)
    assert_same(estimate(Localizations(frame[::-1], wide[::-1, 1::2], 10.0)), expected)
    assert np.array_equal(wide, before)


@pytest.mark.parametrize("prelude", ["", "os.close(1); os.close(2)"])
def test_the_library_never_prints_and_needs_no_streams(prelude):
    done = run_python(f"""
import os, undrift
{prelude}
for structure, verdict in (("sites", "ok"), ("uniform", "unreliable")):
    assert undrift.estimate(undrift.simulate(structure, frames=500).locs).verdict == verdict""")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize("stray", [9_000_000, 100_000, -9_000_000])
def test_a_stray_frame_number_is_refused_by_its_row(scene, stray):
    frame = scene.locs.frame.astype(np.int64)
    frame[1234] = stray
    with pytest.raises(undrift.InputError, match=rf"row 1234 .* {stray}\b"):
        estimate(Localizations(frame, scene.locs.position))


def test_a_long_pause_is_no_stray_frame_number(scene):
    frame = scene.locs.frame + 100_000 * (scene.locs.frame >= 4900)
    drift = estimate(Localizations(frame, scene.locs.position, 10.0))
    assert drift.frames[-1] == 104_999
    assert np.std(drift.at(frame) - scene.drift.at(scene.locs.frame), axis=0).max() < 1


def test_a_late_row_within_the_stated_length_is_no_stray(scene):
    frame = np.r_[scene.locs.frame[:-1], 99_999]
    assert len(estimate(replace(scene.locs, frame=frame, frame_count=100_000)).frames) == 100_000


@pytest.mark.parametrize("method", ["auto", "basdi", "correlation"])
def test_a_million_points_in_one_blob_can_be_interrupted(method):
    # The points have 10¹¹ close pairs, so a search that met them all would outlast the child.
    done = run_python(f"""
import numpy as np, undrift
blob = np.random.default_rng(0).normal(0, 10, (1_000_000, 2))
def interrupt(stage, done):
    if stage != "preparing":
        raise KeyboardInterrupt
try:
    undrift.estimate(
        undrift.Localizations(np.arange(len(blob)) // 100_000, blob, 10.0), "{method}",
        progress=interrupt,
    )
except KeyboardInterrupt:
    print("interrupted")""")
    assert done.stdout.strip() == "interrupted", done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_estimates_after_its_parent():
    done = run_python("""
import os, signal, numpy as np, undrift
locs = undrift.simulate("sites", frames=1000).locs
first = undrift.estimate(locs, threads=2)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(0 if np.array_equal(undrift.estimate(locs, threads=2).values, first.values) else 1)
print(os.wait()[1])""")
    assert done.stdout.strip() == "0", done.stderr
