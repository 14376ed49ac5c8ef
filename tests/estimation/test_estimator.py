from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ik.simulated import Rig, centre
from ouro_core import backend
from ouro_core.backend import Telemetry
from ouro_core.footprint import footprint
from ouro_core.profile import BuildRanges
from ouro_description import statics
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.behaviors import scripts
from ouro_policy.repertoire import Repertoire
from ouro_sim.world import REALISTIC


def rms(differences):
    return np.sqrt(np.mean(np.square(differences)))


def turn_between(first, second):
    return (
        Rotation.from_quat(first.orientation).inv() * Rotation.from_quat(second.orientation)
    ).magnitude()


def still(time, accel=(0, 0, 9.81), gyro=(0, 0, 0), latched=False):
    reading = np.zeros(backend.READING_SIZE)
    reading[backend.HEAD_ACCEL] = reading[backend.MID_ACCEL] = accel
    reading[backend.HEAD_GYRO] = reading[backend.MID_GYRO] = gyro
    reading[backend.LATCH] = latched
    return Telemetry(time, reading)


def test_the_estimate_halves_the_error_of_the_commands_through_crawl_and_bite():
    rig = Rig(seed=1, world=REALISTIC)
    steps = rig.run(3, lambda sample: scripts.wave(sample.time))
    steps += rig.run(2, Repertoire().gait_maker("bite")().step)
    baseline = rms([command - truth.angles for _, command, truth, _ in steps])
    assert rms([ours.angles - truth.angles for *_, truth, ours in steps]) < baseline / 2


def test_a_rolling_wheel_stays_closed_and_its_distance_is_known():
    rig = Rig(seed=2, start="wheel", world=REALISTIC)
    steps = rig.run(4, Repertoire().create("roll").step)
    *_, truth, ours = steps[-1]
    assert centre(truth)[0] > 0.5
    assert centre(ours)[0] == pytest.approx(centre(truth)[0], rel=0.1)
    assert max(abs(statics.knuckles(ours.angles)[-1]) for *_, ours in steps) < 0.005
    assert np.mean([turn_between(truth, ours) for *_, truth, ours in steps]) < 0.25
    for twist, bound in (("velocity", 0.4), ("angular_velocity", 0.4)):
        true, estimated = (np.array([getattr(s[i], twist) for s in steps]) for i in (2, 3))
        assert rms(estimated - true) < bound * rms(true)


def test_the_servos_delay_is_learned():
    found = []
    for steps in (1, 5):
        rig = Rig(seed=3, ranges=replace(BuildRanges(), latency_steps=(steps, steps)))
        rig.run(3, lambda sample: np.repeat([0, 0.3], 4) * (sample.time % 0.5 > 0.25))
        found.append(rig.estimator.tracker.servos.latency[0])
    assert found[1] - found[0] > 0.04


def test_limp_servos_let_the_estimate_fall_too():
    rig = Rig(seed=4)
    held = rig.run(1.2, lambda sample: np.array([0, 0, 0, 0, 0, 0.7, 0, 0]))[-1][-1]
    assert held.angles[5] > 0.5
    *_, truth, ours = rig.run(1.5, lambda sample: None)[-1]
    assert np.abs(ours.angles - truth.angles).max() < 0.2


def test_the_estimate_recovers_when_the_robot_is_put_down_another_way():
    rig = Rig(seed=5, start="wheel")
    rig.run(0.5, lambda sample: scripts.wheel(0))
    rig.sim.reset(8)
    *_, truth, ours = (steps := rig.run(1.5, lambda sample: scripts.wheel(0)))[-1]
    assert turn_between(*steps[0][2:]) > 1
    assert turn_between(truth, ours) < 0.25


def test_a_run_of_knocks_is_not_taken_for_a_turn():
    estimator = ShapeEstimator()
    for i in range(80):
        estimator.update(still(i / 100, accel=(150 if 30 <= i < 40 else 0, 0, 9.81)))
        assert Rotation.from_quat(estimator.state().orientation).magnitude() < 0.3


def test_a_latch_closed_by_hand_makes_a_wheel():
    estimator = ShapeEstimator()
    for i in range(20):
        estimator.update(still(i / 100, latched=i > 10))
    assert abs(statics.knuckles(estimator.state().angles)[-1]) < 0.01


def test_lean_and_turns_are_followed_but_a_gyros_bias_is_not():
    def final(**reading):
        estimator = ShapeEstimator()
        for i in range(200):
            estimator.update(still(i / 100, **reading))
        return Rotation.from_quat(estimator.state().orientation).as_euler("ZXY")

    assert final(accel=(0, 9.81 * np.sin(1), 9.81 * np.cos(1))) == pytest.approx(
        [0, 1, 0], abs=0.05
    )
    assert final(gyro=(0, 0, 1))[0] == pytest.approx(1.6, abs=0.1)
    assert final(gyro=(0, 0, 0.05))[0] == 0


def test_a_robot_that_is_rolled_onto_its_back_by_hand_still_points_the_same_way():
    estimator = ShapeEstimator()
    for i in range(300):
        lean, rate = np.pi * np.clip(i / 100 - 0.5, 0, 1), np.pi * (50 < i <= 150)
        accel = (0, 9.81 * np.sin(lean), 9.81 * np.cos(lean))
        estimator.update(still(i / 100, accel=accel, gyro=(rate, 0, 0)))
    state = estimator.state()
    axes = Rotation.from_quat(state.orientation).as_matrix()
    assert axes == pytest.approx(np.diag([1, -1, -1]), abs=0.25)
    assert abs(footprint(state).heading) == pytest.approx(np.pi, abs=0.05)  # A flip will face so.


def test_bad_numbers_and_broken_time_do_no_harm():
    estimator = ShapeEstimator()
    estimator.update(still(0.0, accel=(np.nan, 0, 0)))
    assert np.isfinite(estimator.state().position).all()
    for time in (0.0, 0.01, 0.01, 0.005, 0.2, 1e9, 3.0, 3.01):
        estimator.command(time, np.full(8, np.inf))
        estimator.update(still(time))
        estimator.update(still(time + 0.001, gyro=(0, 1e30, 0)))
    state = estimator.state()
    assert np.abs(state.angles).max() < 0.05
    assert state.position == pytest.approx([-0.208, 0, 0.009], abs=0.003)
