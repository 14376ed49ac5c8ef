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
    (cable,), problems = live.cables, []
    for start_s, spin in ((0, 0.0), (2, 2.5), (4, 0.0)):
        times = start_s + np.arange(40) / 20
        rows = np.tile([0, 0.17, 0, 0, 0.52, spin], (len(times), 1))
        for end in range(1, len(times)):
            cable.follow(Series(times[:end], rows[:end]), {})
            status = cable.take_status()
        problems.append(status.problems)
    assert not problems[0] and not problems[2]
    assert "forearm to tool, twist rate" in problems[1][0]
