"""What a robot node knows of its robot, and tells every other node."""

import enum
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from ouro_common.errors import OuroError
from ouro_core.options import MAX_GAIN
from ouro_core.profile import BuildRanges, RobotProfile
from ouro_description.design import Design

FORMAT_VERSION = 1
FIRST_GAIN = 0.4  # This is gentle, for a robot that may not be what a policy was trained on.


class RobotKind(enum.StrEnum):
    REAL = "real"
    EMULATED = "emulated"
    SIMULATED = "simulated"


@dataclass(frozen=True)
class RobotInfo:
    """One robot's identity and settings. The defaults suit a real robot that is not yet known.

    Attributes:
        robot_id: The id in its firmware, or None for a simulated robot.
        gain: The gain for its policies, unless a command gives another.
        calibration: The values of the calibration in force, or None if there is none.
    """

    kind: RobotKind = RobotKind.REAL
    robot_id: int | None = None
    gain: float = FIRST_GAIN
    profile: RobotProfile = field(default_factory=RobotProfile)
    calibration: dict[str, Any] | None = None

    @classmethod
    def simulated(cls, profile: RobotProfile) -> Self:
        return cls(RobotKind.SIMULATED, gain=1.0, profile=profile)

    @cached_property
    def ranges(self) -> BuildRanges:
        return self.profile.ranges()

    @property
    def design(self) -> Design:
        return self.ranges.design

    def to_json(self) -> str:
        return json.dumps(
            {
                "version": FORMAT_VERSION,
                "kind": self.kind,
                "robot_id": self.robot_id,
                "gain": self.gain,
                "profile": self.profile.model_dump(exclude_none=True),
                "calibration": self.calibration,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read what `to_json` wrote. Raise OuroError for anything else."""
        try:
            content = json.loads(text)
            version, robot_id, gain = content["version"], content["robot_id"], content["gain"]
            if version != FORMAT_VERSION:
                raise OuroError(f"robot_info has version {version!r}. Upgrade Ouro to read it.")
            if not 0 <= gain <= MAX_GAIN or robot_id not in (None, *range(256)):
                raise ValueError("its gain or id is out of range")
            profile = RobotProfile.parse(content["profile"], "robot_info's profile")
            kind = RobotKind(content["kind"])
            return cls(kind, robot_id, float(gain), profile, content["calibration"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise OuroError(f"robot_info is not as a robot node writes it: {error}.") from error
