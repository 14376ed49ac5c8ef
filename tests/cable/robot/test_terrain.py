import numpy as np
import pytest

from ouro_cable.robot.harness import load_harness
from ouro_cable.robot.links import FLAT, link_poses
from ouro_cable.robot.live import LiveCables
from ouro_cable.robot.postures import Posture
from ouro_description.body import TREAD_RADIUS
from ouro_sim.terrain import Terrain


def flat_at(time, x, height):
    return Posture(
        time, FLAT, link_poses(FLAT, np.array([x, 0, height + TREAD_RADIUS, 0, 0, 0, 1]))
    )


@pytest.mark.parametrize("rise", [0.04, -0.04])
def test_a_tether_is_drawn_over_a_step_and_lies_on_both_levels(rise):
    ground = Terrain.parse([{"kind": "step", "at_m": 0.3, "height_m": rise}]).draw(0)
    cables = LiveCables(load_harness(), wires=False, tether=True)
    cables.tether.stand_on(ground)
    for time in np.arange(0, 4.5, 0.04):
        x = min(0.25 * time, 0.9) - 0.2
        (line,) = cables.follow(flat_at(time, x, float(ground.height(x + 0.25))))
    x, _, z = line.points.T
    above = z - ground.height(x)
    assert above[np.abs(x - 0.3) > 0.01].min() > 0
    assert above[x < 0.25].min() < 0.004 and above[x > 0.35].min() < 0.004


def test_the_floor_that_a_robot_has_left_above_it_crushes_no_wire():
    cables = LiveCables(load_harness(), wires=True, tether=False)
    level, sunk = (cables.follow(flat_at(time, 0, z)) for time, z in ((0, 0), (1, -0.04)))
    assert [line.name for line in sunk] == [line.name for line in level]
    assert all(
        a.points == pytest.approx(b.points, abs=0.002) for a, b in zip(level, sunk, strict=True)
    )
