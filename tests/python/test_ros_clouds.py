"""What the bag tool and the node share, which needs only NumPy: PointCloud2, tf, stamps and messages."""

import subprocess
import sys
import unittest
import warnings
from unittest import mock

import numpy as np
from ros_support import DATATYPES, SECOND, START, as_object, cloud, tf
from voxelnet.ros import Follower, Pose, Scan, Transforms, messages, points_of, scan_of

import voxelnet

CAR = ([[10, 2, -1, 4, 2, 1.5, 0.5]], [0.9], ["Car"])


class Layouts(unittest.TestCase):
    def test_any_order_type_padding_and_endianness_gives_the_same_points(self):
        random = np.random.default_rng(0)
        for _ in range(200):
            names = random.permutation(["x", "y", "z", "intensity", "ring", "t"]).tolist()
            order = random.choice(["<", ">"])
            formats = [np.dtype(order + random.choice(list(DATATYPES))) for _ in names]
            ends = np.cumsum([kind.itemsize + random.integers(4) for kind in formats])
            offsets = [int(end - kind.itemsize) for end, kind in zip(ends, formats)]
            kind = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": ends[-1] + 3})
            records = np.zeros(random.integers(1, 5, 2), kind)
            for name in names:
                records[name] = random.integers(100, size=records.shape)

            rows = np.frombuffer(records.tobytes(), np.uint8).reshape(len(records), -1)
            rows = np.pad(rows, [(0, 0), (0, random.integers(9))], constant_values=255)
            shape = {"height": len(records), "width": records.shape[1], "row_step": rows.shape[1]}
            message = cloud(records) | shape | {"data": rows.ravel(), "is_bigendian": order == ">"}
            expected = np.column_stack([records[name].ravel() for name in ("x", "y", "z", "intensity")])
            np.testing.assert_array_equal(points_of(as_object(message)), expected)

    def test_the_intensity_is_found_by_its_usual_names_or_is_named(self):
        def read(names, *options):
            records = np.array([tuple(range(len(names)))], [(name, "f4") for name in names])
            return points_of(as_object(cloud(records)), *options).tolist()

        self.assertEqual(read(["x", "y", "z"]), [[0, 1, 2]])
        self.assertEqual(read(["x", "y", "z", "reflectivity", "intensity"]), [[0, 1, 2, 4]])
        self.assertEqual(read(["x", "y", "z", "reflectivity", "intensity"], "reflectivity"), [[0, 1, 2, 3]])
        self.assertEqual(read(["time", "x", "y", "z", "i"], None, ["time"]), [[1, 2, 3, 4, 0]])
        with self.assertWarnsRegex(UserWarning, "no intensity among x, y, z, rgb"):
            self.assertEqual(read(["x", "y", "z", "rgb"]), [[0, 1, 2]])
        self.assertRaisesRegex(ValueError, "no field named signal, only: x, y, z", read, ["x", "y", "z"], "signal")
        self.assertRaisesRegex(ValueError, "no field named z", read, ["x", "y"])

    def test_a_wrong_row_step_does_not_matter_if_the_rows_fill_the_data(self):
        points = np.arange(24).reshape(6, 4)
        for row_step in (0, 3, 96):
            message = cloud(points) | {"height": 2, "width": 3, "row_step": row_step}
            np.testing.assert_array_equal(points_of(as_object(message)), points)

    def test_a_cloud_that_contradicts_itself_is_refused(self):
        good = cloud(np.ones((5, 4)))
        for change, cause in (
            ({"width": 6}, "need 96 bytes, and it has 80"),
            ({"height": 2**32 - 1, "width": 2**32 - 1}, "and it has 80"),
            ({"point_step": 14}, "intensity ends beyond the 14 bytes"),
            ({"fields": [field | {"datatype": 0} for field in good["fields"]]}, "datatype 0"),
        ):
            self.assertRaisesRegex(ValueError, cause, points_of, as_object(good | change))

    def test_an_empty_cloud_has_no_points_and_a_zero_stamp_is_its_arrival(self):
        scan = scan_of(as_object(cloud(np.empty((0, 4)), 0, "/lidar") | {"fields": []}), 7)
        self.assertEqual((scan.points.shape, scan.frame, scan.stamp), ((0, 4), "lidar", 7))


class Poses(unittest.TestCase):
    def tree(self, world=None):
        transforms = Transforms(world)
        transforms.add(as_object(tf("base", "/lidar", 0, (1, 0, 2), np.pi / 2)), static=True)
        for stamp, x, yaw in ((START + SECOND, 10, -3), (START, 0, 3)):
            transforms.add(as_object(tf("odom", "base", stamp, (x, 0, 0), yaw)))
            transforms.add(as_object(tf("map", "odom", stamp, (0, 100, 0))))
        return transforms

    def test_a_pose_is_composed_and_interpolated_the_short_way_round(self):
        for share in (0, 0.25, 0.5, 1, -0.2, 1.2):
            pose = self.tree().pose("lidar", START + int(share * SECOND))
            yaw = 3 + share * (2 * np.pi - 6)
            cos, sin = np.cos(yaw), np.sin(yaw)
            expected = [[-sin, -cos, 0, 10 * share + cos], [cos, -sin, 0, sin], [0, 0, 1, 2]]
            self.assertEqual(pose.world, "odom")
            np.testing.assert_allclose(pose.matrix, expected, atol=1e-8)
        self.assertAlmostEqual(self.tree("map").pose("lidar", START + SECOND // 2).matrix[1, 3], 100)

    def test_there_is_no_pose_beyond_tf_in_time_or_in_the_tree(self):
        self.assertIsNone(self.tree().pose("lidar", START - SECOND))
        self.assertIsNone(self.tree().pose("lidar", START + 2 * SECOND))
        self.assertIsNone(self.tree().pose("radar", START))
        self.assertIsNone(self.tree("earth").pose("lidar", START))

    def test_a_mounting_alone_a_loop_and_a_bad_quaternion_give_no_pose(self):
        transforms = Transforms()
        transforms.add(as_object(tf("base", "lidar")), static=True)
        transforms.add(as_object(tf("odom", "base", yaw=np.nan)))
        self.assertIsNone(transforms.pose("lidar", START))
        transforms.add(as_object(tf("lidar", "base")))
        self.assertIsNone(transforms.pose("lidar", START))

    def test_a_root_is_the_world_only_if_it_does_not_move_with_the_sensor(self):
        for root, step, is_world in (
            ("vehicle", 0, False),  # a mounting that is repeated on /tf
            ("r1/base_footprint", 1, False),
            ("camera_init", 1, True),
            ("r1/odom", 0, True),  # a robot that has not set off
        ):
            transforms = Transforms()
            for index in range(2):
                transforms.add(as_object(tf(root, "lidar", START + index * SECOND, (index * step, 0, 2))))
            self.assertEqual(transforms.pose("lidar", START) is not None, is_world, root)

    def test_odom_is_preferred_to_map_under_a_robots_prefix(self):
        for odom in ("r1/odom", "r1_odom", "odom_combined"):
            transforms = Transforms()
            transforms.add(as_object(tf("map", odom)))
            transforms.add(as_object(tf(odom, "lidar")))
            self.assertEqual(transforms.pose("lidar", START).world, odom)

    def test_tf_that_jumps_back_is_not_mixed_with_what_came_before(self):
        transforms = Transforms()
        for second, x in ((0, 0), (1, 0), (5, 0), (0, 50), (2, 70)):
            transforms.add(as_object(tf("odom", "lidar", START + second * SECOND, (x, 0, 0))))
        self.assertEqual(transforms.pose("lidar", START + SECOND).matrix[0, 3], 60)


class Stamps(unittest.TestCase):
    def follow(self, stamps, poses=None):
        """A car that stands still, in clouds that arrive at 10 Hz. Gives its ids, the times and the warnings."""
        follower = Follower(mock.Mock(detect=lambda points: CAR), voxelnet.Tracker())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            steps = [
                follower.step(Scan(None, "lidar", round(stamp * SECOND), index * SECOND // 10), poses and poses[index])
                for index, stamp in enumerate(stamps)
            ]
        told = " ".join(str(each.message) for each in caught)
        return [step.tracks.ids.tolist() for step in steps], [step.time for step in steps], told

    def test_rising_stamps_are_the_times(self):
        self.assertEqual(self.follow([5, 5.1, 5.4]), ([[1]] * 3, [5, 5.1, 5.4], ""))

    def test_stamps_that_repeat_or_slip_keep_the_ids(self):
        ids, times, told = self.follow([5, 5, 5, 5.3, 5.25, 5.5])
        self.assertEqual((ids, times), ([[1]] * 6, [5, 5.1, 5.2, 5.3, 5.301, 5.5]))
        self.assertRegex(told, "repeat a stamp.*out of order")

    def test_a_jump_back_starts_new_tracks(self):
        ids, times, told = self.follow([9, 9.1, 9.2, 9.3, 1, 1.1])
        self.assertEqual(ids, [[1]] * 4 + [[2]] * 2)
        self.assertAlmostEqual(times[-1] - times[-2], 0.1)
        self.assertIn("jump back", told)

    def test_tracks_start_again_where_poses_start_or_end(self):
        pose = Pose("odom", np.eye(3, 4))
        ids, _, told = self.follow([1, 1.1, 1.2, 1.3, 1.4], [None, None, pose, pose, None])
        self.assertEqual(ids, [[1], [1], [2], [2], [3]])
        self.assertRegex(told, 'poses in "odom".*no pose of "lidar"')


class Messages(unittest.TestCase):
    def test_a_hidden_track_is_a_faint_marker_and_no_detection(self):
        tracker = voxelnet.Tracker()
        for step in range(8):
            seen = tracker.step(([[10, step, 0, 4, 2, 1.5, np.pi / 2]], [0.9], ["Car"]), step / 10, np.eye(4))
        hidden = tracker.step(([], [], []), 0.8, np.eye(4))
        self.assertEqual([len(messages.detections_of({}, each)["detections"]) for each in (seen, hidden)], [1, 0])

        clear, box, label, arrow = as_object(messages.markers_of({}, seen)).markers
        self.assertEqual((clear.action, box.type, label.text, arrow.type), (3, 1, "Car 1", 0))
        np.testing.assert_allclose([arrow.scale.x, arrow.pose.orientation.z], [10, np.sqrt(0.5)], rtol=0.05)
        self.assertLess(messages.markers_of({}, hidden)["markers"][1]["color"]["a"], box.color.a)


class Extras(unittest.TestCase):
    def test_without_them_the_errors_name_them(self):
        hide = "import sys; sys.modules.update(rosbags=None, mcap=None, rerun=None); "
        for program, extra in (
            ("from voxelnet.ros.__main__ import main; sys.exit(main(['detect', 'a.bag']))", "voxelnet[ros]"),
            ("import voxelnet.view; voxelnet.view.View()", "voxelnet[view]"),
        ):
            run = subprocess.run([sys.executable, "-Bc", hide + program], capture_output=True, text=True)
            self.assertEqual(run.returncode, 1)
            self.assertIn(extra, run.stderr.splitlines()[-1])


if __name__ == "__main__":
    unittest.main()
