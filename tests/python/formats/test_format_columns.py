"""Units, columns that the user names, and frame counters."""

from dataclasses import replace

import format_samples as samples
import numpy as np
import polars as pl
import pytest
import scipy.io
from format_samples import PIXEL, ROWS, TRUTH
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import ReadOptions, open_source


def saved(folder, columns, kind="csv"):
    getattr(pl.DataFrame(columns), f"write_{kind}")(folder / "table")
    return folder / "table"


def plain(**more):
    return {"frame": TRUTH.frame, **samples.named("{} [nm]", TRUTH.position, "xy"), **more}


@pytest.mark.parametrize(
    ("lateral", "axial"), [("px", "nm"), ("px", "um"), ("µm", "μm"), ("Microns", "pixel")]
)
def test_units_are_converted_on_the_way_in_and_out(lateral, axial, tmp_path):
    scale = [{"p": PIXEL, "n": 1}.get(unit[0], 1000) for unit in (lateral, lateral, axial)]
    titles = [f"x [{lateral}]", f"y [{lateral}]", f"z [{axial}]"]
    columns = dict(zip(titles, (TRUTH.position / scale).T, strict=True))
    path = saved(tmp_path, columns | {"frame": TRUTH.frame})
    source = open_source(path, ReadOptions(pixel_size=PIXEL))
    assert_allclose(source.locs.position, TRUTH.position)
    source.write(tmp_path / "output", TRUTH.position - 10.0123)
    written = pl.read_csv(tmp_path / "output")[titles].to_numpy()
    assert_allclose(written * scale, TRUTH.position - 10.0123, atol=1e-4)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_user_names_columns_and_units(kind, tmp_path):
    columns = {"T": TRUTH.frame, **samples.named("pos_{}", TRUTH.position / [PIXEL, PIXEL, 1000])}
    path = saved(tmp_path, columns | {"s": TRUTH.precision / PIXEL, "dye": ["a", "b"] * 30}, kind)
    names = {"frame": "t", "precision": "s", "channel": "dye"} | {a: f"pos_{a}" for a in "xyz"}
    options = {"columns": names, "unit": "px", "pixel_size": PIXEL}
    with pytest.raises(undrift.InputError, match="--z-unit"):
        undrift.read(path, **options)
    locs = undrift.read(path, **options, z_unit="um")
    assert_allclose(locs.position, TRUTH.position)
    assert_allclose(locs.precision, TRUTH.precision)
    assert list(locs.channel[:3]) == ["a", "b", "a"]
    assert locs.frame_base is None
    with pytest.raises(undrift.InputError, match="no column 'colour' among 'T'"):
        undrift.read(path, columns=names | {"channel": "colour"})
    with pytest.raises(undrift.InputError, match="column of their own"):
        undrift.read(path, columns=names | {"y": "pos_x"}, unit="nm")


@pytest.mark.parametrize("z", [0.0, np.nan])
def test_a_flat_z_is_no_axis(z, tmp_path):
    source = open_source(saved(tmp_path, plain(z=np.full(ROWS, z))))
    assert source.locs.position.shape == (ROWS, 2)
    source.write(tmp_path / "output", source.locs.position + 1)
    assert_array_equal(pl.read_csv(tmp_path / "output")["z"], np.full(ROWS, z))


@pytest.mark.parametrize("value", [0.0, -1.0, np.nan])
def test_a_precision_that_was_never_computed_is_ignored(value, tmp_path):
    columns = plain(**{"z [nm]": TRUTH.position[:, 2], "uncertainty_z [nm]": np.full(ROWS, value)})
    path = saved(tmp_path, columns | {"uncertainty [nm]": TRUTH.precision})
    assert_array_equal(undrift.read(path).precision, np.c_[TRUTH.precision, TRUTH.precision])
    path = saved(tmp_path, columns | {"uncertainty [nm]": np.full(ROWS, value)})
    assert undrift.read(path).precision is None


def test_an_export_that_counts_from_zero_is_believed(tmp_path):
    assert undrift.read(saved(tmp_path, plain())).frame_base == 0
    assert undrift.read(saved(tmp_path, plain(frame=TRUTH.frame + 10**9))).frame_base == 1


def test_parquet_keeps_fifteen_more_columns_and_its_metadata(tmp_path):
    kinds = [pl.Int8, pl.UInt64, pl.Float32, pl.String, pl.Boolean, pl.Date, pl.Datetime, pl.Int16]
    more = {f"c{i}": pl.Series(np.arange(ROWS)).cast(kinds[i % 8]) for i in range(15)}
    table = pl.DataFrame(plain(**more)).cast({"x [nm]": pl.Float32, "y [nm]": pl.Int32})
    table[0, "x [nm]"] = None
    table.write_parquet(tmp_path / "a[1]", metadata={"origin": "lab"})
    source = open_source(tmp_path / "a[1]")
    notes = source.write(tmp_path / "output", source.locs.position + 0.5)
    moved = table.with_columns(pl.col("x [nm]", "y [nm]") + 0.5)
    written = pl.read_parquet(tmp_path / "output")
    assert (written.schema, written.rows()) == (moved.schema, moved.rows())
    assert notes == ["The column 'y [nm]' held int32 and now holds double."]
    assert pl.read_parquet_metadata(tmp_path / "output")["origin"] == "lab"


def test_nikon_is_corrected_from_its_raw_columns(tmp_path):
    samples.nikon(tmp_path / "input", own_drift=50)
    assert_allclose(undrift.read(tmp_path / "input").position, TRUTH.position - 50)
    for path, output in (("input", "once"), ("once", "twice")):
        source = open_source(tmp_path / path)
        assert_array_equal(source.locs.position, TRUTH.position)
        (note,) = source.write(tmp_path / output, TRUTH.position - 7)
        assert "own drift correction was replaced" in note
    samples.nikon(tmp_path / "expected", own_drift=7)
    twice, expected = (
        pl.read_csv(tmp_path / name, separator="\t", eol_char="\r")
        for name in ("twice", "expected")
    )
    assert twice.equals(expected)


def test_nanoimager_pixels_follow_the_nanometres(tmp_path):
    samples.nanoimager(tmp_path / "input")
    open_source(tmp_path / "input").write(tmp_path / "output", TRUTH.position[:, :2] - 25)
    table = pl.read_csv(tmp_path / "output")
    assert_allclose(table["X (pix)"] * PIXEL, TRUTH.position[:, 0] - 25)
    assert_allclose(table["X raw (pix)"] * PIXEL, TRUTH.position[:, 0])


def test_pixels_that_do_not_match_the_nanometres_are_left_with_a_note(tmp_path):
    source = open_source(saved(tmp_path, plain(**{"x [px]": TRUTH.precision})))
    (note,) = source.write(tmp_path / "output", source.locs.position + 1)
    assert "'x [px]' was left uncorrected" in note


def test_files_that_are_refused_by_name(tmp_path):
    path = tmp_path / "input"
    samples.leica(path)
    with pytest.raises(undrift.InputError, match="--pixel-size"):
        undrift.read(path)
    samples.rapidstorm(path)
    path.write_text(path.read_text().replace("</loc", "<localizations/></loc"))
    with pytest.raises(undrift.InputError, match="track file"):
        undrift.read(path)
    scipy.io.savemat(path, {"saveloc": {"loc": {"frame": TRUTH.frame}}}, appendmat=False)
    with pytest.raises(undrift.InputError, match=r"-v7\.3"):
        undrift.read(path)


def test_each_acquisition_stands_alone(tmp_path):
    frame, number = TRUTH.frame % 10, 1 + TRUTH.frame // 10
    samples.smap(tmp_path / "input", replace(TRUTH, frame=frame), number)
    first, second = open_source(tmp_path / "input").acquisitions
    assert (first.label, second.label) == ("1", "2")
    assert_array_equal(second.rows, np.arange(30, 60))
    assert_array_equal(second.locs.position, TRUTH.position[30:])
    with pytest.raises(undrift.InputError, match=r"2 acquisitions.*\(1, 2\)"):
        undrift.read(tmp_path / "input")
    assert_array_equal(undrift.read(tmp_path / "input", acquisition=2).frame, frame[30:] + 1)


def with_frames(folder, frame, **more):
    ones = np.ones(len(frame))
    return saved(folder, {"frame": frame, "x [nm]": ones, "y [nm]": ones, **more})


RUNS = [np.arange(1, length + 1).repeat(2) for length in (500, 100, 300)]
JOINED = np.arange(1, 901).repeat(2)


def test_a_restarting_counter_is_named_and_can_be_joined(tmp_path):
    path = with_frames(tmp_path, np.concatenate(RUNS))
    with pytest.raises(undrift.InputError, match=r"restarts in line 1002.*3 runs.*--join-runs"):
        undrift.read(path)
    assert_array_equal(undrift.read(path, keep_runs=True).frame, np.concatenate(RUNS))
    source = open_source(path, ReadOptions(join_runs=True))
    assert_array_equal(source.locs.frame, JOINED)
    source.write(tmp_path / "output", source.locs.position + 1)
    assert_array_equal(pl.read_csv(tmp_path / "output")["frame"], np.concatenate(RUNS))


def test_joined_files_that_are_each_sorted_by_channel(tmp_path):
    frame = np.concatenate([np.tile(run[::2], 2) for run in RUNS])
    channel = np.concatenate([np.repeat([0, 1], len(run) // 2) for run in RUNS])
    path = with_frames(tmp_path, frame, channel=channel)
    with pytest.raises(undrift.InputError, match="3 runs"):
        undrift.read(path)
    assert_array_equal(undrift.read(path, join_runs=True).frame[channel == 1], JOINED[::2])


def test_a_rare_channel_is_joined_with_the_rest(tmp_path):
    path = with_frames(tmp_path, np.concatenate(RUNS), channel=np.arange(1800) % 400 == 0)
    assert_array_equal(undrift.read(path, join_runs=True).frame, JOINED)


def test_orders_that_are_no_restart(tmp_path):
    rng = np.random.default_rng(0)
    blocks = JOINED.reshape(18, -1)
    orders = [
        rng.permutation(JOINED),
        JOINED[::-1],
        np.concatenate([blocks[::2], blocks[1::2]]).ravel(),
        rng.permutation(blocks).ravel(),
        np.sort(rng.integers(1, 900, (200, 30))).ravel(),  # By molecule.
        np.r_[JOINED[:900], 4 * 10**9, JOINED[900:]],
    ]
    for frame in orders:
        assert_array_equal(undrift.read(with_frames(tmp_path, frame)).frame, frame)
    channel = np.repeat(["a", "b", "c"], list(map(len, RUNS)))
    path = with_frames(tmp_path, np.concatenate(RUNS), channel=channel)
    assert_array_equal(undrift.read(path).frame, np.concatenate(RUNS))
