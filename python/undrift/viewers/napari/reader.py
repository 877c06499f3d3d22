"""What napari calls when a file is dropped on it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari

from ...formats import recognize
from .movie import Movie

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[Any]] | None:
    return _read if all(map(recognize, _listed(path))) else None


def _read(path: Paths) -> list[Any]:
    viewer = napari.current_viewer()
    if viewer is None:  # a script with no window, and perhaps no Qt
        movies: list[Movie | None] = [Movie(one, {}, lambda *_: None) for one in _listed(path)]
    else:
        from .opening import open_movie

        dock, panel = viewer.window.add_plugin_dock_widget("undrift")
        dock.show()
        movies = [open_movie(one, panel.window()) for one in _listed(path)]
    # napari takes an empty list for a failure.
    return [movie.layer("before", movie.before) for movie in movies if movie] or [(None,)]


def _listed(path: Paths) -> list[Path]:
    return list(map(Path, path if isinstance(path, list) else [path]))
