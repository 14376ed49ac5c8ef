import json

import numpy as np
import pytest

from ouro_common.errors import OuroError
from ouro_hardware.calibration import Calibration
from ouro_hardware.store import RobotStore

ORIGINAL = {"centre_us": [1500, 1480, 1560, 1500, 1450, 1500, 1500, 1510.0], "sign": [1, -1] * 4}
ADDED = {
    "version": 2,
    "channel": [*range(1, 9)],
    "imu_turn_deg": {"imu_head": 0, "imu_mid": 0},
    "imu_upside_down": {"imu_head": False, "imu_mid": False},
}


def test_each_joints_pulse_goes_to_its_own_output(tmp_path):
    Calibration(**ORIGINAL, channel=[2, 3, 1, 4, 5, 6, 7, 8]).save(tmp_path / "saved.json")
    calibration = Calibration.load(tmp_path / "saved.json")
    angles = np.array([np.pi / 4, *[0] * 7])
    assert calibration.pulses(angles)[:3] == (1560, 2000, 1480)
    assert calibration.angles(calibration.pulses(angles)) == pytest.approx(angles)


def test_a_board_turned_by_90_degrees_has_its_x_along_the_bodys_y():
    calibration = Calibration(
        imu_turn_deg={"imu_head": 90, "imu_mid": 0},
        imu_upside_down={"imu_head": False, "imu_mid": True},
    )
    reading = np.array([1.0, 2, 3] * 4 + [0.5, 1])
    in_body = calibration.in_body_axes(reading)
    assert in_body.tolist() == [-2, 1, 3, 1, -2, -3] * 2 + [0.5, 1]
    assert (calibration.in_board_axes(in_body) == reading).all()


def test_pulses_follow_the_published_formula_and_the_joint_range():
    calibration = Calibration(**ORIGINAL)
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
        ({"sign": [1] * 7}, "sign: must list 8"),
        ({"centre_us": None}, "centre_us: must list 8"),
        ({"sign": [1, 0] * 4}, "sign.j2: must be 1 or -1, not 0"),
        ({"sign": [True] * 8}, "sign.j1: must be 1 or -1, not True"),
        ({"centre_us": [1500] * 7 + [float("nan")]}, "centre_us.j8: .* not nan"),
        ({"centre_us": ["wide"] * 8}, "centre_us.j1: .* not 'wide'"),
        ({"centre_us": [1.5] * 8}, "from 900 to 2100, in µs"),
        ({"version": 3}, "Update Ouro"),
        ({"version": 2}, "channel: must list 8"),
        (ADDED | {"channel": [1, 1, *range(3, 9)]}, "channel: must name each output once"),
        (ADDED | {"channel": [*range(8)]}, "channel.j1: .* from 1 to 8"),
        (ADDED | {"imu_turn_deg": {"imu_head": 45, "imu_mid": 0}}, "imu_head: must be 0, 90"),
        (ADDED | {"imu_turn_deg": {"head": 90, "imu_mid": 0}}, "unknown IMU 'head'"),
        (ADDED | {"imu_upside_down": None}, "must give imu_head and imu_mid"),
    ],
)
def test_a_broken_stored_calibration_is_refused_not_replaced_by_defaults(change, message):
    RobotStore().calibration_path.parent.mkdir(parents=True)
    RobotStore().calibration_path.write_text(json.dumps(ORIGINAL | change))
    with pytest.raises(OuroError, match=message):
        RobotStore().calibration()


def test_an_import_is_kept_per_robot_and_replaces_nothing_unasked(ouro, tmp_path, settings_folder):
    source = tmp_path / "calibration.json"
    source.write_text(json.dumps(ORIGINAL))
    assert ouro("calibrate", "--import", source, "--robot-id", 9)[0] == 0
    assert (
        RobotStore(9).calibration() == Calibration.load(source)
        and RobotStore().calibration() is None
    )
    stored = settings_folder / "robot-9" / "calibration.json"
    assert json.loads(stored.read_text()) == ORIGINAL | ADDED

    Calibration().save(source)
    code, _, errors = ouro("calibrate", "--import", source, "--robot-id", 9)
    assert code == 1 and "--force" in errors and RobotStore(9).calibration() != Calibration()
    assert ouro("calibrate", "--import", source, "--robot-id", 9, "--force")[0] == 0
    assert RobotStore(9).calibration() == Calibration()


def test_even_a_forced_import_replaces_only_another_calibration(ouro, tmp_path):
    source, profile = tmp_path / "calibration.json", tmp_path / "robot.json"
    source.write_text(json.dumps(ORIGINAL))
    profile.write_text('{"version": 1, "latency_s": 0.1}')
    for out, message in ((source, "also an input"), (profile, "another kind")):
        before = out.read_text()
        code, _, errors = ouro("calibrate", "--import", source, "--out", out, "--force")
        assert code == 1 and message in errors and out.read_text() == before

    RobotStore().calibration_path.parent.mkdir(parents=True)
    RobotStore().calibration_path.write_text('{"cen')
    assert ouro("calibrate", "--import", source, "--force")[0] == 0
    assert RobotStore().calibration() == Calibration(**ORIGINAL)


def test_with_nowhere_to_store_a_calibration_the_setting_is_named(ouro, settings_folder):
    settings_folder.parent.touch()
    code, _, errors = ouro("calibrate", "--import", "defaults")
    assert code == 1 and "Give --out FILE, or set XDG_CONFIG_HOME" in errors
