"""The description's MuJoCo model, fitted with the simulator's own instruments."""

from functools import lru_cache

import mujoco
import numpy as np

from ouro_core.backend import CURRENT, Array
from ouro_description import body, mjcf
from ouro_description.design import PUBLISHED, Design
from ouro_description.inertia import centre_of_mass
from ouro_description.kinematics import body_centre, knuckles
from ouro_sim.terrain.geoms import NO_SLOTS, Slots

TIMESTEP = 0.002
# The first columns of `sensordata` are those of a reading; these follow.
LATCH_FORCE = CURRENT
GAP_VECTOR = LATCH_FORCE + 3
CENTRE = GAP_VECTOR + 3
SIDE_AXIS = CENTRE + 3
# `qpos` holds the free joint, and then a slop hinge and a servo hinge in turn.
SLOP_POSITION = 7
SERVO_POSITION = 8
MID_BODY = 1 + body.MID_LINK  # MuJoCo counts the world first.
GEOM_COUNT = 1 + sum(len(link.parts) for link in body.LINKS)  # Those of a terrain follow.


@lru_cache(maxsize=32)
def instrumented_model(design: Design = PUBLISHED, slots: Slots = NO_SLOTS) -> mujoco.MjModel:
    """Compile the model with our sensors. Its actuators take a torque, from our servo model."""
    spec = mujoco.MjSpec.from_string(mjcf(design))
    spec.memory = 1 << 21
    # For one small robot these only cost time: the results are the same to the last bit.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    for actuator in spec.actuators:
        actuator.set_to_motor()
        actuator.ctrllimited = actuator.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE
    _add_latch_gauge(spec, design)
    if slots:
        slots.add_to(spec)
    sensor, site, link = mujoco.mjtSensor, mujoco.mjtObj.mjOBJ_SITE, mujoco.mjtObj.mjOBJ_BODY
    spec.add_sensor(type=sensor.mjSENS_FORCE, objtype=site, objname="gauge")
    spec.add_sensor(
        type=sensor.mjSENS_FRAMEPOS, objtype=site, objname="head", reftype=site, refname="tail"
    )
    spec.add_sensor(type=sensor.mjSENS_SUBTREECOM, objtype=link, objname=body.LINK_NAMES[0])
    spec.add_sensor(type=sensor.mjSENS_FRAMEYAXIS, objtype=site, objname="imu_mid")
    return spec.compile()


def _add_latch_gauge(spec: mujoco.MjSpec, design: Design) -> None:
    """Make the latch pull on s0 through a force sensor, as a batch hides constraint forces."""
    # Sharing the tail's centre of mass keeps the constraints exactly as soft as they were.
    gauge = spec.body(body.LINK_NAMES[0]).add_body(
        name="gauge",
        explicitinertial=True,
        mass=1e-9,
        inertia=[1e-14] * 3,
        ipos=centre_of_mass(design.links[0]),
    )
    gauge.add_site(name="gauge", group=3)
    for latch in spec.equalities:
        position = spec.site(latch.name1).pos
        latch.name1 = f"gauge_{latch.name}"
        gauge.add_site(name=latch.name1, pos=position, group=3)


def resting_positions(angles: Array, turn: float) -> Array:
    """Return `qpos` for a body turned about y, just above the floor, and centred on x = 0."""
    sideways = np.array([np.cos(turn), 0, np.sin(turn)])
    upward = np.array([-np.sin(turn), 0, np.cos(turn)])
    positions = np.zeros(SLOP_POSITION + 2 * body.JOINT_COUNT)
    positions[0] = -body_centre(angles) @ sideways
    positions[2] = body.TREAD_RADIUS + 0.0005 - (knuckles(angles) @ upward).min()
    positions[3:7] = np.cos(turn / 2), 0, np.sin(turn / 2), 0
    positions[SERVO_POSITION::2] = angles
    return positions
