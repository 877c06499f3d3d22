"""Samples that turn, shrink or bend: the estimate, and the deformation in every output."""

import json
import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BSpline

import undrift
from undrift import Deformation, Drift, InputError, Localizations, Warp
from undrift.cli import main
from undrift.demo import thunderstorm_csv
from undrift.report.cuts import Cuts
from undrift.report.inputs import open_field

FRAMES, FIELD = 2000, 8000
FLAT, DEEP = 6, (6, 6, 15)
TURNING, BENDING = Warp(turn=0.6), Warp(bend=20)


@cache
def movie(warp=None, precision=FLAT, structure="pores", seed=1):
    return undrift.simulate(
        structure, frames=FRAMES, field=FIELD, precision=precision, on_frames=2,
        warp=warp or Warp(), seed=seed,
    )  # fmt: skip


@cache
def found(warp=None, precision=FLAT):
    return undrift.estimate(movie(warp, precision).locs)


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cell.csv").write_bytes(thunderstorm_csv(movie(BENDING).locs))
    return "cell.csv"


def random_deformation(grid):
    rng = np.random.default_rng(grid)
    coefficients = rng.normal(0, 30, (3, 3 + grid**2, 3))
    means = rng.random((4, 3))
    return Deformation("field", (900, 1200), 1000, grid, [4.5, 20, 33], coefficients, *means)


def slow_displacement(deformation, frame, x, y):
    """The definition, one row at a time."""
    u, v = (np.array([x, y]) - deformation.centre) / deformation.scale
    shapes = [1, u, v]
    if grid := deformation.grid:
        knots = -1 + 2 / (grid - 3) * np.arange(-3, grid + 1)
        along_u, along_v = BSpline(knots, np.eye(grid), 3)(np.clip([u, v], -1, 1))
        shapes += [a * b for b in along_v for a in along_u]
    courses = np.einsum("s,ksd->dk", shapes, deformation.coefficients)
    return [np.interp(frame, deformation.frames, course) for course in courses]


@pytest.mark.parametrize("grid", [0, 4, 7])
def test_the_subtraction_follows_the_definition(grid):
    rng, deformation = np.random.default_rng(0), random_deformation(grid)
    frame, raw = rng.integers(0, 40, 200), rng.uniform(-600, 2700, (200, 3))
    values = rng.normal(0, 50, (40, 3))
    slow = [slow_displacement(deformation, f, *p[:2]) for f, p in zip(frame, raw, strict=True)]
    drift = undrift.Drift(np.arange(40), values, deformation=deformation)
    straight = drift.apply(undrift.Localizations(frame, raw)).position
    assert_allclose(straight, raw - values[frame] - slow, atol=1e-8)
    assert_allclose(deformation.at(frame, raw), slow, atol=1e-8)


@pytest.mark.parametrize(
    ("warp", "precision", "model", "times_the_twin"),
    [
        (TURNING, FLAT, "similarity", 1.5),
        (Warp(shrink=0.01, settle_frames=600), FLAT, "similarity", 1.5),
        (Warp(turn=2, shrink=-0.01), FLAT, "similarity", 2),
        (Warp(shear=0.008), FLAT, "affine", 1.5),
        (Warp(tilt=0.02), DEEP, "affine", 1.5),
        (BENDING, FLAT, "field", 5),
    ],
)
def test_each_motion_is_corrected_with_its_model(warp, precision, model, times_the_twin):
    sim, drift = movie(warp, precision), found(warp, precision)
    twin = movie(None, precision).error(found(None, precision))
    assert (drift.verdict, drift.model) == ("ok", model)
    assert sim.error(drift) < times_the_twin * twin
    assert sim.error(sim.drift) > 10 * twin
    assert (sim.axis_errors(drift) < 2 * np.array(drift.rms_stderr)).all()


@pytest.mark.parametrize("structure", ["pores", "filaments", "origami", "clusters"])
def test_a_rigid_sample_gets_the_rigid_answer(structure):
    locs = movie(structure=structure, seed=2).locs
    drift, rigid = undrift.estimate(locs), undrift.estimate(locs, model="rigid")
    assert (drift.deformation, drift.loose_regions, drift.model) == (None, (), "rigid")
    assert_array_equal(drift.values, rigid.values)
    assert (dict(drift.settings), dict(rigid.settings)) == ({}, {"model": "rigid"})


def test_a_fixed_model_is_kept_and_what_it_leaves_is_in_the_error():
    sim = movie(Warp(turn=0.2))
    for model in ("similarity", "affine", "field"):
        drift = undrift.estimate(sim.locs, model=model)
        assert drift.model == model
        assert sim.error(drift) < 1
    rigid = undrift.estimate(sim.locs, model="rigid")
    assert rigid.deformation is None
    assert_allclose(rigid.unremoved_motion, sim.axis_errors(rigid), rtol=0.5)
    assert (np.array(rigid.rms_stderr) >= rigid.unremoved_motion).all()


@pytest.mark.parametrize("method", ["basdi", "correlation", "fiducials"])
def test_other_methods_and_unknown_models_are_refused(method):
    with pytest.raises(InputError, match='only the method "auto"'):
        undrift.estimate(movie().locs, method, model="affine")
    with pytest.raises(InputError, match="model is 'bent'; choose from auto, rigid"):
        undrift.estimate(movie().locs, method, model="bent")


def test_rotation_and_scale_are_reported_about_their_means():
    warp = Warp(turn=0.5, shrink=0.004)
    table = found(warp).to_polars()
    course = np.linspace(-0.5, 0.5, FRAMES)
    assert_allclose(table["rotation_deg"], 0.5 * course, atol=0.02)
    assert_allclose(table["expansion"], -0.004 * course, atol=3e-4)
    assert 0 < table["rotation_stderr_deg"].max() < 0.02
    assert list(found(warp).to_pandas()) == table.columns
    assert "rotation_deg" not in found().to_polars().columns


@pytest.mark.parametrize("warp", [None, BENDING])
def test_the_image_is_not_shrunk(warp):
    sim = movie(warp)
    corrected = undrift.estimate(sim.locs, model="field").apply(sim.locs).position
    mean_shape = places = sim.places[sim.molecule]
    if sim.warp:
        mean_shape = places + sim.warp(np.full(len(places), FRAMES // 2), places)
    assert_allclose(corrected.std(axis=0), mean_shape.std(axis=0), rtol=1e-4)


def test_a_tilt_too_faint_for_any_one_cell_is_mostly_found():
    gains = []
    for seed in range(10):
        tilting = undrift.simulate(
            "pores", frames=FRAMES, field=FIELD, precision=DEEP, per_frame=1.5,
            warp=Warp(tilt=0.013), seed=seed,
        )  # fmt: skip
        drift, rigid = (undrift.estimate(tilting.locs, model=model) for model in ("auto", "rigid"))
        gains.append(tilting.axis_errors(rigid)[2] / tilting.axis_errors(drift)[2])
    assert sum(gain > 1.4 for gain in gains) >= 7, gains


def test_a_sparse_corner_is_given_no_motion_of_its_own():
    locs = movie().locs
    corner = (locs.position < 0.4 * FIELD).all(axis=1)
    kept = ~corner | (np.arange(len(locs)) % 300 == 0)
    drift = undrift.estimate(locs._take(kept), model="field")
    invented = drift.deformation.at(locs.frame[corner], locs.position[corner])
    assert np.abs(invented).max() < FLAT / 2


def test_a_loose_region_is_named_and_does_not_drag_the_rest():
    settings = {"frames": FRAMES, "per_frame": 60, "field": 20_000, "on_frames": 2, "seed": 1}
    sim = undrift.simulate("sites", precision=FLAT, warp=Warp(loose=150), **settings)
    drift = undrift.estimate(sim.locs)
    raw = sim.locs.position
    slides = sim.warp(np.full(len(raw), FRAMES - 1), sim.places[sim.molecule]).any(axis=1)
    named = np.zeros(len(raw), bool)
    for region in drift.loose_regions:
        named |= ((raw >= region[:2]) & (raw <= region[2:])).all(axis=1)
    assert named[slides].mean() > 0.8
    assert named[~slides].mean() < 0.25
    assert sim.row_errors(drift)[~slides & ~named].std(axis=0).max() < 1
    paragraph = undrift.methods_paragraph(drift, undrift.held_out_resolution(sim.locs, drift))
    assert "Motion of its own was found in" in paragraph
    assert "in the rest of the field" in paragraph


@pytest.mark.parametrize("distance", [80, 600])
def test_a_region_that_no_longer_matches_itself_is_named_and_in_the_error_bars(distance):
    sim = movie(Warp(loose=distance))
    drift = undrift.estimate(sim.locs)
    assert drift.loose_regions
    assert (sim.axis_errors(drift) < 1.5 * np.sqrt(np.mean(drift.stderr**2, axis=0))).all()


def test_the_file_and_a_pickle_give_the_deformation_back_exactly(tmp_path):
    drift = replace(found(BENDING), loose_regions=[(1, 2, 3.5, 4)], unremoved_motion=(0.1, 0.2))
    drift.save(tmp_path / "bent.csv")
    assert (tmp_path / "bent.csv").read_text().startswith("# undrift_drift_file,2\n")
    for again in (Drift.load(tmp_path / "bent.csv"), pickle.loads(pickle.dumps(drift))):
        for name, value in vars(drift.deformation).items():
            assert_array_equal(getattr(again.deformation, name), value)
        assert not again.deformation.coefficients.flags.writeable
        assert again.loose_regions[0].x_max == 3.5
        assert (again.unremoved_motion, again.digest) == ((0.1, 0.2), drift.digest)
    rigid = replace(drift, deformation=None)
    rigid.save(tmp_path / "rigid.csv")
    assert (tmp_path / "rigid.csv").read_text().startswith("# undrift_drift_file,1\n")
    assert rigid.digest != drift.digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('# deformation,"{""frame"": 20.0', '# ,"', "has 3 rows where the head states 4"),
        ('""frame"": 20.0', '""frame"": 50.0', "must ascend"),
        ('""frame"": 20.0', '""frame"": ""x""', "frames"),
        ('""grid"": 4', '""grid"": 5', "coefficients has shape"),
        ('""scale"": 1000.0', '""scale"": NaN', "finite"),
        ('""scale"": 1000.0, ', "", "lacks 'scale'"),
        ('""model"": ""field""', '""model"": ""jelly""', "model is 'jelly'"),
    ],
)
def test_a_damaged_deformation_is_refused(old, new, message, tmp_path):
    path = tmp_path / "drift.csv"
    Drift([0, 40], np.zeros((2, 2)), deformation=random_deformation(4)).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Drift.load(path)


def test_it_follows_other_frame_numbers_and_swapped_axes():
    locs, drift = movie(BENDING).locs, found(BENDING)
    expected = drift.apply(locs).position
    from_1 = replace(locs, frame=locs.frame + 1, frame_base=1)
    assert_allclose(drift.apply(from_1).position, expected, atol=1e-8)
    other = Localizations(locs.frame + 500, locs.position[:, ::-1])
    assert_allclose(drift.apply(other).position[:, ::-1], expected, atol=1e-8)


def test_it_follows_a_part_of_joined_runs(tmp_path):
    locs = movie(TURNING).locs
    table = pl.DataFrame(locs.position, ["x [nm]", "y [nm]"]).with_columns(
        frame=locs.frame % 1000 + 1
    )
    late = locs.frame >= 1000
    table.write_csv(tmp_path / "joined.csv")
    table.filter(late).write_csv(tmp_path / "late.csv")
    joined = undrift.read(tmp_path / "joined.csv", join_runs=True)
    drift = undrift.estimate(joined)
    assert drift.model == "similarity"
    part = drift.apply(undrift.read(tmp_path / "late.csv"))
    assert_allclose(part.position, drift.apply(joined).position[late], atol=1e-8)


def test_corrected_rows_and_rows_from_another_field_are_refused():
    locs, drift = movie(TURNING).locs, found(TURNING)
    with pytest.raises(InputError, match="corrected by this trace already"):
        drift.apply(Localizations(locs.frame, drift.apply(locs).position))
    with pytest.raises(InputError, match="outside the field"):
        drift.apply(Localizations(locs.frame, locs.position + np.array([1.5 * FIELD, 0])))


def test_channels_in_different_places_of_a_turning_sample_share_the_trace():
    locs = movie(Warp(turn=1.5)).locs
    table = pl.DataFrame(locs.position, ["x [nm]", "y [nm]"]).with_columns(
        frame=locs.frame + 1, channel=(locs.position[:, 0] > FIELD / 2).astype(int)
    )
    drift = undrift.estimate(table)
    assert (drift.verdict, drift.model) == ("ok", "similarity")


def test_a_filter_leaves_every_row_corrected():
    sim = movie(TURNING)
    assert sim.error(undrift.estimate(sim.locs, where=np.arange(len(sim.locs)) % 2 == 0)) < 0.7


def test_the_command_corrects_applies_and_says_the_model(cell, capsys):
    assert main(["correct", cell, "--no-report", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["model"] == "field"
    expected = Drift.load("cell_drift.csv").apply(undrift.read(cell)).position
    assert main(["apply", "cell_drift.csv", cell, "-o", "again"]) == 0
    for path in ("cell_undrifted.csv", "again/cell_undrifted.csv"):
        assert_allclose(undrift.read(path).position, expected, atol=0.01)

    fixed = ["correct", cell, "--no-report", "--model", "affine"]
    assert main(fixed) == 2
    assert "other options" in capsys.readouterr().err
    main([*fixed, "--overwrite"])
    assert Drift.load("cell_drift.csv").settings["model"] == "affine"


def test_an_export_of_the_translation_alone_needs_force(cell, tmp_path, capsys):
    found(TURNING).save("drift.csv")
    export = ["export", "drift.csv", "--to", "picasso", "--pixel-size", "100"]
    assert main(export) == 2
    assert "a deformation (similarity)" in capsys.readouterr().err
    assert not (tmp_path / "drift.txt").exists()
    assert main([*export, "--force"]) == 0
    assert "deformation was left out" in capsys.readouterr().out
    assert_allclose(100 * np.loadtxt("drift.txt"), found(TURNING).values)


def test_parts_of_a_turning_sample_are_aligned(tmp_path):
    sim = movie(TURNING)
    late = sim.locs.frame >= FRAMES // 2
    frames = sim.locs.frame % (FRAMES // 2)
    parts = [Localizations(frames[rows], sim.locs.position[rows], FLAT) for rows in (~late, late)]
    drifts = undrift.align(parts)
    assert [drift.model for drift in drifts] == ["similarity"] * 2
    corrected = np.concatenate([d.apply(p).position for d, p in zip(drifts, parts, strict=True)])
    places = np.column_stack([sim.places[sim.molecule], np.ones(len(corrected))])
    scatter = corrected - places @ np.linalg.lstsq(places, corrected)[0]
    assert scatter.std() < 1.02 * FLAT
    undrift.write_alignment_report(tmp_path / "report.svg", parts, drifts)
    assert "the correction included rotation" in (tmp_path / "report.svg").read_text()
    assert [drift.model for drift in undrift.align(parts, model="rigid")] == ["rigid"] * 2


def test_the_resolution_is_that_of_the_whole_correction():
    twin = undrift.held_out_resolution(movie().locs, found())
    bent = undrift.held_out_resolution(movie(BENDING).locs, found(BENDING))
    assert bent.after == pytest.approx(twin.after, rel=0.25)
    assert "alternate strips" in bent.procedure
    assert "alternate strips" not in twin.procedure


def test_no_scored_row_is_near_a_cut_or_beyond_the_informing_ones():
    field = open_field(movie(BENDING).locs, found(BENDING), {})
    cuts = Cuts.of(field, field.sample, np.array([200, 200]))
    along, strip = field.sample.raw[:, cuts.axis], cuts.strip(field.sample)
    for half in (0, 1):
        scored = along[cuts.is_scored(field.sample) & (strip % 2 == half)]
        informing = np.sort(along[strip % 2 != half])
        assert informing[0] < scored.min() < scored.max() < informing[-1]
        above = np.searchsorted(informing, scored)
        assert np.minimum(informing[above] - scored, scored - informing[above - 1]).min() > 200


def test_the_report_shows_a_deformation_only_where_there_is_one(tmp_path):
    pages = []
    for warp in (TURNING, None):
        undrift.write_report(tmp_path / "report.svg", movie(warp).locs, found(warp))
        pages.append((tmp_path / "report.svg").read_text())
    for words in ("Deformation (similarity)", "rotation (°)", "from the start to frame"):
        assert [words in page for page in pages] == [True, False]
    assert "included rotation and a change of scale" in undrift.methods_paragraph(found(TURNING))


def test_the_simulator_moves_the_sample_as_asked():
    corner = np.array([[FIELD, FIELD / 2, 0.0]])
    first, last = np.array([0]), np.array([FRAMES - 1])
    turned = movie(Warp(turn=1, shrink=0.01), DEEP)
    end = 0.99 * FIELD / 2 * np.exp(1j * np.radians(1)) - FIELD / 2
    assert_allclose(turned.warp(last, corner), [[end.real, end.imag, 0]])
    assert not turned.warp(first, corner).any()
    places, frame = turned.places[turned.molecule], turned.locs.frame
    noise = turned.locs.position - turned.drift.at(frame) - places - turned.warp(frame, places)
    assert_allclose(noise.std(axis=0), DEEP, rtol=0.02)
    with pytest.raises(InputError, match="3D"):
        undrift.simulate(frames=10, warp=Warp(tilt=0.01))
    with pytest.raises(InputError, match="shrink is 2"):
        Warp(shrink=2)


def test_the_error_counts_a_changing_distortion_and_no_lasting_one():
    sim, coefficients = movie(), np.zeros((2, 3, 3))
    errors = []
    for start in (40, 0):
        coefficients[:, 1, 0] = start, 40
        stretch = Deformation(
            "affine", (0, 0), FIELD, 0, [0, FRAMES - 1], coefficients, *np.zeros((4, 2))
        )
        errors.append(sim.axis_errors(replace(sim.drift, deformation=stretch))[0])
    assert errors[0] < 0.5
    assert errors[1] == pytest.approx(40 / np.sqrt(3 * 12), rel=0.1)
