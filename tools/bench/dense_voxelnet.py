"""The paper's car network, dense, in PyTorch: what the C library must equal and outrun.

Its state_dict keys and shapes are the tensor names and layouts of a model file.

    python dense_voxelnet.py infer SCAN.bin...    seconds per scan
    python dense_voxelnet.py train SCAN.bin...    seconds per step; the scans form one batch
"""

import numpy as np
import torch
from timing import parse_job, time_network
from torch import Tensor, nn

LOWER = np.array([0.0, -40.0, -3.0], np.float32)  # x, y, z in metres
VOXEL = np.array([0.2, 0.2, 0.4], np.float32)
GRID = (10, 400, 352)  # cells along z, y, x
MAX_POINTS = 35
BN_EPS = 1e-3


def voxelize(scans: list[np.ndarray], grid: tuple[int, int, int] = GRID) -> tuple[Tensor, Tensor, Tensor]:
    """Returns point features [P, 7], each point's voxel [P], and each voxel's flat (b, z, y, x) site [V].

    Cells are found in float32. A voxel keeps its first MAX_POINTS points in file order.
    """
    points, sites = [], []
    for b, scan in enumerate(scans):
        scan = scan[np.isfinite(scan).all(1)]
        cell = np.floor((scan[:, :3] - LOWER) / VOXEL)[:, ::-1]
        inside = ((cell >= 0) & (cell < grid)).all(1)
        points.append(scan[inside])
        sites.append(b * np.prod(grid) + np.ravel_multi_index(cell[inside].astype(np.int64).T, grid))
    site = np.concatenate(sites)
    order = np.argsort(site, kind="stable")
    voxel_site, first, voxel = np.unique(site[order], return_index=True, return_inverse=True)
    kept = np.arange(len(voxel)) - first[voxel] < MAX_POINTS
    point, voxel = np.concatenate(points)[order][kept], voxel[kept]
    centroid = np.stack([np.bincount(voxel, point[:, a]) for a in range(3)], 1) / np.bincount(voxel)[:, None]
    features = np.concatenate([point, point[:, :3] - centroid[voxel]], 1).astype(np.float32)
    return torch.from_numpy(features), torch.from_numpy(voxel), torch.from_numpy(voxel_site)


class Unit(nn.Module):
    """A bias-free linear map, batch norm, ReLU."""

    def __init__(self, op: nn.Module, norm: type[nn.Module], channels: int) -> None:
        super().__init__()
        self.op, self.bn = op, norm(channels, eps=BN_EPS)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.bn(self.op(x)))


def linear(i: int, o: int) -> Unit:
    return Unit(nn.Linear(i, o, bias=False), nn.BatchNorm1d, o)


def conv3d(i: int, o: int, stride: tuple[int, int, int], pad: tuple[int, int, int]) -> Unit:
    return Unit(nn.Conv3d(i, o, 3, stride, pad, bias=False), nn.BatchNorm3d, o)


def block2d(i: int, o: int, layers: int) -> nn.Sequential:
    convs = [nn.Conv2d(o if n else i, o, 3, 1 if n else 2, 1, bias=False) for n in range(layers)]
    return nn.Sequential(*(Unit(conv, nn.BatchNorm2d, o) for conv in convs))


def upsample(i: int, kernel: int, stride: int, pad: int) -> Unit:
    return Unit(nn.ConvTranspose2d(i, 256, kernel, stride, pad, bias=False), nn.BatchNorm2d, 256)


def voxel_max(x: Tensor, voxel: Tensor, voxels: int) -> Tensor:
    index = voxel[:, None].expand_as(x)
    return x.new_zeros(voxels, x.shape[1]).scatter_reduce(0, index, x, "amax", include_self=False)


class VoxelNet(nn.Module):
    def __init__(self, grid: tuple[int, int, int] = GRID) -> None:
        super().__init__()
        self.grid = grid
        self.vfe = nn.ModuleList([linear(7, 16), linear(32, 64), linear(128, 128)])
        self.middle = nn.Sequential(
            conv3d(128, 64, (2, 1, 1), (1, 1, 1)),
            conv3d(64, 64, (1, 1, 1), (0, 1, 1)),
            conv3d(64, 64, (2, 1, 1), (1, 1, 1)),
        )
        self.down = nn.ModuleList([block2d(128, 128, 4), block2d(128, 128, 6), block2d(128, 256, 6)])
        self.up = nn.ModuleList([upsample(128, 3, 1, 1), upsample(128, 2, 2, 0), upsample(256, 4, 4, 0)])
        self.score = nn.Conv2d(768, 2, 1)  # a logit per anchor: yaw 0, yaw pi/2
        self.box = nn.Conv2d(768, 14, 1)  # per anchor: x, y, z, length, width, height, yaw
        self.direction = nn.Conv2d(768, 4, 1)  # per anchor: two heading logits (SECOND's addition)

    def encode(self, features: Tensor, voxel: Tensor, voxels: int) -> Tensor:
        """Voxel feature encoding over real points only: no padding slots enter the norm or the max."""
        x = features
        for layer in self.vfe[:-1]:
            x = layer(x)
            x = torch.cat([x, voxel_max(x, voxel, voxels)[voxel]], 1)
        return voxel_max(self.vfe[-1](x), voxel, voxels)

    def forward(self, features: Tensor, voxel: Tensor, site: Tensor, batch: int) -> dict[str, Tensor]:
        rows = self.encode(features, voxel, len(site))
        dense = rows.new_zeros(batch * int(np.prod(self.grid)), rows.shape[1])
        dense[site] = rows
        x = self.middle(dense.view(batch, *self.grid, -1).permute(0, 4, 1, 2, 3))
        return self.propose(x.flatten(1, 2).contiguous(memory_format=torch.channels_last))  # channel = c * depth + z

    def propose(self, x: Tensor) -> dict[str, Tensor]:
        maps = []
        for down, up in zip(self.down, self.up):
            x = down(x)
            maps.append(up(x))
        x = torch.cat(maps, 1)
        return {"score": self.score(x), "box": self.box(x), "direction": self.direction(x)}


def avoid_naive_kernel(net: VoxelNet) -> None:
    """Without AVX-512, oneDNN has only its naive loop for these layers' weight gradients, and a step takes many
    minutes. With z padded beforehand and channels first, it computes the same with a fast kernel."""
    for unit in net.middle:
        depth, *rest = unit.op.padding
        unit.op.padding = (0, *rest)
        unit.op.register_forward_pre_hook(
            lambda _, x, z=depth: nn.functional.pad(x[0], (0, 0, 0, 0, z, z)).contiguous()
        )


def main() -> None:
    job = parse_job(__doc__)
    net = VoxelNet().to(job.device)
    if job.training and job.device == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2":
        avoid_naive_kernel(net)
    if job.device == "cpu":
        time_network(job, net, lambda scans: net(*voxelize(scans), len(scans)))
        return

    # On a card, voxelising in NumPy would be most of the time. So the voxels are there beforehand.
    ready = {id(scans): [tensor.to(job.device) for tensor in voxelize(scans)] for scans in job.batches}
    time_network(job, net, lambda scans: net(*ready[id(scans)], len(scans)))


if __name__ == "__main__":
    main()
