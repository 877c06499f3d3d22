"""The measured precision, on which every threshold rests."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_right, base, with_spots

import undrift
from undrift import Localizations, Stage, estimate, simulate
from undrift.simulation import Camera


def measured(locs):
    return estimate(locs).precision[0]


@pytest.mark.parametrize("seed", range(8))
def test_the_sites_of_a_pore_show_the_precision_without_blinks(seed):
    pores = simulate("pores", frames=1000, seed=seed)
    drift = estimate(replace(pores.locs, precision=None))
    assert 8 < drift.precision[0] < 13
    assert pores.error(drift) < 1.5 * pores.error(estimate(pores.locs))


@pytest.mark.parametrize("on_frames", [1, 2, 10, 100])
@pytest.mark.parametrize("stated", [None, 0.5, 1, 2])
def test_the_scale_is_measured_whatever_is_stated(on_frames, stated):
    locs = base(on_frames=on_frames, frames=3000, precision=(10, 10, 25), background=0.3).locs
    drift = estimate(replace(locs, precision=stated and stated * locs.precision))
    assert drift.precision == pytest.approx((10, 10, 25), rel=0.15)


@pytest.mark.parametrize("per_frame", [1, 10])
def test_fine_beads_do_not_set_the_precision_of_merged_blinks(per_frame):
    molecules = base("uniform", precision=18, per_frame=per_frame)
    beads = [place + molecules.drift.values for place in (2000, 5000, 8000)]
    assert measured(with_spots(molecules.locs, beads, precision=1)) == pytest.approx(18, rel=0.05)


@pytest.mark.parametrize("step", [1, 5])
@pytest.mark.parametrize(("per_frame", "on_frames"), [(20, 1), (20, 4), (0.5, 4)])
@pytest.mark.parametrize("stated", [5.0, None])
def test_positions_that_were_rounded_and_then_corrected(step, per_frame, on_frames, stated):
    scene = base(precision=5, per_frame=per_frame, on_frames=on_frames)
    frame = scene.locs.frame
    position = np.round(scene.locs.position / step) * step - scene.drift.at(frame)
    drift = estimate(Localizations(frame, position, stated))
    assert drift.precision[0] == pytest.approx(5, rel=0.15)
    assert drift.verdict != "unreliable"


@pytest.mark.parametrize(
    "camera",
    [Camera(noisy_pixels=200, noisy_share=0.3, scatter=3), Camera(false_fits=0.5, scatter=3)],
    ids=["noisy pixels", "false fits"],
)
def test_sharp_marks_of_the_camera_do_not_set_the_precision_of_blinks(camera):
    locs = base("filaments", precision=15, on_frames=2, camera=camera).locs
    assert measured(replace(locs, precision=None)) == pytest.approx(15, rel=0.1)


@pytest.mark.parametrize(
    "missing",
    [
        lambda frame: frame >= 2400,
        lambda frame: frame >= 2600,
        lambda frame: frame >= 4970,
        lambda frame: np.arange(len(frame)) % 5 == 0,
    ],
    ids=["most", "nearly half", "a short stretch", "every fifth row"],
)
@pytest.mark.parametrize("placeholder", [np.nan, 0])
def test_rows_count_where_many_state_no_precision(missing, placeholder):
    scene = base(stage=Stage(ramp=80, bend=10))
    precision = np.where(missing(scene.locs.frame), placeholder, 10.0)
    drift = estimate(replace(scene.locs, precision=precision))
    assert drift.left_out.bad_precision == 0
    assert drift.precision[0] == pytest.approx(10, rel=0.05)
    assert_right(scene, drift)


def test_a_precision_in_other_units_than_the_field_is_refused():
    locs = simulate("uniform", frames=500).locs
    with pytest.raises(undrift.InputError, match="same units"):
        estimate(Localizations(locs.frame, locs.position / 1000, 10.0))


def test_the_size_of_clusters_does_not_pass_for_the_precision():
    locs = base("clusters", precision=15, precision_spread=0.4, per_frame=30).locs
    assert measured(locs) == pytest.approx(15, rel=0.05)


def test_fast_drift_does_not_pass_for_blinks_of_a_finer_precision():
    dense = simulate("sites", frames=12, density=20, per_frame=10_000, stage=Stage(walk=8))
    assert measured(dense.locs) == pytest.approx(10, rel=0.2)
