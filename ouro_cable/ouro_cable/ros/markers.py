"""Turn drawings of cables into the markers that rviz shows."""

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ouro_cable.results.colors import ColoredLine


class MarkerCache:
    """It reuses each marker, since making them anew would cost more than the solver."""

    def __init__(self, frame_prefix: str) -> None:
        self._frame_prefix = frame_prefix
        self._markers: dict[str, Marker] = {}

    def message(self, drawings: list[ColoredLine], stamp: Time) -> MarkerArray:
        """Return every marker so far. One that is not among the drawings is deleted."""
        for marker in self._markers.values():
            marker.action, marker.header.stamp = Marker.DELETE, stamp
        for drawing in drawings:
            marker = self._markers.get(drawing.name)
            if marker is None or len(marker.points) != len(drawing.points):
                marker = self._markers[drawing.name] = self._new(drawing)
            marker.action, marker.header.stamp = Marker.ADD, stamp
            for point, place in zip(marker.points, drawing.points.tolist(), strict=True):
                point.x, point.y, point.z = place
            for color, channels in zip(marker.colors, drawing.colors.tolist(), strict=True):
                color.r, color.g, color.b = channels
        return MarkerArray(markers=list(self._markers.values()))

    def _new(self, drawing: ColoredLine) -> Marker:
        marker = Marker(
            ns=drawing.name,
            type=Marker.SPHERE_LIST if drawing.is_joints else Marker.LINE_STRIP,
            frame_locked=True,
            color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
            points=[Point() for _ in drawing.points],
            colors=[ColorRGBA(a=1.0) for _ in drawing.points],
        )
        marker.header.frame_id = self._frame_prefix + drawing.frame
        marker.scale.x = drawing.width_m
        if drawing.is_joints:
            marker.scale.y = marker.scale.z = drawing.width_m
        return marker
