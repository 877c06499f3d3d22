"""Opens a file behind a progress dialog, and asks for what the file does not say."""

from __future__ import annotations

from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

from qtpy import QtWidgets

from ...cli.options import Reading
from ...errors import InputError
from ...formats.units import NANOMETRES, SECONDS
from ..job import run_behind_dialog
from ..rich_text import paragraphs
from .movie import Movie

_ASKING = ("--pixel-size", "--unit", "--z-unit", "--time-unit", "--columns", "--join-runs")
_UNITS = ("", "px", *NANOMETRES)
_RUNS = {
    "": {},
    "one after another (--join-runs)": {"join_runs": True},
    "parts of one movie (--keep-runs)": {"keep_runs": True},
}


def open_movie(path: Path, parent: Any) -> Movie | None:
    """None if the user gives up."""
    form: OptionsForm | None = None
    while True:
        try:
            options = form.options() if form else {}
            return run_behind_dialog(partial(Movie, path, options), QtWidgets, parent)
        except CancelledError:
            return None
        except InputError as error:
            if form is None and not any(option in str(error) for option in _ASKING):
                raise
            form = form or OptionsForm(parent)
            form.message.setText(paragraphs([str(error)]))
            if not form.exec():
                return None


class OptionsForm(QtWidgets.QDialog):
    """The command's options for reading, under the message that asks for one."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.setWindowTitle("undrift")
        self.setMinimumWidth(480)
        self.message = QtWidgets.QLabel(wordWrap=True)
        self.pixel_size = QtWidgets.QDoubleSpinBox(maximum=1e5, decimals=3, specialValueText=" ")
        self.unit, self.z_unit, self.time_unit, self.runs = (
            QtWidgets.QComboBox() for _ in range(4)
        )
        self.unit.addItems(_UNITS)
        self.z_unit.addItems(_UNITS)
        self.time_unit.addItems(["", *SECONDS])
        self.runs.addItems(list(_RUNS))
        self.columns = QtWidgets.QLineEdit(placeholderText="frame=t,x=X0,y=Y0")
        box = QtWidgets.QDialogButtonBox
        buttons = box(box.StandardButton.Ok | box.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)

        layout = QtWidgets.QFormLayout(self)
        layout.addRow(self.message)
        layout.addRow("Pixel size (nm)", self.pixel_size)
        layout.addRow("Unit", self.unit)
        layout.addRow("Unit of z", self.z_unit)
        layout.addRow("Unit of time", self.time_unit)
        layout.addRow("Columns", self.columns)
        layout.addRow("Runs", self.runs)
        layout.addRow(buttons)

    def options(self) -> dict[str, Any]:
        columns = self.columns.text().strip()
        return Reading(
            pixel_size=self.pixel_size.value() or None,
            columns=[columns] if columns else [],
            unit=self.unit.currentText() or None,
            z_unit=self.z_unit.currentText() or None,
            time_unit=self.time_unit.currentText() or None,
            **_RUNS[self.runs.currentText()],
        ).keywords()
