"""The commands. Their docstrings are the help text."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from ..errors import InputError
from ..version import __version__
from . import display
from .options import ESTIMATE, Axes, Estimate, Method, Output, Reading, Report, Ties, Workers
from .picasso import install_picasso_plugin

if TYPE_CHECKING:
    from ..batch import Batch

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
    report: Report | None = None,
    output: Output | None = None,
    method: Method | None = None,
    estimate: Estimate | None = None,
    reading: Reading | None = None,
    workers: Workers | None = None,
) -> int:
    """Estimate and remove the drift of each file.

    Writes `NAME_undrifted.EXT`, `NAME_drift.csv` and `NAME_drift.png`. Files that are done
    already are skipped.

    Args:
        files: Localization files, or folders of them.
    """
    keywords = _keywords(report or Report(), method or Method(), estimate or Estimate())
    return _run(files, keywords, output or Output(), reading or Reading(), workers or Workers())


@app.command(sort_key=2)
def align(
    files: list[Path],
    /,
    *,
    report: Report | None = None,
    output: Output | None = None,
    ties: Ties | None = None,
    estimate: Estimate | None = None,
    reading: Reading | None = None,
    threads: Annotated[int | None, Parameter(group=ESTIMATE)] = None,
) -> int:
    """Remove the drift of several files, and put them all in the first one's coordinates.

    For parts of a movie, Exchange-PAINT and RESI rounds, and colours. Writes `NAME_undrifted.EXT`
    and `NAME_drift.csv` for each, and one report, `FIRST_alignment.png`.

    Args:
        files: Localization files, in the order of their acquisition.
        threads: All cores by default.
    """
    from ..batch.experiment import AlignedBatch

    output = output or Output()
    _limit_polars(threads)
    groups = report or Report(), ties or Ties(), estimate or Estimate(), reading or Reading()
    keywords = _keywords(output, *groups) | {"threads": threads}
    batch = AlignedBatch(files, output.output_dir, keywords, output.summary)
    return _carry_out(batch, output, Workers())


@app.command(sort_key=3)
def apply(
    drift: Path,
    files: list[Path],
    /,
    *,
    axes: Axes | None = None,
    map_only: bool = False,
    output: Output | None = None,
    reading: Reading | None = None,
) -> int:
    """Subtract a trace made earlier from other files or channels.

    Writes `NAME_undrifted.EXT`.

    Args:
        drift: A `NAME_drift.csv`, or Picasso's `_drift.txt`.
        files: Localization files, or folders of them.
        axes: The files' x and y against the trace's, where only one side is DECODE's.
        map_only: Apply only the colour map that `align` measured, to files of any movie.
    """
    from ..trace_files import load_unless_in_pixels

    keywords = {"drift": load_unless_in_pixels(drift) or drift, "axes": axes, "map_only": map_only}
    return _run(files, keywords, output or Output(), reading or Reading(), Workers(processes=1))


@app.command(sort_key=4)
def export(
    drift: Path,
    /,
    *,
    to: Literal["picasso", "thunderstorm"],
    output_dir: Annotated[Path | None, Parameter(alias="-o")] = None,
    pixel_size: float | None = None,
    frame_count: int | None = None,
    first_frame: int | None = None,
    axes: Axes | None = None,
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
        first_frame: The trace's frame that is Picasso's frame 0, or ThunderSTORM's frame 1.
        axes: The program's x and y against those of a trace from DECODE's file.
        force: Export an unreliable trace, or one with a deformation or a colour map, although
            those formats hold the translation alone.
        overwrite: Replace an earlier export of this drift file.
    """
    from ..correction.export import export_trace
    from ..drift import Drift
    from ..trace_files.exchange import Export

    trace = Drift.load(drift, pixel_size=pixel_size)
    code = UNRELIABLE if trace.verdict == "unreliable" else 0
    if code and not force:
        display.complain(f"{drift} is unreliable; --force exports it all the same")
        return code
    options = Export(pixel_size, frame_count, first_frame, axes, force)
    target = export_trace(trace, drift, output_dir or drift.parent, to, options, overwrite)
    display.say(f"Wrote {target}")
    if trace.deformation:
        display.say("The deformation was left out; `undrift apply` removes it too.")
    if trace.map:
        display.say("The colour map was left out; `undrift apply` applies it too.")
    if trace.dims == 3:
        ignores = "ThunderSTORM" if to == "thunderstorm" else "`picasso undrift --fromfile`"
        display.say(f"{ignores} corrects x and y only; `undrift apply` corrects z too.")
    return code


@app.command(sort_key=5)
def describe(drift: Path, file: Path | None = None, /, *, reading: Reading | None = None) -> None:
    """Print the report's paragraph for a methods section, with what to cite.

    Args:
        drift: A `NAME_drift.csv`.
        file: The raw file that it was made from, to measure the resolution too.
    """
    from ..drift import Drift
    from ..estimation import open_rows
    from ..report import held_out_resolution, methods_paragraph

    options = (reading or Reading()).keywords()
    trace, resolution = Drift.load(drift, pixel_size=options["pixel_size"]), None
    if file is not None:
        if "filter" in trace.settings:
            raise InputError(
                f"{drift} had a filter that only Python can repeat; leave out the file"
            )
        locs = open_rows(file, trace.settings.get("where"), options)
        resolution = held_out_resolution(locs, trace)
    display.say(methods_paragraph(trace, resolution))


@app.command(sort_key=6)
def demo(*, output_dir: Annotated[Path, Parameter(alias="-o")] = Path("undrift-demo")) -> None:
    """Simulate a movie, correct it, and show the error against the truth.

    Args:
        output_dir: Where its files go.
    """
    from ..demo import run_demo

    print(run_demo(output_dir))


@app.command(sort_key=7)
def methods() -> None:
    """List the methods and the settings that `--set` takes."""
    from .settings import describe_methods

    print(describe_methods())


app.command(install_picasso_plugin, sort_key=8)


def _run(
    files: list[Path], keywords: dict[str, Any], output: Output, reading: Reading, workers: Workers
) -> int:
    from ..batch import Batch
    from ..correction.recipe import Recipe

    _limit_polars(workers.threads)
    recipe = Recipe.of(keywords | _keywords(output, reading) | {"threads": workers.threads})
    return _carry_out(Batch(files, output.output_dir, recipe, output.summary), output, workers)


def _keywords(*groups: Any) -> dict[str, Any]:
    return {name: value for group in groups for name, value in group.keywords().items()}


def _limit_polars(threads: int | None) -> None:
    """Before a filter is parsed, which starts polars."""
    if threads and threads > 0:
        os.environ["POLARS_MAX_THREADS"] = str(threads)


def _carry_out(batch: "Batch", output: Output, workers: Workers) -> int:
    from ..batch.workers import dask_executor

    cluster = nullcontext() if workers.scheduler is None else dask_executor(workers.scheduler)
    with cluster as executor, display.Watcher(batch) as watcher:
        outcomes = batch.run(executor, workers.processes, watcher.finished, watcher.working)
    if output.json:
        display.print_json(outcomes)
    else:
        display.print_outcomes(outcomes, batch)
    verdicts = {outcome.verdict for outcome in outcomes}
    return BAD_INPUT if "error" in verdicts else UNRELIABLE if "unreliable" in verdicts else 0
