"""One thread's share of the robots, in a MuJoCo batch of its own.

A servo acts at every physics step, so threads that shared a batch would have to meet ten times
in each control step. With a batch each, they meet once.
"""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError
from numpy.typing import NDArray

from ouro_common.arrays import Array, Indices
from ouro_common.messages import warn
from ouro_core.body_state import BodyState
from ouro_description import body
from ouro_description.design import Design
from ouro_sim import kernels
from ouro_sim.build import Build
from ouro_sim.model import GEOM_COUNT, SERVO_POSITION, SLOP_POSITION, instrumented_model
from ouro_sim.shard import Shard
from ouro_sim.starts import Placement
from ouro_sim.terrain.geoms import NO_SLOTS, BatchGround, Slots
from ouro_sim.world import World

_LINK_BODIES = slice(1, 1 + body.LINK_COUNT)
_SLOP_JOINTS = slice(1, None, 2)
_SERVO_JOINTS = slice(2, None, 2)
_SLOP_DOFS = slice(6, None, 2)
_SERVO_DOFS = slice(7, None, 2)

# Left alone, MuJoCo prints its warnings and drops a log file into the working folder.
mujoco.set_mju_user_warning(warn)


class MujocoShard(Shard):
    def __init__(self, design: Design, records: NDArray[Any], queues: Array) -> None:
        super().__init__(design, records, queues)
        self._fitted: dict[int, tuple[Build, World]] = {}
        self._open_batch(NO_SLOTS)

    def _open_batch(self, slots: Slots) -> None:
        self._slots, self._model = slots, instrumented_model(self.design, slots)
        self.batch = batch = Batch(self._model, len(self.state.records), nthread=1)
        self._ground = BatchGround(batch, slots) if slots else None
        self._before = (
            *map(batch.bind, ("qpos", "ctrl", "xfrc_applied", "geom_xpos")),
            batch.expand("geom_friction"),
        )
        self._after = (
            batch.bind("time").reshape(-1),
            *map(batch.bind, ("qpos", "qvel", "sensordata", "eq_active")),
        )

    def _place_bodies(
        self, ids: Indices, builds: Sequence[Build], worlds: Sequence[World], placed: Placement
    ) -> None:
        self._fitted.update(zip(ids.tolist(), zip(builds, worlds, strict=True), strict=True))
        if not self._slots.hold(Slots.needed_by([build.ground for build in builds])):
            self._make_room()
        batch = self.batch
        batch.reset(ids, stage=mujoco.mjtStage.mjSTAGE_NONE)
        for i, build, world in zip(ids, builds, worlds, strict=True):
            self._fit_model(i, build, world)
        batch.qpos[ids, :SLOP_POSITION] = self.state.base[ids]
        batch.qpos[ids, SERVO_POSITION::2] = placed.angles
        batch.eq_active[ids] = placed.latched[:, None]
        batch.set_const(ids)

    def advance(self, ids: Indices, ticks: int) -> None:
        state = self.state
        state.current_sum[ids] = state.load_sum[ids] = 0.0
        ids = ids[~state.diverged[ids]]
        for tick in range(ticks):
            if self._ground and tick % kernels.TICKS_PER_STEP == 0:
                self._ground.wake(ids, state.centre[ids, 0])
            kernels.before_step(state.records, self.queues, ids, *self._before)
            try:
                # Checking a list of robots holds Python's lock, which the other threads need.
                self.batch.step(None if len(ids) == self.batch.nsim else ids)
            except SimulationError as error:
                state.diverged[error.ids] = True
            if kernels.after_step(state.records, ids, *self._after):
                ids = ids[~state.diverged[ids]]
        state.height[ids] = state.centre[ids, 2]
        for i in ids if self._ground else ():
            state.height[i] -= self._fitted[i][0].ground.under(state.centre[i])

    def spin(self, ids: Indices, rates: Array) -> None:
        state, qpos, qvel = self.state, self.batch.qpos, self.batch.qvel
        w, x, y, z = qpos[ids, 3:7].T
        axle = np.column_stack([2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)])
        lever = qpos[ids, :3] - state.centre[ids] + state.height[ids, None] * (0, 0, 1)
        qvel[ids, :3] += rates[:, None] * np.cross(axle, lever)
        qvel[ids, 4] += rates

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

    def _make_room(self) -> None:
        """Move every robot, just as it is, to a model that has room for all their grounds."""
        old, robot = self.batch, slice(GEOM_COUNT)
        self._open_batch(Slots.needed_by([build.ground for build, _ in self._fitted.values()]))
        for i, (build, world) in self._fitted.items():
            self._fit_model(i, build, world)
        self.batch.set_const()
        for name in ("time", "qpos", "qvel", "qacc_warmstart", "eq_active"):
            self.batch.bind(name)[:] = old.bind(name)
        self.batch.expand("geom_friction")[:, robot] = old.expand("geom_friction")[:, robot]
        # Patchy grip reads these places before the next step has computed them anew.
        places = self.batch.geom_xpos.view()
        places.flags.writeable = True
        places[:, robot] = old.geom_xpos[:, robot]

    def _fit_model(self, i: int, build: Build, world: World) -> None:
        """Fit the model to a build, from the nominal one, so that nothing compounds over resets."""
        nominal, expand = self._model, self.batch.expand
        factors = build.mass_factor
        expand("body_mass")[i, _LINK_BODIES] = nominal.body_mass[_LINK_BODIES] * factors
        inertias = nominal.body_inertia[_LINK_BODIES] * factors[:, None]
        expand("body_inertia")[i, _LINK_BODIES] = inertias
        expand("jnt_range")[i, _SLOP_JOINTS] = np.outer(build.backlash, (-1, 1))
        expand("geom_friction")[i, :, 0] = build.friction
        if self._ground:
            self._ground.lay(i, build.ground)
        expand("opt.gravity")[i] = build.gravity
        stiffness, preload, friction = world.joint_drag
        expand("jnt_stiffness")[i, _SERVO_JOINTS] = stiffness
        expand("dof_frictionloss")[i, _SERVO_DOFS] = body.SERVO_DRY_FRICTION + friction
        self.batch.qfrc_applied[i, _SERVO_DOFS] = -preload
