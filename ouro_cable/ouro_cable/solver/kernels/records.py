"""The solver keeps its state in these arrays of records.

A rod is a chain of links between joints. Each joint has a position; each link has a roll about
its chord, and a tension that holds its length. In a full solve a link is one segment of the
cable. In an adaptive solve it may be a stretch of segments that keeps its shape. Mass sits at
points: one at each joint, a few riding on each stretch, and some on each connector.
"""

from typing import Any, NamedTuple

import numpy as np

Record = Any
Records = Any

# A joint owns five unknowns: x, y and z, then the tension of the link before it, then the roll of
# the link after it. A tension thus comes after both its joints, and no pivoting is needed.
STRIDE = 5
TENSION = 8  # This and ROLL count rows from a link's first joint.
ROLL = 4
BAND = 13

# These are the kinds of collider.
PLANE = 0
BOX = 1
CYLINDER = 2
CAPSULE = 3
HULL = 4
FIELD = 5

# The log has four gauges for each span, and then two for each holder: its force and its moment.
PULL = 0
BEND = 1
TWIST = 2
TWIST_RATE = 3
PER_SPAN = 4
PER_HOLDER = 2

_VEC = ("f8", 3)
_QUAT = ("f8", 4)
_POSE = ("f8", 7)
_MAT = ("f8", 9)


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


SETUP = _record(
    radius="f8",
    rigidity="f8",
    torsion="f8",
    damping="f8",  # This is the ratio of viscous to elastic stiffness, in seconds.
    stretch_damping="f8",
    force_scale="f8",  # Tolerances scale with this typical force.
    mass="f8",  # It includes the connectors, and the water that the cable carries along.
    gravity=_VEC,
    water_density="f8",
    surface="f8",
    added_mass="f8",
    normal_drag="f8",
    tangential_drag="f8",
    has_stretches="?",  # Its links may be more than one segment.
    trend_tolerance="f8",  # In a strict step, tension may stray by this share of its peak.
    # The caller sets these for the next steps.
    inertial="?",
    frictional="?",
    viscosity="f8",  # It pulls each unit of mass toward the step's start, in 1/s².
    turn_damping="f8",  # Without inertia, links resist turning by this multiple of their tension.
    rough_iterations="i8",  # If this is not zero, the step ends after so many iterations.
    watched="?",  # Each step goes into the log.
    strict="?",  # A step that is too long for an impact is refused.
    # These describe the present step.
    duration="f8",
    last_duration="f8",  # It is zero when there is no history to build on.
    rate="f8",  # This is ∂v/∂x, in 1/s.
    margin="f8",  # The rod may move this far before contacts are sought again.
    imposed="i8",  # The first contacts are the caller's: planes that stand for other cables.
    contacts="i8",
    remembered="i8",
)

# A site is a place on a link or a connector. `joint` is -1 unless it is exactly at one.
SITE = _record(joint="i8", carrier="i8", local=_VEC)

POINT = _record(
    site=SITE,
    node="i8",  # This is its index in the whole cable.
    mass="f8",
    length="f8",
    volume="f8",
    area="f8",  # The flow meets this area.
    radius="f8",  # It is negative for a point that touches nothing.
    held="?",
    x=_VEC,
    start=_VEC,
    velocity=_VEC,
    old_velocity=_VEC,
    mean_velocity=_VEC,  # The mean is over the last step.
    base=_VEC,  # The step ends with v = rate (x − base).
    base_velocity=_VEC,  # It ends with a = rate (v − base_velocity).
    load_gradient=_VEC,  # It sums inertia, weight and water.
    bias=_VEC,  # This constant is added to that sum.
    tangent=_VEC,
    flow=_VEC,
    clearance="f8",
    pressure="f8",  # It sums the normal contact forces.
    importance="f8",  # It runs from 0 to 1 on an adaptive cable.
)

JOINT = _record(
    point="i8",
    bend_length="f8",  # So much cable bends at this joint.
    twist_length="f8",
    before=_QUAT,  # This and `after` orient the two segments that meet here, each in its link.
    after=_QUAT,
    frame=_QUAT,  # Assembly keeps here the segment before, and the turn to the one after.
    relative=_QUAT,
    rest=_VEC,
    strain=_VEC,
    start_strain=_VEC,
    shared_strain=_VEC,  # So much strain has been shared out among the nodes.
)

# Links come first, then connectors, which turn freely about a joint and have a chord of one.
CARRIER = _record(
    joint="i8",
    origin=_VEC,
    rotation=_QUAT,
    chord="f8",
    tangent=_VEC,
    tension="f8",
    start_origin=_VEC,
    start_rotation=_QUAT,
    start_chord="f8",
    start_tangent=_VEC,
    start_tension="f8",
    damped_tension="f8",
    rest_chord="f8",
    compliance="f8",
    bulge="f8",  # A stretch strays from its chord by this share of it.
    twist_drag="f8",
    roll_inertia="f8",
    roll="f8",  # It counts from the step's start.
    roll_rate="f8",
    # Assembly sums these derivatives of the energy by the carrier's rotation.
    torque=_VEC,
    stiffness=_MAT,
    coupling=_MAT,
)

HOLD = _record(
    joint="i8",
    frame="i8",
    local=_VEC,
    engaged="?",
    leads="?",  # It is the first joint of its holder.
    holds_roll="?",  # The link after the joint may not roll.
    side=_VEC,  # That link's y axis points this way in the frame.
    rail=_VEC,  # It is zero without a rail.
    travel=("f8", 2),
    spring=_MAT,  # A rail has this stiffness, and is `strained` so far.
    strained=_VEC,
    force=_VEC,  # The cable puts this on the holder.
    torque=_VEC,
)

CONTACT = _record(
    site=SITE,
    key="i8",  # It rises along the list, and names the same contact in the next step.
    collider="i8",
    point="i8",
    between="?",  # It lies between that point and the next.
    friction="f8",
    normal=_VEC,
    offset="f8",  # The gap is normal · x − offset.
    carried=_VEC,  # The site would end the step here if it stuck.
    # Between nodes, a link rocks on a collider whose radius along it is this. `slope` is its tilt
    # out of the plane when that was fitted.
    rocking_radius="f8",
    slope="f8",
    wraps="?",  # The link is part of a wrap, and not alone on an edge or a wire.
    is_new="?",
    start_load="f8",
    start_traction=_VEC,
    stiffness="f8",
    shear_stiffness="f8",
    load="f8",  # This and `traction` are the best estimates of the normal and friction forces.
    traction=_VEC,
    # The last linearisation gave friction as linearised − jacobian (position − x).
    touching="?",
    x=_VEC,
    linearised=_VEC,
    jacobian=_MAT,
)

MEMORY = _record(key="i8", load="f8", traction=_VEC)

# A node of an adaptive cable includes the segment after it.
NODE = _record(
    is_joint="?",
    # These are within its link, in units of the link's chord.
    local=_VEC,
    local_rotation=_QUAT,
    local_length="f8",
    # These are in the world, as of the last `unfold`.
    x=_VEC,
    rotation=_QUAT,
    length="f8",
    kink="f8",
    excess=_VEC,  # Its moment stands for this strain.
    rest_bend=_VEC,  # It bears no moment at this bend.
    arc_length="f8",
    rest_length="f8",
    bend_length="f8",
    twist_length="f8",
)

# A row holds one unknown's column of the lower band, and the gradient, which the solve turns into a
# step. If a hold prescribes the step, the solve turns `prescribed` into the load on the holder.
ROW = _record(value="f8", band=("f8", BAND), prescribed="f8", is_prescribed="f8")
ROW_NUMBERS = ROW.itemsize // 8

COLLIDER = _record(
    kind="i8",
    frame="i8",
    local=_POSE,
    size=_VEC,  # It holds half extents, or (radius, radius, half height).
    centre=_VEC,  # A box with this centre and the half extents `bounds` holds it.
    bounds=_VEC,
    first="i8",  # Its faces, or the samples of its distance field, start here.
    end_face="i8",
    corner=_VEC,  # The field's first sample is here.
    cell="f8",  # Samples are this far apart.
    counts=("i8", 3),  # So many lie along each axis.
    friction="f8",
    start=_POSE,
    end=_POSE,
)

FACE = _record(a=_VEC, b=_VEC, c=_VEC, normal=_VEC)

SAMPLE = _record(distance="f4", normal=("f4", 3))

LAYER = _record(z="f8", velocity=_VEC)

# A gauge holds one reading, such as a span's tension, with its history.
GAUGE = _record(
    value="f8",
    last="f8",
    earlier="f8",
    strain="f8",  # A span's gauge of tension keeps its greatest stretch here.
    noise="f8",  # A smaller change does not matter.
    greatest="f8",
    steps="i8",
    reach="f8",  # A spike of one step might have gone this high, had it been resolved.
    slot="i8",  # This slot of the log has the rod at that extreme.
    age="i8",  # It counts the steps since then.
    before="f8",  # This and `after` are the readings two steps from the extreme.
    after="f8",
)

# A rub is the contact of one span with one collider.
RUB = _record(
    seconds="f8",
    slid="f8",
    hardest="f8",  # This is the greatest sum of normal forces, with its time and main node.
    time="f8",
    node="i8",
    # These are summed within the present step.
    load="f8",
    slip="f8",
    top_load="f8",
    top_node="i8",
)

LOG_STATE = _record(time="f8", next_slot="i8")
SLOT = _record(time="f8", twist="f8", users="i8")
HOLD_LOAD = _record(force=_VEC, torque=_VEC, engaged="?")
NODE_STATE = _record(
    x=_VEC,
    tension="f4",  # It is that of the segment after the node.
    curvature="f4",
    twist_rate="f4",
    pressure="f4",
    importance="f4",
    is_active="?",
)


class Rod(NamedTuple):
    setup: Records  # It has one record.
    points: Records  # The cable's come first, and then the connectors'.
    joints: Records
    carriers: Records
    holds: Records
    rows: Records
    contacts: Records
    memory: Records
    nodes: Records  # It is empty unless the cable is adaptive.


class Environment(NamedTuple):
    colliders: Records
    faces: Records
    samples: Records  # They make up the distance fields, with z running fastest.
    current: Records  # Its layers run from the bottom up.


class Log(NamedTuple):
    """It records what a rod did. The first slots hold its extremes, and the rest hold frames."""

    state: Records  # It has one record.
    span_of: Any  # It gives the span of the segment after each node, or -1 within an anchor.
    gauges: Records
    rubs: Records  # (spans, colliders)
    slots: Records
    # These have a row for each slot.
    nodes: Records  # The cable's come first, and then the connectors' points.
    loads: Records
    turns: Any  # These are the connectors' quaternions.
    readings: Any  # These are the gauges' values.
