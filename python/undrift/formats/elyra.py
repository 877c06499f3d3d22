"""Zeiss Elyra's text export."""

from .layout import Dialect

DIALECT = Dialect(
    name="Elyra",
    roles={
        "frame": ["First Frame"],
        "x": ["Position X"],
        "y": ["Position Y"],
        "z": ["Position Z"],
        "precision": ["Precision"],
        "precision_z": ["Precision Z"],
        "channel": ["Channel"],
    },
    footer=b"VoxelSizeX",
    remarks=r"^\x00*$|^\x00*[A-Za-z][\w ]* :",
    frame_base=1,
)
