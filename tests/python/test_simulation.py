import numpy as np
import pytest
from scipy.spatial import KDTree

from undrift import Drift, InputError, Stage, simulate
from undrift.simulation import Camera
from undrift.simulation.structures import STRUCTURES


def corrected(sim):
    return sim.locs.position - sim.drift.at(sim.locs.frame)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("precision", [10, (8, 8, 20)])
def test_every_structure_fills_the_field_at_the_rate_asked_for(structure, precision):
    sim = simulate(structure, frames=500, per_frame=40, precision=precision, stage=Stage(ramp=900))
    locs = sim.locs
    assert len(locs) == pytest.approx(20_000, rel=0.06)
    assert locs.position.shape[1] == max(np.size(precision), 2)
    assert 0 <= locs.position[:, :2].min() < locs.position[:, :2].max() < 10_000
    assert (np.diff(locs.frame) >= 0).all()


def test_rows_scatter_about_the_drifted_site_by_their_own_precision():
    sim = simulate([[5.0, 6.0, 7.0]], frames=1000, precision=(5, 10, 30), precision_spread=0.5)
    residual = (corrected(sim) - [5, 6, 7]) / sim.locs.precision
    np.testing.assert_allclose(residual.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(residual.std(axis=0), 1, atol=0.03)
    np.testing.assert_allclose(np.median(sim.locs.precision, axis=0), [5, 10, 30], rtol=0.03)


def test_a_seed_fixes_the_movie():
    first, again, other = (simulate(frames=50, seed=seed).locs.position for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:100], other[:100])


def test_blinks_have_the_lengths_and_gaps_asked_for():
    sim = simulate(
        "uniform", frames=20_000, per_frame=3, precision=0, on_frames=3, blinks=4, dark_frames=20,
        stage=Stage(),
    )  # fmt: skip
    molecule = np.unique(sim.locs.position[:, 0], return_inverse=True)[1]
    order = np.lexsort((sim.locs.frame, molecule))
    gaps = np.diff(sim.locs.frame[order])[np.diff(molecule[order]) == 0] - 1
    molecules, blinks = molecule.max() + 1, molecule.max() + 1 + np.count_nonzero(gaps)
    assert gaps.min() == 0
    assert len(sim.locs) == pytest.approx(60_000, rel=0.05)
    assert len(sim.locs) / blinks == pytest.approx(3, rel=0.05)
    assert blinks / molecules == pytest.approx(4, rel=0.05)
    assert gaps[gaps > 0].mean() == pytest.approx(20, rel=0.05)


def test_bleaching_lowers_the_rate():
    counts = np.bincount(simulate(frames=1000, per_frame=200, bleaching=0.8).locs.frame)
    assert counts[-20:].sum() / counts[:20].sum() == pytest.approx(0.2, rel=0.15)


def test_background_is_a_share_of_the_rows():
    sites = np.random.default_rng(0).uniform(500, 9500, (20, 2))
    sim = simulate(sites, field=10_000, frames=1000, background=0.3)
    assert np.mean(KDTree(sites).query(corrected(sim))[0] > 50) == pytest.approx(0.3, abs=0.02)


def test_a_tenth_of_the_molecules_lie_in_the_blocks():
    sim = simulate("blocks", frames=1000, per_frame=50, stage=Stage(ramp=1000))
    central = (np.abs(corrected(sim) - 5000) < 700).all(axis=1)
    assert central.mean() == pytest.approx(0.1 + 0.9 * 0.14**2, abs=0.006)


def test_beads_are_in_every_frame():
    sim = simulate(frames=300, per_frame=0, beads=3, stage=Stage(ramp=3000))
    np.testing.assert_array_equal(sim.locs.frame, np.repeat(np.arange(300), 3))
    np.testing.assert_allclose(corrected(sim).reshape(300, 6).std(axis=0), 2, rtol=0.2)


def test_channels_share_the_drift_but_not_the_image():
    sim = simulate("sites", frames=500, channels=2, precision=1)
    first, second = (corrected(sim)[sim.locs.channel == channel] for channel in (0, 1))
    assert np.median(KDTree(first[::2]).query(first[1::2])[0]) < 2
    assert np.median(KDTree(first).query(second)[0]) > 100


def test_the_stage_adds_up_its_motions():
    stage = Stage(settle=(100, 0), settle_frames=10, ramp=(0, 99), jumps=[(50, (5, -5))])
    time = np.arange(100)
    expected = np.column_stack([100 * (1 - np.exp(-time / 10)), time])
    expected[50:] += [5, -5]
    np.testing.assert_allclose(simulate(frames=100, stage=stage).drift.values, expected, atol=1e-9)


def test_random_motions_have_their_stated_sizes():
    def trace(**motion):
        return Stage(**motion).trace(5000, 2, np.random.default_rng(0))

    np.testing.assert_allclose(trace(bend=7).std(axis=0), 7)
    np.testing.assert_allclose(trace(jitter=3).std(axis=0), 3, rtol=0.05)
    np.testing.assert_allclose(np.diff(trace(walk=2), axis=0).std(axis=0), 2, rtol=0.05)


def test_the_error_is_over_localizations_and_ignores_an_offset():
    sim = simulate(frames=200, bleaching=0.9)
    values = np.random.default_rng(0).normal(1000, 20, (200, 2))
    estimate = Drift(sim.drift.frames, values, np.zeros_like(values))
    by_row = (estimate.at(sim.locs.frame) - sim.drift.at(sim.locs.frame)).std(axis=0)
    np.testing.assert_allclose(sim.axis_errors(estimate), by_row)
    assert sim.error(estimate) == pytest.approx(np.sqrt(np.mean(by_row**2)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"structure": "cells"}, "unknown structure"),
        ({"structure": [1, 2]}, "structure has shape"),
        ({"frames": 0}, "frames is 0"),
        ({"field": -1}, "field is -1"),
        ({"background": 2}, "background is 2"),
        ({"precision": (1, 2, 3, 4)}, "precision"),
        ({"per_frame": np.nan}, "per_frame is nan"),
        ({"stage": np.zeros((7, 2))}, "stage has shape"),
        ({"stage": Stage(jumps=[(9000, (1, 1))])}, "jump at frame 9000"),
        ({"stage": Stage(settle=(1, 2, 3))}, "2 values"),
        ({"stage": Stage(excursions=[(4990, 20, 50)])}, "excursion of 20 frames from frame 4990"),
        ({"thickness": 0}, "thickness is 0"),
        ({"period": 100}, "only square, hexagonal, axons"),
        ({"structure": "square", "period": 0.1}, "period is 0.1"),
        ({"in_turn": True}, "at least 2 channels"),
        ({"in_turn": True, "channels": 3, "frames": 2}, "too few for 3 channels"),
        ({"camera": Camera(depth=500)}, "needs a 3D movie"),
        ({"structure": [[0, 0]], "camera": Camera(dust=1)}, "needs a field"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pixel": 0}, "pixel is 0"),
        ({"noisy_pixels": 2.5}, "noisy_pixels is 2.5"),
        ({"locking": 1}, "locking is 1"),
        ({"dust": 1, "dust_share": 0.6, "false_fits": 0.5}, "add up to 1.1"),
        ({"soft_depth": True}, "needs a depth"),
    ],
)
def test_bad_camera_settings_are_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        Camera(**settings)


def filmed(structure="uniform", precision=10, thickness=600, on_frames=1, **flaws):
    return simulate(
        structure, frames=2000, precision=precision, thickness=thickness, on_frames=on_frames,
        stage=Stage(ramp=300), camera=Camera(**flaws),
    )  # fmt: skip


def test_each_row_scatters_about_the_molecule_that_made_it():
    sim = simulate(frames=500, blinks=3, background=0.2, beads=2, channels=2, precision_spread=0.3)
    made = sim.molecule >= 0
    residual = corrected(sim)[made] - sim.places[sim.molecule[made]]
    assert (residual / sim.locs.precision[made, None]).std() == pytest.approx(1, abs=0.03)
    assert np.count_nonzero(~made) == pytest.approx(2000, rel=0.05)
    assert not sim.from_camera.any()


def test_the_cameras_rows_come_on_top_of_the_same_sample():
    sim = filmed(noisy_pixels=50, noisy_share=0.1, dust=10, dust_share=0.05, false_fits=0.2)
    np.testing.assert_array_equal(sim.locs.position[~sim.from_camera], filmed().locs.position)
    assert sim.from_camera.mean() == pytest.approx(0.35, abs=0.01)
    assert (np.diff(sim.locs.frame) >= 0).all()


@pytest.mark.parametrize("spread", [0, 1])
def test_noisy_pixels_stay_on_the_grid_and_fire_at_their_own_rates(spread):
    sim = filmed(pixel=130, corner=20, noisy_pixels=60, noisy_share=0.2, rate_spread=spread)
    index, within = np.divmod(sim.locs.position[sim.from_camera] - 20, 130)
    counts = np.unique(index, axis=0, return_counts=True)[1]
    assert len(counts) == pytest.approx(60, abs=1)
    assert np.log(counts).std() == pytest.approx(spread, abs=0.25)
    np.testing.assert_allclose(np.sqrt(np.mean((within - 65) ** 2, axis=0)), 10, rtol=0.05)


def test_a_noisy_pixel_fires_at_most_once_in_a_frame():
    sim = filmed(noisy_pixels=1, noisy_share=0.5)
    np.testing.assert_array_equal(sim.locs.frame[sim.from_camera], np.arange(2000))


def test_dust_is_wide_and_stands_still():
    sim = filmed(dust=1, dust_width=120, dust_share=0.04)
    speck = sim.locs.position[sim.from_camera]
    np.testing.assert_allclose(speck.std(axis=0), 120, rtol=0.07)
    np.testing.assert_allclose(speck[:500].mean(axis=0), speck[-500:].mean(axis=0), atol=25)


def test_false_fits_lie_near_the_centres_of_all_pixels():
    sim = filmed(pixel=500, false_fits=0.3, scatter=30)
    index, within = np.divmod(sim.locs.position[sim.from_camera], 500)
    assert len(np.unique(index, axis=0)) == 400
    np.testing.assert_allclose(np.sqrt(np.mean((within - 250) ** 2, axis=0)), 30, rtol=0.03)


def test_locking_crowds_the_centres_of_the_pixels():
    within = filmed(pixel=100, corner=30, locking=0.4).locs.position - 30
    assert np.mean(np.abs(within % 100 - 50) < 2.5) / 0.05 == pytest.approx(1 / 0.6, rel=0.06)


def test_the_beam_stays_put_and_loses_whole_blinks():
    sim = filmed(beam=3000, on_frames=3)
    np.testing.assert_allclose(sim.locs.position.mean(axis=0), 5000, atol=120)
    np.testing.assert_allclose(sim.locs.position.std(axis=0), 1500, rtol=0.06)
    assert len(sim.locs) / len(np.unique(sim.molecule)) == pytest.approx(3, rel=0.08)


def test_fringes_have_their_period_and_contrast():
    x, y = filmed(fringes=0.6, fringe_period=2000).locs.position.T * 2 * np.pi / 2000
    waves = (np.exp(1j * (x * np.cos(a) + y * np.sin(a))) for a in np.linspace(0, np.pi, 90))
    assert max(2 * abs(wave.mean()) for wave in waves) == pytest.approx(0.6, abs=0.05)


def test_a_pick_is_a_circle_on_the_uncorrected_image():
    picked, whole = filmed(picks=1, pick_radius=800).locs.position, filmed().locs.position
    circles = KDTree(whole).query_ball_point(picked, 800, return_sorted=True)
    assert any(np.array_equal(whole[circle], picked) for circle in circles)


@pytest.mark.parametrize(("soft", "width"), [(False, 600 / 12**0.5), (True, 600 / 2.355)])
def test_a_thick_sample_shows_the_depth_of_field_and_no_drift_in_z(soft, width):
    sim = simulate(
        "columns", frames=1000, per_frame=100, precision=(8, 8, 20), thickness=3000,
        stage=Stage(ramp=(0, 0, 400)), camera=Camera(depth=600, soft_depth=soft),
    )  # fmt: skip
    z = sim.locs.position[:, 2]
    assert z.std() == pytest.approx(width, rel=0.03)
    assert np.polyfit(sim.drift.at(sim.locs.frame)[:, 2], z, 1)[0] == pytest.approx(0, abs=0.05)
    assert np.median(KDTree(sim.locs.position[::2, :2]).query(sim.locs.position[1::2, :2])[0]) < 10


@pytest.mark.parametrize(("structure", "neighbours"), [("square", 4), ("hexagonal", 6)])
def test_a_lattice_has_its_neighbours_one_period_away(structure, neighbours):
    def sites(density):
        sim = simulate(structure, period=300, density=density, frames=1000, stage=Stage())
        return np.unique(sim.places, axis=0)

    full = sites(1)
    distances = np.median(KDTree(full).query(full, neighbours + 2)[0], axis=0)
    np.testing.assert_allclose(distances[1:-1], 300)
    assert distances[-1] > 400
    assert len(sites(0.5)) / len(full) == pytest.approx(0.5, abs=0.01)


def test_an_axon_repeats_along_its_length():
    places = simulate("axons", field=100_000, density=0, frames=200, stage=Stage()).places
    along = places @ np.linalg.eigh(np.cov(places.T))[1][:, -1]
    periods = np.arange(120, 300)
    strength = np.abs(np.exp(2j * np.pi * along / periods[:, None]).mean(axis=1))
    assert periods[strength.argmax()] == 190
    assert strength.max() > 0.8


def test_an_excursion_comes_back():
    values = simulate(frames=100, stage=Stage(excursions=[(40, 5, 70)])).drift.values
    expected = np.zeros(100)
    expected[40:45] = 70
    np.testing.assert_allclose(np.linalg.norm(values, axis=1), expected)


@pytest.mark.parametrize("mislabelled", [0, 0.02])
def test_channels_in_turn_keep_to_their_frames_but_for_the_mislabelled(mislabelled):
    locs = simulate(
        frames=900, channels=3, in_turn=True, mislabelled=mislabelled, blinks=3, background=0.1,
        beads=1, camera=Camera(false_fits=0.1),
    ).locs  # fmt: skip
    assert np.mean(locs.channel != locs.frame // 300) == pytest.approx(mislabelled, rel=0.15)
    np.testing.assert_allclose(np.bincount(locs.channel), 300 * 21 / 0.9, rtol=0.07)
