"""Times voxelnet beside the dense PyTorch network: the same scans, the same threads, taking turns.

    python bench.py build/voxelnet KITTI_FOLDER

Each round takes a few of the folder's val scans. The training steps have a rate of 0, so nothing learns from them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

DENSE = [sys.executable, str(Path(__file__).with_name("dense_voxelnet.py"))]
BATCH = 2


@dataclass
class Contender:
    seconds: list[float] = field(default_factory=list)  # a median for each round
    peak_bytes: int = 0

    def run(self, command: list[str], warm_up_lines: int = 0) -> None:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
            process = subprocess.Popen(command, stdout=output, stderr=messages)
            _, status, usage = os.wait4(process.pid, 0)
            output.seek(0)
            messages.seek(0)
            if status != 0:
                sys.exit(f"{' '.join(command)} failed:\n{messages.read()}")
            lines: list[dict[str, Any]] = [json.loads(line) for line in output]
        self.seconds.append(statistics.median(line["seconds"] for line in lines[warm_up_lines:]))
        self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g} to {max(values):.3g})"


def report(job: str, ours: Contender, dense: Contender) -> None:
    ratios = [theirs / mine for mine, theirs in zip(ours.seconds, dense.seconds, strict=True)]
    print(f"\n{job}: {spread(ratios, ' times')} as fast")
    for name, contender in (("voxelnet", ours), ("dense PyTorch", dense)):
        print(f"  {name:14} {spread(contender.seconds, ' s'):28} peak {contender.peak_bytes / 2**20:.0f} MiB")


def describe_machine(program: str, threads: int) -> str:
    names = [
        line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    verbose = os.environ | {"OPENBLAS_VERBOSE": "2"}
    core = subprocess.run([program, "--help"], env=verbose, capture_output=True, text=True, check=True).stderr.strip()
    torch = subprocess.check_output([sys.executable, "-c", "import torch; print(torch.__version__)"], text=True).strip()
    return f"{names[0] if names else os.uname().machine}, {threads} threads; OpenBLAS {core}; PyTorch {torch}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scans", type=int, default=5, help="in each round")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(args.threads)
    ids = (args.data / "ImageSets/val.txt").read_text().split()
    count = args.rounds * max(args.scans, BATCH)
    chosen = [ids[i * len(ids) // count] for i in range(count)]
    print(f"{describe_machine(args.program, args.threads)}\n{len(set(chosen))} val scans of {args.data}", flush=True)

    detect, dense_detect, dense_train = Contender(), Contender(), Contender()
    train = {"none": Contender(), "block": Contender()}
    with tempfile.TemporaryDirectory() as folder:
        model, config, split = f"{folder}/model.safetensors", Path(folder, "still.json"), Path(folder, "ids.txt")
        config.write_text('{"preset": "paper", "optimiser": {"rate": 0}}')
        subprocess.run([args.program, "init", "--preset", "paper", "-o", model], check=True, stdout=subprocess.DEVNULL)
        shared = [str(args.data), "--split", str(split), "--json", "--cache", f"{folder}/cache"]

        for turn in range(args.rounds):
            print(f"round {turn + 1} of {args.rounds}", file=sys.stderr)
            frames = chosen[turn :: args.rounds]
            scans = [str(args.data / f"training/velodyne/{frame}.bin") for frame in frames]
            split.write_text("\n".join(frames))
            dense_detect.run([*DENSE, "infer", *scans, "--runs", "1"])
            detect.run([args.program, "detect", *shared, "--model", model])

            split.write_text("\n".join([frames[0], frames[-1]]))
            dense_train.run([*DENSE, "train", scans[0], scans[-1], "--runs", "1"])
            for checkpoint, contender in train.items():
                recipe = ["--config", str(config), "--batch", str(BATCH), "--steps", "3", "--no-augment"]
                run = ["--checkpoint", checkpoint, "--val-every", "0", "-o", f"{folder}/{checkpoint}{turn}"]
                contender.run([args.program, "train", *shared, *recipe, *run], warm_up_lines=1)

    report("Detection", detect, dense_detect)
    for checkpoint, contender in train.items():
        report(f"Training step, batch {BATCH}, --checkpoint {checkpoint}", contender, dense_train)


if __name__ == "__main__":
    main()
