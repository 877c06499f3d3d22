"""pyMINFLUX reads what undrift reads, and opens what it writes. `.ci/pyminflux` installs it."""

import minflux_samples as samples
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import undrift
from undrift.formats import open_source

reader = pytest.importorskip("pyminflux.reader")

KNOWN_TO_IT = [name for name in samples.EXPORTS if name != "minflux_nested_json"]


def opened(path):
    kind, error = reader.MinFluxReaderFactory.get_reader(path)
    assert not error
    return kind(path, z_scaling_factor=1.0).processed_dataframe


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("name", KNOWN_TO_IT)
def test_only_the_positions_differ(name, dims, tmp_path):
    suffix, axes, run = name.rpartition("_")[2], list("xyz"[:dims]), samples.run(dims=dims)
    path, output = tmp_path / f"input.{suffix}", tmp_path / f"output.{suffix}"
    samples.EXPORTS[name](path, run)
    old, locs = opened(path), undrift.read(path)
    assert_allclose(locs.position, old[axes])
    assert_array_equal(np.column_stack([locs.time, locs.blink]), old[["tim", "tid"]])

    open_source(path).write(output, locs.position - run.drift)
    new = opened(output)
    assert_allclose(new[axes], run.position - run.drift)
    assert new.drop(columns=axes).equals(old.drop(columns=axes))
    if suffix == "pmx":
        copy = reader.PMXReader.get_filtered_dataframe(output)
        assert_allclose(copy[axes], new[axes] * [1, 1, samples.Z_FACTOR][:dims])


def test_its_own_table_is_read_as_csv(tmp_path):
    samples.npy(tmp_path / "input.npy", samples.flat())
    opened(tmp_path / "input.npy").to_csv(tmp_path / "table.csv", index=False)
    assert_allclose(undrift.read(tmp_path / "table.csv").position, samples.RUN.position)
