"""What the two kinds of practice share."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import torch
from torch import nn

from vocallearn.data.base import Examples
from vocallearn.data.draws import Clips
from vocallearn.data.tutor import Tutor
from vocallearn.distributed import gathered, map_distributed
from vocallearn.errors import InputError
from vocallearn.nn import EchoStateNetwork
from vocallearn.nn.input_weights import fit_input_weights
from vocallearn.padding import frame_mask
from vocallearn.seeding import generator_for
from vocallearn.simulators import Synthesizer, TubeTract
from vocallearn.simulators.tube import refit
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.learning_rules import is_ensemble
from vocallearn.tasks.objective import CostSettings
from vocallearn.tasks.pairs import Pairs
from vocallearn.tasks.practice.babbling import Babbler, Babbling

_BATCHES_TO_START = 80  # for the scales and the prior
_BABBLES_TO_START = 12
_MANY_INPUTS = 256
_STEPS_FOR_AN_INPUT = 8
_FIRST_REFIT_CLIP = 2**40  # beyond the number of any that is practised
_REFIT_STEPS_A_CLIP = 8


class Practice(nn.Module):
    """Args:
    body: what the learner practises aloud on.
    tube: the differentiable tract that it searches on.
    rehearsal: the weights of the cost that it lowers there.
    babbling: the source of examples, in place of the tutor.
    refit: after each iteration `body` speaks the attempts at so many clips, and `tube` learns from them.
    """

    def __init__(
        self,
        body: Synthesizer,
        tube: TubeTract,
        rehearsal: CostSettings,
        babbling: Babbling | None,
        refit: int,
        seed: int,
    ) -> None:
        super().__init__()
        if refit < 0 or (refit and body.differentiable):
            raise InputError("refit is 0 or more, and fits the tube to a body without a gradient: use simulator=vtl")
        self.refit = refit
        self.body = body
        self.tube = tube
        self.rehearsal = rehearsal
        self.babbling = babbling
        self.seed = seed

    def check(self, learner: Learner, tutor: Tutor | None) -> None:
        """Refuse a pairing that has no meaning."""
        if self.refit and tutor is None:
            raise InputError("refit draws its clips from a tutor, so it does not go with a plain DataLoader")

    def refit_tube(self, learner: Learner, tutor: Tutor, clips: Clips, iteration: int) -> None:
        """The tube is the learner's forward model, and learns as the paper's does: from the sound of its attempts."""
        first = _FIRST_REFIT_CLIP + iteration * self.refit
        batch = clips.batch(iteration, range(first, first + self.refit))
        assert batch.clips is not None
        tutor.note(batch.problems)
        goals = batch.clips.moved_to(learner.ear.device)
        commands = Imitator(learner, self.tube, []).first_pass(goals, learner.ear.listen(goals))
        articulation = self.tube.clip(learner.articulation(commands.reshape(-1, *commands.shape[-3:])[0]))
        power = map_distributed(self.body.mel_power, articulation, goals.lengths)
        refit(self.tube, articulation, power, goals.lengths, _REFIT_STEPS_A_CLIP * self.refit)

    def babbler(self, learner: Learner, tutor: Tutor | None) -> Babbler | None:
        if self.babbling is None:
            return None
        running_speech = tutor is None or tutor.running_speech
        return Babbler(self.babbling, learner.embodied(self.tube), learner.ear, running_speech, self.seed)

    def start(self, learner: Learner, tutor: Tutor | None, learn: bool = True) -> None:
        """Set the scales and the prior from the first examples, and perhaps `learn` those."""
        babbler = self.babbler(learner, tutor)
        if babbler is not None:
            start_from(learner, babbler.first_examples(), _BABBLES_TO_START, learn)
        else:
            assert tutor is not None
            start_from(learner, as_commands(learner, tutor.first_examples()), _BATCHES_TO_START, learn)


def as_commands(learner: Learner, batches: Iterable[Examples]) -> Iterator[Examples]:
    """The tutor's examples on the learner's device, with their articulation as it would command it."""
    for batch in batches:
        articulation, features, lengths = (None if field is None else field.to(learner.ear.device) for field in batch)
        assert articulation is not None and features is not None
        yield Examples(learner.commands(articulation), features.float(), lengths)


def start_from(learner: Learner, batches: Iterator[Examples], scaled_by: int = 1, learn: bool = True) -> None:
    """`Learner.fit`, shared among the processes. The first `scaled_by` batches set the scales and the prior."""
    first = list(islice(batches, scaled_by))
    articulation = []
    features = []
    for batch in first:
        steps = batch.features.shape[1]
        lengths = batch.features.new_full((len(batch.features),), steps) if batch.lengths is None else batch.lengths
        real = frame_mask(lengths, steps)
        articulation.append(learner.folded(batch.articulation)[real])
        features.append(batch.features[real])
    learner.start(torch.cat(articulation).view(1, -1, len(learner.prior.mean)), torch.cat(features)[None])
    if learn:
        blocks = (Pairs(*batch).own_share() for batch in chain(first, batches))
        learner.learn(with_inputs_fitted(learner, blocks), distributed=True)


def with_inputs_fitted(learner: Learner, blocks: Iterable[Pairs], always: bool = False) -> Iterable[Pairs]:
    """The same blocks, once a reservoir's input weights have been fitted to them. That clears its readout.

    A random projection of an encoder's features loses most of what matters, and one of a few MFCCs does not. So unless
    `always`, it is done for a single reservoir with many inputs, given enough steps to fit them.
    """
    model = learner.inverse_model
    if (
        not isinstance(model, EchoStateNetwork)
        or is_ensemble(model)
        or not (always or model.in_features > _MANY_INPUTS)
    ):
        return blocks
    blocks = list(blocks)
    sequences = [learner.sequences(block, "inverse") for block in blocks if "inverse" in block.models]
    steps = sum(gathered([block.x.shape[:-1].numel() for block in sequences]))
    if always or steps >= _STEPS_FOR_AN_INPUT * model.in_features:
        fit_input_weights(model, sequences, generator_for("input weights"))
    return blocks
