"""BaSDI as users meet it."""

import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import undrift
from undrift import Basdi, InputError, Localizations, Round, Stage, estimate, simulate


@pytest.fixture(scope="module")
def movie():
    return simulate("sites", frames=600, field=4000, per_frame=12, stage=Stage(settle=90, walk=0.5))


@pytest.fixture(scope="module")
def drift(movie):
    return estimate(movie.locs, "basdi")


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_it_finds_the_drift_and_says_why_it_stopped(movie, drift):
    assert (drift.method, drift.verdict) == ("basdi", "ok")
    assert movie.error(drift) < 1.5
    assert 0.4 < movie.error(drift) / rms(drift.stderr) < 1.5
    assert [done.stop for done in drift.details.rounds] == ["converged"] * 2
    assert drift.details.theta is None


def test_the_chosen_settings_are_saved_and_can_be_given_back(movie, drift, tmp_path):
    assert None not in drift.settings.values()
    drift.save(tmp_path / "drift.csv")
    used = dict(undrift.Drift.load(tmp_path / "drift.csv").settings)
    used["schedule"] = [Round(**item) for item in used["schedule"]]
    again = estimate(movie.locs, Basdi(**used))
    assert again.settings["step_size"] == pytest.approx(drift.settings["step_size"])
    assert undrift.rise(drift, again).max() < 0.3


@pytest.mark.parametrize("walk", [1, 4])
def test_the_step_size_is_learned(walk):
    shaken = simulate("sites", frames=600, per_frame=40, density=4, stage=Stage(walk=walk))
    assert 0.6 < estimate(shaken.locs, "basdi").settings["step_size"] / walk < 1.7


def test_a_schedule_of_ones_own_is_run_as_given(movie):
    found = estimate(movie.locs, Basdi(schedule=[40, Round(15, iterations=3, tolerance=0)]))
    first, last = found.details.rounds
    assert (first.round, first.stop) == (Round(40), "converged")
    assert (len(last.log_likelihood), last.stop) == (3, "iteration limit")
    assert "without converging" in found.reasons[-1]


def test_the_papers_own_form_corrects_its_blocks():
    blocks = simulate("blocks", frames=1000, field=5000, per_frame=50, stage=Stage(walk=4))
    paper = Basdi(pixel_size=10, step_size=3.2, binning=1, leave_out=False, flatten=False)
    assert blocks.error(estimate(blocks.locs, paper)) < 12


def test_binned_frames_each_get_a_value():
    ramp = simulate("sites", frames=1000, field=4000, stage=Stage(ramp=(100, -50)))
    found = estimate(ramp.locs, Basdi(binning=50))
    assert len(found.values) == 1000
    assert (np.diff(found.values[25:-25, 0]) > 0).all()
    assert ramp.error(found) < 1


def test_drift_far_beyond_the_range_is_followed():
    stage = Stage(ramp=(1500, 400), jumps=[(703, (300, -200))])
    far = simulate("sites", frames=1500, stage=stage)
    found = estimate(far.locs, Basdi(range=30))
    assert (found.verdict, found.settings["range"]) == ("ok", 30)
    assert far.error(found) < 3
    assert [jump.frame for jump in found.jumps] == [703]


def test_a_window_that_is_too_small_grows_or_is_reported():
    shaky = simulate("sites", frames=300, per_frame=40, density=4, stage=Stage(jitter=25))
    grown = estimate(shaky.locs, Basdi(pixel_size=4, schedule=[10]))
    assert shaky.error(grown) < 4
    held = estimate(shaky.locs, Basdi(pixel_size=4, range=8, schedule=[Round(10, iterations=1)]))
    assert "larger range" in held.reasons[-1]


def test_a_3d_table_gets_a_z_trace():
    stage = Stage(settle=(60, -40, 150))
    pores = simulate("pores", frames=1000, field=4000, precision=(6, 6, 15), stage=stage)
    found = estimate(pores.locs, "basdi")
    assert found.verdict == "ok"
    assert (pores.axis_errors(found) < (1, 1, 4)).all()


@pytest.mark.parametrize("zero", ["first", "last"])
def test_theta_lies_where_the_corrected_localizations_do(zero):
    two = simulate("sites", frames=500, field=(4000, 2000), density=20, channels=2)
    found = estimate(two.locs, Basdi(pixel_size=10, leave_out=False, keep_image=True), zero=zero)
    assert found.details.theta.sum() == pytest.approx(1)
    for channel, image in enumerate(found.details.theta):
        own = found.apply(two.locs).position[two.locs.channel == channel]
        x, y = (np.arange(size) + 0.5 for size in image.shape[::-1])
        centre = np.array([image.sum(axis=0) @ x, image.sum(axis=1) @ y]) / image.sum()
        np.testing.assert_allclose(found.details.corner + 10 * centre, own.mean(axis=0), atol=3)


def test_a_hundred_thousand_frames_do_not_underflow():
    long = simulate("sites", frames=100_000, field=2000, per_frame=0.5, stage=Stage(settle=60))
    found = estimate(long.locs, Basdi(binning=1, step_size=0.1, schedule=[Round(14, iterations=1)]))
    assert np.isfinite(found.details.rounds[0].log_likelihood).all()
    assert long.error(found) < 2


def test_ten_thousand_localizations_a_frame_do_not_underflow():
    dense = simulate("sites", frames=12, density=20, per_frame=10_000, stage=Stage(walk=8))
    found = estimate(dense.locs, Basdi(schedule=[14]))
    assert np.isfinite(found.details.rounds[0].log_likelihood).all()
    assert dense.error(found) < 1


def test_any_number_of_threads_gives_the_same_result():
    pores = simulate("pores", frames=300, field=3000, precision=(6, 6, 15), on_frames=2)
    one, *others = (estimate(pores.locs, Basdi(keep_image=True), threads=n) for n in (1, 2, 5))
    for other in others:
        np.testing.assert_array_equal(other.values, one.values)
        np.testing.assert_array_equal(other.stderr, one.stderr)
        np.testing.assert_array_equal(other.details.theta, one.details.theta)


@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_row_order_leaves_the_trace_as_it_was(movie, drift, seed):
    order = np.random.default_rng(seed).permutation(len(movie.locs))
    locs = movie.locs
    shuffled = Localizations(locs.frame[order], locs.position[order], locs.precision[order])
    np.testing.assert_allclose(estimate(shuffled, "basdi").values, drift.values, atol=1e-3)


@settings(max_examples=6)
@given(offset=st.tuples(*[st.floats(-1e6, 1e6)] * 2), unit=st.floats(0.5, 2))
def test_a_translation_and_a_change_of_unit_leave_the_trace_as_it_was(movie, drift, offset, unit):
    locs = movie.locs
    moved = Localizations(locs.frame, unit * locs.position + offset, unit * locs.precision)
    # Rounding takes a few localizations to the next pixel.
    change = estimate(moved, "basdi").values / unit - drift.values
    assert rms((change - np.median(change, axis=0)) / drift.stderr) < 0.2


@pytest.fixture
def ctrl_c():
    """A shell's background jobs start with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_progress_runs_through_the_rounds_and_ctrl_c_stops_them(movie, ctrl_c):
    shares = []

    def note(stage, done):
        shares.extend([done] * ("rounds" in stage))

    estimate(movie.locs, "basdi", progress=note)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    def interrupt(stage, done):
        if "rounds" in stage and done > 0:
            signal.raise_signal(signal.SIGINT)

    endless = Basdi(schedule=[Round(15, iterations=10**9, tolerance=0)])
    with pytest.raises(KeyboardInterrupt):
        estimate(movie.locs, endless, progress=interrupt)


@pytest.mark.parametrize(("rows", "frames"), [(1, 1), (2, 2), (50, 1), (2000, 200)])
@pytest.mark.parametrize("dims", [2, 3])
def test_data_without_structure_are_unreliable(rows, frames, dims):
    position = np.random.default_rng(0).uniform(0, 3000, (rows, dims))
    found = estimate(Localizations(np.arange(rows) % frames, position, 10), "basdi")
    assert found.verdict == "unreliable"
    assert np.isfinite(found.values).all()


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (Basdi(pixel_size=0), "pixel_size is 0"),
        (Basdi(pixel_size="fine"), "pixel_size is 'fine'"),
        (Basdi(pixel_size=0.05), "larger pixel_size"),
        (Basdi(pixel_size=5, range=5000), "range is 5000"),
        (Basdi(step_size=np.nan), "step_size is nan"),
        (Basdi(creep=1), "creep is 1"),
        (Basdi(binning=0), "binning is 0"),
        (Basdi(binning=2.5), "binning is 2.5"),
        (Basdi(schedule=[]), "at least one round"),
        (Basdi(schedule=20), "at least one round"),
        (Basdi(schedule=[-1]), "smoothing is -1"),
        (Basdi(schedule=[Round(10, iterations=0)]), "iterations is 0"),
        (Basdi(pixel_size=0.1, schedule=[1], range=1, keep_image=True), "can be kept"),
    ],
)
def test_bad_settings_are_named(movie, method, words):
    with pytest.raises(InputError, match=words):
        estimate(movie.locs, method)
