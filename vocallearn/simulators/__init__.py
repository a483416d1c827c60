"""Bodies that turn commands into sound or movement."""

from vocallearn.simulators.base import Simulator, Synthesizer
from vocallearn.simulators.mass_spring import MassSpringTract
from vocallearn.simulators.tube import TubeTract
from vocallearn.simulators.vtl import VocalTractLab

__all__ = ["MassSpringTract", "Simulator", "Synthesizer", "TubeTract", "VocalTractLab"]
