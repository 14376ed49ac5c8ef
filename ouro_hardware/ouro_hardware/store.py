"""What is stored of each robot: its calibration, profile, gain and heat, found by its id."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from ouro_common.documents import check_version, read_json
from ouro_common.files import config_folder, write_file
from ouro_common.schema import Schema, number
from ouro_core.options import MAX_GAIN, ROBOT_ID
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import FIRST_GAIN
from ouro_hardware.calibration import Calibration

GAIN_VERSION = 1
_GAIN_FILE = "stored gain"


class _StoredGain(Schema):
    gain: Annotated[float, number(0, MAX_GAIN)]


@dataclass(frozen=True)
class RobotStore:
    """One robot's folder in the user's settings. An emulated robot never shares a real one's.

    A file that is missing means that nothing is stored. One that is broken raises OuroError.
    """

    robot_id: int = ROBOT_ID
    emulated: bool = False

    def __str__(self) -> str:
        return f"{'emulated ' * self.emulated}robot {self.robot_id}"

    @property
    def folder(self) -> Path:
        return config_folder() / f"{'emulated-' * self.emulated}robot-{self.robot_id}"

    @property
    def calibration_path(self) -> Path:
        return self.folder / "calibration.json"

    @property
    def profile_path(self) -> Path:
        return self.folder / "profile.json"

    @property
    def gain_path(self) -> Path:
        return self.folder / "gain.json"

    @property
    def heat_path(self) -> Path:
        return self.folder / "heat.json"

    def calibration(self) -> Calibration | None:
        path = self.calibration_path
        return Calibration.load(path) if os.path.lexists(path) else None

    def profile(self) -> RobotProfile:
        path = self.profile_path
        return RobotProfile.load(path) if os.path.lexists(path) else RobotProfile()

    def gain(self) -> float:
        if not os.path.lexists(self.gain_path):
            return FIRST_GAIN
        content = read_json(self.gain_path, _GAIN_FILE)
        check_version(content.pop("version", None), GAIN_VERSION, self.gain_path, _GAIN_FILE)
        return _StoredGain.parse(content, source=self.gain_path).gain

    def save_gain(self, gain: float) -> None:
        content = {"version": GAIN_VERSION, **dict(_StoredGain(gain=gain))}
        write_file(self.gain_path, f"{json.dumps(content)}\n")
