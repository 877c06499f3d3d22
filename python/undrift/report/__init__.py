"""Evidence on a correction: a trace against time, the resolution, and the one-page report."""

from .experiment import write_alignment_report
from .page import write_report
from .paragraph import methods_paragraph
from .resolution import Resolution, held_out_resolution
from .trace import plot_trace

__all__ = [
    "Resolution",
    "held_out_resolution",
    "methods_paragraph",
    "plot_trace",
    "write_alignment_report",
    "write_report",
]
