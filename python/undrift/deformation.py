"""The part of a sample's motion that is not a translation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .localizations import Localizations, numbers

MODELS = tuple(_core.Model.__members__)
SUMMARIES = ("rotation", "rotation_stderr", "expansion", "expansion_stderr")


class Region(NamedTuple):
    """A rectangle of the raw field in nm, as `exclude` takes it."""

    x_min: float
    y_min: float
    x_max: float
    y_max: float


@dataclass(frozen=True, eq=False, repr=False)
class Deformation:
    """How far each place has moved beyond the translation, in nm.

    It is 0 at `centre`, and 0 in the mean over the localizations' times, so the corrected sample
    has its mean shape.

    With (u, v) = (raw position − `centre`) / `scale`, the displacement is a sum of shapes: 1, u, v,
    and `grid` × `grid` cubic B-splines with u running fastest. Their knots divide −1 to 1 in
    `grid` − 3 equal parts, and they are held level beyond.

    Attributes:
        model: "similarity", "affine" or "field".
        frames: (k,) ascending. All that follows is linear between them, and held beyond.
        coefficients: (k, 3 + grid², 3) of each shape, for x, y and z.
        rotation, rotation_stderr: (k,) the mean over the field, in degrees from x towards y.
        expansion, expansion_stderr: (k,) the mean relative change of length.
    """

    model: str
    centre: tuple[float, ...]
    scale: float
    grid: int
    frames: NDArray[np.float64]
    coefficients: NDArray[np.float64]
    rotation: NDArray[np.float64]
    rotation_stderr: NDArray[np.float64]
    expansion: NDArray[np.float64]
    expansion_stderr: NDArray[np.float64]

    def __post_init__(self) -> None:
        if self.model not in MODELS[1:]:
            raise InputError(
                f"a deformation's model is {self.model!r}; choose from {', '.join(MODELS[1:])}"
            )
        if not (isinstance(self.grid, int | np.integer) and 0 <= self.grid < 2**15):
            raise InputError(f"a deformation's grid is {self.grid!r}; it must be a count")
        count, grid = np.size(self.frames), int(self.grid)
        shapes = {"centre": (2,), "scale": (), "coefficients": (count, 3 + grid**2, 3)}
        for name, shape in (dict.fromkeys(("frames", *SUMMARIES), (count,)) | shapes).items():
            array = numbers(getattr(self, name), name).astype(np.float64)
            if array.shape != shape:
                raise InputError(
                    f"a deformation's {name} has shape {array.shape}; it must be {shape}"
                )
            array.flags.writeable = False
            vars(self)[name] = array
        centre = tuple(map(float, self.centre))
        vars(self).update(centre=centre, scale=float(self.scale), grid=grid)
        self._to_core()  # which checks the numbers

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is read-only too.
        return partial(type(self), **vars(self)), ()

    def __repr__(self) -> str:
        return f"<Deformation: {self.model}; frames {self.frames[0]:g} to {self.frames[-1]:g}>"

    def at(self, frames: ArrayLike, positions: ArrayLike) -> NDArray[np.float64]:
        """(n, d) the displacement of raw positions, (n, 2) or (n, 3), each in its own frame."""
        rows = Localizations(frames, positions)
        if not len(rows):
            return np.zeros(rows.position.shape)
        first, last = int(rows.frame.min()), int(rows.frame.max())
        if last - first >= _core.MAX_FRAMES:
            raise InputError(f"the frames span more than {_core.MAX_FRAMES:,}")
        still = np.zeros((last - first + 1, rows.position.shape[1]))
        straight = _core.Drift(first, still, None, (), None, self._to_core()).apply(rows._table())
        return np.asarray(rows.position - straight)

    def _columns(self, frames: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
        """The means over the field, in each of those frames."""
        return {
            column: np.interp(frames, self.frames, getattr(self, name))
            for name in SUMMARIES
            for column in [f"{name}_deg" if name.startswith("rotation") else name]
        }

    @classmethod
    def _from_core(cls, core: _core.Deformation) -> Self | None:
        """None for a rigid sample."""
        if core.model == _core.Model.rigid:
            return None
        frames = np.array(core.frames)
        rotation, expansion = (
            np.array([(mean.value, mean.stderr) for mean in means]).T
            for means in (core.rotation, core.expansion)
        )
        coefficients = core.coefficients.reshape(len(frames), -1, 3)
        shapes = core.model.name, tuple(core.centre), core.scale, core.grid
        return cls(*shapes, frames, coefficients, *np.degrees(rotation), *expansion)

    def _to_core(self) -> _core.Deformation:
        shapes = _core.Model[self.model], self.centre, self.scale, self.grid
        return _core.Deformation(*shapes, self.frames.tolist(), self.coefficients.reshape(-1, 3))

    def _shifted(self, shift: int) -> Self:
        """That many frames later."""
        return replace(self, frames=self.frames + shift) if shift else self

    def _with_xy_swapped(self) -> Self:
        splines = 3 + np.arange(self.grid**2).reshape(self.grid, self.grid).T.ravel()
        coefficients = self.coefficients[:, [0, 2, 1, *splines]][..., [1, 0, 2]]
        return replace(
            self, centre=self.centre[::-1], coefficients=coefficients, rotation=-self.rotation
        )


def core_deformation(deformation: Deformation | None) -> _core.Deformation | None:
    return None if deformation is None else deformation._to_core()
