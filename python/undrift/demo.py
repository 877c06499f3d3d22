"""`undrift demo`: a simulated file goes the way of a real one, and is held against the truth."""

from __future__ import annotations

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from .correction import correct
from .drift import Drift
from .errors import InputError, os_errors
from .localizations import Localizations
from .simulation import Simulation, Stage, simulate

_PRECISION = 6.0


def demo_movie() -> Simulation:
    """Nuclear pores, on a stage that settles, wanders and is knocked once."""
    return simulate(
        "pores",
        frames=10_000,
        per_frame=25,
        precision=_PRECISION,
        precision_spread=0.2,
        on_frames=2,
        bleaching=0.4,
        background=0.05,
        stage=Stage(settle=(220, -130), bend=15, walk=0.15, jumps=[(6500, (-35, 45))]),
    )


def thunderstorm_csv(locs: Localizations) -> bytes:
    """A simulated 2D table as ThunderSTORM would save it, with frames counted from 1."""
    import polars

    x, y = locs.position.T
    columns = {
        "frame": locs.frame + 1,
        "x [nm]": x,
        "y [nm]": y,
        "uncertainty [nm]": locs.precision,
    }
    table = polars.DataFrame(columns).with_row_index("id", offset=1)
    return table.write_csv(float_precision=1, quote_style="non_numeric").encode()


def run_demo(directory: str | os.PathLike[str]) -> str:
    """Simulate demo.csv in `directory` and correct it. Returns the account to print."""
    movie = demo_movie()
    path = Path(directory, "demo.csv")
    _place(path, thunderstorm_csv(movie.locs))
    start = time.perf_counter()
    result = correct(path, overwrite=True)
    seconds = time.perf_counter() - start

    drift, truth = result.drift, movie.drift
    found = Drift(drift.frames - 1, drift.values)
    nothing = Drift(truth.frames, np.zeros_like(truth.values))
    jumps = ", ".join(f"{jump.frame:,}" for jump in drift.jumps) or "none"
    facts = {
        "Verdict": " ".join([f"{drift.verdict}.", *drift.reasons]),
        "Error before": f"{movie.error(nothing):.2f} nm (RMS per axis, against the true drift)",
        "Error after": f"{movie.error(found):.2f} nm",
        "Standard error": f"{drift.quoted_error} (the estimate's own claim)",
        "Jumps at frame": jumps,
        "Time": "done by an earlier run" if result.skipped else f"{seconds:.1f} s, with the report",
    }
    return "\n".join(
        [
            f"Simulated {len(movie.locs):,} localizations of nuclear pores, precise to "
            f"{_PRECISION:g} nm, in {len(truth.frames):,} frames: {path}",
            "",
            *(f"  {name:<16}{text}" for name, text in facts.items()),
            "",
            "Wrote:",
            *(f"  {output}" for output in result.outputs),
            "",
            "Now try a file of your own: undrift correct FILE",
        ]
    )


def _place(path: Path, content: bytes) -> None:
    """Write the file whole, and never over one that is not the demo's."""
    with os_errors(f"write to {path.parent}"):
        if path.exists():
            if path.read_bytes() != content:
                raise InputError(f"{path} exists and is not this demo's; choose a folder with -o")
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(content)
            draft.replace(path)
