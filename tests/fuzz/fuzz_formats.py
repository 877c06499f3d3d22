"""Fuzz the file readers: python tests/fuzz/fuzz_formats.py [--seconds S] [--seed N] [SAMPLE ...]

Each case damages a small valid file. Reading must then raise InputError, or give localizations
that survive being moved, written and read again. Any other exception, a warning or a slow case is
a find, and its file is kept. A crash or a hang ends the run and leaves its file in the same folder.
"""

import argparse
import faulthandler
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

import undrift
from undrift.formats import ReadOptions, delimited, open_source, recognize

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python" / "formats"))
import format_samples
import minflux_samples

SAMPLES = format_samples.SAMPLES | minflux_samples.SAMPLES
BINARY = format_samples.BINARY + minflux_samples.BINARY

SLOW_SECONDS = 2
HANG_SECONDS = 20
MEMORY_BYTES = 8 << 30
# Some damage to these kinds crashes the library that reads them, which would end the run.
DEFAULT = [name for name in SAMPLES if not name.endswith(("codi", "_mat", "nested_pmx"))]
TOKENS = [
    *(bytes([code]) for code in b"\"',;\t |#\r\n\0.-+e[]()<>{}&*!:\xb5\xff\x0b\x0c\x1f"),
    *b'nan inf -inf NA 1e999 1e308 1e-320 99999999999999999999 0x10 1_0 1,5 "1,5" "" x^'.split(),
    *(b"\r\n", b"\n\n", b"  ", b'"a\nb"', b"\xef\xbb\xbf", b"\xc4\x80", b"---\n", b"VoxelSizeX"),
]


def damage_text(data, rng):
    at = rng.randrange(len(data) + 1)
    lines = data.splitlines(keepends=True) or [b""]
    line = rng.randrange(len(lines))
    match rng.randrange(9):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + rng.randrange(1, 30) :]
        case 2:
            return data[:at] + rng.choice(TOKENS) * rng.choice([1, 1, 1, 2, 70_000]) + data[at:]
        case 3:
            return data.replace(rng.choice(TOKENS), rng.choice(TOKENS), rng.choice([-1, 1, 5]))
        case 4:
            return b"".join([*lines[:line], rng.choice(lines), *lines[line:]])
        case 5:
            return data + data
        case 6:
            return b"".join([*lines[:line], rng.choice(TOKENS), *lines[line:]])
    start, end = rng.choice([cell.span() for cell in re.finditer(rb"[\w.-]+|$", data)])
    around = rng.choice([b"", data[start:end]])
    return data[:start] + b"".join(rng.sample([around, rng.choice(TOKENS)], 2)) + data[end:]


def damage_binary(data, rng):
    at = rng.randrange(len(data) + 1)
    if rng.random() < 0.05:
        return data[:at]
    patch = rng.choice(
        [rng.randbytes(1), rng.randbytes(4), b"\xff" * 4, bytes(4), b"\x01", b"\x7f"]
    )
    return data[:at] + patch + data[at + len(patch) :]


def check(path, output, rng, **options):
    """Whether the file could be read. Raises if anything is wrong."""
    recognized = recognize(path, ReadOptions(**options))
    try:
        source = open_source(path, ReadOptions(**options))
        moved = source.locs.position + np.float64(1000)
        keep = np.arange(len(moved)) % 3 != 1 if rng.random() < 0.3 else None
        source.write(output, moved, keep)
    except undrift.InputError:
        return False
    assert recognized
    rows = slice(None) if keep is None else keep
    again = open_source(output, ReadOptions(**options)).locs
    clock = "frame" if again.time is None else "time"
    np.testing.assert_array_equal(getattr(again, clock), getattr(source.locs, clock)[rows])
    if source.format != "N-STORM":  # Its raw columns stay.
        np.testing.assert_allclose(again.position[:, :2], moved[rows, :2], rtol=1e-6, atol=0.05)
    return True


def run_case(name, seed, folder):
    rng = random.Random(f"{name} {seed}")
    path = folder / f"{name}-{seed}.dat"
    SAMPLES[name].make(path)
    victim, damage = path, damage_binary if name in BINARY else damage_text
    if path.with_suffix(".yaml").exists() and rng.random() < 0.5:
        victim, damage = path.with_suffix(".yaml"), damage_text
    data = victim.read_bytes()
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = damage(data, rng)[: 1 << 20]
    victim.write_bytes(data)
    block_bytes, delimited.BLOCK_BYTES = delimited.BLOCK_BYTES, rng.choice([1000, 1 << 21])
    try:
        with warnings.catch_warnings(action="error"), np.errstate(invalid="ignore"):
            size = SAMPLES[name].pixel_size
            return check(path, folder / "output.dat", rng, pixel_size=size, keep_runs=True)
    finally:
        delimited.BLOCK_BYTES = block_bytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", nargs="*", default=DEFAULT, help=", ".join(SAMPLES))
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    arguments = parser.parse_args()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    faulthandler.enable()
    finds = Path(tempfile.mkdtemp(prefix="undrift-fuzz-"))
    print(f"Finds go to {finds}", flush=True)
    seed, end, read, found = arguments.seed, time.monotonic() + arguments.seconds, 0, 0
    while time.monotonic() < end:
        name, folder = arguments.samples[seed % len(arguments.samples)], finds / str(seed)
        folder.mkdir()
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        start = time.process_time()
        try:
            read += run_case(name, seed, folder)
            assert time.process_time() - start < SLOW_SECONDS, "slow"
            shutil.rmtree(folder)
        except KeyboardInterrupt:
            break
        except BaseException:  # A panic in polars is no Exception.
            found += 1
            print(f"{name}, seed {seed}: {traceback.format_exc(-2)}", flush=True)
        seed += 1
    print(f"{seed - arguments.seed:,} cases, {read:,} still readable, {found} finds")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
