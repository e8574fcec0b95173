"""voxelnet.torch against dense PyTorch in float64, and as a guest in PyTorch's process."""

import copy
import gc
import io
import os
import pickle
import random
import re
import subprocess
import sys
import unittest
import weakref
from pathlib import Path

import torch
import torch.nn.functional as F
import voxelnet.torch as sparse
from torch import nn
from torch_support import TorchTest, largest, random_tensor, random_window
from voxelnet.torch import SparseConvTensor, sparsify


def dense_of(x, features):
    """By PyTorch's own indexing."""
    dense = features.new_zeros(x.batch_size, *x.spatial_shape, features.shape[1])
    return dense.index_put(tuple(x.indices.long().T), features).movedim(-1, 1)


def rows_of(dense, x):
    return dense.movedim(1, -1)[tuple(x.indices.long().T)]


def doubled(tensor):
    return tensor.detach().double().requires_grad_()


class Residual(nn.Module):
    def __init__(self, channels, stride):
        super().__init__()
        self.first = nn.Conv3d(channels, channels, 3, stride, 1)
        self.norm = nn.BatchNorm3d(channels)
        self.second = nn.Conv3d(channels, channels, 3, padding=1, bias=False)
        self.shortcut = nn.Conv3d(channels, channels, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        y = self.norm(self.first(x))
        F.relu(y, inplace=True)
        y = self.second(y)
        y += self.shortcut(x)
        return torch.relu(y)


def random_dense_network(rng, ndim, channels):
    layers = []
    for _ in range(rng.randint(1, 3)):
        options = {"affine": rng.random() < 0.7, "track_running_stats": rng.random() < 0.7}
        norm = getattr(nn, f"BatchNorm{ndim}d")(channels, 1e-3, rng.choice([0.1, 0.6, None]), **options)
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            if tensor is not None:
                nn.init.uniform_(tensor, 0.3 if tensor is norm.running_var else -1, 1)
        layers += rng.choice([[norm, nn.ReLU(rng.random() < 0.5)], [norm], [nn.ReLU()], []])

        window, kind, outputs = random_window(rng, ndim), rng.random(), rng.choice([3, 16])
        if kind < 0.15:
            window["output_padding"] = [rng.randrange(stride) for stride in window["stride"]]
        elif kind < 0.3:
            window |= {"stride": 1, "padding": "same"}
        layer = getattr(nn, f"Conv{'Transpose' * (kind < 0.15)}{ndim}d")
        layers.append(nn.Sequential(layer(channels, outputs, bias=rng.random() < 0.5, **window), nn.Identity()))
        channels = outputs
    return nn.Sequential(*layers, *[getattr(nn, f"BatchNorm{ndim}d")(channels, 1e-3), nn.ReLU()] * rng.randrange(2))


def middle_layers(channels=16):
    windows = [(3, (2, 1, 1), 1), (3, 1, (0, 1, 1)), (3, (2, 1, 1), 1)]
    units = [(nn.Conv3d(channels, channels, *each), nn.BatchNorm3d(channels), nn.ReLU()) for each in windows]
    return nn.Sequential(*(layer for unit in units for layer in unit))


def unet():
    return sparse.SparseSequential(
        sparse.SubMConv3d(16, 8, 3, indice_key="fine"),
        nn.BatchNorm1d(8),
        nn.ReLU(),
        sparse.SparseConv3d(8, 16, 3, 2, 1, indice_key="down"),
        sparse.SparseMaxPool3d(2, indice_key="pool"),
        sparse.SparseInverseConv3d(16, 16, 2, indice_key="pool"),
        sparse.SparseInverseConv3d(16, 8, 3, indice_key="down"),
        sparse.SubMConv3d(8, 8, 3, indice_key="fine"),
        nn.Linear(8, 3),
    )


def scan(seed=0, rows=200):
    return random_tensor(random.Random(seed), (10, 12, 70), 16, rows=rows, batch_size=2)


class Exact(TorchTest):
    def assert_equals_dense(self, module, x, checkpoint=False, channels_first=True):
        reference, features = copy.deepcopy(module).double(), doubled(x.features)
        expected = reference(dense_of(x, features).clone())
        y = sparsify(module, checkpoint)(x)
        result = y.dense() if channels_first else y.dense(False).movedim(-1, 1)
        self.assert_close(result, expected)
        self.assert_close(y.features, rows_of(expected, y), scale=expected)

        ours, theirs = [x.features, *module.parameters()], [features, *reference.parameters()]
        self.assert_same_gradients(result, ours, expected, theirs)
        for buffer, wanted in zip(module.buffers(), reference.buffers()):
            self.assert_close(buffer, wanted, scale=wanted.abs() + 1)

    def test_random_networks_give_the_dense_outputs_gradients_and_statistics(self):
        for seed in self.seeds(60):
            rng = random.Random(seed)
            ndim, channels = rng.choice([2, 3]), rng.choice([2, 16])
            x = random_tensor(rng, [rng.randint(7, 12) for _ in range(ndim)], channels)
            module = random_dense_network(rng, ndim, channels).train(rng.random() < 0.7)
            try:
                expected = copy.deepcopy(module).double()(dense_of(x, x.features).double())
            except (RuntimeError, ValueError):  # the grid has shrunk to nothing
                continue
            if 0 < largest(expected) < 1e-12:  # a norm of a constant, where rounding decides what the ReLU passes
                continue
            with self.subTest(seed=seed):
                self.assert_equals_dense(module, x, checkpoint=seed % 3 == 0, channels_first=seed % 4 > 0)

    def test_modules_of_ones_own_may_add_and_work_in_place(self):
        for checkpoint in (False, True):
            self.assert_equals_dense(
                nn.Sequential(Residual(16, 1), Residual(16, 2), Residual(16, 1)), scan(), checkpoint
            )

    def test_its_result_and_its_input_add_up_either_way_round(self):
        x = scan()
        y = sparsify(nn.Conv3d(16, 16, 3, padding=1))(x)
        for total in (x + y, y + x):
            self.assert_close(total.dense(), x.dense() + y.dense())

    def test_an_empty_tensor_gives_the_response_to_zeros(self):
        self.assert_equals_dense(middle_layers().eval(), scan(rows=0))

    def test_a_wide_grid_is_made_dense_in_several_bands(self):
        self.assert_equals_dense(nn.Conv2d(1, 33, 3, padding=1), random_tensor(random.Random(0), (23, 300), 1, rows=99))

    def test_checkpointing_changes_no_bit_and_keeps_less(self):
        def step(checkpoint):
            torch.manual_seed(0)
            module, x, kept = sparsify(middle_layers(), checkpoint), scan(), []
            with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t.numel()) or t, lambda t: t):
                y = module(x)
            y.dense().square().sum().backward()
            return sum(kept), [x.features.grad, *(p.grad for p in module.parameters()), *module.buffers()]

        (plain, expected), (saved, results) = step(False), step(True)
        self.assertLess(saved, plain / 2)
        self.assertTrue(all(map(torch.equal, results, expected)))

    def test_the_result_shares_the_modules_state_and_mode(self):
        module = middle_layers()
        result = sparsify(module)
        self.assertEqual(list(result.state_dict()), list(module.state_dict()))
        self.assertTrue(all(a is b for a, b in zip(result.parameters(), module.parameters())))
        self.assertFalse(result.eval()[1].training or module.training)

        layer, visited = nn.Conv3d(2, 2, 1), []
        sparsify(layer).apply(visited.append)
        self.assertIn(layer, visited)

    def test_an_attribute_of_the_result_is_the_modules_own(self):
        class Switched(nn.Conv3d):
            rectifies = True

            def forward(self, x):
                return F.relu(super().forward(x)) if self.rectifies else super().forward(x)

        module, x = Switched(16, 3, 3), scan()
        result = copy.deepcopy(sparsify(module))
        self.assertEqual(result.out_channels, 3)
        self.assertFalse(hasattr(result, "width"))

        result.rectifies = module.rectifies = False
        self.assert_close(result(x).dense(), module(x.dense()))

    def test_sparsifying_again_changes_only_the_checkpointing(self):
        once, x = sparsify(middle_layers()), scan()
        twice = sparsify(once, checkpoint=True)
        self.assertEqual((once.checkpoint, twice.checkpoint), (False, True))
        self.assertEqual(list(twice.state_dict()), list(once.state_dict()))
        self.assertTrue(torch.equal(twice(x).dense(), once(x).dense()))

    def test_its_result_goes_on_through_exact_layers_only(self):
        module, x = middle_layers().eval(), scan()
        chain = sparse.SparseSequential(sparsify(module[:2]), module[2], sparsify(module[3:]), sparse.ToDense())
        self.assertTrue(torch.equal(chain(x), sparsify(module)(x).dense()))

        y = sparsify(module)(x)
        for layer in sparse.SubMConv3d(16, 16, 3), sparse.SparseConv3d(16, 16, 2), sparse.SparseMaxPool3d(2):
            self.assertRaisesRegex(ValueError, "sparsify.*background", layer, y)
            layer(SparseConvTensor(y.features, y.indices, y.spatial_shape, y.batch_size))
        self.assertRaisesRegex(NotImplementedError, "replace_feature", y.replace_feature, y.features)
        self.assertRaisesRegex(NotImplementedError, "sigmoid", torch.sigmoid, y)
        y.indices[0, 3] += 1
        self.assertRaises((NotImplementedError, ValueError), y.dense)

    def test_what_it_cannot_do_is_refused_by_name(self):
        for words, layer in {
            "MaxPool3d.*'1.0'": nn.MaxPool3d(2),
            "Dropout": nn.Dropout(),
            "groups=2": nn.Conv3d(2, 2, 3, groups=2),
            "padding_mode='circular'": nn.Conv3d(2, 2, 3, padding_mode="circular"),
        }.items():
            self.assertRaisesRegex(NotImplementedError, words, sparsify, nn.Sequential(nn.ReLU(), nn.Sequential(layer)))

        y = sparsify(nn.Conv3d(16, 16, 1))(scan())
        for words, use in {
            r"\.view": lambda: y.view(2, -1),
            r"operator \*": lambda: 2 * y,
            "operator -": lambda: y - y,
            "alpha": lambda: torch.add(y, y, alpha=2),
            "cat": lambda: torch.cat([y, y], 1),
        }.items():
            self.assertRaisesRegex(NotImplementedError, words + r".*\.dense", use)
        self.assertFalse(hasattr(y, "shape"))


class ActiveOnly(TorchTest):
    """Each layer is the dense one, read at its output's sites."""

    def assert_is_dense_layer(self, layer, x, dense_layer):
        features, weight, bias = doubled(x.features), doubled(layer.weight), doubled(layer.bias)
        y = layer(x)
        expected = rows_of(dense_layer(dense_of(x, features), weight.movedim(-1, 1), bias), y)
        self.assert_close(y.features, expected)
        self.assert_same_gradients(
            y.features, [x.features, layer.weight, layer.bias], expected, [features, weight, bias]
        )
        return y

    def test_convolutions_of_random_windows(self):
        for seed in self.seeds(25):
            with self.subTest(seed=seed):
                self.check_convolutions(random.Random(seed))

    def check_convolutions(self, rng):
        ndim, channels = rng.choice([2, 3]), rng.choice([3, 16])
        x, window = random_tensor(rng, [rng.randint(7, 14) for _ in range(ndim)], channels), random_window(rng, ndim)
        window["kernel_size"][-1] = max(window["kernel_size"][-1], 2)
        kernel, (stride, padding, dilation) = window["kernel_size"], (window[key] for key in list(window)[1:])
        convolve, transpose = getattr(F, f"conv{ndim}d"), getattr(F, f"conv_transpose{ndim}d")

        layer = getattr(sparse, f"SubMConv{ndim}d")(channels, 16, [size | 1 for size in kernel], dilation=dilation)
        y = self.assert_is_dense_layer(layer, x, lambda *given: convolve(*given, 1, "same", dilation))
        self.assertIs(y.indices, x.indices)

        layer = getattr(sparse, f"SparseConv{ndim}d")(channels, 16, **window, indice_key="key")
        y = self.assert_is_dense_layer(layer, x, lambda *given: convolve(*given, stride, padding, dilation))
        marks = dense_of(x, torch.ones(len(x.indices), 1))
        reached = convolve(marks, torch.ones(1, 1, *kernel), None, stride, padding, dilation)
        self.assertEqual(y.indices.tolist(), reached[:, 0].nonzero().tolist())

        def inverse(dense, weight, bias):
            wide = F.pad(transpose(dense, weight.transpose(0, 1), None, stride, 0, 0, 1, dilation), [0, 3] * ndim)
            cropped = wide[(..., *(slice(first, first + size) for first, size in zip(padding, x.spatial_shape)))]
            return cropped + bias.view(-1, *[1] * ndim)

        y = y.replace_feature(y.features.detach().requires_grad_())
        z = self.assert_is_dense_layer(getattr(sparse, f"SparseInverseConv{ndim}d")(16, 5, kernel, "key"), y, inverse)
        self.assertEqual((z.indices.tolist(), z.spatial_shape), (x.indices.tolist(), x.spatial_shape))

    def test_max_pooling_is_held_at_zero_unless_it_is_the_gpus_kind(self):
        x = scan()
        features = doubled(x.features)
        holes = dense_of(x, torch.ones_like(features)) == 0
        maxima = F.max_pool3d(dense_of(x, features).masked_fill(holes, -torch.inf), 3, 2, 1)
        for algo, dense in ((None, maxima.relu()), (sparse.ConvAlgo.MaskImplicitGemm, maxima)):
            y = sparse.SparseMaxPool3d(3, 2, 1, algo=algo)(x)
            self.assert_close(y.features, rows_of(dense, y))
            self.assert_same_gradients(y.features, [x.features], rows_of(dense, y), [features])

    def test_a_fused_norm_and_relu_equal_pytorchs_which_a_hook_brings_back(self):
        for training in (True, False):
            x, net, seen = scan(), unet().train(training), []
            hooked = copy.deepcopy(net)
            hooked[1].register_forward_hook(lambda _, given, result, seen=seen: seen.append(result.shape))
            y, expected = net(x).features, hooked(x).features
            self.assertEqual(seen, [(200, 8)])
            self.assert_close(y, expected)
            self.assert_same_gradients(y, list(net.parameters()), expected, list(hooked.parameters()))
            torch.testing.assert_close(net.state_dict(), hooked.state_dict())

    def test_to_and_from_dense(self):
        x = scan()
        self.assertTrue(x.dense().is_contiguous() and torch.equal(x.dense(), dense_of(x, x.features)))
        self.assertTrue(torch.equal(SparseConvTensor.from_dense(x.dense(False)).dense(), x.dense()))
        for weights in (torch.randn(2, 16, 10, 12, 70), torch.randn(2, 10, 12, 70, 16).movedim(-1, 1)):
            self.assertTrue(torch.equal(torch.autograd.grad(x.dense(), x.features, weights)[0], rows_of(weights, x)))

    def test_the_order_and_strides_of_the_input_change_no_bit(self):
        x, net, order = scan(), unet().eval(), torch.randperm(200)
        other = SparseConvTensor(
            x.features[order].T.contiguous().T, x.indices[order].T.contiguous().T, x.spatial_shape, 2
        )
        self.assertTrue(torch.equal(net[0](other).features, net[0](x).features[order]))
        self.assert_close(net(other).features, net(x).features[order])

    def test_indices_that_change_are_read_again(self):
        x, layer = scan(), sparse.SubMConv3d(16, 16, 3, indice_key="same")
        y = layer(x)
        y.indices.numpy()[:, 3] *= 2
        y.spatial_shape[2] *= 2
        fresh = SparseConvTensor(y.features, y.indices.clone(), y.spatial_shape, 2)
        self.assertTrue(torch.equal(layer(y).features, layer(fresh).features))

    def test_a_grid_of_over_2_to_the_32_cells_gives_what_a_small_one_does(self):
        x, net = scan(), unet().eval()
        far = x.indices + torch.tensor([0, 256, 512, 16000], dtype=torch.int32)
        near = SparseConvTensor(x.features, x.indices + torch.tensor([0, 8, 8, 8], dtype=torch.int32), (32, 32, 96), 2)
        self.assert_close(net(SparseConvTensor(x.features, far, (300, 600, 16384), 2)).features, net(near).features)

    def test_an_empty_tensor_trains_and_leaves_the_statistics_alone(self):
        net = unet()
        y = net(scan(rows=0))
        y.dense().sum().backward()
        self.assertEqual((y.features.shape, y.dense().any(), net[0].weight.grad.any()), ((0, 3), False, False))
        self.assertTrue(torch.equal(net[1].running_var, torch.ones(8)))

    def test_voxels_come_in_the_order_of_their_first_points(self):
        points = [[1.5, 0, 0, 1], [9, 0, 0, 2], [0, 1, 0, 3], [1, 0, 0, 4], [1, 0, 0, 5], [0, 0, 0, 6], [torch.nan] * 4]
        voxeliser = pickle.loads(pickle.dumps(sparse.PointToVoxel([1, 1, 1], [0, 0, 0, 2, 2, 1], 4, 2, 2)))
        voxels, cells, counts, voxel_of = voxeliser.generate_voxel_with_id(torch.tensor(points))
        self.assertEqual(voxels[..., 3].tolist(), [[1, 4], [3, 0]])
        self.assertEqual((cells.tolist(), counts.tolist()), ([[0, 0, 1], [0, 1, 0]], [2, 1]))
        gathered = sparse.utils.gather_features_by_pc_voxel_id(counts, voxel_of, -7)
        self.assertEqual(gathered.tolist(), [2, -7, 1, 2, 2, -7, -7])
        self.assertEqual(voxeliser(torch.tensor(points), empty_mean=True)[0][..., 3].tolist(), [[1, 4], [3, 3]])
        self.assertEqual(voxeliser(torch.empty(0, 4))[0].shape, (0, 2, 4))


class Mistakes(TorchTest):
    def test_a_bad_tensor_is_refused_with_its_fault(self):
        features, indices = torch.ones(2, 16), torch.tensor([[0, 1, 2, 3], [1, 3, 2, 1]], dtype=torch.int32)
        for error, words, *given in [
            (ValueError, "rows 0 and 1 .* duplicates", features, indices[[0, 0]], (4, 4, 4), 2),
            (ValueError, "row 0 .* out of range: its x is 3", features, indices, (4, 4, 3), 2),
            (ValueError, "its sample is 1", features, indices, (4, 4, 4), 1),
            (ValueError, "its z is -1", features, -indices, (4, 4, 4), 2),
            (ValueError, "16,384", features, indices, (4, 4, 2**64 + 4), 2),
            (ValueError, r"2\^27", features, indices, (16384, 16384, 4), 2),
            (ValueError, "positive", features, indices, (4, -4, 4), 2),
            (ValueError, "a row for each", features[:1], indices, (4, 4, 4), 2),
            (ValueError, r"\[rows, 4\]", features, indices[:, 1:], (4, 4, 4), 2),
            (ValueError, "CPU, not on meta.*CUDA", features.to("meta"), indices, (4, 4, 4), 2),
            (TypeError, "float32, not torch.float64", features.double(), indices, (4, 4, 4), 2),
            (TypeError, "int32, not torch.int64", features, indices.long(), (4, 4, 4), 2),
        ]:
            for layer in (unet(), sparsify(middle_layers()), sparse.ToDense()):
                with self.subTest(words), self.assertRaisesRegex(error, words):
                    layer(SparseConvTensor(*given))

    def test_a_dense_grid_or_a_whole_model_is_refused_with_the_remedy(self):
        self.assertRaisesRegex(TypeError, r"SparseConvTensor\(features", sparsify(middle_layers()), scan().dense())
        self.assertRaisesRegex(NotImplementedError, "Linear.*before it", sparsify, nn.Sequential(nn.Linear(7, 16)))

    def test_a_trace_is_refused_since_it_would_keep_the_first_scans_voxels(self):
        x = scan()
        for layer in (unet(), sparsify(middle_layers())):
            layer.eval().requires_grad_(False)

            def run(features, indices, layer=layer):
                return layer(SparseConvTensor(features, indices, x.spatial_shape, 2)).dense()

            with self.assertRaisesRegex(NotImplementedError, "torch.jit.trace"):
                torch.jit.trace(run, (x.features, x.indices), check_trace=False)

    def test_a_layer_that_does_not_fit_is_refused(self):
        down = sparse.SparseConv3d(16, 16, 3, 2, indice_key="down")
        for words, *layers in [
            ("16 channels.* takes 4", sparse.SubMConv3d(4, 4, 3)),
            ("2 axes", sparse.SubMConv2d(16, 4, 3)),
            ("no output", sparse.SparseConv3d(16, 1, 11)),
            ("1,024", sparse.SubMConv3d(16, 1025, 1)),
            ("'up'", down, sparse.SparseInverseConv3d(16, 4, 3, "up")),
            ("kernel", down, sparse.SparseInverseConv3d(16, 4, 2, "down")),
            ("does not lead", down, sparse.SparseMaxPool3d(2), sparse.SparseInverseConv3d(16, 4, 3, "down")),
            ("is taken", down, down),
            ("8.*16 channels", sparsify(nn.BatchNorm3d(8))),
        ]:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                sparse.SparseSequential(*layers)(scan())
        self.assertRaisesRegex(TypeError, "bias.*float64", down.double(), scan())
        self.assertRaisesRegex(ValueError, "same indices", lambda: scan(0) + scan(1))

    def test_what_is_not_supported_is_refused_by_name(self):
        self.assertRaisesRegex(NotImplementedError, "SparseConv4d", lambda: sparse.SparseConv4d)
        self.assertFalse(hasattr(sparse, "SparseAvgPool3d"))
        self.assertRaisesRegex(NotImplementedError, "groups", sparse.SparseConv3d, 4, 4, 3, groups=2)
        self.assertRaisesRegex(NotImplementedError, "even kernel_size", sparse.SubMConv2d, 4, 4, 2)
        self.assertRaisesRegex(
            NotImplementedError, "cuda", sparse.PointToVoxel, [1] * 3, [0] * 3 + [1] * 3, 4, 1, 1, "cuda"
        )


THREADS = """
import os, torch, test_torch
layer, x, results = test_torch.sparse.SubMConv3d(16, 16, 3), test_torch.scan(rows=3000), []
for threads in (1, 3):
    torch.set_num_threads(threads)
    torch.ones(1 << 20).add_(1)  # which starts PyTorch's own
    before = len(os.listdir("/proc/self/task"))
    results.append(layer(x).features)
    print(len(os.listdir("/proc/self/task")) - before)
assert torch.equal(*results)

def work(_):
    with torch.no_grad():
        return layer(x.replace_feature(x.features.detach())).features

forked = {"num_workers": 2, "timeout": 60, "multiprocessing_context": "fork"}
loader = torch.utils.data.DataLoader(range(2), collate_fn=work, **forked)
assert all(torch.equal(each, results[0]) for each in loader)
"""


class Guest(TorchTest):
    def test_it_takes_as_many_threads_as_pytorch_and_runs_in_forked_workers(self):
        path = os.pathsep.join(sys.path)
        environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "MKL_DYNAMIC": "false"}
        command = [sys.executable, "-W", "ignore", "-c", THREADS]
        self.assertEqual(subprocess.check_output(command, env=environment, text=True, timeout=300).split(), ["0", "2"])

    def test_modules_pickle_and_copy_after_they_have_run(self):
        for net in (unet().eval(), sparsify(middle_layers(), checkpoint=True).eval()):
            x = scan()
            expected, saved = net(x).dense(), io.BytesIO()
            torch.save(net, saved)
            for other in (copy.deepcopy(net), torch.load(io.BytesIO(saved.getvalue()), weights_only=False)):
                for mode in (torch.no_grad, torch.inference_mode):
                    with mode():
                        self.assertTrue(torch.equal(other(x).dense(), expected))
                next(other.parameters()).data.zero_()
                self.assertFalse(torch.equal(other(x).dense(), expected))
            self.assertTrue(torch.equal(net(x).dense(), expected))

    @torch.no_grad()
    def test_tensors_pickle_with_their_keys_and_backgrounds(self):
        down, up = sparse.SparseConv3d(16, 16, 3, 2, indice_key="key"), sparse.SparseInverseConv3d(16, 16, 3, "key")
        for y, rest in ((down(scan()), up), (sparsify(middle_layers())(scan()), sparsify(nn.ReLU()))):
            for other in (pickle.loads(pickle.dumps(y)), copy.deepcopy(y)):
                self.assertTrue(torch.equal(rest(other).dense(), rest(y).dense()))

    def test_a_steps_sites_are_freed_without_the_collector(self):
        self.addCleanup(gc.enable)
        for net in (unet(), sparsify(middle_layers()), sparsify(middle_layers(), checkpoint=True)):
            net(scan())  # PyTorch's first checkpoint imports modules, whose frames stay in cycles
            gc.disable()
            x = scan()
            net(x).dense().sum().backward()
            sites = weakref.ref(x._known_sites)
            del x
            self.assertIsNone(sites())


class Manual(TorchTest):
    def test_the_python_on_its_pages_runs(self):
        docs = Path(__file__).parents[2] / "docs"
        for page in [docs / "pytorch.md", *sorted(docs.glob("course/[1-9]*.md"))]:
            with self.subTest(page.name):
                blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
                self.assertTrue(blocks)
                exec("".join(blocks), {})


if __name__ == "__main__":
    unittest.main()
