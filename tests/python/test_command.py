import json
import os
import subprocess
import sys
from dataclasses import fields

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
from undrift.cli import display, main, settings
from undrift.methods import METHODS, as_method


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # so that what the command sets is undone


@pytest.fixture
def answer(monkeypatch):
    """Makes every estimate give the true drift, with this verdict."""
    return lambda verdict: monkeypatch.setattr(
        settings, "make_method", lambda *_: Known(1, verdict)
    )


def command(line):
    return main(line.split())


def test_a_simulated_file_is_corrected_with_no_option(tmp_path, capsys):
    truth = undrift.simulate("sites", frames=1000, seed=3)
    write_thunderstorm(tmp_path / "cell.csv", truth.locs.frame, truth.locs.position)
    assert command("correct cell.csv -o new/out") == 0
    out = tmp_path / "new" / "out"
    assert set(contents(out)) == {"cell_undrifted.csv", "cell_drift.csv", "cell_drift.png"}
    corrected = undrift.read(out / "cell_undrifted.csv").position
    assert (np.std(corrected - truth.drift.apply(truth.locs).position, axis=0) < 5).all()
    assert capsys.readouterr().out.startswith("cell.csv: ok\n")


def test_the_exit_code_is_that_of_the_worst_input(tmp_path, answer):
    write_thunderstorm(tmp_path / "a.csv")
    answer("no-drift")
    assert command("correct a.csv --no-report -o still") == 0
    assert (tmp_path / "still" / "a_undrifted.csv").exists()
    answer("unreliable")
    assert command("correct a.csv --report svg") == 3
    assert {path.name for path in tmp_path.glob("a_*")} == {"a_drift.csv", "a_drift.svg"}
    assert command("correct a.csv --no-report --force") == 3
    assert (tmp_path / "a_undrifted.csv").exists()
    assert command("correct a.csv missing.csv --no-report --processes 1") == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("correct missing.csv", "does not exist"),
        ("correct no_y.csv", "no y column"),
        ("correct no_rows.csv", "no rows"),
        ("correct pixels.csv", "--pixel-size"),
        ("correct cut.hdf5", "cut off"),
        ("correct taken.csv", "taken_undrifted.csv exists"),
        ("correct a.csv -o a.csv/out", "cannot write"),
        ("correct a.csv --method aim", "unknown method"),
        ("correct a.csv --set bin_size=3", "no setting 'bin_size'"),
        ("correct a.csv --method correlation --set bin_size=fine", "type float"),
        ("correct a.csv --method correlation --set robust", "NAME=VALUE"),
        ("correct a.csv --exclude 1,2,3", "XMIN,YMIN"),
        ("correct a.csv --zero middle", "zero is"),
        ("correct a.csv --crop -1,2", "X,Y,SIDE"),
        ("correct a.csv --where photons>5", "no such column"),
        ("correct a.csv --processes 0", "processes is"),
        ("correct a.csv --columns when=t", "no role"),
        ("correct a.csv --frobnicate", "--frobnicate"),
        ("correct", "FILES"),
        ("apply a.csv taken.csv", "not a drift file"),
        ("apply missing.csv a.csv taken.csv", "cannot read"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(tmp_path, capsys, line, cause):
    table = write_thunderstorm(tmp_path / "a.csv").read_text()
    files = {
        "no_y.csv": table.replace("y [nm]", "sigma"),
        "no_rows.csv": table.splitlines(keepends=True)[0],
        "pixels.csv": table.replace("[nm]", "[px]"),
        "taken.csv": table,
        "taken_undrifted.csv": "precious",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    os.truncate(write_picasso(tmp_path / "cut.hdf5"), 3000)
    before = contents(tmp_path)
    assert command(line) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", METHODS)
def test_every_setting_of_every_method_can_be_given(name):
    method = as_method(name)
    texts = {f.name: json.dumps(getattr(method, f.name)) for f in fields(method)}
    assert settings.make_method(name, texts) == method
    assert all(setting in settings.describe_methods() for setting in texts)


def test_settings_take_words_numbers_and_files(tmp_path):
    (tmp_path / "design.json").write_text("[[0, 1], [1, 0]]")
    texts = {"bin-size": "12", "robust": "False", "estimator": "mixed", "design": "@design.json"}
    assert settings.make_method("correlation", texts) == undrift.Correlation(
        bin_size=12, robust=False, estimator="mixed", design=[[0, 1], [1, 0]]
    )
    beads = settings.make_method("fiducials", {"positions": "[[10, 20], [30, 40]]"})
    assert beads == undrift.Fiducials(positions=[(10, 20), (30, 40)])


def test_the_options_reach_the_estimate(tmp_path):
    locs = undrift.simulate("sites", frames=400, seed=3).locs
    path = write_thunderstorm(tmp_path / "a.csv", locs.frame, locs.position)
    command(
        "correct a.csv --no-report --method correlation --set segment_frames=50 --zero last "
        "--exclude -500,-500,2000,2000 --exclude-beads --threads 1"
    )
    saved = undrift.Drift.load("a_drift.csv")
    expected = undrift.estimate(
        path,
        undrift.Correlation(segment_frames=50),
        zero="last",
        exclude=[(-500, -500, 2000, 2000)],
        exclude_beads=True,
    )
    assert_allclose(saved.values, expected.values)
    assert saved.settings == expected.settings
    assert saved.left_out.excluded > 0


def test_a_folder_gives_log_lines_a_table_and_json(tmp_path, capsys, answer):
    answer("ok")
    for name in ("[red]a:smile:.csv", "b.csv"):
        write_thunderstorm(tmp_path / name)
    assert command("correct . --no-report --processes 1") == 0
    out, err = capsys.readouterr()
    assert err.splitlines() == ["[1/2] [red]a:smile:.csv: ok", "[2/2] b.csv: ok"]
    assert "ok done 120 78 [red]a:smile:.csv" in " ".join(out.split())
    assert command("correct . --no-report --processes 1 --json") == 0
    first, _ = json.loads(capsys.readouterr().out)
    assert (first["verdict"], first["status"]) == ("ok", "skipped")
    assert (tmp_path / "[red]a:smile:_undrifted.csv").samefile(first["corrected"])


def test_a_terminal_gets_a_bar_in_place_of_lines(tmp_path, capsys, answer, monkeypatch):
    answer("ok")
    monkeypatch.setattr(display, "_on_terminal", lambda: True)
    for name, value in {"TTY_COMPATIBLE": "1", "FORCE_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    write_thunderstorm(tmp_path / "a.csv")
    assert command("correct . --no-report") == 0
    err = capsys.readouterr().err
    assert "correcting" in err
    assert "[1/1]" not in err


def test_apply_puts_one_trace_on_files_of_either_numbering(tmp_path):
    true_drift(1).save("t.csv")
    write_thunderstorm(tmp_path / "a.csv")
    write_picasso(tmp_path / "b.hdf5")
    assert command("apply t.csv a.csv b.hdf5 -o out") == 0
    names = ["a_undrifted.csv", "b_undrifted.hdf5"]
    assert set(contents(tmp_path / "out")) == {
        *names,
        "b_undrifted.yaml",
        *(f".{name}.undrift" for name in names),
    }
    for name in names:
        assert_allclose(undrift.read(f"out/{name}").position, movie()[1], atol=0.01)
    assert command("apply t.csv a.csv -o out") == 2
    assert command("apply t.csv a.csv -o out --overwrite") == 0


def test_an_unreliable_trace_travels_only_by_force(tmp_path):
    true_drift(1, verdict="unreliable").save("t.csv")
    write_thunderstorm(tmp_path / "a.csv")
    for line, output in (
        ("apply t.csv a.csv", "a_undrifted.csv"),
        ("export t.csv --to thunderstorm", "t.json"),
    ):
        assert (command(line), (tmp_path / output).exists()) == (3, False)
        assert (command(f"{line} --force"), (tmp_path / output).exists()) == (3, True)


def test_an_exported_trace_can_be_applied_again(tmp_path):
    true_drift(1).save("t.csv")
    write_picasso(tmp_path / "b.hdf5")
    assert command("export t.csv --to picasso") == 2
    assert command(f"export t.csv --to picasso --pixel-size {PIXEL}") == 0
    assert command("apply t.txt b.hdf5") == 0
    assert_allclose(undrift.read("b_undrifted.hdf5").position, movie()[1], atol=0.01)


def test_a_picasso_file_is_corrected_without_the_libraries_for_other_formats(tmp_path):
    write_picasso(tmp_path / "a.hdf5")
    script = (
        "import sys; from undrift.cli import main; main();"
        "sys.exit(' '.join({'polars', 'pyarrow', 'scipy', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    line = [sys.executable, "-c", script, "correct", "a.hdf5", "--no-report"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "a_drift.csv").exists()


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from undrift.cli import main; main(['--help']); main(['correct', '--help']);"
        "sys.exit(' '.join({'numpy', 'polars', 'h5py', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--overwrite" in done.stdout


def test_the_terminal_and_the_summary_give_the_verdicts_error_figure(tmp_path, capsys):
    locs = undrift.simulate("sites", frames=2000, seed=3).locs
    seen = (locs.frame < 600) | (locs.frame > 1400)
    write_thunderstorm(tmp_path / "a.csv", locs.frame[seen], locs.position[seen])
    assert command("correct a.csv --no-report --summary s.csv") == 0
    figure = str(undrift.Drift.load("a_drift.csv").quoted_error).split()[0]
    assert capsys.readouterr().out.count(f" {figure} nm") == 2
    assert f",{figure}," in (tmp_path / "s.csv").read_text()


def test_camera_marks_are_in_the_table_and_the_summary(tmp_path, capsys):
    true_drift(1, camera_marks=[undrift.CameraMark("false fits", 0.24, 80)]).save("t.csv")
    write_thunderstorm(tmp_path / "data" / "a.csv")
    assert command("apply t.csv data --summary s.csv") == 0
    assert "a.csv (false fits 24%)" in capsys.readouterr().out
    assert (tmp_path / "s.csv").read_text().endswith(",false fits 24%,rigid\n")


def test_describe_prints_the_paragraph_for_a_methods_section(tmp_path, capsys):
    locs = undrift.simulate("pores", frames=3000, field=4000, precision=6).locs
    drift = undrift.estimate(write_thunderstorm(tmp_path / "a.csv", locs.frame, locs.position))
    drift.save("t.csv")
    assert command("describe t.csv") == 0
    assert capsys.readouterr().out == undrift.methods_paragraph(drift) + "\n"
    assert command("describe t.csv a.csv") == 0
    assert "Fourier ring correlation" in capsys.readouterr().out
    undrift.estimate("a.csv", where=locs.frame > 9).save("t.csv")
    assert command("describe t.csv a.csv") == 2
