"""MINFLUX files are read as their localizations, and written back with only `loc` changed."""

import json
import re
from dataclasses import replace
from pathlib import Path

import h5py
import minflux_samples as samples
import numpy as np
import polars as pl
import pytest
import scipy.io
from minflux_samples import EXPORTS, RUN, SAMPLES, flat, iterations_of, nested
from numpy.lib.recfunctions import drop_fields
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import open_source, recognize
from undrift.tables import open_table

SHIFT = np.outer(np.arange(len(RUN.time)) + 1, [1.2345, -2.5, 0.75])
KEEP = np.arange(len(RUN.time)) // 6 % 2 == 0
layouts = pytest.mark.parametrize("layout", [nested, flat])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input.dat"


def moved(path, keep=None):
    source = open_source(path)
    source.write(path.with_name("output.dat"), source.locs.position - SHIFT, keep)
    return path.with_name("output.dat")


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("name", SAMPLES)
def test_reading_gives_the_valid_last_iterations(name, dims, path):
    run = samples.run(dims=dims)
    SAMPLES[name].make(path, run)
    assert recognize(path)
    locs = undrift.read(path)
    assert (locs.origin.format, locs.frame, locs.usable) == (SAMPLES[name].format, None, None)
    assert_array_equal(locs.time, run.time)
    assert_array_equal(locs.blink, run.visit)
    assert_allclose(locs.position, run.position, rtol=1e-12)


@pytest.mark.parametrize("keep", [None, KEEP], ids=["all rows", "some rows"])
@pytest.mark.parametrize("name", SAMPLES)
def test_moved_positions_come_back(name, keep, path):
    SAMPLES[name].make(path)
    before, rows = path.read_bytes(), slice(None) if keep is None else keep
    again = undrift.read(moved(path, keep))
    assert_allclose(again.position, (RUN.position - SHIFT)[rows], atol=1e-4)
    assert_array_equal(again.time, RUN.time[rows])
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", [name for name in SAMPLES if "pmx" not in name])
def test_a_file_that_did_not_move_keeps_every_byte(name, path, tmp_path):
    SAMPLES[name].make(path)
    source = open_source(path)
    for _ in range(2):  # An earlier output leaves no trace in the next.
        source.write(tmp_path / "output.dat", source.locs.position)
        assert (tmp_path / "output.dat").read_bytes() == path.read_bytes()
        source.write(tmp_path / "output.dat", source.locs.position + 1)


@layouts
def test_every_record_moves_with_its_localization_and_nothing_else_changes(layout, path):
    samples.npy(path, old := layout())
    new = np.load(moved(path))
    for before, after, record in zip(iterations_of(old), iterations_of(new), old, strict=True):
        later = np.flatnonzero(RUN.time >= record["tim"])[0]
        assert RUN.visit[later] == record["tid"] or not record["vld"]
        assert_allclose(after, before - SHIFT[later], atol=1e-6)
    (new if layout is flat else new["itr"])["loc"] = (old if layout is flat else old["itr"])["loc"]
    assert new.tobytes() == old.tobytes()


def test_iterations_stay_with_their_visit_where_visits_interleave(path):
    """The second visit's first iterations come before the first's last localization."""
    run = replace(
        RUN,
        time=np.where(
            RUN.visit == RUN.visit[4], RUN.time - RUN.time[4] + RUN.time[3] + 1e-3, RUN.time
        ),
    )
    old = flat(run)
    old = old[old["vld"]]
    old = old[np.argsort(old["tim"])]
    samples.npy(path, old)
    shift = (iterations_of(old) - iterations_of(np.load(moved(path))))[:, 0]
    first = np.flatnonzero(old["tid"] == RUN.visit[4])[0]
    assert (old["tid"][first:] == RUN.visit[3]).any()
    assert_allclose(shift[first], SHIFT[4], atol=1e-6)


@layouts
def test_a_matlab_file_keeps_its_types_and_other_variables(layout, path):
    samples.mat(path, layout(), do_compression=True)
    content = {k: v for k, v in scipy.io.loadmat(path, mat_dtype=True).items() if k[0] != "_"}
    content["note"] = {"who": "é", "beads": np.arange(6, dtype=np.int16).reshape(2, 3)}
    scipy.io.savemat(path, content, appendmat=False, do_compression=True)
    output = moved(path)
    assert scipy.io.whosmat(output) == scipy.io.whosmat(path)
    assert output.read_bytes()[:129] == path.read_bytes()[:129]  # The last byte says "compressed".
    note = scipy.io.loadmat(output, simplify_cells=True)["note"]
    assert (note["who"], note["beads"].dtype, note["beads"][1, 2]) == ("é", np.int16, 5)


@layouts
def test_json_keeps_its_text_but_for_the_numbers_of_loc(layout, path):
    samples.as_json(path, layout(), indent=2)
    path.write_bytes(
        b"\xef\xbb\xbf" + path.read_bytes().replace(b"NaN", b"null").replace(b"\n", b"\r\n")
    )
    output = moved(path)
    assert_allclose(undrift.read(output).position, RUN.position - SHIFT)
    old, new = (
        re.sub(rb'"loc": \[[^]]*', lambda loc: re.sub(rb"[-\d.e]+", b"0", loc[0]), p.read_bytes())
        for p in (path, output)
    )
    assert old == new


@pytest.mark.parametrize("keep", [None, KEEP], ids=["all rows", "some rows"])
@layouts
def test_the_copy_for_paraview_moves_too(layout, keep, path):
    samples.pmx(path, layout())
    with h5py.File(moved(path, keep)) as file:
        rows = np.arange(len(SHIFT))[slice(None) if keep is None else keep]
        expected = (RUN.position - SHIFT)[rows] * [1, 1, samples.Z_FACTOR]
        assert_allclose(file["paraview/dataframe"][:, 2:5], expected)
        assert_array_equal(file["paraview/dataframe_index"], rows)
        assert file["paraview/dataframe"].attrs["column_names"][2] == "x"


@pytest.mark.parametrize("name", EXPORTS)
def test_the_microscope_s_own_correction_is_kept_and_named(name, path):
    EXPORTS[name](path, bead_shift=12.0)
    source = open_source(path)
    assert_allclose(source.locs.position, RUN.position)
    assert source.locs.origin.corrections == ("Imspector",)
    assert "12.0 nm from `lnc`" in source.notes[0]
    EXPORTS[name](path)
    assert (open_source(path).locs.origin.corrections, open_source(path).notes) == ((), ())


@pytest.mark.parametrize("save", [samples.npy, samples.mat, samples.as_json])
def test_aggregated_records_have_one_iteration_and_no_lnc(save, path):
    save(path, nested(iterations=1))
    assert (open_source(path).locs.origin.corrections, open_source(path).notes) == (None, ())
    assert_allclose(undrift.read(moved(path)).position, RUN.position - SHIFT)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_filter_sees_the_cfr_of_the_iteration_that_measured_it(name, path):
    SAMPLES[name].make(path)
    selected = open_source(path).select("cfr < 0.5 AND efo > 1000 AND dcr = 0.5")
    assert_array_equal(selected, RUN.cfr < 0.5)


def test_colours_are_channels(path):
    records = flat()
    records["thi"] = records["tid"] // 10 % 2
    samples.npy(path, records)
    assert_array_equal(undrift.read(path).channel, RUN.visit // 10 % 2)


def test_runs_that_pyminflux_has_combined_get_a_trace_each(path):
    first, second = samples.table(samples.run(60)), samples.table(samples.run(40, seed=2))
    first = first.with_columns(fluo=pl.col("tid") // 10 % 2 + 1)
    pl.concat([first, second.with_columns(pl.col("fluo") + 2)]).write_csv(path)
    source = open_source(path)
    assert [len(one.locs) for one in source.acquisitions] == [240, 160]
    assert "combined" in source.notes[0]
    assert len(undrift.read(path, keep_runs=True)) == 400


@layouts
def test_joined_runs_of_one_colour_are_refused(layout, path):
    samples.npy(path, np.concatenate([first := layout(samples.run(60)), layout(samples.run(40))]))
    place = len(first) + (samples.ITERATIONS if layout is flat else 1)
    with pytest.raises(undrift.InputError, match=f"clock restarts in record {place},.*align"):
        undrift.read(path)


@layouts
def test_the_array_in_memory_is_taken_as_the_file_is(layout, path):
    samples.npy(path, records := layout())
    table = open_table(records, {})
    assert_array_equal(table.locs.position, undrift.read(path).position)
    new = table.moved(table.locs.position - SHIFT, KEEP)
    assert_allclose(iterations_of(new), iterations_of(np.load(moved(path, KEEP))), atol=1e-6)
    assert records.tobytes() == layout().tobytes()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(path, tmp_path):
    records = np.zeros(1, [("tim", float), ("tid", int), ("vld", bool), ("itr", object)])
    records["itr"][0] = Touches(tmp_path / "unpickled")
    samples.npy(path, records)
    with pytest.raises(undrift.InputError, match="pickled"):
        undrift.read(path)
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("name", EXPORTS)
def test_a_cut_off_file_is_refused(name, path):
    EXPORTS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert recognize(path)
    with pytest.raises(undrift.InputError, match=r"input\.dat: .*cut off"):
        undrift.read(path)


def changed(**fields):
    records = flat()
    for name, value in fields.items():
        records[name][samples.ITERATIONS - 1 :] = value
    return records


def newer_pmx(path):
    samples.pmx(path, flat())
    with h5py.File(path, "r+") as file:
        file.attrs["file_version"] = "4.0"


def as_v73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: flat()[name] for name in ("vld", "tim", "tid", "loc")})


REFUSED = {
    "is a valid localization": lambda path: samples.npy(path, changed(vld=False)),
    "none of the 0 records": lambda path: samples.npy(path, flat()[:0]),
    "the time in record 4 is missing": lambda path: samples.npy(path, changed(tim=np.nan)),
    "no field 'fnl'": lambda path: samples.mat(path, drop_fields(flat(), "fnl")),
    "`loc` is missing from a record": lambda path: path.write_text(
        json.dumps([{"tim": 1, "loc": [0, 0, 0]}, {"tim": 2, "loc": "here"}])
    ),
    "version 4.0": newer_pmx,
    "save them with -v7": as_v73,
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_message_names_the_cause(message, path):
    REFUSED[message](path)
    assert recognize(path)
    with pytest.raises(undrift.InputError, match=message):
        undrift.read(path)


def test_other_files_of_these_kinds_are_not_localizations(tmp_path):
    np.save(tmp_path / "image.npy", np.zeros((4, 4)))
    scipy.io.savemat(tmp_path / "fit.mat", {"loc": [1.0, 2.0]})
    (tmp_path / "sequence.json").write_text('[{"id": "imaging", "Itr": []}]')
    (tmp_path / "project.msr").write_bytes(b"OMAS_BF\n\xff\xff" + bytes(100))
    assert not any(map(recognize, tmp_path.iterdir()))
    with pytest.raises(undrift.InputError, match=r"export its MINFLUX data as \.npy"):
        undrift.read(tmp_path / "project.msr")
