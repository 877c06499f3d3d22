"""Units of length and of time, as headers and users spell them."""

from __future__ import annotations

from numbers import Real

from ..errors import InputError

NANOMETRES = {"nm": 1.0, "um": 1e3, "mm": 1e6, "m": 1e9}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0}

_SPELLINGS = {
    "nm": "nm nanometer nanometre",
    # The replacement character is what a micro sign from a Windows code page decodes to.
    "um": "um \N{GREEK SMALL LETTER MU}m \ufffdm micron micrometer micrometre",
    "mm": "mm millimeter millimetre",
    "m": "m meter metre",
    "px": "px pix pixel",
}
_TIME_SPELLINGS = {
    "s": "s sec secs second",
    "ms": "ms msec millisecond",
    "us": "us \N{GREEK SMALL LETTER MU}s \ufffds usec microsecond",
    "ns": "ns nanosecond",
    "min": "min mins minute",
    "h": "h hr hour",
}
_UNITS, _TIME_UNITS = (
    {word: unit for unit, words in spellings.items() for word in words.split()}
    for spellings in (_SPELLINGS, _TIME_SPELLINGS)
)


def known_unit(text: str | None) -> str | None:
    """One of "nm", "um", "mm", "m" and "px", or None."""
    return _looked_up(text, _UNITS)


def known_time_unit(text: str | None) -> str | None:
    """One of `SECONDS`, or None."""
    return _looked_up(text, _TIME_UNITS)


def _looked_up(text: str | None, units: dict[str, str]) -> str | None:
    word = str(text).strip().casefold()
    return units.get(word) or (units.get(word.removesuffix("s")) if len(word) > 4 else None)


def is_pixel_size(size: object) -> bool:
    """Whether a microscope can have this pixel in nm. A size given in µm is caught here."""
    return isinstance(size, Real) and 1 < float(size) < 1e5


def check_pixel_size(size: object) -> None:
    if not is_pixel_size(size):
        raise InputError(f"the pixel size is {size!r}; give it in nm, such as 130")
