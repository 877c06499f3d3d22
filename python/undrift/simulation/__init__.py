"""Simulated movies whose drift is known."""

from .camera import Camera
from .movie import Simulation, simulate
from .stage import Stage

__all__ = ["Camera", "Simulation", "Stage", "simulate"]
