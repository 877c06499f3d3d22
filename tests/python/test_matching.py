"""A trace lands on the rows, frames and axes that it was measured on, or is refused."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from workflow_files import (
    FRAMES,
    PIXEL,
    SLOPE,
    Known,
    movie,
    true_drift,
    write_picasso,
    write_thunderstorm,
)

import undrift
from undrift import Drift, InputError
from undrift.cli import main

FRAME, TRUE, SEEN = movie()


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def correct(path, **options):
    return undrift.correct(path, **{"method": Known(), "report": False} | options)


def write(name, frame, position, **more):
    columns = {"frame": frame, "x [nm]": position[:, 0], "y [nm]": position[:, 1], **more}
    pl.DataFrame(columns).write_csv(name, float_precision=2)
    return name


def blur(path, truth):
    """The RMS of the drift that is left in a file with the rows of a simulation."""
    position = undrift.read(path, keep_runs=True).position
    return np.std(position - truth.drift.apply(truth.locs).position, axis=0).max()


@pytest.fixture(scope="module")
def truth():
    stage = undrift.Stage(settle=(150, -90), bend=20)
    return undrift.simulate("sites", frames=2100, field=5000, stage=stage, seed=4)


def test_an_unreliable_trace_is_applied_and_exported_only_by_force():
    drift = true_drift(verdict="unreliable", reasons=["No structure."])
    locs = undrift.Localizations(FRAME, SEEN)
    with pytest.raises(InputError, match=r"force=True.*No structure"):
        drift.apply(locs)
    assert_allclose(drift.apply(locs, force=True).position, TRUE)
    with pytest.raises(InputError, match="force=True"):
        drift.save("a.json", "thunderstorm")


@pytest.mark.parametrize("parts", [2, 70])
def test_any_number_of_joined_files_is_noticed_and_can_be_joined(truth, parts):
    write("a.csv", truth.locs.frame % (2100 // parts) + 1, truth.locs.position)
    with pytest.raises(InputError, match=f"{parts} runs.*--join-runs"):
        undrift.correct("a.csv")
    assert blur(undrift.correct("a.csv", join_runs=True, report=False).corrected, truth) < 3


def test_many_molecules_in_turn_are_no_joined_files():
    rng = np.random.default_rng(0)
    frame = np.sort(rng.integers(1, 900, (200, 30))).ravel()
    position = rng.uniform(0, 9000, (200, 2)).repeat(30, axis=0) + rng.normal(0, 9, (6000, 2))
    assert (undrift.read(write("a.csv", frame, position)).frame == frame).all()


def test_channels_in_turn_are_joined_or_shown_not_to_share_a_trace(truth):
    channel, frame = np.divmod(truth.locs.frame, 1050)
    write("a.csv", frame + 1, truth.locs.position, channel=channel)
    apart = undrift.correct("a.csv", "apart", report=False)
    assert (apart.verdict, apart.corrected) == ("unreliable", None)
    assert "--join-runs" in apart.drift.reasons[0]
    joined = undrift.correct("a.csv", join_runs=True, report=False)
    left = undrift.read(joined.corrected).position - truth.drift.apply(truth.locs).position
    assert max(left[channel == one].std(axis=0).max() for one in (0, 1)) < 3


def test_channels_at_the_same_time_share_their_trace(truth):
    channel = np.arange(len(truth.locs)) % 2
    order = np.argsort(channel, kind="stable")
    write("a.csv", truth.locs.frame[order] + 1, truth.locs.position[order], channel=channel[order])
    result = undrift.correct("a.csv", report=False)
    assert result.verdict == "ok"
    assert "at the same time" in result.notes[0]


def test_no_trace_is_put_on_a_file_that_it_has_corrected(capsys):
    write_thunderstorm(Path("c.csv"))
    write_thunderstorm(Path("other.csv"), seed=1)
    drift = correct("c.csv").drift
    assert main(["apply", "c_drift.csv", "other.csv"]) == 0
    resaved = pd.read_csv("c_undrifted.csv").round(1).sample(frac=0.5, random_state=0)
    resaved.to_csv("resaved.csv")
    for name in ("c_undrifted.csv", "other_undrifted.csv", "resaved.csv"):
        assert main(["apply", "c_drift.csv", name]) == 2
        assert "corrected by this trace already" in capsys.readouterr().err
        with pytest.raises(InputError, match="already"):
            Drift.load("c_drift.csv").apply(undrift.read(name))
    for table in (undrift.read("other.csv"), pd.read_csv("c.csv")):
        with pytest.raises(InputError, match="already"):
            drift.apply(drift.apply(table))


def test_traces_of_raw_and_of_corrected_rows_stay_on_their_own_kind(truth):
    write("c.csv", truth.locs.frame + 1, truth.locs.position)
    first = undrift.correct("c.csv", report=False)
    other = undrift.estimate("c.csv", "correlation")
    with pytest.raises(InputError, match="have had a drift correction"):
        correct(first.corrected, drift=other)
    second = undrift.estimate(first.corrected, Known())
    with pytest.raises(InputError, match="had been corrected, and these have not"):
        second.apply(undrift.read("c.csv"))


def test_picassos_own_correction_counts():
    drift = undrift.estimate(write_picasso(Path("a.hdf5")), Known(0))
    with h5py.File(write_picasso(Path("b.hdf5")), "r+") as file:
        file["locs"]["x"] += 1
    with Path("b.yaml").open("a") as file:
        file.write("---\nGenerated by: Picasso v0.11.3 AIM\n")
    with pytest.raises(InputError, match="have had a drift correction"):
        correct("b.hdf5", drift=drift)


def test_a_joined_trace_finds_each_part_or_asks_for_all(truth):
    part, frame = np.divmod(truth.locs.frame, 700)
    position = truth.locs.position
    write("all.csv", frame + 1, position)
    result = undrift.correct("all.csv", join_runs=True, report=False)
    expected = undrift.read(result.corrected, keep_runs=True).position
    for number in range(3):
        own = part == number
        placed = correct(
            write(f"{number}.csv", frame[own] + 1, position[own]), drift="all_drift.csv"
        )
        assert_allclose(undrift.read(placed.corrected).position, expected[own], atol=1e-3)

    write("green3.csv", frame[own] + 1, position[own] + 50)
    with pytest.raises(InputError, match="3 joined runs"):
        correct("green3.csv", drift=result.drift)
    with pytest.raises(InputError, match="join_runs=True"):
        result.drift.apply(pl.read_csv("all.csv"))
    with pytest.raises(InputError, match="3 joined runs"):
        result.drift.save("a.json", "thunderstorm")

    early = frame < 500  # This channel bleaches, so its runs look shorter.
    write("green.csv", frame[early] + 1, position[early] + 50)
    green = correct("green.csv", drift=result.drift, join_runs=True).corrected
    assert_allclose(undrift.read(green, keep_runs=True).position, expected[early] + 50, atol=0.02)


def write_nikon(name):
    """Nikon's own correction has removed half of the drift."""
    half = (SEEN + TRUE) / 2
    columns = {"X": SEEN[:, 0], "Y": SEEN[:, 1], "Xc": half[:, 0], "Yc": half[:, 1]}
    pl.DataFrame({**columns, "Frame": FRAME + 1}).write_csv(name, separator="\t")
    return name


def test_nikons_rows_are_corrected_once():
    drift = undrift.estimate(write_nikon("a.txt"), Known())
    with pytest.raises(InputError, match="raw=True"):
        drift.apply(undrift.read("a.txt"))
    assert_allclose(drift.apply(undrift.read("a.txt", raw=True)).position, TRUE)
    with pytest.raises(InputError, match="had been corrected"):
        correct("a.txt", drift=undrift.estimate(undrift.read("a.txt"), Known()))
    once = correct("a.txt", drift=drift).corrected
    assert_allclose(undrift.read(correct(once, drift=drift).corrected).position, TRUE, atol=1e-3)


def test_nikons_own_trace_reaches_the_report(monkeypatch):
    given = {}

    def write_report(path, locs, drift, **options):
        given.update(options)
        path.touch()

    monkeypatch.setattr("undrift.report.write_report", write_report)
    correct(write_nikon("a.txt"), report=True, crop=(1, 2, 3))
    assert_allclose(given["vendor"].values, true_drift().values / 2, atol=1e-9)
    assert (given["vendor"].method, given["crop"]) == ("N-STORM", (1, 2, 3))


def test_decodes_trace_gets_the_right_axes_or_is_refused():
    with h5py.File("d.h5", "w") as file:
        file["data/xyz"], file["data/frame_ix"] = np.c_[SEEN, FRAME * 0.0], FRAME
        file.create_group("meta").attrs["xy_unit"] = "nm"
    drift = correct("d.h5", method=Known(0)).drift
    imported = correct(write("same.csv", FRAME + 1, SEEN[:, ::-1]), drift=drift)
    assert_allclose(undrift.read(imported.corrected).position, TRUE[:, ::-1], atol=0.01)

    _, true, seen = movie(1)
    write("other.csv", FRAME + 1, seen[:, ::-1])
    for line in ("apply d_drift.csv other.csv", "export d_drift.csv --to thunderstorm"):
        assert main(line.split()) == 2
        assert main(f"{line} --axes swapped".split()) == 0
    assert_allclose(undrift.read("other_undrifted.csv").position, true[:, ::-1], atol=0.01)
    assert json.loads(Path("d_drift.json").read_text())["driftDataX"][1] == SLOPE[1]


def test_a_late_table_is_exported_to_picasso_as_the_user_says(truth, capsys):
    late = truth.locs.frame >= 500
    write("a.csv", truth.locs.frame[late] + 1, truth.locs.position[late])
    result = undrift.correct("a.csv", report=False)
    assert any("starts late, at frame 501" in note for note in result.notes)
    line = f"export a_drift.csv --to picasso --pixel-size {PIXEL} --overwrite"
    assert main(line.split()) == 2
    assert "--first-frame 501" in capsys.readouterr().err
    for first in (501, 1):
        assert main(f"{line} --first-frame {first}".split()) == 0
        exported = np.loadtxt("a_drift.txt") * PIXEL
        assert_allclose(exported, result.drift.at(np.arange(first, 2101)), atol=1e-6)


def test_a_table_that_picasso_renumbered_gets_its_own_frames(truth):
    late = truth.locs._take(truth.locs.frame >= 50)
    drift = undrift.estimate(write("a.csv", late.frame + 1, late.position))
    imported = undrift.Localizations(late.frame - 50, late.position, frame_base=0)
    assert_allclose(drift.apply(imported).position, late.position - drift.at(late.frame + 1))


def test_a_thunderstorm_table_that_counts_from_0_is_exported_in_its_own_frames():
    drift = undrift.estimate(write("a.csv", FRAME, SEEN), Known(0))
    drift.save("a.json", "thunderstorm")
    spline = json.loads(Path("a.json").read_text())["xFunction"]
    starts = [piece["coefficients"][0] for piece in spline["polynomials"]]
    assert spline["knots"][:FRAMES] == list(range(FRAMES))
    assert_allclose(starts, drift.values[:, 0])


def test_a_pixel_size_fills_in_for_a_folder_and_overrides_one_file(tmp_path):
    write_picasso(tmp_path / "states.hdf5")
    write_picasso(tmp_path / "silent.hdf5").with_suffix(".yaml").write_text("Frames: 40\n")
    options = {"method": Known(0), "report": False, "processes": 1, "pixel_size": 100}
    silent, states = undrift.correct_many(tmp_path, "many", **options)
    (single,) = undrift.correct_many("states.hdf5", "one", **options)
    for outcome, size in ((silent, 100), (states, PIXEL), (single, 100)):
        raw, new = (undrift.read(p, pixel_size=size) for p in (outcome.file, outcome.corrected))
        assert_allclose(raw.position - new.position, SEEN - TRUE, atol=0.01)
    assert "130 nm, so the 100 nm given were not used" in states.messages[0]
    assert "130 nm; the 100 nm given were used" in single.messages[0]


def test_the_origin_survives_the_drift_file_and_a_copy():
    drift = undrift.estimate(write("a.csv", FRAME + 1, SEEN), Known())
    drift.save("t.csv")
    assert Drift.load(shutil.copy("t.csv", "u.csv")).origin == replace(drift).origin
    assert drift.origin.format == "ThunderSTORM"
    assert Path("t.csv").read_text().startswith("# undrift_drift_file,1\n")


def test_picassos_trace_of_an_imported_table_goes_back_on_that_table():
    true_drift(0).save("t.txt", "picasso", pixel_size=PIXEL)
    result = correct(write("a.csv", FRAME + 31, SEEN), drift="t.txt", pixel_size=PIXEL)
    assert_allclose(undrift.read(result.corrected).position, TRUE, atol=0.01)


def test_another_channel_of_the_same_beads_is_not_taken_for_the_same_rows():
    frame, beads = np.arange(FRAMES).repeat(2), np.tile([[500, 900], [3000, 100]], (FRAMES, 1))
    noise = np.random.default_rng(0).normal(0, 1, (50, *beads.shape))
    red, *others = np.rint(beads + noise)  # Leica's files are rounded to about 1 nm.
    drift = undrift.estimate(undrift.Localizations(frame, red), Known(0))
    for green in others:
        late = undrift.Localizations(frame[4:], green[4:])
        assert_allclose(drift.apply(late).position, late.position - drift.at(late.frame))
