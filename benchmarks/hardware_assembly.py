"""How well `ouro calibrate --auto` names and corrects mistakes, on builds that it never saw.

Every row has builds of its own, in the realistic world. They are simulated as one batch, which
performs the procedure's own requests, with the stop rules applied to what it records. With
`--emulator` each build goes through the control loop, the wire format and a pseudo-terminal
instead, at four times the cost.
"""

import argparse
import math
import random
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import collected
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Telemetry
from ouro_core.control import ControlLoop, Pilot, Stopped
from ouro_core.profile import BuildRanges, RobotProfile, profile_for
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_description.body import JOINT_COUNT, JOINT_NAMES
from ouro_hardware.calibration import Calibration
from ouro_hardware.emulator.faults import Health, health_at, parse_faults
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.faults import FaultKind
from ouro_hardware.procedures.routines import LEAD_SECONDS, RoutineRecording, strength_poses
from ouro_policy.repertoire import Repertoire
from ouro_report.assembly.findings import ALL_SERVOS, AssemblyDiagnosis, tell_strength
from ouro_report.assembly.inspection import RoutineRequest, diagnose, inspect
from ouro_report.assembly.servos import ServoFitter, measure_strength
from ouro_sim.backend import SimBackend
from ouro_sim.build import draw_build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import REALISTIC

MISTAKES = (
    "turned",
    "upside down",
    "reversed",
    "swapped",
    "horn",
    "centres",
    "dead",
    "weak_servo",
    "all weak",
)
ROWS = ("none", *MISTAKES, "three", "horn on j1", "all at 70 %")
ROLL_SECONDS = 8
_FLAT = np.zeros(JOINT_COUNT)


@dataclass
class Case:
    seed: int
    faults: str
    expected: set[tuple[FaultKind, str]]
    ranges: BuildRanges
    profile: RobotProfile
    diagnosis: AssemblyDiagnosis | None = None  # A safety stop leaves none.
    seconds: float = 0.0

    @property
    def health(self) -> Health:
        return health_at(0.0, parse_faults(self.faults))

    @property
    def found(self) -> set[tuple[FaultKind, str]]:
        mistakes = self.diagnosis.mistakes if self.diagnosis else []
        found = {(m.kind, "" if m.kind is FaultKind.CENTRES else m.subject) for m in mistakes}
        # At 70 %, a warning is enough, and calling all the servos weak is right too.
        return found - {(FaultKind.WEAK, ALL_SERVOS)} if self.faults == "weak=0.7" else found

    @property
    def saved(self) -> Calibration:
        return self.diagnosis.calibration if self.diagnosis else Calibration()

    def offsets(self, calibration: Calibration) -> Array:
        """Return each joint's degrees from straight, with the build's own error."""
        own = draw_build(self.seed, self.ranges).offset
        return np.abs(np.degrees(self.health.wiring.angles(calibration.pulses(_FLAT)) + own))

    def wrong_settings(self, calibration: Calibration) -> set[tuple[str, object]]:
        right = self.health.wiring
        return {
            (key, index)
            for key in ("sign", "channel", "imu_turn_deg", "imu_upside_down")
            for index in (right.imu_turn_deg if key.startswith("imu") else range(JOINT_COUNT))
            if getattr(calibration, key)[index] != getattr(right, key)[index]
        }

    @property
    def strength_errors(self) -> Array:
        """Each servo's measured strength less its true one, or NaN where none was measured."""
        torques = draw_build(self.seed, self.ranges).stall_torque * self.health.strength
        measured = np.array(self.diagnosis and self.diagnosis.measured.strength, float)
        return measured - torques / self.ranges.design.servo_torque

    @property
    def is_called_weak(self) -> bool:
        with collected(quiet=True) as warnings:
            tell_strength(self.diagnosis.measured if self.diagnosis else RobotProfile())
        return bool(warnings)

    @property
    def is_worse(self) -> bool:
        """Whether a right setting is now wrong, or the centres are farther off on the whole."""
        spoilt = self.wrong_settings(self.saved) - self.wrong_settings(Calibration())
        return bool(spoilt) or self.offsets(self.saved).mean() > self.offsets(Calibration()).mean()


def draw_case(row: str, seed: int, unusual: bool, profile: RobotProfile) -> Case:
    chance = random.Random(seed)
    kinds = chance.sample(MISTAKES, 3) if row == "three" else [row] * (row != "none")
    free = list(JOINT_NAMES)  # A dead servo has no direction or centre to be found.

    def joint(but: str = "") -> str:
        free.remove(name := chance.choice([name for name in free if name != but]))
        return name

    faults, expected = [], set()
    for kind in kinds:
        place = chance.choice(["head", "mid"])
        if kind == "turned":
            faults.append(f"imu_turned=imu_{place}:{chance.choice([90, 180, 270])}")
            expected.add((FaultKind.IMU_TURNED, f"imu_{place}"))
        elif kind == "upside down":
            faults.append(f"imu_upside_down=imu_{place}")
            expected.add((FaultKind.IMU_UPSIDE_DOWN, f"imu_{place}"))
        elif kind == "swapped":
            pair = sorted(chance.sample(JOINT_NAMES, 2))
            faults.append(f"swapped={':'.join(pair)}")
            expected.add((FaultKind.SWAPPED, ", ".join(pair)))
        elif kind.startswith("horn"):
            name = joint(but="j1") if kind == "horn" else "j1"
            faults.append(f"horn={name}:{chance.choice([1, -1])}")
            expected.add((FaultKind.HORN, name))
        elif kind == "centres":
            faults += [f"centres={name}:{chance.uniform(-12, 12):.1f}" for name in JOINT_NAMES]
            expected.add((FaultKind.CENTRES, ""))
        elif kind == "all weak":
            faults.append("weak=0.5")
            expected.add((FaultKind.WEAK, ALL_SERVOS))
        elif kind == "all at 70 %":
            faults.append("weak=0.7")
        else:
            name = joint()
            faults.append(f"{kind}={name}{':0.5' * (kind == FaultKind.WEAK_SERVO)}")
            expected.add((FaultKind(kind), name))
    ranges = unusual_ranges(chance, profile.ranges()) if unusual else profile.ranges()
    return Case(seed, " ".join(faults), expected, ranges, profile)


def unusual_ranges(chance: random.Random, usual: BuildRanges) -> BuildRanges:
    """Every mass, every stiffness and the friction lie up to 20 % beyond one end of their range."""
    beyond = {}
    for name in ("mass", "stiffness", "friction"):
        low, high = getattr(usual, name)
        beyond[name] = chance.choice([(0.8 * low, low), (high, 1.2 * high)])
    return replace(usual, **beyond)


class Batch:
    def __init__(self, cases: list[Case]) -> None:
        self.robots = Robots(len(cases), 1, cases[0].ranges.design)
        self.wirings = [case.health.wiring for case in cases]
        for row, case in enumerate(cases):
            sim = SimBackend(
                case.seed, "flat", Conditions(REALISTIC, case.ranges), (self.robots, row)
            )
            sim.set_strength(case.health.strength)

    def rest(self) -> list[Array]:
        """Return each one's mean reading while limp."""
        self.robots.go_limp(np.arange(self.robots.count))
        readings = []
        for _ in range(30):
            self.robots.advance(TICKS_PER_SAMPLE)
            readings.append(self.robots.state.reading.copy())
        means = np.mean(readings, axis=0)
        return [
            wiring.in_board_axes(mean) for wiring, mean in zip(self.wirings, means, strict=True)
        ]

    def perform(self, requests: dict[int, RoutineRequest]) -> dict[int, RoutineRecording]:
        rows, state = np.array(list(requests)), self.robots.state
        ends = np.array([request.routine.ends[-1] for request in requests.values()])
        seconds = np.arange(-LEAD_SECONDS, ends.max(), TELEMETRY_PERIOD)
        commands = np.array([self._angles(row, requests[row], seconds) for row in rows])
        readings = np.zeros((len(seconds), *state.reading.shape))
        heard = np.zeros((len(seconds), self.robots.count), bool)
        for step, moment in enumerate(seconds):
            going = moment < ends
            readings[step], heard[step, rows] = state.reading, going & ~state.sample_lost[rows]
            if step % round(CONTROL_PERIOD / TELEMETRY_PERIOD) == 0:
                self.robots.command(commands[going, step], rows[going])
            self.robots.advance(TICKS_PER_SAMPLE, rows[going])
        return {
            row: RoutineRecording(
                request.routine,
                seconds[heard[:, row]],
                request.calibration.in_body_axes(
                    self.wirings[row].in_board_axes(readings[heard[:, row], row])
                ),
            )
            for row, request in requests.items()
        }

    def _angles(self, row: int, request: RoutineRequest, seconds: Array) -> Array:
        """Return what the joints are told, through the calibration and the robot's own wiring."""
        flat, *bent = (
            self.wirings[row].angles(request.calibration.pulses(pose))
            for pose in (_FLAT, *np.eye(JOINT_COUNT))
        )
        return flat + request.routine.angles(np.maximum(seconds, 0)) @ (bent - flat)


def is_stopped(rules: StopRules, recording: RoutineRecording) -> bool:
    class Idle:
        def step(self, sample: Telemetry) -> Array:
            return _FLAT

    pilot, began = Pilot(Idle()), rules.newest.time + 1 if rules.newest else 0.0
    for moment, reading in zip(recording.seconds[::2], recording.readings[::2], strict=True):
        rules.observe(sample := Telemetry(began + float(moment), reading))
        try:
            pilot.step(sample)
        except Stopped:
            return True
        if rules.stop(sample.time):
            return True
    return False


def in_a_batch(cases: list[Case]) -> None:
    batch, rules = Batch(cases), [StopRules(design=case.ranges.design) for case in cases]
    fitter = ServoFitter(cases[0].profile, threads=1)
    inspections = [inspect(fitter, Calibration(), resting) for resting in batch.rest()]
    recordings = dict.fromkeys(range(len(cases)))
    while True:
        requests = {}
        for row, recording in recordings.items():
            if recording and is_stopped(rules[row], recording):
                continue
            try:
                requests[row] = inspections[row].send(recording)
                cases[row].seconds += requests[row].routine.ends[-1]
            except StopIteration as end:
                cases[row].diagnosis = end.value
        if not requests:
            return
        recordings = batch.perform(requests)


def by_sysid(cases: list[Case]) -> None:
    """Measure only the strengths, as `ouro sysid` does. It needs a robot that is wired right."""
    request = RoutineRequest(strength_poses(), Calibration())
    for row, poses in Batch(cases).perform(dict.fromkeys(range(len(cases)), request)).items():
        case, case.seconds = cases[row], request.routine.ends[-1]
        if not is_stopped(StopRules(design=case.ranges.design), poses):
            measured = measure_strength(case.profile, poses)
            case.diagnosis = AssemblyDiagnosis([], Calibration(), Calibration(), measured)


def through_the_emulator(cases: list[Case]) -> None:
    for case in cases:
        emulator, _ = emulated_robot(case.faults, seed=case.seed)
        with closing(emulator), closing(LockStepBackend(emulator)) as backend:
            try:
                case.diagnosis = diagnose(backend, StopRules(), case.profile)
            except OuroError as error:
                print(case.seed, error)
            case.seconds = emulator.now()


def rolled(seed: int, faults: str, calibration: Calibration) -> float:
    emulator, sim = emulated_robot(faults, seed=seed, start="wheel")
    with closing(emulator), closing(LockStepBackend(emulator, calibration=calibration)) as backend:
        ControlLoop(Supervisor(backend)).run(Repertoire().create("roll"), ROLL_SECONDS)
        return sim.distance()


def report_rolling(cases: list[Case]) -> None:
    mendable = [
        c
        for c in cases
        if not {kind for kind, _ in c.expected}
        & {FaultKind.DEAD, FaultKind.WEAK_SERVO, FaultKind.WEAK}
    ]
    after = np.array([rolled(case.seed, case.faults, case.saved) for case in mendable])
    sound = np.array([rolled(case.seed, "", Calibration()) for case in mendable])
    print(
        f"  {len(mendable)} with only correctable mistakes then rolled {after.mean():.2f} m, "
        f"{after.sum() / sound.sum():.0%} of the same builds with none; "
        f"{np.count_nonzero(after >= 0.9 * sound)} of them 90 % or more"
    )


def report(row: str, cases: list[Case], verbose: bool) -> None:
    def is_named(case: Case) -> bool:
        return bool(case.diagnosis) and (
            case.expected <= case.found if case.expected else not case.found
        )

    tests: dict[str, Callable[[Case], object]] = {
        "named": is_named,
        "and wired right": lambda case: is_named(case) and not case.wrong_settings(case.saved),
        "other findings": lambda case: (
            {k for k, _ in case.found - case.expected} - {FaultKind.UNCLEAR}
        ),
        "warned of weakness": lambda case: case.is_called_weak,
        "unclear": lambda case: case.diagnosis and not case.diagnosis.is_clear,
        "stopped": lambda case: not case.diagnosis,
        "worse": lambda case: case.is_worse,
    }
    counts = ", ".join(
        f"{name} {sum(bool(test(c)) for c in cases)}" for name, test in tests.items()
    )
    before, after = (
        np.mean([case.offsets(case.saved if done else Calibration()) for case in cases], axis=0)
        for done in (False, True)
    )
    print(
        f"{row}, of {len(cases)}: {counts}; j2 to j8 {before[1:].mean():.1f}° to "
        f"{after[1:].mean():.1f}°, j1 {before[0]:.1f}° to {after[0]:.1f}°; "
        f"strength off by {np.sqrt(np.nanmean([c.strength_errors**2 for c in cases])):.3f}; "
        f"{math.ceil(max(case.seconds for case in cases))} s at most",
        flush=True,
    )
    for case in cases:
        if verbose and (case.found != case.expected or case.is_worse or not case.diagnosis):
            texts = [each.text for each in case.diagnosis.mistakes] if case.diagnosis else ["stop"]
            print(f"    {case.seed} {case.faults}:", *texts, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: all of {ROWS}")
    parser.add_argument("--builds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=800_000)
    path = parser.add_mutually_exclusive_group()
    path.add_argument(
        "--unusual", action="store_true", help=str(unusual_ranges.__doc__).replace("%", "%%")
    )
    path.add_argument("--robot", metavar="FILE", help="the profile of another body")
    path.add_argument("--emulator", action="store_true")
    parser.add_argument("--sysid", action="store_true", help="run that, in place of calibrate")
    parser.add_argument("--roll", action="store_true", help="then roll those of the row `three`")
    parser.add_argument("--verbose", action="store_true", help="list the builds that went wrong")
    args = parser.parse_args()
    profile = profile_for(args.robot)
    for row in args.rows or ROWS:
        first = args.seed + 1000 * ROWS.index(row)
        cases = [draw_case(row, first + n, args.unusual, profile) for n in range(args.builds)]
        (by_sysid if args.sysid else through_the_emulator if args.emulator else in_a_batch)(cases)
        report(row, cases, args.verbose)
        if args.roll and row == "three":
            report_rolling(cases)


if __name__ == "__main__":
    main()
