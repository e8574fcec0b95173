"""Sets the figures of tests/gpu/timing.c beside dense PyTorch's, on the same scans and the same card.

PyTorch has TF32, cudnn.benchmark and its voxels on the card, and runs in float32 or in bf16, whichever is faster.

python gpu.py FOLDER ROUNDS [--device cuda]
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

import torch

SPEED_TARGETS = {"infer": 2, "train": 1.5}
MEMORY_TARGET = 10


def verdict(ratio: float, target: float) -> str:
    return f"target {target}: {'met' if ratio >= target else 'MISSED'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rounds", type=int)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        print("This PyTorch has no GPU, so there is no comparison.")
        return

    scans = sorted(args.folder.glob("*.bin"))
    peer = [sys.executable, str(Path(__file__).with_name("dense_voxelnet.py")), "--device", args.device]
    theirs: dict[str, tuple[float, float]] = {}
    for mode, given in (("infer", scans), ("train", scans[:2])):
        for precision in ([], ["--bf16"]):
            command = [*peer, *precision, "--rounds", str(args.rounds), mode, *map(str, given)]
            done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
            if done.returncode == 0:
                lines = [json.loads(line) for line in done.stdout.splitlines()]
                seconds = statistics.median(line["seconds"] for line in lines[1:])
                figures = seconds, lines[-1].get("device_bytes", float("nan"))
                theirs[mode] = min(theirs.get(mode, figures), figures)

    print(f"Beside the dense network in PyTorch {torch.__version__}, on {args.device}:")
    for ours in map(json.loads, (args.folder / "figures.jsonl").read_text().splitlines()):
        mode = "infer" if "detection" in ours["job"] else "train"
        if not ours["job"].startswith("paper"):
            continue
        if mode not in theirs:
            print(f"{ours['job']:44} the dense network did not run (see above); it may not fit on this card")
            continue
        seconds, size = theirs[mode]
        speed, memory = seconds / ours["seconds"], size / ours["device_bytes"]
        print(f"{ours['job']:44} {1000 * seconds:8.1f} ms {size / 2**20:7.0f} MiB:", end=" ")
        print(f"{speed:.1f} times the time ({verdict(speed, SPEED_TARGETS[mode])}),", end=" ")
        print(f"{memory:.1f} times the memory ({verdict(memory, MEMORY_TARGET)})")


if __name__ == "__main__":
    main()
