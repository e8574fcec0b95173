"""The ROS 2 node, on a real rclpy and Fast DDS that keep to the loopback interface."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np
from ros_support import SECOND, START, cloud, street, tf
from voxelnet.ros.cloud import stamp_of
from voxelnet.ros.dialect import DETECTIONS, dialect
from voxelnet.ros.follower import DETECTOR_OPTIONS

import voxelnet

PACKAGE, STAND_INS = Path("ros2/voxelnet_ros"), Path(__file__).with_name("ros_stand_ins")
LOGS = tempfile.TemporaryDirectory()
sys.path[:0] = [str(PACKAGE), str(STAND_INS)]
os.environ.pop("ROS_STATIC_PEERS", None)
os.environ.pop("ROS_DISCOVERY_SERVER", None)
os.environ.update(
    ROS_LOCALHOST_ONLY="1",
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST",
    ROS_DOMAIN_ID=str(1 + os.getpid() % 100),
    RMW_IMPLEMENTATION="rmw_fastrtps_cpp",
    FASTDDS_DEFAULT_PROFILES_FILE=str(STAND_INS / "loopback.xml"),
    ROS_LOG_DIR=LOGS.name,
    RCUTILS_LOGGING_USE_STDOUT="1",
    PYTHONPATH=os.pathsep.join(sys.path),
)

import rclpy  # noqa: E402
from rclpy.parameter import Parameter  # noqa: E402
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data  # noqa: E402
from sensor_msgs.msg import PointCloud2  # noqa: E402
from tf2_msgs.msg import TFMessage  # noqa: E402
from vision_msgs.msg import Detection3DArray  # noqa: E402
from visualization_msgs.msg import Marker, MarkerArray  # noqa: E402
from voxelnet_ros.node import DetectorNode, build  # noqa: E402

PATIENCE = 60  # seconds
NODE = [sys.executable, "-m", "voxelnet_ros.node", "--ros-args"]


def setUpModule():
    rclpy.init(args=["--ros-args", "--disable-stdout-logs"])  # which would come between the tests' results
    unittest.addModuleCleanup(LOGS.cleanup)
    unittest.addModuleCleanup(rclpy.shutdown)


class Running(unittest.TestCase):
    def setUp(self):
        self.peer = rclpy.create_node("peer")
        self.addCleanup(self.peer.destroy_node)
        self.executor = rclpy.executors.SingleThreadedExecutor()
        self.executor.add_node(self.peer)

        self.clouds = self.peer.create_publisher(PointCloud2, "/points", qos_profile_sensor_data)
        self.arrays, self.markers = {}, {}  # by stamp
        self.peer.create_subscription(Detection3DArray, "/voxelnet/detections", self.take_array, 10, raw=True)
        self.peer.create_subscription(MarkerArray, "/voxelnet/markers", self.take_markers, 10)

    def take_array(self, data):
        array = dialect(2).decode(data, DETECTIONS)
        self.arrays[stamp_of(array.header)] = array

    def take_markers(self, array):
        self.markers[stamp_of(array.markers[0].header)] = array.markers

    def wait_until(self, condition, seconds=PATIENCE):
        end = time.monotonic() + seconds
        while not condition() and time.monotonic() < end:
            self.executor.spin_once(timeout_sec=0.02)
        return condition()

    def start(self, **parameters):
        node = DetectorNode(parameter_overrides=[Parameter(name, value=value) for name, value in parameters.items()])
        self.addCleanup(node.destroy_node)
        self.executor.add_node(node)
        self.assertTrue(self.wait_until(self.clouds.get_subscription_count))
        return node

    def publish(self, points, stamp, **changes):
        message = cloud(points, stamp) | changes
        self.clouds.publish(build(PointCloud2, message | {"data": message["data"].tobytes()}))

    def ask(self, points, stamp):
        """Again if need be, since a best-effort cloud may be lost."""
        for _ in range(PATIENCE // 3):
            self.publish(points, stamp)
            if self.wait_until(lambda: stamp in self.arrays and stamp in self.markers, 3):
                return self.arrays[stamp]
        return self.fail("the node did not answer")

    def test_the_program_answers_clouds_with_their_detections_and_stops_cleanly(self):
        # A best-effort cloud that overfills the socket's buffer, 208 KiB by default, can be lost every time.
        points = street()[::4]
        self.assertLess(points.nbytes, 100_000)

        options = ["--params-file", PACKAGE / "config/parameters.yaml", "-p", "classes:=[Car]", "-p", "threads:=1"]
        with subprocess.Popen([*NODE, *options], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as node:
            try:
                self.assertTrue(self.wait_until(self.clouds.get_subscription_count))
                arrays = [self.ask(points, START + index * SECOND // 10) for index in range(3)]
                (subscription,) = self.peer.get_subscriptions_info_by_topic("/points")
                node.send_signal(signal.SIGINT)
                self.assertEqual((node.communicate(timeout=PATIENCE)[1], node.returncode), (b"", 0))
            finally:
                node.kill()
        self.assertEqual(subscription.qos_profile.reliability, ReliabilityPolicy.BEST_EFFORT)

        found = voxelnet.Detector(classes=["Car"]).detect(points)
        self.assertTrue(found)
        for array in arrays:
            self.assertEqual(array.header.frame_id, "lidar")
            self.assertEqual([each.id for each in array.detections], [each.id for each in arrays[0].detections])
            self.assertEqual({each.results[0].hypothesis.class_id for each in array.detections}, {"Car"})
            cubes = [marker for marker in self.markers[stamp_of(array.header)] if marker.type == Marker.CUBE]
            for poses in ([each.bbox.center for each in array.detections], [cube.pose for cube in cubes]):
                centers = [[pose.position.x, pose.position.y, pose.position.z] for pose in poses]
                np.testing.assert_allclose(centers, found.boxes[:, :3], atol=0.01)

    def test_a_parameter_makes_the_subscription_reliable(self):
        self.clouds = self.peer.create_publisher(PointCloud2, "/points", 1)
        node = self.start(**{"qos_overrides./points.subscription.reliability": "reliable"})
        self.assertTrue(self.ask(street(), START).detections)
        (subscription,) = node.get_subscriptions_info_by_topic("/points")
        self.assertEqual(subscription.qos_profile.reliability, ReliabilityPolicy.RELIABLE)

    def test_when_it_falls_behind_it_takes_the_newest_cloud(self):
        node, points = self.start(), np.ones((10, 4))
        self.ask(points, START)
        busy, done, detect = threading.Event(), threading.Event(), node.follower.detector.detect
        self.addCleanup(done.set)
        node.follower.detector.detect = lambda points: (busy.set(), done.wait(), detect(points))[-1]

        with mock.patch.object(node._clouds, "put", wraps=node._clouds.put) as put:
            for index in range(1, 6):
                self.publish(points, START + index * SECOND)
                self.assertTrue(self.wait_until(lambda count=index: put.call_count >= count and busy.is_set()))
        done.set()
        self.assertTrue(self.wait_until(lambda: START + 5 * SECOND in self.arrays))
        self.assertEqual(list(self.arrays), [START, START + SECOND, START + 5 * SECOND])

    def test_it_outlives_a_bad_cloud_and_takes_poses_from_tf(self):
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        mountings, moves = (self.peer.create_publisher(TFMessage, name, latched) for name in ("/tf_static", "/tf"))
        mountings.publish(build(TFMessage, tf("base", "lidar", 0, (0, 0, 2))["transforms"][0]))
        node = self.start(world="map")

        def has_pose():
            moves.publish(build(TFMessage, tf("map", "base", START, (7, 0, 0))["transforms"][0]))
            return node._transforms.pose("lidar", START)

        self.assertTrue(self.wait_until(has_pose))
        with mock.patch.object(node.get_logger(), "error") as error:
            self.publish(np.ones((10, 4)), START - SECOND, width=11)
            self.assertTrue(self.wait_until(lambda: error.called))
        with mock.patch.object(node.follower.tracker, "step", wraps=node.follower.tracker.step) as step:
            self.ask(np.ones((10, 4)), START)
        self.assertEqual((list(self.arrays), step.call_args.args[2].matrix[:, 3].tolist()), ([START], [7, 0, 2]))


class Package(unittest.TestCase):
    def test_a_bad_parameter_ends_the_program_with_its_cause(self):
        run = subprocess.run(
            [*NODE, "-p", "model:=absent.safetensors"], capture_output=True, text=True, timeout=PATIENCE
        )
        self.assertEqual((run.returncode, run.stderr), (1, ""))
        self.assertRegex(run.stdout, "FATAL.*absent.safetensors")

    def test_the_file_of_parameters_shows_each_one_with_a_value_that_works(self):
        text = re.sub(r"(?m)^    # ", "    ", (PACKAGE / "config/parameters.yaml").read_text())
        (file := Path(LOGS.name, "all.yaml")).write_text(text)
        node = DetectorNode(cli_args=["--ros-args", "--params-file", str(file)])
        self.addCleanup(node.destroy_node)
        names = {*DETECTOR_OPTIONS, "max_unseen", "use_tf", "world", "intensity_field"}
        self.assertEqual(set(re.findall(r"(?m)^    (\w+):", text)), names)
        self.assertNotIn(None, [node.get_parameter(name).value for name in names])

    def test_the_launch_file_names_what_the_package_installs(self):
        node = ElementTree.parse(PACKAGE / "launch/detect.launch.xml").find("node")
        self.assertEqual(node.get("pkg"), ElementTree.parse(PACKAGE / "package.xml").findtext("name"))
        self.assertIn(f'"{node.get("exec")} = voxelnet_ros.node:main"', (PACKAGE / "setup.py").read_text())


if __name__ == "__main__":
    unittest.main()
