"""Advancing a cable as poses arrive."""

import numpy as np
import pytest

from cable.kit import END, LEVEL, START, TUBE, VEE, hand, stretch
from ouro_cable import CableError, Cycle, Scene, Simulation, animate

STILL = [0, 0, 0, 0, 0, 0, 1]
CARRIED = {**TUBE, "points": VEE, "pins": [START], "anchors": [{**END, "link": "hand"}]}


@pytest.mark.parametrize("settings", [{}, {"solver": "static"}], ids=str)
def test_pose_by_pose_gives_what_the_whole_cycle_does(settings):
    scene = Scene(cycle=hand((0, [0, 0, 0]), (1, [-0.2, 0.2, 0]), ease="linear"))
    live = Simulation(scene, **CARRIED, **settings)
    assert live.frames == ("hand",)
    for time_s in np.arange(1, 31) / 30:
        live.advance(time_s, {"hand": scene.cycle.poses("hand", time_s)})
    whole = animate(scene, **CARRIED, **settings)
    assert live.time_s == pytest.approx(1)
    assert np.abs(live.snapshot().points[0] - whole.points[-1]).max() < 2e-5


def test_signals_work_grippers():
    scene = Scene(cycle=Cycle([0], {"hand": STILL}, {"grip": []}))
    gripper = {**END, "signal": "grip", "link": "hand"}
    live = Simulation(scene, **TUBE, points=VEE, pins=[START], grippers=[gripper])
    live.advance(0, signals={"grip": True})
    live.advance(0.5, {"hand": [0, 0.1, 0, 0, 0, 0, 1]})
    assert live.snapshot().points[0, -1] == pytest.approx([0.8, 0.1, 0.5])
    with pytest.raises(CableError, match="did you mean grip"):
        live.advance(0.5, signals={"gripp": True})


@pytest.mark.parametrize("adaptive", [False, True])
def test_skipping_ahead_arrives_at_rest_however_far(adaptive):
    scene = Scene(cycle=Cycle([0], {"hand": STILL}))
    anchors = [{**end, "link": "hand"} for end in (START, END)]
    cable = {**TUBE, "spacing_m": 0.005, "points": VEE, "anchors": anchors, "preroll_s": 0.2}
    live = Simulation(scene, **cable, adaptive=adaptive)
    hung = live.snapshot().points[0]
    live.skip_to(60, {"hand": [50, 0, 0, 0, 0, 1, 0]})
    live.advance(60.5)
    assert np.abs(live.snapshot().points[0] - (hung * [-1, -1, 1] + [50, 0, 0])).max() < 1e-4
    assert stretch(live.snapshot()) < 1e-5


def test_bad_input_is_refused_and_changes_nothing():
    live = Simulation(Scene(cycle=Cycle([0], {"hand": STILL})), **CARRIED)
    live.advance(0.1)
    before = live.snapshot().points
    for time_s, pose, reason in [
        (0.05, STILL, "use skip_to"),
        (0.2, [np.nan, *STILL[1:]], "finite"),
        (0.2, [0] * 7, "zero quaternion"),
    ]:
        with pytest.raises(CableError, match=reason):
            live.advance(time_s, {"hand": pose})
    assert np.array_equal(live.snapshot().points, before)


def test_advancing_to_the_present_says_that_time_is_not_a_step():
    live = Simulation(Scene(cycle=Cycle([0], {"hand": STILL})), **CARRIED)
    live.advance(0.1)
    with pytest.warns(RuntimeWarning, match=r"already at 0\.1 s.*not a step"):
        live.advance(0.1)
    with pytest.raises(CableError, match=r"already at 0\.1 s.*cannot move"):
        live.advance(0.1, {"hand": [0.1, *STILL[1:]]})


def test_looking_at_a_cable_adds_nothing_to_its_rubs():
    scene = Scene(cycle=Cycle([0], {"hand": STILL}), ground_z=-0.003)
    live = Simulation(scene, **TUBE, points=LEVEL, anchors=[{**END, "link": "hand"}])
    live.advance(1, {"hand": [0.2, *STILL[1:]]})
    assert live.snapshot().rubs == live.snapshot().rubs
    assert live.snapshot().rubs[0].slid_m == pytest.approx(0.2, rel=0.01)
