"""What MSVC or macOS would reject, though every compiler that CI has accepts it."""

import re
from pathlib import Path

import pytest

CPP = Path(__file__).parents[2] / "cpp"
# Only these may tell compilers and systems apart.
EXEMPT = (
    "runtime/platform.",
    "runtime/job.cpp",
    "kernels/dispatch.cpp",
    "kernels/pair.hpp",
    "kernels/wide.hpp",
    "undrift/export.hpp",
    "text/rows.cpp",
)
UNPORTABLE = {
    "an extension of GCC": r"__builtin_|__attribute__|\[\[gnu::|__int128|__restrict__|pragma GCC",
    "POSIX": r"\bM_(PI|E|LN2|SQRT2)\b|(?<!::)\bssize_t\b|<unistd\.h>|<sys/|std::aligned_alloc",
    "OpenMP beyond MSVC's": r"pragma omp (?!simd\b|parallel num_threads)",
    "newer than macOS 11": r"std::(chars_format|format|jthread|stop_token|pmr|execution)\b",
}


def faults(text):
    code = re.sub(r"//.*", "", text)
    return [name for name, pattern in UNPORTABLE.items() if re.search(pattern, code)]


def test_the_core_is_portable():
    sources = [
        path for path in CPP.rglob("*.[ch]pp") if not any(n in path.as_posix() for n in EXEMPT)
    ]
    assert sources
    found = {path.relative_to(CPP).as_posix(): faults(path.read_text("utf-8")) for path in sources}
    assert {name: kinds for name, kinds in found.items() if kinds} == {}


@pytest.mark.parametrize(
    "line", ["__builtin_clz(x)", "2 * M_PI", "#pragma omp task", "std::chars_format::fixed"]
)
def test_each_kind_is_caught_outside_comments(line):
    assert len(faults(line)) == 1
    assert faults(f"// {line}") == []
