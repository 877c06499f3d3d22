"""What an experiment's report says of its files, ties and maps."""

from __future__ import annotations

from collections.abc import Sequence

from ..ties import LinearMap, Tie
from ..trace import Trace
from .words import counted, listed, per_axis

EVIDENCE = {
    "sites": "molecules or sites that were seen again",
    "beads": "fiducial beads",
    "structure": "the structure that they share",
    "together": "their common drift, as they were imaged together",
}
_COUNTED = {"beads": "bead", "together": "frame"}
_MOST_REASONS = 4


def all_ties(drifts: Sequence[Trace]) -> list[Tie]:
    """Each once, although both of its files list it."""
    return [tie for at, drift in enumerate(drifts) for tie in drift.ties if tie.between[0] == at]


def tied_by(ties: Sequence[Tie]) -> str:
    kinds = {tie.kind for tie in ties if tie.used}
    return listed([f"by {words}" for kind, words in EVIDENCE.items() if kind in kinds])


def outcome(drifts: Sequence[Trace], names: Sequence[str]) -> tuple[str, list[str]]:
    """The verdict on the whole, and sentences on it."""
    each = zip(names, drifts, strict=True)
    failed = [(name, drift) for name, drift in each if drift.verdict == "unreliable"]
    sentences = [f"The files are tied {tied_by(all_ties(drifts))}."]
    if failed:
        sentences = [f"The result cannot be trusted for {len(failed)} of the {len(drifts)} files."]
        sentences += [f"{name}: {''.join(d.reasons[:1])}" for name, d in failed[:_MOST_REASONS]]
    if loose := files_without_z_tie(drifts):
        sentences.append(
            f"Nothing ties z in file {listed([str(index + 1) for index in loose])}: it carries on "
            "from the end of the file before."
        )
    return "unreliable" if failed else "ok", sentences


def files_without_z_tie(drifts: Sequence[Trace]) -> list[int]:
    return [place.index for drift in drifts if (place := drift.alignment) and place.loose_z]


def map_text(linear: LinearMap | None) -> str:
    if linear is None:
        return ""
    text = f"scaled by {1 / linear.magnification - 1:+.3%}, turned by {-linear.rotation:+.3f}°"
    return text.replace("-", "−")


def cells(tie: Tie) -> list[str]:
    """Its line in the table of ties."""
    figures = tie.shift, tie.stderr, tie.residual
    return [
        " – ".join(str(index + 1) for index in tie.between),
        tie.kind,
        *(per_axis(round(nm, 2) + 0.0 for nm in lengths) for lengths in figures),
        f"{tie.evidence:,.0f} σ",
        counted(tie.count, _COUNTED.get(tie.kind, "blink")),
        "" if tie.used else "overruled",
    ]
