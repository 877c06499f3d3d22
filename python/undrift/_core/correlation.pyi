import enum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import Drift, Options, Table

class Estimator(enum.Enum):
    model_free = ...
    first = ...
    pre = ...
    mixed = ...

class Design(enum.Enum):
    spline = ...
    polynomial = ...
    matrix = ...

class Settings:
    bin_size: float | None
    axial_bin_size: float | None
    segment_frames: int | None
    transform: bool
    max_localizations: int
    estimator: Estimator
    reference: int
    design: Design
    freedom: int | None
    robust: bool
    weighted: bool
    def use_matrix(self, matrix: ArrayLike, /) -> None: ...

class Result(Drift):
    segments: list[list[int]]
    near_jumps: list[list[int]]
    segment_values: NDArray[np.float64]
    shifts: NDArray[np.float64]
    residuals: NDArray[np.float64]
    standardized: NDArray[np.float64]
    outlier_share: float
    sigma: list[float]
    tau: list[float]
    bin_size: float
    axial_bin_size: float
    freedom: list[int]

def estimate(table: Table, method: Settings, options: Options, /) -> Result: ...
def combine(
    shifts: ArrayLike, edges: ArrayLike, weights: ArrayLike, method: Settings, /
) -> Result: ...
def correlogram(
    a: ArrayLike, b: ArrayLike, bin_size: float, reach: int, transform: bool, /
) -> NDArray[np.float64]: ...
def rise(a: Drift, b: Drift, /) -> list[float]: ...
