"""Times voxelnet beside its peers: the same scans, the same threads, taking turns.

    python bench.py BUILD_FOLDER KITTI_FOLDER [--only SECTION...]

Each round detects in a few of the folder's val scans, and takes a step on two of its training scans.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

PRESETS = ("paper", "second", "lite")
BATCH = 2
SHIPPED_MODEL = Path(__file__).resolve().parents[2] / "models/lite.safetensors"
PEERS = {"dense PyTorch": "dense_voxelnet.py", "ONNX Runtime": "onnx_voxelnet.py", "spconv": "spconv_second.py"}
PEERS |= {"spconv with PyTorch": "spconv_centerpoint.py"}
RUNTIMES = {"OpenVINO, float32": "openvino", "OpenVINO, int8": "openvino-int8", "ONNX Runtime": "onnxruntime"}


def run(command: list[Any], environment: dict[str, str] | None = None) -> tuple[list[dict[str, Any]], int]:
    """Returns the command's JSON lines, and its peak memory. A child of this process would report no less than this
    one's own peak, so GNU time stands between them."""
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as peak:
        timed = ["time", "--format", "%M", "--output", peak.name, *words]
        done = subprocess.run(timed, capture_output=True, text=True, env=os.environ | (environment or {}), check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
        return [json.loads(line) for line in done.stdout.splitlines()], int(peak.read()) * 1024


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"


@dataclass
class Contender:
    seconds: list[float] = field(default_factory=list)  # a median for each round
    peak_bytes: int = 0

    def run(self, command: list[Any], environment: dict[str, str] | None = None) -> None:
        """The first line is a warm-up."""
        lines, peak_bytes = run(command, environment)
        if any(line.get("points", {}).get("thinned") for line in lines):
            sys.exit(f"{command} thinned a scan, so its time would say too little")
        self.seconds.append(statistics.median(line["seconds"] for line in lines[1:]))
        self.peak_bytes = max(self.peak_bytes, peak_bytes)


class Race:
    """Contenders by job and name. Those of one job run the same network, so that their times can be compared."""

    def __init__(self) -> None:
        self.jobs: dict[str, dict[str, Contender]] = defaultdict(lambda: defaultdict(Contender))

    def report(self) -> None:
        """Each contender's time is set against that of its job's first."""
        for job, contenders in self.jobs.items():
            first = next(iter(contenders))
            print(f"\n{job:36}{'seconds':30}{'MiB':>6}  times as long")
            for name, contender in contenders.items():
                line = f"  {name:34}{spread(contender.seconds):30}{contender.peak_bytes / 2**20:6.0f}"
                if name != first:
                    ratios = np.divide(contender.seconds, contenders[first].seconds).tolist()
                    line += f"  {spread(ratios)} as {first}"
                print(line, flush=True)


@dataclass
class Bench:
    build: Path
    data: Path
    folder: Path  # for scratch
    threads: int
    rounds: int
    scans_in_round: int
    nuscenes: Path | None

    def frames(self, split: str, turn: int, count: int) -> list[str]:
        ids = (self.data / f"ImageSets/{split}.txt").read_text().split()
        return [ids[(i * self.rounds + turn) * len(ids) // (count * self.rounds)] for i in range(count)]

    def scans(self, frames: list[str]) -> list[Path]:
        return [self.data / f"training/velodyne/{frame}.bin" for frame in frames]

    def data_of(self, frames: list[str]) -> list[Any]:
        split = self.folder / "ids.txt"
        split.write_text("\n".join(frames))
        return [self.data, "--split", split, "--cache", self.folder / "cache", "--json"]

    def model(self, preset: str) -> list[Any]:
        """`lite` is the shipped model. The others are untrained."""
        path = SHIPPED_MODEL if preset == "lite" else self.folder / f"{preset}.safetensors"
        if preset != "lite" and not path.exists():
            run([self.build / "voxelnet", "init", "--preset", preset, "-o", path, "--json"])
        return ["--model", path]

    def detect(self, preset: str, scans: list[Path], threads: int) -> list[Any]:
        options = [*self.model(preset), "--threads", threads, "--json"]
        return [self.build / "voxelnet", "detect", scans[0], *scans, *options]

    def train(self, preset: str, frames: list[str], threads: int, checkpoint: str = "none") -> list[Any]:
        recipe = ["--preset", preset, "--batch", BATCH, "--steps", 4, "--no-augment", "--checkpoint", checkpoint]
        folder = ["--val-every", 0, "-o", tempfile.mkdtemp(dir=self.folder)]
        return [self.build / "voxelnet", "train", *self.data_of(frames), *recipe, *folder, "--threads", threads]


def run_peer(job: dict[str, Contender], name: str, mode: str, scans: list[Path], threads: int) -> None:
    environment = {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)}
    job[name].run([sys.executable, Path(__file__).with_name(PEERS[name]), mode, *scans], environment)


def bench_paper(bench: Bench) -> None:
    os.environ["ONNX_MODEL"] = str(bench.folder / "paper.onnx")
    run([sys.executable, Path(__file__).with_name(PEERS["ONNX Runtime"]), "export"])
    race = Race()
    detection, step = race.jobs["Detection with paper"], race.jobs[f"A step at batch {BATCH} with paper"]
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, bench.scans_in_round))
        detection["paper"].run(bench.detect("paper", scans, bench.threads))
        for peer in ("dense PyTorch", "ONNX Runtime"):
            run_peer(detection, peer, "infer", scans, bench.threads)

        frames = bench.frames("train", turn, BATCH)
        step["paper"].run(bench.train("paper", frames, bench.threads))
        step["paper, --checkpoint block"].run(bench.train("paper", frames, bench.threads, "block"))
        run_peer(step, "dense PyTorch", "train", bench.scans(frames), bench.threads)
    race.report()


def bench_second(bench: Bench) -> None:
    """spconv's CPU build has no threads of its own, so one thread is the fairer comparison."""
    race = Race()
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, bench.scans_in_round))
        frames = bench.frames("train", turn, BATCH)
        for threads in {bench.threads, 1}:
            detection = race.jobs[f"Detection, --threads {threads}"]
            detection["second"].run(bench.detect("second", scans, threads))
            run_peer(detection, "spconv", "infer", scans, threads)

            step = race.jobs[f"A step at batch {BATCH}, --threads {threads}"]
            step["second"].run(bench.train("second", frames, threads))
            run_peer(step, "spconv", "train", bench.scans(frames), threads)
    race.report()


def bench_pointpillars(bench: Bench) -> None:
    peer = [sys.executable, str(Path(__file__).with_name("dense_pillars.py"))]
    subprocess.run([*peer, "export", str(bench.folder)], check=True, stdout=subprocess.DEVNULL)
    race = Race()
    job = race.jobs["Detection with pointpillars"]
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, bench.scans_in_round))
        job["pointpillars"].run(bench.detect("pointpillars", scans, bench.threads))
        for name, runtime in RUNTIMES.items():
            command = [*peer, runtime, bench.folder, len(scans)]
            job[f"{name}, 2D only"].run(command, {"OMP_NUM_THREADS": str(bench.threads)})
    race.report()


def as_sweep(bench: Bench, scan: Path) -> Path:
    """With a time of 0, and intensities of up to 255."""
    from_nuscenes = scan.name.endswith(".pcd.bin")
    points = np.fromfile(scan, "<f4").reshape(-1, 4 + from_nuscenes)[:, :4] * [1, 1, 1, 1 if from_nuscenes else 255]
    np.save(path := bench.folder / f"{scan.stem}.npy", np.pad(points, [(0, 0), (0, 1)]).astype("<f4"))
    return path


def bench_centerpoint(bench: Bench) -> None:
    race = Race()
    found = sorted(bench.nuscenes.rglob("*.pcd.bin")) if bench.nuscenes else []
    for turn in range(bench.rounds):
        chosen = found[turn :: max(len(found) // bench.scans_in_round, 1)][: bench.scans_in_round]
        scans = [
            as_sweep(bench, scan) for scan in chosen or bench.scans(bench.frames("val", turn, bench.scans_in_round))
        ]
        for threads in {bench.threads, 1}:
            job = race.jobs[f"{'nuScenes' if chosen else 'KITTI'} sweeps, --threads {threads}"]
            job["centerpoint"].run(bench.detect("centerpoint", scans, threads))
            run_peer(job, "spconv with PyTorch", "infer", scans, threads)
    race.report()


def crowd(bench: Bench, scan: Path) -> Path:
    """Ten points for each of the scan's, scattered by 5 cm."""
    points = np.fromfile(scan, "<f4").reshape(-1, 4).repeat(10, axis=0)
    points[:, :3] += np.random.default_rng(0).normal(0, 0.05, (len(points), 3))
    points.tofile(bench.folder / scan.name)
    return bench.folder / scan.name


def bench_variants(bench: Bench) -> None:
    unlimited = bench.folder / "unlimited.json"
    unlimited.write_text('{"voxels": {"max_count": 400000}}')
    race = Race()
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, bench.scans_in_round))
        frames = bench.frames("train", turn, BATCH)
        for preset in PRESETS:
            job = race.jobs[f"Detection with {preset}"]
            command = bench.detect(preset, scans, bench.threads)
            job["f32"].run(command)
            job["bf16"].run([*command, "--precision", "bf16"])
            job["on OpenBLAS"].run(command, {"VOXELNET_KERNELS": "blas"})
            crowded = bench.detect(preset, [crowd(bench, scan) for scan in scans], bench.threads)
            job["ten times the points"].run([*crowded, "--config", unlimited])

            job = race.jobs[f"A step at batch {BATCH} with {preset}"]
            for precision in ("f32", "bf16"):
                job[precision].run([*bench.train(preset, frames, bench.threads), "--precision", precision])
    race.report()


@dataclass
class Profile:
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # by stage
    serial_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    flops: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    peak_flops: float = 0

    def total(self) -> float:
        return sum(self.seconds.values())

    def share_of_peak(self, stages: list[str]) -> float:
        seconds = sum(self.seconds[stage] for stage in stages)
        return 100 * sum(self.flops[stage] for stage in stages) / seconds / (self.peak_flops or np.nan)


def take_profile(bench: Bench, preset: str, training: bool, turn: int, threads: int) -> Profile:
    frames = bench.frames(
        "train" if training else "val", turn, (8 if preset == "lite" else 1) * BATCH * (1 + (not training))
    )
    job = ["--preset", preset, "--batch", BATCH] if training else bench.model(preset)
    profile = Profile()
    for lap in run([bench.build / "profile", *bench.data_of(frames), *job, "--threads", threads])[0]:
        profile.seconds[lap["stage"]] += lap["seconds"]
        profile.serial_seconds[lap["stage"]] += lap["serial_seconds"]
        profile.flops[lap["stage"]] += lap["flops"]
        profile.peak_flops = lap["peak_flops"]
    return profile


def report_stages(many: list[Profile], one: list[Profile]) -> None:
    stages = sorted(many[0].seconds, key=many[0].seconds.__getitem__, reverse=True)
    print(f"  {'':26}{'time':>6}{'serial':>8}  (the serial share is of the whole time on one thread)")
    for stage in stages:
        serial = statistics.median(100 * profile.serial_seconds[stage] / profile.total() for profile in one)
        share = statistics.median(100 * profile.seconds[stage] / profile.total() for profile in many)
        has_flops = all(profile.flops[stage] for profile in many)
        useful = f"useful FLOP/s at {spread([p.share_of_peak([stage]) for p in many])}% of peak" if has_flops else ""
        print(f"  {stage:26}{share:5.1f}%{serial:7.1f}%  {useful}")

    work = f"{spread([p.total() for p in many])} s for {spread([sum(p.flops.values()) / 1e9 for p in many])} GFLOP"
    peak = spread([p.peak_flops / 1e9 for p in many])
    print(f"  in all {work}: {spread([p.share_of_peak(stages) for p in many])}% of a peak of {peak} GFLOP/s")
    print(f"  {spread([100 * sum(p.serial_seconds.values()) / p.total() for p in one])}% is serial")
    gains = [alone.total() / together.total() for together, alone in zip(many, one, strict=True)]
    peak_gains = [together.peak_flops / (alone.peak_flops or np.nan) for together, alone in zip(many, one, strict=True)]
    print(f"  {spread(gains)} times as fast as on one thread; the peak is {spread(peak_gains)} times", flush=True)


def bench_stages(bench: Bench) -> None:
    for preset in PRESETS:
        for training in (False, True):
            pairs = [
                [take_profile(bench, preset, training, turn, threads) for threads in (bench.threads, 1)]
                for turn in range(bench.rounds)
            ]
            print(f"\n{f'An augmented step at batch {BATCH}' if training else 'Detection'} with {preset}, by stage")
            report_stages([many for many, _ in pairs], [one for _, one in pairs])


@contextmanager
def busy_core() -> Iterator[None]:
    core = max(os.sched_getaffinity(0))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, {core})
            yield
        finally:
            spinner.kill()


def bench_latency(bench: Bench) -> None:
    """The same scans, by turns, on an idle machine and beside a process that keeps one core busy."""
    milliseconds: dict[tuple[str, int], list[float]] = defaultdict(list)
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, 20)) * 5
        for name in ("idle", "beside a busy core"):
            with nullcontext() if name == "idle" else busy_core():
                for threads in sorted({1, bench.threads}):
                    lines = run(bench.detect("lite", scans, threads))[0][1:]
                    milliseconds[name, threads] += [1e3 * line["seconds"] for line in lines]

    print(f"\n{'Detection with lite, in ms':36}{'median':>8}{'99%':>8}  times as long")
    for (name, threads), times in milliseconds.items():
        ratio = np.mean(times) / np.mean(milliseconds[name, 1])
        figures = "".join(f"{figure:8.1f}" for figure in np.percentile(times, [50, 99]))
        print(f"  {f'{name}, --threads {threads}':34}{figures}  {ratio:.2f} as on one thread", flush=True)


def bench_tracker(bench: Bench) -> None:
    race = Race()
    job = race.jobs["Tracking 200 objects"]
    for turn in range(bench.rounds):
        scans = bench.scans(bench.frames("val", turn, bench.scans_in_round))
        job["a detection with lite"].run(bench.detect("lite", scans, bench.threads))
        job["a tracker step, with poses"].run([bench.build / "tracking", "--poses"])
        job["a tracker step, without"].run([bench.build / "tracking"])
    race.report()


SECTIONS = {
    "paper": bench_paper,
    "second": bench_second,
    "pointpillars": bench_pointpillars,
    "centerpoint": bench_centerpoint,
    "variants": bench_variants,
    "stages": bench_stages,
    "latency": bench_latency,
    "tracker": bench_tracker,
}


def describe_machine(bench: Bench) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(":")[1].strip() for line in lines if "model name" in line), os.uname().machine)
    path = run([bench.build / "profile", *bench.data_of(bench.frames("val", 0, 1)), "--preset", "lite"])[0][0]["path"]
    verbose = os.environ | {"OPENBLAS_VERBOSE": "2", "VOXELNET_KERNELS": "blas"}
    core = subprocess.run(
        [bench.build / "voxelnet", "explain"], env=verbose, capture_output=True, text=True, check=True
    )
    peers = ", ".join(f"{package} {version(package)}" for package in ("torch", "onnxruntime", "openvino", "spconv"))
    return f"{processor}, {bench.threads} threads, the path {path}; OpenBLAS {core.stderr.strip()}\n{peers}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("build", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scans", type=int, default=3, help="to detect in, in each round")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--nuscenes", type=Path, help="a folder with its scans, for centerpoint in place of KITTI's")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.build, args.data, Path(folder), args.threads, args.rounds, args.scans, args.nuscenes)
        print(describe_machine(bench))
        print(f"Medians of {args.rounds} rounds on {args.data}, with their ranges", flush=True)
        for section in args.only:
            SECTIONS[section](bench)


if __name__ == "__main__":
    main()
