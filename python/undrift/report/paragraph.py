"""A paragraph for the methods section of a paper."""

from __future__ import annotations

from collections.abc import Sequence

from ..trace import Trace, length_text
from ..version import __version__
from .resolution import Resolution
from .tie_words import all_ties, files_without_z_tie, tied_by
from .words import (
    MOTIONS,
    counted,
    deformation_range,
    drift_range,
    duration,
    extent_text,
    listed,
    resolution_text,
)

_BASDI = "Elmokadem and Yu, Biophys. J. 109, 1772, 2015"
_CORRELATION = "Geisler et al., Opt. Express 20, 7274, 2012"
_RING_CORRELATION = "Nieuwenhuizen et al., Nat. Methods 10, 557, 2013"

_METHODS = {
    "auto": f"by its default method, which builds on Bayesian drift inference ({_BASDI}) and on "
    f"all-pairs correlation ({_CORRELATION})",
    "basdi": f"by Bayesian drift inference ({_BASDI})",
    "correlation": f"by correlating all pairs of time segments ({_CORRELATION})",
    "fiducials": "from fiducial beads",
    "tracker": "by its tracker, frame by frame",
}


def methods_paragraph(drift: Trace, resolution: Resolution | None = None) -> str:
    """How the trace was made and what it found, with the works to cite.

    `resolution`, from `held_out_resolution`, adds its figures where it has any.
    """
    sentences = [_origin(drift), *_inputs(drift), *_placement(drift), _outcome(drift)]
    sentences += _shape(drift)
    if drift.blind_z:
        sentences.append("The data could not show drift in z, which was left uncorrected.")
    if resolution and resolution.after:
        sentences.append(_gain(drift, resolution, resolution.after))
    return " ".join(sentences)


def alignment_paragraph(drifts: Sequence[Trace]) -> str:
    """The same for all the traces of an experiment."""
    sentences = [
        f"Sample drift in {counted(len(drifts), 'file')} was estimated with undrift {__version__} "
        f"{_METHODS['auto']}."
    ]
    if evidence := tied_by(all_ties(drifts)):
        sentences.append(f"The files were registered to the first {evidence}.")
    if mapped := sum(drift.map is not None for drift in drifts):
        sentences.append(f"A linear map was applied to {mapped} of them.")
    if bent := [drift.model for drift in drifts if drift.deformation]:
        motions = listed([MOTIONS[model] for model in MOTIONS if model in bent])
        sentences.append(f"In {counted(len(bent), 'file')}, the correction included {motions}.")
    if loose := files_without_z_tie(drifts):
        sentences.append(f"In {counted(len(loose), 'file')}, z rests on a steady stage alone.")
    if errors := [error for drift in drifts if (error := drift.quoted_error)]:
        sentences.append(
            "The root-mean-square standard error of a corrected position, with that of the "
            f"registration, was at most {max(errors, key=lambda error: error.nm)}."
        )
    if failed := sum(drift.verdict == "unreliable" for drift in drifts):
        sentences.append(f"The result was judged unreliable for {counted(failed, 'file')}.")
    return " ".join(sentences)


def _placement(drift: Trace) -> list[str]:
    place, evidence = drift.alignment, tied_by(drift.ties)
    if not (place and evidence):
        return []
    text = f"The file was one of {len(place.files)} that were registered {evidence}"
    if drift.map:
        text += f"; a linear map removed a magnification of {drift.map.magnification:.5f}"
    return [f"{text}."]


def _origin(drift: Trace) -> str:
    length = duration(drift)
    if drift.method not in _METHODS:
        return f"A drift trace of {length} was made outside undrift, which has not checked it."
    return (
        f"Sample drift over {length} was estimated with undrift {__version__} "
        f"{_METHODS[drift.method]}."
    )


def _inputs(drift: Trace) -> list[str]:
    sentences = []
    if excluded := drift.left_out.excluded:
        where = f" (filter: {drift.settings['where']})" if "where" in drift.settings else ""
        sentences.append(f"The estimate excluded {counted(excluded, 'localization')}{where}.")
    if moving := drift.left_out.travelling:
        sentences.append(f"Moving molecules ({counted(moving, 'localization')}) were not used.")
    if beads := sum(spot.used for spot in drift.spots):
        sentences.append(f"The estimate used {counted(beads, 'bead')}.")
    if marks := [f"{mark.kind} ({extent_text(mark)})" for mark in drift.camera_marks]:
        sentences.append(f"It allowed for structure that stays with the camera: {listed(marks)}.")
    return sentences


def _outcome(drift: Trace) -> str:
    if drift.verdict == "unreliable":
        return "The estimate was judged unreliable, and does not support a correction."
    error = drift.quoted_error
    if drift.verdict == "no-drift":
        bound = f" (standard error {error})" if error else ""
        return f"No drift was detected{bound}, and the positions were left unchanged."
    text = f"The drift spanned {drift_range(drift)}"
    if drift.jumps:
        text += f", including {counted(len(drift.jumps), 'sudden jump')}"
    if error:
        text += f"; its root-mean-square standard error was {error}"
        if drift.precision:
            precision = length_text(drift.precision["xyz".index(error.axis)])
            text += f", against a localization precision of {precision} nm"
    return f"{text}."


def _shape(drift: Trace) -> list[str]:
    if drift.verdict == "unreliable":
        return []
    sentences = []
    if deformation := drift.deformation:
        chosen = "set by hand" if "model" in drift.settings else "chosen from the data"
        sentences.append(
            f"The correction included {MOTIONS[drift.model]} (a model {chosen}) and gave the "
            f"sample its mean shape; {deformation_range(deformation)}."
        )
    if drift.loose_regions:
        regions = counted(len(drift.loose_regions), "region")
        sentences.append(f"Motion of its own was found in {regions} of the field.")
    if motion := max(drift.unremoved_motion, default=0):
        sentences.append(
            f"The standard error includes up to {length_text(motion)} nm of motion within the "
            "sample that was not removed."
        )
    return sentences


def _gain(drift: Trace, resolution: Resolution, after: float) -> str:
    text = (
        "The lateral resolution by Fourier ring correlation of early with late localizations "
        f"(threshold 1/7; {_RING_CORRELATION})"
    )
    if drift.loose_regions:
        text += ", in the rest of the field,"
    if not (drift.deformation or drift.values[:, :2].any()):
        return f"{text} was {resolution_text(after)}."
    figures = f"{resolution_text(after)} after"
    if resolution.before:
        figures = f"{resolution_text(resolution.before)} before and {figures}"
    remark = " (no clear change)" if resolution.before and not resolution.changed else ""
    return (
        f"{text} was {figures} correction{remark}, measured on localizations that did not inform "
        "the trace that corrected them."
    )
