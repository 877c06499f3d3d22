"""undrift's plugin for Picasso Render."""

# `undrift install-picasso-plugin` copies this file. Every Picasso command imports it, in every
# installation of Picasso, so it loads undrift only for Render and does without it.

from typing import Any


class Plugin:
    name = "render"

    def __init__(self, window: Any) -> None:
        self.window = window

    def execute(self) -> None:
        try:
            from undrift.viewers.picasso.menu import add_actions
        except ImportError as error:
            text = f"undrift cannot be loaded by this Picasso's Python: {error}"
            self.window.plugin_menu.addAction(text).setEnabled(False)
        else:
            add_actions(self.window)
