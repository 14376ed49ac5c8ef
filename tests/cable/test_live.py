"""A scene that follows joint positions as they arrive."""

import numpy as np
import pytest

from cable.kit import dressed_arm
from ouro_bag.series import Series
from ouro_cable import animate, extremes
from ouro_cable.live import LiveScene
from ouro_cable.scene.scene import surroundings_of


def samples_of(scene, live, times):
    robot = surroundings_of(scene).robot
    return np.column_stack([robot.position(name, times) for name in live.joints])


def test_jittery_samples_give_the_replays_loads_and_a_cable_that_stays_on_its_clamps():
    scene, times = dressed_arm(4), np.arange(-125, 500) / 125
    live = LiveScene(scene)
    stamps = 1.7e9 + times + np.random.default_rng(0).uniform(-5e-4, 5e-4, len(times))
    rows, (cable,) = samples_of(scene, live, times), live.cables
    for end in range(1, len(times), 4):
        drawing = cable.follow(Series(stamps[:end][-100:], rows[:end][-100:]), {})
        if end == 101:
            cable.take_status()
    track, status = animate(scene, **scene.cables[0]), cable.take_status()
    assert drawing.points[-1] == pytest.approx(track.points_at(times[end - 1])[-1], abs=1e-4)
    for found, replayed in zip(status.extremes, extremes(track), strict=True):
        least = 1 if "twist" in found.quantity else 1e-3  # A degree, or a degree a metre.
        assert found.value == pytest.approx(replayed.value, rel=0.1, abs=least), found.quantity


def test_a_jump_is_skipped_and_a_limit_is_broken_only_while_it_is():
    live = LiveScene(dressed_arm(max_twist_deg_m=150))
    (cable,), times = live.cables, np.arange(71) / 20
    rows = np.tile([0, 0.17, 0, 0, 0.52, 0.0], (len(times), 1))
    rows[20:40, 5] = 2.5
    statuses = []
    for end in range(1, len(times) + 1):
        cable.follow(Series(times[:end], rows[:end]), {})
        statuses.append(cable.take_status())
    statuses = statuses[11:]  # Until the joints move, the cable follows them 0.52 s late.
    assert not any(status.extremes for status in statuses[20:29] + statuses[40:49])
    assert all(status.extremes and not status.problems for status in (statuses[19], statuses[59]))
    assert "forearm to tool, twist rate" in statuses[39].problems[0]
