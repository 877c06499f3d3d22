"""Bruker Vutara's particle table."""

from .layout import Dialect

DIALECT = Dialect(
    name="Vutara",
    roles={
        # The column "frame" counts within a cycle; this one runs through the whole recording.
        "frame": ["image-ID"],
        "x": ["x"],
        "y": ["y"],
        "z": ["z"],
        "precision": ["precisionx"],
        "precision_y": ["precisiony"],
        "precision_z": ["precisionz"],
        "channel": ["vis-probe", "probe"],
        "valid": ["valid"],
    },
    unit="nm",
    z_unit="nm",
    frame_base=0,
)
