"""Every format is read in nm, and written back with only the positions changed."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from format_samples import ROWS, SAMPLES, TEXT, TRUTH
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import ReadOptions, open_source, recognize

SHIFT = np.outer(TRUTH.frame + 1, [1.2345, -2.5, 0.75])


@pytest.fixture(params=SAMPLES)
def name(request):
    return request.param


def opened(name, folder):
    SAMPLES[name].make(folder / "input.dat")
    return open_source(folder / "input.dat", ReadOptions(pixel_size=SAMPLES[name].pixel_size))


def test_reading_gives_the_known_table(name, tmp_path):
    sample, source = SAMPLES[name], opened(name, tmp_path)
    assert recognize(source.path)
    assert source.format == sample.format
    for locs in (source.locs, undrift.read(source.path, pixel_size=sample.pixel_size)):
        assert locs.frame_base == sample.frame_base
        assert_array_equal(locs.frame, TRUTH.frame + sample.frame_base)
        assert_allclose(locs.position, TRUTH.position[:, : sample.dims], rtol=2e-7)
        if name != "leica":
            assert_allclose(locs.precision.reshape(ROWS, -1)[:, 0], TRUTH.precision, rtol=2e-7)
        if sample.has_channel:
            assert_array_equal(locs.channel != locs.channel[0], TRUTH.channel)


@pytest.mark.parametrize("keep", [None, np.arange(ROWS) % 4 != 3], ids=["all rows", "some rows"])
def test_moved_positions_come_back(name, keep, tmp_path):
    source = opened(name, tmp_path)
    before = source.path.read_bytes()
    moved = source.locs.position - SHIFT[:, : SAMPLES[name].dims]
    assert source.write(tmp_path / "output.dat", moved, keep) == []
    again = undrift.read(tmp_path / "output.dat", pixel_size=SAMPLES[name].pixel_size)
    rows = slice(None) if keep is None else keep
    assert_allclose(again.position, moved[rows], atol=2e-3)
    assert_array_equal(again.frame, source.locs.frame[rows])
    if again.precision is not None:
        assert_array_equal(again.precision, source.locs.precision[rows])
    assert source.path.read_bytes() == before


def test_a_deformation_reaches_every_format(name, tmp_path):
    source = opened(name, tmp_path)
    locs, coefficients = source.locs, np.zeros((2, 3, 3))
    coefficients[1, 1:] = [[0, 30, 20], [-30, 0, 0]]
    turn = undrift.Deformation(
        "affine", (8e3, 8e3), 8e3, 0, [0, 20], coefficients, *np.zeros((4, 2))
    )
    drift = undrift.Drift([0, 20], np.zeros((2, 3)), deformation=turn)
    size = SAMPLES[name].pixel_size
    result = undrift.correct(source.path, tmp_path / "out", drift=drift, pixel_size=size)
    u, v = (locs.position[:, :2].T - 8e3) / 8e3 * locs.frame / 20
    moves = np.column_stack([-30 * v, 30 * u, 20 * u])[:, : SAMPLES[name].dims]
    again = undrift.read(result.corrected, pixel_size=size)
    assert_allclose(again.position, locs.position - moves, atol=2e-3)


def test_two_columns_leave_z_untouched(name, tmp_path):
    source = opened(name, tmp_path)
    source.write(tmp_path / "output.dat", source.locs.position[:, :2] - SHIFT[:, :2])
    again = undrift.read(tmp_path / "output.dat", pixel_size=SAMPLES[name].pixel_size)
    assert_array_equal(again.position[:, 2:], source.locs.position[:, 2:])


@pytest.mark.parametrize("name", TEXT)
def test_text_that_did_not_move_keeps_every_byte(name, tmp_path):
    source = opened(name, tmp_path)
    source.write(tmp_path / "output.dat", source.locs.position)
    assert (tmp_path / "output.dat").read_bytes() == source.path.read_bytes()


@pytest.mark.parametrize("name", TEXT)
def test_only_cells_of_positions_change(name, tmp_path):
    source, dims = opened(name, tmp_path), SAMPLES[name].dims
    source.write(tmp_path / "output.dat", source.locs.position - SHIFT[:, :dims])
    old, new = (re.findall(rb"[^ ,\t\r\n]+|[,\t\r\n]", p.read_bytes()) for p in tmp_path.iterdir())
    changed = sum(a != b for a, b in zip(old, new, strict=True))
    assert changed == ROWS * (dims + 2 * (name in ("nikon", "nanoimager")))


def test_a_cut_off_file_is_refused(name, tmp_path):
    path = tmp_path / "input.dat"
    SAMPLES[name].make(path)
    data = path.read_bytes()
    end = len(data) * 3 // 4
    if name in TEXT:
        end += re.search(rb"[\r\n]+", data[end:]).end() + 6
    path.write_bytes(data[:end])
    assert recognize(path)
    with pytest.raises(undrift.InputError, match=r"input\.dat: .*cut off"):
        undrift.read(path, pixel_size=SAMPLES[name].pixel_size)


def test_a_target_that_cannot_be_written_is_not_blamed_on_the_input(name, tmp_path):
    source = opened(name, tmp_path)
    with pytest.raises(FileNotFoundError):
        source.write(tmp_path / "absent" / "output.dat", source.locs.position)


def test_writing_guards_the_input(tmp_path):
    source = opened("thunderstorm", tmp_path)
    position, target = source.locs.position, tmp_path / "output.dat"
    with pytest.raises(undrift.InputError, match="never changed"):
        source.write(source.path, position)
    with pytest.raises(undrift.InputError, match="shape"):
        source.write(target, position[1:])
    with pytest.raises(undrift.InputError, match="booleans"):
        source.write(target, position, np.arange(ROWS))
    source.path.write_bytes(source.path.read_bytes()[:-9])
    with pytest.raises(undrift.InputError, match="changed after it was read"):
        source.write(target, position)


def test_options_travel_and_load_no_numerical_library():
    options = ReadOptions(columns={"y": "b", "x": "a"}, unit="µm")
    assert {pickle.loads(pickle.dumps(options))} == {options}
    code = "import sys, undrift.formats as f; f.ReadOptions(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pixel_size": 0.13}, "in nm"),
        ({"pixel_size": np.nan}, "in nm"),
        ({"unit": "furlong"}, "furlong"),
        ({"columns": {"when": "t"}}, "no role"),
        ({"time_unit": "fortnight"}, "fortnight"),
        ({"columns": ["t", "x", "y"]}, "map roles"),
        ({"join_runs": True, "keep_runs": True}, "one of"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(undrift.InputError, match=message):
        ReadOptions(**options)
