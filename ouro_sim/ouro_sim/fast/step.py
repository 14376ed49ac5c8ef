"""Stepping robots a group at a time. Their servos, latch and sensors are those of `kernels`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array, Indices
from ouro_common.jit import compiler
from ouro_core.backend import HEAD_ACCEL, HEAD_GYRO
from ouro_description.body import JOINT_COUNT, LENGTH, LINK_COUNT
from ouro_sim import kernels
from ouro_sim.fast import collision, dynamics, lanes
from ouro_sim.fast.lanes import WIDTH, Space, bits, flat
from ouro_sim.fast.records import BODY, BUILD, MAX_CONTACTS, SEGMENT, SPACE

_allocate = lanes.allocator(SPACE)
_BODY_FLOATS = BODY.itemsize // 4
_BUILD_FLOATS = BUILD.itemsize // 4
_SEGMENT_FLOATS = SEGMENT.itemsize // 4
_START, _ALONG, _END_X = (SEGMENT.fields[name][1] // 4 for name in ("start", "along", "end_x"))
_LIVE, _LATCHED = (SPACE.fields[name][1] // 4 for name in ("live", "latched"))
_NEAR = LENGTH + 0.1  # No ground that is farther from the centre can be reached in a control step.
_ACCEL, _GYRO = HEAD_ACCEL.start, HEAD_GYRO.start

Floats = NDArray[np.float32]


@lanes.inline
def _gather_ground(space: Space, group: Indices, grounds: Floats, counts: Indices) -> int:
    """Copy the segments that are near each robot, and return how many the busiest lane has."""
    most = 0
    for lane in range(len(group)):
        i, x, found = group[lane], space.centre.real[lane], 0
        for index in range(counts[i]):
            if grounds[i, index, _START] - _NEAR < x < grounds[i, index, _END_X] + _NEAR:
                segment = flat(space.segment[found])
                for column in range(_SEGMENT_FLOATS):
                    if found == most:
                        segment[column] = math.nan  # Nothing touches it in the other lanes.
                    segment[column, lane] = grounds[i, index, column]
                found += 1
                most = max(most, found)
    return most


@lanes.inline
def _height(ground: Floats, count: int, x: float) -> float:
    index = 0
    while index < count - 1 and ground[index, _END_X] < x:
        index += 1
    run = x - ground[index, _START]
    return ground[index, _START + 1] + run * ground[index, _ALONG + 1] / ground[index, _ALONG]


@lanes.inline
def _note_pose(robot: kernels.Robot, space: Space, lane: int) -> None:
    motion = space.motion
    tail = complex(motion.tail[lane]) + motion.tail_rest[lane]
    centre, half_turn = tail - space.knuckle[0][lane], -0.5 * motion.pitch[lane]
    robot.centre[0], robot.centre[2] = centre.real, centre.imag
    robot.base[0], robot.base[2] = tail.real, tail.imag
    robot.base[3], robot.base[5] = math.cos(half_turn), math.sin(half_turn)
    for j in range(JOINT_COUNT):
        robot.angles[j] = motion.angle[j, lane]
        robot.peak_angle[j] = max(robot.peak_angle[j], space.peak[j, lane])


@lanes.inline
def _work_servos(space: Space, robots: NDArray[Any], queues: Array, group: Indices) -> None:
    for lane in range(len(group)):
        robot = robots[group[lane]]
        if robot.diverged:
            continue
        for j in range(JOINT_COUNT):
            robot.shafts[j] = space.motion.shaft[j, lane]
        kernels.drive(robot, queues[group[lane]])
        for j in range(JOINT_COUNT):
            space.torque[j, lane] = robot.torques[j]
        flat(space)[_LATCHED, lane] = robot.latched


@lanes.inline
def _work_sensors(space: Space, robots: NDArray[Any], group: Indices, ticks_left: int) -> None:
    sensed, speeds = space.sensed, abs(space.velocity.real) + abs(space.velocity.imag)
    for link in range(LINK_COUNT):
        speeds += abs(space.motion.spin[link])
    is_sound = speeds < kernels.DIVERGED_SPEED
    space.live, sound = lanes.where(is_sound, space.live, 0), bits(is_sound)
    for lane in range(len(group)):
        robot = robots[group[lane]]
        robot.diverged |= not sound >> lane & 1
        if robot.diverged:
            continue
        for imu in range(2):
            robot.felt[_ACCEL + 3 * imu] = sensed[3 * imu, lane]
            robot.felt[_ACCEL + 3 * imu + 2] = sensed[3 * imu + 1, lane]
            robot.felt[_GYRO + 3 * imu + 1] = sensed[3 * imu + 2, lane]
        robot.gap = sensed[7, lane]
        kernels.respond(robot, sensed[6, lane], ticks_left)


@compiler(
    notice="Compiling the fast engine: about ten seconds, on first use only.",
    nogil=True,
    **kernels.OPTIONS,
)
def advance(
    robots: NDArray[Any],
    queues: Array,
    ids: Indices,
    ticks: int,
    bodies: Floats,
    grounds: Floats,
    counts: Indices,
    shapes: NDArray[Any],
    pairs: Indices,
    shape_pairs: Indices,
) -> None:
    """Step the robots `ids`. Each has a `BODY`, and a ground of `counts` `SEGMENT`s."""
    space = _allocate()
    floats = flat(space)
    for slot in range(MAX_CONTACTS):
        dynamics.empty(space.contact[slot])
    for first in range(0, len(ids), WIDTH):
        group = ids[first : first + WIDTH]
        for lane in range(WIDTH):  # A spare lane has a copy of a robot, which touches nothing.
            i = group[min(lane, len(group) - 1)]
            for column in range(_BODY_FLOATS):
                floats[column, lane] = bodies[i, column]
            floats[_LIVE, lane] = lane < len(group) and not robots[i].diverged
            kernels.clear_sums(robots[i])
        for j in range(JOINT_COUNT):
            space.torque[j], space.peak[j] = 0, -math.inf
        dynamics.place_links(space)
        near = 0
        for tick in range(ticks):
            if tick % kernels.TICKS_PER_STEP == 0:
                near = _gather_ground(space, group, grounds, counts)
            _work_servos(space, robots, queues, group)
            dynamics.move(space, collision.find_contacts(space, near, shapes, pairs, shape_pairs))
            dynamics.place_links(space)
            _work_sensors(space, robots, group, ticks - tick - 1)
        for lane in range(len(group)):
            i, robot = group[lane], robots[group[lane]]
            if not robot.diverged:
                for column in range(_BUILD_FLOATS, _BODY_FLOATS):
                    bodies[i, column] = floats[column, lane]
                _note_pose(robot, space, lane)
                robot.height = robot.centre[2] - _height(grounds[i], counts[i], robot.centre[0])
