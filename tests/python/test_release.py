import re
import tomllib
from pathlib import Path

import yaml

import undrift

ROOT = Path(__file__).resolve().parents[2]


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_every_file_gives_the_same_version():
    assert {
        tomllib.loads(read("pyproject.toml"))["project"]["version"],
        yaml.safe_load(read("CITATION.cff"))["version"],
        re.search(r"project\(undrift VERSION (\S+)", read("CMakeLists.txt"))[1],
        re.search(r"^## (\d\S+)", read("CHANGELOG.md"), re.MULTILINE)[1],
    } == {undrift.__version__}


def test_cmake_projects_ask_for_this_version():
    text = "".join(map(read, ("cpp/examples/CMakeLists.txt", "docs/cpp.md", "docs/cpp-install.md")))
    minor = undrift.__version__.rpartition(".")[0]
    assert set(re.findall(r"find_package\(undrift (\S+)", text)) == {minor}
