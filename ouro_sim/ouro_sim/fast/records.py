"""What the fast engine knows of a design, a robot and its ground, laid out for its kernels.

Points are complex numbers, x + iz. A link's heading is exp(i · its pitch), about the joint axis.
"""

from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array
from ouro_core.ground import Ground
from ouro_description.body import IMUS, JOINT_COUNT, LINK_COUNT, LINKS, PITCH
from ouro_description.design import Design
from ouro_description.inertia import inertia_tensor

MAX_CONTACTS = 24  # A strap that lies flat has ten. Any more than this are ignored for that tick.
MAX_SEGMENTS = 130
SHAPE_COUNT = sum(part.collides for link in LINKS for part in link.parts)
SPEEDS = LINK_COUNT + 2
_DEEPEST = 0.015  # A point that is farther behind a face belongs to another one.

REAL, POINT = np.float32, np.complex64

# With masses m, and first moments w about each rear joint that count the links beyond as if they
# sat on the front joint, a link's `share` is w / Σm, and its inertia is about that joint too.
BUILD = np.dtype(
    [
        ("mass", REAL),
        ("share", POINT, LINK_COUNT),
        ("inertia", REAL, LINK_COUNT),
        ("backlash", REAL, JOINT_COUNT),
        ("damping", REAL),
        ("dry_friction", REAL, JOINT_COUNT),
        ("cable_stiffness", REAL, JOINT_COUNT),
        ("cable_preload", REAL, JOINT_COUNT),
        ("steering", REAL, 3),  # These are the stiffness, damping and limit of `_steer`.
        ("gravity", POINT),
        ("friction", REAL),
        ("patch_loss", REAL),
        ("patch_spacing", REAL),
        ("patch_shift", REAL),
    ]
)
MOTION = np.dtype(
    [
        ("tail", POINT),
        ("tail_rest", POINT),  # This is what rounding has left out of `tail`.
        ("tail_velocity", POINT),
        ("pitch", REAL),  # This is the tail link's.
        ("angle", REAL, JOINT_COUNT),
        ("spin", REAL, LINK_COUNT),
        ("shaft", REAL, JOINT_COUNT),  # A servo's shaft is on the other side of the backlash.
        ("shaft_speed", REAL, JOINT_COUNT),
        ("steering_error", REAL, len(IMUS)),
        ("steering_rate", REAL, len(IMUS)),
        ("steering_impulse", REAL, len(IMUS)),
        # The solver starts from the last tick's impulses.
        ("push", REAL, JOINT_COUNT),
        ("drag", REAL, JOINT_COUNT),
        ("old_feature", REAL, MAX_CONTACTS),
        ("old_impulse", POINT, MAX_CONTACTS),
    ]
)
BODY = np.dtype([("build", BUILD), ("motion", MOTION)])

# A wedge is tan(half the turn) at an end of a segment, and positive where the ground is convex.
SEGMENT: Any = np.dtype(
    [
        ("start", POINT),
        ("along", POINT),
        ("length", REAL),
        ("end_x", REAL),
        ("start_wedge", REAL),
        ("end_wedge", REAL),
        ("thickness", REAL),
        ("friction", REAL),  # It is negative for the build's own.
        ("edge_friction", REAL),  # An edge at its start has that of the flatter face.
        ("number", REAL),
    ]
)
# A contact's own axes are its normal, as the real one, and its tangent.
CONTACT = np.dtype(
    [
        ("feature", REAL),  # It names the contact from tick to tick, and is 0 in an empty slot.
        ("link", REAL),
        ("other", REAL),  # It is the link that is touched, or -1 for the ground.
        ("at", POINT),
        ("normal", POINT),
        ("gap", POINT),
        ("friction", REAL),
        ("row", POINT, SPEEDS),
        ("impulse", POINT),
        ("target", POINT),
        ("give", POINT),
        ("diagonal", POINT),
        ("coupling", REAL),
        ("inverse_determinant", REAL),
        ("edge_weights", POINT),
    ]
)
JOINT = np.dtype(
    [("row", REAL, LINK_COUNT)]
    + [(name, REAL) for name in ("side", "target", "give", "weight", "old_speed")]
    + [(name, REAL) for name in ("stop", "stop_side", "stop_target", "stop_give", "stop_weight")]
)
# This is all that a group of robots needs while it is stepped. Places are from the centre of mass.
SPACE: Any = np.dtype(
    [
        ("build", BUILD),
        ("motion", MOTION),
        ("live", REAL),
        ("latched", REAL),
        ("torque", REAL, JOINT_COUNT),
        ("centre", POINT),
        ("velocity", POINT),
        ("heading", POINT, LINK_COUNT),
        ("arm", POINT, LINK_COUNT),  # This is `share`, turned with its link.
        ("knuckle", POINT, LINK_COUNT + 1),
        ("shape", POINT, SHAPE_COUNT),
        ("factor", (REAL, LINK_COUNT), LINK_COUNT),
        ("force", REAL, LINK_COUNT),
        ("speed", REAL, SPEEDS),
        ("joint", JOINT, JOINT_COUNT),
        ("sensed", REAL, 8),
        ("peak", REAL, JOINT_COUNT),
        ("count", REAL),
        ("contact", CONTACT, MAX_CONTACTS),
        ("segment", SEGMENT, MAX_SEGMENTS),
    ]
)

# A shape is a box with rounded corners, so a box has no radius and a tread no size.
_SHAPE = np.dtype(
    [("link", int), ("centre", POINT), ("half", POINT), ("radius", REAL), ("reach", REAL)],
    align=True,
)


class Outline(NamedTuple):
    """A design as it is seen from the side.

    Attributes:
        masses: Of the links.
        moments: Each link's first moment about its rear joint.
        inertias: Each link's inertia about its rear joint.
        shapes: All that collides, from the tail to the head.
        pairs: A row for each two links that may touch: both links, the square of the distance in
            µm at which their middles are too far apart, and where their `shape_pairs` end.
        shape_pairs: A row for each two shapes that may touch, with any tread first.
    """

    masses: Array
    moments: NDArray[np.complex128]
    inertias: Array
    shapes: NDArray[Any]
    pairs: NDArray[np.int64]
    shape_pairs: NDArray[np.int64]


@cache
def outline(design: Design) -> Outline:
    masses, centres = design.link_masses, design.link_centres @ (1, 0, 1j)
    inertias = [inertia_tensor(link)[1, 1] for link in design.links] + masses * abs(centres) ** 2
    rows = []
    for index, link in enumerate(design.links):
        for part in (part for part in link.parts if part.collides):
            (x, _, z), (half_x, _, half_z) = part.centre, part.half_size
            half, radius = (complex(half_x, half_z), 0.0) if part.shape == "box" else (0j, half_x)
            rows.append((index, complex(x, z), half, radius, abs(half) + radius))
    shapes = np.array(rows, _SHAPE)
    own = [np.flatnonzero(shapes["link"] == link) for link in range(LINK_COUNT)]
    offset = shapes["centre"] - PITCH / 2
    farthest = abs(abs(offset.real) + 1j * abs(offset.imag) + shapes["half"]) + shapes["radius"]
    pairs, shape_pairs = [], []
    for a, b in combinations(range(LINK_COUNT), 2):
        if 1 < b - a < LINK_COUNT - 1:  # Neighbours do not collide, nor do head and tail.
            each = product(own[a], own[b])
            shape_pairs += [(s, t) if shapes["radius"][s] else (t, s) for s, t in each]
            apart = 1e6 * float(farthest[own[a]].max() + farthest[own[b]].max())
            pairs.append((a, b, round(apart**2), len(shape_pairs)))
    moments = masses * centres
    return Outline(masses, moments, inertias, shapes, np.array(pairs), np.array(shape_pairs))


def segments(ground: Ground) -> NDArray[Any]:
    """Return the ground's straight pieces, in the order of x."""
    points = ground.points @ (1, 1j)
    kept = np.diff(points) != 0
    starts, spans = points[:-1][kept], np.diff(points)[kept]
    turns = np.angle(spans[:-1] / spans[1:])
    wedges = np.pad(np.tan(np.clip(turns, -3, 3) / 2), 1)
    # Behind a riser, the other side of a thin sill may be near.
    lengths = np.pad(abs(spans), 1, mode="edge")
    top = np.where(spans.imag > 0, lengths[2:], lengths[:-2])
    table = np.zeros(len(spans), SEGMENT)
    table["start"], table["along"], table["length"] = starts, spans / abs(spans), abs(spans)
    table["end_x"], table["number"] = (starts + spans).real, np.arange(len(spans))
    table["start_wedge"], table["end_wedge"] = wedges[:-1], wedges[1:]
    table["thickness"] = np.where(spans.real == 0, np.minimum(top / 2, _DEEPEST), _DEEPEST)
    table["friction"] = np.nan_to_num(ground.friction[kept], nan=-1.0)
    table["edge_friction"] = table["friction"][np.arange(len(spans)) - (spans.imag < 0)]
    return table
