"""One tick of the body's motion, under MuJoCo's model of soft constraints.

The speeds v are each link's spin and the velocity of the centre of mass, which makes the mass
matrix block-diagonal. With M = L Lᵀ, the solver works on y = Lᵀ v, where a constraint's row
g = L⁻¹ Jᵀ gives both its rate, g · y, and the effect of an impulse λ on y, which is λ g. A servo's
shaft has one more speed, which only its backlash couples to the rest.

A constraint that is violated by r has an impedance d(r), and in a tick of h seconds it obeys

    new rate + R λ = (1 - h B) rate - h K d r,   R = (1 - d) / d × mobility,

with B = 2 / (d_high τ) and K = 1 / (d_high τ)². Projected Gauss-Seidel finds the impulses.

As in MuJoCo, it is the tail's place and velocity that semi-implicit Euler carries from tick to
tick. To carry those of the centre of mass would make a slow crawl 4 % longer than MuJoCo's.
"""

import math

from ouro_description import body
from ouro_description.body import JOINT_COUNT, JOINT_RANGE, LINK_COUNT, PITCH, Softness
from ouro_sim import kernels
from ouro_sim.fast import lanes
from ouro_sim.fast.collision import LATCH_FEATURE
from ouro_sim.fast.lanes import Points, Reals, Space, bits, clip, conj, dot, larger, point, where
from ouro_sim.fast.records import MAX_CONTACTS, SPEEDS
from ouro_sim.model import TIMESTEP

_SWEEPS = 5
# MuJoCo softens a constraint by a mobility that it finds in the flat pose. These are the means.
_LINK_MOBILITY = 3.1  # It is relative to that of the whole robot.
_BACKLASH_MOBILITY = 7.5e4
_LATCH_REACH = 0.015  # A latch that is closed from farther, as a twin's may be, pulls no harder.
_WIDTH_CONTACTS = 2  # In three dimensions a tread, an edge and the latch each touch at both ends.
# The backlash's own inertia and damping load the joint here, and are taken off the shaft.
_SLOP_INERTIA = body.BACKLASH_ARMATURE + TIMESTEP * body.BACKLASH_DAMPING
_SHAFT_INERTIA = body.SERVO_ARMATURE - _SLOP_INERTIA
_SHAFT_MOBILITY = 1 / _SHAFT_INERTIA
_DRAG = Softness()
_DRAG_KEPT = 1 - 2 * TIMESTEP / (_DRAG.high * _DRAG.time_constant)
_DRAG_GIVE = (1 - _DRAG.low) / _DRAG.low * _SHAFT_MOBILITY
_DRAG_WEIGHT = 1 / (_SHAFT_MOBILITY + _DRAG_GIVE)
_CONTACT, _STOP, _LATCH = body.CONTACT_SOFTNESS, body.STOP_SOFTNESS, body.LATCH_SOFTNESS
_IMUS = tuple((link, complex(x, z)) for link, (x, _, z) in body.IMUS.values())


@lanes.kernel
def place_links(space: Space) -> None:
    """Find the centre of mass and its velocity, each link's heading, and each joint's place."""
    motion = space.motion
    pitch, tail, velocity = motion.pitch, point(space.live * 0, 0), motion.tail_velocity
    for link in range(LINK_COUNT):
        space.heading[link] = lanes.direction(pitch)
        space.arm[link] = space.build.share[link] * space.heading[link]
        tail -= space.arm[link]
        velocity += lanes.turned(space.arm[link]) * motion.spin[link]
        pitch += motion.angle[min(link, JOINT_COUNT - 1)]
    space.knuckle[0], space.centre, space.velocity = tail, motion.tail - tail, velocity
    for link in range(LINK_COUNT):
        space.knuckle[link + 1] = space.knuckle[link] + PITCH * space.heading[link]


@lanes.inline
def _steer(space: Space) -> None:
    """Turn the IMUs' links toward pitches that move at given rates, by springs that are implicit.

    Only an estimator's twin has these springs.
    """
    motion, steering = space.motion, space.build.steering
    stiffness, damping = steering[0], steering[1] + TIMESTEP * steering[0]
    for imu in range(len(_IMUS)):
        link = _IMUS[imu][0]
        slower = motion.steering_rate[imu] - motion.spin[link]
        torque = stiffness * motion.steering_error[imu] + damping * slower
        torque = clip(torque, -steering[2], steering[2])
        space.force[link] += torque
        space.factor[link][link] += TIMESTEP * damping
        motion.steering_error[imu] += TIMESTEP * slower
        motion.steering_impulse[imu] += TIMESTEP * torque


@lanes.inline
def _factor_mass(space: Space) -> None:
    """Find the torque on each link, and L, whose diagonal is stored inverted.

    Links a < b couple by c = Σm × conj(pitch × heading_a - arm_a) × arm_b. Then M_ab = Re c, and
    their turning adds Im c × spin_b² to the torque on a, and -Im c × spin_a² to that on b.
    """
    build, motion, factor, force = space.build, space.motion, space.factor, space.force
    for b in range(LINK_COUNT):
        moment, whirl = build.mass * space.arm[b], motion.spin[b] * motion.spin[b]
        force[b] = 0
        for a in range(b):
            coupling = conj(PITCH * space.heading[a] - space.arm[a]) * moment
            factor[b][a] = coupling.real
            force[a] += coupling.imag * whirl
            force[b] -= coupling.imag * (motion.spin[a] * motion.spin[a])
        factor[b][b] = build.inertia[b] - dot(moment, space.arm[b])
    for j in range(JOINT_COUNT):
        factor[j][j] += _SLOP_INERTIA
        factor[j + 1][j + 1] += _SLOP_INERTIA
        factor[j + 1][j] -= _SLOP_INERTIA
    _steer(space)
    for a in range(LINK_COUNT):
        for b in range(a, LINK_COUNT):
            rest = factor[b][a]
            for k in range(a):
                rest -= factor[b][k] * factor[a][k]
            factor[b][a] = 1 / math.sqrt(rest) if a == b else rest * factor[a][a]


@lanes.inline
def _soften(softness: Softness, rate: Points, gap: Points, size: Reals) -> tuple[Points, Reals]:
    """Return a constraint's target rate, and R for a mobility of 1. It is violated by `size`."""
    x = lanes.smaller(size * (1 / softness.width), 1)
    rise = where(x < 0.5, 2 * x * x, 1 - 2 * (1 - x) * (1 - x))
    impedance = softness.low + (softness.high - softness.low) * rise
    inverse_time = 1 / (softness.high * softness.time_constant)
    pull = TIMESTEP * inverse_time**2 * impedance
    return rate * (1 - 2 * TIMESTEP * inverse_time) - gap * pull, (1 - impedance) / impedance


@lanes.inline
def _stop(rate: Reals, excess: Reals) -> tuple[Reals, Reals, Reals]:
    """Return the sign of a hard stop's impulse, or 0 if it is clear, its target rate, and R."""
    target, give = _soften(_STOP, point(rate, 0), point(excess, 0), abs(excess))
    return where(excess > 0, -1, where(excess < 0, 1, 0)), target.real, give


@lanes.inline
def _prepare_joints(space: Space) -> None:
    """Set up each joint's backlash, dry friction and range, and drive its shaft."""
    build, motion, factor = space.build, space.motion, space.factor
    for j in range(JOINT_COUNT):
        joint, shaft, speed = space.joint[j], motion.shaft[j], motion.shaft_speed[j]
        slop, rate = motion.angle[j] - shaft, motion.spin[j + 1] - motion.spin[j] - speed
        play = build.backlash[j]
        joint.side, joint.target, give = _stop(rate, slop - clip(slop, -play, play))
        joint.give = give * _BACKLASH_MOBILITY
        beyond = shaft - clip(shaft, JOINT_RANGE[0], JOINT_RANGE[1])
        joint.stop_side, joint.stop_target, give = _stop(speed, beyond)
        joint.stop, joint.stop_give = 0, give * _SHAFT_MOBILITY
        joint.stop_weight = 1 / (_SHAFT_MOBILITY + joint.stop_give)
        joint.old_speed = speed
        total = _SHAFT_MOBILITY + joint.give
        for a in range(j, LINK_COUNT):
            rest = space.live * 0 + (-1 if a == j else 1 if a == j + 1 else 0)
            for k in range(j, a):
                rest -= factor[a][k] * joint.row[k]
            joint.row[a] = rest * factor[a][a]
            total += joint.row[a] * joint.row[a]
        joint.weight = 1 / total
        rub = body.BACKLASH_DAMPING * rate
        space.force[j] += rub
        space.force[j + 1] -= rub
        wires = build.cable_preload[j] + build.cable_stiffness[j] * shaft
        torque = space.torque[j] + rub - build.damping * speed - wires
        motion.push[j] = where(motion.push[j] * joint.side > 0, motion.push[j], 0)
        motion.shaft_speed[j] += _SHAFT_MOBILITY * (
            TIMESTEP * torque + motion.drag[j] - motion.push[j]
        )


@lanes.inline
def _prepare_contact(space: Space, contact: Space, root_mass: Reals) -> None:
    """Find a contact's two rows, as the real and imaginary parts of one, and H = g gᵀ + R."""
    build, motion, row = space.build, space.motion, contact.row
    link, other, across = contact.link, contact.other, conj(contact.normal)
    on_ground, is_latch = other < 0, contact.feature == LATCH_FEATURE
    other_at = contact.at - contact.gap * contact.normal
    moved = where(on_ground, across, 0)
    rate = space.velocity * moved
    row[LINK_COUNT], row[LINK_COUNT + 1] = moved / root_mass, lanes.turned(moved) / root_mass
    for a in range(LINK_COUNT):
        span, knuckle = PITCH * space.heading[a], space.knuckle[a]
        own = where(link > a, span, where(link == a, contact.at - knuckle, 0))
        others = where(other > a, span, where(other == a, other_at - knuckle, 0))
        rest = (own - where(on_ground, space.arm[a], others)) * lanes.turned(across)
        rate += rest * motion.spin[a]
        for k in range(a):
            rest -= space.factor[a][k] * row[k]
        row[a] = rest * space.factor[a][a]

    target, give = _soften(_CONTACT, rate, contact.gap, -contact.gap.real)
    gives = point(give, give * (1 / body.FRICTION_HARDNESS))
    if bits(is_latch):
        size = math.sqrt(dot(contact.gap, contact.gap))
        gap = contact.gap * (_LATCH_REACH / larger(size, _LATCH_REACH))
        held, give = _soften(_LATCH, rate, gap, size)
        target, gives = where(is_latch, held, target), where(is_latch, point(give, give), gives)
    mobility = where(on_ground, 1, 2) * (_LINK_MOBILITY / _WIDTH_CONTACTS) / build.mass
    contact.target, contact.give = target, gives * mobility
    diagonal, coupling = contact.give, space.live * 0
    for a in range(SPEEDS):
        diagonal += point(row[a].real * row[a].real, row[a].imag * row[a].imag)
        coupling += row[a].real * row[a].imag
    contact.diagonal, contact.coupling = diagonal, coupling
    contact.inverse_determinant = 1 / (diagonal.real * diagonal.imag - coupling * coupling)

    phase = (space.centre.real + contact.at.real) / build.patch_spacing + build.patch_shift
    dusty = kernels.patch_grip(build.patch_loss, lanes.direction(math.pi * phase).imag)
    friction = contact.friction = where(
        contact.friction < 0, build.friction * dusty, contact.friction
    )
    even, odd = diagonal.real + friction * friction * diagonal.imag, 2 * friction * coupling
    contact.edge_weights = point(1 / (even + odd), 1 / (even - odd))


@lanes.inline
def _solve_joint(space: Space, j: int) -> None:
    motion, joint, speed = space.motion, space.joint[j], space.speed
    shaft, most = motion.shaft_speed[j], TIMESTEP * space.build.dry_friction[j]
    drag = motion.drag[j]
    drag = clip(
        drag - _DRAG_WEIGHT * (shaft + _DRAG_GIVE * drag - _DRAG_KEPT * joint.old_speed),
        -most,
        most,
    )
    shaft += _SHAFT_MOBILITY * (drag - motion.drag[j])
    stop = joint.stop - joint.stop_weight * (
        shaft + joint.stop_give * joint.stop - joint.stop_target
    )
    stop = where(stop * joint.stop_side > 0, stop, 0)
    shaft += _SHAFT_MOBILITY * (stop - joint.stop)
    error = joint.give * motion.push[j] - joint.target - shaft
    for a in range(j, LINK_COUNT):
        error += joint.row[a] * speed[a]
    push = motion.push[j] - joint.weight * error
    push = where(push * joint.side > 0, push, 0)
    change = push - motion.push[j]
    for a in range(j, LINK_COUNT):
        speed[a] += change * joint.row[a]
    motion.shaft_speed[j] = shaft - _SHAFT_MOBILITY * change
    motion.push[j], motion.drag[j], joint.stop = push, drag, stop


@lanes.inline
def _solve_contact(space: Space, contact: Space) -> None:
    """Minimise ½ λᵀ H λ - λᵀ b: freely if that sticks, or else along an edge of the cone."""
    old, diagonal, coupling = contact.impulse, contact.diagonal, contact.coupling
    own = diagonal - contact.give
    b = contact.target + point(
        own.real * old.real + coupling * old.imag, own.imag * old.imag + coupling * old.real
    )
    for a in range(SPEEDS):
        b -= contact.row[a] * space.speed[a]
    free = contact.inverse_determinant * point(
        diagonal.imag * b.real - coupling * b.imag, diagonal.real * b.imag - coupling * b.real
    )
    friction, weights = contact.friction, contact.edge_weights
    ahead, back = larger(b.real + friction * b.imag, 0), larger(b.real - friction * b.imag, 0)
    slides_ahead = ahead * ahead * weights.real > back * back * weights.imag
    push = where(slides_ahead, ahead * weights.real, back * weights.imag)
    sliding = point(push, push * where(slides_ahead, friction, -friction))
    sticks = (abs(free.imag) < friction * free.real) | (contact.feature == LATCH_FEATURE)
    contact.impulse = where(sticks, free, sliding)
    change = contact.impulse - old
    for a in range(SPEEDS):
        space.speed[a] += dot(change, contact.row[a])


@lanes.inline
def _start_speeds(space: Space, used: int, root_mass: Reals) -> None:
    """Set y to what it would be under the forces and the last tick's impulses."""
    motion, factor, force, speed = space.motion, space.factor, space.force, space.speed
    pull = space.build.gravity
    for a in range(LINK_COUNT):
        rest, total = force[a], motion.spin[a] / factor[a][a]
        for k in range(a):
            rest -= factor[a][k] * force[k]
        force[a] = rest * factor[a][a]
        for b in range(a + 1, LINK_COUNT):
            total += factor[b][a] * motion.spin[b]
        for j in range(min(a + 1, JOINT_COUNT)):
            total += motion.push[j] * space.joint[j].row[a]
        speed[a] = total + TIMESTEP * force[a]
        pull += space.arm[a] * (motion.spin[a] * motion.spin[a])
    falling = (space.velocity + TIMESTEP * pull) * root_mass
    speed[LINK_COUNT], speed[LINK_COUNT + 1] = falling.real, falling.imag
    known = 0
    while known < MAX_CONTACTS and bits(motion.old_feature[known] > 0):
        known += 1
    for slot in range(used):
        contact = space.contact[slot]
        impulse = point(space.live * 0, 0)
        for old in range(known):
            is_same = motion.old_feature[old] == contact.feature
            impulse = where(is_same, motion.old_impulse[old], impulse)
        contact.impulse = impulse
        for a in range(SPEEDS):
            speed[a] += dot(impulse, contact.row[a])
    for old in range(used, known):
        motion.old_feature[old], motion.old_impulse[old] = 0, 0


@lanes.inline
def _sense(space: Space, spins: Space, velocity: Points) -> None:
    """Note what each IMU feels, and the latch's pull and gap, from before the tick's motion.

    A point at r from its link's joint accelerates by (i · angular acceleration - spin²) r more.
    """
    motion, sensed = space.motion, space.sensed
    shared = (velocity - motion.tail_velocity) * (1 / TIMESTEP) - space.build.gravity
    for imu in range(len(_IMUS)):
        link, place = _IMUS[imu]
        felt = shared
        for a in range(link + 1):
            spin = motion.spin[a]
            lever = space.heading[a] * (PITCH if a < link else place)
            felt += point(-spin * spin, (spins[a] - spin) * (1 / TIMESTEP)) * lever
        felt *= conj(space.heading[link])
        sensed[3 * imu], sensed[3 * imu + 1] = felt.real, felt.imag
        sensed[3 * imu + 2] = -motion.spin[link]
    gap = space.knuckle[LINK_COUNT] - space.knuckle[0]
    sensed[6], sensed[7] = space.contact[0].impulse.real * (1 / TIMESTEP), math.sqrt(dot(gap, gap))


@lanes.kernel
def move(space: Space, used: int) -> None:
    """Solve for the new speeds with the contacts in the first `used` slots, and move by them."""
    motion, factor, speed = space.motion, space.factor, space.speed
    root_mass = math.sqrt(space.build.mass)
    _factor_mass(space)
    for slot in range(used):
        _prepare_contact(space, space.contact[slot], root_mass)
    _prepare_joints(space)
    _start_speeds(space, used, root_mass)
    for _ in range(_SWEEPS):
        for j in range(JOINT_COUNT):
            _solve_joint(space, j)
        for slot in range(used):
            _solve_contact(space, space.contact[slot])

    for a in range(LINK_COUNT - 1, -1, -1):
        rest = speed[a]
        for b in range(a + 1, LINK_COUNT):
            rest -= factor[b][a] * speed[b]
        speed[a] = rest * factor[a][a]
    velocity = point(speed[LINK_COUNT], speed[LINK_COUNT + 1]) / root_mass
    for a in range(LINK_COUNT):
        velocity -= lanes.turned(space.arm[a]) * speed[a]
    _sense(space, speed, velocity)
    for a in range(LINK_COUNT):
        motion.spin[a] = speed[a]
    # As in MuJoCo, the servos' damping is made implicit after the constraints are solved.
    damped = _SHAFT_INERTIA / (_SHAFT_INERTIA + TIMESTEP * space.build.damping)
    for j in range(JOINT_COUNT):
        motion.angle[j] += TIMESTEP * (speed[j + 1] - speed[j])
        old = space.joint[j].old_speed
        motion.shaft_speed[j] = old + damped * (motion.shaft_speed[j] - old)
        motion.shaft[j] += TIMESTEP * motion.shaft_speed[j]
        space.peak[j] = larger(space.peak[j], motion.angle[j])
    motion.pitch = lanes.wrapped(motion.pitch + TIMESTEP * speed[0])
    # Kahan's summation keeps a slow creep that single precision would lose far from the start.
    stride, before = TIMESTEP * velocity + motion.tail_rest, motion.tail
    motion.tail_velocity, motion.tail = velocity, before + stride
    motion.tail_rest = stride - (motion.tail - before)
    for slot in range(used):
        contact = space.contact[slot]
        motion.old_feature[slot], motion.old_impulse[slot] = contact.feature, contact.impulse
        empty(contact)


@lanes.inline
def empty(contact: Space) -> None:
    """Make a slot one that has no effect."""
    contact.feature = contact.link = contact.other = contact.friction = 0
    contact.at = contact.normal = contact.gap = 0
