"""Python's cycle collector, in processes that are undrift's own."""

import atexit
import gc

_NEW_OBJECTS = 50_000  # about one report's
_YOUNG_PASSES = 1


def collect_less_often() -> None:
    """By default it searches the libraries again and again as they load, and once more at exit."""
    gc.set_threshold(_NEW_OBJECTS, _YOUNG_PASSES)
    atexit.register(gc.freeze)
