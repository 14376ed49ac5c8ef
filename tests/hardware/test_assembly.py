"""The whole procedure, on emulated builds behind a pseudo-terminal."""

from types import SimpleNamespace

import numpy as np
import pytest

from ouro_common.errors import OuroError
from ouro_core import backend
from ouro_core.profile import RobotProfile, profile_for
from ouro_core.stop_rules import StopRules
from ouro_description import JOINT_NAMES
from ouro_hardware.calibration import Calibration
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.faults import Fault, FaultKind
from ouro_hardware.procedures.routines import RoutineRecording, probing
from ouro_report.assembly import inspection
from ouro_report.assembly.findings import UnclearError
from ouro_report.assembly.inspection import diagnose
from ouro_report.assembly.mounting import find_quarter_turns
from ouro_report.assembly.servos import ServoEstimates, ServoFitter, strength_mistakes
from ouro_report.assembly.wiring import Wiring, find_wiring
from support.processes import ROOT

(HEAVY,) = ROOT.glob("examples/**/heavy_robot.json")
FITTERS = {}


@pytest.fixture(autouse=True)
def rehearse_once(monkeypatch):
    def fitter(profile):
        return FITTERS.setdefault(profile.file_text(), ServoFitter(profile, threads=1))

    monkeypatch.setattr(inspection, "ServoFitter", fitter)


@pytest.fixture
def build(cleanup):
    class Build:
        def __init__(self, faults="", seed=600, calibration=None, robot=None):
            self.emulator, self.sim = emulated_robot(faults, seed=seed, robot=robot)
            self.profile = profile_for(robot)
            self.link = cleanup(LockStepBackend(cleanup(self.emulator), calibration=calibration))
            self.link.wait_for_robot()

        def diagnose(self):
            diagnosis = diagnose(self.link, StopRules(design=self.profile.design()), self.profile)
            self.strength = np.array(diagnosis.measured.strength, float)
            self.link.receive()
            assert self.emulator.firmware.pulses is None and self.emulator.now() < 120
            self.found = {(mistake.kind, mistake.subject) for mistake in diagnosis.mistakes}
            return diagnosis.calibration

        def degrees_off(self, calibration):
            told = self.emulator.health.wiring.angles(calibration.pulses(np.zeros(8)))
            return np.abs(np.degrees(told + self.sim.build.offset))

    return Build


@pytest.mark.slow
def test_a_sound_robot_with_another_body_is_left_as_it_is_and_measured(build):
    robot = build(robot=HEAVY)
    robot.profile = robot.profile.merged(RobotProfile(strength=[0.4] * 8, offset_rad=[0.3] * 8))
    assert robot.diagnose() == Calibration() and not robot.found
    errors = robot.strength - robot.sim.build.stall_torque / robot.profile.servo_torque_nm
    assert abs(errors.mean()) < 0.1 and np.abs(errors).mean() < 0.15


@pytest.mark.slow
def test_a_robot_with_everything_miswired_is_put_right(build):
    robot = build(
        "turned=head_imu:270 turned=mid_imu:90 upside_down=mid_imu swapped=j1:j8 swapped=j8:j4 "
        + " ".join(f"reversed={name}" for name in JOINT_NAMES),
        seed=601,
    )
    assert robot.diagnose() == robot.emulator.health.wiring
    assert robot.found == {
        ("imu_turned", "imu_head"),
        ("imu_turned", "imu_mid"),
        ("imu_upside_down", "imu_mid"),
        ("swapped", "j1, j4, j8"),
        *(("reversed", name) for name in JOINT_NAMES),
    }
    assert robot.link.calibration == Calibration()


@pytest.mark.slow
def test_a_wrong_calibration_is_mended_on_top_of_itself(build):
    wrong = Calibration(
        channel=[1, 2, 3, 4, 6, 5, 7, 8],
        sign=[1, 1, 1, 1, -1, 1, 1, 1],
        imu_turn_deg={"imu_head": 90, "imu_mid": 180},
        imu_upside_down={"imu_head": True, "imu_mid": False},
    )
    robot = build("turned=head_imu:180 swapped=j2:j5 reversed=j2", 602, wrong)
    assert robot.diagnose() == robot.emulator.health.wiring


@pytest.mark.slow
def test_a_horn_on_a_reversed_servo_is_named_and_no_other_centre_moves(build):
    robot = build("horn=j6:-1 reversed=j6", seed=603)
    calibration = robot.diagnose()
    assert robot.found == {("horn", "j6"), ("reversed", "j6")}
    assert robot.degrees_off(calibration)[5] < 5
    assert calibration.with_centre(5, 1500).centre_us == Calibration().centre_us


@pytest.mark.slow
def test_every_centre_is_brought_nearer(build):
    errors = zip(JOINT_NAMES, [3, -9, 8, 6, -10, 7, -5, 9], strict=True)
    robot = build(" ".join(f"off_centre={name}:{error}" for name, error in errors), seed=604)
    assert robot.degrees_off(robot.diagnose())[1:].mean() < 2.5


@pytest.mark.slow
def test_one_weak_servo_is_named_as_what_it_is(build):
    robot = build("weak_servo=j6:0.4", seed=605)
    assert robot.diagnose() == Calibration() and robot.found == {("weak_servo", "j6")}


@pytest.mark.parametrize(
    ("failing", "found"), [("dead=j1", ("dead", "j1")), ("weak=0.5", ("weak", "all servos"))]
)
@pytest.mark.slow
def test_no_centre_moves_until_failing_servos_are_repaired(build, failing, found):
    robot = build(f"{failing} horn=j6:1", seed=605)
    assert robot.diagnose() == Calibration() and robot.found == {found, ("horn", "j6")}


@pytest.mark.slow
def test_the_poses_overrule_what_the_probes_got_wrong(build, monkeypatch):
    # A real slip is a matter of noise, and would come and go with the processor.
    slip = Fault(FaultKind.SWAPPED, (1, 2))
    monkeypatch.setattr(inspection, "find_wiring", lambda *given: find_wiring(*given).also(slip))
    robot = build("reversed=j2", seed=603)
    assert robot.diagnose() == robot.emulator.health.wiring and robot.found == {("reversed", "j2")}


@pytest.mark.parametrize(
    ("strengths", "blamed"),
    [
        ([0.65, 0.9, 0.49, 0.54, 0.86, 0.79, 0.81, 0.79], []),  # A sound build, at 70 %.
        ([0.65, 0.9, 0.3, 0.54, 0.86, 0.79, 0.81, 0.79], ["j3"]),
        ([0.85, 0.93, 0.92, 1.1, 1.25, 0.78, 0.87, 0.6], ["j8"]),
        ([0.5, 1.1, 0.45, 1.1, 1.2, 0.5, 0.95, 1.1], ["j1", "j3", "j6"]),
        ([0.5, 0.6, 0.36, 0.45, 0.62, 0.4, 0.55, 0.5], ["all servos"]),
    ],
)
def test_no_single_servo_is_blamed_for_what_all_of_them_lack(strengths, blamed):
    none = np.zeros(8)
    servos = ServoEstimates(none, none, np.array(strengths), none + 0.04, none > 0, {})
    assert [mistake.subject for mistake in strength_mistakes(servos)] == blamed


@pytest.mark.parametrize(
    ("own", "rivals_own", "is_cleared"),
    [(1.08, 0.96, True), (1.08, 1.02, False), (0.99, 0.96, False)],
)
def test_a_near_rival_is_cleared_only_if_both_fits_are_against_it(own, rivals_own, is_cleared):
    swap, ratios = Fault(FaultKind.SWAPPED, (0, 1)), iter([own, rivals_own])
    fitter = SimpleNamespace(fit=lambda *_: ServoEstimates(*[None] * 5, {swap: next(ratios)}))
    wiring = Wiring(tuple(range(8)), (1,) * 8, (), {"imu_head": 0, "imu_mid": 0})
    still = RoutineRecording(probing(), np.zeros(1), np.zeros((1, backend.READING_SIZE)))
    kept, estimate = inspection._checked_by_poses(fitter, wiring, still, still)
    assert kept == wiring and (not estimate.rivals) == is_cleared


@pytest.mark.slow
def test_a_robot_that_is_meddled_with_gets_no_guess(build):
    robot = build("reversed=j3 swapped=j4:j7@21 swapped=j5:j8@21", seed=606)
    assert robot.diagnose() == Calibration() and robot.found == {("unclear", "body")}


@pytest.mark.parametrize(
    ("columns", "text", "moves"),
    [
        ({}, "hardly turned", True),
        ({2: -9.81, 5: -9.81}, "lies on its back", False),
        ({4: 9.81, 5: 0}, "mid IMU is not level", False),
    ],
)
def test_a_robot_that_cannot_be_judged_is_told_why(rig, columns, text, moves):
    robot = rig()
    robot.robot.reading[list(columns)] = list(columns.values())
    diagnosis = diagnose(robot.link, StopRules(), RobotProfile())
    (mistake,) = diagnosis.mistakes
    assert not diagnosis.is_clear and text in mistake.text
    assert any(packet.enable for _, packet in robot.emulator.wire) == moves


@pytest.mark.parametrize(
    ("faults", "latch", "reason"),
    [("", 1, "is a wheel"), ("dead_rail", 0, "servo rail"), ("jam=5@3", 0, "over 3.1 A")],
)
def test_it_keeps_to_the_safety_rules(rig, faults, latch, reason):
    robot = rig(faults)
    robot.robot.reading[backend.LATCH] = latch
    with pytest.raises(OuroError, match=reason):
        diagnose(robot.link, StopRules(), RobotProfile())
    robot.link.receive()
    assert not robot.emulator.driven


def test_a_board_that_is_askew_is_not_taken_for_a_square_one():
    readings = np.random.default_rng(0).normal(0, 0.05, (500, backend.READING_SIZE))
    rate = np.sin(np.arange(500) / 10)
    for gyro in (backend.HEAD_GYRO, backend.MID_GYRO):
        readings[:, gyro] += np.outer(rate, [0, 1, 0])
    assert find_quarter_turns(readings) == {"imu_head": 0, "imu_mid": 0}
    readings[:, backend.HEAD_GYRO] = np.outer(rate, [0.5, 0.866, 0])
    with pytest.raises(UnclearError, match="30° askew"):
        find_quarter_turns(readings)


def test_until_the_wiring_is_known_only_one_servo_is_ever_bent():
    routine = probing()
    angles = routine.angles(np.arange(-0.5, routine.ends[-1], 0.02))
    assert np.count_nonzero(angles, axis=1).max() == 1 and np.abs(angles).max(axis=0).min() == 0.8
