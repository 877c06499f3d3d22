"""The plugin in a real napari, found through its manifest."""

import sys
import threading
from fnmatch import fnmatch
from pathlib import Path

import napari
import numpy as np
import polars
import pytest
from napari._qt.dialogs.qt_reader_dialog import QtReaderDialog
from npe2 import PluginManifest
from numpy.testing import assert_allclose
from PyQt6 import QtCore, QtGui, QtWidgets
from scipy.ndimage import gaussian_filter
from windows import FRAMES, answering, hopeless, simulated, until_cancelled, wait_for, write_picasso

import undrift
from undrift.batch.inputs import _TABLE_SUFFIXES
from undrift.demo import thunderstorm_csv
from undrift.viewers.napari import movie
from undrift.viewers.napari.opening import OptionsForm
from undrift.viewers.napari.picture import Picture
from undrift.viewers.napari.reader import get_reader

sys.path.append(str(Path(__file__).parents[1] / "python" / "formats"))
from format_samples import ROWS, SAMPLES
from minflux_samples import EXPORTS


@pytest.fixture(scope="module")
def window():
    viewer = napari.Viewer()
    viewer.window.resize(1400, 900)
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window):
    yield window
    remove(window, list(window.layers))
    window.canvas.grid.enabled = False


@pytest.fixture
def panel(viewer):
    return viewer.window.add_plugin_dock_widget("undrift")[1]


@pytest.fixture
def cell(tmp_path):
    return write_csv(tmp_path / "cell.csv", simulated().locs)


def remove(viewer, layers):
    """napari frees a layer's buffers in whichever OpenGL context is current, which crashes Mesa."""
    for layer in layers:
        viewer.window._qt_viewer.canvas.native.makeCurrent()
        viewer.layers.remove(layer)


def write_csv(path, locs):
    path.write_bytes(thunderstorm_csv(locs))
    return path


def press(panel, button):
    assert button.isEnabled()
    button.click()
    wait_for(lambda: panel.job is None)


def open_by_button(panel, path, monkeypatch):
    monkeypatch.setattr(QtWidgets.QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    press(panel, panel.open_button)


def save(panel, folder, monkeypatch):
    monkeypatch.setattr(QtWidgets.QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    press(panel, panel.save_button)


def look_at(viewer, x, y, side):
    """The brightness of the canvas, which then spans `side` nm from top to bottom."""
    camera = viewer.scene.camera
    camera.center, camera.zoom = (y, x), viewer.canvas.size[0] / side
    return on_canvas(viewer)


def on_canvas(viewer):
    viewer.screenshot(flash=False)  # napari chooses the level as it draws.
    return viewer.screenshot(flash=False)[..., :3].sum(axis=2, dtype=float)


def test_the_manifest_is_valid_and_names_the_files_that_a_folder_run_takes():
    manifest = PluginManifest.from_distribution("undrift")
    manifest.validate_imports()
    patterns = manifest.contributions.readers[0].filename_patterns
    for suffix in (*_TABLE_SUFFIXES, ".txt", ".csv.gz"):
        assert any(fnmatch(f"cell{suffix}", pattern) for pattern in patterns), suffix


def test_other_files_are_left_to_other_readers(tmp_path):
    (tmp_path / "notes.txt").write_text("The buffer was fresh.\n")
    assert get_reader(str(tmp_path / "notes.txt")) is None


def test_a_dropped_file_brings_up_its_picture_and_the_panel(viewer, tmp_path):
    path = write_picasso(tmp_path / "cell.hdf5", simulated().locs)
    files = QtCore.QMimeData()
    files.setUrls([QtCore.QUrl.fromLocalFile(str(path))])
    how = QtCore.Qt.MouseButton.LeftButton, QtCore.Qt.KeyboardModifier.NoModifier
    drop = QtGui.QDropEvent(QtCore.QPointF(), QtCore.Qt.DropAction.CopyAction, files, *how)

    def choose_undrift(dialog):
        buttons = dialog.findChildren(QtWidgets.QRadioButton)
        next(button for button in buttons if button.text() == "undrift").click()
        dialog.accept()

    with answering(QtReaderDialog, choose_undrift):  # napari's own reader claims HDF5 too.
        viewer.window._qt_viewer.dropEvent(drop)
    assert [layer.name for layer in viewer.layers] == ["before: cell.hdf5"]
    (panel,) = viewer.window.dock_widgets.values()
    assert panel.isVisible()
    assert f"{len(simulated().locs):,} localizations (Picasso)" in panel.title.text()
    assert (panel.correct_button.isEnabled(), panel.save_button.isEnabled()) == (True, False)


@pytest.mark.parametrize("name", [name for name in SAMPLES if not SAMPLES[name].pixel_size])
def test_every_format_opens_under_any_name(viewer, panel, name, tmp_path, monkeypatch):
    SAMPLES[name].make(tmp_path / name)
    open_by_button(panel, tmp_path / name, monkeypatch)
    assert f"{ROWS} localizations ({SAMPLES[name].format})" in panel.title.text()
    assert np.asarray(viewer.layers[0].data[-1]).any()


@pytest.mark.parametrize("suffix", ["npy", "mat", "json", "pmx"])
def test_minflux_files_open_by_their_suffix_and_get_a_trace_in_seconds(
    viewer, panel, suffix, tmp_path
):
    path = tmp_path / f"run.{suffix}"
    next(make for name, make in EXPORTS.items() if name.endswith(suffix))(path)
    viewer.open(path, plugin="undrift")
    press(panel, panel.correct_button)
    assert "(MINFLUX)" in panel.title.text()
    assert_allclose(panel.movie.findings.drifts[0].times, undrift.estimate(path).times)
    assert not panel.plot.pixmap().isNull()


def test_what_a_file_does_not_say_is_asked_for_and_used_to_save(
    viewer, panel, tmp_path, monkeypatch
):
    locs, path, asked = simulated().locs, tmp_path / "spots.csv", []
    x, y = locs.position.T / 108
    polars.DataFrame({"t": locs.frame, "X0": x, "Y0": y}).write_csv(path)

    def fill_in(form):
        asked.append(form.message.text())
        form.columns.setText("frame=t,x=X0,y=Y0")
        form.unit.setCurrentText("px")
        form.pixel_size.setValue(108 if len(asked) > 1 else 0)
        form.accept()

    with answering(OptionsForm, OptionsForm.reject):
        assert viewer.open(path, plugin="undrift") == []
    with answering(OptionsForm, fill_in):
        viewer.open(path, plugin="undrift")
    assert ["--columns" in asked[0], "--pixel-size" in asked[1]] == [True, True]
    assert_allclose(panel.movie.source.locs.position, locs.position, atol=1e-6)
    press(panel, panel.correct_button)
    save(panel, tmp_path, monkeypatch)
    shown = panel.movie.findings.drifts[0]
    assert undrift.Drift.load(tmp_path / "spots_drift.csv").digest == shown.digest


def test_a_damaged_file_gets_the_packages_message(viewer, panel, cell, monkeypatch):
    cell.write_bytes(cell.read_bytes() + b"1,2,three,4,5\n")
    with pytest.raises(undrift.InputError, match="three"):
        viewer.open(cell, plugin="undrift")
    open_by_button(panel, cell, monkeypatch)
    assert "three" in panel.status.text()
    assert len(viewer.layers) == 0


def test_one_button_corrects_and_save_writes_what_was_shown(viewer, panel, cell, monkeypatch):
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    drift = undrift.estimate(cell)
    assert panel.movie.findings.drifts[0].digest == drift.digest
    assert "&nbsp;ok&nbsp;" in panel.verdict.text()
    assert not panel.plot.pixmap().isNull()
    assert [layer.name for layer in viewer.layers] == ["before: cell.csv", "after: cell.csv"]
    assert panel.views["Side by side"].isChecked()

    save(panel, cell.parent / "out", monkeypatch)
    result = undrift.correct(cell, cell.parent / "out")
    assert result.skipped
    assert result.drift.digest == drift.digest
    assert all(path.name in panel.status.text() for path in result.outputs)


@pytest.mark.parametrize("side", [1500, 400, 100])
def test_a_bead_is_a_streak_before_and_a_dot_in_its_place_after(viewer, panel, tmp_path, side):
    sim = simulated(beads=3, per_frame=0, stage=undrift.Stage(ramp=(300, 150)))
    viewer.open(write_csv(tmp_path / "beads.csv", sim.locs), plugin="undrift")
    press(panel, panel.correct_button)
    places = panel.movie.findings.drifts[0].apply(sim.locs).position
    bead = places[np.hypot(*(places - places[0]).T) < 50].mean(axis=0)
    viewer.canvas.overlays.scale_bar.visible = False
    offsets = {}
    for view in "Before", "After":
        panel.views[view].click()
        for layer in viewer.layers:
            layer.name_overlay.visible = False
        image = look_at(viewer, *bead, side)
        pixel = side / len(image)
        lit = (np.argwhere(image > image.max() / 3) + 0.5 - np.divide(image.shape, 2)) * pixel
        offsets[view] = lit[np.abs(lit).max(axis=1) < 400]
    assert np.abs(offsets["After"].mean(axis=0)).max() < max(1, pixel)
    assert offsets["Before"].mean(axis=0)[1] > 15


def test_the_views_keep_the_zoom_and_side_by_side_shows_both(viewer, panel, cell):
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    panel.views["After"].click()
    look_at(viewer, 3000, 3000, 2000)
    camera = viewer.scene.camera
    place = camera.zoom, *camera.center
    panel.views["Side by side"].click()
    left, right = np.array_split(on_canvas(viewer)[50:-100] > 150, 2, axis=1)  # without the labels
    assert_allclose((camera.zoom, *camera.center), place)
    assert left.sum() > right.sum() > 100


def test_an_unreliable_trace_corrects_nothing(viewer, panel, tmp_path, monkeypatch):
    viewer.open(write_csv(tmp_path / "noise.csv", hopeless()), plugin="undrift")
    press(panel, panel.correct_button)
    assert "&nbsp;unreliable&nbsp;" in panel.verdict.text()
    assert len(viewer.layers) == 1
    assert not panel.views["After"].isEnabled()
    save(panel, tmp_path, monkeypatch)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"noise.csv", "noise_drift.csv", "noise_drift.png"}


def test_each_acquisition_has_its_trace(viewer, panel, tmp_path):
    movies = [simulated(seed=seed).locs for seed in (1, 2)]
    columns = [
        {"frame": locs.frame + 1, "xnm": locs.position[:, 0], "ynm": locs.position[:, 1]}
        | {"locprecnm": locs.precision, "filenumber": number}
        for number, locs in enumerate(movies, 1)
    ]
    polars.concat(map(polars.DataFrame, columns)).write_csv(tmp_path / "two.csv")
    viewer.open(tmp_path / "two.csv", plugin="undrift")
    press(panel, panel.correct_button)
    assert panel.acquisition.isVisible()
    for index in range(2):
        panel.acquisition.setCurrentIndex(index)
        panel.acquisition.activated.emit(index)
        drift = undrift.estimate(tmp_path / "two.csv", acquisition=index + 1)
        assert drift.reasons[0] in panel.verdict.text()


def test_the_panel_follows_the_selected_file(viewer, panel, cell, tmp_path):
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    viewer.open(write_csv(tmp_path / "noise.csv", hopeless()), plugin="undrift")
    assert ("noise.csv" in panel.title.text(), panel.verdict.text()) == (True, "")
    viewer.layers.selection.active = viewer.layers[0]
    viewer.add_image(np.zeros((4, 4)))
    assert "cell.csv" in panel.title.text()
    assert panel.save_button.isEnabled()
    remove(viewer, list(viewer.layers))
    assert panel.movie is None
    assert not panel.correct_button.isEnabled()


def test_a_panel_that_was_closed_comes_back_with_the_result(viewer, panel, cell):
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    viewer.window.remove_dock_widget(panel)
    panel.deleteLater()
    QtWidgets.QApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
    remove(viewer, ["before: cell.csv"])
    panel = viewer.window.add_plugin_dock_widget("undrift")[1]
    assert "&nbsp;ok&nbsp;" in panel.verdict.text()


def test_progress_is_shown_and_cancel_stops_the_work(viewer, panel, cell, monkeypatch):
    stopped = threading.Event()
    monkeypatch.setattr(movie, "estimate", until_cancelled(stopped))
    viewer.open(cell, plugin="undrift")
    panel.correct_button.click()
    wait_for(lambda: panel.bar.value() == 50 and "Refining" in panel.status.text())
    assert not panel.correct_button.isEnabled()
    assert look_at(viewer, 3000, 3000, 2000).any()
    press(panel, panel.cancel_button)
    assert stopped.is_set()
    assert (panel.status.text(), len(viewer.layers)) == ("<p>Cancelled.</p>", 1)
    assert panel.correct_button.isEnabled()


def test_five_million_rows_are_read_and_corrected_off_the_windows_thread(
    viewer, panel, tmp_path, monkeypatch
):
    sim = undrift.simulate("pores", frames=FRAMES, per_frame=5100, field=40_000, precision=6)
    assert len(sim.locs) > 5_000_000
    threads = []

    def watched(function):
        def call(*arguments, **options):
            threads.append(threading.current_thread())
            return function(*arguments, **options)

        return call

    for name in "open_file", "estimate", "Picture":
        monkeypatch.setattr(movie, name, watched(getattr(movie, name)))
    with answering(QtWidgets.QProgressDialog, lambda _: None):
        viewer.open(write_picasso(tmp_path / "large.hdf5", sim.locs), plugin="undrift")
    press(panel, panel.correct_button)
    assert len(threads) == 4
    assert threading.main_thread() not in threads
    assert sim.error(panel.movie.findings.drifts[0]) < 1
    for side in 40_000, 4000:
        assert look_at(viewer, 20_000, 20_000, side)[50:-100].max() > 300
        assert max(viewer.layers[1]._slice.image.raw.shape) < 2500


def test_save_replaces_an_earlier_result_only_when_told_to(viewer, panel, cell, monkeypatch):
    earlier = undrift.correct(cell, zero="last", report=False)
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    box, trace = QtWidgets.QMessageBox, cell.with_name("cell_drift.csv")
    for answer, drift in ("No", earlier.drift), ("Yes", panel.movie.findings.drifts[0]):
        with answering(box, lambda asking, a=answer: asking.button(box.StandardButton[a]).click()):
            save(panel, cell.parent, monkeypatch)
        assert undrift.Drift.load(trace).digest == drift.digest


def test_save_spares_a_strangers_file_and_refuses_a_changed_input(viewer, panel, cell, monkeypatch):
    (other := cell.with_name("cell_undrifted.csv")).write_text("mine")
    viewer.open(cell, plugin="undrift")
    press(panel, panel.correct_button)
    save(panel, cell.parent, monkeypatch)
    assert "no record shows" in panel.status.text()
    assert other.read_text() == "mine"
    write_csv(cell, simulated(seed=2).locs)
    save(panel, cell.parent / "out", monkeypatch)
    assert "has changed since it was opened" in panel.status.text()
    assert set(cell.parent.iterdir()) == {cell, other}


@pytest.mark.parametrize("level", range(4))
def test_tiles_make_up_the_blurred_histogram(level):
    places = np.random.default_rng(level).uniform((-500, 200), (2000, 1700), (30_000, 2))
    picture = Picture(np.vstack([places, [np.nan, 0], [1e12, 0]]), None, precision=8)
    grid, pixels = picture.grid, picture.levels[level]
    pixel, blur = grid.pixel * 2**level, max(1.6 / 2**level, 0.8)
    edges = [grid.corner[1 - axis] + pixel * np.arange(pixels.shape[axis] + 1) for axis in (0, 1)]
    counts = np.histogram2d(places[:, 1], places[:, 0], edges)[0]
    slow = gaussian_filter(counts, blur, mode="constant", radius=int(np.ceil(3 * blur)))
    fast = np.asarray(pixels)
    assert counts.sum() == len(places)
    # In single precision, a few rows fall on the other side of a pixel's edge.
    assert np.abs(fast / fast.sum() - slow / slow.sum()).sum() < 1e-3
    for key in np.s_[5], np.s_[3:300:7, -40:], np.s_[::-2, 17], np.s_[9:9, :], np.s_[-1, -1]:
        assert np.array_equal(pixels[key], fast[key])


def test_channels_get_colours_and_a_huge_level_is_never_copied():
    picture = Picture(np.array([[0.0, 0.0], [1e5, 1e5]]), np.array(["a", "b"]), precision=8)
    coarse = np.asarray(picture.levels[-1])
    half = len(coarse) // 2
    assert coarse[:half].sum(axis=(0, 1)).argmin() == coarse[half:].sum(axis=(0, 1)).argmax() == 1
    with pytest.raises(undrift.InputError, match="too large"):
        np.asarray(picture.levels[0])
