"""Movies to open, and a user who waits and answers dialogs."""

import time
from contextlib import contextmanager
from functools import cache

import h5py
import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

import undrift

PIXEL, SIDE, FRAMES = 130.0, 96, 1000
MARGIN = np.array([2000.0, 2000.0, 0.0])


@cache
def simulated(**settings):
    usual = {"frames": FRAMES, "field": 6000, "precision": 6, "on_frames": 2, "seed": 1}
    return undrift.simulate("pores", **usual | settings)


def hopeless():
    """No place is seen twice."""
    random = np.random.default_rng(0)
    return undrift.Localizations(np.arange(FRAMES), random.uniform(0, 8000, (FRAMES, 2)), 6.0)


def write_picasso(path, locs, margin=MARGIN):
    dims = locs.position.shape[1]
    precision = locs.precision.reshape(len(locs), -1)[:, 0] / PIXEL
    position = (locs.position + margin[:dims]) / [PIXEL, PIXEL, 1][:dims]
    columns = {"frame": locs.frame, **dict(zip("xyz", position.T, strict=False))}
    columns |= {"photons": 1000 + locs.frame, "lpx": precision, "lpy": precision}
    types = [(name, "u4" if name == "frame" else "f4") for name in columns]
    with h5py.File(path, "w") as file:
        file["locs"] = np.rec.fromarrays(list(columns.values()), dtype=types)
    metadata = f"Width: {SIDE}\nHeight: {SIDE}\nFrames: {FRAMES}\nPixelsize: {PIXEL}\n"
    path.with_suffix(".yaml").write_text(metadata)
    return path


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        QApplication.processEvents()
        time.sleep(0.005)


@contextmanager
def answering(kind, answer):
    """Call `answer` on each modal dialog of that kind. There must be one."""
    seen = []

    def look():
        if isinstance(dialog := QApplication.activeModalWidget(), kind):
            seen.append(dialog)
            answer(dialog)

    timer = QTimer(interval=10, timeout=look)
    timer.start()
    try:
        yield
    finally:
        timer.stop()
    assert seen


def until_cancelled(stopped):
    """An estimate that goes on until its progress callback raises, and then sets the event."""

    def estimate(_, progress):
        try:
            for _ in range(12_000):
                progress("refining", 0.5)
                time.sleep(0.01)
        finally:
            stopped.set()

    return estimate
