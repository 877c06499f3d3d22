"""Puts the plugin where Picasso looks for it."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path

from ...errors import InputError, os_errors
from ...whole_files import write_whole

_NAME = "undrift_render.py"


def install() -> Path:
    """Write the plugin's file and enable it. Returns its path."""
    try:
        from picasso import plugins
    except ImportError as error:
        raise InputError(
            f"the plugin needs Picasso 0.11.3 or later in the same Python as undrift ({error}); "
            "run `pip install --upgrade picassosr`"
        ) from None
    source = files(__package__).joinpath("plugin.py").read_bytes()
    with os_errors("install the plugin"):
        path = Path(plugins.plugin_path(_NAME))
        if path.exists() and not path.read_bytes().startswith(source.splitlines()[0]):
            raise InputError(f"{path} exists and is not undrift's plugin; move it away")
        write_whole(path, source)
        plugins.set_enabled(plugins.load_state(), _NAME, True)
    return path
