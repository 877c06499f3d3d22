"""Work on a thread of its own, so that a window stays alive.

Picasso and napari may use different Qt bindings, so this imports none and is handed the widgets.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from ..methods.base import Progress

Result = TypeVar("Result")

TICK_MS = 30


class Job(Generic[Result]):
    """Runs `work(progress)`. Once it is `cancelled`, its next report raises CancelledError."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.cancelled = False
        self._state = "starting", 0.0
        executor = ThreadPoolExecutor(1, "undrift")
        self.future = executor.submit(work, self._report)
        executor.shutdown(wait=False)

    def show(self, set_text: Callable[[str], object], bar: Any) -> None:
        """A stage that states no share gets Qt's busy bar."""
        stage, share = self._state
        stage = "cancelling" if self.cancelled else stage
        set_text(f"{stage[:1].upper()}{stage[1:]}…")
        bar.setMaximum(100 if share else 0)
        bar.setValue(min(int(100 * share), 99))  # A dialog closes at its maximum.

    def _report(self, stage: str, share: float) -> None:
        if self.cancelled:
            raise CancelledError
        self._state = stage, share


def run_behind_dialog(work: Callable[[Progress], Result], widgets: Any, parent: Any) -> Result:
    """The result of `work`, or CancelledError. `widgets` is the binding's QtWidgets."""
    dialog = widgets.QProgressDialog("", "Cancel", 0, 0, parent)
    dialog.setWindowTitle("undrift")
    dialog.setMinimumWidth(360)
    dialog.setAutoReset(False)
    dialog.setModal(True)
    dialog.show()
    job = Job(work)
    try:
        while dialog.isVisible() and not dialog.wasCanceled():
            if wait([job.future], TICK_MS / 1000).done:
                return job.future.result()
            job.show(dialog.setLabelText, dialog)
            widgets.QApplication.processEvents()
        raise CancelledError
    finally:
        job.cancelled = True
        dialog.reset()
        dialog.hide()
        dialog.deleteLater()
