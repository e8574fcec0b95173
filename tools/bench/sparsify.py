"""Times a training step of VoxelNet's middle layers in PyTorch, dense and through voxelnet.torch.sparsify.

    python sparsify.py SCAN.bin...    the scans form one batch

Each contender has a process of its own. The sparse step builds its sites and ends in dense(), and its memory includes
that tensor and its gradient. The dense step is spared the time to make its input. Its outputs are the less exact, for
its batch norms sum the whole grid in float32.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
from dense_voxelnet import GRID, VoxelNet, avoid_naive_kernel, voxelize
from timing import read_scan
from voxelnet.torch import SparseConvTensor, sparsify

CONTENDERS = ("sparsify", "sparsify, checkpoint=True", "dense")


def memory(kind: str) -> float:
    """In MiB: RSS is the resident size, and HWM its peak."""
    return int(re.findall(rf"Vm{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def take_steps(contender: str, scans: list[str], steps: int) -> None:
    """Prints the fastest step's times, and a sample of the first one's output."""
    torch.manual_seed(0)
    net, sites = VoxelNet(), voxelize([read_scan(scan) for scan in scans])[2].numpy()
    indices = torch.from_numpy(np.stack(np.unravel_index(sites, (len(scans), *GRID)), 1)).int()
    features = torch.rand(len(indices), 128)
    optimiser = torch.optim.SGD(net.middle.parameters(), lr=1e-6)  # its imports are large, and no part of a step
    before = memory("RSS")
    upstream = torch.randn(len(scans), 64, 2, *GRID[1:])

    if contender == "dense":
        source = SparseConvTensor(features, indices, GRID, len(scans)).dense(channels_first=False).movedim(-1, 1)
        upstream = upstream.contiguous(memory_format=torch.channels_last_3d)
        if torch.backends.cpu.get_cpu_capability() == "AVX2":
            avoid_naive_kernel(net)
    else:
        source, middle = features, sparsify(net.middle, checkpoint="checkpoint" in contender)

    laps, samples = [], []
    for _ in range(steps):
        start = time.perf_counter(), time.process_time()
        x = source.detach().requires_grad_()
        y = net.middle(x) if contender == "dense" else middle(SparseConvTensor(x, indices, GRID, len(scans))).dense()
        y.backward(upstream)
        optimiser.step()
        optimiser.zero_grad()
        laps.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        samples.append(y.detach()[:, ::9, :, ::7, ::7].flatten().tolist())
        del x, y

    (seconds, cpu), peak = min(laps), memory("HWM")
    print(json.dumps({"seconds": seconds, "cpu": cpu, "peak": peak, "own": peak - before, "sample": samples[0]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", nargs="+")
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        take_steps(args.child, args.scans, args.steps)
        return

    results = {
        name: json.loads(subprocess.check_output([sys.executable, *sys.argv, "--child", name])) for name in args.only
    }
    print(
        f"\nVoxelNet's middle layers in PyTorch, a step at batch {len(args.scans)}, {torch.get_num_threads()} threads"
    )
    for name, run in results.items():
        print(f"  {name:28}{run['seconds']:6.2f} s ({run['cpu']:.2f} s of processor time), ", end="")
        print(f"{run['own']:.0f} MiB for the step, {run['peak']:.0f} MiB for the process")
        if name != "dense" and (dense := results.get("dense")):
            difference = np.abs(np.subtract(run["sample"], dense["sample"])).max() / np.abs(dense["sample"]).max()
            shares = f"{run['own'] / dense['own']:.1%} and {run['peak'] / dense['peak']:.1%} of the dense memory"
            print(f"{'':32}{dense['seconds'] / run['seconds']:.1f} times as fast, in {shares}; ", end="")
            print(f"outputs within {difference:.0e} of the largest")


if __name__ == "__main__":
    main()
