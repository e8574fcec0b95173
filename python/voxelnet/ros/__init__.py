"""From ROS point clouds to tracked objects. The command `voxelnet-ros` and the ROS 2 node are built on this.

    follower = voxelnet.ros.Follower(voxelnet.Detector(), voxelnet.Tracker())
    scan = voxelnet.ros.scan_of(cloud, arrival)    # a PointCloud2, from rclpy or rosbags
    tracks = follower.step(scan).tracks

Nothing here needs ROS. Only `recording` and `output`, which read and write bags, need the extra `ros`.
"""

from voxelnet.ros.cloud import Scan, points_of, scan_of
from voxelnet.ros.follower import Follower, Step
from voxelnet.ros.transforms import Pose, Transforms

__all__ = ["Follower", "Pose", "Scan", "Step", "Transforms", "points_of", "scan_of"]
