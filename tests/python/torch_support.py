"""Seeded sparse tensors and windows, and comparisons to within float32's noise."""

import math
import os
import unittest

import torch
from voxelnet.torch import SparseConvTensor


def random_tensor(rng, spatial_shape, channels, rows=None, batch_size=None):
    """Its rows are in no order. Some are so full that Winograd's method takes them."""
    batch_size = batch_size or rng.randint(1, 3)
    cells = torch.ones(batch_size, *spatial_shape).nonzero().int()
    rows = math.ceil(len(cells) * rng.choice([0.01, 0.1, 0.9])) if rows is None else rows
    generator = torch.Generator().manual_seed(rng.randrange(2**31))
    indices = cells[torch.randperm(len(cells), generator=generator)[:rows]]
    features = torch.randn(rows, channels, generator=generator, requires_grad=True)
    return SparseConvTensor(features, indices, spatial_shape, batch_size)


def random_window(rng, ndim):
    choices = {"kernel_size": [1, 2, 3, 3, 4], "stride": [1, 1, 2, 3], "padding": [0, 1, 1, 2], "dilation": [1, 1, 2]}
    if rng.random() < 0.25:
        choices = {"kernel_size": [3], "stride": [1], "padding": [1], "dilation": [1]}
    return {name: rng.choices(values, k=ndim) for name, values in choices.items()}


def largest(tensor):
    return float(tensor.detach().abs().max()) if tensor.numel() else 0.0


class TorchTest(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.set_num_threads(1)

    def seeds(self, count):
        for seed in range(count * int(os.environ.get("VOXELNET_TEST_ROUNDS", 1))):
            torch.manual_seed(seed)
            yield seed

    def assert_close(self, actual, expected, scale=None, tolerance=3e-5):
        self.assertEqual(actual.shape, expected.shape)
        self.assertLessEqual(largest(actual - expected), tolerance * largest(expected if scale is None else scale))

    def assert_same_gradients(self, result, inputs, expected, expected_inputs):
        """A bias before a norm has a gradient of 0, so each is held to the scale of them all."""
        upstream = torch.randn(result.shape)
        ours = torch.autograd.grad(result, inputs, upstream, retain_graph=True)
        theirs = torch.autograd.grad(expected, expected_inputs, upstream.to(expected.dtype), retain_graph=True)
        scale = torch.cat([each.flatten() for each in theirs])
        for gradient, wanted in zip(ours, theirs):
            self.assert_close(gradient, wanted, scale if largest(wanted) < 1e-2 * largest(scale) else None, 1e-4)
