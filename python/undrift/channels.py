"""Whether channels with the same frame numbers really were recorded at the same time.

Channels that were recorded in turn, each counting its frames anew, look just like them in a file.
Only their drift tells them apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np

from .comparison import shared_rows
from .errors import InputError
from .localizations import Localizations
from .trace import Trace, length_text

_STANDARD_ERRORS = 3
_PRECISIONS = 0.7  # Shared by two channels, a smaller difference widens each image by 6%.
_SHARED_TIME = 0.5


def judged_by_channel(
    trace: Trace, locs: Localizations, estimate: Callable[[Localizations], Trace]
) -> Trace:
    """The trace, made "unreliable" if two channels, each alone, give clearly different ones.

    `estimate` is rigid, and gets the rows without the deformation. Each channel's translation
    would otherwise be that of its own centre.
    """
    if trace.verdict == "unreliable":
        return trace
    alone = {}
    for label, rows in _simultaneous_channels(locs):
        with suppress(InputError):  # too few usable rows to object
            if (own := estimate(_straightened(rows, trace))).verdict != "unreliable":
                alone[label] = own
    for one, other in combinations(alone, 2):
        if apart := _disagreement(alone[one], alone[other]):
            reason = (
                f"The channels do not share a trace: alone, {one} and {other} give traces that "
                f"differ by {length_text(apart)} nm. If they were recorded in turn, each counting "
                "its frames anew, keep the rows in that order and give --join-runs "
                "(join_runs=True); otherwise save each as a file, for `undrift align`."
            )
            return replace(trace, verdict="unreliable", reasons=(reason,))
    return trace


def _straightened(locs: Localizations, trace: Trace) -> Localizations:
    if trace.deformation is None:
        return locs
    moved = trace.deformation.at(trace._frames_of(locs), locs.position)
    return replace(locs, position=locs.position - moved)


def _disagreement(one: Trace, other: Trace) -> float | None:
    """The RMS difference in x or y, if neither chance explains it nor the precision hides it."""
    a, b = shared_rows(one, other)
    if not (len(a) and one.precision and other.precision):
        return None
    difference = one.values[a, :2] - other.values[b, :2]
    # Frames that either trace only bridges count for little.
    variance = one.stderr[a, :2] ** 2 + other.stderr[b, :2] ** 2
    weight = 1 / np.maximum(variance, np.median(variance, axis=0) + np.finfo(float).eps)
    difference -= np.average(difference, axis=0, weights=weight)
    apart, error = (
        np.sqrt(np.average(x, axis=0, weights=weight)) for x in (difference**2, variance)
    )
    precision = np.minimum(one.precision[:2], other.precision[:2])
    clear = apart > np.maximum(_STANDARD_ERRORS * error, _PRECISIONS * precision)
    return float(apart[clear].max()) if clear.any() else None


def _simultaneous_channels(locs: Localizations) -> Iterator[tuple[str, Localizations]]:
    """Each channel whose frames mostly lie within those of another."""
    if locs.channel is None or (locs.channel == locs.channel[0]).all():
        return
    text = locs.channel.dtype.kind not in "biuf"
    labels, code = np.unique(
        locs.channel.astype(str) if text else locs.channel, return_inverse=True
    )
    when = locs._when
    spans = np.array([np.nanquantile(when[code == i], [0.01, 0.99]) for i in range(len(labels))])
    for i, (first, last) in enumerate(spans):
        shared = np.minimum(spans[:, 1], last) - np.maximum(spans[:, 0], first)
        if np.delete(shared, i).max(initial=0) > _SHARED_TIME * (last - first):
            yield str(labels[i]).removesuffix(".0"), replace(locs._take(code == i), channel=None)
