import numpy as np
import pytest
from numpy.testing import assert_allclose

import undrift
from undrift import InputError, simulate_experiment

SMALL = {"frames": 200, "field": 3000, "precision": 0.001, "density": 2, "step": 100}


def sites(experiment):
    """Those that each file shows in the middle of the field, to the nanometre."""
    return [
        {tuple(site) for site in ideal.round() if np.abs(site - 1500).max() < 1000}
        for ideal in experiment.ideal
    ]


@pytest.mark.parametrize("kind", ["parts", "exchange", "resi", "cameras"])
def test_the_true_traces_align_the_files(kind):
    experiment = simulate_experiment(kind, "sites", beads=2, background=0.1, **SMALL)
    assert experiment.error(experiment.drifts) < 1e-9
    assert len(set.intersection(*sites(experiment))) >= 1  # the beads
    for table in experiment.tables:
        assert (table.frame.min(), table.frame.max()) == (0, 199)
        assert len(table) == pytest.approx(200 * 22, rel=0.6)
    first, second, _ = experiment.drifts
    step = second.values[0] - first.values[0 if kind == "cameras" else -1]
    assert np.hypot(*step) == pytest.approx(100, abs=3)


@pytest.mark.parametrize(
    ("kind", "shared"), [("parts", True), ("exchange", False), ("resi", False)]
)
def test_only_parts_show_the_same_sites(kind, shared):
    one, other = sites(simulate_experiment(kind, "sites", files=2, **SMALL))
    assert bool(one & other) == shared


def test_cameras_share_a_trace_and_differ_in_magnification():
    experiment = simulate_experiment("cameras", files=2, magnification=0.002, **SMALL)
    first, second = experiment.drifts
    assert_allclose(undrift.rise(first, second), 0, atol=1e-9)
    seen = second.apply(experiment.tables[1]).position
    assert_allclose(seen.std(axis=0) / experiment.ideal[1].std(axis=0), 1.002)


@pytest.mark.parametrize("fault", [{"kind": "turns"}, {"files": 1}, {"magnification": np.nan}])
def test_a_bad_setting_is_named(fault):
    with pytest.raises(InputError, match=next(iter(fault))):
        simulate_experiment(**{"kind": "parts", **fault})
