"""Fitting a `TubeTract` to VocalTractLab: first its geometry to tubes, then its acoustics to sounds."""

from typing import Any

from torch import Tensor

from vocallearn.data.tube_samples import RESONANCE_BAND
from vocallearn.features import log_mel
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.seeding import generator_for
from vocallearn.simulators import TubeTract
from vocallearn.tasks.descent import DescentTask


class _Fitting(DescentTask):
    def __init__(self, tract: TubeTract, learning_rate: float) -> None:
        super().__init__()
        self.tract, self.learning_rate = tract, learning_rate


class GeometryFitting(_Fitting):
    def training_step(self, batch: dict[str, dict[str, Tensor]]) -> Tensor:
        loss = self.tract.geometry.loss(**batch["postures"])
        self.log("geometry_loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> Any:
        return self.one_cycle([{"params": list(self.tract.geometry.parameters()), "lr": self.learning_rate}], 0.03)


class AcousticsFitting(_Fitting):
    """Minimises the log-mel error of both outputs, and a little that of the overall level.

    On the spectra alone the fit would use noise to fill in for the voice, which the waveform gives away. The
    error of the transfer function keeps the tube's constants from making up for the sources, which would move
    its resonances by up to 5%.
    """

    def training_step(self, batch: dict[str, dict[str, Tensor]]) -> Tensor:
        parameters, target, acoustics = batch["sounds"]["parameters"], batch["sounds"]["power"], self.tract.acoustics
        postures, magnitude = batch["resonances"]["parameters"], batch["resonances"]["magnitude"]
        transfer = acoustics.waveguide(RESONANCE_BAND.to(postures), *self.tract.geometry(postures)).glottis
        resonance_error = (10 * transfer.log10() - 20 * magnitude.log10()).abs().mean()
        envelopes = self.tract.envelopes(parameters)
        audio = acoustics.waveform(envelopes, parameters[..., TRACT_VALUES:], generator_for(self.global_step))
        outputs = {"spectra": acoustics.mel(envelopes), "waveform": self.tract.mfcc.mel(audio)}
        errors = {name: (log_mel(power) - log_mel(target)).abs().mean() for name, power in outputs.items()}
        level = 10 * ((outputs["spectra"].sum((1, 2)) + 1e-6) / (target.sum((1, 2)) + 1e-6)).log10()
        self.log_dict({f"log_mel_error_db/{name}": error for name, error in errors.items()}, prog_bar=True)
        return errors["spectra"] + errors["waveform"] + 2 * resonance_error + 0.1 * level.abs().mean()

    def configure_optimizers(self) -> Any:
        acoustics = self.tract.acoustics
        sources = {"params": list(acoustics.sources.parameters()), "lr": self.learning_rate}
        physics = {"params": list(acoustics.waveguide.parameters()), "lr": 3 * self.learning_rate, "weight_decay": 0}
        return self.one_cycle([sources, physics], 0.1)
