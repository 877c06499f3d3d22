import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from workflow_files import FRAMES, Known, movie, true_drift, write_picasso

import undrift
from undrift import Drift, InputError, Jump, Localizations


def test_a_trace_from_arrays_is_trusted_sorted_and_filled_in():
    drift = Drift([14.0, 10.0], [[4, -8], [0, 0]])
    assert drift.verdict == "ok"
    assert_array_equal(drift.frames, [10, 11, 12, 13, 14])
    assert_array_equal(drift.at([0, 11, 99]), [[0, 0], [1, -2], [4, -8]])
    assert_array_equal(Drift([7], [[1, 2, 3]]).at([0, 7]), [[1, 2, 3]] * 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], np.empty((0, 2))), "one frame or more"),
        (([0, 1], [[0, 0]]), "values has shape"),
        (([0], [[0, 0, 0, 0]]), "values has shape"),
        (([0, 0.5], np.zeros((2, 2))), "whole numbers"),
        (([3, 3], np.zeros((2, 2))), "frame 3 has more than one"),
        (([0, 1], [[0, 0], [np.nan, 0]]), "not finite at frame 1"),
        (([0, 4e9], np.zeros((2, 2))), "at most"),
        (([0], [[0, 0]], [[1, -1]]), "negative"),
        (([0], [["a", "b"]]), "numbers"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Drift(*arguments)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))]
)
def test_a_drift_cannot_be_changed(clone):
    values = np.ones((2, 2))
    drift = clone(Drift([0, 1], values, settings={"size": 1}))
    values[:] = 5
    assert_array_equal(drift.values, 1)
    with pytest.raises(ValueError, match="read-only"):
        drift.values[0] = 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        drift.verdict = "unreliable"
    with pytest.raises(TypeError):
        drift.settings["size"] = 2


@pytest.mark.parametrize("trace_base", [0, 1])
@pytest.mark.parametrize("table_base", [0, 1])
def test_a_trace_lands_on_the_same_frames_however_they_are_counted(trace_base, table_base):
    frame, true, seen = movie()
    locs = Localizations(frame + table_base, seen, frame_base=table_base)
    assert_allclose(true_drift(trace_base).apply(locs).position, true)


def test_a_trace_from_arrays_is_matched_by_number():
    locs = Localizations([1, 2], np.zeros((2, 3)), frame_base=1)
    corrected = Drift([0, 1, 2], [[0, 0], [1, 1], [2, 2]]).apply(locs)
    assert_array_equal(corrected.position, [[-1, -1, 0], [-2, -2, 0]])


def test_the_ends_are_held_for_a_hundred_frames():
    drift = Drift([500, 501], [[1, 1], [2, 2]])
    held = drift.apply(Localizations([400, 601], np.zeros((2, 2))))
    assert_array_equal(held.position[:, 0], [-1, -2])
    for frame in (399, 602):
        with pytest.raises(InputError, match=f"frame {frame}"):
            drift.apply(Localizations([frame], [[0, 0]]))


def test_frames_near_jumps_are_dropped_on_request():
    frame, true, seen = movie()
    locs = Localizations(frame.astype("u4"), seen, 5, frame % 2, frame_base=0)
    drift = true_drift(1, jumps=[Jump(f, (9.0, 0.0)) for f in (21, 2, 23)])
    kept = drift.apply(locs, drop_near_jumps=2)
    wanted = ~np.isin(frame, [0, 1, 2, *range(18, 24)])
    assert_allclose(kept.position, true[wanted])
    assert_array_equal(kept.channel, frame[wanted] % 2)
    assert len(drift.apply(locs)) == len(locs)
    with pytest.raises(InputError, match="drop_near_jumps"):
        drift.apply(locs, drop_near_jumps=-1)


def test_the_notebook_summary_keeps_text_as_text():
    drift = true_drift(verdict="unreliable", reasons=["a <b> c"])
    assert "a &lt;b&gt; c" in drift._repr_html_()
    assert f"unreliable, by external; frames 0 to {FRAMES - 1}; range 78.0, 39.0 nm" in repr(drift)


def test_an_estimate_from_a_path_knows_how_the_file_counts(tmp_path):
    drift = undrift.estimate(write_picasso(tmp_path / "a.hdf5"), Known(0), zero="mean")
    assert drift.frame_base == 0
    assert drift.settings == {"zero": "mean"}


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"zero": "middle"}, "zero is"),
        ({"threads": -1}, "threads is"),
        ({"threads": 1.5}, "threads is"),
        ({"exclude": (0, 0, 1, 1)}, "each region"),
        ({"exclude": [(5, 0, 1, 1)]}, "each region"),
        ({"method": "aim"}, "unknown method"),
        ({"pixel_size": 130}, "in nm"),
    ],
)
def test_bad_options_are_refused(option, cause):
    frame, _, seen = movie()
    with pytest.raises(InputError, match=cause):
        undrift.estimate(Localizations(frame, seen), **option)


@pytest.mark.parametrize(
    ("fields", "quoted"),
    [
        ({"precision": (10, 10, 40)}, "1.5 nm in y"),
        ({"precision": (10, 10, 10)}, "3.14 nm in z"),
        ({"precision": (10, 10, 10), "blind_z": True}, "1.5 nm in y"),
        ({}, "3.14 nm in z"),
        ({"verdict": "unreliable"}, "None"),
    ],
)
def test_the_quoted_error_is_that_of_the_worst_axis_for_its_precision(fields, quoted):
    drift = undrift.Drift([0], [[0, 0, 0]], rms_stderr=(1, 1.5, 3.14159), **fields)
    assert str(drift.quoted_error) == quoted


def test_a_trace_is_a_table_in_pandas_and_in_polars():
    drift = true_drift(1)
    for table in (drift.to_pandas(), drift.to_polars()):
        assert list(table.columns) == [
            "frame",
            "drift_x_nm",
            "drift_y_nm",
            "stderr_x_nm",
            "stderr_y_nm",
        ]
        assert_allclose(table.to_numpy(), np.c_[drift.frames, drift.values, drift.stderr])


def test_a_trace_is_drawn_on_the_users_axes():
    from matplotlib.figure import Figure

    figure = Figure()
    ax = figure.subplots()
    assert true_drift().plot(ax=ax) is figure
    assert [line.get_ydata()[-1] for line in ax.lines] == [78, -39]
