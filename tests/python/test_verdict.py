"""A part of the sweep of bench/topics/verdict.py."""

from dataclasses import replace

import numpy as np
import pytest
from bench.acquisitions import (
    ADDITIONS,
    BRIEF,
    FIRST_WARPED,
    WARPS,
    Outcome,
    case,
    coverage,
    fewest_blinks_away,
    outcome,
)
from bench.topics.verdict import by_addition

from undrift import Drift, Stage, simulate


@pytest.fixture(scope="module")
def outcomes():
    return [outcome(seed, plain=True) for seed in range(150)]


def test_no_wrong_trace_is_trusted(outcomes):
    assert [one.seed for one in outcomes if one.wrong_in_silence] == []


def test_the_intervals_cover_the_truth(outcomes):
    assert 0.88 <= np.mean([one.coverage for one in outcomes if one.verdict == "ok"]) <= 0.99


def test_right_traces_are_seldom_refused(outcomes):
    right = [one for one in outcomes if one.worth_applying]
    assert len(right) >= 20
    # Twice the aim of 5%, which so few cases can miss by two standard deviations.
    assert np.mean([one.verdict == "unreliable" for one in right]) <= 0.1


def test_a_still_stage_moves_nothing(outcomes):
    assert any(one.verdict == "no-drift" for one in outcomes)
    assert [one.seed for one in outcomes if one.moved_in_vain] == []


# Heavy background in which the first search loses its way, and jumps that only repeats can show.
@pytest.mark.parametrize("seed", [626, 739, 879, 1181, 1267, 1454, 1469, 1588, 1763, 2376, 2598])
def test_hard_acquisitions_are_right_or_say_that_they_cannot_tell(seed):
    assert not outcome(seed, plain=True).wrong_in_silence


def test_the_sweep_draws_every_addition_and_leaves_other_cases_plain():
    drawn = []
    for seed in range(100):
        made = case(seed)
        drawn.append(made.additions)
        if not made.additions:
            plain = case(seed, plain=True)
            np.testing.assert_array_equal(made.locs.position, plain.locs.position)
    assert {name for additions in drawn for name in additions} == set(ADDITIONS)
    assert 30 <= drawn.count(()) <= 50


def test_later_seeds_each_add_one_change_of_shape():
    made = [case(seed) for seed in range(FIRST_WARPED, FIRST_WARPED + 25)]
    assert {one.additions[-1] for one in made} == set(WARPS)
    assert all(one.simulation.warp for one in made)
    assert case(FIRST_WARPED, plain=True).simulation.warp is None


def test_an_excursion_is_measured_in_blinks():
    stage = Stage(excursions=[(100, 50, 80), (300, 10, 80)])
    sim = simulate("sites", frames=500, on_frames=4, background=0.3, stage=stage)
    made = replace(case(0), settings={"stage": stage}, simulation=sim, locs=sim.locs)
    away = (sim.locs.frame >= 300) & (sim.locs.frame < 310) & (sim.molecule >= 0)
    assert fewest_blinks_away(made) == len(set(sim.molecule[away])) < away.sum() / 2


@pytest.fixture
def z_left_alone():
    return Outcome(
        seed=0, additions=("thick sample", "dust"), verdict="ok", blind_z=True, uniform=False,
        still=False, moved=True, precision=np.array([10, 10, 25]), true_drift=np.full(3, 50),
        error=np.array([1, 1, 50]), stderr=np.array([1, 1, 100]), coverage=0.95,
    )  # fmt: skip


def test_a_blind_z_is_right_by_x_and_y_and_false_by_any_axis(z_left_alone):
    assert z_left_alone.worth_applying
    assert not z_left_alone.wrong_in_silence
    assert not replace(z_left_alone, blind_z=False).worth_applying
    assert replace(z_left_alone, stderr=np.ones(3)).wrong_in_silence


def test_a_blind_z_does_not_count_in_the_coverage():
    sim = simulate(frames=100, precision=(8, 8, 20), stage=Stage(ramp=(50, 50, 900)))
    trace = sim.drift.frames, sim.drift.values * [1, 1, 0], np.full((100, 3), 0.1)
    assert coverage(sim, Drift(*trace, blind_z=True)) == 1
    assert coverage(sim, Drift(*trace)) == pytest.approx(2 / 3, abs=0.01)


def test_a_case_counts_under_each_of_its_additions(z_left_alone):
    table = by_addition([z_left_alone, replace(z_left_alone, additions=(), verdict="unreliable")])
    assert "| none | 1 | 0 | 0 | 1 of 1 |" in table
    assert f"| {BRIEF} | 0 |" in table
    for name in z_left_alone.additions:
        assert f"| {name} | 1 | 1 | 0 | 0 of 1 | 95.0% over 1 |" in table
