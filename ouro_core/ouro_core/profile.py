"""The ranges that builds are drawn from, and the profile that centres them on one real robot."""

import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ouro_core.backend import CONTROL_PERIOD
from ouro_core.errors import OuroError, unknown
from ouro_core.files import check_version, read_json_object, write_atomically
from ouro_description import body

Range = tuple[float, float]

FORMAT_VERSION = 1
MAX_LATENCY_STEPS = 20
PLAIN_LINK_MASS = body.LINKS[1].mass


@dataclass(frozen=True)
class BuildRanges:
    """Uniform ranges, in SI units or as factors on the nominal; the defaults are the published."""

    stiffness: Range = (0.6, 1.6)  # factor, per joint
    stall: Range = (0.7, 1.25)  # factor, per joint
    backlash: Range = (math.radians(0.5), math.radians(4))  # per joint
    offset: Range = (math.radians(-4), math.radians(4))  # per joint
    mass: Range = (0.85, 1.15)  # factor, per link
    deadband: Range = (math.radians(0.3), math.radians(1.5))
    slew: Range = (5.0, 10.0)
    latency_steps: tuple[int, int] = (1, 3)  # control steps, both ends included
    friction: Range = (0.5, 1.1)
    magnet: Range = (1.2, 2.0)
    capture: Range = (0.007, 0.012)
    tilt_along: Range = (math.radians(-2), math.radians(2))
    tilt_across: Range = (math.radians(-2), math.radians(2))


# What a measurement can be at all; beyond this it is a slip, most often of units.
_PLAUSIBLE = {
    "latency_s": (0.0, (MAX_LATENCY_STEPS - 1) * CONTROL_PERIOD, "seconds"),
    "slew_rad_s": (0.5, 30.0, "rad/s"),
    "magnet_n": (0.2, 10.0, "newtons"),
    "link_mass_kg": (0.015, 0.08, "kilograms"),
}


@dataclass(frozen=True)
class RobotProfile:
    """What was measured on one robot. Whatever is None keeps its published range."""

    latency_s: float | None = None
    slew_rad_s: float | None = None
    magnet_n: float | None = None
    link_mass_kg: float | None = None  # a plain link such as s1, with its servo

    def __post_init__(self) -> None:
        for key, value in asdict(self).items():
            low, high, unit = _PLAUSIBLE[key]
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if value is not None and not (is_number and low <= value <= high):
                raise OuroError(
                    f"{key} is {value!r}. Give a number from {low:g} to {high:g}, in {unit}."
                )

    def ranges(self) -> BuildRanges:
        """Centred on the measurements, and about as wide as they are uncertain."""
        ranges = BuildRanges()
        if self.latency_s is not None:
            steps = round(self.latency_s / CONTROL_PERIOD)
            margin = 1 if steps > 1 else 0
            ranges = replace(ranges, latency_steps=(steps - margin, steps + margin))
        if self.slew_rad_s is not None:
            ranges = replace(ranges, slew=_around(self.slew_rad_s, 0.15))
        if self.magnet_n is not None:
            ranges = replace(ranges, magnet=_around(self.magnet_n, 0.15))
        if self.link_mass_kg is not None:
            ranges = replace(ranges, mass=_around(self.link_mass_kg / PLAIN_LINK_MASS, 0.08))
        return ranges

    def save(self, path: Path) -> None:
        content = {"version": FORMAT_VERSION, **asdict(self)}
        write_atomically(path, json.dumps(content, indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> "RobotProfile":
        content = read_json_object(path, "robot profile")
        check_version(content.pop("version", None), FORMAT_VERSION, path, "robot profile")
        try:
            for key in content.keys() - _PLAUSIBLE.keys():
                raise unknown("key", key, _PLAUSIBLE)
            return cls(**content)
        except OuroError as error:
            raise OuroError(f"in the robot profile {path}: {error}") from error


def ranges_for(profile: str | Path | None) -> BuildRanges:
    """The ranges for a profile's file, or the published ones without a file."""
    return RobotProfile.load(Path(profile)).ranges() if profile else BuildRanges()


def _around(centre: float, share: float) -> Range:
    return centre * (1 - share), centre * (1 + share)
