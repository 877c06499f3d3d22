"""The entries in Render's Plugins menu."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from PyQt6 import QtWidgets

from ...errors import InputError
from .. import rich_text
from ..job import run_behind_dialog
from .channels import Channel, examine
from .dialogs import ResultDialog, tell
from .history import History


def add_actions(window: Any) -> None:
    """Render calls this again whenever it rebuilds its menus."""
    History.of(window)
    for text, act in (
        ("undrift: correct one channel...", _correct_one),
        ("undrift: correct all channels, in register", _correct_all),
    ):
        window.plugin_menu.addAction(text).triggered.connect(lambda _, act=act: act(window))


def _correct_one(window: Any) -> None:
    index = window.view.get_channel("undrift")
    if index is not None:
        _correct(window, [index])


def _correct_all(window: Any) -> None:
    if window.view.locs:
        _correct(window, range(len(window.view.locs)))


def _correct(window: Any, indices: Iterable[int]) -> None:
    channels = [Channel.of(window.view, index) for index in indices]
    try:
        found = run_behind_dialog(partial(examine, channels), QtWidgets, window)
    except CancelledError:
        return
    except InputError as error:
        tell(window, [str(error)])
        return
    html = ""
    for channel, drift, table in zip(channels, found.drifts, found.tables, strict=True):
        if table is None:
            notes = ["The channel was left as it is."]
        else:
            notes = ["It was corrected.", *History.of(window).apply(channel, drift, table)]
        html += rich_text.verdict(channel.path.name, drift) + rich_text.paragraphs(
            [" ".join(notes)]
        )
    first, kind = channels[0].path, "drift" if len(channels) == 1 else "alignment"
    ResultDialog(window, html, found.report, first.with_name(f"{first.stem}_{kind}.png")).show()
