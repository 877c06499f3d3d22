"""Which program wrote a table, going by the names of its columns."""

from __future__ import annotations

from . import (
    decode,
    elyra,
    leica,
    minflux,
    nikon,
    oni,
    picasso,
    rapidstorm,
    smap,
    thunderstorm,
    vutara,
)
from .layout import Dialect, Header
from .options import ReadOptions

# Those with more particular names come first.
KNOWN = (
    rapidstorm.DIALECT,
    elyra.DIALECT,
    nikon.DIALECT,
    vutara.DIALECT,
    leica.DIALECT,
    smap.DIALECT,
    decode.DIALECT,
    oni.CODI,
    oni.NANOIMAGER,
    thunderstorm.DIALECT,
    minflux.TABLE,
    picasso.DIALECT,
)

_TIMES = [
    f"{name}{unit}" for name in ("time", "timestamp", "tim", "t") for unit in ("", "_s", "_ms")
]
PLAIN = Dialect(
    name="table",
    roles={**thunderstorm.DIALECT.roles, "time": _TIMES, "blink": ["blink", "visit", "tid"]},
)


def dialect_of(header: Header, options: ReadOptions) -> Dialect | None:
    """None if the header lacks x, y, or both a frame and a time."""
    known = next((dialect for dialect in KNOWN if dialect.matches(header)), None)
    return known or (None if PLAIN.missing(header, options) else PLAIN)


def nearest_dialect(header: Header, options: ReadOptions) -> Dialect:
    """The dialect for which `header` lacks the fewest columns."""
    return min((PLAIN, *KNOWN), key=lambda dialect: len(dialect.missing(header, options)))
