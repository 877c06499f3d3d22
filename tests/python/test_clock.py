"""Tables with times: MINFLUX's, which have no frames, and movies with pauses."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift import Drift, InputError, Jump, Localizations, Stage, simulate_minflux

DAY = 86_400
SMALL = {"seconds": 3600, "field": 2000, "per_second": 0.5}


@pytest.fixture(scope="module")
def run():
    return simulate_minflux(**SMALL)


@pytest.fixture(scope="module")
def drift(run):
    return undrift.estimate(run.locs)


@pytest.fixture(scope="module")
def movie():
    return undrift.simulate("sites", frames=1000, field=4000, per_frame=10, on_frames=2)


def is_honest(run, drift):
    return (run.axis_errors(drift) < 2 * np.array(drift.rms_stderr)).all()


def errors_of(drift, locs, truth):
    return np.std(locs.position - drift.apply(locs).position - truth, axis=0)


def test_a_run_is_followed_in_seconds(run, drift):
    assert (drift.verdict, drift.has_frames) == ("ok", False)
    assert (drift.times[0], drift.times[-1]) == (run.locs.time.min(), run.locs.time.max())
    assert drift.times.shape == drift.values.shape[:1] == drift.stderr.shape[:1]
    assert run.error(drift) < 0.6
    assert is_honest(run, drift)


def test_a_run_in_3d():
    run = simulate_minflux(precision=(2, 2, 3), **SMALL)
    drift = undrift.estimate(run.locs)
    assert (drift.verdict, drift.dims) == ("ok", 3)
    assert run.axis_errors(drift).max() < 0.9


@pytest.mark.parametrize("method", ["basdi", "correlation"])
def test_the_other_methods_take_times(run, method):
    drift = undrift.estimate(run.locs, method)
    assert drift.verdict == "ok"
    assert run.error(drift) < 1.2


def test_the_order_and_the_start_of_the_clock_change_nothing(run, drift):
    order = np.random.default_rng(0).permutation(len(run.locs))
    assert_array_equal(undrift.estimate(run.locs._take(order)).values, drift.values)
    unix = undrift.estimate(replace(run.locs, time=run.locs.time + 1.7e9))
    assert_allclose(unix.at(drift.times + 1.7e9), drift.values, atol=0.05)


def test_dates_and_durations_are_seconds(run, drift):
    elapsed = (run.locs.time * 1e6).astype("timedelta64[us]")
    assert_allclose(replace(run.locs, time=elapsed).time, run.locs.time, atol=1e-6)
    dates = replace(run.locs, time=np.datetime64("1970-01-02") + elapsed)
    assert_allclose(dates.time, run.locs.time + DAY, atol=1e-6)


def test_copies_of_a_visit_add_no_certainty(run, drift):
    locs = run.locs._take(np.repeat(np.arange(len(run.locs)), 5))
    assert_allclose(undrift.estimate(locs).rms_stderr, drift.rms_stderr, rtol=0.2)


@pytest.mark.parametrize("scatter", [0, 0.2])
def test_a_small_scatter_is_not_taken_for_the_precision(scatter):
    run = simulate_minflux(scatter=scatter, **SMALL)
    drift = undrift.estimate(run.locs)
    assert drift.verdict == "ok"
    assert 1.5 < drift.precision[0] < 3
    assert not drift.left_out.travelling


@pytest.mark.parametrize("labels", [None, "reused", "text"])
def test_visits_are_found_whatever_their_labels(run, drift, labels):
    blink = {"reused": run.locs.blink % 500, "text": run.locs.blink.astype(str)}.get(labels)
    found = undrift.estimate(replace(run.locs, blink=blink))
    assert_allclose(found.rms_stderr, drift.rms_stderr, rtol=0.2)
    assert undrift.rise(found, drift).max() < 0.3


@pytest.mark.parametrize("pause", [3600, 3 * DAY, 1000 * DAY])
def test_a_pause_costs_few_rows_and_has_wide_error_bars(run, drift, pause):
    late = run.locs.blink > 900
    time = run.locs.time + pause * late
    truth = run.drift.at(run.locs.time) + np.outer(late, [60, -25])
    position = run.locs.position + np.outer(late, [60, -25])
    locs = replace(run.locs, time=time, position=position)
    found = undrift.estimate(locs)
    assert found.verdict == "ok"
    assert len(found.times) < 1.2 * len(drift.times)
    assert errors_of(found, locs, truth).max() < 0.8
    middle = np.abs(found.times - (time[late].min() - pause / 2)).argmin()
    assert found.stderr[middle, 0] > 0.01 * np.sqrt(pause)


def test_a_jump_has_a_time():
    run = simulate_minflux(stage=Stage(walk=0.05, jumps=[(2000, (40, 0))]), **SMALL)
    drift = undrift.estimate(run.locs)
    (jump,) = drift.jumps
    assert jump.time == pytest.approx(2000, abs=15)
    assert jump.size[0] == pytest.approx(40, abs=4)
    assert any(
        reason.startswith("The sample jumped at") and " s;" in reason for reason in drift.reasons
    )
    kept = drift.apply(run.locs, drop_near_jumps=60)
    assert len(kept) == np.count_nonzero(np.abs(run.locs.time - jump.time) > 60)


@pytest.mark.parametrize("motion", [{}, {"diffusion": 0, "velocity": (4, 0)}])
@pytest.mark.parametrize("labelled", [True, False])
def test_tracking_is_not_read_as_drift(motion, labelled):
    run = simulate_minflux(
        "uniform", travelling=1, rows_per_visit=60, stage=Stage(), **motion, **SMALL
    )
    drift = undrift.estimate(run.locs if labelled else replace(run.locs, blink=None))
    assert drift.verdict == "unreliable"
    assert "tracking" in drift.reasons[0]
    assert drift.left_out.travelling > 0.8 * len(run.locs)


def test_molecules_at_rest_show_the_drift_among_travelling_ones():
    run = simulate_minflux(travelling=0.5, rows_per_visit=30, velocity=(5, 0), **SMALL)
    drift = undrift.estimate(run.locs)
    assert drift.verdict == "ok"
    assert run.error(drift) < 0.9
    assert is_honest(run, drift)
    assert any("travel" in reason for reason in drift.reasons)


def test_a_steady_clock_changes_nothing_in_a_movie(movie):
    plain = undrift.estimate(movie.locs)
    for time in (0.03 * movie.locs.frame, np.floor(0.03 * movie.locs.frame)):
        timed = undrift.estimate(replace(movie.locs, time=time))
        assert_array_equal(timed.frames, plain.frames)
        assert_array_equal(timed.values, plain.values)
        assert_allclose(timed.times, 0.03 * timed.frames, atol=0.05)


def test_a_camera_with_only_times_keeps_its_frames(movie):
    locs = Localizations(
        None, movie.locs.position, movie.locs.precision, time=0.03 * movie.locs.frame
    )
    assert_allclose(undrift.estimate(locs).values, undrift.estimate(movie.locs).values, atol=1e-6)


def test_a_camera_with_blink_labels_keeps_every_frame(movie):
    labelled = undrift.estimate(replace(movie.locs, blink=movie.molecule))
    assert movie.error(labelled) < 1.05 * movie.error(undrift.estimate(movie.locs))


@pytest.mark.parametrize("method", ["auto", "basdi", "correlation"])
def test_the_stage_moves_on_while_a_movie_pauses(method):
    frames = np.arange(2000)
    times = 0.1 * frames + 100 * (frames // 100)
    steps = np.random.default_rng(0).normal(0, 0.4, (2000, 2))
    truth = np.cumsum(steps * np.sqrt(np.diff(times, prepend=0))[:, None], axis=0)
    movie = undrift.simulate(
        "sites", frames=2000, field=4000, per_frame=10, precision=6, stage=truth
    )
    timed = undrift.estimate(replace(movie.locs, time=times[movie.locs.frame]), method)
    assert_array_equal(timed.frames, frames)
    assert_allclose(timed.times, times, atol=1e-6)
    gain = 0.85 if method == "auto" else 1.1
    assert movie.error(timed) < gain * movie.error(undrift.estimate(movie.locs, method))


def paused(**settings):
    movie = undrift.simulate("pores", frames=2000, field=6000, **settings)
    frame = movie.locs.frame
    return movie, undrift.estimate(replace(movie.locs, time=0.1 * frame + 15 * (frame >= 500)))


def test_a_jump_after_a_pause_has_its_frame_and_its_time():
    _, drift = paused(stage=Stage(walk=0.05, jumps=[(1500, (80, 0))]))
    assert [(jump.frame, round(jump.time, 2)) for jump in drift.jumps] == [(1500, 164.95)]
    assert "The sample jumped at frame 1500; the trace follows that." in drift.reasons


def test_a_deformation_is_in_the_frames_of_a_paused_movie():
    movie, drift = paused(warp=undrift.Warp(turn=0.5))
    assert drift.model == "similarity"
    assert movie.error(drift) < 0.8


def test_a_filtered_trace_covers_every_row(run):
    drift = undrift.estimate(run.locs, where="time > 100 AND time < 3500")
    assert (drift.times[0], drift.times[-1]) == (run.locs.time.min(), run.locs.time.max())
    assert len(drift.apply(run.locs)) == len(run.locs)


def test_apply_interpolates_and_steps_at_a_jump():
    times, values = [10, 20, 40, 50], [[0, 0], [1, -2], [9, 0], [10, 0]]
    time = np.array([5, 15, 29, 31, 45, 55])
    locs = Localizations(None, np.zeros((6, 2)), time=time)
    smooth = Drift(None, values[::-1], times=times[::-1])
    slow = np.column_stack([np.interp(time, times, axis) for axis in np.transpose(values)])
    assert_allclose(-smooth.apply(locs).position, slow)
    assert_allclose(smooth.at(time), slow)
    stepped = replace(smooth, jumps=[Jump(2, (8, 2))])
    assert stepped.jumps[0].time == 30
    assert_allclose(-stepped.apply(locs).position[:, 0], [0, 0.5, 1, 9, 9.5, 10])


def test_a_trace_with_both_goes_on_frames_or_on_times():
    both = Drift([1, 3], [[0, 0], [4, 0]], times=[10, 30])
    assert_array_equal(both.times, [10, 20, 30])
    assert both.apply(Localizations([2], [[0, 0]], time=[30])).position[0, 0] == -2
    assert both.apply(Localizations(None, [[0, 0]], time=[25])).position[0, 0] == -3


def test_a_trace_goes_only_on_its_own_kind_of_clock(run, drift, movie, tmp_path):
    with pytest.raises(InputError, match="in seconds, and the table has frames but no time"):
        drift.apply(movie.locs)
    with pytest.raises(InputError, match="in frames, and the table has times but no frames"):
        movie.drift.apply(run.locs)
    with pytest.raises(InputError, match="is it the drift of this acquisition"):
        drift.apply(replace(run.locs, time=2 * run.locs.time))
    with pytest.raises(InputError, match="in seconds, and Picasso's format holds frames"):
        drift.save(tmp_path / "drift.txt", "picasso", pixel_size=100)
    with pytest.raises(InputError, match="one trace is in frames and the other in seconds"):
        undrift.rise(drift, movie.drift)


def test_rows_are_not_corrected_twice(run, drift):
    once = drift.apply(run.locs)
    bare = Localizations(None, once.position, time=once.time.round(4))._take(slice(5, None))
    with pytest.raises(InputError, match="corrected by this trace already"):
        drift.apply(bare)


@pytest.mark.parametrize("frames", [False, True])
def test_the_drift_file_keeps_the_clock(run, drift, movie, frames, tmp_path):
    locs = replace(movie.locs, time=0.03 * movie.locs.frame) if frames else run.locs
    drift = undrift.estimate(locs) if frames else replace(drift, jumps=[Jump(7, (1.0, 2.0))])
    drift.save(path := tmp_path / "drift.csv")
    text = path.read_text()
    assert text.startswith("# undrift_drift_file,2\n")
    assert f"\n{'frame,' * frames}time_s,drift_x_nm," in text
    for copy in (Drift.load(path), pickle.loads(pickle.dumps(drift))):
        for name in ("has_frames", "jumps", "left_out", "origin"):
            assert getattr(copy, name) == getattr(drift, name)
        assert_array_equal(copy.times, drift.times)
        assert_array_equal(copy.apply(locs).position, drift.apply(locs).position)
    path.write_text(text.replace("time_s", "other"))
    with pytest.raises(InputError, match="one column named time_s"):
        Drift.load(path)


def test_a_trace_in_frames_has_nothing_of_the_clock_in_its_file(tmp_path):
    Drift([0, 1], [[0, 0], [5, 0]], jumps=[Jump(1, (5, 0))]).save(path := tmp_path / "drift.csv")
    text = path.read_text()
    assert text.startswith("# undrift_drift_file,1\n")
    assert "time" not in text
    assert "travelling" not in text


def test_a_bare_table_of_seconds_is_a_trace(tmp_path):
    (path := tmp_path / "beads.csv").write_text("time_s,drift_x_nm,drift_y_nm\n0,0,0\n600,3,6\n")
    assert_allclose(Drift.load(path).at([200]), [[1, 2]])


def with_time(locs, row, value):
    time = locs.time.copy()
    time[row] = value
    return replace(locs, time=time)


@pytest.mark.parametrize(
    ("row", "value", "message"),
    [
        (7, np.nan, "row 7 .* has the time nan"),
        (7, np.inf, "row 7 .* has the time inf"),
        (7, 1.7e9, "row 7 .* 1700000000 s, far beyond .* stray"),
        (slice(None), 45_000, "every localization has the time 45000 s"),
    ],
)
def test_bad_times_are_refused_by_name(run, row, value, message):
    with pytest.raises(InputError, match=message):
        undrift.estimate(with_time(run.locs, row, value))


def test_a_row_without_a_position_needs_no_time(run, drift):
    position = run.locs.position.copy()
    position[0] = np.nan
    locs = with_time(replace(run.locs, position=position), 0, np.nan)
    found = undrift.estimate(locs)
    assert found.left_out.bad_position == 1
    assert np.isfinite(found.apply(locs).position[1:]).all()
    with pytest.raises(InputError, match=r"row 9 .* has the time nan"):
        drift.apply(with_time(run.locs, 9, np.nan))


def test_a_clock_that_restarts_is_refused(run, movie):
    with pytest.raises(InputError, match="the clock restarts at row"):
        undrift.estimate(replace(run.locs, time=run.locs.time % 1800))
    with pytest.raises(InputError, match="the clock restarts at frame 600"):
        undrift.estimate(replace(movie.locs, time=movie.locs.frame % 600))
    with pytest.raises(InputError, match="If the frames restart while the clock runs on"):
        undrift.estimate(replace(movie.locs, frame=movie.locs.frame % 500, time=movie.locs.frame))


def test_parts_of_the_field_one_after_another_are_no_restart(run, drift):
    order = np.argsort(run.locs.position[:, 0] > 1000, kind="stable")
    assert_array_equal(undrift.estimate(run.locs._take(order)).values, drift.values)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Localizations(None, [[0, 0]]), "need a frame or a time"),
        (lambda: Localizations(None, [[0, 0]], time=["2024-05-01"]), "dates as datetime64"),
        (lambda: Localizations([1], [[0, 0]], time=[1, 2]), "time has shape"),
        (lambda: Localizations([1], [[0, 0]], blink=[1, 2]), "blink has shape"),
        (lambda: Drift(None, [[0, 0]]), "needs frames, or times"),
        (lambda: Drift(None, [[0, 0]] * 2, times=[1, 1]), "must ascend"),
        (lambda: Drift([1, 2], [[0, 0]] * 2, times=[2, 1]), "must ascend"),
        (lambda: Drift(None, [[0, 0]], times=[np.nan]), "must be finite"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(InputError, match=message):
        make()


def halves_of(run, by):
    return [run.locs._take(by), run.locs._take(~by)]


def test_runs_are_aligned_in_their_own_seconds(tmp_path):
    run = simulate_minflux(**SMALL | {"seconds": 7200})
    first, second = halves_of(run, run.locs.blink < 1700)
    moved = replace(second, time=second.time - 3000, position=np.add(second.position, (300, -200)))
    drifts = undrift.align([first, moved])
    assert [drift.verdict for drift in drifts] == ["ok", "ok"]
    assert drifts[1].times[0] == moved.time.min()
    errors = [
        drift.apply(table).position - raw.position + run.drift.at(raw.time)
        for drift, table, raw in zip(drifts, (first, moved), (first, second), strict=True)
    ]
    assert np.std(np.concatenate(errors), axis=0).max() < 0.7
    undrift.write_alignment_report(path := tmp_path / "all.svg", [first, moved], drifts)
    assert "time (s), counted on through the files" in path.read_text()


def test_runs_that_were_imaged_together_share_a_trace(run):
    tables = halves_of(run, run.locs.position[:, 0] < 1000)
    drifts = undrift.align(tables, tie="together")
    assert [tie.kind for tie in drifts[1].ties] == ["together"]
    assert undrift.rise(*drifts).max() < 0.05
    assert run.error(drifts[1]) < 0.7


def test_the_report_is_in_seconds(run, drift, tmp_path):
    undrift.write_report(path := tmp_path / "report.svg", run.locs, drift, vendor=run.drift)
    text = path.read_text()
    assert "time (s)" in text
    assert "frame" not in text
    resolution = undrift.held_out_resolution(run.locs, drift)
    assert resolution.after < resolution.before


def test_a_restart_that_the_reader_keeps_is_not_refused(run, drift):
    import polars as pl

    locs = run.locs._take(np.argsort(run.locs.blink % 2, kind="stable"))
    table = pl.DataFrame({"time": locs.time, "blink": locs.blink})
    table = table.with_columns(x=locs.position[:, 0], y=locs.position[:, 1])
    with pytest.raises(InputError, match="the clock restarts"):
        undrift.estimate(table)
    assert_array_equal(undrift.estimate(table, keep_runs=True).values, drift.values)


def test_layers_in_z_are_not_taken_for_a_poor_precision():
    run = simulate_minflux(precision=(2.5, 2.5, 3), field=1500, per_second=0.1, seed=1)
    drift = undrift.estimate(run.locs)
    assert drift.precision[2] < 6
    assert run.axis_errors(drift)[2] < 1
