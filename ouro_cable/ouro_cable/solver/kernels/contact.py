"""Contact and Coulomb friction, by an augmented Lagrangian.

A contact's force is what it was at the end of the last step, plus a stiff spring on what has
happened since, cut back to the friction cone. A resting cable therefore has no gap and no
penetration whatever the step, and one that sticks does not creep.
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

_FIRMNESS = 100.0  # How much stiffer a contact is than the cable that it holds up.
_GRAZE = 2e-3  # A penetration that can wait for the next step, in radii.
_FORCE_TOLERANCE = 0.05
_FIRST_GRIP_TOLERANCE = 0.003  # Tighter, or a cable laid on a slope would start with a push.
_WEIGHT = 9.81  # Per unit mass: the scale of contact forces, with or without gravity.


@inline
def _stiffness(setup: Record, point: Record, tension: float) -> float:
    """In proportion to the point's length, so that a finer cable is no harder to solve."""
    span = max(point.length, 6.0 * setup.radius)
    elastic = point.length * (abs(tension) / span**2 + 0.1 * setup.rigidity / span**4)
    inertial = point.mass * (setup.rate**2 + setup.viscosity)
    return _FIRMNESS * (elastic + inertial) + point.mass * _WEIGHT / (_GRAZE * setup.radius)


@inline
def _spring_load(contact: Record, x: Vec) -> float:
    return contact.start_load - contact.stiffness * (dot(vec(contact.normal), x) - contact.offset)


@inline
def _spring_grip(contact: Record, x: Vec) -> Vec:
    slip = across(x - vec(contact.carried), vec(contact.normal))
    return vec(contact.start_grip) - contact.stiffness * slip


@inline
def _capped(force: Vec, limit: float) -> Vec:
    size = norm(force)
    return force if size <= limit else (limit / size) * force


@inline
def _friction(contact: Record, x: Vec) -> tuple[Vec, Mat]:
    """The friction force, and how it falls as the site moves."""
    limit, spring = contact.friction * contact.load, _spring_grip(contact, x)
    if limit == 0.0:
        return ZERO, diagonal(0.0)
    size, sticking = norm(spring), axial(vec(contact.normal), 0.0, contact.stiffness)
    if size <= limit:
        return spring, sticking
    # Newton's method has the slip direction twice here, and overshoots when a slide stops. Taking
    # one of the two from the last estimate of the force makes it primal-dual, and it does not.
    heading = (1.0 / size) * spring
    sliding = (contact.stiffness / limit) * symmetric(outer(vec(contact.grip), heading))
    return limit * heading, (limit / size) * (sticking - sliding)


@inline
def _add_rocking(rows: Records, contact: Record, link: Record) -> None:
    """As a link tilts on a curved collider, the point of contact rolls along it and resists."""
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
        if index >= setup.imposed:
            stiffness = _stiffness(setup, points[contact.point], carrier.tension)
            contact.stiffness = max(contact.stiffness, stiffness)
        x = locate(carrier, vec(contact.site.local))
        load = _spring_load(contact, x)
        contact.touching = load > 0.0
        if contact.touching:
            normal = vec(contact.normal)
            pull, give = _friction(contact, x)
            put(contact.x, x)
            put(contact.pull, pull)
            put_mat(contact.give, give)
            hessian = give + outer(contact.stiffness * normal, normal)
            add_load(rows, carriers, links, contact.site, x, -(load * normal + pull), hessian)
            if contact.rocking_radius > 0.0:
                _add_rocking(rows, contact, carrier)


@kernel
def update_contacts(setup: Record, contacts: Records, points: Records, carriers: Records) -> bool:
    """Renew the forces after a Newton step; say whether it foresaw them."""
    agree = True
    for index in range(setup.contacts):
        contact = contacts[index]
        x = locate(carriers[contact.site.carrier], vec(contact.site.local))
        load = _spring_load(contact, x)
        if not contact.touching:
            agree &= load < contact.stiffness * _GRAZE * setup.radius
            contact.load = 0.0
            put(contact.grip, ZERO)
            continue
        contact.load = max(load, 0.0)
        limit = contact.friction * contact.load
        scale = contact.load + _WEIGHT * points[contact.point].mass
        tolerance = _FIRST_GRIP_TOLERANCE if setup.last_duration == 0.0 else _FORCE_TOLERANCE
        foreseen = vec(contact.pull) - apply(mat(contact.give), x - vec(contact.x))
        agree &= load > -_FORCE_TOLERANCE * scale
        error = norm(foreseen - _capped(_spring_grip(contact, x), limit))
        agree &= error < tolerance * scale
        put(contact.grip, _capped(foreseen, limit))
    return agree


@inline
def _land(setup: Record, contact: Record, point: Record) -> None:
    """Erase the approach from the history of a point that has just arrived at a surface.

    BDF2 would make a bounce of it.
    """
    normal = vec(contact.normal)
    arrived = dot(normal, vec(point.x)) - contact.offset < _GRAZE * setup.radius
    surface_speed = dot(vec(contact.carried) - vec(point.start), normal) / setup.duration
    if (arrived or contact.load > 0.0) and dot(vec(point.mean_velocity), normal) < surface_speed:
        for field in (point.velocity, point.old_velocity, point.mean_velocity):
            put(field, across(vec(field), normal) + surface_speed * normal)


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
            _land(setup, contact, points[contact.point])
        if contact.load > 0.0:
            kept = memory[setup.remembered]
            setup.remembered += 1
            # A cable pinched between colliders never gets clear, and its load would grow for ever.
            kept.load = min(contact.load, 0.5 * contact.stiffness * setup.margin)
            kept.key = contact.key
            put(kept.grip, vec(contact.grip))
