"""The commands. Their docstrings are the help text."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from ..errors import InputError
from ..version import __version__
from . import display
from .options import OUTPUT, Estimate, Output, Reading, Workers

BAD_INPUT = 2
UNRELIABLE = 3

app = App(
    name="undrift",
    help="Correct sample drift in single-molecule localization microscopy.",
    help_epilogue="Exit code: 2 if any input was bad, else 3 if any trace was unreliable, else 0.",
    version=__version__,
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.command(sort_key=1)
def correct(
    files: list[Path],
    /,
    *,
    no_report: Annotated[bool, Parameter(group=OUTPUT)] = False,
    report: Annotated[Literal["png", "pdf", "svg"], Parameter(group=OUTPUT)] = "png",
    output: Output | None = None,
    estimate: Estimate | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
) -> int:
    """Estimate and remove the drift of each file.

    Writes `NAME_undrifted.EXT`, `NAME_drift.csv` and `NAME_drift.png`. Files that are done
    already are skipped.

    Args:
        files: Localization files, or folders of them.
        no_report: Draw no report.
        report: The report's format.
    """
    keywords = (estimate or Estimate()).keywords() | {"report": not no_report and report}
    return _run(files, keywords, output or Output(), reading or Reading(), workers or Workers())


@app.command(sort_key=2)
def apply(
    drift: Path,
    files: list[Path],
    /,
    *,
    output: Output | None = None,
    reading: Reading | None = None,
) -> int:
    """Subtract a trace made earlier from other files or channels.

    Writes `NAME_undrifted.EXT`.

    Args:
        drift: A `NAME_drift.csv`, or Picasso's `_drift.txt`.
        files: Localization files, or folders of them.
    """
    from ..trace_files import load_unless_in_pixels

    reading = reading or Reading()
    # Picasso's trace is in the pixels of the file that it is put on, unless their size is given.
    trace = load_unless_in_pixels(drift, reading.pixel_size) or drift
    return _run(files, {"drift": trace}, output or Output(), reading, Workers(processes=1))


@app.command(sort_key=3)
def export(
    drift: Path,
    /,
    *,
    to: Literal["picasso", "thunderstorm"],
    output_dir: Annotated[Path | None, Parameter(alias="-o")] = None,
    pixel_size: float | None = None,
    frame_count: int | None = None,
    force: bool = False,
    overwrite: bool = False,
) -> int:
    """Write a trace for Picasso (`.txt`) or ThunderSTORM (`.json`) to apply.

    Args:
        drift: A `NAME_drift.csv`, or Picasso's `_drift.txt`.
        to: The program.
        output_dir: Write here, and not beside the trace.
        pixel_size: The camera pixel in nm, which Picasso's traces need.
        frame_count: The length of the movie, if the trace is shorter.
        force: Export an unreliable trace, although those formats cannot mark it as such.
        overwrite: Replace the output if it exists.
    """
    from ..drift import Drift
    from ..errors import os_errors
    from ..trace_files import SUFFIXES

    trace = Drift.load(drift, pixel_size=pixel_size)
    code = UNRELIABLE if trace.verdict == "unreliable" else 0
    if code and not force:
        display.complain(f"{drift} is unreliable; --force exports it all the same")
        return code
    target = (output_dir or drift.parent) / f"{drift.stem}{SUFFIXES[to]}"
    if target.resolve() == drift.resolve():
        raise InputError(f"{target} is the input, which is never changed")
    with os_errors(f"write to {target.parent}"):
        target.parent.mkdir(parents=True, exist_ok=True)
    trace.save(target, to, pixel_size=pixel_size, frame_count=frame_count, overwrite=overwrite)
    display.say(f"Wrote {target}")
    if trace.dims == 3:
        ignores = "ThunderSTORM" if to == "thunderstorm" else "`picasso undrift --fromfile`"
        display.say(f"{ignores} corrects x and y only; `undrift apply` corrects z too.")
    return code


@app.command(sort_key=4)
def demo(*, output_dir: Annotated[Path, Parameter(alias="-o")] = Path("undrift-demo")) -> None:
    """Simulate a movie, correct it, and show the error against the truth.

    Args:
        output_dir: Where its files go.
    """
    from ..demo import run_demo

    print(run_demo(output_dir))


@app.command(sort_key=5)
def methods() -> None:
    """List the methods and the settings that `--set` takes."""
    from .settings import describe_methods

    print(describe_methods())


def _run(
    files: list[Path], keywords: dict[str, Any], output: Output, reading: Reading, workers: Workers
) -> int:
    from ..batch import Batch
    from ..batch.workers import dask_executor
    from ..correction.recipe import Recipe

    recipe = Recipe.of(
        keywords | output.keywords() | reading.keywords() | {"threads": workers.threads}
    )
    if workers.threads:
        os.environ["POLARS_MAX_THREADS"] = str(workers.threads)
    batch = Batch(files, output.output_dir, recipe, output.summary)
    cluster = nullcontext() if workers.scheduler is None else dask_executor(workers.scheduler)
    with cluster as executor, display.Watcher(batch) as watcher:
        outcomes = batch.run(executor, workers.processes, watcher.finished, watcher.working)
    if output.json:
        display.print_json(outcomes)
    else:
        display.print_outcomes(outcomes, batch)
    verdicts = {outcome.verdict for outcome in outcomes}
    return BAD_INPUT if "error" in verdicts else UNRELIABLE if "unreliable" in verdicts else 0
