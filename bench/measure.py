"""Clocks, tables and the machine's description, for every topic."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import cpuinfo

import undrift

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "docs" / "results"


def side_by_side(*calls: Callable[[], object], repeats: int = 3) -> list[float]:
    """The median seconds of each call. They take turns, after one round that warms them up."""
    rounds = [[seconds(call) for call in calls] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def run_cpp(program: str, *arguments: str | Path) -> str:
    """Builds a program of bench/cpp with CMake, runs it and returns what it prints."""
    build = ROOT / "build" / "bench"
    source = ROOT / "bench" / "cpp"
    subprocess.check_output(["cmake", "-S", source, "-B", build, "-DCMAKE_BUILD_TYPE=Release"])
    subprocess.check_output(["cmake", "--build", build, "--parallel", "2", "--target", program])
    return subprocess.check_output([build / program, *arguments], text=True)


def peak_bytes() -> int:
    """The most memory that this process has held so far."""
    # On Linux, ru_maxrss starts from the parent's peak.
    if sys.platform == "linux":
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, with floats to three digits."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3g}" if abs(value) < 999.5 else f"{value:,.0f}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def machine() -> str:
    info = cpuinfo.get_cpu_info()
    processor = info.get("brand_raw", platform.machine())
    # The ratios to other programs depend on it.
    for flag, vectors in (("avx512f", "AVX-512"), ("avx2", "AVX2")):
        if flag in info.get("flags", ()):
            processor += f" with {vectors}"
            break
    return (
        f"{os.cpu_count()} cores of {processor}, {platform.system()}, "
        f"Python {platform.python_version()}, undrift {undrift.__version__}"
    )
