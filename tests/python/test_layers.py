"""Each folder of the core includes only those of earlier layers, and never one of its own."""

import re
from pathlib import Path

CORE = Path(__file__).parents[2] / "cpp" / "src"
LAYERS = (
    ("runtime", "kernels"),
    ("data",),
    ("series",),
    ("likelihood",),
    ("basdi", "correlation", "spots", "refine"),
    ("ties", "verdict"),
    ("methods", "tracker"),
)
LAYER_OF = {folder: layer for layer, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](?:\.\./)*(\w+)/[^">]*[">]', re.MULTILINE)


def forbidden_includes(core):
    return sorted(
        f"{path.relative_to(core).as_posix()} includes {other}/"
        for folder in LAYER_OF
        for path in (core / folder).rglob("*.[ch]pp")
        for other in set(INCLUDE.findall(path.read_text(encoding="utf-8")))
        if other != folder and LAYER_OF.get(other, -1) >= LAYER_OF[folder]
    )


def test_every_folder_has_a_layer():
    sources = CORE.rglob("*.[ch]pp")
    assert {path.relative_to(CORE).parts[0] for path in sources} == set(LAYER_OF)


def test_includes_point_to_earlier_layers():
    assert forbidden_includes(CORE) == []


def test_a_later_layer_and_a_folder_of_the_same_layer_are_caught(tmp_path):
    (tmp_path / "spots").mkdir()
    headers = ("spots/a.hpp", "data/a.hpp", "undrift/a.hpp", "refine/a.hpp", "../verdict/a.hpp")
    (tmp_path / "spots" / "a.cpp").write_text("".join(f'#include "{name}"\n' for name in headers))
    assert forbidden_includes(tmp_path) == [
        "spots/a.cpp includes refine/",
        "spots/a.cpp includes verdict/",
    ]
