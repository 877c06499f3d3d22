"""`undrift align`: its outputs, their report, and what a second run does with them."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose
from workflow_files import PIXEL, contents, write_thunderstorm

import undrift
from undrift import Drift, InputError, simulate_experiment
from undrift.cli import main

SMALL = {"frames": 600, "field": 5000, "precision": 5, "on_frames": 2}
LINE = "align b.csv a.hdf5 c.csv --no-report"


@pytest.fixture(scope="module")
def rounds():
    return simulate_experiment("exchange", "sites", beads=5, **SMALL)


@pytest.fixture(autouse=True)
def in_a_folder_of_rounds(rounds, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second, third = rounds.tables
    write("b.csv", first)
    write("c.csv", third)
    with h5py.File("a.hdf5", "w") as file:
        columns = [second.frame, *(second.position.T / PIXEL), *[second.precision / PIXEL] * 2]
        file["locs"] = np.rec.fromarrays(columns, names="frame,x,y,lpx,lpy")
    Path("a.yaml").write_text(f"Width: 256\nHeight: 256\nFrames: 600\nPixelsize: {PIXEL}\n")


def write(name, locs):
    write_thunderstorm(Path(name), locs.frame, locs.position)


def command(line):
    return main(line.split())


def statuses(line, capsys):
    capsys.readouterr()
    assert command(f"{line} --json") == 0
    return [outcome["status"] for outcome in json.loads(capsys.readouterr().out)]


def test_any_mix_of_formats_ends_in_the_first_files_coordinates(rounds, capsys):
    inputs = contents(Path())
    assert command("align b.csv a.hdf5 c.csv -o out") == 0
    assert "b_alignment.png" in capsys.readouterr().out
    assert contents(Path()) == {**inputs, "out": False}
    tables = ["b_undrifted.csv", "a_undrifted.hdf5", "c_undrifted.csv"]
    others = ["a_undrifted.yaml", "b_alignment.png", *(f"{name}_drift.csv" for name in "abc")]
    assert sorted(contents(Path("out"))) == sorted(tables + others)
    for name, ideal in zip(tables, rounds.ideal, strict=True):
        assert_allclose(undrift.read(f"out/{name}").position, ideal, atol=4)
    *_, step = yaml.safe_load_all(Path("out/a_undrifted.yaml").read_text())
    assert step["Aligned to"] == "b.csv"
    assert command("apply out/c_drift.csv out/c_undrifted.csv") == 2


def test_a_second_run_adds_only_what_is_missing(capsys):
    assert statuses(LINE, capsys) == ["done"] * 3
    whole = contents(Path())
    as_by_pattern = LINE.replace("c.csv", "c.csv c_undrifted.csv c_drift.csv")
    assert statuses(as_by_pattern, capsys) == ["skipped"] * 3
    for name in ("c_undrifted.csv", "c_drift.csv"):
        Path(name).unlink()
    assert statuses(LINE, capsys) == ["skipped", "skipped", "done"]
    assert contents(Path()) == whole
    with_report = LINE.replace("--no-report", "--report svg")
    assert statuses(with_report, capsys) == ["done", "skipped", "skipped"]
    assert contents(Path()).keys() - whole.keys() == {"b_alignment.svg"}


@pytest.mark.parametrize(
    "other",
    ["align a.hdf5 b.csv c.csv", "align b.csv a.hdf5", f"{LINE} --fit shift", "correct c.csv"],
)
def test_the_outputs_of_another_experiment_need_overwrite(other):
    other = other.replace("--no-report", "") + " --no-report"
    assert command(LINE) == 0
    before = contents(Path())
    assert command(other) == 2
    assert contents(Path()) == before
    assert command(f"{other} --overwrite") == 0
    assert command(LINE) == 2


def test_a_strangers_file_stops_the_whole_run(capsys):
    Path("c_undrifted.csv").write_text("precious")
    before = contents(Path())
    assert command(f"{LINE} --overwrite") == 2
    assert "not even --overwrite" in capsys.readouterr().err
    assert contents(Path()) == before


def test_a_failed_write_leaves_the_earlier_experiment(monkeypatch):
    assert command(LINE) == 0
    before, write_text = contents(Path()), Path.write_text

    def fill_the_disk(path, *arguments, **options):
        if path.name == "c_drift.csv":
            raise OSError(28, "No space left on device")
        return write_text(path, *arguments, **options)

    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        undrift.align_files(["b.csv", "a.hdf5", "c.csv"], report=False, zero="mean", overwrite=True)
    assert contents(Path()) == before


def test_a_file_of_another_field_is_withheld_and_the_rest_are_written():
    write("far.csv", undrift.simulate("sites", beads=5, seed=9, **SMALL).locs)
    assert command("align b.csv far.csv c.csv") == 3
    assert Drift.load("far_drift.csv").verdict == "unreliable"
    assert [Path(f"{name}_undrifted.csv").exists() for name in ("far", "c")] == [False, True]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ("b.csv", "two files or more"),
        ("b.csv c.csv ./b.csv", "named twice"),
        ("b.csv copy.csv", "same"),
        ("b.csv empty.csv", "empty.csv"),
        ("b.csv missing.csv", "missing.csv"),
        ("b.csv .", "is a folder"),
        ("b.csv c.csv --map c.csv", "not a drift file"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(files, cause, capsys):
    Path("copy.csv").write_bytes(Path("b.csv").read_bytes())
    Path("empty.csv").write_text('"frame","x [nm]","y [nm]"\n')
    before = contents(Path())
    assert command(f"align {files}") == 2
    assert cause in capsys.readouterr().err
    assert contents(Path()) == before


def test_a_slides_map_goes_on_later_files():
    optics = {**SMALL, "files": 2, "step": (18, 25), "magnification": 0.004}
    optics["stage"] = undrift.Stage(settle=100, walk=1)
    slide = simulate_experiment("cameras", beads=12, per_frame=0, **optics)
    cell = simulate_experiment("cameras", "sites", seed=1, **optics)
    for name, locs in zip("stuv", (*slide.tables, *cell.tables), strict=True):
        write(f"{name}.csv", locs)
    assert command("align s.csv t.csv --no-report") == 0
    assert command("align u.csv v.csv --no-report --map t_drift.csv") == 0
    assert cell.error([Drift.load(f"{name}_drift.csv") for name in "uv"]) < 1.5
    assert command("apply t_drift.csv v.csv --map-only -o mapped") == 0
    mapped = cell.drifts[0].at(cell.tables[1].frame) + cell.ideal[1]
    assert_allclose(undrift.read("mapped/v_undrifted.csv").position, mapped, atol=2)
    assert command("export t_drift.csv --to thunderstorm") == 2
    assert command("export t_drift.csv --to thunderstorm --force") == 0


@pytest.mark.filterwarnings("error")
def test_the_report_gives_each_tie_and_says_where_nothing_ties_z(monkeypatch):
    deep = simulate_experiment("resi", density=3, step=50, **{**SMALL, "precision": (5, 5, 12)})
    tables = [*deep.tables[:2], undrift.Localizations(deep.tables[2].frame, deep.ideal[2][:, :2])]
    drifts, texts = undrift.align(tables), []
    monkeypatch.setattr(
        Figure,
        "savefig",
        lambda page, *_, **__: texts.extend(map(Text.get_text, page.findobj(Text))),
    )
    undrift.write_alignment_report("a.png", tables, drifts, title="$5 to $6")
    assert {"$5 to $6", "1 – 2", "1 – 3", "2 – 3", "structure"} <= set(texts)
    assert any(text.startswith("Nothing ties z in file 2:") for text in texts)
    assert str(drifts[1].quoted_error) in texts
    assert drifts[1].quoted_error.axis != "z"
    with pytest.raises(InputError, match="in its order"):
        undrift.write_alignment_report("a.png", tables, drifts[::-1])
