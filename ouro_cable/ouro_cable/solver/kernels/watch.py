"""Watch every step for a new extreme, for rubbing, and for being too long for an impact."""

from ouro_cable.solver.kernels.algebra import ZERO, across, cross, norm, vec
from ouro_cable.solver.kernels.capture import capture, curvature_at, twist_rate_at
from ouro_cable.solver.kernels.jit import entry, inline, kernel
from ouro_cable.solver.kernels.records import (
    BEND,
    PER_HOLDER,
    PER_SPAN,
    PULL,
    TWIST,
    TWIST_RATE,
    Log,
    Record,
    Records,
    Rod,
)
from ouro_cable.solver.kernels.sites import locate

NEW_EXTREME = 1.001  # A reading must pass its greatest value so far by this factor.
_RELEVANT = 0.3  # A tension under this share of its peak may stray by any amount.
_CREEP_M_S = 1e-3  # Slower slip is a contact's own give, and no rubbing.


@kernel
def _measure_spans(rod: Rod, log: Log) -> None:
    gauges, joints = log.gauges, rod.joints
    for gauge in gauges:
        gauge.value = gauge.strain = 0.0
    far_bend, far_twist = 0.0, 0.0
    for j in range(len(joints) - 1):
        link, near_bend, near_twist = rod.carriers[j], far_bend, far_twist
        far_bend, far_twist = curvature_at(rod, j + 1), twist_rate_at(rod, j + 1)
        first = PER_SPAN * log.span_of[rod.points[joints[j].point].node]
        if first >= 0:
            pull, bend = gauges[first + PULL], gauges[first + BEND]
            pull.value = max(pull.value, link.tension)
            pull.strain = max(pull.strain, link.chord / link.rest_chord - 1.0)
            bend.value = max(bend.value, near_bend, far_bend)
            gauges[first + TWIST].value += 0.5 * (near_twist + far_twist) * link.rest_chord
            rate = gauges[first + TWIST_RATE]
            rate.value = max(rate.value, abs(near_twist), abs(far_twist))


@kernel
def _measure_holders(rod: Rod, log: Log) -> None:
    index = PER_SPAN * len(log.rubs) - PER_HOLDER
    origin = force = moment = ZERO
    for hold in rod.holds:
        x = vec(rod.points[rod.joints[hold.joint].point].x)
        if hold.leads:
            index, origin, force, moment = index + PER_HOLDER, x, ZERO, ZERO
        if hold.engaged:
            force = force + vec(hold.force)
            moment = moment + cross(x - origin, vec(hold.force)) + vec(hold.torque)
            log.gauges[index].value, log.gauges[index + 1].value = norm(force), norm(moment)


@kernel
def is_too_long(rod: Rod, log: Log) -> bool:
    """Say whether the step that was just solved passed over a sudden change of tension.

    |T − Tₙ − ω (Tₙ − Tₙ₋₁)| > tolerance (peak + typical force),  ω = h / last h
    """
    setup = rod.setup[0]
    _measure_spans(rod, log)
    for span in range(len(log.rubs)):
        pull = log.gauges[PER_SPAN * span + PULL]
        ahead = setup.duration / setup.last_duration if setup.last_duration > 0.0 else 0.0
        trend = max(pull.last + ahead * (pull.last - pull.earlier), 0.0)
        scale = max(pull.value, pull.greatest) + setup.force_scale
        strays = abs(pull.value - trend) > setup.trend_tolerance * scale
        # Damping lags a step behind, which matters once tension changes within the damping time.
        change = abs(pull.value - pull.last) / scale
        strays |= change > max(setup.trend_tolerance, setup.duration / (2.0 * setup.damping))
        if strays and max(pull.value, pull.last) > _RELEVANT * scale:
            return True
    return False


@inline
def _is_new_extreme(gauge: Record) -> bool:
    return abs(gauge.value) > NEW_EXTREME * gauge.greatest + gauge.noise


@kernel
def _reassign_slots(gauges: Records, slots: Records, is_later: bool) -> int:
    """Give every gauge that has a new extreme the same free slot. Return it, or -1."""
    free = -1
    for gauge in gauges:
        gauge.age += is_later
        if is_later and gauge.steps > 1 and gauge.last > max(gauge.earlier, gauge.value):
            spike = gauge.last - 0.5 * (gauge.earlier + gauge.value)
            gauge.reach = max(gauge.reach, gauge.last + spike)
        gauge.steps += is_later
        if gauge.age == 2 and is_later:
            gauge.after = gauge.value
        if _is_new_extreme(gauge):
            if free < 0:
                free = 0
                while slots[free].users > 0:
                    free += 1
            slots[gauge.slot].users -= 1
            slots[free].users += 1
            gauge.slot, gauge.age, gauge.greatest = free, 0, abs(gauge.value)
            gauge.before, gauge.after = gauge.earlier, gauge.value
        gauge.earlier, gauge.last = gauge.last if is_later else gauge.earlier, gauge.value
    return free


@kernel
def _add_rubbing(rod: Rod, log: Log, time: float, elapsed: float) -> None:
    """Sum each span's contacts with each collider, and then add those sums to the totals."""
    setup = rod.setup[0]
    for totalling in (False, True):
        for index in range(setup.imposed, setup.contacts):
            contact = rod.contacts[index]
            node = rod.points[contact.point].node
            if contact.load == 0.0 or log.span_of[node] < 0:
                continue
            rub = log.rubs[log.span_of[node], contact.collider]
            if not totalling:
                x = locate(rod.carriers[contact.site.carrier], vec(contact.site.local))
                slip = norm(across(x - vec(contact.carried), vec(contact.normal)))
                rub.load, rub.slip = rub.load + contact.load, max(rub.slip, slip)
                if contact.load > rub.top_load:
                    rub.top_load, rub.top_node = contact.load, node
            elif rub.load > 0.0:
                rub.seconds += elapsed
                if setup.inertial and rub.slip > _CREEP_M_S * elapsed > 0.0:
                    rub.slid += rub.slip
                if rub.load > rub.hardest:
                    rub.hardest, rub.time, rub.node = rub.load, time, rub.top_node
                rub.load = rub.slip = rub.top_load = 0.0


@entry
def observe(rod: Rod, log: Log, time: float, keep: bool) -> None:
    """Read the gauges. Capture the rod if one has a new extreme, and as a frame if `keep`."""
    state = log.state[0]
    _measure_spans(rod, log)
    _measure_holders(rod, log)
    elapsed, state.time = max(time - state.time, 0.0), time
    _add_rubbing(rod, log, time, elapsed)
    slot = _reassign_slots(log.gauges, log.slots, elapsed > 0.0)
    if slot >= 0:
        capture(rod, log, slot)
    if keep:
        capture(rod, log, state.next_slot)
        state.next_slot += 1
