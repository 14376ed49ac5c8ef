"""A ground as MuJoCo's geoms: the floor's plane at its lowest level, and boxes for all above.

The robots of a batch share one model, so that model has spare boxes, and each robot's copy of it
places those that its own ground needs.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import mujoco
import numpy as np
from mujoco.batch import Batch

from ouro_common import rotations
from ouro_common.arrays import Array, Indices
from ouro_core.ground import Ground, Solid
from ouro_description import body

_HALF_WIDTH = 1000.0
_DEPTH = 0.05  # A box reaches this far under its own surface, or under the lowest level.
_THIN = 0.004
_NEAR = body.LENGTH + 0.1  # Only a box this near to the centre of mass can be touched soon.


@dataclass(frozen=True)
class Slots:
    """The room that a model has for terrain."""

    boxes: int = 0
    solids: tuple[Solid, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.boxes)

    @classmethod
    def needed_by(cls, grounds: list[Ground]) -> Self:
        rough = [ground for ground in grounds if not ground.is_bare]
        boxes = max((len(ground.points) for ground in rough), default=0)
        return cls(boxes, tuple(dict.fromkeys(solid for each in rough for solid in each.solids)))

    def hold(self, other: Self) -> bool:
        return self.boxes >= other.boxes and set(self.solids) >= set(other.solids)

    def add_to(self, spec: mujoco.MjSpec) -> None:
        """Add the geoms after the robot's, which so keep their numbers."""
        # MuJoCo would never look at the pose of a geom that is compiled without one.
        anywhere: dict[str, Any] = {"pos": (0, 0, -1), "quat": (0.8, 0, 0.6, 0)}
        spec.geom("floor").pos = anywhere["pos"]
        terrain = spec.worldbody.add_body(name="terrain")
        for _ in range(self.boxes):
            terrain.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(1, 1, 1), **anywhere)
        for index, solid in enumerate(self.solids):
            geom = terrain.add_geom(
                type=getattr(mujoco.mjtGeom, f"mjGEOM_{solid.shape.upper()}"),
                size=solid.size,
                pos=solid.position,
                quat=rotations.w_first(np.array(solid.orientation)),
            )
            if solid.shape == "mesh":
                geom.meshname = f"solid{index}"
                spec.add_mesh(name=geom.meshname, uservert=np.ravel(solid.corners))


NO_SLOTS = Slots()


class BatchGround:
    """The terrain's geoms of each robot in a batch."""

    def __init__(self, batch: Batch, slots: Slots) -> None:
        self._batch, self._slots = batch, slots
        self._first = int(batch.model.body("terrain").geomadr[0])
        self._boxes = slice(self._first, self._first + slots.boxes)
        self._spans = np.full((batch.nsim, slots.boxes, 2), np.inf)
        batch.expand("geom_conaffinity")[:, self._first :] = 0

    def lay(self, i: int, ground: Ground) -> None:
        """Give robot `i` its ground."""
        expand, (floor, boxes) = self._batch.expand, _boxes(ground)
        x, z, length, depth, slope, friction = boxes.T
        used, zero = slice(self._first, self._first + len(boxes)), np.zeros(len(boxes))
        sizes = np.column_stack([length / 2, zero + _HALF_WIDTH, depth / 2])
        expand("geom_pos")[i, 0, 2] = floor
        expand("geom_pos")[i, used] = np.column_stack([x, zero, z])
        expand("geom_quat")[i, used] = rotations.w_first(rotations.about_axis(1, -slope))
        expand("geom_size")[i, used] = expand("geom_aabb")[i, used, 3:] = sizes
        expand("geom_rbound")[i, used] = np.linalg.norm(sizes, axis=1)
        self._spans[i] = np.inf
        self._spans[i, : len(boxes)] = np.column_stack([x, length / 2 + _DEPTH + _NEAR])
        self._spans[i, len(boxes) :, 1] = 0.0

        # `set_const` notes which bodies can collide at all, so no box may be asleep for it.
        expand("geom_contype")[i, self._boxes] = 1

        solids = self._slots.solids
        expand("geom_contype")[i, self._boxes.stop :] = [each in ground.solids for each in solids]
        frictions = np.full(self._slots.boxes + len(solids), np.nan)
        frictions[: len(boxes)] = friction
        frictions[self._slots.boxes :] = np.array([each.friction for each in solids], float)
        # A contact takes the friction of the geom with priority, or else the larger of the two.
        expand("geom_priority")[i, self._first :] = ~np.isnan(frictions)
        expand("geom_friction")[i, self._first :, 0] = np.nan_to_num(frictions)

    def wake(self, ids: Indices, places: Array) -> None:
        """Let only the boxes near each robot collide. Their width defeats MuJoCo's own culling."""
        middle, reach = self._spans[ids, :, 0], self._spans[ids, :, 1]
        self._batch.expand("geom_contype")[ids, self._boxes] = abs(middle - places[:, None]) < reach


def _boxes(ground: Ground) -> tuple[float, Array]:
    """Return the plane's height, and each box's middle x and z, length, depth, slope and friction.

    There are never more boxes than the ground has points.
    """
    points, frictions = ground.points.tolist(), ground.friction.tolist()
    floor = ground.lowest
    is_lowest = (ground.points[:-1, 1] == floor) & (ground.points[1:, 1] == floor)
    if not np.isnan(ground.friction[is_lowest]).all():
        floor -= _DEPTH  # The plane cannot have a friction in one place only.
    boxes = []

    def add_block(start: float, end: float, top: float, friction: float) -> None:
        depth = top - floor + _DEPTH
        boxes.append(((start + end) / 2, top - depth / 2, end - start, depth, 0.0, friction))

    for k, ((x0, z0), (x1, z1)) in enumerate(pairwise(points)):
        if x0 == x1 or max(z0, z1) == floor:
            continue
        if z0 == z1:
            add_block(x0, x1, z0, frictions[k])
            continue
        slope, length = math.atan2(z1 - z0, x1 - x0), math.hypot(x1 - x0, z1 - z0)
        depth = _DEPTH
        # A ramp's box leans out past its upper end. That shows if the ground drops there, so it
        # is then a thin sheet, with a block for the face. Likewise at a drop from the lower end.
        for (x, z), (beyond_x, beyond_z), inward in (
            (points[k], points[k - 1], 1),
            (points[k + 1], points[k + 2], -1),
        ):
            if beyond_x == x and beyond_z < z:
                depth, inner = _THIN, x + inward * min(_THIN, x1 - x0)
                top = min(z, float(z + (inner - x) * math.tan(slope)))
                add_block(min(x, inner), max(x, inner), top, frictions[k])
        middle_x = (x0 + x1 + depth * math.sin(slope)) / 2
        middle_z = (z0 + z1 - depth * math.cos(slope)) / 2
        boxes.append((middle_x, middle_z, length, depth, slope, frictions[k]))
    return floor, np.array(boxes).reshape(-1, 6)
