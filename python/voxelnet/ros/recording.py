"""The clouds of a recording, each with its pose.

with Recording("drive.mcap") as recording:
    for cloud in recording.clouds():
        cloud.scan.points, cloud.pose
"""

import re
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError

from voxelnet._arguments import PathLike
from voxelnet.ros.cloud import SECOND, Scan, scan_of
from voxelnet.ros.containers import Topic, open_container
from voxelnet.ros.dialect import CLOUD, TF, dialect
from voxelnet.ros.transforms import Pose, Transforms

LONGEST_WAIT, MOST_WAITING = SECOND, 20  # for the tf that follows a cloud

# Types that hold a lidar's data in another form, and what makes PointCloud2 of them.
OTHER_FORMS = {
    r"velodyne": ("raw Velodyne packets", "velodyne_pointcloud's transform node"),
    r"ouster.*Packet": ("raw Ouster packets", "ouster_ros's replay launch file"),
    r"(hesai|pandar).*(Packet|Scan|UdpFrame)": ("raw Hesai packets", "Hesai's ROS driver"),
    r"(rslidar|robosense).*(Packet|Scan)": ("raw RoboSense packets", "rslidar_sdk"),
    r"livox.*CustomMsg": ("Livox's own messages", "a converter, or set the driver's xfer_format to 0"),
    r"CompressedPointCloud": ("compressed clouds", "point_cloud_transport's republish"),
    r"Packet": ("raw packets", "the lidar's driver"),
}


@dataclass(frozen=True, eq=False)
class Cloud:
    index: int  # among the messages of its topic
    message: Any
    scan: Scan
    pose: Pose | None


def is_static(topic: Topic) -> bool:
    return topic.name.endswith("tf_static")


def is_tf(topic: Topic) -> bool:
    return bool(topic.version) and topic.type in (TF, "tf/msg/tfMessage")


def is_tf_for(topic: Topic, clouds: Topic) -> bool:
    """/tf serves every topic, and /robot/tf those under /robot."""
    space, _, name = f"/{topic.name.lstrip('/')}".rpartition("/")
    return is_tf(topic) and name in ("tf", "tf_static") and f"/{clouds.name.lstrip('/')}".startswith(f"{space}/")


class Recording(ExitStack):
    """A ROS 1 bag, a ROS 2 bag's folder or .db3 file, or an MCAP file. `topic` chooses among several of clouds."""

    def __init__(self, path: PathLike, topic: str | None = None) -> None:
        super().__init__()
        self.path = Path(path)
        with ExitStack() as stack:
            self._container = open_container(self.path, stack)
            self.topic = self._choose(topic)
            self.push(stack.pop_all())
        self.count = self._container.counts[self.topic]
        self.tf_topics = [each for each in self._container.counts if is_tf_for(each, self.topic)]
        self.unreadable = 0  # clouds that were passed over

    def _listed(self, topics: Sequence[Topic]) -> str:
        return "".join(f"\n  {each.name}  ({self._container.counts[each]} of {each.type})" for each in topics)

    def _choose(self, name: str | None) -> Topic:
        topics = sorted(self._container.counts, key=lambda topic: topic.name)
        clouds = [topic for topic in topics if topic.type == CLOUD and topic.version]
        named = [topic for topic in topics if name is None or topic.name.lstrip("/") == name.lstrip("/")]
        chosen = [topic for topic in named if topic in clouds]
        if len(chosen) == 1:
            return chosen[0]
        if clouds:
            problem = "has clouds on several topics" if chosen else f"has no PointCloud2 on {name}"
            raise ValueError(f"{self.path} {problem}. Choose one as the topic:{self._listed(clouds)}")

        for pattern, (form, decoder) in OTHER_FORMS.items():
            if others := [topic for topic in topics if re.search(pattern, topic.type, re.IGNORECASE)]:
                raise ValueError(
                    f"{self.path} has {form} on {others[0].name}, and no PointCloud2. "
                    f"Play it through {decoder}, and record the clouds that come out"
                )
        raise ValueError(f"{self.path} has no PointCloud2. It has:{self._listed(topics) or ' no messages'}")

    def _decode(self, topic: Topic, data: bytes) -> Any:
        try:
            return dialect(topic.version).decode(data, CLOUD if topic == self.topic else TF)
        except SerdeError as error:
            raise ValueError(f"its bytes are not a {topic.type} ({str(error).rstrip('.')})") from error

    def _add_tf(self, transforms: Transforms, topic: Topic, data: bytes) -> Any:
        try:
            message = self._decode(topic, data)
        except ValueError:
            return warnings.warn(f"{self.path}: messages on {topic.name} that are damaged are left out", stacklevel=2)
        transforms.add(message, is_static(topic))
        return message

    def _why_no_pose(self, transforms: Transforms, frame: str) -> str:
        """Empty if nothing would lead one to expect a pose."""
        causes = [transforms.obstacle(frame)] if self.tf_topics else []
        if others := sorted(each.name for each in self._container.counts if is_tf(each) and each not in self.tf_topics):
            causes.append(
                f"the tf on {', '.join(others)} is not for {self.topic.name}, which takes /tf and that of its namespace"
            )
        return "; and ".join(causes) or ("the recording has no tf" if transforms.world else "")

    def clouds(
        self,
        *,
        world: str | None = None,
        use_tf: bool = True,
        intensity: str | None = None,
        extra_features: Sequence[str] = (),
        on_tf: Callable[[Topic, int, Any], None] = lambda topic, arrival, message: None,
    ) -> Iterator[Cloud]:
        """In the order recorded. One that cannot be read draws a warning; if the first ten cannot, it is an error."""
        transforms = Transforms(world)
        mountings = [each for each in self.tf_topics if use_tf and is_static(each)]
        for topic, _, data in self._container.messages(mountings):
            self._add_tf(transforms, topic, data)  # a mounting holds from the start, however late it was recorded

        waiting: deque[tuple[int, Any, Scan]] = deque()
        has_tf = use_tf and bool(self.tf_topics)

        def is_ready(scan: Scan, now: int) -> bool:
            is_overdue = now - scan.arrival > LONGEST_WAIT or len(waiting) > MOST_WAITING
            return not has_tf or is_overdue or transforms.pose(scan.frame, scan.stamp, reach=0) is not None

        told = {""}

        def release() -> Cloud:
            index, message, scan = waiting.popleft()
            pose = transforms.pose(scan.frame, scan.stamp) if has_tf else None
            if use_tf and not pose and (cause := self._why_no_pose(transforms, scan.frame)) not in told:
                told.add(cause)
                warnings.warn(f"{self.path}: cloud {index} has no pose, because {cause}", stacklevel=3)
            return Cloud(index, message, scan, pose)

        count = self.unreadable = 0
        for topic, arrival, data in self._container.messages([self.topic, *self.tf_topics]):
            if topic == self.topic:
                try:
                    message = self._decode(topic, data)
                    waiting.append((count, message, scan_of(message, arrival, intensity, extra_features)))
                except ValueError as error:
                    self._pass_over(count, error)
                count += 1
            elif message := self._add_tf(transforms, topic, data):
                on_tf(topic, arrival, message)
            while waiting and is_ready(waiting[0][2], arrival):
                yield release()
        while waiting:
            yield release()
        if count < self.count:
            raise self._container.damage(f"it lists {self.count} clouds, and holds {count}")

    def _pass_over(self, index: int, error: ValueError) -> None:
        self.unreadable += 1
        if self.unreadable == index + 1 == min(self.count, 10):
            raise ValueError(f"{self.path}: no cloud on {self.topic.name} can be read: {error}")
        warnings.warn(f"{self.path}: a cloud on {self.topic.name} is left out: {error}", stacklevel=2)
