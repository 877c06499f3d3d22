import time

import numpy as np
import pytest
from bench.rivals import RIVALS, Rival
from bench.topics import peers
from bench.trials import Runner, Trial, scored

from undrift import Stage, simulate


def still(locs, window):
    time.sleep(60 if window == 7 else 0)
    return np.zeros((1000 // (window - 1), 2))


@pytest.fixture(scope="module")
def movie():
    return simulate(
        "sites", frames=2000, field=4000, precision=(6, 6, 12), stage=Stage(ramp=(150, -100, 200))
    )


def test_a_trial_that_is_slow_or_fails_is_named_and_the_next_one_runs(movie):
    with Runner(still, limit=3) as runner:
        done = runner.trial(movie, 2)
        assert runner.trial(movie, 1).failure == "failed: ZeroDivisionError"
        assert runner.trial(movie, 7).failure == "over 3 s"
        assert runner.trial(movie, 3).error == done.error
    drift = movie.drift.at(movie.locs.frame)
    assert done.error == pytest.approx(np.sqrt(drift[:, :2].var(axis=0).mean()))
    assert done.flat


def test_every_loss_is_stated():
    results = {
        "undrift": {"a": [Trial(None, 2.0, 1.0)]},
        "Close": {"a": [Trial(10, 3.0, 5.0), Trial(20, 1.5, 5.0)]},
        "Quick": {"a": [Trial(10, 9.0, 0.5)]},
        "Stuck": {"a": [Trial(10, failure="over 3 s")]},
    }
    closer, faster = peers.losses(results).splitlines()
    assert closer == "- Close is closer on: a (at 20 frames)."
    assert faster == "- Quick is faster on: a."
    assert peers.figures(results).endswith("| over 3 s |")


def test_an_absent_peer_is_skipped_by_name(monkeypatch, tmp_path):
    monkeypatch.setattr(peers, "RIVALS", {"Gone": Rival("Gone", still, "not-installed", (2,))})
    monkeypatch.setattr(peers, "RESULTS", tmp_path)
    monkeypatch.setattr(peers, "FRAMES", 1000)
    assert "Gone was skipped: `not-installed` is not installed." in peers.run()
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "window"), [("AIM", 200), ("RCC", 400)])
def test_an_adapter_has_the_sign_and_the_units_right(movie, name, window):
    if RIVALS[name].version is None:
        pytest.skip(f"{RIVALS[name].package} is not installed")
    values = RIVALS[name].estimate(movie.locs, window)
    assert scored(movie, values, 0).error < scored(movie, 0 * values, 0).error / 4
