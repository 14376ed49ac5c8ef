"""How well `ouro sysid` does, on emulated builds that it never saw.

Each runs over a pseudo-terminal in lock-step, in the realistic world.
"""

from contextlib import closing

from ouro_core.backend import CONTROL_PERIOD
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.procedures.poser import Poser
from ouro_hardware.procedures.sysid import identify

FIRST_SEED = 7000


def main(builds: int = 20) -> None:
    delays, slews, right = [], [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + builds):
        emulator, sim = emulated_robot(seed=seed)
        with closing(emulator), closing(LockStepBackend(emulator)) as backend:
            response = identify(Poser(backend))
        delays.append(abs(response.latency - sim.build.latency_steps * CONTROL_PERIOD))
        slews.append(abs(response.slew / sim.build.slew - 1))
        right += delays[-1] < CONTROL_PERIOD / 2 and slews[-1] <= 0.15
    print(f"{right} of {builds} have the right latency step, and the slew within 15 %")
    print(f"worst errors: {max(delays) * 1000:.1f} ms, {max(slews):.1%}")


if __name__ == "__main__":
    main()
