"""Checks the converter and `voxelnet trace` against SECOND built on spconv, with random weights.

    python compare_second.py build/voxelnet SCAN.bin...

The network has OpenPCDet's tensor names. It is saved in each of spconv's weight layouts and both of PyTorch's file
formats. Exits 0 if every relative L2 error is within the tolerance.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import spconv.pytorch as spconv
import torch
from compare import MAP_TOLERANCE
from dense_voxelnet import LOWER, read_scan
from safetensors.torch import load_file
from torch import Tensor, nn

CONVERT = Path(__file__).resolve().parents[2] / "python/voxelnet/convert.py"
VOXEL = np.array([0.05, 0.05, 0.1], np.float32)
CELLS = (40, 1600, 1408)  # the grid has one more along z
MAX_POINTS = 5

# From [out, z, y, x, in], which this spconv has.
LAYOUTS = {"spconv 2": (0, 1, 2, 3, 4), "spconv 2.1, native": (1, 2, 3, 0, 4), "spconv 1": (1, 2, 3, 4, 0)}


def voxelize(scans: list[np.ndarray]) -> spconv.SparseConvTensor:
    means = []
    sites: list[tuple[int, ...]] = []
    for sample, scan in enumerate(scans):
        voxels: dict[tuple[int, ...], list[np.ndarray]] = {}
        for point, cell in zip(scan, np.floor((scan[:, :3] - LOWER) / VOXEL)[:, ::-1]):
            if ((cell >= 0) & (cell < CELLS)).all():
                voxels.setdefault((sample, *map(int, cell)), []).append(point)
        means += [np.mean(points[:MAX_POINTS], 0) for points in voxels.values()]
        sites += voxels
    features, indices = torch.from_numpy(np.array(means)), torch.tensor(sites, dtype=torch.int32)
    return spconv.SparseConvTensor(features, indices, [CELLS[0] + 1, *CELLS[1:]], len(scans))


def sparse_unit(convolution: nn.Module) -> nn.Module:
    return spconv.SparseSequential(convolution, nn.BatchNorm1d(convolution.out_channels, eps=1e-3), nn.ReLU())


def submanifold(i: int, o: int) -> nn.Module:
    return sparse_unit(spconv.SubMConv3d(i, o, 3, padding=1, bias=False))


def sparse_stage(i: int, o: int, padding: tuple[int, int, int]) -> nn.Module:
    strided = sparse_unit(spconv.SparseConv3d(i, o, 3, 2, padding, bias=False))
    return spconv.SparseSequential(strided, submanifold(o, o), submanifold(o, o))


def dense_unit(convolution: nn.Module) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(convolution.out_channels, eps=1e-3), nn.ReLU()]


def dense_stage(i: int, o: int, stride: int) -> nn.Module:
    layers = [nn.ZeroPad2d(1), *dense_unit(nn.Conv2d(i, o, 3, stride, bias=False))]
    for _ in range(5):
        layers += dense_unit(nn.Conv2d(o, o, 3, padding=1, bias=False))
    return nn.Sequential(*layers)


class Second(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone_3d = spconv.SparseSequential(
            conv_input=submanifold(4, 16),
            conv1=spconv.SparseSequential(submanifold(16, 16)),
            conv2=sparse_stage(16, 32, (1, 1, 1)),
            conv3=sparse_stage(32, 64, (1, 1, 1)),
            conv4=sparse_stage(64, 64, (0, 1, 1)),
            conv_out=sparse_unit(spconv.SparseConv3d(64, 128, (3, 1, 1), (2, 1, 1), bias=False)),
        )
        ups = [nn.ConvTranspose2d(i, 256, stride, stride, bias=False) for i, stride in ((128, 1), (256, 2))]
        self.backbone_2d = nn.Module()
        self.backbone_2d.blocks = nn.ModuleList([dense_stage(256, 128, 1), dense_stage(128, 256, 2)])
        self.backbone_2d.deblocks = nn.ModuleList(nn.Sequential(*dense_unit(up)) for up in ups)
        heads = {"conv_cls": 18, "conv_box": 42, "conv_dir_cls": 12}
        self.dense_head = nn.ModuleDict({name: nn.Conv2d(512, channels, 1) for name, channels in heads.items()})

    def forward(self, voxels: spconv.SparseConvTensor) -> dict[str, Tensor]:
        x, maps = self.backbone_3d(voxels).dense().flatten(1, 2), []
        for block, deblock in zip(self.backbone_2d.blocks, self.backbone_2d.deblocks):
            x = block(x)
            maps.append(deblock(x))
        joined = torch.cat(maps, 1)
        return {name: head(joined) for name, head in zip(("score", "box", "direction"), self.dense_head.values())}


def random_network() -> Second:
    """Weights that carry the scan's signal through every layer, and shifts that make empty space non-zero."""
    torch.manual_seed(0)
    net: Second = Second().eval()
    for module in net.modules():
        if isinstance(module, (nn.BatchNorm1d, nn.BatchNorm2d)):
            nn.init.uniform_(module.weight, 0.5, 1.5)
            nn.init.normal_(module.bias, std=0.3)
            nn.init.normal_(module.running_mean, std=0.3)
            nn.init.uniform_(module.running_var, 0.5, 1.5)
        elif hasattr(module, "weight"):
            nn.init.normal_(module.weight, std=(3 / module.weight[0].numel()) ** 0.5)
    return net


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("scans", nargs="+")
    args = parser.parse_args()

    torch.set_num_threads(1)
    net = random_network()
    with torch.no_grad():
        expected = net(voxelize([read_scan(path) for path in args.scans]))

    holds = True
    for layout, axes in LAYOUTS.items():
        state = {name: value.permute(axes) if value.dim() == 5 else value for name, value in net.state_dict().items()}
        with tempfile.TemporaryDirectory() as folder:
            checkpoint, model, trace = (f"{folder}/{name}" for name in ("second.pth", "model", "trace"))
            torch.save(
                {"model_state": state, "epoch": 80}, checkpoint, _use_new_zipfile_serialization=layout != "spconv 1"
            )
            subprocess.run([sys.executable, CONVERT, checkpoint, "-o", model], check=True, stdout=subprocess.DEVNULL)
            subprocess.run([args.program, "trace", *args.scans, "--model", model, "-o", trace], check=True)
            actual = load_file(trace)

        error = max(
            ((actual[name] - value).norm() / value.norm()).nan_to_num(1e9).item() for name, value in expected.items()
        )
        print(f"{layout}: worst relative error {error:.1e} (limit {MAP_TOLERANCE:.0e})")
        holds &= error <= MAP_TOLERANCE
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
