"""SECOND on spconv's CPU build, with OpenPCDet's tensor names.

python spconv_second.py infer SCAN.bin...    seconds per scan
python spconv_second.py train SCAN.bin...    seconds per step; the scans form one batch
"""

import numpy as np
import spconv.pytorch as spconv
import torch
from dense_voxelnet import LOWER
from spconv.pytorch.utils import PointToVoxel
from timing import parse_job, time_network
from torch import Tensor, nn

VOXEL = np.array([0.05, 0.05, 0.1], np.float32)
CELLS = (40, 1600, 1408)  # the grid has one more along z
MAX_POINTS = 5


class Voxelizer:
    def __init__(self, max_voxels: int) -> None:
        upper = LOWER + VOXEL * CELLS[::-1]
        self.sort = PointToVoxel(VOXEL.tolist(), [*LOWER.tolist(), *upper.tolist()], 4, max_voxels, MAX_POINTS)

    def __call__(self, scans: list[np.ndarray]) -> spconv.SparseConvTensor:
        means, sites = [], []
        for sample, scan in enumerate(scans):
            points, cells, counts = self.sort(torch.from_numpy(scan))
            means.append(points.sum(1) / counts[:, None])
            sites.append(nn.functional.pad(cells, (1, 0), value=sample))
        return spconv.SparseConvTensor(torch.cat(means), torch.cat(sites), [CELLS[0] + 1, *CELLS[1:]], len(scans))


def sparse_unit(convolution: nn.Module) -> nn.Module:
    return spconv.SparseSequential(convolution, nn.BatchNorm1d(convolution.out_channels, eps=1e-3), nn.ReLU())


def submanifold(i: int, o: int, sites: str) -> nn.Module:
    """Layers that name the same `sites` share their pairs."""
    return sparse_unit(spconv.SubMConv3d(i, o, 3, padding=1, bias=False, indice_key=sites))


def sparse_stage(i: int, o: int, padding: tuple[int, int, int]) -> nn.Module:
    strided = sparse_unit(spconv.SparseConv3d(i, o, 3, 2, padding, bias=False))
    return spconv.SparseSequential(strided, *(submanifold(o, o, f"{i} to {o}") for _ in range(2)))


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
            conv_input=submanifold(4, 16, "input"),
            conv1=spconv.SparseSequential(submanifold(16, 16, "input")),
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
        x, maps = self.backbone_3d(voxels).dense().flatten(1, 2).contiguous(memory_format=torch.channels_last), []
        for block, deblock in zip(self.backbone_2d.blocks, self.backbone_2d.deblocks):
            x = block(x)
            maps.append(deblock(x))
        joined = torch.cat(maps, 1)
        return {name: head(joined) for name, head in zip(("score", "box", "direction"), self.dense_head.values())}


def main() -> None:
    job = parse_job(__doc__)
    spconv.ops.get_current_stream = lambda: 0  # the backward pass asks for CUDA's, even on the CPU
    net, voxelize = Second(), Voxelizer(16000 if job.training else 40000)
    time_network(job, net, lambda scans: net(voxelize(scans)))


if __name__ == "__main__":
    main()
