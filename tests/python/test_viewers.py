"""What the plugins need of the plain install. Their windows are tested in tests/viewers."""

import sys
import threading
from concurrent.futures import CancelledError

import pytest

import undrift
from undrift.cli import main
from undrift.viewers import rich_text
from undrift.viewers.job import Job


def test_the_command_says_what_to_install_where_picasso_is_missing(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "picasso", None)
    assert main(["install-picasso-plugin"]) == 2
    assert "pip install --upgrade picassosr" in capsys.readouterr().err


def test_a_cancelled_job_stops_the_core():
    locs, cancelled = undrift.simulate(frames=200).locs, threading.Event()
    job = Job(lambda progress: cancelled.wait(60) and undrift.estimate(locs, progress=progress))
    job.cancelled = True
    cancelled.set()
    with pytest.raises(CancelledError):
        job.future.result()


def test_names_and_reasons_stay_text():
    html = rich_text.verdict("<img>.csv", undrift.Drift([0], [[0, 0]], reasons=["<a> & b"]))
    assert "&lt;img&gt;.csv" in html
    assert "&lt;a&gt; &amp; b" in html
