"""DECODE's emitter sets, as HDF5 or CSV. Their metadata gives the unit of x and y; z is in nm."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .layout import Dialect, Header, Layout
from .options import ReadOptions
from .table import Table
from .units import is_pixel_size, known_unit

if TYPE_CHECKING:
    import h5py

MARK = "data/frame_ix"
DIALECT = Dialect(
    name="DECODE",
    roles={
        "frame": ["frame_ix"],
        "x": ["x"],
        "y": ["y"],
        "z": ["z"],
        "precision": ["x_sig"],
        "precision_y": ["y_sig"],
        "precision_z": ["z_sig"],
    },
    transposed=True,
    z_unit="nm",
    frame_base=0,
)


def open_table(path: Path, file: h5py.File, options: ReadOptions) -> tuple[Table, Layout]:
    from .hdf5 import Arrays, Field, own_dataset

    fields = []
    for name, data in file["data"].items():
        shape = getattr(data, "shape", None)  # None for the columns that were not filled.
        if shape and name.startswith("xyz") and len(shape) == 2:
            axes = enumerate("xyz"[: shape[1]])
            fields += [Field(axis + name[3:], f"data/{name}", i) for i, axis in axes]
        elif shape:
            fields.append(Field(name, f"data/{name}", 0 if len(shape) == 2 else None))
    table = Arrays(path, file, fields, len(own_dataset(file, MARK)))
    dialect = _with_metadata(file["meta"].attrs if "meta" in file else {})
    return table, dialect.bind(Header(table.titles), options)


def text_dialect(preamble: bytes) -> Dialect:
    """The CSV has the metadata in a comment above the header, as JSON or as Python prints it."""
    match = re.search(rb"\{[^{}]*xy_unit[^{}]*\}", preamble)
    try:
        text = match[0].replace(b"'", b'"').replace(b"None", b"null") if match else b"{}"
        return _with_metadata(json.loads(text))
    except (ValueError, RecursionError):
        return DIALECT


def _with_metadata(meta: Mapping[str, Any]) -> Dialect:
    unit, sizes = meta.get("xy_unit"), np.ravel(meta.get("px_size", [])).tolist()
    return replace(
        DIALECT,
        unit=known_unit(unit.decode("ascii", "replace") if isinstance(unit, bytes) else unit),
        pixel_size=(sizes[0], sizes[-1]) if sizes and all(map(is_pixel_size, sizes)) else None,
    )
