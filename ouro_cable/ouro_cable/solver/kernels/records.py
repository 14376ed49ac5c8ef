"""The solver's state, as arrays of records.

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
STRIDE, TENSION, ROLL = 5, 8, 4
BAND = 13

PLANE, BOX, CYLINDER, CAPSULE, HULL, FIELD = range(6)

# The log has four gauges for each span, and then two for each holder: its force and its moment.
PULL, BEND, TWIST, TWIST_RATE = range(4)
PER_SPAN, PER_HOLDER = 4, 2

_VEC, _QUAT, _POSE, _MAT = ("f8", 3), ("f8", 4), ("f8", 7), ("f8", 9)


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


SETUP = _record(
    radius="f8",
    rigidity="f8",
    torsion="f8",
    damping="f8",  # Seconds: the ratio of viscous to elastic stiffness.
    stretch_damping="f8",
    force_scale="f8",  # A force typical of this cable, for tolerances.
    gravity=_VEC,
    water_density="f8",
    surface="f8",
    added_mass="f8",
    normal_drag="f8",
    tangential_drag="f8",
    # What the caller asks of the next steps.
    inertial="?",
    frictional="?",
    viscosity="f8",  # 1/s²: a pull toward the step's start, per unit mass.
    reluctance="f8",  # Without inertia: how links resist turning, as a multiple of their tension.
    rough_iterations="i8",  # If not zero, whatever so many iterations reach is good enough.
    watched="?",  # Whether each step goes into the log.
    strict="?",  # Whether to refuse a step that is too long for an impact.
    # The step in hand.
    duration="f8",
    last_duration="f8",  # Zero when there is no history to build on.
    rate="f8",  # How velocity changes with position, 1/s.
    margin="f8",  # How far the rod may move before contacts must be sought again.
    imposed="i8",  # The first contacts are the caller's: planes that stand for other cables.
    contacts="i8",
    remembered="i8",
)

# A place on a link or a connector. `joint` is -1 unless it is exactly at one.
SITE = _record(joint="i8", carrier="i8", local=_VEC)

POINT = _record(
    site=SITE,
    node="i8",  # Its index in the whole cable.
    mass="f8",
    length="f8",
    volume="f8",
    area="f8",  # Frontal.
    radius="f8",  # For contact; negative for a point that touches nothing.
    held="?",
    x=_VEC,
    start=_VEC,
    velocity=_VEC,
    old_velocity=_VEC,
    mean_velocity=_VEC,  # Over the last step.
    base=_VEC,  # Velocity at the step's end is rate · (x − base),
    base_velocity=_VEC,  # and acceleration is rate · (velocity − base_velocity).
    burden=_VEC,  # Inertia, weight and water together, as a gradient.
    bias=_VEC,  # A constant that is added to that.
    tangent=_VEC,
    flow=_VEC,
    clearance="f8",
    pressure="f8",  # The sum of normal contact forces.
    importance="f8",  # Of an adaptive cable, from 0 to 1.
)

JOINT = _record(
    point="i8",
    bend_length="f8",  # How much cable bends here, and how much twists.
    twist_length="f8",
    before=_QUAT,  # The frames of the two segments that meet here, each within its link.
    after=_QUAT,
    rest=_VEC,
    strain=_VEC,
    start_strain=_VEC,
    shared_strain=_VEC,  # The strain when it was last shared out among the nodes.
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
    bulge="f8",  # How far a stretch strays from its chord, as a share of it.
    twist_drag="f8",
    roll_inertia="f8",
    roll="f8",  # In this step.
    roll_rate="f8",
    # Derivatives of the energy by the carrier's rotation, summed during assembly.
    torque=_VEC,
    stiffness=_MAT,
    coupling=_MAT,
)

HOLD = _record(
    joint="i8",
    frame="i8",
    local=_VEC,
    engaged="?",
    leads="?",  # The first joint of its span.
    holds_roll="?",  # Of the link after the joint.
    side=_VEC,  # Where that link's y axis belongs, in the frame.
    rail=_VEC,  # Zero without one.
    travel=("f8", 2),
    spring=_MAT,  # Of a rail: its stiffness, and how far it is strained.
    strained=_VEC,
    force=_VEC,  # What the cable does to the holder.
    torque=_VEC,
)

CONTACT = _record(
    site=SITE,
    key="i8",  # Rises along the list, and names the same contact in the next step.
    collider="i8",
    point="i8",
    between="?",  # Whether it is between that point and the next, and not at it.
    friction="f8",
    normal=_VEC,
    offset="f8",  # The gap is normal · x − offset.
    carried=_VEC,  # Where the site would end the step if it stuck.
    # Between nodes, a link rocks on a collider whose radius along it is this. `slope` is its tilt
    # out of the plane when that was fitted.
    rocking_radius="f8",
    slope="f8",
    is_new="?",
    start_load="f8",
    start_grip=_VEC,
    stiffness="f8",
    load="f8",  # The best estimates of the normal and friction forces.
    grip=_VEC,
    # The last linearisation: at `x`, friction was `pull`, and fell by `give` per metre.
    touching="?",
    x=_VEC,
    pull=_VEC,
    give=_MAT,
)

MEMORY = _record(key="i8", load="f8", grip=_VEC)

# A node of an adaptive cable, with the segment after it.
NODE = _record(
    is_joint="?",
    # Within its link, and in units of the link's chord.
    local=_VEC,
    local_rotation=_QUAT,
    local_length="f8",
    # In the world, as of the last unfolding.
    x=_VEC,
    rotation=_QUAT,
    length="f8",
    kink="f8",
    excess=_VEC,  # The strain that its moment stands for.
    rest_bend=_VEC,  # Its strain when it bears no moment, without the twist.
    arc_length="f8",
    rest_length="f8",
    bend_length="f8",
    twist_length="f8",
)

# One unknown: its column of the lower band, and the gradient, which the solve turns into a step.
# A hold gives the step instead, and the solve then turns `given` into the load on the holder.
ROW = _record(value="f8", band=("f8", BAND), given="f8", is_given="f8")
ROW_NUMBERS = ROW.itemsize // 8

COLLIDER = _record(
    kind="i8",
    frame="i8",
    local=_POSE,
    size=_VEC,  # Half extents; or radius, radius, half height.
    centre=_VEC,  # Of a box that holds it,
    bounds=_VEC,  # and that box's half extents.
    first="i8",  # Its faces, or the samples of its distance field.
    end_face="i8",
    corner=_VEC,  # Where the field's first sample is,
    cell="f8",  # how far apart they are,
    counts=("i8", 3),  # and how many lie along each axis.
    friction="f8",
    start=_POSE,
    end=_POSE,
)

FACE = _record(a=_VEC, b=_VEC, c=_VEC, normal=_VEC)

SAMPLE = _record(distance="f4", normal=("f4", 3))

LAYER = _record(z="f8", velocity=_VEC)

# One reading, such as a span's tension, with its history.
GAUGE = _record(
    value="f8",
    last="f8",
    earlier="f8",
    strain="f8",  # With a span's tension: its greatest stretch.
    noise="f8",  # A change that is too small to matter.
    greatest="f8",
    slot="i8",  # Where the log has the rod at that extreme.
    age="i8",  # Steps since then.
    before="f8",  # The reading two steps before the extreme, and two steps after.
    after="f8",
)

# One span against one collider.
RUB = _record(
    seconds="f8",
    slid="f8",
    hardest="f8",  # The greatest sum of normal forces, with its time and its main node.
    time="f8",
    node="i8",
    # In the step in hand.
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
    tension="f4",  # Of the segment after it.
    curvature="f4",
    twist_rate="f4",
    pressure="f4",
    importance="f4",
    is_active="?",
)


class Rod(NamedTuple):
    setup: Records  # One record.
    points: Records  # Along the cable, then the connectors'.
    joints: Records
    carriers: Records
    holds: Records
    rows: Records
    contacts: Records
    memory: Records
    nodes: Records  # Empty unless some links are stretches.


class Environment(NamedTuple):
    colliders: Records
    faces: Records
    samples: Records  # Of distance fields; z runs fastest.
    current: Records  # Layers, from the bottom up.


class Log(NamedTuple):
    """What a rod did. The first slots hold it at its extremes, and the rest hold frames."""

    state: Records  # One record.
    span_of: Any  # For each node, the span of the segment after it; -1 within an anchor.
    gauges: Records
    rubs: Records  # (spans, colliders)
    slots: Records
    # These have a row for each slot.
    nodes: Records  # The cable's, then the connectors' points.
    loads: Records
    turns: Any  # The connectors' quaternions.
    readings: Any  # Of the gauges.
