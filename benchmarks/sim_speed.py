"""The batched environment beside bare `mj_step`, on the same wheel and the same random actions.

The contenders take turns in short rounds, so that a busy machine slows them alike.
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import mujoco
import numpy as np

from ouro_description import body, mjcf
from ouro_policy.tasks import TASKS
from ouro_sim.model import resting_positions

ROBOTS = 64
STEPS_PER_ROUND = 10
ROUNDS = 80
Contender = Callable[[np.ndarray], None]


def bare(threads: int) -> Contender:
    """Take ten physics steps in one call, with no servo model, sensors or reward."""
    model, task = mujoco.MjModel.from_xml_string(mjcf()), TASKS["roll"]
    wheels = [mujoco.MjData(model) for _ in range(threads)]
    for data in wheels:
        data.qpos = resting_positions(np.full(body.JOINT_COUNT, body.WHEEL_ANGLE), 0.0)
        data.eq_active = 1
    pool = ThreadPoolExecutor(threads)

    def drive(data: mujoco.MjData, actions: np.ndarray) -> None:
        for action in actions:
            data.ctrl = task.centre + task.scale * action
            mujoco.mj_step(model, data, 10)

    def run(actions: np.ndarray) -> None:
        list(pool.map(drive, wheels, actions.reshape(threads, -1, body.JOINT_COUNT)))

    return run


def environment(world: str, threads: int) -> Contender:
    env = gymnasium.make_vec("ouro_policy:Ouro-v0", ROBOTS, world=world, threads=threads)
    env.reset(seed=0)

    def run(actions: np.ndarray) -> None:
        for action in actions:
            env.step(action)

    return run


def main() -> None:
    contenders = {
        "bare mj_step, 1 thread": bare(1),
        "bare mj_step, 2 threads": bare(2),
        "reference, 1 thread": environment("reference", 1),
        "reference, 2 threads": environment("reference", 2),
        "realistic, 1 thread": environment("realistic", 1),
        "realistic, 2 threads": environment("realistic", 2),
    }
    random = np.random.default_rng(0)
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        actions = random.uniform(-0.6, 0.6, (STEPS_PER_ROUND, ROBOTS, body.JOINT_COUNT))
        for name, run in contenders.items():
            began = time.perf_counter()
            run(actions)
            seconds[name].append(time.perf_counter() - began)
    for name, times in seconds.items():
        peer = seconds[f"bare mj_step,{name.partition(',')[2]}"]
        rate = ROBOTS * STEPS_PER_ROUND / statistics.median(times)
        ratio = statistics.median(a / b for a, b in zip(peer, times, strict=True))
        print(f"{name:26}{rate:7,.0f} control steps/s{ratio:7.2f} × bare on as many threads")


if __name__ == "__main__":
    main()
