"""ONI: the Nanoimager's CSV, and the tables of its CODI service."""

from .layout import Dialect

NANOIMAGER = Dialect(
    name="ONI Nanoimager",
    roles={
        "frame": ["Frame"],
        "x": ["X"],
        "y": ["Y"],
        "z": ["Z"],
        "precision": ["X precision", "localization precision"],
        "precision_y": ["Y precision"],
        "channel": ["Channel"],
    },
    marks=["Channel"],
    bracket="(",
    frame_base=0,
)

CODI = Dialect(
    name="ONI CODI",
    roles={
        "frame": ["frameIndex"],
        "x": ["x"],
        "y": ["y"],
        "z": ["z"],
        "precision": ["variance_x", "localization precision"],
        "precision_y": ["variance_y"],
        "channel": ["channelIndex"],
    },
    frame_base=0,
)
