"""Picasso's, SMAP's and DECODE's files: their metadata, their other content, and damage."""

import format_samples as samples
import h5py
import numpy as np
import pytest
from format_samples import PIXEL, ROWS, TRUTH
from numpy.lib.recfunctions import append_fields
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import hdf5, open_source, recognize


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cell.1_locs.hdf5"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output.hdf5"


def contents(path):
    """The attributes of everything, and the type, compression and bytes of every dataset."""

    def note(name, item):
        found[name] = [repr(dict(item.attrs))]
        if isinstance(item, h5py.Dataset):
            value = item[()]
            found[name] += [
                item.dtype,
                item.compression,
                getattr(value, "tobytes", value.__repr__)(),
            ]

    found = {}
    with h5py.File(path) as file:
        note("/", file)
        file.visititems(note)
    return found


@pytest.mark.parametrize(
    ("make", "moved"),
    [
        (samples.picasso_embedded, {"locs"}),
        (samples.smap, {f"saveloc/loc/{axis}nm" for axis in "xyz"}),
        (samples.decode, {"data/xyz"}),
    ],
)
def test_nothing_else_changes(make, moved, path, output):
    make(path)
    with h5py.File(path, "r+") as file:
        file.attrs["operator"] = "Ünal"
        file["extra/values"] = [1, 2, 3]
    source, before = open_source(path), contents(path)
    source.write(output, source.locs.position)
    assert contents(output) == before
    source.write(output, source.locs.position + 3)
    assert {name for name, item in contents(output).items() if item != before[name]} == moved
    assert output.read_bytes()[:8] == path.read_bytes()[:8]


@pytest.mark.parametrize("storage", [{}, {"chunks": (7,), "compression": "gzip"}])
def test_picasso_keeps_fifteen_more_columns(storage, path, output, monkeypatch):
    monkeypatch.setattr(hdf5, "_BLOCK_BYTES", 2000)
    kinds = ["i1", ">u2", "f8", "S5", "?"] * 3
    more = [np.arange(ROWS).astype(kind) for kind in kinds]
    names = [f"c{i}" for i in range(15)]
    records = append_fields(samples.picasso_records(), names, more, usemask=False)
    records["x"][5] = np.nan
    samples.picasso(path, records=records, **storage)
    source = open_source(path)
    source.write(output, source.locs.position + [PIXEL, 0, 0] * np.ones(3))
    records["x"] += 1
    with h5py.File(output) as file:
        assert file["locs"].dtype == records.dtype
        assert file["locs"][()].tobytes() == records.tobytes()
        assert file["locs"].compression == storage.get("compression")


def test_the_yaml_travels_with_the_file(path, output):
    samples.picasso(path)
    source = open_source(path)
    source.write(output, source.locs.position)
    assert source.side_files == (path.with_suffix(".yaml"),)
    assert [side.read_text() for side in source.side_outputs(output)] == [
        source.side_files[0].read_text()
    ]
    assert (source.pixel_size, source.locs.frame_count) == (PIXEL, 25)


def test_the_last_value_in_the_yaml_wins_over_the_embedded_one(path):
    samples.picasso_embedded(path)
    assert (open_source(path).pixel_size, open_source(path).side_files) == (PIXEL, ())
    path.with_suffix(".yaml").write_text(
        "Pixelsize: 90\nFrames: 5\nROI: !!python/tuple [1, {Pixelsize: 7}]\n---\nPixelsize: 160\n"
        "Camera: !!python/object/apply:builtins.print [a]\n---\nPixelsize: null\n---\n"
    )
    assert open_source(path).pixel_size == 160
    assert undrift.read(path).frame_count is None  # The rows run past frame 5.


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        (None, r"cell\.1_locs\.yaml.* is missing.*--pixel-size"),
        ("Width: 3\n", "no usable Pixelsize"),
        ("Pixelsize: 130\n---\nPixelsize: [1]\n", "no usable Pixelsize"),
        ("Pixelsize: 'open\n", "not valid YAML"),
        ("a: " + "[" * 500, "nested too deeply"),
    ],
    ids=range(5),
)
def test_no_pixel_size_is_assumed(yaml, message, path):
    samples.picasso(path)
    path.with_suffix(".yaml").unlink()
    if yaml:
        path.with_suffix(".yaml").write_text(yaml)
    with pytest.raises(undrift.InputError, match=message):
        undrift.read(path)
    if not yaml:
        assert_allclose(undrift.read(path, pixel_size=PIXEL).position, TRUTH.position, rtol=2e-7)


def test_rows_pushed_over_the_edge_stay_and_are_counted(path, output):
    samples.picasso(path)
    moved = TRUTH.position + np.array([-2000, 3000, 0])
    outside = (moved[:, 0] < 0) | (moved[:, 1] >= 128 * PIXEL)
    (note,) = open_source(path).write(output, moved)
    assert note.startswith(f"Picasso will drop {outside.sum()} ")
    assert len(undrift.read(output)) == ROWS
    assert open_source(path).write(output, moved, ~outside) == []


def test_picasso_opens_our_output(path, output):
    io = pytest.importorskip("picasso.io")
    for make in (samples.picasso_embedded, samples.picasso):
        make(path)
        moved = TRUTH.position - [2000, 10, 5]
        (note,) = open_source(path).write(output, moved)
        locs, info = io.load_locs(str(output))
        assert f"drop {ROWS - len(locs)} " in note
        assert_allclose(locs[["x", "y", "z"]] * [PIXEL, PIXEL, 1], moved[locs.index], atol=2e-3)
        assert info == io.load_info(str(path))


@pytest.mark.filterwarnings("ignore:.*pickle")
def test_a_pandas_file_stays_one(path, output):
    pytest.importorskip("tables")
    pd = pytest.importorskip("pandas")
    samples.picasso(path)
    table = pd.DataFrame(samples.picasso_records())
    table.to_hdf(path, key="locs", mode="w")
    source, keep = open_source(path), TRUTH.frame != 3
    source.write(output, source.locs.position + np.array([0, 0, 4]), keep)
    pd.testing.assert_frame_equal(pd.read_hdf(output), table.assign(z=table.z + 4)[keep])


def test_picked_groups_are_no_restart(path):
    records = samples.picasso_records()
    records["frame"] = np.arange(ROWS) % 30
    samples.picasso(path, records=append_fields(records, "group", np.arange(ROWS) // 30).data)
    assert_array_equal(undrift.read(path).frame, records["frame"])


def test_data_in_another_file_is_never_written_to(path, output):
    samples.decode(output)
    samples.decode(path)
    with h5py.File(path, "r+") as file:
        del file["data/xyz"]
        file["data/xyz"] = h5py.ExternalLink(str(output), "data/xyz")
    with pytest.raises(undrift.InputError, match="another file"):
        open_source(path)


def test_a_claim_of_many_rows_is_refused_at_once(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("locs", (10**12,), samples.picasso_records().dtype, chunks=True)
    with pytest.raises(undrift.InputError, match="claims 1,000,000,000,000 rows"):
        undrift.read(path, pixel_size=PIXEL)


def test_damage_in_a_column_that_only_writing_reads(path, output):
    samples.smap(path)
    with h5py.File(path) as file:
        column = file["saveloc/loc/xpix"].id
        _, chunk = column.read_direct_chunk(column.get_chunk_info(0).chunk_offset)
    data = path.read_bytes()
    at = data.index(chunk)
    path.write_bytes(data[:at] + bytes(8) + data[at + 8 :])
    source = open_source(path)
    with pytest.raises(undrift.InputError, match="damaged"):
        source.write(output, source.locs.position, TRUTH.frame > 0)


def test_a_float_type_that_numpy_would_widen_into_the_next_column(path):
    odd = h5py.h5t.IEEE_F32LE.copy()
    odd.set_ebias(1)
    record = h5py.h5t.create(h5py.h5t.COMPOUND, 12)
    for place, name in enumerate([b"frame", b"x", b"y"]):
        record.insert(name, 4 * place, odd if name == b"x" else h5py.h5t.IEEE_F32LE)
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"locs", record, h5py.h5s.create_simple((100,)))
    with pytest.raises(undrift.InputError, match="overlap"):
        undrift.read(path, pixel_size=PIXEL)


def test_a_file_that_the_caller_has_open(path):
    samples.picasso(path)
    with h5py.File(path):
        assert len(undrift.read(path)) == ROWS


def test_other_hdf5_files_and_empty_tables(path):
    with h5py.File(path, "w") as file:
        file["movie"] = np.zeros((2, 4, 4))
    assert not recognize(path)
    samples.picasso(path, records=samples.picasso_records()[:0])
    with pytest.raises(undrift.InputError, match="no rows"):
        undrift.read(path)
