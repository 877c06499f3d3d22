"""The unit of a table in memory, which has no metadata to state it.

Lengths are nm and times seconds, unless the columns' names say otherwise. Where there is a sign
that lengths are not, the user is asked.
"""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..formats import ReadOptions
from ..formats.dialects import PLAIN, dialect_of
from ..formats.layout import AXES, Dialect, Header, Layout
from ..localizations import Localizations

_PLAIN = replace(
    PLAIN,
    roles={
        **PLAIN.roles,
        **{axis: [axis, f"{axis}_nm", f"position_{axis}"] for axis in AXES},
        "precision": [*PLAIN.roles["precision"], "precision"],
        "precision_z": [*PLAIN.roles["precision_z"], "precision_z"],
    },
)
_PICASSO_COLUMNS = ("lpx", "lpy", "net_gradient", "sx", "sy")
_OTHER_UNIT = re.compile(r"px|pix|[uμ]m\Z|micro")

_WIDEST_CAMERA = 5000  # pixels
_SAMPLE_ROWS = 1000
_FEWEST_REPEATS = 50
_REPEAT_NM = 0.5  # No camera localizes one molecule twice within this, time after time.
_REPEAT_SHARE = 0.2


def find_layout(header: Header, options: ReadOptions) -> tuple[Layout, bool]:
    """The roles and units of the columns, and whether nm was assumed."""
    known = dialect_of(header, options)
    dialect: Dialect = replace(
        _PLAIN if known in (None, PLAIN) else known,
        time_unit="s",
        no_pixel_size="a table in memory does not state their size",
    )
    # The user may have converted a program's table, so a unit that is given wins.
    if options.unit:
        dialect = replace(dialect, unit=None)
    if options.z_unit:
        dialect = replace(dialect, z_unit=None)
    layout = dialect.bind(header, options)
    in_doubt = (
        dialect.name != PLAIN.name
        or options.pixel_size is not None
        or header.find(*_PICASSO_COLUMNS)
        or any(c.unit not in (None, "nm") or _OTHER_UNIT.search(c.key) for c in layout.position)
    )
    if in_doubt:
        return layout, False
    assumed = layout.position[0].unit is None and not layout.position[0].key.endswith("nm")
    return replace(dialect, unit="nm", z_unit="nm").bind(header, options), assumed


def check_nanometres(locs: Localizations) -> None:
    """Refuse a table whose molecules are found again too exactly for its unit to be nm."""
    count = min(len(locs), _SAMPLE_ROWS)
    # With a clock, each distinct time is a step.
    step = locs.frame if locs.time is None else np.unique(locs.time, return_inverse=True)[1]
    rows = np.argpartition(step, count - 1)[:count]  # the earliest, in whatever order
    rows = rows[np.isfinite(locs.position[rows, :2]).all(axis=1)]
    frame, (x, y) = step[rows].astype(np.int64), locs.position[rows, :2].T
    if not len(rows) or max(np.ptp(x), np.ptp(y)) > _WIDEST_CAMERA:
        return
    earlier, later = np.nonzero(frame[:, None] + 1 == frame)
    distance = np.hypot(x[later] - x[earlier], y[later] - y[earlier])
    repeats = len(np.unique(earlier[(distance > 0) & (distance < _REPEAT_NM)]))
    stated = np.zeros(1) if locs.precision is None else locs.precision[rows]
    stated_as_exact = np.mean((stated > 0) & (stated < _REPEAT_NM)) > 0.5
    if stated_as_exact or repeats >= max(_FEWEST_REPEATS, _REPEAT_SHARE * len(rows)):
        raise InputError(
            f"x and y state no unit, and as nm they would be precise to less than {_REPEAT_NM} nm; "
            'say what they are with unit="um", unit="px" and pixel_size=, or unit="nm"'
        )
