"""Take implicit steps, by Newton's method on the rod's energy, its holds and its contacts.

    [H  Jᵀ] [Δx]     [g]
    [J  −C] [ΔT] = − [e]

H and g are the energy's Hessian and gradient. Each link has a length error e with the Jacobian J, a
compliance C and a tension T.
"""

import math
from typing import Any

from ouro_cable.solver.kernels.algebra import ZERO, across, diagonal, dot, norm, put, put_mat, vec
from ouro_cable.solver.kernels.band import back_substitute, clear, factor, values
from ouro_cable.solver.kernels.contact import add_contacts, remember_contacts, update_contacts
from ouro_cable.solver.kernels.detect import detect, place_colliders
from ouro_cable.solver.kernels.elastic import add_joints, add_links, measure_strains
from ouro_cable.solver.kernels.holds import add_holds, carriages_agree, read_holds
from ouro_cable.solver.kernels.integration import (
    abandon_step,
    begin_step,
    finish_step,
    follow_joints,
    sample_water,
    take_newton_step,
)
from ouro_cable.solver.kernels.jit import entry, kernel
from ouro_cable.solver.kernels.loads import add_point_loads
from ouro_cable.solver.kernels.records import (
    PER_SPAN,
    PULL,
    ROLL,
    STRIDE,
    TENSION,
    Environment,
    Log,
    Record,
    Records,
    Rod,
)
from ouro_cable.solver.kernels.sites import connector_turn, eliminate_connector
from ouro_cable.solver.kernels.watch import is_too_long, observe

_TRUST = (1.0, 0.8, 0.0)  # These are tried in turn, until the Hessian is that of a minimum.
_MAX_ITERATIONS = 40
# Contacts can switch back and forth for ever. After this many iterations, Newton's steps are
# halved to break the cycle, and any error left in the forces passes to the next time step.
_CONTACT_ITERATIONS = 12
_MAX_TURN_RAD = 0.5  # No link turns by more radians in one iteration.
_TURN_TOLERANCE = 4e-3
_FORCE_TOLERANCE = 3e-4
_JERK_TOLERANCE = 0.05  # Mending the length error in the next step may take so many m/s².


@kernel
def _clear_carriers(carriers: Records, first: int, end: int) -> None:
    for index in range(first, end):
        put(carriers[index].torque, ZERO)
        put_mat(carriers[index].stiffness, diagonal(0.0))
        put_mat(carriers[index].coupling, diagonal(0.0))


@kernel
def _measure_step(
    setup: Record, carriers: Records, links: int, rows: Records
) -> tuple[float, float, bool]:
    """Return the Newton step's largest turn and shift, and whether it has converged."""
    turn_squared = shift_squared = length_error = 0.0
    small = True
    for j in range(links):
        link, row = carriers[j], STRIDE * j
        start, end = values(rows, row), values(rows, row + STRIDE)
        change = (1.0 / link.chord) * (end - start)
        sideways = across(change, vec(link.tangent))
        swing_squared = dot(sideways, sideways)
        roll, pull = abs(rows[row + ROLL].value), rows[row + TENSION].value
        turn_squared = max(turn_squared, dot(change, change), roll**2)
        rolled = roll * link.bulge * link.chord
        shift_squared = max(shift_squared, dot(start, start), dot(end, end), rolled**2)
        length_error += 0.5 * swing_squared * link.chord
        force = abs(link.tension + pull) + setup.force_scale
        # A roll is nearly linear, and counts less.
        small &= swing_squared + (0.1 * roll) ** 2 < _TURN_TOLERANCE**2
        small &= swing_squared * pull**2 < (_FORCE_TOLERANCE * force) ** 2
    turn, shift = math.sqrt(turn_squared), math.sqrt(shift_squared)
    for index in range(links, len(carriers)):
        spin = norm(connector_turn(rows, carriers[index]))
        turn, shift = max(turn, spin), shift + spin * carriers[index].bulge
        small &= spin < _TURN_TOLERANCE
    if setup.inertial:
        small &= length_error < _JERK_TOLERANCE * setup.duration**2
    return (turn if math.isfinite(length_error) else math.inf), shift, small


@kernel
def _assemble(rod: Rod, poses: Any, trust: float) -> None:
    setup, carriers, rows, links = rod.setup[0], rod.carriers, rod.rows, len(rod.joints) - 1
    clear(rows)
    _clear_carriers(carriers, 0, 1)
    _clear_carriers(carriers, links, len(carriers))
    if setup.rigidity > 0.0:
        add_joints(setup, rod.joints, carriers, rows, trust)
    add_links(setup, carriers, links, rows, trust)
    add_point_loads(setup, rod.points, carriers, links, rows)
    add_contacts(setup, rod.contacts, rod.points, carriers, links, rows)
    for index in range(links, len(carriers)):
        eliminate_connector(rows, carriers[index])
    add_holds(rod.holds, poses, rod.points, rod.joints, carriers, rows)


@entry
def advance(
    rod: Rod, environment: Environment, log: Log, poses: Any, times: Any, keep: Any, strains: Any
) -> int:
    """Step from each time and row of frame poses to the next, and return how many succeeded.

    If the rod is watched, the steps flagged in `keep` are captured as frames, and `strains`
    receives each span's greatest stretch after each step.
    """
    setup, points, joints, carriers = rod.setup[0], rod.points, rod.joints, rod.carriers
    rows, links = rod.rows, len(joints) - 1
    for step in range(len(times) - 1):
        setup.duration = times[step + 1] - times[step]
        place_colliders(environment.colliders, poses[step], poses[step + 1])
        begin_step(setup, points, joints, carriers)
        follow_joints(points, joints, carriers)
        if setup.water_density > 0.0:
            sample_water(points, joints[links].point, environment.current)

        drift, solved, contacts_agree = math.inf, False, True
        for iteration in range(_MAX_ITERATIONS):
            if drift > setup.margin:
                detect(rod, environment)
                drift = 0.0
            for trust in _TRUST:
                _assemble(rod, poses[step + 1], trust)
                # At a minimum, the tensions have the only negative pivots.
                if factor(rows) == links:
                    break
            back_substitute(rows)
            turn, shift, small = _measure_step(setup, carriers, links, rows)
            if not math.isfinite(turn):
                break
            scale = _MAX_TURN_RAD / max(turn, _MAX_TURN_RAD)
            cycling = iteration >= _CONTACT_ITERATIONS and not contacts_agree
            scale *= 0.5 if cycling and not small else 1.0
            take_newton_step(points, joints, carriers, rows, scale)
            follow_joints(points, joints, carriers)
            contacts_agree = update_contacts(setup, rod.contacts, points, carriers)
            contacts_agree &= carriages_agree(rod.holds, poses[step + 1], points, joints)
            drift += scale * shift if len(environment.colliders) else 0.0
            solved = small and scale == 1.0 and drift <= setup.margin
            solved &= contacts_agree or cycling
            solved |= iteration + 1 == setup.rough_iterations
            if solved:
                break
        if not solved or (setup.strict and is_too_long(rod, log)):
            abandon_step(points, carriers)
            return step

        read_holds(rod.holds, carriers, rows)
        if step == len(times) - 2 and len(rod.nodes) > 0:
            # This updates each point's `load_gradient`.
            add_point_loads(setup, points, carriers, links, rows)
        measure_strains(setup, joints, carriers)
        finish_step(setup, points, carriers)
        remember_contacts(setup, rod.contacts, rod.memory, points)
        if setup.watched:
            observe(rod, log, times[step + 1], keep[step])
            for span in range(len(log.rubs)):
                strains[step, span] = log.gauges[PER_SPAN * span + PULL].strain
    return len(times) - 1
