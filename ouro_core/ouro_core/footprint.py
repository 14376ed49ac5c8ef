"""The frame `base_footprint`: level, on the floor under the centre of mass, x along the robot."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_common import rotations
from ouro_core.body_state import BodyState
from ouro_description.design import PUBLISHED, Design
from ouro_description.kinematics import body_centre

_INSTANT = 1e-4  # The centre's motion within the body is taken over these seconds.
_ON_ITS_SIDE = 0.2  # With less of the joints' axis level, the body shows no heading.


@dataclass(frozen=True)
class Footprint:
    """The frame's place and heading in `odom`, and its twist in its own axes."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    forward_speed: float = 0.0
    leftward_speed: float = 0.0
    turn_rate: float = 0.0


def footprint(body: BodyState, last_heading: float = 0.0, design: Design = PUBLISHED) -> Footprint:
    """Project a body onto the floor. Its heading is square to the joints' axis."""
    turn = rotations.matrix(body.orientation)
    rates = 0.0 if body.rates is None else body.rates
    centre, soon = body_centre([body.angles, body.angles + _INSTANT * rates], design)
    x, y, _ = body.position + turn @ centre
    (a, b, c), left = body.angular_velocity, turn[:, 1]
    spin = np.array([[0, -c, b], [c, 0, -a], [-b, a, 0]])
    along_x, along_y, _ = turn @ (body.velocity + spin @ centre + (soon - centre) / _INSTANT)
    heading, turn_rate = last_heading, 0.0
    if (level := math.hypot(*left[:2])) > _ON_ITS_SIDE:
        swing = turn @ spin[:, 1]
        heading = math.atan2(-left[0], left[1])
        turn_rate = (left[0] * swing[1] - left[1] * swing[0]) / level**2
    cos, sin = math.cos(heading), math.sin(heading)
    forward, leftward = cos * along_x + sin * along_y, cos * along_y - sin * along_x
    return Footprint(x, y, heading, forward, leftward, turn_rate)
