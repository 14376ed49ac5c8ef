"""The Gymnasium environment of the real robot, on the emulator's serial port."""

from contextlib import closing, contextmanager

import gymnasium
import numpy as np
import pytest

from hardware.rig import Served
from ouro_core import OuroError
from ouro_core.stop_rules import StopRules
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware.calibration import Calibration
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.store import RobotStore
from ouro_policy import Policy
from ouro_policy.environments.robot_env import RobotEnv
from ouro_policy.tasks import TASKS
from support.processes import wait_until


@contextmanager
def in_lock_step(task, start, faults=""):
    emulator, sim = emulated_robot(faults, seed=3, start=start)
    with closing(emulator), closing(LockStepBackend(emulator)) as link:
        yield RobotEnv(TASKS[task], link, StopRules(), ShapeEstimator(), "rgb_array"), link, sim


def is_limp(link, sim):
    for _ in range(10):
        link.receive()
    return not sim._state.powered[0]


def test_the_loop_that_runs_the_simulator_rolls_the_robot():
    simulated, policy = gymnasium.make("ouro_policy:Ouro-v0"), Policy.load("roll")
    with in_lock_step("roll", "wheel") as (env, link, sim):
        assert env.observation_space == simulated.observation_space
        assert env.action_space == simulated.action_space
        observation, info = env.reset()
        assert info.keys() == simulated.reset()[1].keys()
        began, place, total, steps, ended = link.now(), sim.distance(), 0.0, 0, False
        while not ended:
            observation, reward, terminated, ended, info = env.step(policy.act(observation))
            total, steps = total + reward, steps + 1
            assert not terminated
        assert steps == 400 and link.now() - began == pytest.approx(8, abs=0.2)
        assert info["distance"] == pytest.approx(sim.distance() - place, rel=0.05)
        assert info["distance"] > 3 and total > 0 and info["latched"]
        assert np.abs(info["angles"] - sim.truth().angles).mean() < 0.15
        assert env.render().shape == (280, 560, 3) and is_limp(link, sim)


def test_a_safety_stop_raises_and_leaves_it_limp():
    with in_lock_step("roll", "wheel") as (env, link, sim):
        env.reset()
        with pytest.raises(OuroError, match=r"drew over 3\.1 A"):
            for _ in range(200):
                env.step(np.ones(8))
        assert is_limp(link, sim)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(np.zeros(8))


def test_the_wrong_shape_is_refused_before_anything_moves():
    with in_lock_step("roll", "flat") as (env, link, sim):
        with pytest.raises(OuroError, match="latch is open"):
            env.reset()
        assert is_limp(link, sim) and np.abs(sim.truth().angles).max() < 0.2


def test_a_late_action_ends_the_episode_and_the_next_one_runs(caplog):
    with in_lock_step("crawl", "flat") as (env, link, _):
        env.reset()
        for _ in range(200):  # as while a learner updates its networks
            link.emulator.step()
        assert env.step(np.zeros(8))[1:4] == (0.0, False, True) and "late" in caplog.text
        env.reset()
        assert env.step(np.zeros(8))[2:4] == (False, False)


@pytest.mark.realtime
def test_it_is_made_on_a_port_and_closing_leaves_it_limp(caplog):
    emulator, sim = emulated_robot(seed=1)
    Calibration().save(RobotStore(emulated=True).calibration_path)
    with closing(Served(emulator)):
        name = "ouro_bringup.robot_env:OuroRobot-v0"
        with closing(gymnasium.make(name, port=emulator.port, task="crawl", gain=1)) as env:
            env.reset()
            for _ in range(25):
                *_, terminated, truncated, info = env.step(np.eye(8, dtype=np.float32)[7])
                assert not (terminated or truncated)
            assert info["angles"][7] > 0.5 and sim.truth().angles[7] > 0.5
        wait_until(lambda: not sim._state.powered[0])
    assert "unplug the battery" in caplog.text
