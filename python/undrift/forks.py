"""Polars' threads do not survive a fork, and whatever needs them then waits for ever."""

from __future__ import annotations

import os
import sys
import threading
from functools import cache

from .errors import InputError

_PATIENCE_SECONDS = 5
_forked_with_polars = False


def check_polars_runs() -> None:
    """Call this before any work by polars."""
    if _forked_with_polars and not _polars_answers():
        raise InputError(
            "polars, which reads text tables, cannot run in a process that was forked "
            "after it had been used; make the pool with mp_context=multiprocessing.get_context("
            '"spawn"), or leave the processes to undrift.correct_many'
        )


@cache
def _polars_answers() -> bool:
    """Polars does not tell whether the parent had started its threads, so a small job must."""
    import polars as pl

    job = threading.Thread(target=pl.read_csv, args=[b"a,b\n1,2\n"], daemon=True)
    job.start()
    job.join(_PATIENCE_SECONDS)
    return not job.is_alive()


def _note_fork() -> None:
    global _forked_with_polars
    _forked_with_polars = "polars" in sys.modules
    _polars_answers.cache_clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
