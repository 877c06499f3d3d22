# The contracts are in cpp/include/undrift/align.hpp.
import enum
from collections.abc import Sequence

from . import Drift, LinearMap, Options, Table, Tie, TieKind

class ColourMap:
    linear: LinearMap
    shift: list[float]
    stderr: list[float]
    def __init__(
        self, linear: LinearMap, shift: Sequence[float], stderr: Sequence[float], /
    ) -> None: ...

class Acquisition:
    first_time: float | None
    last_time: float | None
    def __init__(
        self,
        table: Table,
        name: str,
        first_frame: int | None,
        last_frame: int | None,
        map: ColourMap | None,
        /,
    ) -> None: ...

class MapKind(enum.Enum):
    shift = ...
    similarity = ...
    affine = ...

class Aligned:
    drifts: list[Drift]
    ties: list[Tie]
    maps: list[ColourMap]

def align(
    files: Sequence[Acquisition], tie: TieKind | None, map: MapKind | None, options: Options, /
) -> Aligned: ...
