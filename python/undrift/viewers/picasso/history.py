"""A correction among Render's own: in its drift files, its metadata and its "Undo drift"."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas
from PyQt6 import QtWidgets

from ...correction.table import _step
from ...drift import Drift
from ...errors import InputError, os_errors
from ..job import run_behind_dialog
from .channels import Channel
from .dialogs import tell


@dataclass(frozen=True, eq=False)
class _Change:
    """A trace, its step in the metadata, and whether it was applied or taken back."""

    drift: Drift
    step: dict[str, Any]
    applied: bool = True


class History:
    """Render undoes a drift by subtracting its translation, which would leave a deformation in
    the rows and our step in the metadata. So this stands in for its undo where the last drift of a
    channel is ours. As in Render, a second undo brings the correction back.
    """

    def __init__(self, window: Any) -> None:
        self._window, self._view = window, window.view
        # With each, the table that Render keeps as that channel's last drift.
        self._changes: list[tuple[pandas.DataFrame, _Change]] = []
        self._own_undo: Callable[[int], None] = self._view._undo_drift
        self._own_close: Callable[..., None] = window.dataset_dialog._close_one_channel
        self._view._undo_drift = self._undo
        window.dataset_dialog._close_one_channel = self._close

    @classmethod
    def of(cls, window: Any) -> History:
        """It outlives a reload of the plugins, and goes with the view when all files are closed."""
        if not hasattr(window.view, "undrift_history"):
            window.view.undrift_history = cls(window)
        history: History = window.view.undrift_history
        return history

    def apply(self, channel: Channel, drift: Drift, table: pandas.DataFrame) -> list[str]:
        """`table` is the corrected one. Returns sentences that the user should see."""
        step, notes = _step(drift), []
        stamp = time.strftime("%y%m%d_%H%M%S")  # as in the names of Render's own drift files
        whole = channel.path.with_name(f"{channel.path.stem}_{stamp}_drift.csv")
        try:
            drift.save(whole)
            step["Drift file"] = str(whole)
            notes.append(f"The whole result is in {whole.name}.")
        except InputError as error:
            notes.append(f"The trace was not saved: {error}.")
        if drift.deformation or drift.map:
            beyond = f"a deformation ({drift.model})" if drift.deformation else "a colour map"
            notes.append(f"It includes {beyond}, which Picasso's own drift file cannot hold.")
        notes += self._put(channel, table, _Change(drift, step))
        if count := Channel.of(self._view, channel.index).count_outside():
            notes.append(
                f"{count:,} of the localizations now lie outside Width and Height. Undo brings "
                "them back, but Picasso leaves them out when it saves."
            )
        return notes

    def _put(self, channel: Channel, table: pandas.DataFrame, change: _Change) -> list[str]:
        view, index, notes = self._view, channel.index, []
        info = [step for step in channel.info if step != change.step]
        view.locs[index] = table
        view.infos[index] = [*info, change.step] if change.applied else info
        try:
            with os_errors(f"write to {channel.path.parent}"):
                sign = 1 if change.applied else -1
                view.add_drift(index, sign * channel.translation(change.drift))
                if change.applied and (change.drift.deformation or change.drift.map):
                    self._mark_partial(index)
        except InputError as error:
            view._driftfiles[index] = None
            notes.append(f"Picasso's drift file was not saved: {error}.")
        self._changes.append((view.currentdrift[index], change))
        self._changes = [
            pair for pair in self._changes if any(pair[0] is last for last in view.currentdrift)
        ]
        view.update_scene(resample_locs=True)
        return notes

    def _mark_partial(self, index: int) -> None:
        """By its name, so that nobody later takes Picasso's file for the whole correction."""
        path = Path(self._view._driftfiles[index])
        name = f"{path.name.removesuffix('drift.txt')}translation_only_drift.txt"
        self._view._driftfiles[index] = str(path.replace(path.with_name(name)))

    def _undo(self, index: int) -> None:
        last = self._view.currentdrift[index]
        change = next((change for kept, change in self._changes if kept is last), None)
        if change is None:
            self._own_undo(index)
            return
        channel = Channel.of(self._view, index)
        move = channel.uncorrected if change.applied else channel.corrected
        try:
            table = run_behind_dialog(lambda _: move(change.drift), QtWidgets, self._window)
            notes = self._put(channel, table, replace(change, applied=not change.applied))
        except CancelledError:
            return
        except InputError as error:
            notes = [str(error)]
        if notes:
            tell(self._window, notes)

    def _close(self, index: int, *others: Any, **options: Any) -> None:
        """Render 0.11.3 keeps a closed channel's drift, which the next channel would inherit."""
        view = self._view
        self._own_close(index, *others, **options)
        for drifts in view._drift, view._driftfiles, view.currentdrift:
            if len(drifts) > len(view.locs):
                del drifts[index]
