"""These tests drive real windows, so they need Picasso, napari and a display: see .ci/viewers."""

import os
import sys
import tempfile

import pytest

# Both programs keep their settings and plugins in the home folder.
_HOME = tempfile.TemporaryDirectory()
for name in "HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME":
    os.environ[name] = _HOME.name


@pytest.fixture(autouse=True)
def no_error_in_a_slot(monkeypatch):
    """Qt hands these to the hook, and not to whoever pressed the button."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))
    yield
    if errors:
        raise errors[0]
