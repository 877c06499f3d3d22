"""Imports point one way, be they at the top of a module, in a function or for types alone.

`Drift` stands above the methods, the trace files and the report, since it calls them. They take
its base class `Trace`, and estimate with `methods.find_trace`.
"""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import undrift


def import_graph(package):
    """For each module of a package, the others of that package that it imports."""
    files = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts): path
        for path in package.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}
    stubs = {f"{package.name}._core"}
    graph = {}
    for name, path in files.items():
        module, home = name.removesuffix(".__init__"), name.rpartition(".")[0]
        named = set(imported(path, home, modules | stubs)) & modules
        # Importing a module from another package runs that package's __init__ too.
        packages = {p for other in named for p in parents(other)} - {*parents(name)}
        graph[module] = (named | packages) - {module}
    return graph


def imported(path, home, modules):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), home)
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in modules else source


def parents(name):
    return [name[:end] for end, character in enumerate(name) if character == "."]


def test_no_module_imports_one_that_imports_it():
    graph = import_graph(Path(undrift.__file__).parent)
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("undrift.trace") < order.index("undrift.report") < order.index("undrift")


def test_a_cycle_through_a_function_and_a_package_is_found(tmp_path):
    package = tmp_path / "sample"
    (package / "inner").mkdir(parents=True)
    (package / "top.py").write_text("def late():\n    from .inner.leaf import name\n")
    (package / "inner" / "leaf.py").write_text("name = 1\n")
    (package / "inner" / "__init__.py").write_text("from .. import top\n")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(package)).prepare()
