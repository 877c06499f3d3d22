"""From the files and folders that a user names to tasks whose outputs cannot collide."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import InputError, os_errors
from ..formats import ReadOptions, recognize
from ..outputs.naming import Task, owner, split_name
from ..outputs.record import find_records
from ..trace_files import drift_file
from .outcomes import Outcome, is_summary

# An empty file of these kinds is a failed export, which must not pass unseen.
_TABLE_SUFFIXES = (".csv", ".hdf5", ".h5", ".mat", ".parquet", ".ascii", ".npy", ".pmx")


@dataclass
class Plan:
    """The work, the inputs that are bad already, and the files that hold no localizations."""

    tasks: list[Task] = field(default_factory=list)
    refused: list[Outcome] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)


def make_plan(inputs: Iterable[Path], output_dir: Path | None, options: ReadOptions) -> Plan:
    """Paths become absolute, since a worker may stand in another directory."""
    plan, files = Plan(), []
    for path in map(Path.absolute, inputs):
        try:
            with os_errors(f"read {path}"):
                files += _in_folder(path, options, plan) if path.is_dir() else [path]
        except InputError as error:
            plan.refused.append(Outcome.failed(path, str(error)))
    files = list({path.parent.resolve() / path.name: None for path in files})
    tasks = [
        Task(path, (output_dir or path.parent).resolve(), split_name(path)[0]) for path in files
    ]
    tasks = _named_apart(_without_outputs(tasks))
    shared = Counter(map(_place, tasks))
    reserved = _reserved(tasks)
    for task in tasks:
        if shared[_place(task)] == 1:
            plan.tasks.append(replace(task, reserved=frozenset(reserved[_place(task)])))
        else:
            cause = f"{task.path} would share its outputs with another input; rename one of them"
            plan.refused.append(Outcome.failed(task.path, cause))
    return plan


def _in_folder(folder: Path, options: ReadOptions, plan: Plan) -> list[Path]:
    files: list[Path] = []
    others: list[Path] = []
    outputs = {name for record in find_records(folder).values() for name in record.outputs}
    sides: set[Path] = set()
    for path in sorted(folder.iterdir(), key=lambda path: (path.suffix == ".yaml", path)):
        if (
            path.name.startswith(".")
            or path in sides
            or not path.is_file()
            or _is_ours(path, outputs)
        ):
            continue
        empty = path.suffix.lower() in _TABLE_SUFFIXES and not path.stat().st_size
        if empty or recognize(path, options):
            files.append(path)
            sides.add(path.with_suffix(".yaml"))
        else:
            others.append(path)
    if not files:
        raise InputError(f"{folder} holds no localization file; subfolders are not searched")
    plan.passed_over += others
    plan.folders.append(folder)
    return files


def _is_ours(path: Path, outputs: set[str]) -> bool:
    """By a record or by its content: a table called "large_drift.csv" may be a user's."""
    try:
        return path.name in outputs or drift_file.is_one(path) or is_summary(path)
    except InputError:
        return False  # it is reported when its turn comes


def _without_outputs(tasks: list[Task]) -> list[Task]:
    """A pattern such as *.csv also matches what an earlier run made of the same inputs."""
    stems = {(task.path.parent, task.name) for task in tasks}

    def is_output(path: Path) -> bool:
        name = owner(path.name)
        if name is None or (path.parent, name) not in stems:
            return len(tasks) > 1 and is_summary(path)
        return any(path.name in one.outputs for one in find_records(path.parent, name).values())

    return [task for task in tasks if not is_output(task.path)]


def _place(task: Task) -> tuple[Path, str]:
    return task.directory, task.name.casefold()  # as on file systems that ignore case


def _named_apart(tasks: list[Task]) -> list[Task]:
    """Inputs of one stem are told apart by their folders, then by their suffixes."""
    for pattern in ("{folder}_{name}", "{name}_{suffix}"):
        longer = {
            task: pattern.format(
                name=task.name,
                folder=task.path.parent.name,
                suffix=split_name(task.path)[1][1:].replace(".", "_"),
            )
            for task in tasks
        }
        names = defaultdict(set)
        for task in tasks:
            names[_place(task)].add(longer[task])
        tasks = [
            replace(task, name=longer[task]) if len(names[_place(task)]) > 1 else task
            for task in tasks
        ]
    return tasks


def _reserved(tasks: list[Task]) -> dict[tuple[Path, str], set[str]]:
    """For each task, the names that look like its outputs but are another's input or trace."""
    reserved = defaultdict(set)
    for task in tasks:
        trace = task.traces([""])[0]
        for path in (task.path.resolve(), *([trace] if owner(trace.name) != task.name else [])):
            if name := owner(path.name.casefold()):
                reserved[path.parent, name].add(path.name.casefold())
    return reserved
