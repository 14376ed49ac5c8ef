"""One thread's share of the robots, in a MuJoCo batch of its own.

A servo acts at every physics step, so threads that shared a batch would have to meet ten times
in each control step. With a batch each, they meet once.
"""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import NDArray

from ouro_common.arrays import Indices
from ouro_core.body_state import BodyState
from ouro_core.latch import resting_angles
from ouro_description import body
from ouro_description.design import Design
from ouro_sim import kernels
from ouro_sim.build import Build
from ouro_sim.model import instrumented_model, resting_positions
from ouro_sim.state import RECORD, BatchState
from ouro_sim.world import World

SETTLE_TICKS = 100
_LINK_BODIES = slice(1, 1 + body.LINK_COUNT)
_SLOP_JOINTS = slice(1, None, 2)
_SERVO_JOINTS = slice(2, None, 2)
_SLOP_DOFS = slice(6, None, 2)
_SERVO_DOFS = slice(7, None, 2)
_LONG_AGO = -(10**6)


class Shard:
    def __init__(self, design: Design, records: NDArray[Any]) -> None:
        self.state = BatchState(records)
        self._design, self._model = design, instrumented_model(design)
        self.batch = batch = Batch(self._model, len(records), nthread=1)
        self._before = (
            *map(batch.bind, ("qpos", "ctrl", "xfrc_applied", "geom_xpos")),
            batch.expand("geom_friction"),
        )
        self._after = (
            batch.bind("time").reshape(-1),
            *map(batch.bind, ("qpos", "qvel", "sensordata", "eq_active")),
        )

    def reset(self, ids: Indices, builds: list[Build], worlds: list[World], wheel: bool) -> None:
        self.batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self.state.records[ids] = np.zeros((), RECORD)
        for i, build, world in zip(ids, builds, worlds, strict=True):
            angles = resting_angles(True) if wheel else build.flat_pose
            self._fit_model(i, build, world)
            self._fit_state(i, build, world, wheel)
            self.batch.qpos[i] = resting_positions(angles, build.wheel_turn if wheel else 0.0)
            self.batch.eq_active[i] = wheel
        self.batch.set_const(ids)
        self.advance(ids, SETTLE_TICKS)
        self.state.peak_angle[ids] = self.state.angles[ids]

    def advance(self, ids: Indices, ticks: int) -> None:
        state = self.state
        state.current_sum[ids] = state.load_sum[ids] = 0.0
        ids = ids[~state.diverged[ids]]
        for _ in range(ticks):
            kernels.before_step(state.records, ids, *self._before)
            try:
                # Checking a list of robots holds Python's lock, which the other threads need.
                self.batch.step(None if len(ids) == self.batch.nsim else ids)
            except SimulationError as error:
                state.diverged[error.ids] = True
            if kernels.after_step(state.records, ids, *self._after):
                ids = ids[~state.diverged[ids]]

    def body_state(self, i: int) -> BodyState:
        qpos, qvel = self.batch.qpos[i].copy(), self.batch.qvel[i].copy()
        rotation = np.zeros(9)
        mujoco.mju_quat2Mat(rotation, qpos[3:7])
        return BodyState(
            angles=self.state.angles[i].copy(),
            position=qpos[:3],
            orientation=np.roll(qpos[3:7], -1),
            rates=qvel[_SLOP_DOFS] + qvel[_SERVO_DOFS],
            velocity=qvel[:3] @ rotation.reshape(3, 3),
            angular_velocity=qvel[3:6],
        )

    def _fit_model(self, i: int, build: Build, world: World) -> None:
        """Fit the model to a build, from the nominal one, so that nothing compounds over resets."""
        nominal, expand = self._model, self.batch.expand
        factors = build.mass_factor
        expand("body_mass")[i, _LINK_BODIES] = nominal.body_mass[_LINK_BODIES] * factors
        inertias = nominal.body_inertia[_LINK_BODIES] * factors[:, None]
        expand("body_inertia")[i, _LINK_BODIES] = inertias
        expand("jnt_range")[i, _SLOP_JOINTS] = np.outer(build.backlash, (-1, 1))
        expand("geom_friction")[i, :, 0] = build.friction
        expand("opt.gravity")[i] = build.gravity
        drag = world.cable_drag
        expand("jnt_stiffness")[i, _SERVO_JOINTS] = drag.stiffness_nm_rad if drag else 0.0
        dry_friction = body.SERVO_DRY_FRICTION + (drag.friction_nm if drag else 0.0)
        expand("dof_frictionloss")[i, _SERVO_DOFS] = dry_friction

    def _fit_state(self, i: int, build: Build, world: World, wheel: bool) -> None:
        state = self.state
        for name, value in (vars(build) | world.settings()).items():
            if name in (RECORD.names or ()):
                state.records[name][i] = value
        state.stiffness[i] *= world.leaf_springs.stiffness if world.leaf_springs else 1.0
        state.latency_ticks[i] = build.latency_steps * kernels.TICKS_PER_STEP
        state.stall_current[i] = self._design.servo_stall_current
        state.tick[i] = -SETTLE_TICKS
        state.capture_tick[i] = state.knock_tick[i] = _LONG_AGO
        state.powered[i], state.latched[i] = True, wheel
        state.commanded[i] = state.aim[i] = resting_angles(wheel)
        state.supply[i], state.volts[i] = 1.0, kernels.IDEAL_PACK_VOLTS
        state.charge[i] = world.battery.charge if world.battery else 1.0
