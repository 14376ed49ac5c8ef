import numpy as np
import pytest

from ouro_core import backend
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.findings import UnclearError
from ouro_hardware.assembly.measuring import RoutineRecording, measure
from ouro_hardware.assembly.mounting import find_quarter_turns
from ouro_hardware.assembly.routine import posing, probing


def nodding(routine):
    """Both IMUs pitch as j8 is told to, with a real sensor's bias, noise and lost packets."""
    random = np.random.default_rng(0)
    seconds = np.arange(0, routine.ends[-1], 0.01)
    pitch = routine.angles(seconds)[:, -1]
    accel = 9.81 * np.c_[np.sin(pitch), 0 * pitch, np.cos(pitch)] + [0, 0, 0.7]
    gyro = np.c_[0 * pitch, 0.2 - np.gradient(pitch, seconds), 0 * pitch]
    readings = np.c_[accel, accel, gyro, gyro, np.ones((len(pitch), 2))]
    readings[:, :12] += random.normal(0, [0.4] * 6 + [0.05] * 6, (len(pitch), 12))
    heard = random.random(len(pitch)) > 0.05
    return RoutineRecording(seconds[heard], readings[heard])


def test_pitches_are_measured_through_the_sensors_biases():
    routine = posing(networks.arrays()["poses"])
    measures = measure(routine, nodding(routine))
    assert np.degrees(np.abs(measures[:, :2].T - routine.poses[:, -1])).max() < 1.2
    assert measures[:, 2:] == pytest.approx(1)


def test_a_board_that_is_askew_is_not_taken_for_a_square_one():
    readings = nodding(posing(networks.arrays()["poses"])).readings
    assert find_quarter_turns(readings) == {"imu_head": 0, "imu_mid": 0}
    rate = readings[:, backend.HEAD_GYRO][:, 1]
    readings[:, backend.HEAD_GYRO] = np.outer(rate, [0.5, 0.866, 0])
    with pytest.raises(UnclearError, match="30° askew"):
        find_quarter_turns(readings)


def test_until_the_wiring_is_known_only_one_servo_is_ever_bent():
    routine = probing()
    angles = routine.angles(np.arange(0, routine.ends[-1], 0.02))
    assert np.count_nonzero(angles, axis=1).max() == 1 and np.abs(angles).max(axis=0).min() == 0.8
