"""The commands on files that have a clock in place of frames."""

import json

import format_samples
import minflux_samples as samples
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import undrift
from undrift.cli import main

RUN = samples.run(400, sites=25)
TRUE = undrift.Drift(None, RUN.drift, times=RUN.time)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return main(line.split())


def error(path, run=RUN, **options):
    """What is left of the drift, but for an offset; RMS on the worst axis."""
    return np.std(undrift.read(path, **options).position - (run.position - run.drift), axis=0).max()


def test_a_folder_of_every_kind_is_corrected_with_no_option(tmp_path, capsys):
    samples.npy(tmp_path / "a.npy", samples.nested(RUN))
    samples.mat(tmp_path / "b.mat", samples.flat(RUN))
    samples.as_json(tmp_path / "c.json", samples.flat(RUN))
    samples.pmx(tmp_path / "d.pmx", samples.flat(RUN), RUN)
    samples.pyminflux_csv(tmp_path / "e.csv", RUN)
    np.save(tmp_path / "image.npy", np.zeros((4, 4)))
    for status in ("done", "skipped"):
        assert command("correct . --no-report --processes 1 --json") == 0
        outcomes = json.loads(capsys.readouterr().out)
        assert [(one["verdict"], one["status"]) for one in outcomes] == [("ok", status)] * 5
    assert RUN.drift.std(axis=0).max() > 5
    assert max(error(one["corrected"]) for one in outcomes) < 1.2


def test_a_table_s_own_names_and_unit_reach_the_trace_and_the_report(tmp_path):
    table = samples.table(RUN).select("x", "y", "z", T0=1000 * pl.col("tim"), track="tid")
    table.write_parquet("run.parquet")
    reading = "--columns time=T0,blink=track --unit nm"
    assert command(f"correct run.parquet {reading}") == 2
    assert command(f"correct run.parquet {reading} --time-unit ms") == 0
    assert_allclose(undrift.Drift.load("run_drift.csv").times[[0, -1]], RUN.time[[0, -1]], atol=20)
    assert error("run_undrifted.parquet", columns={"time": "T0"}, unit="nm", time_unit="ms") < 1.2
    assert (tmp_path / "run_drift.png").exists()
    assert command(f"correct run.parquet {reading} --time-unit s") == 2  # It is out of date.


def test_a_trace_goes_on_another_kind_of_file_but_not_twice(tmp_path, capsys):
    samples.npy(tmp_path / "a.npy", samples.nested(RUN))
    samples.pmx(tmp_path / "b.pmx", samples.flat(RUN), RUN)
    assert command("correct a.npy --no-report") == 0
    assert command("apply a_drift.csv b.pmx") == 0
    expected = undrift.read("a_undrifted.npy").position
    assert_allclose(undrift.read("b_undrifted.pmx").position, expected, atol=1e-6)
    (tmp_path / "b_undrifted.pmx").rename(tmp_path / "renamed.pmx")
    for name in ("a_undrifted.npy", "renamed.pmx"):
        assert command(f"apply a_drift.csv {name}") == 2
        assert "corrected by this trace already" in capsys.readouterr().err


def test_what_the_microscope_has_corrected_is_not_corrected_again(tmp_path):
    records = samples.nested(RUN)
    time, itr = records["tim"], records["itr"]
    itr["lnc"] += 1e-9 * np.outer(time / time[-1], [80, 50, 0])[:, None]
    samples.npy(tmp_path / "a.npy", records)
    assert "corrected already" in undrift.correct("a.npy", report=False).notes[0]
    assert error("a_undrifted.npy") < 1.2


def test_seconds_and_frames_are_not_mixed(tmp_path, capsys):
    TRUE.save("seconds.csv")
    undrift.Drift(np.arange(2000), np.zeros((2000, 3))).save("frames.csv")
    format_samples.thunderstorm(tmp_path / "movie.csv")
    samples.npy(tmp_path / "run.npy", samples.flat(RUN))
    for line in (
        "apply seconds.csv movie.csv",
        "apply frames.csv run.npy",
        "export seconds.csv --to thunderstorm",
    ):
        assert command(line) == 2
        message = capsys.readouterr().err
        assert "frame" in message
        assert "second" in message or "time" in message
    assert not list(tmp_path.glob("*_undrifted*"))


def test_a_trace_of_another_clock_is_refused(tmp_path, capsys):
    TRUE.save("seconds.csv")
    samples.table(RUN).with_columns(pl.col("tim") * 1000).write_csv("run.csv")
    assert command("apply seconds.csv run.csv") == 2
    assert " s" in capsys.readouterr().err


def test_rows_near_a_jump_are_left_out_by_the_second(tmp_path, capsys):
    jump = undrift.Jump(800, (30.0, 0.0, 0.0))
    undrift.Drift(None, RUN.drift, times=RUN.time, jumps=[jump]).save("trace.csv")
    samples.npy(tmp_path / "run.npy", samples.flat(RUN))
    assert command("apply trace.csv run.npy --drop-near-jumps 20") == 0
    assert "within 20 s of a jump" in capsys.readouterr().out
    far = np.abs(RUN.time - RUN.time[799:801].mean()) > 20
    assert_allclose(undrift.read("run_undrifted.npy").time, RUN.time[far])


def test_dates_are_plotted_from_the_start():
    dated = undrift.Drift(None, RUN.drift, times=RUN.time + 1.7e9)
    axes = Figure().subplots()
    undrift.plot_trace(dated, ax=axes)
    assert axes.get_xlabel().startswith("time (s) since 1,700,000,00")
    assert [label.get_text() for label in axes.get_xticklabels()][:2] == ["0", "500"]


def test_two_runs_are_aligned(tmp_path):
    second = samples.run(400, seed=5, sites=25)
    second.position[:] += [60, -45, 10]
    second.drift[:] += [60, -45, 10]
    samples.npy(tmp_path / "a.npy", samples.nested(RUN))
    samples.mat(tmp_path / "b.mat", samples.flat(second))
    assert command("align a.npy b.mat") == 0
    offsets = [
        (undrift.read(name).position - (run.position - run.drift)).mean(axis=0)
        for name, run in (("a_undrifted.npy", RUN), ("b_undrifted.mat", second))
    ]
    assert_allclose(*offsets, atol=1)
    assert (tmp_path / "a_alignment.png").exists()
