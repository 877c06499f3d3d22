"""Localization files: recognized by content, read in nm, and written back in their own format.

Importing this package loads no numerical library.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .options import ROLES, ReadOptions

if TYPE_CHECKING:
    from .source import Source

__all__ = ["ROLES", "ReadOptions", "open_source", "recognize"]


def open_source(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Source:
    """Read a file in order to write it back with other positions."""
    from .detection import opening
    from .source import Source

    options = options or ReadOptions()
    with opening(Path(path), options) as (table, layout):
        return Source(table, layout, options)


def recognize(path: str | os.PathLike[str], options: ReadOptions | None = None) -> bool:
    """Whether a file is meant to hold localizations, from a look at its first bytes.

    A damaged file, or one that needs an option, counts, so that a folder run reports it.
    """
    from .detection import identify
    from .table import NotLocalizations

    try:
        identify(Path(path), options or ReadOptions())
    except NotLocalizations:
        return False
    except (InputError, OSError):
        pass
    return True
