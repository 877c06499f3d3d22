"""The MATLAB functions, run by GNU Octave, against Python's results. `.ci/octave` runs these."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import undrift

SOURCE = Path(__file__).parents[2]


def run_octave(folder, code):
    done = subprocess.run(
        ["octave-cli", "--no-init-file", "--quiet", "--eval", f"addpath('matlab'); {code}"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_source(folder):
    for name in ("matlab", "cpp", "cmake"):
        shutil.copytree(SOURCE / name, folder / name, ignore=shutil.ignore_patterns("*.mex*"))
    shutil.copy(SOURCE / "CMakeLists.txt", folder)
    return folder


@pytest.fixture(scope="module")
def octave(tmp_path_factory):
    """Runs code on the given arrays, and returns its variables."""
    folder = copy_of_the_source(tmp_path_factory.mktemp("My Documents "))
    installed = os.environ.get("UNDRIFT_INSTALLED")
    run_octave(folder, f"undrift_build('{installed}')" if installed else "undrift_build")

    def run(code, **arrays):
        savemat(folder / "in.mat", arrays, oned_as="column")
        run_octave(folder, f"load in.mat; {code}; save -v7 out.mat")
        return loadmat(folder / "out.mat", simplify_cells=True)

    return run


def movie(**settings):
    return undrift.simulate("pores", frames=1500, field=6000, seed=3, **settings).locs


def assert_same(out, drift, locs):
    ours = out["drift"]
    assert (ours["verdict"], ours["model"]) == (drift.verdict, model_of(drift))
    assert list(np.atleast_1d(ours["reasons"])) == list(drift.reasons)
    np.testing.assert_allclose(ours["values"], drift.values, atol=1e-6)
    np.testing.assert_allclose(ours["stderr"], drift.stderr, atol=1e-6)
    np.testing.assert_allclose(out["corrected"], drift.apply(locs).position, atol=1e-6)


def model_of(drift):
    return drift.deformation.model if drift.deformation else "rigid"


BOTH = "drift = undrift_estimate(f, p{}); corrected = undrift_apply(drift, f, p)"


@pytest.mark.parametrize("precision", [8, (8, 8, 20)], ids=["2D", "3D"])
def test_the_result_is_pythons(octave, precision):
    locs = movie(precision=precision, precision_spread=0.3)
    code = BOTH.format(", 'precision', s")
    out = octave(code, f=locs.frame, p=locs.position, s=locs.precision)
    drift = undrift.estimate(locs)
    assert drift.verdict == "ok"
    assert_same(out, drift, locs)
    np.testing.assert_array_equal(out["drift"]["frames"], drift.frames)


def test_singles_rows_and_options(octave):
    plain = movie()
    position = plain.position.astype(np.float32)
    locs = undrift.Localizations(plain.frame, position.astype(float), channel=plain.frame % 2)
    code = "f = uint16(f.'); " + BOTH.format(
        ", 'Channel', c > 0, 'Zero', 'last', 'Method', 'correlation', 'Threads', 1"
    )
    out = octave(code, f=locs.frame, p=position, c=locs.channel)
    assert_same(out, undrift.estimate(locs, "correlation", zero="last"), locs)


def test_a_deformation_survives_a_mat_file(octave):
    plain = movie()
    angle = 0.02 * plain.frame[:, None] / 1500
    locs = undrift.Localizations(
        plain.frame, plain.position + angle * plain.position[:, ::-1] * [-1, 1]
    )
    code = (
        "drift = undrift_estimate(f, p); save -v7 drift.mat drift; clear drift functions;"
        "load drift.mat; corrected = undrift_apply(drift, f, p)"
    )
    out = octave(code, f=locs.frame, p=locs.position)
    assert out["drift"]["model"] != "rigid"
    assert_same(out, undrift.estimate(locs), locs)


def test_times_and_blinks_without_frames(octave):
    plain = movie()
    time = 0.1 * plain.frame + np.random.default_rng(0).uniform(0, 0.1, len(plain))
    locs = undrift.Localizations(None, plain.position, time=time, blink=np.arange(len(plain)))
    code = (
        "drift = undrift_estimate([], p, 'Time', t, 'Blink', b);"
        "corrected = undrift_apply(drift, [], p, 'Time', t)"
    )
    out = octave(code, p=locs.position, t=time, b=locs.blink)
    drift = undrift.estimate(locs)
    assert_same(out, drift, locs)
    np.testing.assert_allclose(out["drift"]["times"], drift.times)


def error_of(code):
    return (
        f"try, {code}; said = 'nothing'; catch e, said = [e.identifier ' ' e.message]; end; clear e"
    )


def test_an_unreliable_trace_is_applied_only_when_forced(octave):
    random = np.random.default_rng(0)
    locs = undrift.Localizations(np.arange(2000), random.uniform(0, 50_000, (2000, 2)))
    code = "drift = undrift_estimate(f, p); corrected = undrift_apply(drift, f, p, 'Force', true);"
    out = octave(code + error_of("undrift_apply(drift, f, p)"), f=locs.frame, p=locs.position)
    assert out["said"].startswith("undrift:unreliable")
    expected = undrift.estimate(locs).apply(locs, force=True)
    np.testing.assert_allclose(out["corrected"], expected.position, atol=1e-6)


REFUSED = {
    "undrift_estimate(f, p.')": "N-by-2 or N-by-3",
    "undrift_estimate(f(2:end), p)": "frame must have",
    "undrift_estimate(f + 0.5, p)": "whole numbers",
    "undrift_estimate([], p)": "frame",
    "undrift_estimate([], zeros(0, 2))": "no localizations",
    "undrift_estimate(f, p * 1i)": "real numbers",
    "undrift_estimate(num2cell(f), p)": "real numbers",
    "undrift_estimate(f, p, 'Model', 'soft')": "Model must be one of: auto, rigid",
    "undrift_estimate(f, p, 'Pixel', 100)": "name must be one of",
    "undrift_estimate(f, p, 'Time')": "in pairs",
    "undrift_apply(drift.values, f, p)": "a result of undrift_estimate",
    "undrift_apply(drift, f + 5000, p)": "the drift covers",
    "undrift_apply(setfield(drift, 'values', drift.values.'), f, p)": "drift.frames",
    "undrift_apply(setfield(drift, 'model', 'field'), f, p)": "deformation",
}


def test_bad_input_is_named(octave):
    locs = movie()
    calls = "".join(f"{error_of(call)}; all{{end + 1}} = said;" for call in REFUSED)
    code = f"f = double(f); drift = undrift_estimate(f, p); all = {{}}; {calls}"
    out = octave(
        code + "none = size(undrift_apply(drift, [], zeros(0, 3)))", f=locs.frame, p=locs.position
    )
    for said, words in zip(out["all"], REFUSED.values(), strict=True):
        assert said.startswith("undrift:badInput")
        assert words in said
    assert list(out["none"]) == [0, 3]


def test_before_the_build_the_error_says_what_to_do(tmp_path):
    code = error_of("undrift_estimate(1:3, ones(3, 2))") + "; disp(said)"
    assert "run undrift_build" in run_octave(copy_of_the_source(tmp_path), code)


def test_the_check_that_matlab_runs_for_a_release(octave):
    assert octave(f"addpath('{Path(__file__).parent}'); known_drift; passed = true")["passed"]
