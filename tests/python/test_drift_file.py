import contextlib
import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from undrift import Drift, InputError, Jump, LeftOut, LinearMap, Spot, _core
from undrift.trace_files import drift_file

SAMPLE = Path(__file__).parent / "data" / "version1_drift.csv"
TEXT = SAMPLE.read_text()
MAP = '# map,"{""matrix"": [[0.998, 0.001], [0, 1]], ""centre"": [50, 60]}"\n'
SECTIONS = '# sections,"{""map"": 1}"\n'
MAPPED = TEXT.replace("file,1\n", f"file,2\n{SECTIONS}{MAP}")


def assert_same(one, other):
    for name, value in vars(one).items():
        if isinstance(value, np.ndarray):
            assert_array_equal(value, getattr(other, name))
        else:
            assert value == getattr(other, name), name


def load(folder, text):
    (folder / "a.csv").write_bytes(text.encode())
    return Drift.load(folder / "a.csv")


def test_version_1_stays_readable():
    expected = Drift(
        [1, 2, 3],
        [[0, 0, 0], [1.5, -0.25, 4], [100, -2.25, 4]],
        [[1.5, 1.25, 3], [1, 1, 2.5], [1.5, 1.25, np.inf]],
        verdict="unreliable",
        reasons=["The halves disagree, by 31 nm."],
        jumps=[Jump(3, (98.5, -2, 0))],
        spots=[Spot("hot pixel", (10, 20, 0), 3, False)],
        left_out=LeftOut(1, 2, 0, 3, 4),
        precision=(8.5, 8.25, 20),
        frame_base=1,
        method="basdi",
        settings={"pixel_size": 10, "schedule": [{"smoothing": 30}]},
    )
    assert_same(Drift.load(SAMPLE), expected)


def test_version_2_adds_a_map(tmp_path):
    expected = replace(Drift.load(SAMPLE), map=LinearMap(((0.998, 0.001), (0, 1)), (50, 60)))
    assert_same(load(tmp_path, MAPPED), expected)
    assert_same(drift_file.parse(drift_file.compose(expected)), expected)


@given(
    first=st.integers(-(10**12), 10**12),
    values=arrays(float, (4, 2), elements=st.floats(allow_nan=False, allow_infinity=False)),
    text=st.text() | st.sampled_from(["=1+1", "null", "drift_x_nm", "a\nframe,", '",=A1;']),
)
def test_everything_comes_back_exactly(first, values, text):
    options = {"design": np.eye(2), "name": text, "none": None}
    drift = Drift(
        first + np.arange(4), values, abs(values), reasons=[text], method=text, settings=options
    )
    written = drift_file.compose(drift)
    assert_same(drift_file.parse(written), drift)
    notes = [row for row in csv.reader(io.StringIO(written)) if row[0].startswith("#")]
    assert all(len(row) == 2 and not row[1].startswith(tuple("=+-@")) for row in notes)


def test_printed_rows_read_back_exactly_and_in_their_types():
    rng = np.random.default_rng(0)
    powers = [*range(-20, 20), *rng.integers(-300, 300, 200)]
    values = rng.normal(size=len(powers)) * 10.0 ** np.array(powers)
    rows = np.column_stack([np.arange(len(values)) * 10**12, values])
    assert_array_equal(np.loadtxt(io.StringIO(_core.print_rows(rows, 1)), delimiter=","), rows)
    special = np.array([[-7, 0, -0.0, 1e5, 0.25, -np.inf, np.nan]])
    assert _core.print_rows(special, 1) == "-7,0.0,-0.0,100000.0,0.25,-inf,NaN\n"


def test_other_programs_read_the_table(tmp_path):
    Drift.load(SAMPLE).save(tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv", comment="#")["drift_x_nm"].tolist() == [0, 1.5, 100]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
def test_it_survives_a_spreadsheet(tmp_path, separator, decimal):
    rows = [
        row + [""] * 5 if row[0].startswith("#") else [cell.replace(".", decimal) for cell in row]
        for row in csv.reader(io.StringIO(TEXT))
    ]
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([["Cell 3"], *rows, [""] * 7, []])
    assert_same(load(tmp_path, "\ufeff" + saved.getvalue()), Drift.load(SAMPLE))


def test_the_table_alone_is_a_trace_made_elsewhere(tmp_path):
    drift = load(tmp_path, "drift_y_nm,Frame,drift_x_nm\n0,0,0\n4,2,2\n")
    assert_same(drift, Drift([0, 1, 2], [[0, 0], [1, 2], [2, 4]]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("file,1", "file,3"), "version 3"),
        (TEXT[: TEXT.index("3,100.0")], "cut off"),
        (TEXT[: TEXT.index("-2.25")], "line 16"),
        (TEXT.replace("-0.25", "n/a"), "line 15: drift_y_nm is 'n/a'"),
        (TEXT.replace("# verdict,unreliable\n", ""), "lacks 'verdict'"),
        (TEXT.replace("unreliable", "fine"), "verdict is 'fine'"),
        (TEXT.replace('""count""', '""n""'), "damaged"),
        ("frame,x [nm],y [nm]\n1,2,3\n", "not a drift file"),
        ("", "not a drift file"),
        (MAPPED.replace(MAP, ""), "'map' has 0 rows"),
        (MAPPED.replace(SECTIONS, ""), "lacks the row 'sections'"),
        (MAPPED.replace("0.998", "NaN"), "invertible"),
        (MAPPED.replace('""centre""', '""bend"": 1, ""centre""'), "bend"),
        (MAPPED.replace(MAP, MAP + "# field,{}\n"), "section 'field'"),
        (MAPPED.replace('""map""', '""clock""').replace("\nframe,", "\ntime,"), "section 'clock'"),
    ],
    ids=range(15),
)
def test_a_damaged_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


@settings(max_examples=300)
@given(st.integers(0, len(MAPPED)), st.integers(0, 30), st.text('#,;"\n\0 019e-.[]{}x', max_size=4))
def test_any_damage_gives_a_usable_trace_or_an_input_error(start, length, patch):
    with contextlib.suppress(InputError):
        drift = drift_file.parse(MAPPED[:start] + patch + MAPPED[start + length :])
        assert_same(drift_file.parse(drift_file.compose(drift)), drift)


def test_saving_replaces_only_a_drift_file(tmp_path):
    drift, data = Drift([0], [[1, 2]]), tmp_path / "cell.csv"
    data.write_text("precious")
    with pytest.raises(InputError, match="exists"):
        drift.save(data)
    assert data.read_text() == "precious"
    Drift.load(SAMPLE).save(data, overwrite=True)
    drift.save(data)
    assert_same(Drift.load(data), drift)
    assert list(tmp_path.iterdir()) == [data]
    with pytest.raises(InputError, match="cannot write"):
        drift.save(tmp_path / "missing" / "a.csv")
