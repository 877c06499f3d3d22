"""Simulated movies whose drift is known."""

from .camera import Camera
from .experiment import Experiment, simulate_experiment
from .minflux import simulate_minflux
from .movie import Simulation, simulate
from .stage import Stage
from .warp import Warp

__all__ = [
    "Camera",
    "Experiment",
    "Simulation",
    "Stage",
    "Warp",
    "simulate",
    "simulate_experiment",
    "simulate_minflux",
]
