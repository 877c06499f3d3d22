"""`undrift.align` on tables, and what its traces do afterwards."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift import Drift, InputError, LinearMap, Localizations, align, simulate_experiment
from undrift.origin import Origin

SMALL = {"frames": 600, "field": 5000, "precision": 5, "on_frames": 2}
ROUGH = undrift.Stage(settle=100, walk=1)
OPTICS = {**SMALL, "files": 2, "step": (18, 25), "magnification": 0.004, "stage": ROUGH}


@pytest.fixture(scope="module")
def parts():
    return simulate_experiment("parts", "sites", **SMALL)


@pytest.fixture(scope="module")
def drifts(parts):
    return align(parts.tables)


@pytest.fixture(scope="module")
def slide():
    return simulate_experiment("cameras", beads=12, per_frame=0, **OPTICS)


@pytest.fixture(scope="module")
def colour(slide):
    return align(slide.tables)[1]


@pytest.fixture(scope="module")
def cell():
    return simulate_experiment("cameras", "sites", seed=1, **OPTICS)


def test_the_parts_of_a_movie_end_in_register(parts, drifts):
    assert parts.error(drifts) < 1
    for index, drift in enumerate(drifts):
        assert (drift.verdict, drift.map, drift.alignment.index) == ("ok", None, index)
        assert {tie.kind for tie in drift.ties if tie.used} == {"sites"}
        assert all(index in tie.between for tie in drift.ties)


def test_any_mix_of_tables_and_ways_to_count_frames_gives_the_same(parts, drifts, tmp_path):
    first, second, third = parts.tables

    def frame(locs, base):
        columns = dict(zip(["x [nm]", "y [nm]"], locs.position.T, strict=True))
        return pl.DataFrame({"frame": locs.frame + base, **columns, "uncertainty [nm]": 5.0})

    frame(third, 1).write_csv(tmp_path / "c.csv")
    mixed = align([first, frame(second, 0).to_pandas(), tmp_path / "c.csv"], pixel_size=100)
    assert mixed[0].alignment.files == ("file 1", "file 2", "c.csv")
    assert (mixed[2].frame_base, mixed[2].frames[0]) == (1, 1)
    for one, other in zip(mixed, drifts, strict=True):
        assert_allclose(one.values, other.values, atol=0.01)


def test_a_filter_holds_for_every_table(parts):
    filtered = align(parts.tables, where="x > 1000")
    assert parts.error(filtered) < 1
    for drift, locs in zip(filtered, parts.tables, strict=True):
        assert drift.left_out.excluded == (locs.position[:, 0] <= 1000).sum()
        assert drift.settings["where"] == "x > 1000"


def test_a_named_kind_of_tie_is_the_only_one(parts):
    assert align(parts.tables, tie="beads")[1].verdict == "unreliable"


def test_a_slides_map_goes_on_later_files(cell, colour, tmp_path):
    assert colour.map.magnification == pytest.approx(1.004, abs=1e-4)
    colour.save(path := tmp_path / "green_drift.csv")
    assert cell.error(align(cell.tables, maps=[path])) < 1.5
    assert cell.error(align(cell.tables)) > 10

    red, green = cell.tables
    mapped = Drift.load(path).apply(green, map_only=True)
    assert_allclose(cell.drifts[0].apply(mapped).position, cell.ideal[1], atol=2)
    with pytest.raises(InputError, match="already"):
        colour.apply(mapped, map_only=True)
    with pytest.raises(InputError, match="no colour map"):
        undrift.estimate(red).apply(green, map_only=True)


def test_an_aligned_trace_comes_back_whole(drifts, colour, tmp_path):
    for drift, version in ((drifts[1], 1), (colour, 2)):
        drift.save(path := tmp_path / "a.csv")
        assert path.read_text().startswith(f"# undrift_drift_file,{version}\n")
        for copy in (Drift.load(path), pickle.loads(pickle.dumps(drift))):
            for name in ("map", "ties", "alignment", "settings", "digest"):
                assert getattr(copy, name) == getattr(drift, name)


def test_a_mapped_table_is_not_corrected_twice(slide, colour):
    once = colour.apply(slide.tables[1])
    for again in (once, Localizations(once.frame, once.position)):
        with pytest.raises(InputError, match="already"):
            colour.apply(again)


def test_decodes_axes_are_asked_for_and_kept(slide, colour):
    red, green = slide.tables
    red = replace(red, origin=Origin(transposed=False))
    turned = replace(green, position=green.position[:, ::-1], origin=Origin(transposed=True))
    with pytest.raises(InputError, match="DECODE"):
        align([red, turned])
    moved = align([red, turned], axes="swapped")[1].apply(turned)
    assert_allclose(moved.position[:, ::-1], colour.apply(green).position, atol=1e-6)


def test_a_map_follows_the_subtraction_and_turns_with_the_axes():
    linear = LinearMap(((1.0, 0.5), (0.0, 2.0)), (10.0, 20.0))
    drift = Drift([0], [[1, 2]], map=linear)
    moved = drift.apply(Localizations([0], [[13.0, 26.0, 7.0]]))
    assert_array_equal(moved.position, [[14, 28, 7]])
    swapped = drift.apply(Localizations([0], [[26.0, 13.0]]), axes="swapped")
    assert_array_equal(swapped.position, [[28, 14]])
    assert drift.digest != replace(drift, map=None).digest


@pytest.mark.parametrize("format", ["picasso", "thunderstorm"])
def test_a_map_is_lost_in_an_export_only_by_force(colour, format, tmp_path):
    with pytest.raises(InputError, match="only a translation"):
        colour.save(tmp_path / "a", format, pixel_size=100)
    assert not list(tmp_path.iterdir())
    colour.save(tmp_path / "a", format, pixel_size=100, force=True)
    replace(colour, map=None).save(tmp_path / "b", format, pixel_size=100)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_bad_input_is_named(parts, colour):
    a, b, c = parts.tables
    for tables, options, cause in (
        ([a], {}, "two files or more"),
        (a, {}, "two files or more"),
        ("a.csv", {}, "two files or more"),
        ([a, b, a], {}, "same"),
        ([a, b._take(slice(0))], {}, "file 2"),
        ([a, b], {"where": "x < -1e9"}, "file 1: no row"),
        ([a, b], {"tie": "luck"}, "choose from sites"),
        ([a, b], {"fit": "bent"}, "choose from shift"),
        ([a, b, c], {"maps": [colour]}, "each of the 2 files"),
        ([a, b], {"maps": [colour, None]}, "first file takes no"),
        ([a, b], {"maps": [parts.drifts[0]]}, "no colour map"),
        ([a, b], {"maps": [replace(colour, verdict="unreliable")]}, "unreliable"),
        ([a, b], {"maps": [np.eye(2)]}, "must be a Drift"),
    ):
        with pytest.raises(InputError, match=cause):
            align(tables, **options)
