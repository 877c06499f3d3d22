"""Some rows inform the trace, and all are corrected."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from workflow_files import Known, write_picasso

import undrift
from undrift import InputError
from undrift.cli import main


@pytest.fixture(scope="module")
def truth():
    stage = undrift.Stage(settle=(150, -90), bend=20, walk=0.2)
    return undrift.simulate("sites", frames=2000, field=5000, stage=stage, seed=4)


@pytest.fixture(scope="module")
def table(truth):
    """Every third row is a wide fit that does not move with the sample."""
    wide = np.arange(len(truth.locs)) % 3 == 0
    x, y = (truth.locs.position - wide[:, None] * truth.drift.at(truth.locs.frame)).T
    sigma = np.where(wide, 400, 150.5)
    sigma[3::30] = np.nan
    columns = {"frame": truth.locs.frame, "x [nm]": x, "y [nm]": y, "sigma [nm]": sigma}
    return pl.DataFrame(columns | {"Fit Kind": np.where(wide, "wide", "good"), "fine": ~wide})


@pytest.mark.parametrize("kind", ["csv", "parquet", "polars", "pandas"])
def test_every_way_to_say_it_gives_the_trace_of_those_rows(table, kind, tmp_path):
    expected = undrift.estimate(table.filter("fine"))
    data = table.to_pandas() if kind == "pandas" else table
    if kind in ("csv", "parquet"):
        getattr(table, f"write_{kind}")(data := tmp_path / "table")
    texts = "sigma < 200", '"sigma [nm]" < 200 AND frame >= 0', "fit_kind = 'good'", "fine"
    for where in (*texts, pl.col("sigma [nm]").is_between(100, 200), table["fine"].to_numpy()):
        drift = undrift.estimate(data, where=where)
        assert_allclose(drift.values, expected.values, atol=1e-6)
        assert drift.left_out.excluded == (~table["fine"]).sum()


def test_the_command_corrects_the_rows_that_it_filtered_out(table, truth, tmp_path, capsys):
    table.write_csv(path := tmp_path / "a.csv")
    line = ["correct", str(path), "--no-report", "--where"]
    assert main([*line, "sigma < 200"]) == 0
    assert "rows were filtered out" in capsys.readouterr().out
    drift = undrift.Drift.load(tmp_path / "a_drift.csv")
    assert truth.error(drift) < 3
    assert drift.settings["where"] == "sigma < 200"
    moved = undrift.read(path).position - undrift.read(tmp_path / "a_undrifted.csv").position
    assert_allclose(moved, drift.at(truth.locs.frame), atol=1e-3)
    assert main([*line, "sigma < 200"]) == 0
    assert main([*line, "sigma < 300"]) == 2


@pytest.mark.parametrize("where", ["frame >= 200", "frame NOT BETWEEN 800 AND 1100"])
def test_frames_outside_the_filter_have_error_bars_that_hold(truth, where):
    drift = undrift.estimate(truth.locs, where=where)
    assert_array_equal(drift.frames, truth.drift.frames)
    inside = pl.DataFrame({"frame": drift.frames}).select(pl.sql_expr(where)).to_series().to_numpy()
    error = drift.values - truth.drift.values
    error -= error[inside].mean(axis=0)
    assert (np.abs(error) < 4 * drift.stderr)[~inside].all()
    assert drift.stderr[~inside].mean() > 2 * drift.stderr[inside].mean()
    over_all_rows = np.sqrt(np.mean(drift.stderr[truth.locs.frame] ** 2, axis=0))
    assert_allclose(drift.rms_stderr, over_all_rows)
    assert f"{drift.quoted_error}" in drift.reasons[-1]


def test_a_trace_that_is_mostly_guessed_is_unreliable(truth):
    drift = undrift.estimate(truth.locs, where="frame < 300")
    assert drift.verdict == "unreliable"
    assert "filter" in drift.reasons[0]


def test_any_column_of_picassos_serves(tmp_path):
    drift = undrift.estimate(write_picasso(tmp_path / "a.hdf5", z=True), Known(0), where="z > 0")
    assert drift.left_out.excluded == 60


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("photons > 5", "no such column among 'frame'"),
        ("sigma [nm] < 200", "double quotes"),
        ("sigma <", "unable to parse|parser error"),
        ("sigma < 200 nm", "stray word"),
        ("100 < sigma < 200", "join conditions by AND"),
        ("frame > 5 & frame < 90", "AND"),
        ("sigma", "not true or false"),
        ("1 < 2", "names no column"),
        ("fit_kind > 3", "cannot compare"),
        ("sigma < 0", "no row passes"),
        ([True, False], "booleans"),
    ],
)
def test_a_faulty_filter_names_its_fault(table, where, cause):
    with pytest.raises(InputError, match=cause):
        undrift.estimate(table, where=where)
