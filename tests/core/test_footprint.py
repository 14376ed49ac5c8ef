import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ouro_core.backend import Command
from ouro_core.body_state import BodyState
from ouro_core.footprint import footprint
from ouro_description.kinematics import body_centre
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from support.processes import ROOT


@pytest.mark.parametrize("pitch", np.linspace(-3, 3, 7))
def test_the_heading_ignores_how_far_the_wheel_has_turned(pitch):
    angles, turn = np.full(8, 0.7), Rotation.from_euler("ZXY", [2.0, 0.2, pitch])
    spin = turn.inv().apply([0, 0, 0.3])
    found = footprint(BodyState(angles, np.ones(3), turn.as_quat(), None, np.zeros(3), spin))
    assert (found.heading, found.turn_rate) == pytest.approx((2.0, 0.3))
    assert (found.x, found.y) == pytest.approx(1 + turn.apply(body_centre(angles))[:2])


def test_a_robot_on_its_side_keeps_its_last_heading():
    fallen = Rotation.from_euler("X", math.pi / 2).as_quat()
    assert footprint(BodyState(np.zeros(8), np.zeros(3), fallen), last_heading=1.0).heading == 1.0


def test_place_and_speed_are_those_of_the_simulators_centre_of_mass():
    sim = SimBackend(seed=2)
    found, distances = [], []
    for step in range(300):
        sim.send(Command(0.55 * np.sin(2 * np.pi * (0.012 * step - np.arange(1, 9) / 5))))
        sim.receive()
        found.append(footprint(sim.truth()))
        distances.append(sim.distance())
    assert [each.x - found[0].x for each in found] == pytest.approx(distances, abs=0.005)
    travelled = np.cumsum([0.01 * each.forward_speed for each in found])
    assert distances[-1] > 0.05 and travelled == pytest.approx(distances, abs=0.01)


def test_it_is_under_the_centre_of_mass_of_the_users_own_body():
    ranges = Conditions.load("reference", ROOT / "examples/heavy_robot.json").ranges
    sim = SimBackend(conditions=Conditions(ranges=ranges, randomize=False))
    true_x = sim._state.centre[0, 0]
    assert footprint(sim.truth(), design=sim.design).x == pytest.approx(true_x, abs=0.001)
    assert abs(footprint(sim.truth()).x - true_x) > 0.005
