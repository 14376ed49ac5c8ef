"""All that happens around one physics step, in either engine: servos, latch, power, sensors."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Indices
from ouro_common.jit import compiler
from ouro_core.backend import CONTROL_PERIOD, CURRENT, LATCH, MID_ACCEL, TELEMETRY_PERIOD, Array
from ouro_description.body import GRAVITY, IDLE_CURRENT, JOINT_RANGE
from ouro_description.body import JOINT_COUNT as JOINTS
from ouro_sim import model
from ouro_sim.model import SERVO_POSITION, SLOP_POSITION, TIMESTEP
from ouro_sim.state import QUEUE_TICKS

TICKS_PER_SAMPLE = round(TELEMETRY_PERIOD / TIMESTEP)
TICKS_PER_STEP = round(CONTROL_PERIOD / TIMESTEP)
IDEAL_PACK_VOLTS = 7.8
_RAIL_VOLTS = 5.0
_REGULATOR_EFFICIENCY = 0.9
_ESP32_AMPERES = 0.1
_PULL_TIME_CONSTANT = 0.03
_RECAPTURE_TICKS = round(0.3 / TIMESTEP)
DIVERGED_SPEED = 1e4
_IMU_COLUMNS = CURRENT
_ACCEL_COLUMNS = MID_ACCEL.stop
# Each use of chance has a stream of random numbers. The sensors' noise takes those below 32.
_LOST_SAMPLE = 32
_LOST_COMMAND = 33
_CHATTER = 34
_PATCHES = 35


Robot = Any  # One robot's record has the fields of `BatchState`.
# Kernels never allocate, so they do without reference counting.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
entry = compiler(nogil=True, **OPTIONS)
_inner = compiler(
    cached=False,
    no_cpython_wrapper=True,
    forceinline=True,
    fastmath={"arcp", "reassoc", "nsz"},
    **OPTIONS,
)


@entry
def before_step(
    robots: NDArray[Any],
    queues: Array,
    ids: Indices,
    qpos: Array,
    torques: Array,
    pushes: Array,
    geom_positions: Array,
    frictions: Array,
) -> None:
    """Set the torques, the shove and the frictions for MuJoCo's next step."""
    for i in ids:
        robot = robots[i]
        for j in range(JOINTS):
            robot.shafts[j] = qpos[i, SERVO_POSITION + 2 * j]
        drive(robot, queues[i])
        for j in range(JOINTS):
            torques[i, j] = robot.torques[j]
        if robot.shove:
            pushes[i, model.MID_BODY, 1] = _shove(robot)
        if robot.patchy_grip and robot.tick >= 0 and robot.tick % TICKS_PER_STEP == 0:
            _grip(robot, geom_positions[i], frictions[i])


@entry
def after_step(
    robots: NDArray[Any],
    ids: Indices,
    clocks: Array,
    qpos: Array,
    qvel: Array,
    sensors: Array,
    latches: Array,
) -> bool:
    """Take in MuJoCo's step. Return whether any simulation diverged."""
    any_diverged = False
    for i in ids:
        robot = robots[i]
        if _has_diverged(robot, clocks[i], qvel[i]):
            robot.diverged = any_diverged = True
            continue
        _note_pose(robot, qpos[i], sensors[i])
        # The sensor reads the tail's force on the gauge, which balances the latch's.
        respond(robot, sensors[i, model.LATCH_FORCE], 0)
        latches[i, 0] = latches[i, 1] = robot.latched
    return any_diverged


@entry
def note_patches(robots: NDArray[Any], ids: Indices, patches: Array) -> None:
    """Fill in the loss, spacing and shift of each robot's dusty patches along y = 0."""
    for row, i in enumerate(ids):
        robot = robots[i]
        if robot.patchy_grip:
            across = math.sin(math.pi * _uniform(robot, 1, _PATCHES))
            patches[row, 0] = robot.patchy_grip_loss * abs(across)
            patches[row, 1] = robot.patchy_grip_spacing_m
            patches[row, 2] = _uniform(robot, 0, _PATCHES)


@_inner
def drive(robot: Robot, queue: Array) -> None:
    """Before a tick: set the servos' `torques`, for the angles of their `shafts`."""
    _take_command(robot, queue)
    _drive_servos(robot)


@_inner
def respond(robot: Robot, pull: float, ticks_left: int) -> None:
    """After a tick: update the latch from its `gap` and pull, the battery, and the sensors.

    Nobody looks at the reading for another `ticks_left`.
    """
    robot.tick += 1
    _work_latch(robot, pull)
    if robot.battery:
        _drain_battery(robot)
    _sense(robot)
    if robot.tick % TICKS_PER_SAMPLE == 0:
        robot.sample_lost = _is_lost(robot, robot.tick, _LOST_SAMPLE)
        next_tick = robot.tick + TICKS_PER_SAMPLE
        is_seen = ticks_left < TICKS_PER_SAMPLE or _is_lost(robot, next_tick, _LOST_SAMPLE)
        if is_seen and not robot.sample_lost:
            _transmit(robot)


@_inner
def clear_sums(robot: Robot) -> None:
    robot.current_sum = 0.0
    for j in range(JOINTS):
        robot.load_sum[j] = 0.0


@_inner
def patch_grip(loss: Any, sine: Any) -> Any:
    return 1.0 - loss * sine * sine


@_inner
def _uniform(robot: Robot, tick: int, stream: int) -> float:
    """Draw from (0, 1) by the hash SplitMix64, so the grouping of steps does not matter."""
    x = robot.key + np.uint64((tick + 4096) * 64 + stream) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float((x ^ (x >> np.uint64(31))) >> np.uint64(12)) + 0.5) / 2.0**52


@_inner
def _normal(robot: Robot, column: int) -> float:
    """Draw from the standard normal, by Box and Muller: √(-2 ln u) · cos 2πv."""
    radius = math.sqrt(-2.0 * math.log(_uniform(robot, robot.tick, 2 * column)))
    return radius * math.cos(2.0 * math.pi * _uniform(robot, robot.tick, 2 * column + 1))


@_inner
def _clip(value: float, limit: float) -> float:
    return _within(value, -limit, limit)


@_inner
def _within(value: float, low: float, high: float) -> float:
    value = low if value < low else value
    return high if value > high else value


@_inner
def _is_lost(robot: Robot, tick: int, stream: int) -> bool:
    if not robot.packet_loss or tick <= 0:
        return False
    return _uniform(robot, tick, stream) < robot.packet_loss_share


@_inner
def _take_command(robot: Robot, queue: Array) -> None:
    """Obey the command that is due, unless it is lost. A limp servo starts from where it is."""
    slot = robot.tick % QUEUE_TICKS
    arrived, robot.queued[slot] = robot.queued[slot], False
    if not arrived or _is_lost(robot, robot.tick, _LOST_COMMAND):
        return
    for j in range(JOINTS):
        robot.commanded[j] = queue[slot, j]
        if not robot.powered:
            robot.aim[j] = robot.shafts[j] - robot.offset[j]
    robot.powered = True


@_inner
def _drive_servos(robot: Robot) -> None:
    """Compute each servo's torque, its heat, its leaf spring's creep, and the rail's current.

    aim += clip(commanded - aim, slew · supply · dt)
    error = aim + offset - creep - angle
    torque = clip(stiffness · error, stall · supply · (1 - fade · heat)), or 0 in the deadband
    load = |torque| / stall
    d heat / dt = (load² - heat) / time_constant
    d creep / dt = (creep_share · torque / stiffness - creep) / creep_time
    current = idle + stall_current · Σ load
    """
    # An effect that is off has rates of zero. With no branch, the loop uses vector instructions.
    fade = warming = creep_share = creeping = loads = 0.0
    if robot.servo_heat:
        fade, warming = robot.servo_heat_fade, TIMESTEP / robot.servo_heat_time_constant_s
    if robot.leaf_springs:
        creep_share, creeping = robot.leaf_springs_creep, TIMESTEP / robot.leaf_springs_creep_time_s
    supply, deadband = robot.supply, robot.deadband if robot.powered else math.inf
    reach = robot.slew * supply * TIMESTEP
    for j in range(JOINTS):
        robot.aim[j] += _clip(robot.commanded[j] - robot.aim[j], reach)
        target = _within(robot.aim[j] + robot.offset[j], JOINT_RANGE[0], JOINT_RANGE[1])
        error = target - robot.creep[j] - robot.shafts[j]
        strength = robot.stall_torque[j] * supply * (1.0 - fade * robot.heat[j])
        torque = _clip(robot.stiffness[j] * error, 0.0 if abs(error) < deadband else strength)
        load = abs(torque) / robot.stall_torque[j]
        robot.torques[j] = torque
        robot.heat[j] += (load * load - robot.heat[j]) * warming
        robot.creep[j] += (creep_share * torque / robot.stiffness[j] - robot.creep[j]) * creeping
        robot.load_sum[j] += load
        loads += load
    robot.current = IDLE_CURRENT + robot.stall_current * loads
    robot.current_sum += robot.current


@_inner
def _shove(robot: Robot) -> float:
    """Return the force along y. It acts for 0.16 s of each second, toward -y and +y in turn."""
    second, ticks = divmod(robot.tick, round(1 / TIMESTEP))
    if second < 0 or ticks >= round(0.16 / TIMESTEP):
        return 0.0
    return robot.shove_force_n if second % 2 else -robot.shove_force_n


@_inner
def _grip(robot: Robot, positions: Array, frictions: Array) -> None:
    """Set each geom's friction from a lattice of dusty patches, placed anew for each build.

    friction = build's friction · (1 - loss · sin²(π x / spacing) · |sin(π y / spacing)|)
    """
    shift_x, shift_y = _uniform(robot, 0, _PATCHES), _uniform(robot, 1, _PATCHES)
    frictions[0, 0] = 0.0  # This is the floor. MuJoCo takes the larger of a pair.
    for geom in range(1, model.GEOM_COUNT):
        x = math.sin(math.pi * (positions[geom, 0] / robot.patchy_grip_spacing_m + shift_x))
        y = math.sin(math.pi * (positions[geom, 1] / robot.patchy_grip_spacing_m + shift_y))
        frictions[geom, 0] = robot.friction * patch_grip(robot.patchy_grip_loss * abs(y), x)


@_inner
def _has_diverged(robot: Robot, clock: float, qvel: Array) -> bool:
    # On a bad number MuJoCo resets the simulation, which shows as a clock that did not advance.
    sound, robot.clock = clock > robot.clock, clock
    for dof in range(len(qvel)):
        sound &= abs(qvel[dof]) < DIVERGED_SPEED
    return not sound


@_inner
def _length(values: Array, start: int) -> float:
    return math.sqrt(values[start] ** 2 + values[start + 1] ** 2 + values[start + 2] ** 2)


@_inner
def _note_pose(robot: Robot, qpos: Array, sensors: Array) -> None:
    for j in range(JOINTS):
        robot.angles[j] = qpos[SLOP_POSITION + 2 * j] + qpos[SERVO_POSITION + 2 * j]
        robot.peak_angle[j] = max(robot.peak_angle[j], robot.angles[j])
    for column in range(SLOP_POSITION):
        robot.base[column] = qpos[column]
    for axis in range(3):
        robot.centre[axis] = sensors[model.CENTRE + axis]
    for column in range(_IMU_COLUMNS):
        robot.felt[column] = sensors[column]
    robot.gap = _length(sensors, model.GAP_VECTOR)
    robot.lean = abs(sensors[model.SIDE_AXIS + 2])


@_inner
def _work_latch(robot: Robot, pull: float) -> None:
    """Close the latch within its capture radius, and open it when the pull passes the magnets'.

    d pull / dt = (force - pull) / 30 ms
    """
    if robot.latched:
        robot.pull += (pull - robot.pull) * TIMESTEP / _PULL_TIME_CONSTANT
        if robot.pull > robot.magnet and robot.tick > 0:  # A hand holds it while it is set down.
            robot.latched, robot.pull = False, 0.0
            robot.capture_tick = robot.tick + _RECAPTURE_TICKS
    elif robot.gap < robot.capture and robot.tick >= robot.capture_tick:
        robot.latched, robot.knock_tick = True, robot.tick


@_inner
def _drain_battery(robot: Robot) -> None:
    """Compute the pack's voltage and the rail's share of 5 V, and drain the charge.

    volts = resting(charge) - pack_ohm · current
    supply = min(5 V - rail_ohm · current, volts - dropout) / 5 V
    d charge / dt = -pack_current / capacity
    """
    # A 2S lithium pack at rest has 8.4 V full, 7.6 V at half, and a knee down to 6.4 V.
    resting = 7.3 + 1.1 * robot.charge**2 - 0.9 * math.exp(-robot.charge / 0.06)
    robot.volts = max(resting - robot.battery_pack_ohm * robot.current, 1.0)
    regulated = _RAIL_VOLTS - robot.battery_rail_ohm * robot.current
    robot.supply = max(min(regulated, robot.volts - robot.battery_dropout_v), 0.0) / _RAIL_VOLTS
    pack_amps = robot.current * _RAIL_VOLTS / (_REGULATOR_EFFICIENCY * robot.volts) + _ESP32_AMPERES
    robot.charge = max(robot.charge - pack_amps * TIMESTEP / (3.6 * robot.battery_capacity_mah), 0)


@_inner
def _sense(robot: Robot) -> None:
    """Low-pass the IMUs, average the current over its window, and debounce the latch.

    imu += (1 - exp(-2π · cutoff · dt)) · (true value - imu)
    """
    contact = _latch_contact(robot)
    blend, window, counts = robot.imu_blend, 1.0, 0.0
    if robot.sensor_filters:
        window = np.rint(robot.sensor_filters_current_window_s / TIMESTEP)
        counts = robot.sensor_filters_latch_counts
    for column in range(_IMU_COLUMNS):
        robot.imu[column] += blend * (robot.felt[column] - robot.imu[column])
    robot.window_sum += robot.current
    robot.window_ticks += 1
    if robot.window_ticks >= window:
        robot.metered = robot.window_sum / robot.window_ticks
        robot.window_sum, robot.window_ticks = 0.0, 0
    # Positive means closed. The firmware counts once in 5 ms, up or down.
    count = robot.latch_count + (TIMESTEP if contact else -TIMESTEP) / 0.005
    robot.latch_count = _clip(count, max(counts, 1e-3))


@_inner
def _latch_contact(robot: Robot) -> bool:
    """Say whether the contact is closed. After a knock, it is open with p = 0.8 (1 - t/settle)."""
    if not (robot.latched and robot.latch_bounce and robot.tick > 0):
        return robot.latched
    if _length(robot.felt, 0) > robot.latch_bounce_knock_m_s2:
        robot.knock_tick = robot.tick
    since_knock = (robot.tick - robot.knock_tick) * TIMESTEP
    if since_knock >= robot.latch_bounce_settle_s:
        return True
    open_share = 0.8 * (1.0 - since_knock / robot.latch_bounce_settle_s)
    return _uniform(robot, robot.tick, _CHATTER) > open_share


@_inner
def _transmit(robot: Robot) -> None:
    """Make a reading: quantise(value + bias + noise · normal)."""
    for column in range(CURRENT + 1):
        value = robot.metered if column == CURRENT else robot.imu[column]
        value += robot.bias[column]
        if robot.noise[column]:
            value += robot.noise[column] * _normal(robot, column)
        robot.reading[column] = _quantise(robot, column, value) if robot.quantisation else value
    robot.reading[LATCH] = robot.latch_count > 0


@_inner
def _quantise(robot: Robot, column: int, value: float) -> float:
    if column == CURRENT:
        return np.rint(_clip(value, robot.quantisation_current_range_a) * 1000) / 1000
    if column < _ACCEL_COLUMNS:
        count = robot.quantisation_accel_range_g * GRAVITY / 32768
    else:
        count = math.radians(robot.quantisation_gyro_range_deg_s) / 32768
    return _within(np.rint(value / count), -32768.0, 32767.0) * count
