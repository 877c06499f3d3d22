"""undrift replaces or removes only what its record says that it wrote for that input."""

import shutil
from pathlib import Path

import pytest
from workflow_files import PIXEL, Known, contents, true_drift, write_picasso, write_thunderstorm

import undrift
from undrift import InputError
from undrift.cli import main

FIRST_RELEASE = Path(__file__).parent / "data" / "first_release_run"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def correct(path, *arguments, **options):
    return undrift.correct(path, *arguments, **{"method": Known(), "report": False} | options)


def correct_many(*arguments, **options):
    return undrift.correct_many(*arguments, method=Known(), report=False, processes=1, **options)


@pytest.mark.parametrize("ours_first", [False, True])
def test_picassos_file_of_our_name_is_never_replaced(tmp_path, ours_first):
    path = write_picasso(tmp_path / "a_locs.hdf5")
    if ours_first:
        correct(path, method=Known(0))
    write_picasso(tmp_path / "a_locs_undrifted.hdf5", z=True)
    before = contents(tmp_path)
    for options in ({"zero": "last"}, {"drift": true_drift()}):
        with pytest.raises(InputError, match="not even --overwrite"):
            correct(path, overwrite=True, **options)
    assert contents(tmp_path) == before
    assert correct_many(tmp_path, overwrite=True)[0].verdict == "error"
    assert before.items() <= contents(tmp_path).items()


def test_a_table_is_an_input_whatever_its_name(tmp_path):
    write_thunderstorm(tmp_path / "theirs_undrifted.csv")
    for _ in range(2):
        assert [outcome.file.name for outcome in correct_many(tmp_path)] == ["theirs_undrifted.csv"]


@pytest.mark.parametrize(
    ("other", "seed"), [("cell.txt", 0), ("cell.txt", 1), ("day2/cell.csv", 1)]
)
def test_the_outputs_of_another_input_are_left(tmp_path, other, seed):
    correct(write_thunderstorm(tmp_path / "cell.csv"))
    write_thunderstorm(tmp_path / other, seed=seed)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"was made from cell\.csv"):
        correct(other, tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_apply_and_correct_replace_each_others_table(tmp_path):
    path = write_thunderstorm(tmp_path / "a.csv")
    correct(path, drift=true_drift(1))
    correct(path, drift=true_drift(0), overwrite=True)
    correct(path, overwrite=True)
    assert set(contents(tmp_path)) == {"a.csv", "a_undrifted.csv", "a_drift.csv"}
    correct(path, drift=undrift.Drift([1], [[5, 5]]), overwrite=True)
    assert not correct(path, overwrite=True).skipped
    assert correct(path).skipped


def test_export_replaces_its_own_file_and_not_picassos(tmp_path):
    true_drift().save("a_drift.csv")
    line = f"export a_drift.csv --to picasso --pixel-size {PIXEL}".split()
    assert [main(line), main(line), main([*line, "--overwrite"])] == [0, 2, 0]
    Path("a_drift.txt").write_text("0.5 0.5\n")
    assert main([*line, "--overwrite"]) == 2
    assert Path("a_drift.txt").read_text() == "0.5 0.5\n"


def test_saving_a_trace_spares_the_record_of_a_run(tmp_path):
    correct(write_thunderstorm(tmp_path / "a.csv"))
    with pytest.raises(InputError, match="overwrite=True"):
        true_drift().save("a_drift.csv")


@pytest.mark.parametrize("name", ["a.hdf5", "a.yaml", "trace.csv", "a_drift.csv", "notes.csv"])
def test_a_summary_replaces_nothing_but_a_summary(tmp_path, name):
    write_picasso(tmp_path / "a.hdf5")
    true_drift().save("trace.csv")
    Path("notes.csv").write_text("precious")
    before = contents(tmp_path)
    assert main(["apply", "trace.csv", "a.hdf5", "--summary", name, "--overwrite"]) == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("edit", ["{},mine", "mine,{}"])
def test_a_summary_with_a_users_column_is_kept_unless_overwritten(tmp_path, edit):
    write_thunderstorm(tmp_path / "a.csv")
    correct_many(tmp_path)
    summary = tmp_path / "undrift_summary.csv"
    edited = "\n".join(map(edit.format, summary.read_text().splitlines()))
    summary.write_text(edited)
    with pytest.raises(InputError, match="has been edited"):
        correct_many(tmp_path)
    assert summary.read_text() == edited
    assert len(correct_many(tmp_path, overwrite=True)) == 1
    assert "mine" not in summary.read_text()


def test_a_new_crop_draws_the_report_again_and_leaves_the_rest(tmp_path):
    path = write_thunderstorm(tmp_path / "a.csv")
    correct(path, report=True)
    before = contents(tmp_path)
    assert not correct(path, report=True, crop=(5000, 5000, 4000)).skipped
    after = contents(tmp_path)
    assert after["a_drift.png"] != before["a_drift.png"]
    assert after["a_undrifted.csv"] == before["a_undrifted.csv"]
    assert correct(path, report=True, crop=(5000, 5000, 4000)).skipped


def test_a_run_of_the_first_release_is_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr("undrift.correction.recipe.__version__", "0.1.0")
    shutil.copytree(FIRST_RELEASE, tmp_path, dirs_exist_ok=True)
    assert [outcome.status for outcome in correct_many(tmp_path)] == ["skipped"]
    with pytest.raises(InputError, match="corrected by this trace already"):
        correct("a_undrifted.csv", drift="a_drift.csv")
    shutil.copy("a.csv", "a.txt")
    with pytest.raises(InputError, match="another input"):
        correct("a.txt", overwrite=True)
    assert not correct("a.csv", zero="last", overwrite=True).skipped


def test_the_traces_of_a_stale_run_go_only_with_overwrite(tmp_path):
    Path("a.csv").write_text("frame,x [nm],y [nm],movie\n1,5,5,1\n2,5,5,2\n")
    doubtful = Known(verdict="unreliable")
    correct("a.csv", method=doubtful, columns={"acquisition": "movie"})
    with pytest.raises(InputError, match="give --overwrite"):
        correct("a.csv", method=doubtful)
    correct("a.csv", method=doubtful, overwrite=True)
    assert set(contents(tmp_path)) == {"a.csv", "a_drift.csv"}
