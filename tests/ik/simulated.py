"""A simulated robot with an estimator on it, without ROS."""

import numpy as np

from ouro_common import rotations
from ouro_core.control import control_due
from ouro_core.supervisor import Supervisor
from ouro_description import JOINT_RANGE, kinematics, statics
from ouro_estimation.estimator import ShapeEstimator
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions


class Rig:
    def __init__(self, seed=0, start="flat", **conditions):
        self.sim = SimBackend(seed, start, Conditions(**conditions))
        self.estimator = ShapeEstimator()
        self._supervisor = Supervisor(self.sim)
        self._supervisor.rules.observe(self.sim.newest_sample())
        self._supervisor.enable()
        self._stepped_at = -np.inf

    def run(self, seconds, behavior):
        """Each control step's sample, command, true state and estimated state."""
        steps, end = [], self.sim.now() + seconds
        while self.sim.now() < end:
            for sample in self._supervisor.poll():
                self.estimator.update(sample)
                if control_due(sample.time, self._stepped_at):
                    self._stepped_at = sample.time
                    if (angles := behavior(sample)) is not None:
                        self._supervisor.command("test", angles, sample.time)
                        self.estimator.command(sample.time, self._supervisor.angles)
                    steps.append((sample, angles, self.sim.truth(), self.estimator.state()))
        return steps


def drive(rig, controller, seconds):
    def behavior(sample):
        return controller.step(sample.time, rig.estimator.state(), sample.latched)

    steps = rig.run(seconds, behavior)
    commands = np.array([command for _, command, *_ in steps])
    assert JOINT_RANGE[0] <= commands.min() and commands.max() <= JOINT_RANGE[1]
    return steps


def in_odom(state, point):
    return state.position + rotations.matrix(state.orientation) @ point


def tip(state):
    point = statics.knuckles(state.angles)[-1]
    return in_odom(state, [point.real, 0, point.imag])


def centre(state):
    return in_odom(state, kinematics.body_centre(state.angles))
