"""Whether the default estimator's verdict and error bars can be believed."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from ..acquisitions import (
    ADDITIONS,
    BRIEF,
    FEWEST_BLINKS,
    FIRST_WARPED,
    KNOCKED,
    WARPS,
    Outcome,
    outcome,
)
from ..measure import table

SEEDS = range(10_000, 13_000)
WARPED_SEEDS = range(FIRST_WARPED, FIRST_WARPED + 600)
LISTED = 12


def share(name: str, aim: str, among: Sequence[Outcome], fails: Callable[[Outcome], bool]) -> list:
    seeds = [str(one.seed) for one in among if fails(one)]
    listed = ", ".join(seeds[:LISTED]) + (", ..." if len(seeds) > LISTED else "")
    return [name, aim, f"{len(seeds)} of {len(among)}", listed]


def covered(outcomes: Sequence[Outcome]) -> str:
    shares = [one.coverage for one in outcomes if one.verdict == "ok"]
    return f"{np.mean(shares):.1%} over {len(shares)}" if shares else "none is “ok”"


def by_addition(outcomes: Sequence[Outcome]) -> str:
    names = [*ADDITIONS]
    names.insert(names.index("excursions") + 1, BRIEF)
    names.insert(names.index("channels in turn") + 1, KNOCKED)
    return by_group(
        {"none": [one for one in outcomes if not one.additions]} | groups(outcomes, names)
    )


def groups(outcomes: Sequence[Outcome], names: Iterable[str]) -> dict[str, list[Outcome]]:
    return {name: [one for one in outcomes if name in one.additions] for name in names}


def by_group(groups: dict[str, list[Outcome]]) -> str:
    rows = []
    for name, group in groups.items():
        right = [one for one in group if one.worth_applying]
        rows.append(
            [
                name,
                len(group),
                sum(one.verdict != "unreliable" for one in group),
                sum(one.wrong_in_silence for one in group),
                f"{sum(one.verdict == 'unreliable' for one in right)} of {len(right)}",
                covered(group),
            ]
        )
    header = ["Addition", "Cases", "Trusted", "False results", "Right, but refused", "Covered"]
    return table(header, rows)


def summary(outcomes: Sequence[Outcome]) -> str:
    trusted = [one for one in outcomes if one.verdict != "unreliable"]
    still = [one for one in outcomes if one.still and not one.uniform]
    rows = [
        share(
            "False results: wrong, but trusted", "none", trusted, lambda one: one.wrong_in_silence
        ),
        share(
            "The same, without brief excursions and knocks at a change of channel",
            "none",
            [one for one in trusted if not {BRIEF, KNOCKED} & set(one.additions)],
            lambda one: one.wrong_in_silence,
        ),
        ["Covered by the 95% intervals, where “ok”", "88 to 99%", covered(outcomes), ""],
        share(
            "Right, but “unreliable”",
            "at most 5%",
            [one for one in outcomes if one.worth_applying],
            lambda one: one.verdict == "unreliable",
        ),
        share("Still, but moved", "none", still, lambda one: one.moved_in_vain),
        share(
            "Still, but “unreliable”",
            "only on poor data",
            still,
            lambda one: one.verdict == "unreliable",
        ),
        share(
            "Uniform points, but trusted",
            "none",
            [one for one in outcomes if one.uniform],
            lambda one: one.verdict != "unreliable",
        ),
        share(
            "Rigid, but deformed",
            "none",
            [one for one in trusted if not WARPS.keys() & one.additions],
            lambda one: one.model != "rigid",
        ),
    ]
    # Warped samples are never still or rigid, so they leave those criteria without a case.
    return table(
        ["Criterion", "Aim", "Found", "Seeds"], [row for row in rows if row[2] != "0 of 0"]
    )


def run() -> str:
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(partial(outcome, threads=1), SEEDS))
        warped = list(pool.map(partial(outcome, threads=1), WARPED_SEEDS))
    return f"""# The verdict

The aims are no false result, and at most 5% of right traces refused.

{len(SEEDS):,} random acquisitions, from rich to hopeless: about 2,000 to 150,000 localizations in
500 to 20,000 frames, 2D and 3D, with blinking, background and bleaching, and a stated precision
that is true, missing or twice too good. Stages stand still, creep, shake, jump or run up to 3 µm.
`bench.acquisitions.case(seed)` makes any of them again.

{summary(outcomes)}

Three in five have one or two [additions](../simulation.md), from faint to strong. An acquisition
with two counts in both rows. No method can see an excursion that holds fewer than {FEWEST_BLINKS}
of the sample's blinks, nor a knock between two channels that share no structure and no beads. Those
have rows of their own.

{by_addition(outcomes)}

In {len(WARPED_SEEDS):,} more, drawn in the same way from seed {FIRST_WARPED:,} on, the
sample also changes its shape. The edge of the field moves against its centre by 0.3 to 20
precisions, and a loose region by twice that.

{summary(warped)}

{by_group(groups(warped, WARPS))}

Errors are those of the corrected positions, in loose regions too, without any distortion that never
changes. A trace is *wrong* if its RMS error on any axis is above both three times its RMS standard
error and half the localization precision. It is *right* if the true drift exceeds the precision and
the error is under half the precision on every axis. *Trusted* means “ok” or “no-drift”, and
*refused* means “unreliable”. Each acquisition counts once in the coverage. Where z is declared
blind and left uncorrected, *right* and the coverage concern x and y, and *wrong* still concerns
every axis.
"""
