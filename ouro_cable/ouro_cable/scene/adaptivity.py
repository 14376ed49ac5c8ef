"""The settings of an adaptive cable."""

from dataclasses import dataclass, fields
from typing import Any

from ouro_cable.fields import Fields


@dataclass(frozen=True)
class Adaptivity:
    active_joint_budget_percent: float = 10.0
    uniform_subdivisions: int = 50
    max_active_joints: int = 400
    max_motion_samples: int = 4
    first_boundary_joints: int = 2
    last_boundary_joints: int = 2
    linear_acceleration_coefficient: float = 1.0
    linear_velocity_coefficient: float = 10.0
    angular_acceleration_coefficient: float = 1.0
    angular_velocity_coefficient: float = 10.0
    # Thresholds, each per metre of cable.
    min_linear_acceleration: float = 1.0  # 1/s²
    min_linear_velocity: float = 0.1  # 1/s
    min_angular_acceleration_deg: float = 10.0  # °/(m·s²)
    min_angular_velocity_deg: float = 1.0  # °/(m·s)


def read_adaptivity(settings: Any, key: str) -> Adaptivity | None:
    if settings is False:
        return None
    written = Fields(
        {} if settings is True else settings, key, [f.name for f in fields(Adaptivity)]
    )
    values: dict[str, Any] = {}
    for name, default in vars(Adaptivity()).items():
        if isinstance(default, int):
            values[name] = written.count(name, default, low=int(name == "max_motion_samples"))
        else:
            high = 100 if name.endswith("percent") else 1e12
            values[name] = written.number(name, default, low=0, high=high)
    return Adaptivity(**values)
