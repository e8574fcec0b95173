"""The dense network on ONNX Runtime, with all of its optimisations. The voxel encoder, 0.1% of the work, stays in
PyTorch.

    python onnx_voxelnet.py export               writes the file that $ONNX_MODEL names
    python onnx_voxelnet.py infer SCAN.bin...    seconds per scan
"""

import os
import sys
import warnings

import numpy as np
import onnxruntime
import torch
from dense_voxelnet import GRID, VoxelNet, voxelize
from timing import Scans, parse_job, time_batches
from torch import Tensor, nn


class Convolutions(nn.Module):
    def __init__(self, net: VoxelNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, grid: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.net.propose(self.net.middle(grid).flatten(1, 2)).values())


def export() -> None:
    net, grid = Convolutions(VoxelNet()).eval(), torch.zeros(1, 128, *GRID)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net, (grid,), os.environ["ONNX_MODEL"], input_names=["grid"], dynamo=False)


def infer() -> None:
    job = parse_job(__doc__)
    net = VoxelNet().eval()
    grid = torch.zeros(1, 128, *GRID)
    cells = grid.view(128, -1)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(os.environ["ONNX_MODEL"], options, providers=["CPUExecutionProvider"])

    def run(scans: Scans) -> None:
        features, voxel, site = voxelize(scans)
        cells[:, site] = net.encode(features, voxel, len(site)).T
        session.run(None, {"grid": np.asarray(grid)})
        cells[:, site] = 0

    time_batches(job, run)


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    (export if sys.argv[1:] == ["export"] else infer)()
