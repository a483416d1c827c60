"""Everything that calls the VocalTractLab library."""

from vocallearn.simulators.vtl.synthesizer import VocalTractLab

__all__ = ["VocalTractLab"]
