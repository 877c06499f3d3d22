"""Full disks, forks and other processes' limits give a result or one clear message."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from workflow_files import contents, true_drift, write_thunderstorm

import undrift
from undrift.batch import workers

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and fork")


def python(*arguments, **options):
    here = {"cwd": Path(__file__).parent, "stderr": subprocess.PIPE, "text": True, "timeout": 120}
    return subprocess.run([sys.executable, *arguments], **here | options)


@on_linux
@pytest.mark.parametrize("line", ["methods", "--help", "apply {0}/t.csv {0}/a.csv --json"])
def test_standard_output_on_a_full_disk(tmp_path, line):
    true_drift(1).save(tmp_path / "t.csv")
    write_thunderstorm(tmp_path / "a.csv")
    with Path("/dev/full").open("w") as full:
        done = python("-m", "undrift", *line.format(tmp_path).split(), stdout=full)
    assert done.returncode == 2
    assert done.stderr == "undrift: cannot write to standard output: No space left on device\n"


@on_linux
def test_parquet_that_does_not_fit_on_the_disk(tmp_path):
    true_drift(1).save(tmp_path / "t.csv")
    pl.read_csv(write_thunderstorm(tmp_path / "a.csv")).write_parquet(tmp_path / "a.parquet")
    before = contents(tmp_path)
    script = (
        "import resource, sys; from undrift.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); sys.exit(main(sys.argv[1:]))"
    )
    done = python("-B", "-c", script, "apply", tmp_path / "t.csv", tmp_path / "a.parquet")
    assert done.stderr.endswith(f"cannot write to {tmp_path}: File too large\n")
    assert (done.returncode, done.stderr.count("\n"), contents(tmp_path)) == (2, 1, before)


def test_a_tracker_says_that_it_cannot_be_pickled():
    with pytest.raises(undrift.InputError, match="cannot be pickled"):
        pickle.dumps(undrift.Tracker())


def test_windows_gets_no_more_processes_than_it_allows(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert workers.share_cores(500, None, None) == (61, 2)


FORKING = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import polars, undrift
from workflow_files import Known

folder, used = sys.argv[1:]
if used == "used":
    undrift.read(f"{folder}/a.csv")
with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
    for outcome in undrift.correct_many(folder, executor=pool, method=Known(), report=False):
        print(outcome.verdict, *outcome.messages)
"""


@on_linux
@pytest.mark.parametrize(("polars", "result"), [("idle", "ok"), ("used", '"spawn"')])
def test_a_forking_pool_works_or_says_why_not(tmp_path, polars, result):
    write_thunderstorm(tmp_path / "a.csv")
    done = python("-c", FORKING, tmp_path, polars, stdout=subprocess.PIPE)
    assert result in done.stdout, done.stderr
