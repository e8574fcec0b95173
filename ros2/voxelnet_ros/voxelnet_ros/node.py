"""PointCloud2 in on `points`; tracked objects out on `~/detections` and `~/markers`."""

import importlib
import sys
import threading
import warnings
from contextlib import suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray
from voxelnet.ros import Follower, Transforms, messages, scan_of
from voxelnet.ros.follower import DETECTOR_OPTIONS

from voxelnet import Detector, Tracker

TF_DEPTH = 100  # as tf2's listener has it


def build(kind: Any, fields: messages.Message) -> Any:
    def value_of(name: str, value: Any) -> Any:
        if not isinstance(value, (dict, list)):
            return value
        package, inner = kind.get_fields_and_field_types()[name].removeprefix("sequence<").rstrip(">").split("/")
        part = getattr(importlib.import_module(f"{package}.msg"), inner)
        return build(part, value) if isinstance(value, dict) else [build(part, each) for each in value]

    return kind(**{name: value_of(name, value) for name, value in fields.items()})


class Newest:
    """A queue of one, in which a new item replaces the one that waits."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._item: Any = None
        self._is_closed = False

    def put(self, item: Any) -> None:
        with self._changed:
            self._item = item
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify()

    def take(self) -> Any:
        """Waits for an item; None once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self._is_closed)
            item, self._item = self._item, None
            return None if self._is_closed else item


class DetectorNode(Node):
    """Detects on a thread of its own, so that the executor keeps up with the clouds and with tf."""

    def __init__(self, **options: Any) -> None:
        super().__init__("voxelnet", **options)
        stated = {name: value for name in DETECTOR_OPTIONS if (value := self._parameter(name)) is not None}
        self.follower = Follower(Detector(**stated), Tracker(max_unseen=self._parameter("max_unseen", 2.0)))
        self.failed = False
        self._intensity = self._parameter("intensity_field")
        self._transforms = Transforms(self._parameter("world"))
        self._clouds = Newest()

        # Reliable, which subscribers of either kind accept.
        self._detections = self.create_publisher(Detection3DArray, "~/detections", 10)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 10)
        if self._parameter("use_tf", True):
            latched = QoSProfile(depth=TF_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self.create_subscription(TFMessage, "/tf", lambda message: self._transforms.add(message), TF_DEPTH)
            self.create_subscription(
                TFMessage, "/tf_static", lambda message: self._transforms.add(message, True), latched
            )
        clouds = self.create_subscription(
            PointCloud2,
            "points",
            self._receive,
            qos_profile_sensor_data,
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )

        self._worker = threading.Thread(target=self._work)
        self._worker.start()
        self.get_logger().info(f"finding {', '.join(self.follower.detector.classes)} in {clouds.topic_name}")

    def _parameter(self, name: str, default: Any = None) -> Any:
        """Of any type, so that 2 serves for 2.0, and one that is not given can be None."""
        return self.declare_parameter(name, default, ParameterDescriptor(read_only=True, dynamic_typing=True)).value

    def _receive(self, cloud: PointCloud2) -> None:
        self._clouds.put((cloud, self.get_clock().now().nanoseconds))

    def _work(self) -> None:
        try:
            while waiting := self._clouds.take():
                self._answer(*waiting)
        except Exception:
            if self.context.ok():  # or else it was only publishing during the shutdown
                self.failed = True
                self.context.try_shutdown()
                raise

    def _answer(self, cloud: PointCloud2, arrival: int) -> None:
        try:
            scan = scan_of(cloud, arrival, self._intensity, self.follower.detector.extra_features)
            tracks = self.follower.step(scan, self._transforms).tracks
        except (ValueError, MemoryError) as error:
            self.get_logger().error(f"a cloud is left out: {error}", throttle_duration_sec=5)
            return

        header = messages.header_of(cloud)
        self._detections.publish(build(Detection3DArray, messages.detections_of(header, tracks)))
        if self._markers.get_subscription_count():
            self._markers.publish(build(MarkerArray, messages.markers_of(header, tracks)))

    def destroy_node(self) -> None:
        self._clouds.close()
        self._worker.join()
        super().destroy_node()


def main() -> int:
    rclpy.init()
    logger = rclpy.logging.get_logger("voxelnet")
    warnings.showwarning = lambda message, *_, **__: logger.warning(str(message))
    try:
        node = DetectorNode()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        logger.fatal(str(error))
        return 1

    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
    return int(node.failed)


if __name__ == "__main__":
    sys.exit(main())
