"""The default estimator beside Picasso's AIM, the fastest peer, on large movies and small ones."""

import statistics
from dataclasses import replace

import undrift

from ..measure import side_by_side, table
from ..rivals import RIVALS, picasso_nm, picasso_table
from ..scenes import SCENES, Scene
from ..trials import scored

# (scene, frames, rows, timed runs)
LARGE = [*((name, 20_000, 1e6, 3) for name in SCENES), ("DNA-PAINT", 50_000, 1e7, 1)]
SMALL = [(name, 6000, 20_000, 7) for name in SCENES]

CLEAN = SCENES["PALM"]


def _marked(**flaws: float) -> Scene:
    return replace(CLEAN, settings=CLEAN.settings | {"camera": undrift.Camera(**flaws)})


HARDER = {
    "noisy pixels, with 30% of the rows": _marked(noisy_pixels=300, noisy_share=0.3),
    "false fits, with 30% of the rows": _marked(false_fits=0.3),
    "pixel locking": _marked(locking=0.4),
    "an excursion": replace(CLEAN, stage=replace(CLEAN.stage, excursions=[(2000, 100, 300)])),
    "a lattice in place of the clusters": replace(CLEAN, structure="square"),
    "no structure": replace(CLEAN, structure="uniform"),
}


def run() -> str:
    version = RIVALS["AIM"].version
    if version is None:
        return "# Speed beside AIM\n\nAIM was skipped: `picassosr` is not installed."
    return f"""
# Speed beside AIM

Both run at their defaults, in turn, from their own kind of table in memory to a corrected table.
A time is the median of three runs after one that warms up; of seven on small movies, and of one on
ten million rows. AIM is that of Picasso {version}. The [scenes](peers.md#what-was-run) are those of
the wider comparison.

## Large movies

{summary(LARGE)}

## Small movies

{summary(SMALL)}

These are clean, and real files seldom are.

## Marks and doubts

undrift's time on the PALM scene of 100,000 rows with one change, against the clean scene's.

{table(["Change", "Times as long", "Verdict"], [against_clean(name) for name in HARDER])}
"""


def against_clean(name: str) -> list[object]:
    clean, hard = (scene.simulate(6000, 100_000).locs for scene in (CLEAN, HARDER[name]))
    usual, seconds = side_by_side(lambda: undrift.estimate(clean), lambda: undrift.estimate(hard))
    return [name, seconds / usual, undrift.estimate(hard).verdict]


def summary(cases: list[tuple[str, int, float, int]]) -> str:
    rows = [compare(*case) for case in cases]
    header = ["Scene", "Localizations", "undrift (s)", "AIM (s)", "Times as fast"]
    header += ["undrift's error (nm)", "Its verdict", "AIM's error (nm)"]
    return f"""\
The default runs at **{statistics.geometric_mean(row[4] for row in rows):.2g} times** AIM's speed as
a geometric mean, and at {min(row[4] for row in rows):.2g} times in its worst scene.

{table(header, rows)}"""


def compare(scene: str, frames: int, rows: float, repeats: int) -> list[object]:
    from picasso.aim import aim

    movie = SCENES[scene].simulate(frames, rows)
    their_table, found = picasso_table(movie.locs), {}

    def ours() -> None:
        found["ours"] = undrift.estimate(movie.locs)
        found["ours"].apply(movie.locs)

    def theirs() -> None:
        found["theirs"] = aim(*their_table)[2]

    our_time, their_time = side_by_side(ours, theirs, repeats=repeats)
    their_error = scored(movie, picasso_nm(found["theirs"]), their_time).error
    times = [our_time, their_time, their_time / our_time]
    errors = [movie.error(found["ours"]), found["ours"].verdict, their_error]
    return [scene, len(movie.locs), *times, *errors]
