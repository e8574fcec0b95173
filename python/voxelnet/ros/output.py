"""Writing a recording: a ROS 1 .bag, an .mcap file of ROS 2, or else a ROS 2 bag's folder, with SQLite."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.metadata import parse_qos

from voxelnet.ros.dialect import dialect
from voxelnet.view import check_is_new

Write: TypeAlias = Callable[[int, bytes], None]

# Whoever gives one of these wants no folder of that name.
OTHER_SUFFIXES = (".json", ".jsonl", ".csv", ".txt", ".rrd", ".png", ".mp4", ".bin", ".pcd", ".ply", ".npy")

# Reliable and transient local, as listeners to /tf_static ask, in the form that Humble and later ones read.
NEVER = "{sec: 9223372036, nsec: 854775807}"
LATCHED = (
    f"- {{history: 1, depth: 100, reliability: 1, durability: 1, deadline: {NEVER}, lifespan: {NEVER}, liveliness: 1, "
    f"liveliness_lease_duration: {NEVER}, avoid_ros_namespace_conventions: false}}"
)


def check_output(path: Path) -> None:
    check_is_new(path)
    if path.suffix == ".db3":
        raise ValueError(f"a ROS 2 bag is a folder, so name {path.with_suffix('')} and not {path}")
    if path.suffix in OTHER_SUFFIXES:
        raise ValueError(
            f"-o writes a .mcap, a .bag or a ROS 2 bag's folder, and not {path}. "
            "For text, use --json > FILE; for Rerun, --save-view; for scans, `voxelnet-ros extract`"
        )


class Output(ExitStack):
    """Never replaces anything. However it is left, it is finished, where the writers' own `with` would abandon it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        check_output(path)
        self.dialect = dialect(1 if path.suffix == ".bag" else 2)
        self._topics: dict[str, Write] = {}

        self._writer: Any
        if path.suffix == ".mcap":
            self._writer, self._connect = McapWriter(self.enter_context(path.open("xb"))), self._connect_mcap
            self._writer.start(profile="ros2", library="voxelnet")
            self.callback(self._writer.finish)
        else:
            self._writer = rosbag1.Writer(path) if self.dialect.version == 1 else rosbag2.Writer(path, version=8)
            self._connect = self._connect_bag
            self._writer.open()
            self.callback(self._writer.close)

    def _connect_bag(self, topic: str, name: str, latched: bool) -> Write:
        ros1, ros2 = {"latching": 1}, {"offered_qos_profiles": parse_qos(LATCHED)}
        options = {} if not latched else ros1 if self.dialect.version == 1 else ros2
        connection = self._writer.add_connection(topic, name, typestore=self.dialect.store, **options)
        return functools.partial(self._writer.write, connection)

    def _connect_mcap(self, topic: str, name: str, latched: bool) -> Write:
        definition, _ = self.dialect.store.generate_msgdef(name, ros_version=2)
        schema = self._writer.register_schema(name, "ros2msg", definition.encode())
        channel = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": LATCHED * latched})
        return lambda time, data: self._writer.add_message(channel, log_time=time, data=data, publish_time=time)

    def write(self, topic: str, name: str, time: int, message: Any, latched: bool = False) -> None:
        """`name` is the message's type."""
        if topic not in self._topics:
            self._topics[topic] = self._connect(topic, name, latched)
        self._topics[topic](time, self.dialect.encode(message, name))
