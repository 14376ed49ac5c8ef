"""Contact and Coulomb friction are solved by an augmented Lagrangian.

    load = max(0, load₀ − k (n · x − offset))
    traction = traction₀ − kₛ (I − n nᵀ)(x − carried), cut back to |traction| ≤ μ load

The multipliers load₀ and traction₀ are the forces at the end of the last step. A resting cable
therefore has no gap and no penetration whatever the step, and one that sticks does not creep.
The shear stiffness kₛ equals k, except where a link lies on a curve.
"""

from ouro_cable.solver.kernels.algebra import (
    ZERO,
    Mat,
    Vec,
    across,
    apply,
    axial,
    diagonal,
    dot,
    mat,
    norm,
    outer,
    put,
    put_mat,
    symmetric,
    vec,
)
from ouro_cable.solver.kernels.band import add_chord_terms
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import STRIDE, Record, Records
from ouro_cable.solver.kernels.sites import add_load, locate

_PENALTY_RATIO = 100.0  # A contact is this many times as stiff as the cable that it holds up.
_SLOP_RADII = 2e-3  # A penetration of this many radii can wait for the next step.
_HAULING_RATIO = 300.0  # A wrap of this many radians is as stiff as the mass that it hauls.
_BLOW_RATIO = 2.0  # A blow is this many times the last load and the cable's weight together.
_FORCE_TOLERANCE = 0.05
_SUM_TOLERANCE = 2.0  # The errors' sizes may add up to this many tolerances, as they mostly cancel.
_FIRST_TRACTION_TOLERANCE = 0.003  # With more, a cable laid on a slope would start with a push.
_WEIGHT = 9.81  # Weight per unit mass sets the scale of contact forces, even with no gravity.


@inline
def _stiffness(setup: Record, point: Record, tension: float) -> float:
    """Return the penalty k, which scales with length so that a finer cable is no harder.

        k = 100 (l (|T| / s² + 0.1 EI / s⁴) + m (rate² + viscosity)) + m g / (0.002 r)

    A point stands for the length l and the mass m, r is the radius, and s = max(l, 6 r).
    """
    span = max(point.length, 6.0 * setup.radius)
    elastic = point.length * (abs(tension) / span**2 + 0.1 * setup.rigidity / span**4)
    inertial = point.mass * (setup.rate**2 + setup.viscosity)
    weight = point.mass * _WEIGHT
    return _PENALTY_RATIO * (elastic + inertial) + weight / (_SLOP_RADII * setup.radius)


@inline
def _on_a_curve(
    setup: Record, contact: Record, point: Record, link: Record, stiffness: float
) -> tuple[float, float]:
    """Return k and kₛ for a link of length l, under which the surface turns by θ.

        k = k₀ + 300 M rate² θ,  kₛ = min(k₀, (max(|T| θ, load₀) + m g) / min(l θ, r))

    A wrap that sinks in pays out cable, so it bears the whole mass M, connectors included. Since
    load₀ lags a step behind, a wrap that is soft for that mass feeds its bouncing.

    A wrap is also a polygon, whose links shift a little as each new one lands. Stiff friction
    would ratchet those shifts up into tension, so it gives by a length that shrinks as l². A lone
    link on an edge has no such shifts, and keeps kₛ = k₀.
    """
    turn = min(link.chord / contact.rocking_radius, 1.0)
    hauling = _HAULING_RATIO * setup.mass * setup.rate**2 * turn
    load = max(abs(link.tension) * turn, contact.start_load) + point.mass * _WEIGHT
    give = min(link.chord * turn, setup.radius)
    return stiffness + hauling, min(stiffness, load / give) if contact.wraps else stiffness


@inline
def _spring_load(contact: Record, x: Vec) -> float:
    return contact.start_load - contact.stiffness * (dot(vec(contact.normal), x) - contact.offset)


@inline
def _spring_traction(contact: Record, x: Vec) -> Vec:
    slip = across(x - vec(contact.carried), vec(contact.normal))
    return vec(contact.start_traction) - contact.shear_stiffness * slip


@inline
def _capped(force: Vec, limit: float) -> Vec:
    size = norm(force)
    return force if size <= limit else (limit / size) * force


@inline
def _friction(contact: Record, x: Vec) -> tuple[Vec, Mat]:
    """Return the friction force f, and its Jacobian −∂f/∂x."""
    limit, spring = contact.friction * contact.load, _spring_traction(contact, x)
    if limit == 0.0:
        return ZERO, diagonal(0.0)
    size, sticking = norm(spring), axial(vec(contact.normal), 0.0, contact.shear_stiffness)
    if size <= limit:
        return spring, sticking
    # The exact Jacobian holds the slip direction twice, and overshoots when a slide stops. Taking
    # one of the two from the last estimate of the force (primal-dual Newton) avoids that.
    heading = (1.0 / size) * spring
    sliding = (contact.shear_stiffness / limit) * symmetric(outer(vec(contact.traction), heading))
    return limit * heading, (limit / size) * (sticking - sliding)


@inline
def _add_rocking(rows: Records, contact: Record, link: Record) -> None:
    """Add E = ½ load R (n · t − slope)², for a link that tilts on a curve of radius R."""
    lever = (1.0 / link.chord) * vec(contact.normal)
    tilt = dot(vec(contact.normal), vec(link.tangent)) - contact.slope
    stiffness = contact.load * contact.rocking_radius
    gradient, hessian = stiffness * tilt * lever, outer(stiffness * lever, lever)
    add_chord_terms(rows, STRIDE * link.joint, gradient, hessian)


@kernel
def add_contacts(
    setup: Record, contacts: Records, points: Records, carriers: Records, links: int, rows: Records
) -> None:
    for index in range(setup.contacts):
        contact = contacts[index]
        carrier = carriers[contact.site.carrier]
        curved = contact.rocking_radius > 0.0
        if index >= setup.imposed:
            point = points[contact.point]
            stiffness = shear = _stiffness(setup, point, carrier.tension)
            if curved:
                stiffness, shear = _on_a_curve(setup, contact, point, carrier, stiffness)
            contact.stiffness = max(contact.stiffness, stiffness)
            contact.shear_stiffness = max(contact.shear_stiffness, shear)
        x = locate(carrier, vec(contact.site.local))
        load = _spring_load(contact, x)
        # A step's first guess leaves a turning drum along the tangent, and would drop the wrap.
        contact.touching = load > 0.0 or (curved and contact.load > 0.0)
        if contact.touching:
            normal = vec(contact.normal)
            linearised, jacobian = _friction(contact, x)
            put(contact.x, x)
            put(contact.linearised, linearised)
            put_mat(contact.jacobian, jacobian)
            hessian = jacobian + outer(contact.stiffness * normal, normal)
            add_load(rows, carriers, links, contact.site, x, -(load * normal + linearised), hessian)
            if curved:
                _add_rocking(rows, contact, carrier)


@kernel
def update_contacts(setup: Record, contacts: Records, points: Records, carriers: Records) -> bool:
    """Update the forces after a Newton step, and say whether its model predicted them.

    Errors count by their sum: among many contacts, a few are always about to land or lift, and
    what they miss passes to the next step. In a first step, and on a curve, each must be right.
    """
    agree, errors, scales = True, 0.0, 0.0
    is_first = setup.inertial and setup.last_duration == 0.0
    tolerance = _FIRST_TRACTION_TOLERANCE if setup.last_duration == 0.0 else _FORCE_TOLERANCE
    for index in range(setup.contacts):
        contact = contacts[index]
        x = locate(carriers[contact.site.carrier], vec(contact.site.local))
        load = _spring_load(contact, x)
        if not contact.touching:
            agree &= load < contact.stiffness * _SLOP_RADII * setup.radius
            contact.load = 0.0
            put(contact.traction, ZERO)
            continue
        contact.load = max(load, 0.0)
        limit = contact.friction * contact.load
        scale = contact.load + _WEIGHT * points[contact.point].mass
        foreseen = vec(contact.linearised) - apply(mat(contact.jacobian), x - vec(contact.x))
        error = norm(foreseen - _capped(_spring_traction(contact, x), limit)) / tolerance
        error = max(error, -load / _FORCE_TOLERANCE)
        agree &= error < scale or not (is_first or contact.rocking_radius > 0.0)
        errors, scales = errors + error, scales + scale
        put(contact.traction, _capped(foreseen, limit))
    return agree and errors <= _SUM_TOLERANCE * scales


@inline
def _cancel_bounce(setup: Record, contact: Record, point: Record) -> None:
    """Cancel the approach speed in the history of a point that has just reached a surface.

    BDF2 would make a bounce of it.
    """
    normal = vec(contact.normal)
    arrived = dot(normal, vec(point.x)) - contact.offset < _SLOP_RADII * setup.radius
    surface_speed = dot(vec(contact.carried) - vec(point.start), normal) / setup.duration
    if (arrived or contact.load > 0.0) and dot(vec(point.mean_velocity), normal) < surface_speed:
        for field in (point.velocity, point.old_velocity, point.mean_velocity):
            put(field, across(vec(field), normal) + surface_speed * normal)


@inline
def _is_struck(setup: Record, contact: Record) -> bool:
    """Say whether a link has hit a curve so hard that the next step must drop its history.

    No one point's speed can be cancelled there, and BDF2 would throw it off faster than it came.
    """
    return contact.load > _BLOW_RATIO * (contact.start_load + setup.mass * _WEIGHT)


@kernel
def remember_contacts(setup: Record, contacts: Records, memory: Records, points: Records) -> None:
    for point in points:
        point.pressure = 0.0
    setup.remembered = 0
    for index in range(setup.contacts):
        contact = contacts[index]
        points[contact.point].pressure += contact.load
        if index < setup.imposed:
            continue
        if contact.is_new and setup.inertial and not contact.between:
            _cancel_bounce(setup, contact, points[contact.point])
        if contact.rocking_radius > 0.0 and _is_struck(setup, contact):
            setup.last_duration = 0.0
        if contact.load > 0.0:
            kept = memory[setup.remembered]
            setup.remembered += 1
            # A cable pinched between colliders never gets clear, and its load would grow for ever.
            kept.load = min(contact.load, 0.5 * contact.stiffness * setup.margin)
            kept.key = contact.key
            put(kept.traction, vec(contact.traction))
