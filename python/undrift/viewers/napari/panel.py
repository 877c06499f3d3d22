"""The panel beside the image: correct, compare and save."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

from qtpy import QtGui, QtWidgets
from qtpy.QtCore import Qt, QTimer

from ...correction import Correction
from ...errors import InputError
from ...methods.base import Progress
from .. import rich_text
from ..job import TICK_MS, Job
from .movie import KEY, Findings, Movie
from .opening import open_movie

VIEWS = {"Before": ("before",), "After": ("after",), "Side by side": ("before", "after")}
_PLOT_WIDTH, _GAP = 350, 16  # pixels
_OUT_OF_DATE = "; to replace it, give --overwrite"


class Panel(QtWidgets.QWidget):
    """Acts on the file of the selected layer, one job at a time."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self.movie: Movie | None = None
        self.job: Job[Any] | None = None
        self._take_result: Callable[[Any], None] = lambda _: None
        self._timer = QTimer(self, interval=TICK_MS, timeout=self._poll)

        self.open_button = QtWidgets.QPushButton("Open…", clicked=self._open)
        self.correct_button = QtWidgets.QPushButton("Correct drift", clicked=self._correct)
        self.save_button = QtWidgets.QPushButton("Save…", clicked=self._choose_folder)
        self.cancel_button = QtWidgets.QPushButton("Cancel", clicked=self._cancel)
        self.bar = QtWidgets.QProgressBar(textVisible=False)
        self.views = {name: QtWidgets.QRadioButton(name, autoExclusive=False) for name in VIEWS}
        for name, button in self.views.items():
            button.clicked.connect(partial(self._compare, name))
        self.title, self.status, self.verdict = (
            QtWidgets.QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText) for _ in range(3)
        )
        self.acquisition = QtWidgets.QComboBox(activated=self._show_findings)
        self.plot = QtWidgets.QLabel()
        self._lay_out()

        layers = napari_viewer.layers
        for event in layers.selection.events.active, layers.events.inserted, layers.events.removed:
            event.connect(self._follow_layers)
        self._follow_layers()

    def _lay_out(self) -> None:
        findings = QtWidgets.QWidget()
        column = QtWidgets.QVBoxLayout(findings)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in self.status, self.acquisition, self.verdict, self.plot:
            column.addWidget(widget)
        column.addStretch()
        scroll = QtWidgets.QScrollArea(widgetResizable=True, minimumWidth=_PLOT_WIDTH + 20)
        scroll.setWidget(findings)

        layout = QtWidgets.QVBoxLayout(self)
        for widgets in (
            [self.title],
            [self.open_button, self.correct_button, self.save_button],
            self.views.values(),
            [self.bar, self.cancel_button],
        ):
            row = QtWidgets.QHBoxLayout()
            for widget in widgets:
                row.addWidget(widget)
            layout.addLayout(row)
        layout.addWidget(scroll, 1)

    def _layers(self, movie: Movie | None) -> dict[str, Any]:
        marked = [(layer, *layer.metadata.get(KEY, (0, 0))) for layer in self._viewer.layers]
        return {stage: layer for layer, owner, stage in marked if owner is movie}

    def _follow_layers(self, _: object = None) -> None:
        """Another kind of layer may be selected without losing the file."""
        layers = self._viewer.layers
        movies = [layer.metadata[KEY][0] for layer in layers if KEY in layer.metadata]
        active = layers.selection.active
        if active is not None and active in layers and KEY in active.metadata:
            movie = active.metadata[KEY][0]
        else:
            movie = self.movie if self.movie in movies else movies[-1] if movies else None
        if movie is not self.movie or movie is None:
            self.movie = movie
            self._show_movie()
        self._enable()

    def _show_movie(self) -> None:
        self.status.clear()
        self.acquisition.clear()
        lines = ["Drop a localization file on the window, or open one."]
        if self.movie:
            source = self.movie.source
            lines = [f"{source.path.name}: {len(source.locs):,} localizations ({source.format})"]
            lines += source.notes
            self.acquisition.addItems([f"Acquisition {one.label}" for one in source.acquisitions])
            self._viewer.canvas.overlays.scale_bar.visible = True
        self.title.setText(rich_text.paragraphs(lines))
        self._show_findings()

    def _show_findings(self, _: object = None) -> None:
        found = self.movie.findings if self.movie else None
        self.acquisition.setVisible(found is not None and len(found.drifts) > 1)
        self.verdict.clear()
        self.plot.clear()
        if found is None:
            return
        index = self.acquisition.currentIndex()
        withheld = [] if found.after else ["Nothing was corrected, as a trace is unreliable."]
        self.verdict.setText(
            rich_text.verdict("", found.drifts[index]) + rich_text.paragraphs(withheld)
        )
        pixmap, ratio = QtGui.QPixmap(), self.devicePixelRatioF()
        pixmap.loadFromData(found.plots[index])
        smooth = Qt.TransformationMode.SmoothTransformation
        pixmap = pixmap.scaledToWidth(round(_PLOT_WIDTH * ratio), smooth)
        pixmap.setDevicePixelRatio(ratio)
        self.plot.setPixmap(pixmap)

    def _enable(self) -> None:
        idle, layers = self.job is None, self._layers(self.movie)
        self.open_button.setEnabled(idle)
        self.correct_button.setEnabled(idle and self.movie is not None)
        self.save_button.setEnabled(idle and bool(self.movie and self.movie.findings))
        self.bar.setVisible(not idle)
        self.cancel_button.setVisible(not idle)
        shown = {stage for stage, layer in layers.items() if layer.visible}
        for name, button in self.views.items():
            button.setEnabled(len(layers) == 2)
            arranged = len(shown) == 1 or self._viewer.canvas.grid.enabled
            button.setChecked(shown == set(VIEWS[name]) and arranged)

    def _compare(self, view: str, _: object = None) -> None:
        """Other files are hidden, as they would lie on top of this one or beside it."""
        for layer in self._viewer.layers:
            if KEY in layer.metadata:
                movie, stage = layer.metadata[KEY]
                layer.visible = movie is self.movie and stage in VIEWS[view]
                layer.name_overlay.visible = True
        grid = self._viewer.canvas.grid
        grid.spacing = grid.spacing or _GAP
        grid.enabled = len(VIEWS[view]) > 1
        # napari sizes the grid's cameras only after it has drawn with them, and stops there.
        self._viewer.screenshot(flash=False)
        for layer in self._layers(self.movie).values():
            layer.refresh()
        self._enable()

    def _add(self, movie: Movie, stage: str, picture: Any) -> None:
        levels, settings, _ = movie.layer(stage, picture)
        self._viewer.add_image(levels, **settings)

    def _open(self) -> None:
        name, _ = QtWidgets.QFileDialog.getOpenFileName(self, "Open localizations")
        try:
            if name and (movie := open_movie(Path(name), self.window())):
                self._add(movie, "before", movie.before)
        except InputError as error:
            self._say(str(error))

    def _correct(self) -> None:
        if self.movie:
            self._start(self.movie.examine, partial(self._corrected, self.movie))

    def _corrected(self, movie: Movie, found: Findings) -> None:
        layers = self._layers(movie)
        if not layers:  # They were removed meanwhile.
            return
        movie.findings = found
        if found.after and "after" not in layers:
            self._add(movie, "after", found.after)
        if movie is self.movie:
            if found.after:
                self._compare("Side by side" if "before" in layers else "After")
            verdicts = [drift.verdict == "unreliable" for drift in found.drifts]
            self.acquisition.setCurrentIndex(verdicts.index(max(verdicts)))
            self._show_findings()

    def _choose_folder(self) -> None:
        if movie := self.movie:
            title, start = "Save into this folder", str(movie.path.parent)
            if name := QtWidgets.QFileDialog.getExistingDirectory(self, title, start):
                self._save(movie, Path(name), overwrite=False)

    def _save(self, movie: Movie, folder: Path, overwrite: bool) -> None:
        def work(progress: Progress) -> Correction | str:
            try:
                return movie.save(folder, overwrite, progress)
            except InputError as error:
                if _OUT_OF_DATE not in str(error):
                    raise
                return str(error).partition(_OUT_OF_DATE)[0]

        def saved(result: Correction | str) -> None:
            box = QtWidgets.QMessageBox
            if isinstance(result, Correction):
                names = ", ".join(path.name for path in result.outputs)
                self._say(f"Saved in {folder}: {names}.", *result.notes)
            elif (
                box.question(self, "undrift", rich_text.paragraphs([f"{result}. Replace it?"]))
                == box.StandardButton.Yes
            ):
                self._save(movie, folder, overwrite=True)

        self._start(work, saved)

    def _start(self, work: Callable[[Progress], Any], take: Callable[[Any], None]) -> None:
        self.job, self._take_result = Job(work), take
        self._timer.start()
        self._enable()

    def _cancel(self) -> None:
        if self.job:
            self.job.cancelled = True

    def _poll(self) -> None:
        """A job that ends although it was cancelled counts, since its files are written by then."""
        job = self.job
        if job is None:
            return
        if not job.future.done():
            job.show(self._say, self.bar)
            return
        self._timer.stop()
        self.job = None
        self._say()
        try:
            self._take_result(job.future.result())
        except CancelledError:
            self._say("Cancelled.")
        except InputError as error:
            self._say(str(error))
        finally:
            self._enable()

    def _say(self, *sentences: str) -> None:
        self.status.setText(rich_text.paragraphs(sentences))
