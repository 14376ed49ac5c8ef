"""A robot on a desk, simulated in its plane, many times quicker than by MuJoCo.

It shares no physics with `ouro_sim`, so scores on that simulator also show how the networks that
are trained here bear a different body. Points are complex numbers, x + iz. The velocities are the
tail's x and z and each link's pitch; each servo has one more, behind its backlash. Contacts,
backlash and dry friction are impulses, found by projected Gauss-Seidel.
"""

from typing import NamedTuple

import numpy as np

from ouro_common.arrays import Array
from ouro_common.jit import compiler
from ouro_description import body
from ouro_description.body import JOINT_COUNT, LINK_COUNT, PITCH

STEP = 0.01
_SIZE = 2 + LINK_COUNT
_SWEEPS = 8
_NEAR = 0.006  # A contact that is farther from the desk cannot close within one step.
_PUSH_OUT = 0.3  # One step undoes this share of an overlap.

_MASSES = np.array([link.mass for link in body.LINKS])
_MOMENTS = np.array(
    [sum(p.mass * complex(p.centre[0], p.centre[2]) for p in link.parts) for link in body.LINKS]
)
_INERTIAS = np.array(  # They are about each link's rear joint.
    [
        sum(
            p.mass
            * (
                p.centre[0] ** 2
                + p.centre[2] ** 2
                + (p.half_size[0] ** 2 + p.half_size[2] ** 2) / 3
            )
            for p in link.parts
        )
        for link in body.LINKS
    ]
)
# The treads, the head's tip, and the front edge of the head's shell can touch the desk.
_SHELL, _TIP = body.LINKS[-1].parts[:2]
_FOOT_LINKS = np.array([0, *range(LINK_COUNT), LINK_COUNT - 1])
_FOOT_POINTS = np.array(
    [
        0,
        *[PITCH] * LINK_COUNT,
        complex(_SHELL.centre[0] + _SHELL.half_size[0], -_SHELL.half_size[2]),
    ]
)
_FOOT_RADII = np.array([*[body.TREAD_RADIUS] * LINK_COUNT, _TIP.half_size[0], 0.0])
FEET = len(_FOOT_LINKS)
# Each joint's backlash has a row, and then each foot's push and its friction.
_ROWS = JOINT_COUNT + 2 * FEET


class PlanarBody(NamedTuple):
    """One body, in SI units. Arrays are per joint, `mass_factor` per link, and `grip` per foot."""

    offset: Array
    stiffness: Array
    stall: Array  # A dead servo has zero.
    backlash: Array
    damping: Array
    dry_friction: Array
    mass_factor: Array
    grip: Array
    deadband: float
    slew: float
    slope: float


_entry = compiler(fastmath=True, error_model="numpy")
_inner = compiler(cached=False, fastmath=True, error_model="numpy")


@_entry
def simulate(robot: PlanarBody, commands: Array) -> Array:
    """Return the mid link's pitch, the head's, and the current, after each step's command.

    A servo's torque is τ = clip(k (target - q), ±stall), and it draws I_stall |τ| / stall. A step
    of h seconds is semi-implicit Euler: v += M⁻¹ (h f + Jᵀ λ), and then x += h v.
    """
    trace = np.empty((len(commands), 3))
    masses = _MASSES * robot.mass_factor
    beyond = masses.sum() - np.cumsum(masses)
    moments = _MOMENTS * robot.mass_factor + PITCH * beyond
    inertias = _INERTIAS * robot.mass_factor + PITCH**2 * beyond
    gravity = -1j * body.GRAVITY * np.exp(1j * robot.slope)
    servo_mobility = 1 / (body.SERVO_ARMATURE + STEP * robot.damping)

    place, speed = np.zeros(_SIZE), np.zeros(_SIZE)
    place[1] = body.TREAD_RADIUS
    aim, servo, servo_speed = -robot.offset, np.zeros(JOINT_COUNT), np.zeros(JOINT_COUNT)
    mobility, force = np.empty((_SIZE, _SIZE)), np.empty(_SIZE)
    rows, pushes = np.zeros((_ROWS, _SIZE)), np.zeros((_ROWS, _SIZE))
    gaps, impulses, drags = np.zeros(_ROWS), np.zeros(_ROWS), np.zeros(JOINT_COUNT)
    headings, current = np.empty(LINK_COUNT, np.complex128), 0.0
    for j in range(JOINT_COUNT):
        rows[j, 2 + j], rows[j, 3 + j] = -1.0, 1.0

    for step in range(len(commands)):
        supply, current = 1 - 0.012 * current, body.IDLE_CURRENT
        for j in range(JOINT_COUNT):
            aim[j] += _clip(commands[step, j] - aim[j], robot.slew * STEP)
            target = min(max(aim[j] + robot.offset[j], body.JOINT_RANGE[0]), body.JOINT_RANGE[1])
            torque, error = 0.0, target - servo[j]
            if robot.stall[j] > 0 and abs(error) >= robot.deadband:
                torque = _clip(robot.stiffness[j] * error, robot.stall[j] * supply)
                current += body.SERVO_STALL_CURRENT * abs(torque) / robot.stall[j]
            torque -= (
                0.004 * servo[j] + robot.damping[j] * servo_speed[j]
            )  # Cable and gears resist.
            servo_speed[j] += STEP * torque * servo_mobility[j]
            gaps[j] = place[3 + j] - place[2 + j] - servo[j]
        for link in range(LINK_COUNT):
            headings[link] = complex(np.cos(place[2 + link]), np.sin(place[2 + link]))
        _dynamics(masses.sum(), moments, inertias, gravity, headings, speed, mobility, force)
        _invert(mobility)
        for a in range(_SIZE):
            for b in range(_SIZE):
                speed[a] += STEP * mobility[a, b] * force[b]
        _place_feet(headings, place[1], rows, gaps)
        _constrain(
            robot, mobility, servo_mobility, rows, pushes, gaps, impulses, drags, speed, servo_speed
        )
        for a in range(_SIZE):
            place[a] += STEP * speed[a]
        for j in range(JOINT_COUNT):
            servo[j] += STEP * servo_speed[j]
        trace[step, 0] = place[2 + body.MID_LINK] - robot.slope
        trace[step, 1] = place[2 + body.HEAD_LINK] - robot.slope
        trace[step, 2] = current
    return trace


@_inner
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@_inner
def _dynamics(
    mass: float,
    moments: Array,
    inertias: Array,
    gravity: complex,
    headings: Array,
    speed: Array,
    matrix: Array,
    force: Array,
) -> None:
    """Fill in the mass matrix M, and the forces f of gravity and of the links' turning.

    With headings e and first moments m, links a < b couple by c = pitch × conj(e_a) m_b e_b. Then
    M_ab = Re c, f_a += Im c × ω_b² and f_b -= Im c × ω_a². The backlash's damping is implicit in M.
    """
    matrix[0, 0] = matrix[1, 1] = mass
    matrix[0, 1] = matrix[1, 0] = 0.0
    pull = mass * gravity
    for b in range(LINK_COUNT):
        moment, whirl = moments[b] * headings[b], speed[2 + b] ** 2
        matrix[0, 2 + b] = matrix[2 + b, 0] = -moment.imag
        matrix[1, 2 + b] = matrix[2 + b, 1] = moment.real
        matrix[2 + b, 2 + b] = inertias[b]
        pull += whirl * moment
        force[2 + b] = (moment.conjugate() * gravity).imag
        for a in range(b):
            coupling = PITCH * headings[a].conjugate() * moment
            matrix[2 + a, 2 + b] = matrix[2 + b, 2 + a] = coupling.real
            force[2 + a] += coupling.imag * whirl
            force[2 + b] -= coupling.imag * speed[2 + a] ** 2
    force[0], force[1] = pull.real, pull.imag
    slop = body.BACKLASH_ARMATURE + STEP * body.BACKLASH_DAMPING
    for a in range(2, 2 + JOINT_COUNT):
        matrix[a, a] += slop
        matrix[a + 1, a + 1] += slop
        matrix[a, a + 1] -= slop
        matrix[a + 1, a] -= slop


@_inner
def _invert(matrix: Array) -> None:
    """Invert in place, by Gauss-Jordan. LAPACK's call would cost more than the rest of a step."""
    for pivot in range(_SIZE):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for b in range(_SIZE):
            matrix[pivot, b] *= scale
        for a in range(_SIZE):
            if a != pivot:
                factor, matrix[a, pivot] = matrix[a, pivot], 0.0
                for b in range(_SIZE):
                    matrix[a, b] -= factor * matrix[pivot, b]


@_inner
def _place_feet(headings: Array, tail_height: float, rows: Array, gaps: Array) -> None:
    for foot in range(FEET):
        up, link, height = JOINT_COUNT + 2 * foot, _FOOT_LINKS[foot], tail_height
        rows[up, 1] = rows[up + 1, 0] = 1.0
        for a in range(link + 1):
            arm = PITCH * headings[a]
            if a == link:
                arm = _FOOT_POINTS[foot] * headings[a] - 1j * _FOOT_RADII[foot]
            rows[up, 2 + a], rows[up + 1, 2 + a] = arm.real, -arm.imag
            height += arm.imag
        gaps[up] = gaps[up + 1] = height


@_inner
def _constrain(
    robot: PlanarBody,
    mobility: Array,
    servo_mobility: Array,
    rows: Array,
    pushes: Array,
    gaps: Array,
    impulses: Array,
    drags: Array,
    speed: Array,
    servo_speed: Array,
) -> None:
    """Find the impulses λ by projected Gauss-Seidel, starting from the last step's.

    Each row takes λ = project(λ - (J v + gap / h) / (J M⁻¹ Jᵀ)): a foot's push onto λ ≥ 0, its
    friction onto |λ| ≤ grip × push, and a joint's backlash onto either end of its play.
    """
    active, weights, count = np.empty(_ROWS, np.int64), np.empty(_ROWS), 0
    for row in range(_ROWS):
        if row >= JOINT_COUNT and gaps[row] > _NEAR:
            impulses[row] = 0.0
            continue
        active[count], count = row, count + 1
        give = servo_mobility[row] if row < JOINT_COUNT else 0.0
        for a in range(_SIZE):
            push = 0.0
            for b in range(_SIZE):
                push += mobility[a, b] * rows[row, b]
            pushes[row, a] = push
            give += rows[row, a] * pushes[row, a]
            speed[a] += impulses[row] * pushes[row, a]
        weights[row] = 1 / give
    for j in range(JOINT_COUNT):
        servo_speed[j] += (drags[j] - impulses[j]) * servo_mobility[j]
    for _ in range(_SWEEPS):
        for index in range(count):
            row = active[index]
            rate, weight = 0.0, weights[row]
            for a in range(_SIZE):
                rate += rows[row, a] * speed[a]
            if row < JOINT_COUNT:
                most = STEP * robot.dry_friction[row]
                drag = _clip(drags[row] - servo_speed[row] / servo_mobility[row], most)
                servo_speed[row] += (drag - drags[row]) * servo_mobility[row]
                drags[row] = drag
                free = impulses[row] - weight * (rate - servo_speed[row])
                below = _closing_speed(robot.backlash[row] + gaps[row])
                above = _closing_speed(robot.backlash[row] - gaps[row])
                impulse = max(free - weight * below, 0.0) + min(free + weight * above, 0.0)
                servo_speed[row] -= (impulse - impulses[row]) * servo_mobility[row]
            elif (row - JOINT_COUNT) % 2 == 0:
                impulse = max(impulses[row] - weight * (rate + _closing_speed(gaps[row])), 0.0)
            else:
                most = robot.grip[(row - JOINT_COUNT) // 2] * impulses[row - 1]
                impulse = _clip(impulses[row] - weight * rate, most)
            change = impulse - impulses[row]
            if change != 0:
                impulses[row] = impulse
                for a in range(_SIZE):
                    speed[a] += change * pushes[row, a]


@_inner
def _closing_speed(gap: float) -> float:
    return gap / STEP if gap > 0 else _PUSH_OUT * gap / STEP
