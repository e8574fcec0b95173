"""The ROS wheels have no tf2_msgs. Here a TFMessage travels as the one TransformStamped that it holds."""

from geometry_msgs.msg import TransformStamped as TFMessage

TFMessage.transforms = property(lambda self: [self])
