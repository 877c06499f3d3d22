"""Files as they come after users have packed, joined, sorted or stripped them."""

import gzip
import json

import format_samples as samples
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from format_samples import ROWS, SAMPLES, TEXT, TRUTH
from numpy.lib.recfunctions import append_fields
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift import InputError
from undrift.formats import ReadOptions, delimited, open_source

SHIFT = undrift.Drift([0, 300], [[7, -3]] * 2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cell.csv"


def assert_every_row_moves(path, rows, **options):
    corrected = undrift.correct(path, drift=SHIFT, **options).corrected
    raw, new = (undrift.read(one, **options).position[:, :2] for one in (path, corrected))
    assert_allclose(raw - new, [[7, -3]] * rows, atol=1e-3)
    return corrected


@pytest.mark.parametrize("name", TEXT)
def test_gzip_is_read_and_written(name, path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    SAMPLES[name].make(path)
    packed = path.with_name("packed.csv.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    plain, new = (
        assert_every_row_moves(one, ROWS, pixel_size=SAMPLES[name].pixel_size)
        for one in (path, packed)
    )
    assert new.name == "packed_undrifted.csv.gz"
    assert gzip.decompress(new.read_bytes()) == plain.read_bytes()
    packed.write_bytes(packed.read_bytes()[:-30])
    with pytest.raises(InputError, match="gzip file is cut off"):
        undrift.read(packed)


@pytest.mark.parametrize("last_footer", [True, False])
def test_joined_elyra_files_have_every_row_corrected(path, last_footer):
    samples.elyra(path)
    one = path.read_bytes()
    path.write_bytes(one + (one if last_footer else one[: one.index(b"\0")]))
    corrected = assert_every_row_moves(path, 2 * ROWS, join_runs=True)
    assert corrected.read_bytes().count(one[one.index(b"\0") :]) == 1 + last_footer


@pytest.mark.parametrize("name", ["thunderstorm", "rapidstorm", "nikon"])
def test_a_row_that_runs_into_the_next_files_header_is_refused(name, path):
    SAMPLES[name].make(path)
    path.write_bytes(path.read_bytes().rstrip() + path.read_bytes())
    with pytest.raises(InputError, match="line 61 a header follows a row"):
        undrift.read(path, join_runs=True)


@pytest.mark.parametrize(
    "above", [b"", b"\xef\xbb\xbf", b"Cell 3\n\n", b"t,u,v,w\n", b"Cell 3, day 1, 20 ms\na,b,c,d\n"]
)
def test_columns_are_given_by_number(path, above):
    rows = np.c_[TRUTH.position[:, :2], TRUTH.frame, TRUTH.precision]
    path.write_bytes(above + pl.DataFrame(rows).write_csv(include_header=False).encode())
    with pytest.raises(InputError, match="the columns are" if b"," in above else "has no header"):
        undrift.read(path)
    options = {"columns": {"frame": 3, "x": "1", "y": 2}, "unit": "nm"}
    assert_array_equal(undrift.read(path, **options).frame, TRUTH.frame)
    assert assert_every_row_moves(path, ROWS, **options).read_bytes().startswith(above)
    with pytest.raises(InputError, match="from 1"):
        undrift.read(path, columns={"frame": 2, "x": 0, "y": 1}, unit="nm")


def test_a_table_that_cannot_be_read_is_in_the_summary(tmp_path, path):
    samples.thunderstorm(path)
    header, _, rows = path.read_text().partition("\n")
    (tmp_path / "bare.csv").write_text(rows)
    (tmp_path / "odd.csv").write_text("a,b,c,d,e,f,g,h\n" + rows)
    path.write_text(f"{header}\n{rows}", "utf-16")
    (tmp_path / "notes.txt").write_text("Imaged on Tuesday, 20 ms.\n", "utf-16")
    (tmp_path / "plate.csv").write_text("well,dye,mM,min\n1,647,10,5\n2,568,10,5\n")
    np.savetxt(tmp_path / "cell_drift.txt", TRUTH.position)
    undrift.correct_many(tmp_path, processes=1)
    summary = pl.read_csv(tmp_path / "undrift_summary.csv")
    causes = {"bare.csv": "no header", "cell.csv": "UTF-16", "odd.csv": "--columns"}
    assert summary["file"].to_list() == list(causes)
    assert all(
        cause in text for cause, text in zip(causes.values(), summary["messages"], strict=True)
    )


@pytest.mark.parametrize("kind", ["stable", "quicksort"])
@pytest.mark.parametrize("groups", [2, 5, 40])
def test_picassos_rows_may_be_sorted_by_group(tmp_path, kind, groups):
    rng = np.random.default_rng(groups)
    records = np.resize(samples.picasso_records(), 6000)
    records["frame"] = np.arange(6000) // 3
    records = append_fields(records, "group", rng.integers(groups, size=6000), usemask=False)
    # Within a group, an unstable sort leaves a few ascending stretches.
    ties = np.arange(6000) % 3 if kind == "quicksort" else np.zeros(6000)
    records = records[np.lexsort([ties, records["group"]])]
    samples.picasso(tmp_path / "a.hdf5", records=records)
    assert_array_equal(undrift.read(tmp_path / "a.hdf5").frame, records["frame"])


def test_smaps_layer_is_the_channel(path):
    samples.smap_csv(path)
    table = pl.read_csv(path).with_columns(layer=TRUTH.channel + 1).sort("layer", "frame")
    table.write_csv(path)
    assert_array_equal(undrift.read(path).channel, table["layer"])


def test_a_comment_is_one_whatever_its_width_and_a_row_is_not(path):
    samples.rapidstorm(path)
    lines = path.read_bytes().splitlines(keepends=True)
    comment = b"# No localizations in image 7\n"
    path.write_bytes(b"".join([*lines[:22], comment, *lines[22:]]))
    assert comment in assert_every_row_moves(path, ROWS).read_bytes()
    columns = {
        "name": "# 1",
        "frame": TRUTH.frame,
        **samples.named("{} [nm]", TRUTH.position, "xy"),
    }
    (other := path.with_name("other.csv")).write_bytes(samples.text(columns))
    assert_every_row_moves(other, ROWS)


@pytest.mark.parametrize("names", [("frameIndex", "channelIndex"), ("Frame", "Channel")])
def test_onis_localization_precision_is_used(path, names):
    columns = dict(zip(names, (TRUTH.frame, TRUTH.channel), strict=True))
    columns |= samples.named("{} (nm)", TRUTH.position, "xy")
    path.write_bytes(samples.text(columns | {"localization precision (nm)": TRUTH.precision}))
    assert_array_equal(undrift.read(path).precision, TRUTH.precision)


def test_vutaras_shown_probe_and_valid_flag_are_used(path):
    samples.vutara(path)
    valid = np.arange(ROWS) % 4 > 0
    flags = {"probe": 0, "vis-probe": TRUTH.channel + 3, "valid": valid * 1}
    pl.read_csv(path).with_columns(**flags).write_csv(path)
    locs = undrift.read(path)
    assert_array_equal(locs.channel, TRUTH.channel + 3)
    assert_array_equal(locs.usable, valid)
    assert undrift.estimate(path).left_out.excluded == ROWS // 4
    assert_every_row_moves(path, ROWS)


def test_parquet_keeps_its_schema(tmp_path):
    frame = pd.DataFrame({"frame": TRUTH.frame, **samples.named("{} [nm]", TRUTH.position, "xy")})
    frame["channel"] = pd.Categorical.from_codes(TRUTH.channel, ["red", "green", "blue"], True)
    table = pa.Table.from_pandas(frame)
    table = table.cast(table.schema.set(1, table.field(1).with_metadata({"unit": "nm"})))
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd")
    corrected = assert_every_row_moves(tmp_path / "a.parquet", ROWS)
    assert pq.read_schema(corrected).equals(pq.read_schema(tmp_path / "a.parquet"), True)
    assert pd.read_parquet(corrected)["channel"].equals(frame["channel"])
    assert pq.read_metadata(corrected).row_group(0).column(0).compression == "ZSTD"


def test_pandas_reads_its_integer_positions_back_as_floats(tmp_path):
    pd.DataFrame({"frame": [1], "x [nm]": [5], "y [nm]": [6]}, dtype="Int32").to_parquet(
        tmp_path / "a"
    )
    source = open_source(tmp_path / "a", ReadOptions())
    source.write(tmp_path / "b", [[5.5, 6.5]])
    assert pd.read_parquet(tmp_path / "b")["x [nm]"].tolist() == [5.5]


@pytest.mark.parametrize("side", [None, "", "\n"], ids=["embedded", "no line end", "yaml"])
def test_picassos_metadata_gets_a_step(tmp_path, side):
    samples.picasso_embedded(path := tmp_path / "a.hdf5")
    if side is not None:
        path.with_suffix(".yaml").write_text(yaml.dump(samples.PICASSO_INFO).rstrip() + side)
    drift = undrift.Drift([0], [[7, -3]], [[0.5, 0.25]], settings={"exclude": [[0, 0, 1, 1]]})
    corrected = undrift.correct(path, drift=drift).corrected
    with h5py.File(corrected) as file:
        first, step = steps = json.loads(file["metadata"][()])
    assert first == samples.PICASSO_INFO
    assert step["Generated by"] == f"undrift v{undrift.__version__}"
    assert step["Drift standard error (nm)"] == 0.5
    if side is not None:
        assert list(yaml.safe_load_all(corrected.with_suffix(".yaml").read_text())) == steps
    moved = corrected.rename(tmp_path / "moved.hdf5")
    with pytest.raises(InputError, match="corrected by this trace already"):
        undrift.correct(moved, drift=drift)
    assert pytest.importorskip("picasso.io").load_locs(str(moved))[1] == steps
