from dataclasses import replace

import numpy as np
import polars
import pytest
from scipy.spatial import KDTree

from undrift import (
    CameraMark,
    Correlation,
    Drift,
    Localizations,
    Stage,
    combine_shifts,
    estimate,
    simulate,
)
from undrift.report import held_out_resolution, methods_paragraph, resolution
from undrift.report.field import Field
from undrift.report.ring_correlation import Curve, ring_correlation, split_in_time
from undrift.simulation import Camera

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def movie():
    return simulate("sites", frames=2000, per_frame=20, beads=2, stage=Stage(ramp=150))


def with_the_truth(sim):
    return held_out_resolution(sim.locs, sim.drift, estimator=lambda _: sim.drift)


def test_the_parts_give_the_same_side_by_side_as_in_turn(movie):
    drift = estimate(movie.locs)
    one, two = (held_out_resolution(movie.locs, drift, threads=threads) for threads in (1, 2))
    assert one.after is not None
    assert (one.before, one.after, one.procedure) == (two.before, two.after, two.procedure)


def test_the_resolution_is_the_theory_s_and_worse_before():
    sim = simulate("sites", frames=2000, per_frame=50, stage=Stage(walk=3))
    result = held_out_resolution(sim.locs, estimate(sim.locs))
    # With n rows of a site in each half, the correlation is s / (1 + s), s = n exp(−4π²σ²q²).
    per_half = len(sim.locs) / 200 / 2
    assert result.after == pytest.approx(2 * np.pi * 10 / np.sqrt(np.log(6 * per_half)), rel=0.08)
    assert result.before > 2 * result.after
    assert result.changed


@pytest.mark.parametrize("method", ["auto", "basdi", "fiducials", Correlation(estimator="mixed")])
def test_each_method_is_tried_again_from_its_saved_trace(tmp_path, movie, method):
    drift = estimate(movie.locs, method)
    drift.save(tmp_path / "drift.csv")
    result = held_out_resolution(movie.locs, Drift.load(tmp_path / "drift.csv"))
    truth = held_out_resolution(movie.locs, drift, estimator=lambda _: movie.drift)
    assert result.after == pytest.approx(truth.after, rel=0.05)
    assert ("beads alone" in result.procedure) == (method == "fiducials")


def test_a_trace_that_invents_structure_gains_nothing():
    def onto_a_lattice(locs):
        """Moves the one localization of each frame to the nearest point of a lattice."""
        return Drift(locs.frame, (locs.position + 50) % 100 - 50)

    rng = np.random.default_rng(0)
    position = rng.uniform(0, 3000, (20_000, 2))
    locs = Localizations(np.arange(20_000), position, 10)
    invented = onto_a_lattice(locs)
    blurred = Drift(invented.frames, invented.values + rng.normal(0, 10, (20_000, 2)))
    assert held_out_resolution(locs, blurred, estimator=lambda _: blurred).after < 50
    assert held_out_resolution(locs, blurred, estimator=onto_a_lattice).after is None


@pytest.mark.parametrize("most_rows", [500_000, 15_000])
def test_no_molecule_informs_the_trace_that_corrects_it(monkeypatch, most_rows):
    sim = simulate("filaments", frames=2000, blinks=4, stage=Stage(ramp=(600, 600)))
    tables, scored, score = [], [], resolution._scored
    monkeypatch.setattr(resolution, "_MOST_ROWS", most_rows)
    monkeypatch.setattr(
        resolution, "_scored", lambda *given: scored.extend(given[1]) or score(*given)
    )
    result = held_out_resolution(
        sim.locs, sim.drift, estimator=lambda table: tables.append(table) or sim.drift
    )
    assert len(tables) == 2
    for table, part in zip(tables, scored, strict=True):
        distance, _ = KDTree(sim.drift.apply(table).position).query(part.rows.corrected)
        assert distance.min() > 100
    assert f"from {np.mean([*map(len, tables)]):,.0f} of {len(sim.locs):,}" in result.procedure
    assert ("middle of the field" in result.procedure) == (most_rows < len(sim.locs))


def test_a_long_gap_does_not_hide_the_gain():
    sim = simulate("filaments", stage=Stage(ramp=195))
    lit = np.abs(sim.locs.frame - 2500) > 2000
    locs = Localizations(sim.locs.frame[lit], sim.locs.position[lit])
    result = held_out_resolution(locs, estimate(locs))
    assert result.after < 100 < 195 < result.before


def test_a_double_image_is_no_good_resolution():
    result = with_the_truth(simulate("sites", frames=2000, stage=Stage(jumps=[(1000, 200)])))
    assert result.after < 40 < 200 < result.before


@pytest.mark.parametrize("blinking", [{"on_frames": 20}, {"on_frames": 2, "blinks": 4}])
def test_blinks_do_not_pass_for_resolution(blinking):
    result = with_the_truth(simulate("uniform", stage=Stage(ramp=100), **blinking))
    assert (result.before, result.after) == (None, None)
    assert result.curve_after is not None


def test_the_camera_s_grid_does_not_pass_for_resolution():
    clean, marked = (
        simulate("filaments", frames=2000, stage=Stage(), camera=Camera(pixel=80, false_fits=share))
        for share in (0, 0.3)
    )
    drift = replace(marked.drift, camera_marks=[CameraMark("false fits", 0.3, 80)])
    result = held_out_resolution(marked.locs, drift)
    assert 0.95 < result.after / with_the_truth(clean).after < 1.4
    assert "80 nm grid" in result.procedure


def test_no_gain_is_claimed_from_an_unreliable_trace(movie):
    drift = estimate(movie.locs)
    unreliable = replace(drift, verdict="unreliable")
    whole = held_out_resolution(movie.locs, unreliable)
    parts = held_out_resolution(movie.locs, drift, estimator=lambda _: unreliable)
    assert whole.after is parts.after is None
    assert "is unreliable" in whole.why_none
    assert "no reliable trace" in parts.why_none


def test_a_trace_from_elsewhere_gets_no_figure(movie):
    middles = movie.drift.values[50::100]
    combined = combine_shifts(middles[None] - middles[:, None], np.arange(0, 2001, 100))
    by_matrix = estimate(movie.locs, Correlation(estimator="mixed", design=movie.drift.frames))
    for drift in (Drift(movie.drift.frames, movie.drift.values), combined, by_matrix):
        result = held_out_resolution(movie.locs, drift)
        assert result.after is None
        assert "cannot estimate this trace again" in result.why_none


def test_a_lone_bead_helps_both_parts_to_follow_a_shaking_stage():
    sim = simulate("sites", frames=2000, per_frame=3, beads=1, stage=Stage(walk=10))
    drift = estimate(sim.locs)
    result = held_out_resolution(sim.locs, drift)
    truth = held_out_resolution(sim.locs, drift, estimator=lambda _: sim.drift)
    assert result.after == pytest.approx(truth.after, rel=0.1)
    assert "each part" in result.procedure
    assert "and the beads" in result.procedure


def test_a_spoilt_trace_does_not_get_its_method_s_figure(movie):
    drift = estimate(movie.locs)
    result = held_out_resolution(movie.locs, replace(drift, values=drift.values / 2))
    assert result.after is None
    assert "sharper image than this trace" in result.why_none


def test_the_trace_s_filter_chooses_the_rows_or_there_is_no_figure(movie):
    good = np.arange(len(movie.locs)) % 3 > 0
    x, y = (movie.locs.position + 300 * ~good[:, None]).T
    table = polars.DataFrame({"frame": movie.locs.frame, "x": x, "y": y, "width": 2 - good})
    drift = estimate(table, where="width < 2")
    result = held_out_resolution(table, drift)
    alone = held_out_resolution(table.filter(good), estimate(table.filter(good)))
    assert result.rows == pytest.approx(alone.rows, rel=0.02)
    assert result.after == pytest.approx(alone.after, rel=0.03)
    assert "(filter: width < 2)" in methods_paragraph(drift, result)
    bare = Localizations(movie.locs.frame, np.column_stack([x, y]))
    assert "filter cannot be repeated" in held_out_resolution(bare, drift).why_none
    assert held_out_resolution(replace(bare, usable=good), drift).after == result.after


def test_no_drift_gives_one_figure():
    sim = simulate("sites", frames=2000, stage=Stage())
    result = held_out_resolution(sim.locs, estimate(sim.locs))
    assert 20 < result.before == result.after < 30
    assert not result.changed


def test_a_field_that_the_drift_crosses_cannot_be_cut():
    sim = simulate("sites", frames=1000, field=500, density=100, stage=Stage(ramp=(400, 400)))
    assert "cut in two" in with_the_truth(sim).why_none


def test_each_channel_is_halved_with_no_blink_in_both():
    settings = {"frames": 2000, "on_frames": 10, "channels": 2, "in_turn": True, "stage": Stage()}
    exact = simulate("uniform", precision=0, **settings)
    rows = Field(exact.locs, exact.drift).sample
    early, late = split_in_time(rows)
    assert not set(rows.raw[early, 0]) & set(rows.raw[late, 0])
    for channel in (0, 1):
        for half in (early, late):
            assert half[rows.channel == channel].mean() == pytest.approx(0.45, abs=0.01)


def test_folding_the_field_gives_the_plain_ring_correlation():
    sim = simulate("sites", frames=500, field=5000, precision=20, stage=Stage())
    halves = [sim.locs.position[start::2] for start in (0, 1)]
    edges = 5.0 * np.arange(1025)
    a, b = (np.fft.fft2(np.histogram2d(*half.T, edges)[0]) for half in halves)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(1024, 5.0)] * 2))
    halves = [np.column_stack([half, np.ones(len(half))]) for half in halves]
    parts = [[half[(half[:, 0] < 2500) == left] for half in halves] for left in (True, False)]
    folded = ring_correlation(parts, 10.0)
    for q in (0.005, 0.012, 0.016, 0.02, 0.04):
        u, v = (spectrum[np.abs(frequency / q - 1) < 0.1] for spectrum in (a, b))
        plain = np.vdot(u, v).real / np.linalg.norm(u) / np.linalg.norm(v)
        assert np.interp(q, folded.frequency, folded.correlation) == pytest.approx(plain, abs=0.06)


@pytest.mark.parametrize(
    ("correlation", "crossing"),
    [
        ([1, 2 / 7, 0, 0, 0], 2.5),
        ([1, 0, 1, 2 / 7, 0], 4.5),  # the dip of a ring's spectrum
        ([1, 2 / 7, 0, -0.4, 0.3], 2.5),  # the rebound after a shift
        ([0.16, 0.15, 0.13, 0.13, 0.1], None),
        ([0, 0.1, 0, 0, 0], None),
        ([1, 1, 1, 1, 1], None),
    ],
)
def test_the_resolution_is_the_clear_crossing(correlation, crossing):
    curve = Curve(np.arange(1.0, 6), np.array(correlation, float))
    assert curve.resolution == (crossing and pytest.approx(1 / crossing))
