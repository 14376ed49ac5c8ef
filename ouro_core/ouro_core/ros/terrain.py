"""A simulated robot's ground on the graph: exactly on `sim/ground`, and drawn on `terrain`."""

from collections.abc import Callable

from geometry_msgs.msg import Point
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, String
from visualization_msgs.msg import Marker, MarkerArray

from ouro_common.errors import OuroError
from ouro_core.ground import BARE, Ground
from ouro_core.ros import topics

_SIDES = (-0.15, 0.5)  # It is drawn between these y, so that a wall does not hide the robot.


class GroundPublisher:
    """Publishes each new ground once. A graph that is silent about it has a bare floor."""

    def __init__(self, node: Node) -> None:
        self._exact = topics.SIM_GROUND.publisher(node)
        self._drawn = topics.TERRAIN.publisher(node)
        self._frame = topics.frame_prefix(node) + "odom"
        self._last = BARE

    def publish(self, ground: Ground) -> None:
        if ground is self._last:
            return
        self._last = ground
        self._exact.publish(String(data=ground.to_json()))
        marker = Marker(ns="terrain", type=Marker.TRIANGLE_LIST, frame_locked=True)
        marker.header.frame_id = self._frame
        marker.scale.x = marker.scale.y = marker.scale.z = marker.color.a = 1.0
        for triangles, colours in (ground.profile_triangles(*_SIDES), ground.solid_triangles()):
            marker.points += [Point(x=x, y=y, z=z) for x, y, z in triangles.reshape(-1, 3).tolist()]
            tints = colours.repeat(3, axis=0).tolist()
            marker.colors += [ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in tints]
        marker.action = Marker.ADD if marker.points else Marker.DELETE
        self._drawn.publish(MarkerArray(markers=[marker]))


def follow_ground(node: Node, adopt: Callable[[Ground], object]) -> None:
    """Call `adopt`, on the callback thread, with each ground that a simulator or a bag gives."""

    def on_message(message: String) -> None:
        try:
            adopt(Ground.from_json(message.data))
        except OuroError as error:
            node.get_logger().error(str(error))

    topics.SIM_GROUND.subscribe(node, on_message)
