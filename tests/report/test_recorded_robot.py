"""A bag says which robot it is of. The report and the fit use that, and nothing else is changed."""

import json

import pytest

from ouro_common.errors import FileError
from ouro_common.messages import collected
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo, RobotKind
from ouro_hardware.calibration import Calibration
from ouro_hardware.store import RobotStore
from ouro_report.figures import figures
from ouro_report.fit.storing import store_fitted
from support.bags import message
from support.runs import emulated_run, read_back, told, write_run

FITTED = RobotProfile(latency_s=0.1, strength=[0.8] + [None] * 7, uncertainty={"latency_s": 0.002})
REAL = RobotStore(7)


@pytest.fixture(scope="module")
def rows():
    return emulated_run(behavior="cobra", seconds=1.2)


def test_the_figures_follow_the_recorded_body(rows, tmp_path):
    usual = read_back(write_run(tmp_path / "usual", told(rows)))
    body = {"servo_stall_current_a": 0.375, "mass_kg": {"s8": 0.2}}
    heavy = read_back(write_run(tmp_path / "heavy", told(rows, robot_id=9, **body)))
    assert figures(heavy)["load_mean"] == pytest.approx(2 * figures(usual)["load_mean"])
    # A head of 200 g draws the centre of mass about 6 cm toward it.
    assert heavy.path.values[0, 0] - usual.path.values[0, 0] == pytest.approx(0.06, abs=0.01)
    expected = {"kind": "emulated", "robot_id": 9, "gain": 0.4, "profile": body}
    assert figures(heavy)["robot"].items() >= expected.items() and heavy.settings["gain"] == 0.4


@pytest.mark.slow
def test_the_recorded_profile_says_what_is_sound_unless_another_is_given(ouro, tmp_path):
    slow, quick = tmp_path / "slow.json", tmp_path / "quick.json"
    RobotProfile(slew_rad_s=2.5).save(slow)
    RobotProfile(slew_rad_s=7.5).save(quick)
    bag = write_run(tmp_path / "bag", told(emulated_run(seconds=1.9, robot=slow), slew_rad_s=2.5))
    slow.unlink()
    options = "--no-harness", "--threads", 1
    sound = ouro("report", bag, "--between", 0, 1, *options)[1]
    assert "No fault found.\nA robot like the one in its profile" in sound
    blamed = ouro("report", bag, "--robot", quick, *options)[1]
    assert "slower servos" in blamed and "against the robot's profile" in blamed


def test_a_robot_that_was_mended_is_not_blamed_for_its_old_profile(ouro, tmp_path):
    old = [None] * 5 + [0.3, None, None]
    rows = told(emulated_run("", "identify", seconds=3.9, seed=3), offset_rad=old)
    said = ouro("report", write_run(tmp_path / "bag", rows), "--json", "--no-harness")[1]
    assert [each["kind"] for each in json.loads(said)["findings"]] == ["stale_profile"]


def test_an_older_bag_says_that_it_lacks_its_profile(rows, tmp_path):
    text = json.dumps({"version": 1, "robot": "/gone/mine.json", "robot_id": 7})
    bag = write_run(
        tmp_path / "bag", [("run/settings", 1, message("std_msgs/String", text)), *rows]
    )
    with collected() as warnings:
        run = read_back(bag)
    assert "mine.json" in warnings[0] and figures(run)["robot"] is None
    assert store_fitted(run.robot, FITTED) is None and not REAL.folder.parent.exists()


def test_a_bag_of_two_robots_in_turn_is_of_neither(rows, tmp_path):
    simulated, real = told(rows, RobotKind.SIMULATED, None), told(rows[-1:], RobotKind.REAL)
    run = read_back(write_run(tmp_path / "bag", [*simulated, real[0]]))
    assert store_fitted(run.robot, FITTED) is None and not REAL.folder.parent.exists()


def test_a_damaged_robot_info_is_refused(rows, tmp_path):
    bag = write_run(tmp_path / "bag", [("robot_info", 1, message("std_msgs/String", "{")), *rows])
    with pytest.raises(FileError, match="robot_info is not as a robot node writes it"):
        read_back(bag)


def test_a_fit_is_merged_into_its_own_robots_profile():
    before = RobotProfile(latency_s=0.02, magnet_n=1.4, strength=[1.1, 0.9] + [None] * 6)
    before.save(REAL.profile_path)
    robot = RobotInfo(RobotKind.REAL, 7, profile=RobotProfile(magnet_n=1.9, friction=0.7))
    assert store_fitted(robot, RobotProfile(magnet_n=1.9).merged(FITTED)) == REAL
    stored = REAL.profile()
    assert (stored.latency_s, stored.magnet_n, stored.friction) == (0.1, 1.4, None)
    assert stored.strength[:3] == (0.8, 0.9, None) and stored.uncertainty.latency_s == 0.002


@pytest.mark.parametrize(
    ("kind", "robot_id", "stores"),
    [
        (RobotKind.SIMULATED, 7, []),
        (RobotKind.EMULATED, 7, [RobotStore(7, emulated=True)]),
        (RobotKind.REAL, 8, [RobotStore(8)]),
    ],
)
def test_no_other_robots_fit_reaches_a_real_one(kind, robot_id, stores):
    store_fitted(RobotInfo(kind, robot_id), FITTED)
    assert [*REAL.folder.parent.rglob("*.json")] == [store.profile_path for store in stores]


@pytest.mark.parametrize(
    ("stored", "fitted", "difference"),
    [
        (Calibration().with_sign(3, -1), FITTED, "calibration"),
        (RobotProfile(servo_torque_nm=0.2), FITTED, "body"),
        (RobotProfile(), FITTED.merged(RobotProfile(servo_stall_current_a=1.2)), "body"),
    ],
)
def test_a_fit_of_another_robot_with_the_same_id_is_not_stored(stored, fitted, difference):
    stored.save(REAL.calibration_path if difference == "calibration" else REAL.profile_path)
    before = REAL.profile()
    with collected() as warnings:
        assert store_fitted(RobotInfo(RobotKind.REAL, 7, calibration={}), fitted) is None
    assert f"whose {difference} is not" in warnings[0] and REAL.profile() == before


def test_a_fit_of_a_robot_that_was_calibrated_elsewhere_is_not_stored():
    theirs = RobotInfo(RobotKind.REAL, 7, calibration=dict(Calibration().with_sign(3, -1)))
    assert store_fitted(theirs, FITTED) is None and not REAL.folder.exists()


def test_a_fit_of_a_calibrated_robot_is_stored_while_that_calibration_is(rows, tmp_path):
    Calibration().with_sign(3, -1).with_centre(1, 1487.5).save(REAL.calibration_path)
    rows = told(rows, RobotKind.REAL, calibration=dict(REAL.calibration()))
    robot = read_back(write_run(tmp_path / "bag", rows)).robot
    assert store_fitted(robot, FITTED) == REAL and REAL.profile().latency_s == 0.1
