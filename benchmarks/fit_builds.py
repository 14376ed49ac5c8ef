"""How near `ouro fit` comes to emulated builds that it knows nothing about.

Each is fitted on 30 s of `identify`, recorded in lock-step with a few late commands. Then the
middle build of its profile, and the nominal one, replay 6 s of `wave`. An error is the RMS of the
report's seven channels, each in units of its noise; the part above the noise is taken in squares.
The true build replays it too, to show what no fit can remove: lost packets, dust and rattle.

    python benchmarks/fit_builds.py [--builds 20] [--first-seed N]
"""

import argparse
import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ouro_bringup.cli import main as ouro
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.profile import BuildRanges, RobotProfile
from ouro_description.body import GRAVITY, SERVO_STALL_TORQUE, SERVO_STIFFNESS
from ouro_report.fit import guess
from ouro_report.fit.comparison import NOISES, Comparison
from ouro_report.fit.excerpts import choose_excerpts
from ouro_report.fit.guess import Guess
from ouro_sim.build import Build, draw_build
from ouro_sim.world import REALISTIC

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.runs import emulated_run, read_back, write_run

BUSY = 0.2
UNREAD = ("odom", "joint_states", "servo/command")


def fit(seed: int, folder: Path) -> tuple[RobotProfile, float, float]:
    """Also the commands' mean lateness, which is part of the true delay, and the CPU seconds."""
    rows = emulated_run("", "identify", 30, seed, busy=BUSY)
    bag, out = write_run(folder / "identify", rows, without=UNREAD), folder / "robot.json"
    sent = [(t, each.header.stamp) for topic, t, each in rows if topic == "servo/applied"]
    lateness = np.mean([(t - stamp.nanosec / 1e9 + 0.5) % 1 - 0.5 for t, stamp in sent])
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        ouro(["fit", str(bag), "--out", str(out), "--threads", "1"])
    profile = RobotProfile.load(out) if out.exists() else RobotProfile()
    return profile, float(lateness), time.process_time() - began


def true_guess(build: Build) -> Guess:
    values = np.zeros(guess.SIZE)
    values[guess.DELAY], values[guess.SLEW] = build.latency_steps * CONTROL_PERIOD, build.slew
    values[guess.TILT] = np.arcsin(build.gravity[0] / GRAVITY)
    values[guess.DEADBAND], values[guess.FRICTION] = build.deadband, build.friction
    values[guess.OFFSET], values[guess.BACKLASH] = build.offset, build.backlash
    values[guess.STRENGTH] = build.stall_torque / SERVO_STALL_TORQUE
    values[guess.STIFFNESS] = build.stiffness / SERVO_STIFFNESS
    values[guess.MASS] = build.mass_factor
    return Guess(np.log(values, out=values, where=guess.IS_LOGARITHM))


def error_ratios(seed: int, profile: RobotProfile, folder: Path) -> list[float]:
    run = read_back(write_run(folder / "wave", emulated_run("", "wave", 6, seed), without=UNREAD))
    robots = [Guess.middle_of(ranges) for ranges in (profile.ranges(), BuildRanges())]
    robots.append(true_guess(draw_build(seed, BuildRanges())))
    fits = Comparison(REALISTIC, 1).fit(robots, choose_excerpts(run, 2, 3.0))
    fitted, nominal, true = (np.sqrt(np.mean((each.errors / NOISES) ** 2) - 1) for each in fits)
    return [fitted / nominal, true / nominal]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=9000)
    args = parser.parse_args()
    errors: dict[str, list[np.ndarray]] = {}
    for seed in range(args.first_seed, args.first_seed + args.builds):
        with tempfile.TemporaryDirectory() as folder:
            profile, lateness, seconds = fit(seed, Path(folder))
            ratio, floor = error_ratios(seed, profile, Path(folder))
        build = draw_build(seed, BuildRanges())
        truths = {
            "latency_s": build.latency_steps * CONTROL_PERIOD + lateness,
            "slew_rad_s": build.slew,
            "strength": build.stall_torque / SERVO_STALL_TORQUE,
            "stiffness": build.stiffness / SERVO_STIFFNESS,
            "offset_rad": build.offset,
            "backlash_rad": build.backlash,
        }
        for key, truth in truths.items():
            value, spread = (
                np.array(getattr(each, key, None), float) + np.zeros_like(truth)
                for each in (profile, profile.uncertainty)
            )
            errors.setdefault(key, []).append(np.array([value - truth, spread]).reshape(2, -1))
        delay, slew = errors["latency_s"][-1][0, 0], errors["slew_rad_s"][-1][0, 0] / build.slew
        print(
            f"{seed}: delay {1000 * delay:+.1f} ms, slew {slew:+.1%}, error {ratio:.2f} of the "
            f"nominal robot's (the true build {floor:.2f}), {seconds:.0f} s of CPU"
        )
        for key, rows in errors.items():
            error, spread = np.hstack(rows)
            print(
                f"    so far, {key}: {np.isfinite(error).sum()} of {error.size} shown, RMS error "
                f"{np.sqrt(np.nanmean(error**2)):.3f}, {(np.abs(error) < 2 * spread).sum()} within "
                "twice their uncertainty",
                flush=True,
            )


if __name__ == "__main__":
    main()
