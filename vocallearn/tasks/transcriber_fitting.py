"""Teaching the `Transcriber` on synthetic voices."""

from typing import Any

from torch import Tensor

from vocallearn.data.voices.stream import Voices
from vocallearn.tasks.descent import DescentTask
from vocallearn.tasks.transcriber import Transcriber


class TranscriberFitting(DescentTask):
    def __init__(self, transcriber: Transcriber, learning_rate: float) -> None:
        super().__init__()
        self.transcriber, self.learning_rate = transcriber, learning_rate

    def training_step(self, batch: Voices) -> Tensor:
        loss = self.transcriber.loss(batch.power, batch.phones)
        self.log("transcriber_loss", loss)
        return loss

    def configure_optimizers(self) -> Any:
        return self.one_cycle([{"params": list(self.parameters()), "lr": self.learning_rate}], 0.05)
