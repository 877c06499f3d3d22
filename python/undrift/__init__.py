"""Sample-drift correction for single-molecule localization microscopy."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import forks as forks  # It must be there before any fork.
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .alignment import align as align
    from .batch import correct_many as correct_many
    from .batch.experiment import align_files as align_files
    from .comparison import rise as rise
    from .correction import correct as correct
    from .deformation import Deformation as Deformation
    from .deformation import Region as Region
    from .drift import Drift as Drift
    from .errors import InputError as InputError
    from .estimation import estimate as estimate
    from .localizations import Localizations as Localizations
    from .methods.auto import Auto as Auto
    from .methods.basdi import Basdi as Basdi
    from .methods.basdi import Round as Round
    from .methods.correlation import Correlation as Correlation
    from .methods.fiducials import Fiducials as Fiducials
    from .reading import read as read
    from .report import Resolution as Resolution
    from .report import held_out_resolution as held_out_resolution
    from .report import methods_paragraph as methods_paragraph
    from .report import plot_trace as plot_trace
    from .report import write_alignment_report as write_alignment_report
    from .report import write_report as write_report
    from .shifts import combine_shifts as combine_shifts
    from .simulation import Camera as Camera
    from .simulation import Experiment as Experiment
    from .simulation import Simulation as Simulation
    from .simulation import Stage as Stage
    from .simulation import Warp as Warp
    from .simulation import simulate as simulate
    from .simulation import simulate_experiment as simulate_experiment
    from .simulation import simulate_minflux as simulate_minflux
    from .ties import LinearMap as LinearMap
    from .ties import Tie as Tie
    from .trace import CameraMark as CameraMark
    from .trace import Jump as Jump
    from .trace import LeftOut as LeftOut
    from .trace import Spot as Spot
    from .tracker import Tracker as Tracker

# Names load on first use, so that the command starts without NumPy.
_MODULES = {
    "Auto": "methods.auto",
    "Basdi": "methods.basdi",
    "Camera": "simulation",
    "CameraMark": "trace",
    "Correlation": "methods.correlation",
    "Deformation": "deformation",
    "Drift": "drift",
    "Experiment": "simulation",
    "Fiducials": "methods.fiducials",
    "InputError": "errors",
    "Jump": "trace",
    "LeftOut": "trace",
    "LinearMap": "ties",
    "Localizations": "localizations",
    "Region": "deformation",
    "Resolution": "report",
    "Round": "methods.basdi",
    "Simulation": "simulation",
    "Spot": "trace",
    "Stage": "simulation",
    "Tie": "ties",
    "Tracker": "tracker",
    "Warp": "simulation",
    "align": "alignment",
    "align_files": "batch.experiment",
    "combine_shifts": "shifts",
    "correct": "correction",
    "correct_many": "batch",
    "estimate": "estimation",
    "held_out_resolution": "report",
    "methods_paragraph": "report",
    "plot_trace": "report",
    "read": "reading",
    "rise": "comparison",
    "simulate": "simulation",
    "simulate_experiment": "simulation",
    "simulate_minflux": "simulation",
    "write_alignment_report": "report",
    "write_report": "report",
}
__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'undrift' has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
