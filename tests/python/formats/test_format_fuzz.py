"""A few fixed cases of the fuzzer, which keep it and the readers in step."""

import runpy
from pathlib import Path

import pytest
from format_samples import TEXT

FUZZER = runpy.run_path(str(Path(__file__).parents[2] / "fuzz" / "fuzz_formats.py"))


@pytest.mark.parametrize("name", [*TEXT, "minflux_flat_json", "pyminflux_csv"])
def test_damaged_text_is_read_or_refused(name, tmp_path):
    readable = [FUZZER["run_case"](name, seed, tmp_path) for seed in range(10)]
    assert set(readable) == {True, False}
