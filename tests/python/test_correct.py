import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from workflow_files import (
    PIXEL,
    Known,
    contents,
    movie,
    true_drift,
    write_picasso,
    write_thunderstorm,
)

import undrift
from undrift import Drift, InputError, Jump
from undrift.correction import recipe


def correct(path, *arguments, **options):
    return undrift.correct(path, *arguments, **{"method": Known(), "report": False} | options)


@pytest.fixture
def cell(tmp_path):
    return write_thunderstorm(tmp_path / "data" / "cell.csv")


def test_three_files_are_written_beside_the_unchanged_input(cell):
    before = cell.read_bytes()
    result = undrift.correct(cell, method=Known())
    names = {"cell.csv", "cell_undrifted.csv", "cell_drift.csv", "cell_drift.png"}
    assert set(contents(cell.parent)) == names == {path.name for path in (cell, *result.outputs)}
    assert cell.read_bytes() == before
    assert_allclose(undrift.read(result.corrected).position, movie()[1], atol=1e-3)
    assert_allclose(Drift.load(cell.with_name("cell_drift.csv")).values, result.drift.values)


def test_an_unreliable_trace_is_applied_only_by_force(cell):
    doubtful = Known(verdict="unreliable")
    result = correct(cell, method=doubtful)
    assert (result.verdict, result.corrected) == ("unreliable", None)
    assert set(contents(cell.parent)) == {"cell.csv", "cell_drift.csv"}
    assert correct(cell, method=doubtful).skipped
    assert correct(cell, method=doubtful, force=True).corrected.exists()
    assert correct(cell, method=doubtful).skipped


def test_what_is_done_is_skipped_even_after_a_move(cell, tmp_path):
    correct(cell)
    moved = shutil.copytree(cell.parent, tmp_path / "moved", copy_function=shutil.copyfile)
    again = correct(moved / cell.name, threads=1)
    assert again.skipped
    assert_allclose(again.drift.values, true_drift().values)


def test_a_missing_output_is_made_again(cell):
    correct(cell)
    before = contents(cell.parent)
    cell.with_name("cell_undrifted.csv").unlink()
    assert not correct(cell).skipped
    assert contents(cell.parent) == before


@pytest.mark.parametrize("change", ["data", "options", "version", "trace"])
def test_a_stale_output_needs_overwrite(cell, monkeypatch, change):
    correct(cell)
    options = {"zero": "mean"} if change == "options" else {}
    if change == "data":
        write_thunderstorm(cell, seed=1)
    elif change == "version":
        monkeypatch.setattr(recipe, "__version__", "99")
    elif change == "trace":
        edited = cell.with_name("cell_drift.csv")
        edited.write_text(edited.read_text().replace("\n40,", "\n40,1"))
    before = contents(cell.parent)
    with pytest.raises(InputError, match="--overwrite"):
        correct(cell, **options)
    assert contents(cell.parent) == before
    assert not correct(cell, overwrite=True, **options).skipped
    assert correct(cell, **options).skipped


def test_new_metadata_makes_a_result_stale(tmp_path):
    path = write_picasso(tmp_path / "a.hdf5")
    correct(path, method=Known(0))
    side = path.with_suffix(".yaml")
    side.write_text(side.read_text().replace("130", "108"))
    with pytest.raises(InputError, match="other data"):
        correct(path, method=Known(0))


def test_no_table_of_ours_outlives_its_trace(cell):
    table = correct(cell).corrected
    correct(cell, method=Known(verdict="unreliable"), overwrite=True)
    assert not table.exists()


def test_an_output_that_is_the_input_under_another_name_is_refused(cell):
    real = cell.rename(cell.with_name("cell_undrifted.csv"))
    cell.symlink_to(real)
    with pytest.raises(InputError, match="input"):
        correct(cell, overwrite=True)


def test_a_folder_that_cannot_be_made_is_named(cell):
    with pytest.raises(InputError, match=r"cannot write to .*below"):
        correct(cell, cell / "below")


def test_a_failure_leaves_nothing(cell):
    with pytest.raises(InputError, match=r"cell\.csv: the table has frame"):
        correct(cell, drift=Drift([900], [[0, 0]]))
    assert set(contents(cell.parent)) == {"cell.csv"}


@pytest.mark.parametrize("earlier", ["nothing", "unreliable", "stale"])
def test_a_run_killed_at_any_moment_is_finished_by_the_next(tmp_path, monkeypatch, earlier):
    """A copy of the folder, taken before each change to it, is what a kill then would leave."""
    folder = tmp_path / "data"
    folder.mkdir()
    path = write_picasso(folder / "a.hdf5")
    options = {"method": Known(0, "unreliable"), "force": True, "overwrite": earlier == "stale"}
    if earlier != "nothing":
        correct(path, **options | ({"zero": "last"} if earlier == "stale" else {"force": False}))
    before, moments = contents(folder), []

    def watched(change):
        def call(*arguments, **keywords):
            moments.append(shutil.copytree(folder, tmp_path / str(len(moments))))
            return change(*arguments, **keywords)

        return call

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        correct(path, **options)
    after = contents(folder)
    assert len(moments) > 5
    for moment in moments:
        for name, content in contents(moment).items():
            assert name.startswith(".") or content in (before.get(name), after[name])
        correct(moment / path.name, **options)
        assert contents(moment) == after


def test_of_two_runs_at_once_only_the_later_writes(cell):
    @dataclass(frozen=True)
    class Overtaken(Known):
        def _run(self, *arguments):
            correct(cell)
            return super()._run(*arguments)

    with pytest.raises(InputError, match="another run"):
        correct(cell, method=Overtaken())
    assert correct(cell).skipped


def test_each_acquisition_gets_its_own_trace(tmp_path):
    frame, true, seen = movie()
    rows = np.vstack([np.column_stack([frame, seen, frame * 0 + n]) for n in (3, 8)])
    path = tmp_path / "two.csv"
    np.savetxt(path, rows, "%.9g", ",", header="frame,x,y,movie", comments="")
    options = {"method": Known(0), "unit": "nm", "columns": {"acquisition": "movie"}}
    result = correct(path, **options)
    traces = {"two_acq3_drift.csv", "two_acq8_drift.csv"}
    assert {path.name for path in result.outputs} == {"two_undrifted.csv", *traces}
    written = np.loadtxt(result.corrected, delimiter=",", skiprows=1)
    assert_allclose(written[:, 1:3], np.vstack([true, true]), atol=1e-3)
    assert correct(path, **options).skipped
    with pytest.raises(InputError, match="2 acquisitions"):
        correct(path, drift=true_drift(), **options)
    with pytest.raises(InputError, match=r"acquisition= \(3, 8\)"):
        undrift.estimate(path, **options)


def test_a_trace_travels_between_formats(cell, tmp_path):
    trace = tmp_path / "a_drift.txt"
    true_drift(1).save(trace, "picasso", pixel_size=PIXEL)
    picasso = write_picasso(tmp_path / "a.hdf5")
    for path, options in ((picasso, {}), (cell, {"pixel_size": PIXEL})):
        result = correct(path, tmp_path / "out", drift=trace, **options)
        assert_allclose(undrift.read(result.corrected).position, movie()[1], atol=0.01)
    with pytest.raises(InputError, match="--pixel-size"):
        correct(cell, drift=trace)


def test_rows_near_a_jump_are_left_out_and_counted(cell):
    result = correct(cell, drift=true_drift(jumps=[Jump(20, (9, 9))]), drop_near_jumps=2)
    assert set(range(1, 41)) - set(undrift.read(result.corrected).frame) == {19, 20, 21, 22}
    assert result.notes == ("12 rows within 2 frames of a jump were left out.",)
