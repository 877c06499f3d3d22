"""Simulated movies whose drift is known."""

from .camera import Camera
from .experiment import Experiment, simulate_experiment
from .movie import Simulation, simulate
from .stage import Stage

__all__ = ["Camera", "Experiment", "Simulation", "Stage", "simulate", "simulate_experiment"]
