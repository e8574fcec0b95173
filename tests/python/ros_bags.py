"""Writes the tests' recordings, with the libraries' own writers, and runs voxelnet-ros on them."""

import contextlib
import io
import json
import tempfile
import unittest
from pathlib import Path

from mcap.writer import CompressionType, IndexType
from mcap.writer import Writer as McapWriter
from ros_support import SECOND, SPEED, START, cloud, drive, tf
from rosbags import rosbag1, rosbag2
from voxelnet.ros.__main__ import main
from voxelnet.ros.dialect import CLOUD, TF, dialect

BARE = {"use_chunking": False, "use_statistics": False, "index_types": IndexType.NONE}
BARE |= {"repeat_channels": False, "repeat_schemas": False, "use_summary_offsets": False}


def write_mcap(path, records, version, **options):
    with path.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start()
        writer.add_message(writer.register_channel("/log", "json", 0), START, b"{}", START)
        for topic, name, time, message in records:
            if topic not in channels:
                definition = dialect(version).store.generate_msgdef(name, ros_version=version)[0].encode()
                spelled = name.replace("/msg/", "/") if version == 1 else name
                schema = writer.register_schema(spelled, f"ros{version}msg", definition)
                channels[topic] = writer.register_channel(topic, "ros1" if version == 1 else "cdr", schema)
            writer.add_message(channels[topic], time, dialect(version).encode(message, name), time)
        writer.finish()


def write_bag(path, records, version, compression=None, storage="SQLITE3"):
    if version == 1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, name, time, message in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=dialect(version).store)
            data = message if isinstance(message, bytes) else dialect(version).encode(message, name)
            writer.write(connections[topic], time, data)


CONTAINERS = {
    "plain.bag": (write_bag, {"version": 1}),
    "lz4.bag": (write_bag, {"version": 1, "compression": "LZ4"}),
    "bz2.bag": (write_bag, {"version": 1, "compression": "BZ2"}),
    "sqlite": (write_bag, {"version": 2}),
    "sqlite_by_file": (write_bag, {"version": 2, "compression": "FILE"}),
    "sqlite_by_message": (write_bag, {"version": 2, "compression": "MESSAGE"}),
    "mcap_folder": (write_bag, {"version": 2, "compression": "STORAGE", "storage": "MCAP"}),
    "ros2.mcap": (write_mcap, {"version": 2}),
    "ros1.mcap": (write_mcap, {"version": 1, "compression": CompressionType.LZ4}),
    "bare.mcap": (write_mcap, {"version": 2, **BARE}),
}


def drive_records(count, tf_from=0):
    """Each cloud is recorded before the tf that follows it, and the mounting is recorded last."""
    records = [("/points", CLOUD, stamp + 1000, cloud(points, stamp)) for stamp, points in drive(count)]
    for index in range(tf_from, count + 1):
        stamp = START + index * SECOND // 10 - SECOND // 50
        records.append(("/tf", TF, stamp, tf("odom", "base", stamp, (SPEED * (stamp - START) / SECOND, 0, 0))))
    records.append(("/tf_static", TF, START + 9 * SECOND, tf("base", "lidar", 0, (0, 0, 1.7))))
    return sorted(records, key=lambda record: record[2])


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, records):
        write, options = CONTAINERS[name]
        write(self.folder / name, records, **options)
        return self.folder / name

    def run_tool(self, *arguments, status=0):
        with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
            result = main(list(map(str, arguments)))
        self.told = err.getvalue()
        self.assertEqual(result, status, self.told)
        return out.getvalue()

    def detect(self, *arguments, status=0):
        printed = self.run_tool("detect", *arguments, "--json", "--area", "-25,-25,25,25", status=status)
        return [json.loads(line) for line in printed.splitlines()]

    def assert_refused(self, pattern, *arguments):
        self.run_tool(*arguments, status=1)
        self.assertRegex(self.told, f"(?s){pattern}")
