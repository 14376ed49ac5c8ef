"""These are the settings of an adaptive cable."""

from typing import Annotated

from ouro_cable.settings import ON_OR_OFF, NonNegative
from ouro_common.schema import Schema, number

_Count = Annotated[int, number(0, 1e6, whole=True)]


class Adaptivity(Schema):
    active_joint_budget_percent: Annotated[float, number(0, 100)] = 10.0
    uniform_subdivisions: _Count = 50
    max_active_joints: _Count = 400
    max_motion_samples: Annotated[int, number(1, whole=True)] = 4
    first_boundary_joints: _Count = 2
    last_boundary_joints: _Count = 2
    linear_acceleration_coefficient: NonNegative = 1.0
    linear_velocity_coefficient: NonNegative = 10.0
    angular_acceleration_coefficient: NonNegative = 1.0
    angular_velocity_coefficient: NonNegative = 10.0
    # Each threshold is per metre of cable.
    min_linear_acceleration: NonNegative = 1.0  # 1/s²
    min_linear_velocity: NonNegative = 0.1  # 1/s
    min_angular_acceleration_deg: NonNegative = 10.0  # °/(m·s²)
    min_angular_velocity_deg: NonNegative = 1.0  # °/(m·s)


Adaptive = Annotated[Adaptivity | None, ON_OR_OFF]
