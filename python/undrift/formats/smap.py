"""SMAP: its `_sml.mat` files in MATLAB's HDF5 form (v7.3), and its CSV export."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .layout import Dialect, Header, Layout
from .options import ReadOptions
from .table import Table
from .units import is_pixel_size

if TYPE_CHECKING:
    import h5py

MARK = "saveloc"
# As in SMAP's own correction, xpix and ypix keep the raw positions.
DIALECT = Dialect(
    name="SMAP",
    roles={
        "frame": ["frame"],
        "x": ["xnm"],
        "y": ["ynm"],
        "z": ["znm"],
        "precision": ["locprecnm"],
        "precision_z": ["locprecznm"],
        "channel": ["channel", "layer"],
        "group": ["layer"],
        "acquisition": ["filenumber"],
    },
    marks=["xnm"],
    unit="nm",
    z_unit="nm",
    frame_base=1,
)


def open_table(path: Path, file: h5py.File, options: ReadOptions) -> tuple[Table, Layout]:
    from .hdf5 import Arrays, Field, own_dataset, small_values

    frames = own_dataset(file, f"{MARK}/loc/frame")
    if frames.attrs.get("MATLAB_empty"):
        raise InputError("the file has no rows")
    fields = [
        Field(name, f"{MARK}/loc/{name}")
        for name, data in file[f"{MARK}/loc"].items()
        if getattr(data, "size", None) == frames.size and not data.attrs.get("MATLAB_empty")
    ]
    table = Arrays(path, file, fields, frames.size)
    sizes = [1000 * um for um in small_values(file, f"{MARK}/file/info/cam_pixelsize_um")]
    length = small_values(file, f"{MARK}/file/info/numberOfFrames")
    dialect = replace(
        DIALECT,
        pixel_size=(sizes[0], sizes[-1]) if sizes and all(map(is_pixel_size, sizes)) else None,
        frame_count=int(length[0]) if length and 0 < length[0] < math.inf else None,
    )
    return table, dialect.bind(Header(table.titles), options)
