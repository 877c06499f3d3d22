"""The default's time and memory as the data and the threads grow."""

from functools import partial

import undrift

from ..measure import side_by_side, table
from ..memory import bytes_each
from ..scenes import WARMING

# How ten times the localizations come about: (frames, localizations a frame, side in µm).
GROWTH = {
    "the usual size": (20_000, 50, 16),
    "10 × the area": (20_000, 500, 50.6),
    "10 × the density": (20_000, 500, 16),
    "10 × the frames": (200_000, 50, 16),
    "a million frames": (1_000_000, 10, 16),
}
HUGE = (100_000, 1000, 72)
# Where no rows join into blinks, each takes the most memory.
UNLINKED = {
    "no blinking": {"on_frames": 1},
    "no blinking, 3D": {"on_frames": 1, "precision": (4, 4, 10)},
}


def run() -> str:
    sizes = [[name, *grown(movie_of(size))] for name, size in GROWTH.items()]
    for name, changes in UNLINKED.items():
        movie = movie_of(GROWTH["10 × the area"], **changes)
        sizes.append([f"10 × the area, {name}", *grown(movie)])
    sizes.append(["100 million", *grown(movie_of(HUGE), repeats=1)])
    for row in sizes:
        row.insert(4, "" if "no blinking" in row[0] else row[3] / sizes[0][3])
    header = ["Growth", "Localizations", "Time (s)", "ns each", "Against the usual size"]
    header += ["Two threads against one", "Serial share", "Bytes each", "Error (nm)"]
    return f"""
# Scaling

The default estimator on simulated DNA-PAINT origami, with 4 nm precision and blinks of four frames.

{table(header, sizes)}

A time is the median of three runs on two threads, or one run for 100 million, after one that warms
up. The serial share is what Amdahl's law makes of one and two threads, so it includes waiting for
memory. More than two cores have not been measured. Bytes are the rise in peak memory, beyond the
input, in a fresh process. Simulating the largest movie takes about 13 GB.
"""


def movie_of(size: tuple[int, int, float], **changes: object) -> undrift.Simulation:
    frames, per_frame, side = size
    settings = {"precision": 4, "on_frames": 4, "background": 0.05, "stage": WARMING} | changes
    return undrift.simulate(
        "origami", frames=frames, per_frame=per_frame, field=1000 * side, **settings
    )


def grown(movie: undrift.Simulation, repeats: int = 3) -> list[object]:
    locs, rows = movie.locs, len(movie.locs)
    calls = (partial(undrift.estimate, locs, threads=n) for n in (1, 2))
    one, two = side_by_side(*calls, repeats=repeats)
    return [
        rows,
        two,
        1e9 * two / rows,
        one / two,
        f"{max(2 * two / one - 1, 0):.0%}",
        bytes_each(locs),
        movie.error(undrift.estimate(locs)),
    ]
