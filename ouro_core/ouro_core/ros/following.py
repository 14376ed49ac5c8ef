"""How a node follows the gain and the profile of whichever robot is in its namespace."""

from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from ouro_common.errors import OuroError
from ouro_core.profile import profile_for
from ouro_core.robot_info import RobotInfo
from ouro_core.ros.topics import ROBOT_INFO


def follow_robot(node: Node, adopt: Callable[[RobotInfo], object], profile: str = "") -> None:
    """Call `adopt` now, for an unknown robot, and again whenever the robot node tells more.

    Args:
        node: The follower.
        adopt: Takes the robot's info. After the first call, it runs on the callback thread.
        profile: A profile's file, which holds until a robot node speaks.
    """
    adopt(RobotInfo(profile=profile_for(profile)))
    last = ""

    def on_message(message: String) -> None:
        nonlocal last
        if message.data != last:
            last = message.data
            try:
                info = RobotInfo.from_json(message.data)
            except OuroError as error:
                node.get_logger().error(str(error))
            else:
                adopt(info)

    ROBOT_INFO.subscribe(node, on_message)
