"""The ranges that builds are drawn from, and the profile that centres them on one real robot."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Self

from ouro_common.documents import check_version, read_json
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.schema import Settings, number
from ouro_core.backend import CONTROL_PERIOD
from ouro_description import body

Range = tuple[float, float]

FORMAT_VERSION = 1
MAX_LATENCY_STEPS = 20
_MAX_LATENCY = (MAX_LATENCY_STEPS - 1) * CONTROL_PERIOD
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


class RobotProfile(Settings):
    """What was measured on one robot. Whatever is None keeps its published range.

    The bounds are wide. They catch slips, such as grams given for kilograms.
    """

    latency_s: Annotated[float, number(0, _MAX_LATENCY, "seconds")] | None = None
    slew_rad_s: Annotated[float, number(0.5, 30, "rad/s")] | None = None
    magnet_n: Annotated[float, number(0.2, 10, "newtons")] | None = None
    # Of a plain link such as s1, with its servo.
    link_mass_kg: Annotated[float, number(0.015, 0.08, "kilograms")] | None = None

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

    def file_text(self) -> str:
        return json.dumps({"version": FORMAT_VERSION, **self.model_dump()}, indent=2) + "\n"

    def save(self, path: Path) -> None:
        write_file(path, self.file_text())

    @classmethod
    def load(cls, path: Path) -> Self:
        content = read_json(path, PROFILE_FILE.name)
        check_version(content.pop("version", None), FORMAT_VERSION, path, PROFILE_FILE.name)
        return cls.parse(content, source=path)


# A training run's file has these keys too, but not in its outermost object.
PROFILE_FILE = FileKind(
    "robot profile", (".json",), rf'\A\s*\{{[^{{]*"({"|".join(RobotProfile.model_fields)})"'
)


def ranges_for(profile: str | Path | None) -> BuildRanges:
    """The ranges for a profile's file, or the published ones without a file."""
    return RobotProfile.load(Path(profile)).ranges() if profile else BuildRanges()


def _around(centre: float, share: float) -> Range:
    return centre * (1 - share), centre * (1 + share)
