"""Other programs' drift corrections, each behind one function.

To add your own to `python -m bench peers`, write one more function like those below. It takes
the localizations and a time window in frames, and returns the drift in nm of every frame from 0,
as (frames, 2 or 3), or a `Drift`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from undrift import Deformation, Drift, Localizations

CAMERA_PIXEL = 130.0  # nm; Picasso's defaults are stated for this size

Estimate = np.ndarray | Drift
Estimator = Callable[[Localizations, Any], Estimate]


@dataclass(frozen=True)
class Rival:
    """`windows` starts with the default; `package` is the name that pip knows it by."""

    name: str
    estimate: Estimator
    package: str | None
    windows: Sequence[int | None]

    @property
    def version(self) -> str | None:
        """None if it is not installed."""
        try:
            return f"{self.package} {metadata.version(self.package)}" if self.package else "local"
        except metadata.PackageNotFoundError:
            return None


RIVALS: dict[str, Rival] = {}


def rival(
    name: str, package: str | None = None, windows: Sequence[int | None] = (None,)
) -> Callable[[Estimator], Estimator]:
    def register(estimate: Estimator) -> Estimator:
        RIVALS[name] = Rival(name, estimate, package, windows)
        return estimate

    return register


def picasso_table(locs: Localizations) -> tuple[Any, list[dict[str, float]]]:
    """The rows and the metadata as Picasso holds them: x and y in pixels, z in nm."""
    import pandas

    lateral = (locs.position[:, :2] / CAMERA_PIXEL).astype(np.float32)
    precision = (_lateral_precision(locs) / CAMERA_PIXEL).astype(np.float32)
    table = pandas.DataFrame({"frame": locs.frame.astype(np.uint32)})
    table = table.assign(x=lateral[:, 0], y=lateral[:, 1], lpx=precision, lpy=precision)
    if locs.position.shape[1] == 3:
        table["z"] = locs.position[:, 2].astype(np.float32)
    # Rounded up like a camera's. In a field of an odd number of pixels, AIM finds no drift in z.
    width, height = (16 * (int(side) // 16 + 1) for side in lateral.max(axis=0))
    info = {"Width": width, "Height": height, "Frames": locs.frame_count, "Pixelsize": CAMERA_PIXEL}
    return table, [info]


def picasso_nm(drift: Any) -> np.ndarray:
    return drift.to_numpy(float) * [CAMERA_PIXEL, CAMERA_PIXEL, 1][: drift.shape[1]]


@rival("AIM", "picassosr", windows=(100, 25, 50, 200, 400, 800, 1500))
def aim(locs: Localizations, window: int) -> np.ndarray:
    from picasso.aim import aim

    return picasso_nm(aim(*picasso_table(locs), segmentation=window)[2])


@rival("RCC", "picassosr", windows=(1000, 1500, 500, 250, 125))
def rcc(locs: Localizations, window: int) -> np.ndarray:
    from picasso.postprocess import undrift

    def ignore(step: int) -> None:
        """Without a callback, Picasso prints its progress."""

    return picasso_nm(undrift(*picasso_table(locs), window, False, ignore, ignore)[0])


# COMET has no default window. This one, and the final width of the kernel, are its README's.
@rival("COMET", "comet-smlm", windows=(60, 300))
def comet(locs: Localizations, window: int) -> np.ndarray:
    from comet import comet_run_kd

    dims = locs.position.shape[1]
    rows = np.zeros((len(locs), 4))
    rows[:, :dims], rows[:, 3] = locs.position, locs.frame
    drift = comet_run_kd(rows, segmentation_mode=2, segmentation_var=window, target_sigma_nm=10)
    return drift[:, :dims]


# The window is the distance between the knots of SMAPpy's spline.
@rival("SMAPpy", "smappy-smlm", windows=(2000, 4000, 1000, 500, 250, 100))
def smappy(locs: Localizations, window: int) -> np.ndarray:
    return _smappy_drift(locs, window, "shift").drift[:, : locs.position.shape[1]]


def smappy_told(transformation: str, locs: Localizations, window: int) -> Drift:
    """With one of its transformations in x and y: corrected = c + A (raw - c) - drift."""
    found = _smappy_drift(locs, window, transformation)
    frames = np.arange(len(found.drift))
    values = found.drift[:, : locs.position.shape[1]]
    if found.matrix is None:
        return Drift(frames, values)
    coefficients = np.zeros((len(frames), 3, 3))
    coefficients[:, 1:] = (np.eye(3) - found.matrix).swapaxes(1, 2)[:, :2]
    no_means = np.zeros((4, len(frames)))
    deformation = Deformation("affine", found.centre_nm[:2], 1, 0, frames, coefficients, *no_means)
    return Drift(frames, values, deformation=deformation)


def _smappy_drift(locs: Localizations, window: int, transformation: str) -> Any:
    from smappy.drift import DriftSettings, estimate_drift
    from smappy.locs import Localizations as Table

    columns = dict(zip(("x_nm", "y_nm", "z_nm"), locs.position.T.copy(), strict=False))
    table = Table({**columns, "frame": locs.frame.copy(), "xy_err_nm": _lateral_precision(locs)})
    settings = DriftSettings(spline_knot_frames=window, transformation=transformation)
    return estimate_drift(table, settings)


def _lateral_precision(locs: Localizations) -> np.ndarray:
    return locs.precision.reshape(len(locs), -1)[:, 0].copy()
