"""Move the rod through a step of the variable-step BDF2 formula.

    v = rate (x − xₙ − β (xₙ − xₙ₋₁)),  a = rate (v − vₙ − β (vₙ − vₙ₋₁))
    rate = (1 + 2ω) / ((1 + ω) h),  β = ω² / (1 + 2ω),  ω = h / last h

With no history, or after a sudden change of step, ω = 0 gives backward Euler.
"""

from ouro_cable.solver.kernels.algebra import (
    AXIS,
    ZERO,
    compose,
    norm,
    normalised,
    put,
    put_quat,
    quat,
    swung,
    turn,
    unit,
    vec,
)
from ouro_cable.solver.kernels.band import values
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.loads import current_at
from ouro_cable.solver.kernels.records import ROLL, STRIDE, TENSION, Record, Records
from ouro_cable.solver.kernels.sites import connector_turn, locate

_MAX_STEP_RATIO = 2.4  # BDF2 is stable while steps grow by less than 1 + √2.


@inline
def _roll(link: Record, angle: float) -> None:
    link.roll += angle
    put_quat(link.rotation, compose(quat(link.rotation), turn(angle * AXIS)))


@kernel
def follow_joints(points: Records, joints: Records, carriers: Records) -> None:
    """Carry links, connectors and all that rides on them along with the joints."""
    links = len(joints) - 1
    for carrier in carriers:
        put(carrier.origin, vec(points[joints[carrier.joint].point].x))
    # Short loops let the square roots of several links overlap.
    for j in range(links):
        chord = vec(points[joints[j + 1].point].x) - vec(carriers[j].origin)
        carriers[j].chord = norm(chord)
        put(carriers[j].tangent, (1.0 / carriers[j].chord) * chord)
    for link in carriers[:links]:
        put_quat(link.rotation, swung(quat(link.rotation), vec(link.tangent)))
    for carrier in carriers:
        put_quat(carrier.rotation, normalised(quat(carrier.rotation)))
    for point in points:
        if point.site.joint < 0:
            put(point.x, locate(carriers[point.site.carrier], vec(point.site.local)))


@kernel
def begin_step(setup: Record, points: Records, joints: Records, carriers: Records) -> None:
    """Note the start, set up the BDF2 formula, and guess where the joints end."""
    h = setup.duration
    ratio = h / setup.last_duration if h < _MAX_STEP_RATIO * setup.last_duration else 0.0
    memory = ratio**2 / (1.0 + 2.0 * ratio)
    setup.rate = (1.0 + 2.0 * ratio) / ((1.0 + ratio) * h) if setup.inertial else 0.0
    ahead = h if setup.inertial else 0.0
    for point in points:
        x, velocity, mean = vec(point.x), vec(point.velocity), vec(point.mean_velocity)
        put(point.start, x)
        put(point.base, x + memory * setup.last_duration * mean)
        put(point.base_velocity, velocity + memory * (velocity - vec(point.old_velocity)))
        put(point.x, x + ahead * velocity)
    for carrier in carriers:
        put(carrier.start_origin, vec(carrier.origin))
        put(carrier.start_tangent, vec(carrier.tangent))
        put_quat(carrier.start_rotation, quat(carrier.rotation))
        carrier.start_chord, carrier.start_tension = carrier.chord, carrier.tension
        carrier.roll = 0.0
        _roll(carrier, ahead * carrier.roll_rate)
    for j in range(len(joints) - 1):
        # Where the cable lies on something, friction does the damping.
        pressed = points[joints[j].point].pressure + points[joints[j + 1].point].pressure > 0.0
        carriers[j].damped_tension = 0.0 if pressed else max(carriers[j].tension, 0.0)
    for joint in joints:
        put(joint.start_strain, vec(joint.strain))


@kernel
def sample_water(points: Records, last: int, current: Records) -> None:
    """Fix the flow, and the direction of the cable that ends at point `last`, for one step."""
    for p in range(len(points)):
        point = points[p]
        put(point.flow, current_at(current, point.x[2]))
        if p <= last:
            put(point.tangent, unit(vec(points[min(p + 1, last)].x) - vec(points[max(p - 1, 0)].x)))


@kernel
def take_newton_step(
    points: Records, joints: Records, carriers: Records, rows: Records, scale: float
) -> None:
    for j in range(len(joints)):
        point = points[joints[j].point]
        put(point.x, vec(point.x) + scale * values(rows, STRIDE * j))
    for index in range(len(carriers)):
        carrier = carriers[index]
        if index < len(joints) - 1:
            carrier.tension += rows[STRIDE * index + TENSION].value
            _roll(carrier, scale * rows[STRIDE * index + ROLL].value)
        else:
            spin = turn(scale * connector_turn(rows, carrier))
            put_quat(carrier.rotation, compose(spin, quat(carrier.rotation)))


@kernel
def finish_step(setup: Record, points: Records, carriers: Records) -> None:
    """Work out the velocities. A step without inertia ends at rest."""
    per_second = 1.0 / setup.duration if setup.inertial else 0.0
    setup.last_duration = setup.duration if setup.inertial else 0.0
    for point in points:
        put(point.old_velocity, vec(point.velocity) if setup.inertial else ZERO)
        put(point.velocity, setup.rate * (vec(point.x) - vec(point.base)))
        put(point.mean_velocity, per_second * (vec(point.x) - vec(point.start)))
    for carrier in carriers:
        carrier.roll_rate = per_second * carrier.roll


@kernel
def abandon_step(points: Records, carriers: Records) -> None:
    for point in points:
        put(point.x, vec(point.start))
    for carrier in carriers:
        put(carrier.origin, vec(carrier.start_origin))
        put(carrier.tangent, vec(carrier.start_tangent))
        put_quat(carrier.rotation, quat(carrier.start_rotation))
        carrier.chord, carrier.tension = carrier.start_chord, carrier.start_tension
