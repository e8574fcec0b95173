"""voxelnet-ros, on recordings of every kind."""

import json
import os
import pty
import signal
import subprocess
import sys
import tracemalloc
import unittest
from pathlib import Path

import numpy as np
from ros_bags import CONTAINERS, Case, drive_records, write_bag
from ros_support import SECOND, SPEED, START, cloud, drive, tf
from rosbags.highlevel import AnyReader
from rosbags.typesys import get_types_from_msg
from voxelnet.ros import points_of
from voxelnet.ros.dialect import CLOUD, DETECTIONS, TF, dialect
from voxelnet.ros.recording import Recording

import voxelnet

REAL = Path(os.environ.get("VOXELNET_SHARED", "../shared"), "recordings")
TOOL = [sys.executable, "-m", "voxelnet.ros"]
OUTPUTS = ("out.bag", "out.mcap", "out")


def small(count, topic="/points", points=10):
    stamps = [START + index * SECOND // 10 for index in range(count)]
    return [(topic, CLOUD, stamp, cloud(np.full((points, 4), index), stamp)) for index, stamp in enumerate(stamps)]


def topics_of(path):
    """Read by the definitions that the recording itself holds."""
    with AnyReader([path]) as reader:
        topics = {name: [] for name in reader.topics}
        for connection, _, data in reader.messages():
            topics[connection.topic].append(reader.deserialize(data, connection.msgtype))
        return topics, {connection.topic: connection.ext for connection in reader.connections}


def numbers_of(boxes):
    return [[box["id"], box["score"], *box["center"], *box["size"], box["yaw"], *box["velocity"]] for box in boxes]


class Reading(Case):
    def test_every_container_gives_the_points_stamps_and_poses_that_were_written(self):
        paths = [self.write(name, drive_records(3)) for name in CONTAINERS]
        for path in [*paths, *self.folder.glob("sqlite/*.db3"), *self.folder.glob("mcap_folder/*.mcap")]:
            with self.subTest(path.name), Recording(path) as recording:
                clouds = list(recording.clouds())
                self.assertEqual((recording.count, len(clouds)), (3, 3))
                for each, (stamp, points) in zip(clouds, drive(3)):
                    np.testing.assert_array_equal(each.scan.points, points)
                    self.assertEqual((each.scan.stamp, each.pose.world), (stamp, "odom"))
                    np.testing.assert_allclose(each.pose.matrix[:, 3], [SPEED * each.index / 10, 0, 1.7], atol=1e-9)

    def test_several_cloud_topics_are_listed_and_one_can_be_chosen(self):
        bag = self.write("plain.bag", small(2, "/front") + small(3, "/rear"))
        self.assert_refused(r"several topics.*--topic.*/front  \(2 of.*/rear  \(3 of", "detect", bag)
        self.assert_refused(r"no PointCloud2 on /top.*/front.*/rear", "detect", bag, "--topic", "/top")
        self.assertEqual(len(self.detect(bag, "--topic", "rear")), 3)
        self.assertRaisesRegex(ValueError, "Choose one as the topic", Recording, bag)

    def test_a_part_of_a_bag_that_is_compressed_by_message_is_not_called_damaged(self):
        (part,) = self.write("sqlite_by_message", drive_records(1)).glob("*.db3")
        self.assert_refused("^[^\n]*compressed by message. Name the bag's folder", "detect", part)

    def test_a_robots_tf_serves_only_its_own_clouds(self):
        moves = [(f"/{name}/tf", TF, START, tf("odom", "lidar", START, (x, 0, 0))) for name, x in (("a", 1), ("b", 2))]
        with Recording(self.write("sqlite", moves + small(1, "/a/points"))) as recording:
            self.assertEqual([each.pose.matrix[0, 3] for each in recording.clouds()], [1])

    def test_raw_packets_get_their_cause_and_remedy(self):
        for name, pattern in (
            ("velodyne_msgs/msg/VelodyneScan", "raw Velodyne packets on /raw.*velodyne_pointcloud"),
            ("ouster_sensor_msgs/msg/PacketMsg", "raw Ouster packets.*ouster_ros"),
            ("livox_ros_driver2/msg/CustomMsg", "Livox.*xfer_format"),
            ("camera_msgs/msg/Picture", r"no PointCloud2.*/raw  \(1 of camera_msgs"),
        ):
            dialect(2).store.register(get_types_from_msg("uint8[] data", name))
            write_bag(path := self.folder / name.split("/")[0], [("/raw", name, START, {})], 2)
            self.assert_refused(pattern, "detect", path)

    def test_a_recording_that_was_cut_off_gets_its_cause_and_remedy(self):
        remedies = {"lz4.bag": "rosbag reindex", "ros1.mcap": "mcap recover", "mcap_folder": "mcap recover"}
        for name, remedy in (remedies | {"sqlite": "bag reindex"}).items():
            path = self.write(name, drive_records(3))
            file = next(path.glob(f"{name}.*")) if path.is_dir() else path
            for share in (0.99, 0.5, 0.01):
                os.truncate(file, int(file.stat().st_size * share))
                self.assert_refused(
                    f"{name}.* was cut off.*{remedy}", "extract", path, "-o", self.folder / f"{name}{share}"
                )

        (path / "metadata.yaml").unlink()
        self.assert_refused("no metadata.yaml.*ros2 bag reindex", "detect", path)
        path = self.write("sqlite_by_message", small(1))
        (path / "sqlite_by_message.db3-wal").write_bytes(b"more")
        self.assert_refused("last messages are still in.*wal_checkpoint", "detect", path)

    def test_a_changed_byte_in_an_mcap_chunk_is_noticed(self):
        path = self.write("ros1.mcap", drive_records(1))
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
        self.assert_refused("is damaged", "detect", path)

    def test_what_is_no_recording_is_named(self):
        (self.folder / "empty.bag").touch()
        (self.folder / "scan.bin").write_bytes(bytes(64))
        for name, pattern in (("empty.bag", "is empty"), ("scan.bin", "not a ROS 1"), ("", "no ROS 2"), ("x", "x: No")):
            self.assert_refused(pattern, "detect", self.folder / name)

    def test_an_odd_cloud_is_left_out_and_the_rest_go_on(self):
        records = small(4)
        records[1][3]["width"] = 99
        records[2] = (*records[2][:3], b"\0\1\0\0short")
        lines = self.detect(self.write("sqlite", records), status=1)
        self.assertEqual([line["scan"] for line in lines], ["000000", "000003"])
        self.assertRegex(self.told, "(?s)need 1584 bytes.*bytes are not a sensor_msgs.*2 unreadable")
        self.assert_refused(
            "no cloud on /points can be read", "detect", self.folder / "sqlite", "--intensity-field", "q"
        )

    def test_memory_does_not_grow_with_the_clouds_even_while_they_wait_for_tf(self):
        records = [("/tf", TF, START, tf("odom", "other")), *small(300, points=4000)]  # 19 MB
        for name in ("plain.bag", "sqlite", "mcap_folder", "ros2.mcap", "bare.mcap"):
            with self.subTest(name), Recording(self.write(name, records)) as recording:
                tracemalloc.start()
                self.assertEqual(sum(1 for _ in recording.clouds()), 300)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                self.assertLess(peak, 10e6)


class Detecting(Case):
    def test_a_recording_gives_the_tracks_that_its_extracted_files_give(self):
        bag, scans = self.write("ros2.mcap", drive_records(5)), self.folder / "scans"
        lines = [json.loads(line) for line in self.run_tool("detect", bag, "--json").splitlines()]
        self.run_tool("extract", bag, "-o", scans)
        sequence = ["--track", "--times", scans / "times.txt", "--poses", scans / "poses.txt", "--json"]
        printed = subprocess.check_output(
            [os.environ["VOXELNET"], "detect", *sorted(scans.glob("points/*")), *sequence]
        )

        self.assertEqual(len(lines), 5)
        for line, expected in zip(lines, map(json.loads, printed.splitlines()), strict=True):
            self.assertLessEqual(set(expected), set(line))
            self.assertEqual(line["points"], expected["points"])
            self.assertAlmostEqual(line["sensor"]["height"], expected["sensor"]["height"], 3)
            self.assertEqual(*([box["label"] for box in each["boxes"]] for each in (line, expected)))
            self.assertEqual(set(line["boxes"][0]), set(expected["boxes"][0]))
            np.testing.assert_allclose(numbers_of(line["boxes"]), numbers_of(expected["boxes"]), atol=2e-3)

    def test_with_tf_velocities_are_over_the_ground_and_otherwise_relative(self):
        bag = self.write("plain.bag", drive_records(8))
        for options, world, speed in (([], "odom", 0), (["--no-tf"], None, -SPEED)):
            last = self.detect(bag, *options)[-1]
            self.assertEqual((last["world"], last["frame"], last["stamp"]), (world, "lidar", START / SECOND + 0.7))
            self.assertAlmostEqual(np.median([box["velocity"][0] for box in last["boxes"][:3]]), speed, delta=1.5)

    def test_tf_that_starts_late_is_used_from_then_on(self):
        bag = self.write("sqlite", drive_records(7, tf_from=5))
        self.assertEqual([line["world"] for line in self.detect(bag)], [None] * 3 + ["odom"] * 4)
        self.assertIn('7 of 7 clouds on /points, 4 with a pose in "odom"', self.told)

        self.run_tool("extract", bag, "-o", self.folder / "all")
        self.assertIn("--world odom takes just those", self.told)
        self.assertFalse((self.folder / "all/poses.txt").exists())
        self.run_tool("extract", bag, "-o", self.folder / "posed", "--world", "odom")
        self.assertEqual(np.loadtxt(self.folder / "posed/poses.txt").shape, (4, 12))
        self.assert_refused('tf has no frame "map"', "extract", bag, "-o", self.folder / "none", "--world", "map")
        self.run_tool("extract", bag, "-o", self.folder / "none")

    def test_a_cloud_without_a_pose_gets_the_cause_once(self):
        def moves(parent, child, topic="/tf", start=START):
            return [(topic, TF, START + n, tf(parent, child, start + n * SECOND, (n, 0, 0))) for n in range(2)]

        cases = (
            (moves("odom", "laser"), [], 'tf has no frame "lidar", only: laser, odom'),
            (moves("odom", "lidar", start=5 * SECOND), [], "does not reach its stamp.*ROS's clock"),
            (moves("base_link", "lidar"), [], 'only to "base_link", and does not show it moving'),
            (moves("odom", "lidar") + moves("map", "gps"), ["--world", "map"], 'only to "odom", and not to "map"'),
            (moves("odom", "lidar", "/robot/tf"), [], "the tf on /robot/tf is not for /points"),
            ([], ["--world", "odom"], "the recording has no tf"),
        )
        for number, (records, options, cause) in enumerate(cases):
            write_bag(bag := self.folder / f"{number}.bag", records + small(3), 1)
            with self.subTest(cause):
                self.detect(bag, *options)
                self.assertRegex(self.told, f"cloud 0 has no pose, because .*{cause}")
                self.assertEqual(self.told.count("has no pose"), 1)
        for bag, options in (("0.bag", ["--no-tf"]), ("5.bag", [])):
            self.detect(self.folder / bag, *options)
            self.assertNotIn("has no pose", self.told)

    def test_clouds_in_a_fixed_frame_draw_a_warning(self):
        stamp, points = drive(1)[0]
        self.detect(self.write("plain.bag", [("/registered", CLOUD, stamp, cloud(points, stamp, "map"))]))
        self.assertIn('warning: the clouds are in "map", a fixed frame', self.told)

    def test_a_clouds_pose_serves_a_tracker_as_its_matrix_does(self):
        with Recording(self.write("plain.bag", drive_records(3))) as recording:
            tracker = voxelnet.Tracker()
            for each in recording.clouds():
                parked = ([[20 - SPEED * each.index / 10, 0, 0, 4, 2, 1.5, 0]], [0.9], ["Car"])
                tracks = tracker.step(parked, each.index / 10, each.pose)
        np.testing.assert_allclose(tracks.velocities, [[0, 0]], atol=0.01)

    def test_the_version_and_too_little_memory_are_as_with_voxelnet(self):
        self.assertEqual(
            subprocess.check_output([*TOOL, "--version"], text=True), f"voxelnet-ros {voxelnet.version()}\n"
        )
        self.detect(self.write("plain.bag", small(1)), "--memory", "1M", status=3)

    def test_people_get_a_table_and_a_terminal_shows_progress(self):
        bag, (screen, terminal) = self.write("plain.bag", drive_records(2)), pty.openpty()
        printed = subprocess.check_output([*TOOL, "detect", bag], stderr=terminal, text=True)
        self.assertRegex(printed, r"^000000 at 1700000000.000000000: \d+ objects in .*\n +id +class.*\n +1  [A-Z]")
        self.assertIn(b"\r1 of 2 clouds", os.read(screen, 4096))
        os.close(screen), os.close(terminal)


class Writing(Case):
    def test_the_output_has_detections_markers_clouds_and_tf_in_either_ros(self):
        for source, name in zip(("sqlite", "plain.bag", "ros1.mcap"), OUTPUTS):
            lines = self.detect(self.write(source, drive_records(2)), "-o", self.folder / name)
            topics, settings = topics_of(self.folder / name)
            counts = {"/points": 2, "/tf": 3, "/tf_static": 1, "/voxelnet/detections": 2, "/voxelnet/markers": 2}
            self.assertEqual({topic: len(messages) for topic, messages in topics.items()}, counts)
            self.assertRegex(str(settings["/tf_static"]), "latching=1|TRANSIENT_LOCAL")
            np.testing.assert_array_equal(points_of(topics["/points"][1]), drive(2)[1][1])

            array, markers, boxes = topics["/voxelnet/detections"][1], topics["/voxelnet/markers"][1], lines[1]["boxes"]
            self.assertEqual((array.__msgtype__, array.header), (DETECTIONS, topics["/points"][1].header))
            self.assertTrue(boxes)
            cubes = [marker for marker in markers.markers if marker.ns == "boxes"]
            for detection, cube, box in zip(array.detections, cubes, boxes, strict=True):
                center, size, (result,) = detection.bbox.center, detection.bbox.size, detection.results
                self.assertEqual([center.position.x, center.position.y, center.position.z], box["center"])
                self.assertEqual([size.x, size.y, size.z], box["size"])
                self.assertAlmostEqual(2 * np.arctan2(center.orientation.z, center.orientation.w), box["yaw"])
                self.assertEqual((cube.id, cube.pose, cube.scale), (box["id"], center, size))
                if name == "out.bag":
                    self.assertEqual(
                        (voxelnet.Detector().classes[result.id], result.score), (box["label"], box["score"])
                    )
                else:
                    self.assertEqual((detection.id, result.hypothesis.class_id), (str(box["id"]), box["label"]))

    def test_nothing_is_overwritten(self):
        for name in ("plain.bag", "ros2.mcap", "sqlite"):
            path = self.write(name, small(1))
            self.assert_refused("never overwritten", "detect", path, "-o", path)
            self.assertEqual(len(self.detect(path)), 1)
        self.assert_refused("not empty", "extract", path, "-o", path)

    def test_a_command_that_is_refused_leaves_nothing_in_the_way(self):
        bag = self.write("plain.bag", small(1))
        for command in ("detect", "extract"):
            self.assert_refused("no field named q", command, bag, "-o", self.folder / "out", "--intensity-field", "q")
        self.assert_refused("use --json", "detect", bag, "-o", self.folder / "tracks.jsonl")
        self.assert_refused("voxelnet-ros extract", "detect", bag, "-o", self.folder / "scan.pcd")
        self.assertEqual(list(self.folder.iterdir()), [bag])

    def test_an_output_is_readable_after_a_signal_or_a_closed_pipe(self):
        bag = self.write("plain.bag", small(1000))
        for name, number in zip(OUTPUTS, (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)):
            command = [*TOOL, "detect", bag, "--json", "--no-clouds", "-o", self.folder / name]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed) as tool:
                tool.stdout.readline()
                tool.stdout.close() if number == signal.SIGPIPE else tool.send_signal(number)
                self.assertNotIn(b"Traceback", tool.stderr.read())
                self.assertEqual(tool.wait(), 128 + number)
            topics, _ = topics_of(self.folder / name)
            self.assertEqual(sorted(topics), ["/voxelnet/detections", "/voxelnet/markers"])
            self.assertIn(len(topics["/voxelnet/detections"]), range(1, 1000))

    def test_a_closed_stream_or_an_escape_sequence_in_an_argument_does_no_harm(self):
        bag = self.write("plain.bag", small(2))

        def run(redirection, *more):
            command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *TOOL, "detect", bag, "--json", *more]
            return subprocess.run(command, capture_output=True, text=True)

        quiet = run("2>&-")
        self.assertEqual((quiet.returncode, len(quiet.stdout.splitlines())), (0, 2))
        self.assertIn("standard output is closed", run(">&-").stderr)
        self.assertIn("?[31m", run("", "\x1b[31m").stderr)

    def test_extracted_scans_read_back_in_each_format(self):
        bag = self.write("lz4.bag", drive_records(3))
        for suffix in ("bin", "pcd", "npy"):
            self.run_tool("extract", bag, "-o", (out := self.folder / suffix), "--format", suffix, "--every", 2)
            self.assertEqual(
                sorted(path.name for path in out.glob("points/*")), [f"000000.{suffix}", f"000002.{suffix}"]
            )
            np.testing.assert_array_equal(voxelnet.read_cloud(out / f"points/000002.{suffix}"), drive(3)[2][1])
            self.assertEqual((out / "times.txt").read_text(), "1700000000.000000000\n1700000000.200000000\n")


def heed():
    """A shell's background job starts with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@unittest.skipUnless(REAL.is_dir(), f"the real data {REAL} is absent")
class Real(Case):
    def test_a_real_bag_gives_a_line_for_each_cloud(self):
        lines = self.detect(REAL / "luminar_lz4.bag")
        self.assertEqual((len(lines), lines[0]["points"]["read"]), (5, 35707))

    def test_a_real_message_has_the_points_that_its_bytes_hold(self):
        data = (REAL / "point_cloud2.cdr").read_bytes()
        start = data.index((64000 * 26).to_bytes(4, "little") * 2) + 8  # row_step, and the length of the data
        expected = np.ndarray((64000, 4), "<f4", data, start, (26, 4))
        np.testing.assert_array_equal(points_of(dialect(2).decode(data, CLOUD)), expected)


if __name__ == "__main__":
    unittest.main()
