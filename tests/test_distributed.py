"""Gradient descent in two processes."""

import torch
from torch import distributed, multiprocessing
from torch.testing import assert_close

from vocallearn.data.tube_samples import random_batches
from vocallearn.nn.descent import descend


def fitted(rank=None, folder=None):
    if folder:
        distributed.init_process_group("gloo", f"file://{folder}/meeting", world_size=2, rank=rank)
    generator, weight = torch.Generator().manual_seed(0), torch.zeros(3, requires_grad=True)
    batches = random_batches({"parameters": torch.randn(24, 3, generator=generator)}, 4, generator)

    def loss(_):
        batch = next(batches)["parameters"]
        assert len(batch) == (2 if folder else 4)
        return (batch @ weight - batch[:, 0].sin()).square().mean()

    descend([{"params": [weight], "lr": 0.1}], loss, 30, distributed=True)
    return torch.save(weight, folder / str(rank)) if folder else weight


def test_each_takes_half_of_a_batch_and_both_end_as_one_would(tmp_path):
    multiprocessing.spawn(fitted, (tmp_path,), 2)
    assert_close([torch.load(tmp_path / rank) for rank in "01"], [fitted()] * 2)
    assert fitted()[0] > 0.3
