import csv
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from workflow_files import Known, contents, movie, started, wait_for, write_thunderstorm

import undrift
from undrift import InputError
from undrift.batch import workers

needs_two_cores = pytest.mark.skipif(workers.share_cores(2, 2, 1)[0] < 2, reason="one core")


def correct_many(*arguments, **options):
    defaults = {"method": Known(), "report": False, "processes": 1}
    return undrift.correct_many(*arguments, **defaults | options)


def verdicts(outcomes):
    return {outcome.file.name: (outcome.verdict, outcome.status) for outcome in outcomes}


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate("abc"):
        write_thunderstorm(tmp_path / "data" / f"{name}.csv", seed=seed)
    return tmp_path / "data"


def assert_all_corrected(folder):
    for seed, name in enumerate("abc"):
        corrected = undrift.read(folder / f"{name}_undrifted.csv")
        assert_allclose(corrected.position, movie(seed)[1], atol=1e-3)
    assert not list(folder.glob(".*"))


def test_a_folder_run_goes_past_bad_files_and_a_second_skips_what_is_done(folder):
    (folder / "notes.txt").write_text("Imaged on Tuesday.\n")
    (folder / "empty.csv").touch()
    write_thunderstorm(folder / "large_drift.csv")
    good = ["a.csv", "b.csv", "c.csv", "large_drift.csv"]
    for status in ("done", "skipped"):
        expected = dict.fromkeys(good, ("ok", status)) | {"empty.csv": ("error", "failed")}
        assert verdicts(correct_many(folder)) == expected
    assert_all_corrected(folder)
    rows = csv.DictReader((folder / "undrift_summary.csv").read_text().splitlines())
    assert {row["file"]: (row["verdict"], row["status"]) for row in rows} == expected


def test_a_pattern_that_matches_our_outputs_does_not_correct_them(folder):
    correct_many(folder)
    before = contents(folder)
    assert set(verdicts(correct_many(folder.glob("*.csv")))) == {"a.csv", "b.csv", "c.csv"}
    assert contents(folder) == before


def test_two_inputs_never_share_an_output(tmp_path):
    names = ["one/cell.csv", "one/cell.txt", "two/cell.csv", "x/same/a.csv", "y/same/a.csv"]
    paths = [write_thunderstorm(tmp_path / name, seed=seed) for seed, name in enumerate(names)]
    outcomes = correct_many([*paths, paths[0]], tmp_path / "out", overwrite=True)
    assert [outcome.corrected and outcome.corrected.name for outcome in outcomes] == [
        "one_cell_csv_undrifted.csv",
        "one_cell_txt_undrifted.txt",
        "two_cell_undrifted.csv",
        None,
        None,
    ]
    for seed, outcome in enumerate(outcomes[:3]):
        assert_allclose(undrift.read(outcome.corrected).position, movie(seed)[1], atol=1e-3)


def test_an_input_is_not_replaced_by_anothers_output(folder):
    precious = write_thunderstorm(folder / "a_drift.csv")
    before = precious.read_bytes()
    assert verdicts(correct_many(folder, overwrite=True))["a.csv"] == ("error", "failed")
    with pytest.raises(InputError, match="is an input"):
        correct_many(folder, summary=precious, overwrite=True)
    assert precious.read_bytes() == before


def test_file_names_stay_text_in_the_summary(tmp_path):
    write_thunderstorm(tmp_path / "=SUM(1,2).csv")
    correct_many(tmp_path)
    (row,) = csv.DictReader((tmp_path / "undrift_summary.csv").read_text().splitlines())
    assert row["file"] == "'=SUM(1,2).csv"


def test_a_users_file_is_not_taken_for_the_summary(folder):
    (folder / "undrift_summary.csv").write_text("precious")
    with pytest.raises(InputError, match="--overwrite"):
        correct_many(folder)
    with pytest.raises(InputError, match="named like an output"):
        correct_many(folder, summary=folder / "a_drift.csv")


def test_a_folder_without_localizations_is_bad_input(tmp_path):
    (outcome,) = correct_many(tmp_path)
    assert "holds no localization file" in outcome.messages[0]


def test_any_executor_will_do(folder):
    seen = []
    with ThreadPoolExecutor(3) as executor:
        outcomes = correct_many(folder, executor=executor, on_outcome=seen.append)
    assert set(seen) == set(outcomes)
    assert_all_corrected(folder)


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ((100, None, None), (8, 1)),
        ((3, None, None), (3, 2)),
        ((9, None, 4), (2, 4)),
        ((9, 4, 8), (4, 2)),
    ],
)
def test_processes_times_threads_stay_within_the_cores(monkeypatch, asked, given):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert workers.share_cores(*asked) == given


@dataclass(frozen=True)
class Fatal(Known):
    """Ends its process on the file called b.csv, as the system does when memory runs out."""

    def _run(self, table, options, progress):
        still = undrift.Drift([1], [[0, 0]])._to_core()
        if still.apply(table)[0, 0] == round(movie(1)[2][0, 0], 4):
            os._exit(1)
        return super()._run(table, options, progress)


@needs_two_cores
def test_a_file_that_kills_its_process_does_not_stop_the_others(folder):
    outcomes = correct_many(folder, processes=2, method=Fatal())
    assert [outcome.verdict for outcome in outcomes] == ["ok", "error", "ok"]
    assert "process died" in outcomes[1].messages[0]
    assert not list(folder.glob(".*"))


@needs_two_cores
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_stopped_batch_takes_its_workers_along_and_the_next_finishes(folder, tmp_path, how):
    (tmp_path / "hold").touch()
    script = (
        "import signal, sys, undrift, workflow_files as w;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "undrift.correct_many(sys.argv[1], method=w.Known(log=sys.argv[2]), report=False)"
    )
    command = [sys.executable, "-c", script, folder, tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parent, stderr=subprocess.PIPE) as batch:
        wait_for(lambda: len(started(tmp_path)) >= 2)
        batch.send_signal(getattr(signal, how))
        batch.communicate(timeout=60)  # returns once the workers, too, have let go of the pipe
    assert {name for name in contents(folder) if name[0] != "."} == {"a.csv", "b.csv", "c.csv"}
    correct_many(folder)
    assert_all_corrected(folder)
