"""Picasso: an HDF5 table in camera pixels, with its metadata in a YAML file or embedded."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .layout import Dialect, Header, Layout
from .options import ReadOptions
from .table import Block, Mask, Move, Table
from .units import is_pixel_size

if TYPE_CHECKING:
    import h5py

    from .hdf5 import Arrays, Records

MARK = "locs"
TRACE_KEY = "Drift trace digest"
DIALECT = Dialect(
    name="Picasso",
    roles={
        "frame": ["frame"],
        "x": ["x"],
        "y": ["y"],
        "z": ["z"],
        "precision": ["lpx"],
        "precision_y": ["lpy"],
        "precision_z": ["lpz"],
        "group": ["group"],
    },
    marks=["lpx", "lpy"],
    unit="px",
    z_unit="nm",
    frame_base=0,
)

_KEYS = ("Width", "Height", "Frames", "Pixelsize")
_DEEPEST_YAML = 100
_DRIFT_STEP = re.compile(r"Picasso.* (Undrift|AIM)\b")


def open_table(path: Path, file: h5py.File, options: ReadOptions) -> tuple[Table, Layout]:
    stored = _stored_table(path, file)
    side = path.with_suffix(".yaml")
    has_side = side.is_file() and side != path
    # As in Picasso, the YAML wins, and so does the last step that gives a value.
    if has_side:
        pairs = _yaml_pairs(side)
    else:
        pairs = [pair for step in _embedded_steps(file) for pair in step.items()]
    stated = {key: _number(value) for key, value in pairs if key in _KEYS and _number(value) != 0}
    size, frames = stated.get("Pixelsize", math.nan), stated.get("Frames", math.nan)
    dialect = replace(
        DIALECT,
        pixel_size=(size, size) if is_pixel_size(size) else None,
        frame_count=int(frames) if 0 < frames < math.inf else None,
        corrections=_corrections(pairs),
        no_pixel_size=(
            "the metadata has no usable Pixelsize"
            if has_side or stated
            else f"{side.name}, which states their size, is missing"
        ),
    )
    layout = dialect.bind(Header(stored.titles), options)
    limits = {
        layout.columns[axis].place: stated[key]
        for axis, key in (("x", "Width"), ("y", "Height"))
        if key in stated
    }
    return _PicassoTable(stored, (side,) if has_side else (), limits), layout


@dataclass(frozen=True)
class _WatchedMove(Move):
    """Marks the rows that land outside the camera's field."""

    limit: float
    outside: Mask

    def apply(self, values: NDArray[Any], rows: slice) -> NDArray[Any]:
        stored = super().apply(values, rows).astype(values.dtype)
        if not (stored.min() >= 0 and stored.max() < self.limit):
            self.outside[rows] |= (stored < 0) | (stored >= self.limit)
        return stored


class _PicassoTable(Table):
    def __init__(self, stored: Table, sides: tuple[Path, ...], limits: dict[int, float]) -> None:
        self.path, self.rows, self.side_files = stored.path, stored.rows, sides
        self._stored, self._limits = stored, limits

    def blocks(self, numbers: Collection[int], labels: Collection[int]) -> Iterator[Block]:
        return self._stored.blocks(numbers, labels)

    def write(self, target: Path, moves: Sequence[Move], keep: Mask | None) -> list[str]:
        outside = np.zeros(self.rows or 0, bool)
        watched = [
            _WatchedMove(**vars(move), limit=self._limits[move.target], outside=outside)
            if move.target in self._limits
            else move
            for move in moves
        ]
        notes = self._stored.write(target, watched, keep)
        if count := np.count_nonzero(outside if keep is None else outside & keep):
            notes.append(
                f"Picasso will drop {count:,} of the localizations on loading, as they lie outside "
                "its Width and Height. They are still in the file."
            )
        return notes

    def write_history(self, target: Path, step: Mapping[str, Any] | None) -> None:
        """Picasso appends a step both to the YAML and to the copy of it in the HDF5 file."""
        import yaml

        from .hdf5 import opened

        for side in self.side_files:
            text = side.read_bytes()
            if step:
                newline = "\r\n" if b"\r\n" in text else "\n"
                document = yaml.safe_dump(dict(step), explicit_start=True, line_break=newline)
                text += (newline * (not text.endswith(b"\n")) + document).encode()
            target.with_suffix(side.suffix).write_bytes(text)
        if step:
            with opened(target, "r+") as file, suppress(InputError):  # The YAML wins anyway.
                if steps := _embedded_steps(file):
                    del file["metadata"]
                    file["metadata"] = json.dumps([*steps, dict(step)])


def _stored_table(path: Path, file: h5py.File) -> Records | Arrays:
    """Picasso writes records, and also reads the fixed layout of pandas' `to_hdf`."""
    from .hdf5 import Arrays, Field, Records, own_dataset

    if f"{MARK}/table" in file:
        raise InputError("this is a pandas file in table format; open and save it in Picasso")
    if f"{MARK}/axis1" not in file:
        return Records(path, file, MARK)
    fields = [Field("index", f"{MARK}/axis1")]
    for name in file[MARK]:
        if name.endswith("_items") and len(items := own_dataset(file, f"{MARK}/{name}")) < 10_000:
            values = f"{MARK}/{name.removesuffix('items')}values"
            if own_dataset(file, values).shape[1:] != items.shape:
                raise InputError("this pandas table has columns of objects; save it from Picasso")
            fields += [Field(str(title, "utf-8"), values, i) for i, title in enumerate(items[()])]
    return Arrays(path, file, fields, len(own_dataset(file, fields[0].dataset)))


def _number(value: object) -> float:
    """0 for no value, NaN for one that is no number."""
    try:
        return 0.0 if value in (None, "", "null", "~") else float(str(value))
    except ValueError:
        return math.nan


def _corrections(pairs: Sequence[tuple[str, object]]) -> tuple[str, ...]:
    return tuple(
        str(value) if key == TRACE_KEY else "Picasso"
        for key, value in pairs
        if key == TRACE_KEY or (key == "Generated by" and _DRIFT_STEP.match(str(value)))
    )


def _embedded_steps(file: h5py.File) -> list[dict[str, object]]:
    data = file.get("metadata")
    if getattr(data, "shape", None) != ():
        return []
    try:
        return [dict(step.items()) for step in json.loads(data[()])]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("the embedded metadata is not a JSON list of steps") from None


def _yaml_pairs(path: Path) -> list[tuple[str, object]]:
    """The top-level entries of every document. No object is built, so Python tags are harmless."""
    import yaml

    pairs: list[tuple[str, object]] = []
    nodes: list[str] = []
    depth = 0
    try:
        for event in yaml.parse(
            path.read_text("utf-8", "replace"), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        ):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                nodes.append(getattr(event, "value", "an object"))
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST_YAML:
                raise yaml.YAMLError("it is nested too deeply")
            if isinstance(event, yaml.DocumentEndEvent):
                pairs += zip(nodes[::2], nodes[1::2], strict=False)
                nodes = []
    except yaml.YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
    return pairs
