"""Traces that are nearly as likely as the true one: slips, excursions, seams and noise."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import SMOOTH, assert_right, base

from undrift import Stage, estimate


@pytest.mark.parametrize("structure", ["square", "hexagonal", "axons"])
@pytest.mark.parametrize("seed", range(3))
def test_a_regular_structure_does_not_slip_by_a_period(structure, seed):
    period = 190 if structure == "axons" else 70
    stage = Stage(settle=400, walk=0.5)
    scene = base(
        structure, period=period, field=4000, precision=6, on_frames=3, stage=stage, seed=seed
    )
    assert_right(scene, estimate(scene.locs), within=3)


@pytest.mark.parametrize("precision", [8, (8, 8, 20)])
@pytest.mark.parametrize(("length", "distance"), [(8, 600), (25, 120), (150, 60)])
def test_a_short_excursion_is_followed(length, distance, precision):
    stage = replace(SMOOTH, excursions=[(2000, length, distance)])
    scene = base(stage=stage, precision=precision)
    assert_right(scene, estimate(scene.locs), within=1.5, jumps=(2000, 2000 + length))


@pytest.mark.parametrize("length", [3, 40])
def test_a_few_frames_that_match_nothing_have_wide_error_bars(length):
    scene = base()
    locs = scene.locs
    lost = (locs.frame >= 3000) & (locs.frame < 3000 + length)
    position = locs.position.copy()
    position[lost] += np.random.default_rng(0).normal(0, 300, (lost.sum(), 2))
    drift = estimate(replace(locs, position=position))
    assert drift.verdict == "ok"
    assert np.flatnonzero(drift.stderr[:, 0] > 100).tolist() == list(range(3000, 3000 + length))
    assert max(drift.rms_stderr) < 1


def test_mislabelled_rows_do_not_hide_a_change_of_channel():
    clean, stray = (base(channels=2, in_turn=True, mislabelled=share) for share in (0, 0.01))
    assert stray.error(estimate(stray.locs)) < 1.5 * clean.error(estimate(clean.locs)) + 0.2


@pytest.mark.parametrize("per_frame", [2, 5])
@pytest.mark.parametrize("on_frames", [1, 8])
def test_sites_look_no_sharper_than_under_the_true_drift(per_frame, on_frames):
    stage = Stage(settle=50, walk=0.2, jitter=4)
    scene = base(frames=15_000, per_frame=per_frame, precision=3, on_frames=on_frames, stage=stage)
    locs = scene.locs
    site = np.unique(scene.places[scene.molecule], axis=0, return_inverse=True)[1].ravel()

    def width(drift):
        position = locs.position - drift.at(locs.frame)
        sums = np.stack([np.bincount(site, axis) for axis in position.T], axis=1)
        return np.std(position - sums[site] / np.bincount(site)[site, None])

    drift = estimate(locs)
    assert 0.95 < width(drift) / width(scene.drift) < 1.3
    assert 0.7 < np.mean(drift.rms_stderr) / scene.error(drift) < 1.4
