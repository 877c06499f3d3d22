"""Outputs appear whole or not at all, wherever a run is killed.

They are written in a hidden folder beside their final place, then listed in a journal, then
renamed into place. Whoever next works on the same input finds the folder and takes back what an
unfinished journal had placed. There are no locks, which shared file systems often lack: the later
run renames the folder, so that an earlier one that is still alive can place nothing more.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError, os_errors
from .naming import Task

_JOURNAL = "journal.json"


def digest(*paths: Path) -> str:
    """The SHA-256 of the files' contents, one after another."""
    running = hashlib.sha256()
    for path in paths:
        with os_errors(f"read {path}"), path.open("rb") as file:
            hashlib.file_digest(file, lambda: running)
    return running.hexdigest()


@contextmanager
def staging(task: Task) -> Iterator[Path]:
    """A new, empty folder in which to write the outputs of `task`."""
    stage = _root(task) / uuid.uuid4().hex
    with os_errors(f"write to {task.directory}"):
        stage.mkdir(parents=True)
        try:
            yield stage
        except OSError:
            if not stage.exists() and task.directory.exists():
                raise InputError(f"another run took over {task.path.name}") from None
            raise
        finally:
            _take_back(stage, task)


def publish(
    stage: Path, files: Mapping[str, str], removed: Sequence[Path], updated: Sequence[Path] = ()
) -> None:
    """Move `files`, given as names with digests, into place in their order.

    Args:
        removed: go first, so that a new trace never stands beside an old table. They go in their
            order, in which the record that shows them to be ours must come last.
        updated: may be replaced, each in one step, so that it is never missing.
    """
    directory = stage.parent.parent
    (stage / _JOURNAL).write_text(json.dumps(files), encoding="utf-8")
    remove(removed)
    for name in files:
        if os.path.lexists(directory / name) and directory / name not in updated:
            raise InputError(f"{directory / name} appeared during the run, and was left as it is")
        (stage / name).replace(directory / name)


def remove(paths: Sequence[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def recover(task: Task) -> None:
    """Clear away what runs on the same input left unfinished."""
    for stage in _root(task).glob("*"):
        with suppress(OSError):
            _take_back(stage.rename(stage.with_name(uuid.uuid4().hex)), task)
    with suppress(OSError):
        _root(task).rmdir()


def _root(task: Task) -> Path:
    return task.directory / f".undrift-{hashlib.sha256(os.fsencode(task.name)).hexdigest()[:16]}"


def _take_back(stage: Path, task: Task) -> None:
    with suppress(FileNotFoundError, ValueError):  # without a whole journal, nothing was placed
        files = json.loads((stage / _JOURNAL).read_text(encoding="utf-8"))
        moved = [name for name in files if not (stage / name).exists()]
        for name in moved if len(moved) < len(files) else ():
            placed = task.directory / Path(name).name
            if placed.is_file() and digest(placed) == files[name]:
                placed.unlink()
    (stage / _JOURNAL).unlink(missing_ok=True)
    shutil.rmtree(stage, ignore_errors=True)
    with suppress(OSError):
        stage.parent.rmdir()
