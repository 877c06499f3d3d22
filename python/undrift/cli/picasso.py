"""The command that installs the Picasso plugin. Its docstring is the help text."""

from . import display


def install_picasso_plugin() -> None:
    """Add undrift to the Plugins menu of Picasso Render."""
    from ..viewers.picasso.install import install

    display.say(f"Wrote and enabled {install()}")
    display.say("Start `picasso render`, open a file, and see the Plugins menu.")
