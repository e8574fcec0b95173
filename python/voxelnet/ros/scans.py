"""A recording's clouds as a folder of scans, with the times and poses that `voxelnet detect --track` takes."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxelnet._output import written_whole
from voxelnet.ros.cloud import text_of
from voxelnet.ros.follower import Clock
from voxelnet.ros.recording import Cloud


def write_scan(path: Path, points: NDArray[np.float32]) -> None:
    count, columns = points.shape
    with written_whole(path) as file:
        if path.suffix == ".npy":
            np.save(file, points)
        elif path.suffix == ".pcd":
            fields = " ".join(["x", "y", "z", "intensity"][:columns])
            file.write(
                f"VERSION 0.7\nFIELDS {fields}\nSIZE{' 4' * columns}\nTYPE{' F' * columns}\nCOUNT{' 1' * columns}\n"
                f"WIDTH {count}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA binary\n".encode()
            )
            file.write(points.astype("<f4").tobytes())
        else:
            file.write(np.pad(points, [(0, 0), (0, 4 - columns)]).astype("<f4").tobytes())


def write_scans(clouds: Iterable[Cloud], folder: Path, suffix: str = "bin") -> int:
    """Returns how many it wrote. poses.txt is kept only if every scan has a pose, and all are in one world."""
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty, and nothing is overwritten. Name a new folder")
    (folder / "points").mkdir(parents=True)

    clock, worlds, count = Clock(), set[str | None](), 0
    try:
        with (folder / "times.txt").open("w") as times, (folder / "poses.txt").open("w") as poses:
            for cloud in clouds:
                write_scan(folder / "points" / f"{cloud.index:06}.{suffix}", cloud.scan.points)
                print(text_of(clock.time_of(cloud.scan)), file=times, flush=True)
                if cloud.pose:
                    print(*cloud.pose.matrix.ravel().tolist(), file=poses, flush=True)
                worlds.add(cloud.pose.world if cloud.pose else None)
                count += 1
    finally:
        if len(worlds) != 1 or None in worlds:
            (folder / "poses.txt").unlink(missing_ok=True)
        if not any((folder / "points").iterdir()):  # or the next try would find the folder taken
            (folder / "times.txt").unlink(missing_ok=True)
            (folder / "points").rmdir()

    if len(worlds) > 1:
        world = min(filter(None, worlds))
        warnings.warn(
            f'only some scans have a pose in "{world}", so there is no poses.txt. --world {world} takes just those',
            stacklevel=2,
        )
    return count
