"""What a user can say about a file that the file does not say itself."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import InputError
from .units import SECONDS, check_pixel_size, known_time_unit, known_unit

ROLES = (
    "frame",
    "time",
    "x",
    "y",
    "z",
    "precision",
    "precision_z",
    "channel",
    "blink",
    "acquisition",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. The defaults suit every file that states its own units.

    Attributes:
        pixel_size: the camera pixel in nm. It takes the place of the file's own value, unless
            `stated_size_wins`, as it does where one option serves many files.
        columns: the column for any of `ROLES`, such as {"frame": "t", "x": "X0", "y": "Y0"},
            by its name or its number from 1.
        unit: "nm", "um", "px", ... for lengths whose unit neither header nor format gives.
        z_unit: the same for z. It defaults to `unit`, unless that is "px".
        time_unit: "s", "ms", "min", ... for a column of times that states none.
        join_runs: where the frame counter restarts, take the runs as one movie, in file order.
        keep_runs: where the frame counter or the clock restarts, take its values as they are.
    """

    pixel_size: float | None = None
    columns: Mapping[str, str | int] | None = field(default=None, hash=False)
    unit: str | None = None
    z_unit: str | None = None
    time_unit: str | None = None
    join_runs: bool = False
    keep_runs: bool = False
    stated_size_wins: bool = False

    def __post_init__(self) -> None:
        if self.pixel_size is not None:
            check_pixel_size(self.pixel_size)
        for unit in (self.unit, self.z_unit):
            if unit is not None and known_unit(unit) is None:
                raise InputError(f"the unit {unit!r} is unknown; choose from nm, um, mm, m, px")
        if self.time_unit is not None and known_time_unit(self.time_unit) is None:
            raise InputError(
                f"the time unit {self.time_unit!r} is unknown; choose from {', '.join(SECONDS)}"
            )
        if self.join_runs and self.keep_runs:
            raise InputError("choose one of --join-runs and --keep-runs")
        if self.columns is not None and not isinstance(self.columns, Mapping):
            raise InputError("columns must map roles to names, such as {'frame': 't'}")
        columns = dict(self.columns or {})
        for role in columns:
            if role not in ROLES:
                raise InputError(f"{role!r} is no role of a column; choose from {', '.join(ROLES)}")
        vars(self)["columns"] = {role: columns[role] for role in ROLES if role in columns} or None
