"""A column of times, with its unit, and one of blinks, in any text, Parquet or in-memory table."""

import minflux_samples
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import open_source
from undrift.tables import open_table

RUN = minflux_samples.run(60)
START = np.datetime64("2024-05-17T23:59:00", "us")
DATES = START + np.round(1e6 * RUN.time).astype("timedelta64[us]")
SINCE_1970 = START.astype(float) / 1e6 + RUN.time


def table(**columns):
    return pl.DataFrame({**columns, "x [nm]": RUN.position[:, 0], "y [nm]": RUN.position[:, 1]})


@pytest.fixture(params=["csv", "parquet", "polars", "pandas"])
def read(request, tmp_path):
    def read(frame, **options):
        if request.param in ("polars", "pandas"):
            return open_table(
                frame.to_pandas() if request.param == "pandas" else frame, options
            ).locs
        getattr(frame, f"write_{request.param}")(tmp_path / "table")
        return undrift.read(tmp_path / "table", **options)

    return read


def saved(folder, frame, **options):
    frame.write_csv(folder / "table.csv", **options)
    return folder / "table.csv"


@pytest.mark.parametrize(
    ("title", "seconds", "options"),
    [
        ("time [s]", 1, {}),
        ("Time (ms)", 1e-3, {"time_unit": "h"}),
        ("t [µs]", 1e-6, {}),
        ("time_ms", 1e-3, {}),
        ("Timestamp", 60, {"time_unit": "minutes"}),
        ("elapsed/min", 60, {"columns": {"time": "elapsed/min"}}),
        ("T0", 1e-9, {"columns": {"time": 1}, "time_unit": "ns"}),
    ],
)
def test_times_come_in_seconds(read, title, seconds, options):
    locs = read(table(**{title: RUN.time / seconds}, tid=RUN.visit), **options)
    assert locs.frame is None
    assert_allclose(locs.time, RUN.time)
    assert_array_equal(locs.blink, RUN.visit)


def test_beside_frames_a_time_and_a_blink_count_only_if_they_are_named(read):
    frame = table(frame=RUN.time.astype(int), **{"time [s]": RUN.time}, tid=RUN.visit)
    assert (read(frame).time, read(frame).blink) == (None, None)
    locs = read(frame, columns={"time": "time", "blink": "tid"})
    assert_array_equal(locs.frame, RUN.time.astype(int))
    assert_array_equal(locs.time, RUN.time)
    assert_array_equal(locs.blink, RUN.visit)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_count_from_1970(read, zone):
    frame = table(time=DATES)
    if zone:
        frame = frame.with_columns(
            pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        )
    assert_allclose(read(frame).time, SINCE_1970, rtol=0, atol=1e-5)


def test_durations_need_no_unit(tmp_path):
    table(time=DATES - START).write_parquet(tmp_path / "table")
    assert_allclose(undrift.read(tmp_path / "table").time, RUN.time, atol=1e-5)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ"])
def test_dates_stay_as_they_were_written(tmp_path, form):
    source = open_source(saved(tmp_path, table(time=DATES), datetime_format=form))
    assert_allclose(source.locs.time, SINCE_1970, rtol=0, atol=1e-5)
    source.write(tmp_path / "output", source.locs.position + 5)
    old, new = (pl.read_csv(path) for path in (source.path, tmp_path / "output"))
    assert new["time"].equals(old["time"])
    assert_allclose(new["x [nm]"], old["x [nm]"] + 5, atol=1e-4)


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y %H:%M:%S", "%y-%m-%d %H:%M:%S", "%M:%S%.3f", "%Y-%m-%d"]
)
def test_other_dates_are_refused_with_their_line(tmp_path, form):
    with pytest.raises(undrift.InputError, match=r"line 2 has .* seconds or a date such as"):
        undrift.read(saved(tmp_path, table(time=DATES), datetime_format=form))


@pytest.mark.parametrize(
    ("title", "message"),
    [
        ("time", "'time' states no unit.*--time-unit"),
        ("time [ticks]", "unknown unit 'ticks'"),
        ("t", "no frame column.*time="),
    ],
)
def test_a_file_s_unit_is_never_assumed(tmp_path, title, message):
    with pytest.raises(undrift.InputError, match=message):
        undrift.read(saved(tmp_path, table(**{title: RUN.time})))


def test_a_table_in_memory_is_in_seconds_and_not_in_metres():
    frame = pl.DataFrame({"time": RUN.time, "x": RUN.position[:, 0], "y": RUN.position[:, 1]})
    assert_array_equal(open_table(frame, {}).locs.time, RUN.time)
    with pytest.raises(undrift.InputError, match="state no unit"):
        open_table(frame.with_columns(pl.col("x", "y") * 1e-9), {})


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_time_that_is_not_finite_is_refused_with_its_place(read, value):
    time = np.where(np.arange(len(RUN.time)) == 6, value, RUN.time)
    with pytest.raises(undrift.InputError, match=r"the time in (line 8|row 7) is (missing|inf)"):
        read(table(time_s=time))


def test_a_clock_that_restarts_is_refused_unless_it_is_kept(read):
    joined = pl.concat([table(time_s=RUN.time), table(time_s=RUN.time + 0.4)[:60]])
    for options in ({}, {"join_runs": True}):
        with pytest.raises(undrift.InputError, match=r"clock restarts in (line 242|row 241)"):
            read(joined, **options)
    assert len(read(joined, keep_runs=True)) == 300


def test_rows_in_another_order_are_no_restart(read):
    frame = table(time_s=RUN.time, channel=RUN.visit // 10 % 2)
    for rows in (
        frame.sample(fraction=1, shuffle=True, seed=1),
        frame.reverse(),
        frame.sort("x [nm]"),
        frame.sort("channel", "time_s"),
    ):
        assert_array_equal(read(rows).time, rows["time_s"])


@pytest.mark.parametrize("lone", [None, -1])
def test_rows_without_a_label_are_blinks_of_their_own(read, lone):
    labels = pl.Series(RUN.visit).scatter([0, 5, 9], lone)
    blink = read(table(time_s=RUN.time, visit=labels)).blink
    assert len(np.unique(blink)) == 60 + 3
    assert blink[1] == blink[2] != blink[4]
