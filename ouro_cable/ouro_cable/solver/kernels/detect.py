"""Find contacts. Each is a plane that touches a collider, and keeps a site on its outer side.

The plane is one that the site was outside of when the step began, so nothing tunnels, however
thin or fast it is.
"""

import math
from typing import Any

from ouro_cable.solver.kernels.algebra import (
    AXIS,
    ZERO,
    Vec,
    across,
    compose,
    dot,
    norm,
    pose,
    put,
    rotate,
    to_local,
    to_world,
    vec,
)
from ouro_cable.solver.kernels.geometry import box_distance, closest_along, signed_distance
from ouro_cable.solver.kernels.jit import entry, inline, kernel
from ouro_cable.solver.kernels.records import BOX, HULL, PLANE, Environment, Record, Records, Rod
from ouro_cable.solver.kernels.sites import locate, locate_at_start

_HELD_AGAINST_RADII = 1.01  # A held point this near to a surface counts as lying on it.
_WIDE_LINKS = 2.0  # A curve is wide if its radius is over so many links.
_MENDING_S = 2e-3  # A link that has sunk into a curve takes at least so long to come out.


@kernel
def place_colliders(colliders: Records, start_poses: Any, end_poses: Any) -> None:
    for collider in colliders:
        local = pose(collider.local)
        for field, poses in ((collider.start, start_poses), (collider.end, end_poses)):
            frame = pose(poses[collider.frame])
            x, q = to_world(frame, local.position), compose(frame.rotation, local.rotation)
            field[0], field[1], field[2] = x.x, x.y, x.z
            field[3], field[4], field[5], field[6] = q.v.x, q.v.y, q.v.z, q.w


@entry
def measure_clearance(environment: Environment, poses: Any, places: Any, out: Any) -> None:
    """Fill a row for each place with its distance from the nearest collider, and the normal."""
    place_colliders(environment.colliders, poses, poses)
    for p in range(len(places)):
        out[p, 0] = math.inf
        for collider in environment.colliders:
            frame = pose(collider.end)
            local = to_local(frame, vec(places[p]))
            distance, normal = signed_distance(collider, environment, local)
            if distance < out[p, 0]:
                way = rotate(frame.rotation, normal)
                out[p, 0], out[p, 1], out[p, 2], out[p, 3] = distance, way.x, way.y, way.z


@inline
def _clearance(collider: Record, environment: Environment, point: Record, enough: float) -> float:
    """Return a lower bound on a point's distance from a collider throughout the step."""
    if collider.kind == PLANE:
        return min(point.x[2], point.start[2]) - collider.end[2]
    now = to_local(pose(collider.end), vec(point.x))
    travel = norm(now - to_local(pose(collider.start), vec(point.start)))
    rough = box_distance(now - vec(collider.centre), vec(collider.bounds))[0] - travel
    return rough if rough > enough else signed_distance(collider, environment, now)[0] - travel


@kernel
def _measure_clearances(rod: Rod, collider: Record, environment: Environment) -> tuple[int, int]:
    """Bound each point's clearance from below, and return the range of those that may be near.

    From one end of a segment to the other, the bound falls by no more than 2 chord + start_chord,
    so most points that are far away need not be measured.
    """
    points, margin = rod.points, rod.setup[0].margin
    segments = len(rod.joints) - 1 if len(rod.nodes) == 0 else 0
    first, end, bound = len(points), 0, -math.inf
    for p in range(len(points)):
        point = points[p]
        enough = point.radius + margin + 2.0 * point.length
        if 0 < p <= segments:
            bound -= 2.0 * rod.carriers[p - 1].chord + rod.carriers[p - 1].start_chord
        if bound <= enough or p > segments:
            bound = _clearance(collider, environment, point, enough)
        point.clearance = bound - point.radius
        if bound <= enough or p > segments:
            first, end = min(first, max(p - 1, 0)), p + 1
    return first, end


@kernel
def _fit_plane(
    contact: Record, collider: Record, environment: Environment, carrier: Record, radius: float
) -> float:
    """Give a contact its plane, and return the gap, n · x − offset."""
    frame, local = pose(collider.end), vec(contact.site.local)
    x = locate(carrier, local)
    now = to_local(frame, x)
    before = to_local(pose(collider.start), locate_at_start(carrier, local))
    distance, normal = signed_distance(collider, environment, now)
    if distance + dot(before - now, normal) < 0.0:
        distance, normal = signed_distance(collider, environment, before)
        distance += dot(now - before, normal)
    normal = rotate(frame.rotation, normal)
    put(contact.normal, normal)
    put(contact.carried, to_world(frame, before))
    contact.slope = dot(normal, vec(carrier.tangent))
    contact.offset = dot(normal, x) - distance + radius
    return distance - radius


@kernel
def _ease_out(
    setup: Record, contact: Record, collider: Record, environment: Environment, radius: float
) -> None:
    """Let a short step mend only its share of the penetration that it starts with.

    To mend it all would take a jolt, which would grow each time the step was halved to resolve it.
    """
    before = to_local(pose(collider.end), vec(contact.carried))
    depth = max(radius - signed_distance(collider, environment, before)[0], 0.0)
    contact.offset -= depth * (1.0 - setup.duration / _MENDING_S)


@kernel
def _place_between(
    contact: Record, collider: Record, environment: Environment, link: Record, nodes: Records
) -> bool:
    """Put a contact where a run of nodes comes closest, unless that is at one of its ends."""
    frame, last = pose(collider.end), max(len(nodes) - 1, 1)
    best, lowest = 0, math.inf
    for node in range(len(nodes) if last > 1 else 0):
        x = locate(link, _local(nodes, node))
        height = x.z
        if collider.kind != PLANE:
            height = signed_distance(collider, environment, to_local(frame, x))[0]
        if height < lowest - 1e-9 * link.chord:
            best, lowest = node, height
    put(contact.site.local, _local(nodes, best))
    contact.site.joint = -1
    if collider.kind != PLANE:
        for node in range(max(best - 1, 0), min(best + 1, last)):
            a, b = _local(nodes, node), _local(nodes, node + 1)
            ends = to_local(frame, locate(link, a)), to_local(frame, locate(link, b))
            share, contact.rocking_radius = closest_along(collider, environment, ends[0], ends[1])
            if contact.rocking_radius > 0.0:
                put(contact.site.local, a + share * (b - a))
                return True
    return 0 < best < last


@inline
def _local(nodes: Records, index: int) -> Vec:
    """Return a node's place in its link. With no nodes, 0 and 1 are the link's two ends."""
    if len(nodes) == 0:
        return float(index) * AXIS
    return AXIS if index > 0 and nodes[index].is_joint else vec(nodes[index].local)


@kernel
def _is_held_against(collider: Record, environment: Environment, point: Record) -> bool:
    """Say whether a holder keeps a point on a collider or inside it, where pushing is futile.

    It looks at the step's start, since the guess at its end strays to either side of the surface.
    """
    if not point.held:
        return False
    start = to_local(pose(collider.start), vec(point.start))
    return signed_distance(collider, environment, start)[0] < _HELD_AGAINST_RADII * point.radius


@inline
def _is_near_between(
    collider: Record, link: Record, point: Record, following: Record, margin: float
) -> bool:
    """Say whether the cable between two points may be closer to a collider than they are."""
    sway = 2.0 * link.bulge * link.chord
    if collider.kind != PLANE:
        sway += 0.5 * norm(vec(following.x) - vec(point.x))
    return sway > 0.0 and min(point.clearance, following.clearance) - sway < margin


@kernel
def _mark_wraps(setup: Record, contacts: Records) -> None:
    """Flag neighbouring links that lie on one collider as a wrap, whatever its shape."""
    last = -1
    for index in range(setup.imposed, setup.contacts):
        contact = contacts[index]
        if contact.rocking_radius > 0.0:
            before = contacts[index if last < 0 else last]
            if before.collider == contact.collider and before.point == contact.point - 1:
                before.wraps = contact.wraps = True
            last = index


@kernel
def _warm_start(setup: Record, contacts: Records, memory: Records) -> None:
    """Warm-start each contact from the forces that it ended the last step with."""
    cursor = 0
    for index in range(setup.imposed, setup.contacts):
        contact = contacts[index]
        while cursor < setup.remembered and memory[cursor].key < contact.key:
            cursor += 1
        contact.is_new = cursor == setup.remembered or memory[cursor].key != contact.key
        contact.start_load = 0.0 if contact.is_new else memory[cursor].load
        normal = vec(contact.normal)
        traction = ZERO if contact.is_new else across(vec(memory[cursor].traction), normal)
        contact.load = contact.start_load
        contact.stiffness = contact.shear_stiffness = 0.0
        put(contact.start_traction, traction)
        put(contact.traction, traction)


@kernel
def detect(rod: Rod, environment: Environment) -> None:
    """List all that comes within the margin of a collider: points, and the cable between them."""
    setup, points = rod.setup[0], rod.points
    last = rod.joints[len(rod.joints) - 1].point
    count, margin = setup.imposed, setup.margin
    is_short = setup.inertial and setup.duration < _MENDING_S
    for c in range(len(environment.colliders)):
        collider = environment.colliders[c]
        first, end = _measure_clearances(rod, collider, environment)
        for slot in range(2 * first, 2 * end):
            p, between = slot >> 1, slot & 1
            point, contact = points[p], rod.contacts[count]
            carrier = rod.carriers[point.site.carrier]
            contact.site.carrier, contact.rocking_radius = point.site.carrier, 0.0
            if between:
                if p >= last or not _is_near_between(
                    collider, carrier, point, points[p + 1], margin
                ):
                    continue
                if _is_held_against(collider, environment, point) or _is_held_against(
                    collider, environment, points[p + 1]
                ):
                    continue
                nodes = rod.nodes[point.node : points[p + 1].node + 1]
                if not _place_between(contact, collider, environment, carrier, nodes):
                    continue
            elif point.radius >= 0.0 and not point.held and point.clearance < margin:
                contact.site.joint = point.site.joint
                put(contact.site.local, vec(point.site.local))
            else:
                continue
            contact.key = (c << 32) + 2 * point.node + between
            contact.collider, contact.point, contact.between = c, p, between == 1
            # On a wide and smooth curve, even the first link to land is the start of a wrap.
            is_smooth = collider.kind != BOX and collider.kind != HULL
            contact.wraps = is_smooth and contact.rocking_radius > _WIDE_LINKS * carrier.chord
            contact.friction = collider.friction if setup.frictional else 0.0
            count += _fit_plane(contact, collider, environment, carrier, point.radius) < margin
            if is_short and contact.rocking_radius > 0.0:
                _ease_out(setup, contact, collider, environment, point.radius)
    setup.contacts = count
    _mark_wraps(setup, rod.contacts)
    _warm_start(setup, rod.contacts, rod.memory)
