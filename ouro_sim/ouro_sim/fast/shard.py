"""One thread's share of the robots, in the fast engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common import rotations
from ouro_common.arrays import Array, Indices
from ouro_core.backend import HEAD_ACCEL, MID_ACCEL
from ouro_core.body_state import BodyState
from ouro_core.ground import BARE
from ouro_description.body import PITCH, SERVO_DRY_FRICTION
from ouro_description.design import Design
from ouro_sim import kernels
from ouro_sim.build import Build, each_of
from ouro_sim.fast import lanes, step
from ouro_sim.fast.records import BODY, MAX_SEGMENTS, SEGMENT, outline, segments
from ouro_sim.shard import Shard, per_world
from ouro_sim.starts import Placement
from ouro_sim.world import World

_SIDEWAYS = np.array([HEAD_ACCEL.start + 1, MID_ACCEL.start + 1])
_BARE = segments(BARE)


class FastShard(Shard):
    GROUP = lanes.WIDTH

    def __init__(self, design: Design, records: NDArray[Any], queues: Array) -> None:
        super().__init__(design, records, queues)
        count, self._outline = len(records), outline(design)
        self.bodies = np.zeros(count, BODY)
        self._grounds = np.zeros((count, MAX_SEGMENTS), SEGMENT)
        self._counts = np.zeros(count, int)
        self._motion = self.bodies["motion"]
        self._arguments = (
            self.bodies.view(np.float32).reshape(count, -1),
            self._grounds.view(np.float32).reshape(count, MAX_SEGMENTS, -1),
            self._counts,
            self._outline.shapes,
            self._outline.pairs,
            self._outline.shape_pairs,
        )

    def _place_bodies(
        self, ids: Indices, builds: Sequence[Build], worlds: Sequence[World], placed: Placement
    ) -> None:
        bodies, state = np.zeros(len(ids), BODY), self.state
        build, motion = bodies["build"], bodies["motion"]
        factors, gravity = each_of(builds, "mass_factor"), each_of(builds, "gravity")
        masses = self._outline.masses * factors
        mass = masses.sum(axis=1, keepdims=True)
        beyond = mass - masses.cumsum(axis=1)
        shares = (self._outline.moments * factors + PITCH * beyond) / mass
        build["mass"], build["share"], build["damping"] = mass.T, shares, self.design.servo_damping
        build["inertia"] = self._outline.inertias * factors + PITCH**2 * beyond
        build["backlash"] = each_of(builds, "backlash")
        build["gravity"], build["friction"] = gravity @ (1, 0, 1j), state.friction[ids]
        drags = per_world(worlds, lambda world: np.broadcast_arrays(*world.joint_drag))
        build["cable_stiffness"], build["cable_preload"] = drags[:, 0], drags[:, 1]
        build["dry_friction"] = SERVO_DRY_FRICTION + drags[:, 2]
        patches = np.tile([0.0, 1.0, 0.0], (len(ids), 1))
        kernels.note_patches(state.records, ids, patches)
        build["patch_loss"], build["patch_spacing"], build["patch_shift"] = patches.T

        motion["tail"], motion["pitch"] = placed.position @ (1, 0, 1j), -placed.pitch
        motion["angle"] = motion["shaft"] = placed.angles
        self.bodies[ids] = bodies
        state.felt[ids[:, None], _SIDEWAYS] = -gravity[:, 1:2]
        self._grounds[ids, 0], self._counts[ids] = _BARE, 1
        for i, ground in zip(ids, (each.ground for each in builds), strict=True):
            if ground is not BARE:
                table = segments(ground)
                self._grounds[i, : len(table)], self._counts[i] = table, len(table)

    def advance(self, ids: Indices, ticks: int) -> None:
        step.advance(self.state.records, self.queues, ids, ticks, *self._arguments)

    def spin(self, ids: Indices, rates: Array) -> None:
        self._motion["spin"][ids] -= rates[:, None]
        under = self.state.centre[ids] @ (1, 0, 1j) - 1j * self.state.height[ids]
        self._motion["tail_velocity"][ids] -= 1j * rates * (self._motion["tail"][ids] - under)

    def body_state(self, i: int) -> BodyState:
        motion = self._motion[i]
        base, spins, pitch = self.state.base[i], motion["spin"].astype(float), motion["pitch"]
        velocity = motion["tail_velocity"] * np.exp(-1j * pitch)
        return BodyState(
            angles=self.state.angles[i].copy(),
            position=base[:3].copy(),
            orientation=rotations.about_axis(1, np.array(-pitch, float)),
            rates=np.diff(spins),
            velocity=np.array([velocity.real, 0.0, velocity.imag]),
            angular_velocity=np.array([0.0, -spins[0], 0.0]),
        )
