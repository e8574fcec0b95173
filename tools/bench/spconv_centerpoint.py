"""CenterPoint on spconv's CPU build, as OpenPCDet configures it for nuScenes with voxels of 0.1 m.

python spconv_centerpoint.py infer SCAN.npy...    seconds per scan, whose points have a time after their intensity
"""

import spconv.pytorch as spconv
import torch
from spconv_second import Backbone2d, Voxelizer, bev_map, dense_unit, sparse_unit, submanifold
from timing import parse_job, time_network
from torch import Tensor, nn

TASKS = (1, 2, 2, 1, 2, 2)  # classes
BOX = (2, 1, 3, 2, 2)  # channels


class Residual(spconv.SparseModule):
    def __init__(self, channels: int) -> None:
        super().__init__()
        second = spconv.SubMConv3d(channels, channels, 3, padding=1, bias=False, indice_key=str(channels))
        first = submanifold(channels, channels, str(channels))
        self.layers = spconv.SparseSequential(first, second, nn.BatchNorm1d(channels))

    def forward(self, x: spconv.SparseConvTensor) -> spconv.SparseConvTensor:
        y = self.layers(x)
        return y.replace_feature((y.features + x.features).relu_())


class CenterPoint(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [submanifold(5, 16, "16"), Residual(16), Residual(16)]
        for width, padding in ((32, 1), (64, 1), (128, (0, 1, 1))):
            strided = spconv.SparseConv3d(width // 2, width, 3, 2, padding, bias=False)
            layers += [sparse_unit(strided), Residual(width), Residual(width)]
        last = spconv.SparseConv3d(128, 128, (3, 1, 1), (2, 1, 1), bias=False)
        self.backbone_3d = spconv.SparseSequential(*layers, sparse_unit(last))
        self.backbone_2d = Backbone2d(256, [(128, 6, 1), (256, 6, 2)], 256)
        self.shared = nn.Sequential(*dense_unit(nn.Conv2d(512, 64, 3, padding=1)))
        self.branches = nn.ModuleList(
            nn.Sequential(*dense_unit(nn.Conv2d(64, 64, 3, padding=1)), nn.Conv2d(64, channels, 3, padding=1))
            for classes in TASKS
            for channels in (classes, *BOX)
        )

    def forward(self, voxels: spconv.SparseConvTensor) -> dict[str, Tensor]:
        x = self.shared(self.backbone_2d(bev_map(self.backbone_3d(voxels))))
        return {str(i or "score"): branch(x) for i, branch in enumerate(self.branches)}


def main() -> None:
    net = CenterPoint()
    nn.ModuleList([net.backbone_2d, net.shared, net.branches]).to(memory_format=torch.channels_last)
    voxelize = Voxelizer(60000, (-51.2, -51.2, -5), (0.1, 0.1, 0.2), (40, 1024, 1024), features=5, max_points=10)
    time_network(parse_job(__doc__), net, lambda scans: net(voxelize(scans)))


if __name__ == "__main__":
    main()
