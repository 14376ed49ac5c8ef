"""The likeliest robot, simulated in its plane of motion and steered to agree with the real one.

The simulation supplies what no sensor sees: how the joints sag, which way the gears' slack falls,
what the floor and the closed loop allow, and how far the treads carry the body. Two imaginary
springs turn the links that carry the IMUs toward their measured pitch.
"""

import math

import mujoco
import numpy as np

from ouro_common.arrays import Array
from ouro_core.profile import BuildRanges, each_joint
from ouro_description import body, kinematics, mjcf, statics

STEERING_STIFFNESS = 0.7  # N·m/rad; a servo has 1
STEERING_DAMPING = 0.01  # N·m·s/rad
STEERING_TORQUE = 0.3  # N·m at most
# The latch is softer than the magnets, as the twin may have further to close.
LATCH_SECONDS = 0.012

_SENSED_LINKS = [body.MID_LINK, body.HEAD_LINK]
_PITCH = 2
_SLOPS = slice(3, None, 2)
_SERVOS = slice(4, None, 2)


class PlanarTwin:
    def __init__(self, ranges: BuildRanges | None = None) -> None:
        """Give each servo the middle of its `ranges`."""
        ranges = ranges or BuildRanges()
        self._model, self._statics = _planar_model(ranges), statics.Statics(ranges.design)
        self._offsets = each_joint(ranges.offset).mean(axis=1)
        self._data = mujoco.MjData(self._model)
        self._stall = self._model.actuator_forcerange[: body.JOINT_COUNT].copy()

    @property
    def angles(self) -> Array:
        return np.asarray(self._data.qpos[_SLOPS] + self._data.qpos[_SERVOS])

    @property
    def rates(self) -> Array:
        return np.asarray(self._data.qvel[_SLOPS] + self._data.qvel[_SERVOS])

    @property
    def base(self) -> Array:
        """The tail's distance along the floor, its height and its pitch."""
        return np.array(self._data.qpos[:3])

    @property
    def base_rates(self) -> Array:
        return np.array(self._data.qvel[:3])

    def centre_speed(self) -> float:
        """Return the speed of the centre of mass along the floor."""
        mujoco.mj_subtreeVel(self._model, self._data)
        return float(self._data.subtree_linvel[0, 0])

    def place(self, angles: Array, mid_pitch: float) -> None:
        """Put the twin at rest on the floor, and keep its centre of mass where it was along it."""
        pitch = mid_pitch - angles[: body.MID_LINK].sum()
        points = statics.knuckles(angles)
        turn = np.exp(1j * pitch)
        along = self._data.subtree_com[0, 0] - (turn * self._statics.balance_point(points)).real
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:3] = along, body.TREAD_RADIUS - (turn * points).imag.min(), pitch
        self._data.qpos[_SERVOS] = angles
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)

    def advance(
        self, step: float, aim: Array | None, latched: bool, pitches: Array, pitch_rates: Array
    ) -> None:
        """Simulate a step toward `aim`, which is None for limp servos.

        The pitches, mid and then head, are those measured at the step's end.
        """
        model, data = self._model, self._data
        model.actuator_forcerange[: body.JOINT_COUNT] = 0.0 if aim is None else self._stall
        if aim is not None:
            data.ctrl[: body.JOINT_COUNT] = aim + self._offsets
        data.eq_active[:] = latched
        own = data.qpos[_PITCH] + kinematics.link_pitches(self.angles)[_SENSED_LINKS]
        lead = STEERING_DAMPING / STEERING_STIFFNESS - step / 2
        error = (pitches - own + math.pi) % math.tau - math.pi
        data.ctrl[body.JOINT_COUNT :] = own + error + lead * pitch_rates
        mujoco.mj_step(model, data, nstep=max(round(step / model.opt.timestep), 1))


def _fit_servos(spec: mujoco.MjSpec, ranges: BuildRanges) -> None:
    """Scale the servos against the published ranges, for which the twin is the nominal robot."""
    stall, stiffness, backlash = map(ranges.relative, ("stall", "stiffness", "backlash"))
    for joint, name in enumerate(body.JOINT_NAMES):
        servo = spec.actuator(name)
        servo.set_to_position(kp=body.SERVO_STIFFNESS * stiffness[joint])
        servo.forcerange *= stall[joint]
        spec.joint(f"slop{joint + 1}").range *= backlash[joint]


def _planar_model(ranges: BuildRanges) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(mjcf(ranges.design))
    _fit_servos(spec, ranges)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
    spec.delete(spec.joint("root"))
    tail = spec.body(body.LINK_NAMES[0])
    tail.pos = (0, 0, 0)
    tail.add_joint(name="x", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(1, 0, 0))
    tail.add_joint(name="z", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 0, 1))
    tail.add_joint(name="pitch", axis=body.JOINT_AXIS)
    for equality in spec.equalities:
        equality.solref = (LATCH_SECONDS, 1)
    for link in _SENSED_LINKS:
        tendon = spec.add_tendon(name=f"pitch{link}")
        tendon.wrap_joint("pitch", 1.0)
        for number in range(1, link + 1):
            tendon.wrap_joint(f"slop{number}", 1.0)
            tendon.wrap_joint(body.JOINT_NAMES[number - 1], 1.0)
        spring = spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_TENDON, target=tendon.name)
        spring.set_to_position(kp=STEERING_STIFFNESS, kv=STEERING_DAMPING)
        spring.ctrllimited = mujoco.mjtLimited.mjLIMITED_FALSE
        spring.forcerange = (-STEERING_TORQUE, STEERING_TORQUE)
    return spec.compile()
