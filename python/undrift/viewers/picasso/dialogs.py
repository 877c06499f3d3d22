"""What the plugin shows."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PyQt6 import QtGui, QtWidgets
from PyQt6.QtCore import Qt

from ...errors import InputError
from ...whole_files import write_whole
from ..rich_text import paragraphs

_REPORT_WIDTH = 940


def tell(window: Any, sentences: Sequence[str]) -> None:
    QtWidgets.QMessageBox.warning(window, "undrift", paragraphs(sentences))


class ResultDialog(QtWidgets.QDialog):
    """The verdicts above the report. It does not block, so the image can be looked at beside it."""

    def __init__(self, window: Any, html: str, report: bytes, report_path: Path) -> None:
        super().__init__(window)
        self._report, self._report_path = report, report_path
        self.setWindowTitle("undrift")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

        self.text = QtWidgets.QTextBrowser()
        self.text.setHtml(html)
        pixmap, ratio = QtGui.QPixmap(), self.devicePixelRatioF()
        pixmap.loadFromData(report)
        smooth = Qt.TransformationMode.SmoothTransformation
        pixmap = pixmap.scaledToWidth(round(_REPORT_WIDTH * ratio), smooth)
        pixmap.setDevicePixelRatio(ratio)
        self.picture = QtWidgets.QLabel()
        self.picture.setPixmap(pixmap)
        page = QtWidgets.QScrollArea()
        page.setWidget(self.picture)

        box = QtWidgets.QDialogButtonBox
        buttons = box(box.StandardButton.Close)
        buttons.rejected.connect(self.close)
        self.save_button = buttons.addButton("Save the report...", box.ButtonRole.ActionRole)
        self.save_button.clicked.connect(self._save_report)

        layout = QtWidgets.QVBoxLayout(self)
        layout.addWidget(self.text, 1)
        layout.addWidget(page, 3)
        layout.addWidget(buttons)
        self.resize(_REPORT_WIDTH + 50, int(0.85 * self.screen().availableGeometry().height()))

    def _save_report(self) -> None:
        name, _ = QtWidgets.QFileDialog.getSaveFileName(
            self, "Save the report", str(self._report_path), "*.png"
        )
        try:
            if name:
                write_whole(Path(name), self._report)
        except InputError as error:
            tell(self, [str(error)])
