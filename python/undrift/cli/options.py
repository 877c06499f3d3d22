"""The groups of options that the commands share, and their way from text to values."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from ..errors import InputError

OUTPUT = Group("Output", sort_key=1)
TIES = Group("Ties", sort_key=2)
ESTIMATE = Group("Estimate", sort_key=3)
READING = Group("Reading", sort_key=4)
WORKERS = Group("Workers", sort_key=5)

Axes = Literal["same", "swapped"]


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True)
class Output:
    """
    Attributes:
        output_dir: Write here, making the folder if need be, and not beside each input.
        force: Write the corrected file even if the trace is unreliable.
        overwrite: Replace what an earlier run made of the same input, if it is out of date.
        drop_near_jumps: Leave out the rows of this many frames on either side of each jump;
            seconds, where there are no frames.
        summary: Save the table of verdicts here, as CSV.
        json: Print the outcomes as JSON, and nothing else, on standard output.
    """

    output_dir: Annotated[Path | None, Parameter(alias="-o")] = None
    force: bool = False
    overwrite: bool = False
    drop_near_jumps: int = 0
    summary: Path | None = None
    json: bool = False

    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("force", "overwrite", "drop_near_jumps")}


@Parameter(name="*", group=OUTPUT)
@dataclass(kw_only=True)
class Report:
    """
    Attributes:
        no_report: Draw no report.
        report: The report's format.
        crop: The square that the report enlarges, as X,Y,SIDE in nm; X and Y are its centre.
    """

    no_report: bool = False
    report: Literal["png", "pdf", "svg"] = "png"
    crop: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None

    def keywords(self) -> dict[str, Any]:
        crop = None if self.crop is None else _lengths(self.crop, "--crop", "X,Y,SIDE")
        return {"report": not self.no_report and self.report, "crop": crop}


@Parameter(name="*", group=ESTIMATE)
@dataclass(kw_only=True)
class Method:
    """
    Attributes:
        method: auto, basdi, correlation or fiducials.
        set: A setting of the method, as NAME=VALUE; may be repeated. See `undrift methods`.
    """

    method: str = "auto"
    set: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)

    def keywords(self) -> dict[str, Any]:
        from .settings import make_method

        return {"method": make_method(self.method, _pairs(self.set, "--set"))}


@Parameter(name="*", group=TIES)
@dataclass(kw_only=True)
class Ties:
    """
    Attributes:
        tie: Use only this kind of tie; "together" says that the files were imaged at the same
            time, and keeps their beads. By default each pair of files is tied by the best kind
            that it has.
        fit: How far a file may be reshaped. By default, as little as the evidence allows.
        map: A bead slide's `NAME_drift.csv`, whose colour map is used. Give one for each file
            after the first, in order, or "none" for a file in the first one's colour.
        axes: DECODE's x and y against those of the other files.
    """

    tie: Literal["sites", "beads", "structure", "together"] | None = None
    fit: Literal["shift", "similarity", "affine"] | None = None
    map: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    axes: Axes | None = None

    def keywords(self) -> dict[str, Any]:
        maps = [None if name == "none" else name for name in self.map]
        return {"tie": self.tie, "fit": self.fit, "maps": maps, "axes": self.axes}


@Parameter(name="*", group=ESTIMATE)
@dataclass(kw_only=True)
class Estimate:
    """
    Attributes:
        model: How the sample may move. "similarity" adds rotation and scale, "affine" shear and
            tilt, and "field" bending. By default, the simplest that the data allow.
        zero: Where the trace is zero: at the first or last frame, or in the mean.
        exclude: Estimate without the rectangle XMIN,YMIN,XMAX,YMAX in nm; may be repeated.
        exclude_beads: Estimate from the molecules alone.
        where: Estimate from the rows that pass this SQL condition on the file's columns, as in
            'sigma < 200 AND frame > 100'. All rows are corrected.
    """

    model: Literal["auto", "rigid", "similarity", "affine", "field"] = "auto"
    zero: str = "first"
    exclude: Annotated[list[str], Parameter(show_default=False, allow_leading_hyphen=True)] = field(
        default_factory=list
    )
    exclude_beads: bool = False
    where: str | None = None

    def keywords(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "zero": self.zero,
            "exclude": [
                _lengths(text, "--exclude", "XMIN,YMIN,XMAX,YMAX") for text in self.exclude
            ],
            "exclude_beads": self.exclude_beads,
            "where": self.where,
        }


@Parameter(name="*", group=READING)
@dataclass(kw_only=True)
class Reading:
    """
    Attributes:
        pixel_size: The camera pixel in nm, for positions that are stored in pixels. Of several
            files, only those that state none get it.
        columns: A table's columns, as in frame=t,x=X0,y=Y0, by name or by number from 1. The
            other roles are time, z, precision, precision_z, channel, blink and acquisition.
        unit: nm, um or px, for lengths whose unit the file does not give.
        z_unit: The same for z.
        time_unit: s, ms, us, ns, min or h, for a column of times that states no unit.
        join_runs: Where the frame counter restarts, take the runs as one movie, in file order.
        keep_runs: Where the frame counter or the clock restarts, take its values as they are.
    """

    pixel_size: float | None = None
    columns: Annotated[list[str], Parameter(show_default=False)] = field(default_factory=list)
    unit: str | None = None
    z_unit: str | None = None
    time_unit: str | None = None
    join_runs: bool = False
    keep_runs: bool = False

    def keywords(self) -> dict[str, Any]:
        items = [item for text in self.columns for item in text.split(",")]
        return vars(self) | {"columns": _pairs(items, "--columns")}


@Parameter(name="*", group=WORKERS)
@dataclass(kw_only=True)
class Workers:
    """
    Attributes:
        processes: Files to work on at a time. By default, one a core.
        threads: Threads for each file. By default the processes share the cores.
        scheduler: The address of a Dask scheduler whose workers see the same files.
    """

    processes: int | None = None
    threads: int | None = None
    scheduler: str | None = None


def _pairs(items: list[str], option: str) -> dict[str, str]:
    pairs = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise InputError(f"{option} takes NAME=VALUE, not {item!r}")
        if name in pairs:
            raise InputError(f"{option} gives {name} twice")
        pairs[name] = value
    return pairs


def _lengths(text: str, option: str, form: str) -> list[float]:
    """As many numbers as `form` has names."""
    with suppress(ValueError):
        values = list(map(float, text.split(",")))
        if len(values) == len(form.split(",")):
            return values
    raise InputError(f"{option} takes {form} in nm, not {text!r}")
