"""Whether channels with the same frame numbers really were recorded at the same time.

Channels that were recorded in turn, each counting its frames anew, look just like them in a file.
Only their drift tells them apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .errors import InputError
from .localizations import Localizations
from .trace import Trace, length_text

_STANDARD_ERRORS = 4
_PRECISIONS = 0.5  # A smaller difference widens the channel's image by a tenth at most.
_SHARED_TIME = 0.5


def judged_by_channel(
    trace: Trace, locs: Localizations, estimate: Callable[[Localizations], Trace]
) -> Trace:
    """The trace, made "unreliable" if a channel alone gives clearly another one."""
    if trace.verdict == "unreliable" or not trace.precision:
        return trace
    for label, rows in _simultaneous_channels(locs):
        try:
            own = estimate(rows)
        except InputError:  # too few usable rows to object
            continue
        if own.verdict == "unreliable":
            continue
        apart = np.std((own.at(rows.frame) - trace.at(rows.frame))[:, :2], axis=0)
        error = np.hypot(own.rms_stderr[:2], trace.rms_stderr[:2])
        tolerated = np.maximum(
            _STANDARD_ERRORS * error, _PRECISIONS * np.array(trace.precision[:2])
        )
        if (apart > tolerated).any():
            reason = (
                f"The channels do not share a trace: channel {label} alone gives one that differs "
                f"by {length_text(apart.max())} nm. If they were recorded in turn, each counting "
                "its frames anew, give --join-runs (join_runs=True); otherwise correct each alone."
            )
            return replace(trace, verdict="unreliable", reasons=(reason,))
    return trace


def _simultaneous_channels(locs: Localizations) -> Iterator[tuple[str, Localizations]]:
    """Each channel whose frames mostly lie within those of another."""
    if locs.channel is None or (locs.channel == locs.channel[0]).all():
        return
    text = locs.channel.dtype.kind not in "biuf"
    labels, code = np.unique(
        locs.channel.astype(str) if text else locs.channel, return_inverse=True
    )
    spans = np.array([np.quantile(locs.frame[code == i], [0.01, 0.99]) for i in range(len(labels))])
    for i, (first, last) in enumerate(spans):
        shared = np.minimum(spans[:, 1], last) - np.maximum(spans[:, 0], first)
        if np.delete(shared, i).max(initial=0) > _SHARED_TIME * (last - first):
            yield str(labels[i]).removesuffix(".0"), replace(locs._take(code == i), channel=None)
