"""Simulate a lead from a bench supply to the robot."""

from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from ouro_cable.lines import arc_lengths
from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.track import Track
from ouro_cable.robot.harness import Tether
from ouro_cable.robot.links import LINKS, bodies
from ouro_cable.robot.postures import Posture
from ouro_cable.scene.scene import Scene
from ouro_cable.scene.shapes import Body, Shape
from ouro_cable.simulation import Simulation
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.poses import IDENTITY, angle_between, to_world
from ouro_core.ground import BARE, Ground
from ouro_description.design import Design

_REACH = 0.85  # Past this share of the lead's length, the supply is carried along.
_MEANDERS = 2
_RETRY_S = 0.5
_MIN_ADVANCE_S = 1e-4
_MAX_ADVANCE_S = 0.1
_JUMP_M = 0.15  # A link that moves or turns this far between two postures has jumped.
_JUMP_RAD = 1.5
_HALF_WIDTH_M = 100.0
_DEPTH_M = 0.1  # The terrain's bodies reach this far under its lowest level.
_CLEARANCE_M = 0.01


class TetherFollower:
    """It lays the tether afresh beside the robot after a jump, or when the solver loses it."""

    def __init__(self, tether: Tether, design: Design) -> None:
        self._tether, self._bodies = tether, bodies(design)
        self._supply: Array | None = None
        self._simulation: Simulation | None = None
        self._last: Posture | None = None
        self._laid_s = -np.inf
        self._ground = BARE
        self.has_run_out = False

    def stand_on(self, ground: Ground) -> None:
        """Take the ground that the tether lies on. On a new one, it is laid afresh."""
        if ground is not self._ground:
            self._ground, self._last, self._supply = ground, None, None

    def follow(self, posture: Posture) -> Track | None:
        """Return the present shape, or None while there is none."""
        last, self._last = self._last, posture
        if last and not _is_near(last, posture):
            last = self._supply = None
        plug = to_world(posture.poses[self._tether.link], self._tether.at_mm / 1000)
        supply = self._place_supply(plug, posture)
        poses = {
            **dict(zip(LINKS, posture.poses, strict=True)),
            "supply": np.r_[supply, 0, 0, 0, 1],
        }
        try:
            if self._simulation and last:
                # The tether's own clock drops the time that a slow computer made it skip.
                elapsed_s = min(posture.time_s - last.time_s, _MAX_ADVANCE_S)
                if elapsed_s > _MIN_ADVANCE_S:
                    self._simulation.advance(self._simulation.time_s + elapsed_s, poses)
            elif self._simulation or abs(posture.time_s - self._laid_s) > _RETRY_S:
                self._laid_s = posture.time_s
                self._simulation = self._lay(plug, supply, poses)
        except OuroError:
            self._simulation = None
        return self._simulation.snapshot() if self._simulation else None

    def _place_supply(self, plug: Array, posture: Posture) -> Array:
        tether, is_first = self._tether, self._supply is None
        if self._supply is None:
            self._supply = np.r_[posture.poses[0, :2], 0] + tether.supply_m
            self._supply[2] += self._ground.height(self._supply[0])
        distance, reach = np.linalg.norm(self._supply[:2] - plug[:2]), _REACH * tether.length_m
        if distance > reach:
            self._supply[:2] += (plug - self._supply)[:2] * (1 - reach / distance)
            self.has_run_out |= not is_first
            # It is lifted ahead of a rise, and gently, so that the lead is not drawn through it.
            around = self._supply[0] + np.linspace(-0.3, 0.3, 61)
            rise = self._ground.height(around).max() + tether.supply_m[2] - self._supply[2]
            self._supply[2] += np.clip(rise, -_CLEARANCE_M, _CLEARANCE_M)
        return self._supply

    def _lay(self, plug: Array, supply: Array, poses: dict[str, Array]) -> Simulation:
        tether, ground = self._tether, self._ground
        terrain, points = _terrain_bodies(ground), _meander(plug, supply, tether.length_m)
        if terrain:
            tops = [ground.under(point + np.array([0, 0, _JUMP_M])) for point in points[1:-1]]
            points[1:-1, 2] = np.maximum(points[1:-1, 2], np.add(tops, _CLEARANCE_M / 2))
        return Simulation(
            Scene(cycle=Cycle([0.0], poses), bodies=self._bodies + terrain, ground_z=ground.lowest),
            name="tether",
            points=points,
            obstacles=[each.name for each in terrain],
            spacing_m=tether.spacing_mm / 1000 if tether.spacing_mm else tether.length_m / 60,
            step_s=0.02,
            adaptive=tether.adaptive,
            anchors=[
                {"link": LINKS[tether.link], "location": "Start"},
                {"link": "supply", "location": "End"},
            ],
            collision_links=LINKS,
            **tether.gauge.material(),
        )


def _terrain_bodies(ground: Ground) -> list[Body]:
    """Return a prism for each raised part of the profile, and the hull of each solid."""
    hulls, bottom = [solid.hull.points for solid in ground.solids], ground.lowest - _DEPTH_M
    for (x0, z0), (x1, z1) in pairwise(ground.points.tolist()):
        if x0 < x1 and max(z0, z1) > ground.lowest:
            outline = (x0, bottom), (x0, z0), (x1, z1), (x1, bottom)
            hulls.append([(x, y, z) for x, z in outline for y in (-_HALF_WIDTH_M, _HALF_WIDTH_M)])
    shapes = (Shape("ConvexHull", np.abs(hull).max(axis=0), np.array(hull)) for hull in hulls)
    return [Body(f"terrain {k}", shape, None, IDENTITY) for k, shape in enumerate(shapes)]


def _is_near(last: Posture, posture: Posture) -> bool:
    return bool(
        last.time_s <= posture.time_s
        and np.abs(posture.poses[:, :3] - last.poses[:, :3]).max() < _JUMP_M
        and angle_between(last.poses, posture.poses).max() < _JUMP_RAD
    )


def _meander(start: Array, end: Array, length_m: float) -> Array:
    """Return a line that winds from side to side, by enough to have that length."""
    shares = np.linspace(0, 1, 200)[:, None]
    heading = np.arctan2(*(end - start)[1::-1])
    sway = np.sin(2 * np.pi * _MEANDERS * shares) * np.sin(np.pi * shares)
    sideways = sway * [-np.sin(heading), np.cos(heading), 0.0]
    straight = start + shares * (end - start)

    def excess(width_m: float) -> float:
        return float(arc_lengths(straight + width_m * sideways)[-1]) - length_m

    return straight + (brentq(excess, 0, length_m) if excess(0) < 0 else 0) * sideways
