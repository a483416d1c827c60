"""Closed-form learning from pairs of articulation and sound, shared among the processes of a distributed run."""

import torch
from torch import Tensor

from vocallearn.data.tutor import Examples
from vocallearn.distributed import own_share, summed
from vocallearn.nn import EchoStateNetwork
from vocallearn.tasks.learner import Learner


def learn_examples(learner: Learner, examples: Examples) -> None:
    """`Learner.fit`."""
    learner.start(*examples)
    learn_pairs(learner, *examples)


def learn_pairs(learner: Learner, articulation: Tensor, features: Tensor) -> None:
    """`Learner.partial_fit`."""
    for model, pair in zip(learner.reservoirs(), learner.training_pairs(articulation, features), strict=False):
        update(model, *pair)


def update(network: EchoStateNetwork, x: Tensor, y: Tensor, weights: Tensor | None = None) -> None:
    """`partial_fit`, with each process summing the statistics of its share of the sequences."""
    own = own_share(x.shape[-3])
    moments = torch.zeros_like(network.readout.moments)
    if own.stop > own.start:
        share = None if weights is None else weights[..., own, :]
        moments = network.moments_of(x[..., own, :, :], y[..., own, :, :], weights=share)
    network.readout.partial_fit_moments(summed(moments))
