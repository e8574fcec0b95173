"""The last few seconds of a tf tree, from which to take a sensor's pose."""

import bisect
import re
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxelnet.ros.cloud import SECOND, frame_of, stamp_of

HISTORY = 10 * SECOND
WIDEST_GAP = 2 * SECOND  # between two samples, to interpolate
REACH = SECOND // 4  # beyond the first or last sample, to extrapolate

# REP 105's frames, after any robot's prefix. `odom` drifts, where `map` jumps, and a jump would look like a velocity.
SMOOTH_FRAME = re.compile(r"(.*[/_])?odom(_combined)?")
FIXED_FRAME = re.compile(rf"{SMOOTH_FRAME.pattern}|(.*/)?(map|earth|world)")
ROBOT_FRAME = re.compile(r"(.*[/_])?base_(link|footprint|stabilized)")


@dataclass(frozen=True, eq=False)
class Pose:
    world: str
    matrix: NDArray[np.float64]  # [3, 4], from the sensor's frame to the world's

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """So that a Tracker and a View take a Pose for its matrix."""
        return np.array(self.matrix, dtype)


def matrix_of(sample: NDArray[np.float64]) -> NDArray[np.float64]:
    """[4, 4], of a translation and then a quaternion's x, y, z and w."""
    x, y, z, w = sample[3:] / np.linalg.norm(sample[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, 3] = sample[:3]
    return matrix


def blend(first: NDArray[np.float64], second: NDArray[np.float64], share: float) -> NDArray[np.float64]:
    """Along a line, and by slerp the shorter way round. The quaternion is left for matrix_of to normalise."""
    cosine = float(first[3:] @ second[3:])
    turn = np.arccos(min(abs(cosine), 1)) / np.pi
    weights = [part * np.sinc(part * turn) for part in (1 - share, share)]
    rotation = weights[0] * first[3:] + weights[1] * (second[3:] if cosine >= 0 else -second[3:])
    return np.concatenate([first[:3] + share * (second[:3] - first[:3]), rotation])


@dataclass
class Link:
    """From a frame to its parent."""

    parent: str
    static: bool
    has_moved: bool = False
    stamps: list[int] = field(default_factory=list)  # rising
    samples: list[NDArray[np.float64]] = field(default_factory=list)

    def add(self, stamp: int, sample: NDArray[np.float64]) -> None:
        self.has_moved = self.has_moved or bool(self.samples) and not np.array_equal(sample, self.samples[-1])
        start, end = bisect.bisect_left(self.stamps, stamp), bisect.bisect_right(self.stamps, stamp)
        self.stamps[start:end], self.samples[start:end] = [stamp], [sample]
        old = bisect.bisect_left(self.stamps, stamp - HISTORY)
        del self.stamps[:old], self.samples[:old]

    def at(self, stamp: int, reach: int) -> NDArray[np.float64] | None:
        if self.static:
            return self.samples[-1]
        index = bisect.bisect_left(self.stamps, stamp)
        if self.stamps[index : index + 1] == [stamp]:
            return self.samples[index]
        if len(self.stamps) < 2:
            return None

        index = min(max(index, 1), len(self.stamps) - 1)
        before, after = self.stamps[index - 1 : index + 1]
        if after - before > WIDEST_GAP or not before - reach <= stamp <= after + reach:
            return None
        return blend(self.samples[index - 1], self.samples[index], (stamp - before) / (after - before))


def is_fixed(root: str, links: list[Link]) -> bool:
    """A mounting alone leads to no fixed frame, even on /tf, where ROS 1's tools repeat it."""
    if FIXED_FRAME.fullmatch(root):
        return not all(link.static for link in links)
    return not ROBOT_FRAME.fullmatch(root) and any(link.has_moved for link in links)


class Transforms:
    """`world` is the fixed frame. By default it is `odom`, or else the root of the tree. Threads may share one."""

    def __init__(self, world: str | None = None) -> None:
        self.world = frame_of(world) if world else None
        self._links: dict[str, Link] = {}
        self._lock = threading.Lock()

    def add(self, message: Any, static: bool = False) -> None:
        """Takes a TFMessage. As tf2 does, it ignores a transform that is not finite or has no unit quaternion."""
        for each in message.transforms:
            shift, turn = each.transform.translation, each.transform.rotation
            sample = np.array([shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w], float)
            if not np.isfinite(sample).all() or abs((norm := np.linalg.norm(sample[3:])) - 1) > 0.01:
                continue
            sample[3:] /= norm

            child, parent, stamp = frame_of(each.child_frame_id), frame_of(each.header.frame_id), stamp_of(each.header)
            with self._lock:
                link = self._links.get(child)
                if not link or static or link.static or link.parent != parent or stamp < link.stamps[-1] - WIDEST_GAP:
                    link = self._links[child] = Link(parent, static)
                link.add(stamp, sample)

    def _above(self, frame: str) -> list[Link]:
        """Up to the world; or none, if they form a loop."""
        links: list[Link] = []
        while frame in self._links and not (frame == self.world if self.world else SMOOTH_FRAME.fullmatch(frame)):
            if len(links) == len(self._links):
                return []
            links.append(self._links[frame])
            frame = links[-1].parent
        return links

    def pose(self, frame: str, stamp: int, reach: int = REACH) -> Pose | None:
        """None if tf does not reach that time or that world."""
        with self._lock:
            links = self._above(frame)
            samples = [link.at(stamp, reach) for link in links]
        world = links[-1].parent if links else frame
        if not (world == self.world if self.world else is_fixed(world, links)):
            return None

        matrix = np.eye(4)
        for sample in samples:
            if sample is None:
                return None
            matrix = matrix_of(sample) @ matrix
        return Pose(world, matrix[:3])

    def obstacle(self, frame: str) -> str:
        """Why `pose` gave None for that frame."""
        with self._lock:
            links, known = self._above(frame), {*self._links, *(link.parent for link in self._links.values())}
        world = links[-1].parent if links else frame
        if not known:
            return "tf has not started"
        for name in (frame, self.world):
            if name is not None and name not in known:
                return f'tf has no frame "{name}", only: {", ".join(sorted(known))}'

        if world == self.world if self.world else is_fixed(world, links):
            return "tf does not reach its stamp. If no cloud has one, see that the lidar stamps by ROS's clock"
        end = f'only to "{world}"' if links else "to no other frame"
        return f'tf leads from "{frame}" {end}, and ' + (
            f'not to "{self.world}"' if self.world else "does not show it moving through a fixed frame"
        )
