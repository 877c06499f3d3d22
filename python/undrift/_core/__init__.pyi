import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import align as align
from . import basdi as basdi
from . import correlation as correlation
from . import fiducials as fiducials
from . import tracker as tracker

MARGIN_FRAMES: int
MAX_ROWS: int
MAX_FRAMES: int

class Table:
    def __init__(
        self,
        frame: NDArray[Any] | None,
        position: NDArray[Any],
        precision: NDArray[Any] | None,
        channel: NDArray[Any] | None,
        time: NDArray[Any] | None,
        blink: NDArray[Any] | None,
        /,
    ) -> None: ...

class Zero(enum.Enum):
    first = ...
    mean = ...
    last = ...

class Model(enum.Enum):
    rigid = ...
    similarity = ...
    affine = ...
    field = ...

class Region:
    low: list[float]
    high: list[float]

class Summary:
    value: float
    stderr: float

class Deformation:
    def __init__(
        self,
        model: Model,
        centre: Sequence[float],
        scale: float,
        grid: int,
        frames: Sequence[float],
        coefficients: NDArray[np.float64],
        /,
    ) -> None: ...
    model: Model
    centre: list[float]
    scale: float
    grid: int
    frames: list[float]
    coefficients: NDArray[np.float64]
    rotation: list[Summary]
    expansion: list[Summary]

class Options:
    model: Model | None
    first_time: float | None
    last_time: float | None
    def __init__(
        self,
        threads: int,
        zero: Zero,
        first_frame: int | None,
        last_frame: int | None,
        exclude: Sequence[Sequence[float]],
        exclude_beads: bool,
        progress: Callable[[str, float], object] | None,
        /,
    ) -> None: ...

class SpotKind(enum.Enum):
    bead = ...
    loose_bead = ...
    hot_pixel = ...

class Spot:
    kind: SpotKind
    position: list[float]
    count: int
    used: bool

class CameraMarkKind(enum.Enum):
    noisy_pixels = ...
    false_fits = ...
    pixel_locking = ...
    rim = ...

class CameraMark:
    kind: CameraMarkKind
    share: float
    pitch: float
    places: list[list[float]]

class Jump:
    frame: int
    size: list[float]
    time: float | None

class LeftOut:
    bad_position: int
    bad_precision: int
    excluded: int
    spots: int
    edge: int
    travelling: int

class LinearMap:
    matrix: list[list[float]]
    centre: list[float]
    def __init__(self, matrix: Sequence[Sequence[float]], centre: Sequence[float], /) -> None: ...

class TieKind(enum.Enum):
    sites = ...
    beads = ...
    structure = ...
    together = ...

class Tie:
    kind: TieKind
    between: list[int]
    shift: list[float]
    stderr: list[float]
    residual: list[float]
    evidence: float
    count: int
    ties_z: bool
    used: bool

class Drift:
    def __init__(
        self,
        first_frame: int | None,
        values: NDArray[np.float64],
        times: NDArray[np.float64] | None,
        jumps: Sequence[int],
        map: LinearMap | None,
        deformation: Deformation | None,
        /,
    ) -> None: ...
    def apply(self, table: Table, /) -> NDArray[np.float64]: ...
    def frame_at(self, seconds: NDArray[Any], /) -> NDArray[np.float64]: ...
    has_frames: bool
    times: NDArray[np.float64]
    dims: int
    first_frame: int
    values: NDArray[np.float64]
    stderr: NDArray[np.float64]
    verdict: str
    reasons: list[str]
    jumps: list[Jump]
    spots: list[Spot]
    left_out: LeftOut
    precision: list[float]
    rms_stderr: list[float]
    blind_z: bool
    camera_marks: list[CameraMark]
    deformation: Deformation
    unremoved_motion: list[float]
    loose_regions: list[Region]
    channel_ties: list[Tie]
    map: LinearMap

def estimate(table: Table, options: Options, /) -> Drift: ...
def print_rows(rows: NDArray[np.float64], whole: int, /) -> str: ...
def splice(
    data: bytes,
    outline: bytes,
    marks: tuple[str, str, str],
    columns: Sequence[tuple[int, int, NDArray[np.float64], int]],
    is_row: NDArray[np.bool_] | None,
    keep: NDArray[np.bool_] | None,
    /,
) -> tuple[bytes, bool]: ...
