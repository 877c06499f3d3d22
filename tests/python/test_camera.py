"""What stays with the camera must not hold the trace back, and is reported."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_right, base, rows_of

from undrift import Stage, estimate
from undrift.simulation import Camera

SAMPLES = {
    "PAINT": {"structure": "origami", "precision": 4, "on_frames": 4},
    "STORM": {"structure": "filaments", "on_frames": 2, "blinks": 3, "per_frame": 20},
    "PALM": {"structure": "clusters", "precision": 18, "blinks": 1, "background": 0.5},
}


def is_honest(scene, drift):
    error = scene.axis_errors(drift)
    stated = np.sqrt(np.mean(drift.stderr[scene.locs.frame] ** 2, axis=0))
    allowed = np.maximum(3 * stated, np.array(drift.precision) / 2)
    return drift.verdict == "unreliable" or (error <= allowed).all()


def assert_as_good_as_clean(sample, camera, method="auto", within=1.5):
    scene, clean = base(**sample, camera=camera), base(**sample)
    drift = estimate(scene.locs, method)
    assert drift.verdict == "ok", drift.reasons
    assert scene.error(drift) < within * clean.error(estimate(clean.locs, method))
    mark = drift.camera_marks[0]
    return scene, drift, mark


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize(("pixels", "share"), [(20, 0.05), (300, 0.35)])
def test_noisy_pixels_are_taken_out_and_counted(sample, pixels, share):
    camera = Camera(noisy_pixels=pixels, noisy_share=share)
    scene, drift, mark = assert_as_good_as_clean(SAMPLES[sample], camera)
    assert mark.kind == "noisy pixels"
    in_spots = drift.left_out.spots / len(scene.locs)
    assert mark.share + in_spots == pytest.approx(scene.from_camera.mean(), abs=0.06)
    assert any("Noisy pixels" in reason for reason in drift.reasons)
    noise = scene.locs.position[scene.from_camera]
    assert np.sum(np.hypot(*(noise - mark.places[0]).T) < 30) > 20


@pytest.mark.parametrize("seed", range(6))
def test_a_faint_sample_among_many_noisy_pixels_is_followed_or_refused(seed):
    camera = Camera(noisy_pixels=800, noisy_share=0.5)
    scene = base(structure="pores", per_frame=3, blinks=1, background=0.7, camera=camera, seed=seed)
    assert is_honest(scene, estimate(scene.locs))


@pytest.mark.parametrize("pixels", [3, 6])
def test_a_few_noisy_pixels_alone_do_not_show_a_still_stage(pixels):
    camera = Camera(noisy_pixels=pixels, noisy_share=0.2)
    scene = base(structure="uniform", per_frame=2, blinks=1, camera=camera)
    assert estimate(scene.locs).verdict == "unreliable"


@pytest.mark.parametrize("seed", range(4))
def test_a_dozen_noisy_pixels_alone_are_known_by_their_grid(seed):
    camera = Camera(noisy_pixels=12, noisy_share=0.3, rate_spread=0.5)
    drift = estimate(base("uniform", per_frame=4, blinks=1, camera=camera, seed=seed).locs)
    assert drift.verdict == "unreliable"
    assert [mark.kind for mark in drift.camera_marks] == ["noisy pixels"]


def test_a_few_sites_that_stand_still_are_not_taken_for_pixels():
    drift = estimate(base(density=0.4, stage=Stage()).locs)
    assert (drift.verdict, drift.camera_marks) == ("no-drift", ())


@pytest.mark.parametrize("seed", range(8))
def test_a_drift_of_about_a_precision_does_not_turn_sites_into_marks(seed):
    sample = {"structure": "sites", "field": 3000, "per_frame": 30, "precision": 10, "blinks": 8}
    scene = base(**sample, stage=Stage(settle=45), seed=seed)
    drift = estimate(scene.locs)
    assert drift.camera_marks == ()
    assert scene.error(drift) < 2


def test_dust_is_taken_out():
    camera = Camera(dust=8, dust_share=0.25, dust_width=50)
    assert_as_good_as_clean(SAMPLES["PALM"], camera, within=2)


@pytest.mark.parametrize("method", ["basdi", "correlation"])
def test_the_other_methods_are_not_captured_either(method):
    camera = Camera(noisy_pixels=150, noisy_share=0.35)
    assert_as_good_as_clean(SAMPLES["PALM"], camera, method)


def test_false_fits_are_named_with_their_grid():
    sample = SAMPLES["PALM"] | {"field": 4000, "density": 3}
    camera = Camera(pixel=108, corner=31, false_fits=0.35, scatter=4)
    _, drift, mark = assert_as_good_as_clean(sample, camera)
    assert mark.kind == "false fits"
    assert (mark.pitch, mark.share) == (pytest.approx(108, abs=0.2), pytest.approx(0.35, abs=0.05))
    assert any("false fits" in reason for reason in drift.reasons)


def test_pixel_locking_is_undone():
    sample = SAMPLES["PAINT"] | {"density": 3, "per_frame": 30}
    _, _, mark = assert_as_good_as_clean(sample, Camera(pixel=130, locking=0.45))
    assert (mark.kind, mark.pitch) == ("pixel locking", pytest.approx(130, abs=0.3))


@pytest.mark.parametrize("seed", range(3))
def test_pixel_locking_is_seen_among_few_structures_that_drift_along_one_axis(seed):
    sample = SAMPLES["PAINT"] | {"density": 0.5, "per_frame": 20, "seed": seed}
    scene = base(**sample, stage=Stage(ramp=(200, 0)), camera=Camera(pixel=130, locking=0.4))
    drift = estimate(scene.locs)
    assert [mark.kind for mark in drift.camera_marks] == ["pixel locking"]
    assert is_honest(scene, drift)


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("stage", [Stage(), Stage(settle=15), Stage(ramp=1500)])
def test_a_clean_camera_has_no_marks(sample, stage):
    drift = estimate(base(**SAMPLES[sample], stage=stage).locs)
    assert drift.camera_marks == ()
    assert drift.verdict != "unreliable"


@pytest.mark.parametrize("seed", range(3))
def test_the_rims_of_picks_are_seen(seed):
    sample = SAMPLES["PALM"] | {"background": 0.8, "per_frame": 60}
    scene = base(**sample, camera=Camera(picks=150, pick_radius=200), seed=seed)
    drift = estimate(scene.locs)
    assert is_honest(scene, drift)
    assert "rim" in [mark.kind for mark in drift.camera_marks]


@pytest.mark.parametrize(
    "camera",
    [
        Camera(noisy_pixels=100, noisy_share=0.1),
        Camera(picks=100, pick_radius=200),
        Camera(dust=20, dust_share=0.2),
        Camera(fringes=0.8, fringe_period=600),
    ],
)
def test_the_camera_alone_is_no_proof_that_nothing_moved(camera):
    scene = base("uniform", blinks=1, on_frames=3, per_frame=40, camera=camera)
    assert is_honest(scene, estimate(scene.locs))


THICK = {"precision": (10, 10, 25), "thickness": 3000, "per_frame": 40, "on_frames": 2}


@pytest.mark.parametrize("method", ["auto", "basdi", "correlation"])
@pytest.mark.parametrize("soft", [False, True])
def test_a_blind_z_is_left_and_does_not_spoil_x_and_y(method, soft):
    camera = Camera(depth=700, soft_depth=soft)
    scene = base("columns", **THICK, blinks=1, camera=camera, stage=Stage(settle=(100, 60, 200)))
    drift = estimate(scene.locs, method)
    assert (drift.verdict, drift.blind_z) == ("ok", True)
    assert not drift.values[:, 2].any()
    assert drift.stderr[:, 2].min() > 100
    assert any("z is left as it is" in reason for reason in drift.reasons)
    flat = estimate(replace(scene.locs, position=scene.locs.position[:, :2], precision=10), method)
    assert np.std(drift.values[:, :2] - flat.values, axis=0).max() < 2 * max(flat.rms_stderr)


def test_sites_show_z_through_a_depth_of_field():
    scene = base(**THICK, density=4, camera=Camera(depth=700))
    drift = estimate(scene.locs)
    assert not drift.blind_z
    assert_right(scene, drift, within=2)


def test_rows_that_a_pick_keeps_with_the_sample_have_no_rim():
    scene = base(**SAMPLES["PALM"] | {"background": 0.8, "per_frame": 60})
    place = scene.locs.position - scene.drift.at(scene.locs.frame)
    picked = rows_of(scene, np.hypot(*(place % 900 - 450).T) < 250)
    drift = estimate(picked.locs)
    assert (drift.verdict, drift.camera_marks) == ("ok", ())
