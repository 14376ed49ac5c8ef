"""A ball to drag in rviz, which sets `ik/target`: an interactive marker server with one marker."""

import math

from geometry_msgs.msg import PointStamped, Quaternion, Vector3
from numpy.typing import ArrayLike
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import InteractiveMarker, Marker
from visualization_msgs.msg import InteractiveMarkerControl as Control
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import InteractiveMarkerUpdate as Update
from visualization_msgs.srv import GetInteractiveMarkers

from ouro_common import rotations
from ouro_core.body_state import BodyState
from ouro_core.ros import topics
from ouro_core.ros.messages import set_xyz, xyz
from ouro_description import body, kinematics

_SERVER = "ik/handle"
_NAME = "target"
_BALL_M = 0.03
_ARROWS_M = 0.07
_OFF_THE_HEAD_M = 0.04
_MAX_DRIFT_M = 0.005
_HALF = math.sqrt(0.5)


class TargetHandle:
    """The ball, which moves in the x-z plane of `odom` because the body bends only in that."""

    def __init__(self, node: Node) -> None:
        self.is_shown = False
        self._marker = _marker(topics.frame_prefix(node) + "odom")
        self._sequence = 0
        self._is_dragged = False
        self._targets = topics.IK_TARGET.publisher(node)
        self._updates = node.create_publisher(Update, f"{_SERVER}/update", 100)
        node.create_subscription(Feedback, f"{_SERVER}/feedback", self._on_feedback, 10)
        node.create_service(
            GetInteractiveMarkers, f"{_SERVER}/get_interactive_markers", self._on_request
        )

    def show_at(self, point: ArrayLike) -> None:
        set_xyz(self._marker.pose.position, point)
        self.is_shown = True
        if not self._is_dragged:  # A new marker would slip from under the mouse.
            self._send(markers=[self._marker])

    def show_by_head(self, state: BodyState) -> None:
        """Keep the ball just off the back of the head, which would hide it at the tip itself."""
        origins, turns = kinematics.link_poses(state.angles)
        beside = origins[-1] + turns[-1] @ [body.PITCH, 0.0, _OFF_THE_HEAD_M]
        point = state.position + rotations.matrix(state.orientation) @ beside
        if not self.is_shown or math.dist(point, xyz(self._marker.pose.position)) > _MAX_DRIFT_M:
            self.show_at(point)

    def hide(self) -> None:
        if self.is_shown:
            self._send(erases=[_NAME])
        self.is_shown = self._is_dragged = False

    def _send(self, **changes: object) -> None:
        self._sequence += 1
        self._updates.publish(Update(seq_num=self._sequence, type=Update.UPDATE, **changes))

    def _on_request(
        self, _: GetInteractiveMarkers.Request, response: GetInteractiveMarkers.Response
    ) -> GetInteractiveMarkers.Response:
        response.sequence_number, response.markers = self._sequence, [self._marker] * self.is_shown
        return response

    def _on_feedback(self, feedback: Feedback) -> None:
        if feedback.event_type in (Feedback.MOUSE_DOWN, Feedback.MOUSE_UP):
            self._is_dragged = feedback.event_type == Feedback.MOUSE_DOWN
        if self.is_shown and feedback.event_type in (Feedback.POSE_UPDATE, Feedback.MOUSE_UP):
            self._targets.publish(
                PointStamped(header=feedback.header, point=feedback.pose.position)
            )


def _marker(frame: str) -> InteractiveMarker:
    ball = Marker(
        type=Marker.SPHERE,
        scale=Vector3(x=_BALL_M, y=_BALL_M, z=_BALL_M),
        color=ColorRGBA(r=0.84, g=0.2, b=0.52, a=0.6),
    )
    # A control moves along its own x axis, or in the plane square to that.
    x_onto_y, x_onto_z = Quaternion(z=_HALF, w=_HALF), Quaternion(y=-_HALF, w=_HALF)
    controls = [
        Control(
            name="plane",
            interaction_mode=Control.MOVE_PLANE,
            orientation=x_onto_y,
            markers=[ball],
            always_visible=True,
        ),
        Control(name="x", interaction_mode=Control.MOVE_AXIS),
        Control(name="z", interaction_mode=Control.MOVE_AXIS, orientation=x_onto_z),
    ]
    return InteractiveMarker(
        header=Header(frame_id=frame), name=_NAME, scale=_ARROWS_M, controls=controls
    )
