import json

import numpy as np
import pytest

from ouro_core.errors import OuroError
from ouro_hardware.calibration import Calibration, find_calibration, stored_path

ORIGINAL = {"centre_us": [1500, 1480, 1560, 1500, 1450, 1500, 1500, 1510.0], "sign": [1, -1] * 4}


def test_pulses_follow_the_published_formula_and_the_joint_range():
    calibration = Calibration(tuple(ORIGINAL["centre_us"]), tuple(ORIGINAL["sign"]))
    angles = np.array([np.pi / 4, np.pi / 4, 9, 9, -9, 0, 0, 0])
    assert calibration.pulses(angles) == (2000, 980, 2500, 545, 686, 1500, 1500, 1510)
    (shortfall,) = calibration.shortfalls()
    assert shortfall.startswith("j3 reaches only +1.48")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_original_file_reads_as_it_is(tmp_path, encoding):
    path = tmp_path / "calibration.json"
    path.write_text(json.dumps(ORIGINAL, indent=1).upper(), encoding, newline="\r\n")
    assert Calibration.load(path).centre_us[2] == 1560


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sign": [1] * 7}, "sign must be a list of 8"),
        ({"centre_us": None}, "centre_us must be a list of 8"),
        ({"sign": [1, 0] * 4}, "j2's sign is 0"),
        ({"sign": [True] * 8}, "j1's sign is True"),
        ({"centre_us": [1500] * 7 + [float("nan")]}, "j8's centre_us is nan"),
        ({"centre_us": ["1500"] * 8}, "j1's centre_us is '1500'"),
        ({"centre_us": [1.5] * 8}, "Give 900 to 2100"),
        ({"version": 2}, "Update Ouro"),
    ],
)
def test_a_broken_stored_calibration_is_refused_not_replaced_by_defaults(change, message):
    stored_path(7).parent.mkdir(parents=True)
    stored_path(7).write_text(json.dumps(ORIGINAL | change))
    with pytest.raises(OuroError, match=message):
        find_calibration(7)


def test_an_import_is_kept_per_robot_and_replaces_nothing_unasked(ouro, tmp_path, settings_folder):
    source = tmp_path / "calibration.json"
    source.write_text(json.dumps(ORIGINAL))
    assert ouro("calibrate", "--import", source, "--robot-id", 9)[0] == 0
    assert find_calibration(9) == Calibration.load(source) and find_calibration(7) is None
    stored = settings_folder / "robot-9" / "calibration.json"
    assert json.loads(stored.read_text()) == ORIGINAL | {"version": 1}

    Calibration().save(source)
    code, _, errors = ouro("calibrate", "--import", source, "--robot-id", 9)
    assert code == 1 and "--force" in errors and find_calibration(9) != Calibration()
    assert ouro("calibrate", "--import", source, "--robot-id", 9, "--force")[0] == 0
    assert find_calibration(9) == Calibration()
