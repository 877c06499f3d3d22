"""All-pairs correlation, after Geisler et al., Opt. Express 20, 7274 (2012)."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import InputError
from ..localizations import numbers
from ..trace import Trace
from .base import Method, Progress

Floats = NDArray[np.float64]

ESTIMATORS = {kind.name.replace("_", "-"): kind for kind in _core.correlation.Estimator}
DESIGNS = ("spline", "polynomial")
_DEFAULTS = _core.correlation.Settings()


@dataclass(frozen=True)
class Correlation(Method):
    """Cut the movie into segments, and correlate each with every other. None is chosen from data.

    Attributes:
        bin_size: of the images, in nm.
        axial_bin_size: the same along z.
        segment_frames: the length of the segments. Otherwise they hold equal numbers of rows.
        transform: correlate √(Z + ¼) in place of the counts Z.
        max_localizations: a longer table is thinned evenly to about this many rows.
        estimator: "model-free", "first", "pre" or "mixed".
        reference: the segment that "first" compares with, counted from 0.
        design: for "mixed": "spline", "polynomial", or a matrix with a row for every frame.
        freedom: the spline's degrees of freedom or the polynomial's degree.
        robust: down-weight pairs that disagree with the others.
        weighted: weight segments by the information that they hold.
    """

    bin_size: float | None = None
    axial_bin_size: float | None = None
    segment_frames: int | None = None
    transform: bool = _DEFAULTS.transform
    max_localizations: int = _DEFAULTS.max_localizations
    estimator: str = "model-free"
    reference: int = _DEFAULTS.reference
    design: str | Floats = "spline"
    freedom: int | None = None
    robust: bool = _DEFAULTS.robust
    weighted: bool = _DEFAULTS.weighted

    def _run(self, table: _core.Table, options: _core.Options, progress: Progress | None) -> Trace:
        return self._wrap(_core.correlation.estimate(table, self._to_core(), options))

    def _to_core(self) -> _core.correlation.Settings:
        core = _core.correlation.Settings()
        for name, value in vars(self).items():
            if name not in ("estimator", "design"):
                try:
                    setattr(core, name, value)
                except TypeError:
                    kind = next(field.type for field in fields(self) if field.name == name)
                    raise InputError(f"{name} is {value!r}; it must be a valid {kind}") from None
        if self.estimator not in ESTIMATORS:
            raise InputError(
                f"estimator is {self.estimator!r}; choose from {', '.join(ESTIMATORS)}"
            )
        core.estimator = ESTIMATORS[self.estimator]
        if not isinstance(self.design, str):
            matrix = numbers(self.design, "design")
            if matrix.ndim not in (1, 2) or not matrix.size:
                raise InputError(f"design has shape {matrix.shape}; it must be (frames, columns)")
            core.use_matrix(matrix.reshape(len(matrix), -1))
        elif self.design in DESIGNS:
            core.design = _core.correlation.Design[self.design]
        else:
            raise InputError(f"design is {self.design!r}; give {', '.join(DESIGNS)} or a matrix")
        return core

    def _wrap(self, core: _core.correlation.Result) -> Trace:
        count, dims = len(core.segments), core.dims
        details = CorrelationDetails(
            segments=np.array(core.segments, np.int64).reshape(-1, 2),
            values=core.segment_values,
            shifts=core.shifts.reshape(count, count, dims),
            residuals=core.residuals.reshape(count, count, dims),
            standardized=core.standardized.reshape(count, count, dims),
            outlier_share=core.outlier_share,
            sigma=np.array(core.sigma[:dims]),
            tau=np.array(core.tau[:dims]),
            near_jumps=np.array(core.near_jumps, np.int64).reshape(-1, 2),
        )
        settings: dict[str, Any] = vars(self) | {
            "bin_size": core.bin_size or None,
            "axial_bin_size": core.axial_bin_size or None,
            "segments": count,
            "design": self.design if isinstance(self.design, str) else "matrix",
            "freedom": core.freedom[:dims] if any(core.freedom) else None,
        }
        return Trace._from_core(core, "correlation", settings, details)


@dataclass(frozen=True, eq=False)
class CorrelationDetails:
    """The measurements behind a trace, for n segments and d axes. Lengths are nm.

    Attributes:
        segments: (n, 2) the first and last frame of each.
        values: (n, d) the estimate for each; NaN for one that was bridged.
        shifts: (n, n, d) from the first index to the second; NaN where none was measured.
        residuals: (n, n, d) the shifts minus those of the model-free estimate.
        standardized: (n, n, d) the residuals over their expected standard deviation.
        outlier_share: of the pairs, those with no peak or one far from where the others put it.
        sigma: (d,) the standard deviation of a pair's own error.
        tau: (d,) that of a whole segment's apparent shift.
        near_jumps: (j, 2) for each jump, the first and last frame that may lie on its wrong side.
    """

    segments: NDArray[np.int64]
    values: Floats
    shifts: Floats
    residuals: Floats
    standardized: Floats
    outlier_share: float
    sigma: Floats
    tau: Floats
    near_jumps: NDArray[np.int64]

    def qq(self) -> tuple[Floats, Floats]:
        """The q-q plot: normal quantiles (m,), and the sorted standardized residuals (m, d)."""
        from statistics import NormalDist

        pairs = self.standardized[np.triu_indices(len(self.segments), 1)]
        pairs = np.sort(pairs[np.isfinite(pairs).all(axis=1)], axis=0)
        shares = (np.arange(len(pairs)) + 0.5) / max(1, len(pairs))
        return np.fromiter(map(NormalDist().inv_cdf, shares), np.float64), pairs
