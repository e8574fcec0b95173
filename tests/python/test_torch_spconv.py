"""voxelnet.torch against spconv's own CPU build."""

import random
import unittest

import spconv.pytorch as theirs
import torch
import voxelnet.torch as ours
from spconv.pytorch.utils import PointToVoxel
from torch import nn
from torch_support import TorchTest, random_tensor, random_window

theirs.ops.get_current_stream = lambda: 0  # its backward pass asks for CUDA's, even on the CPU


def random_network(module, seed, ndim, channels):
    rng = random.Random(seed)

    def layer(kind, *given, **options):
        return getattr(module, f"{kind}{ndim}d")(*given, **options)

    def submanifold(inputs, outputs, **options):
        window = random_window(rng, ndim)
        window["kernel_size"] = [size | 1 for size in window["kernel_size"]] if rng.random() < 0.8 else 1
        return layer("SubMConv", inputs, outputs, bias=rng.random() < 0.5, **window, **options)

    window = random_window(rng, ndim)
    window["kernel_size"][0] = max(window["kernel_size"][0], 2)
    kind = rng.choice(["SparseConv", "SparseConv", "SparseMaxPool", "SparseConvTranspose"])
    if kind == "SparseConvTranspose":
        window["dilation"] = 1
    middle = layer(kind, *[16, 16] * (kind != "SparseMaxPool"), **window, indice_key="middle")

    layers = [submanifold(channels, 16, indice_key="first"), nn.BatchNorm1d(16), middle, submanifold(16, 7)]
    if kind != "SparseConvTranspose" and rng.random() < 0.5:
        layers.append(layer("SparseInverseConv", 7, 5, window["kernel_size"], indice_key="middle"))
    return module.SparseSequential(*layers)


class Spconv(TorchTest):
    def test_random_networks_load_its_weights_and_give_its_outputs_and_gradients(self):
        for seed in self.seeds(80):
            with self.subTest(seed=seed):
                self.check_network(seed)

    def check_network(self, seed):
        rng = random.Random(-seed - 1)
        ndim, channels = rng.choice([2, 3]), rng.choice([1, 4, 16])
        x = random_tensor(rng, [rng.randint(7, 12) for _ in range(ndim)], channels, rows=rng.randint(30, 49))
        net, peer = (random_network(module, seed, ndim, channels) for module in (ours, theirs))
        net.load_state_dict(peer.state_dict())

        y, expected = net(x), peer(theirs.SparseConvTensor(x.features, x.indices, x.spatial_shape, x.batch_size))
        wanted = expected.indices.tolist()
        self.assertEqual(y.indices.tolist(), wanted if len(net) == 5 else sorted(wanted))
        self.assert_close(y.dense(), expected.dense())
        inputs = [[x.features, *each.parameters()] for each in (net, peer)]
        self.assert_same_gradients(y.dense(), inputs[0], expected.dense(), inputs[1])

    def test_ties_in_max_pooling_share_as_they_do_there(self):
        x = random_tensor(random.Random(0), (8, 8), 4, rows=40)
        features = x.features.round()
        y, expected = (
            module.SparseMaxPool2d(3, 2)(module.SparseConvTensor(features, x.indices, (8, 8), x.batch_size)).dense()
            for module in (ours, theirs)
        )
        self.assert_same_gradients(y, [features], expected, [features])

    def test_the_same_seed_gives_the_same_untrained_weights(self):
        states = []
        for module in (ours, theirs):
            torch.manual_seed(1)
            states.append(module.SparseConv3d(4, 8, (3, 1, 2)).state_dict())
        torch.testing.assert_close(*states)

    def test_it_has_what_openpcdet_asks_of_the_package(self):
        self.assertGreaterEqual(float(ours.__version__[2:]), 2.2)
        ours.constants.SPCONV_USE_DIRECT_TABLE = False
        for layer in (ours.SubMConv3d(1, 1, 3), ours.SparseConv2d(1, 1, 3), ours.SparseInverseConv3d(1, 1, 3, "key")):
            self.assertIsInstance(layer, ours.conv.SparseConvolution)

    def test_the_voxels_are_its_own_to_the_bit(self):
        for seed in self.seeds(10):
            rng = random.Random(seed)
            features, size = rng.randint(3, 6), [rng.choice([0.16, 0.2, 0.7]) for _ in range(3)]
            given = size, [0, -4, -3, 7.04, 4, 1], features, rng.choice([50, 5000]), rng.randint(1, 5)
            points = (torch.randn(3000, features) * 2).round(decimals=rng.choice([1, 5]))
            voxeliser, peer = ours.PointToVoxel(*given), PointToVoxel(*given)
            self.assertEqual(voxeliser.grid_size, peer.grid_size)
            results = [each.generate_voxel_with_id(points) for each in (voxeliser, peer)]
            torch.testing.assert_close(*results, rtol=0, atol=0)


if __name__ == "__main__":
    unittest.main()
