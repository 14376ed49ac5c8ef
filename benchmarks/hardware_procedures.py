"""How well `ouro sysid` and the calibration check do, on emulated builds that they never saw.

Each runs over a pseudo-terminal in lock-step, in the realistic world.
"""

import argparse
import bisect
import math
import statistics
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from ouro_core.backend import CONTROL_PERIOD
from ouro_description import JOINT_NAMES
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.procedures.calibration_check import check, check_centres
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.procedures.sysid import identify
from ouro_sim.build import Build

FIRST_SEED = 7000
ERRORS_DEGREES = range(6, 43, 6)


@contextmanager
def poser_on(seed: int, faults: str = "") -> Iterator[tuple[Poser, Build]]:
    emulator, sim = emulated_robot(faults, seed=FIRST_SEED + seed)
    with closing(emulator), closing(LockStepBackend(emulator)) as backend:
        yield Poser(backend), sim.build


def sysid(builds: int = 20) -> None:
    delays, slews, right = [], [], 0
    for seed in range(builds):
        with poser_on(seed) as (poser, build):
            response = identify(poser)
        delays.append(abs(response.latency - build.latency_steps * CONTROL_PERIOD))
        slews.append(abs(response.slew / build.slew - 1))
        right += delays[-1] < CONTROL_PERIOD / 2 and slews[-1] <= 0.15
    print(f"{right} of {builds} have the right latency step, and the slew within 15 %")
    print(f"worst errors: {max(delays) * 1000:.1f} ms, {max(slews):.1%}")


def sound(builds: int = 20) -> None:
    passed = 0
    for seed in range(builds):
        with poser_on(seed) as (poser, _):
            passed += check(poser).passed
    print(f"{passed} of {builds} sound builds pass")


def reversed_servos(builds: int = 2) -> None:
    """Other builds for each joint."""
    for index, joint in enumerate(JOINT_NAMES):
        caught = named = 0
        for seed in range(100 + index * builds, 100 + (index + 1) * builds):
            with poser_on(seed, f"reversed={joint}") as (poser, _):
                findings = check(poser)
            caught += not findings.passed
            named += findings.reversed == [joint]
        print(f"{joint} reversed: caught on {caught} of {builds}, and named on {named}", flush=True)


def centres(builds: int = 3) -> None:
    """By bisection, on top of each build's own offsets of up to 4°."""
    for joint in JOINT_NAMES:
        cells = []
        for sign in (1, -1):
            least = [smallest_seen(seed, joint, sign) for seed in range(builds)]
            cells.append(f"{sign * statistics.median(least):+g}° (worst {sign * max(least):+g}°)")
        print(joint, *cells, sep="  ", flush=True)


def smallest_seen(seed: int, joint: str, sign: int) -> float:
    def is_seen(degrees: int) -> bool:
        with poser_on(seed, f"off_centre={joint}:{sign * degrees}") as (poser, _):
            return bool(check_centres(poser, np.ones(len(JOINT_NAMES))))

    index = bisect.bisect_left(ERRORS_DEGREES, True, key=is_seen)
    return ERRORS_DEGREES[index] if index < len(ERRORS_DEGREES) else math.inf


if __name__ == "__main__":
    parts = {"sysid": sysid, "sound": sound, "reversed": reversed_servos, "centres": centres}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
