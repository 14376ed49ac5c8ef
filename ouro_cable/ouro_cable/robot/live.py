"""Make the harness and the tether follow postures as they arrive, as lines to draw."""

import numpy as np

from ouro_cable.results.colors import ColoredLine, bend_colors, joint_colors
from ouro_cable.robot.follower import WireFollower
from ouro_cable.robot.harness import Harness
from ouro_cable.robot.links import FLAT, LINKS, link_poses
from ouro_cable.robot.postures import SAMPLE_S, Posture
from ouro_cable.robot.tether import TetherFollower
from ouro_common.errors import SettingError
from ouro_description.body import TREAD_RADIUS

WORLD = "odom"
_ON_THE_FLOOR = np.array([0, 0, TREAD_RADIUS, 0, 0, 0, 1])


class LiveCables:
    def __init__(self, harness: Harness, *, wires: bool, tether: bool) -> None:
        if tether and not harness.tether:
            raise SettingError("tether", "the harness file has none; add one, or use tether:=false")
        spans = harness.spans if wires else {}
        self._wires = {name: WireFollower(span, name) for span, name in spans.items()}
        self.tether = None
        if tether and harness.tether:
            # A trial compiles the solver before there is a robot to keep up with.
            trial, self.tether = (TetherFollower(harness.tether, harness.design) for _ in range(2))
            for time_s in (0.0, SAMPLE_S):
                trial.follow(Posture(time_s, FLAT, link_poses(FLAT, _ON_THE_FLOOR)))

    def follow(self, posture: Posture) -> list[ColoredLine]:
        """Return the lines for a posture, which may be far later or earlier than the last."""
        drawings, relative_postures = [], posture.relative_postures()
        for name, follower in self._wires.items():
            wire = follower.wire
            link, width_m = wire.span.rear.link, wire.span.gauge.diameter_m
            follower.follow(relative_postures[link])
            if not follower.is_crushed:
                colors = bend_colors(wire.solver.layout.curvature(wire.points), width_m)
                drawings.append(ColoredLine(name, LINKS[link], wire.points.copy(), colors, width_m))
        if self.tether and (track := self.tether.follow(posture)):
            points, width_m = track.points[0], 2 * track.radius_m
            colors = bend_colors(track.curvature[0], width_m)
            drawings.append(ColoredLine("tether", WORLD, points, colors, width_m))
            if track.active is not None and track.importance is not None:
                colors = joint_colors(track.active[0], track.importance[0])
                drawings.append(
                    ColoredLine("tether/joints", WORLD, points, colors, 2 * width_m, True)
                )
        return drawings
