"""How the peers are timed: as voxelnet is, from points in memory, with a JSON line for each scan or step."""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

Scans = list[np.ndarray]


@dataclass
class Job:
    training: bool
    batches: list[Scans]  # the first is a warm-up, and comes again
    device: str
    bf16: bool


def read_scan(path: str) -> np.ndarray:
    points: np.ndarray = np.load(path) if path.endswith(".npy") else np.fromfile(path, "<f4").reshape(-1, 4)
    return points


def parse_job(description: str | None) -> Job:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["infer", "train"])
    parser.add_argument("scans", nargs="+")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()

    scans = [read_scan(path) for path in args.scans]
    batches = [scans] if args.mode == "train" else [[scan] for scan in scans]
    return Job(args.mode == "train", batches[:1] + batches * args.rounds, args.device, args.bf16)


def time_batches(job: Job, run: Callable[[Scans], object]) -> None:
    for batch in job.batches:
        start = time.perf_counter()
        run(batch)
        line = {"seconds": time.perf_counter() - start}
        if job.device.startswith("cuda"):
            line["device_bytes"] = torch.cuda.max_memory_allocated(job.device)
            torch.cuda.reset_peak_memory_stats(job.device)  # cuDNN's trials of its algorithms do not count
        print(json.dumps(line), flush=True)


def time_network(job: Job, net: nn.Module, forward: Callable[[Scans], dict[str, Tensor]]) -> None:
    """A peer is spared decoding and suppression, and in training the assignment and the real loss."""
    net.train(job.training)
    optimizer = torch.optim.AdamW(net.parameters(), fused=job.device.startswith("cuda") or None)
    torch.backends.cudnn.benchmark = torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True

    def run(batch: Scans) -> None:
        with torch.set_grad_enabled(job.training), torch.autocast(job.device.split(":")[0], torch.bfloat16, job.bf16):
            maps = forward(batch)
        if job.training:
            optimizer.zero_grad()
            torch.stack([m.square().mean() for m in maps.values()]).sum().backward()
            optimizer.step()
        maps["score"].flatten()[0].item()  # waits for the device

    time_batches(job, run)
