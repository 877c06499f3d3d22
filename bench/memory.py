"""The memory that the default estimator takes, measured in a fresh process."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import undrift

from .measure import peak_bytes

_ARRAYS = ("frame", "position", "precision")


def bytes_each(locs: undrift.Localizations) -> float:
    """The rise in peak memory for each localization, beyond the input."""
    with tempfile.TemporaryDirectory() as folder:
        for name in _ARRAYS:
            np.save(Path(folder, name), getattr(locs, name))
        return int(subprocess.check_output([sys.executable, "-m", __name__, folder])) / len(locs)


if __name__ == "__main__":
    arrays = [np.load(Path(sys.argv[1], f"{name}.npy")) for name in _ARRAYS]
    estimate, before = undrift.estimate, peak_bytes()
    estimate(undrift.Localizations(*arrays))
    print(peak_bytes() - before)
