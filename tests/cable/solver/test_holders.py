"""Pins, grippers, anchors, rails and connectors."""

import numpy as np
import pytest

from cable.kit import END, LEVEL, START, VEE, WEIGHT, WEIGHTLESS, hand, play, stretch
from ouro_cable import Cycle

GRIPPER = {"signal": "grip", "link": "hand", "location": "End"}
ON_FLOOR = np.add(LEVEL, [0, 0, 0.003])


def test_pins_share_the_weight_and_one_with_a_point_starts_there():
    track = play({}, points=LEVEL, pins=[START, ("End", [0.8, 0, 0])], preroll_s=1)
    assert track.points[0, -1] == pytest.approx([0.8, 0, 0], abs=1e-12)
    assert stretch(track) < 1e-6
    assert [pin.force[0, 2] for pin in track.holders] == pytest.approx([-WEIGHT / 2] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("location", "arc_length"),
    [
        ("Start", 0),
        ("end", 1),
        ({"ArcLength": {"arc_length_m": 0.333, "tolerance_m": 1e-6}}, 0.333),
    ],
)
def test_a_gripper_takes_hold_where_the_cable_is_carries_it_and_lets_go(location, arc_length):
    stops = (0.3, [0.5, 0.1, 0.05]), (1, [0.5, 0.1, 0.25])
    cycle = hand(*stops, signals={"grip": [[0.2, True], [1.1, False]]})
    scene = {"cycle": cycle, "duration_s": 2, "ground_z": 0}
    track = play(scene, points=ON_FLOOR, grippers=[{**GRIPPER, "location": location}])

    grasp, release = track.events
    assert (grasp.kind, release.kind) == ("grasp", "release")
    assert grasp.arc_length_m == pytest.approx(arc_length)
    assert grasp.local_anchor == pytest.approx([arc_length - 0.5, -0.1, -0.047], abs=1e-5)
    for time_s, height in ((0.29, 0.003), (1.1, 0.203)):
        assert track.points_at(time_s)[grasp.node] == pytest.approx(
            [arc_length, 0, height], abs=1e-5
        )
    assert track.points[-1, grasp.node, 2] < 0.01
    assert (track.holders[0].engaged == (track.times >= 0.2) & (track.times < 1.1)).all()


@pytest.mark.parametrize("pulse_s", [1e-3, 1e-5, 1e-10])
def test_every_edge_is_a_step_boundary_however_short_the_pulse(pulse_s):
    edges = [0.1234, 0.1234 + pulse_s, 0.3]
    cycle = hand((0, [0, 0, 0]), signals={"grip": list(zip(edges, [1, 0, 1], strict=True))})
    track = play({"cycle": cycle, "duration_s": 0.3}, points=VEE, pins=[START], grippers=[GRIPPER])
    assert [event.kind for event in track.events] == ["grasp", "release", "grasp"]
    assert [event.source_time_s for event in track.events] == edges
    assert [event.applied_time_s for event in track.events] == edges
    assert set(edges) <= set(track.times)
    assert track.holders[0].engaged[-1]
    # To stop the falling end within 10 µs takes thousands of times its weight, which strains it.
    is_jerk = np.isclose(track.times, edges[1], rtol=0, atol=2e-9)
    assert stretch(track, ~is_jerk) < 1e-5 and stretch(track) < 1e-4
    assert pulse_s != 1e-5 or "gripper0" in [jolt.part for jolt in track.jolts]


def test_a_signal_that_starts_on_holds_through_the_preroll():
    cycle = Cycle([0, 1], {"hand": [0, 0, 0]}, {"grip": [True, True]})
    track = play({"cycle": cycle}, points=VEE, pins=[START], grippers=[GRIPPER], preroll_s=0.5)
    assert [(event.kind, event.applied_time_s) for event in track.events] == [("grasp", 0)]
    assert track.points[:, -1] == pytest.approx(np.tile(VEE[-1], (2, 1)))


def test_one_gripper_hands_over_to_another_without_a_jump():
    times = np.linspace(0, 1, 11)
    frames = {"hand": np.outer(times, [-0.1, 0, 0]), "other": np.outer(times, [0, 0.1, 0])}
    cycle = Cycle(times, frames, {"grip": [[0, 1], [0.6, 0]], "take": [[0.5, 1]]})
    grippers = [GRIPPER, {**GRIPPER, "signal": "take", "link": "other"}]
    track = play({"cycle": cycle}, points=VEE, pins=[START], grippers=grippers)
    assert track.points[-1, -1] == pytest.approx([0.75, 0.05, 0.5])


def test_an_anchor_keeps_its_span_in_a_moving_housing():
    turn = [{"position": [1, 0, 0]}, {"time_s": 1, "position": [0.7, 0, 0], "rpy_deg": [0, 0, 90]}]
    scene = {
        "cycle": {"frames": {"plug": turn}},
        "bodies": [{"name": "plug", "shape": {"Ball": 1}}],
    }
    anchor = {**END, "obstacle": "plug", "length_m": 0.045}
    track = play(scene, points=LEVEL, anchors=[anchor])
    nodes = list(track.holders[0].nodes)
    assert track.arc_lengths[nodes[0]] == pytest.approx(0.955)
    expected = [[0.7, s - 1, 0] for s in track.arc_lengths[nodes]]
    assert track.points[-1, nodes] == pytest.approx(np.array(expected), abs=1e-9)


def test_an_anchor_in_the_middle_is_centred_there():
    track = play({}, points=LEVEL, anchors=[{"location": 0.3, "length_m": 0.05}])
    nodes = track.holders[0].nodes
    assert track.arc_lengths[[nodes[0], nodes[-1]]] == pytest.approx([0.275, 0.325])


@pytest.mark.parametrize("solver", ["dynamic", "static"])
@pytest.mark.parametrize("span", [0, 0.04])
def test_a_carriage_runs_along_its_rail_as_far_as_the_stop(solver, span):
    rail = {"axis": [2, 1, 0], "travel_m": [-0.1, 0]}
    anchor = {**END, "length_m": span, "rail": rail}
    track = play({"duration_s": 2}, points=VEE, pins=[START], anchors=[anchor], solver=solver)
    nodes = list(track.holders[1].nodes)
    laid = play({}, points=VEE, anchors=[anchor]).points[0, nodes]
    rested = track.points[track.times > 1.5][:, nodes]
    assert np.abs(rested - laid + 0.1 * np.array([2, 1, 0]) / 5**0.5).max() < 1e-5


@pytest.mark.parametrize(
    ("shape", "gyration_squared"),
    [({"Ball": 0.05}, 0.4 * 0.05**2), ({"Cuboid": [0.06, 0.01, 0.05]}, (0.06**2 + 0.05**2) / 3)],
)
def test_a_connector_swings_as_a_compound_pendulum(shape, gyration_squared):
    plug = {**START, "shape": shape, "mass_kg": 1, "pose": {"position": [0.002, 0, -0.05]}}
    track = play({"duration_s": 2}, points=LEVEL, pins=[START, END], connectors=[plug])
    x = track.connectors[0].poses[:, 0]
    assert x[0] == pytest.approx(0.002)
    omega = np.sqrt(9.81 * 0.05 / (0.05**2 + gyration_squared))
    assert np.abs(x - 0.002 * np.cos(omega * track.times)).max() < 1e-4


def test_a_connector_loads_the_cable_and_lies_on_the_floor():
    plug = {**END, "name": "plug", "shape": {"Cuboid": [0.02, 0.01, 0.008]}, "mass_kg": 0.05}
    line = [[0, 0, 0.5], [0, 0, 0.1]]
    hung = play({"duration_s": 0.2}, points=line, pins=[START], connectors=[plug])
    assert hung.tension[-1, -1] == pytest.approx(0.05 * 9.81, rel=1e-3)
    dropped = play({"duration_s": 2, "ground_z": -0.1}, points=LEVEL, connectors=[plug])
    assert dropped.connectors[0].poses[-1, 2] == pytest.approx(-0.092, abs=1e-4)


def test_a_connector_does_not_snap_the_cable_to_its_centre():
    plug = {**END, "shape": {"Ball": 0.01}, "mass_kg": 0.01, "pose": {"position": [1.05, 0, 0]}}
    track = play({"duration_s": 0.5, **WEIGHTLESS}, points=LEVEL, connectors=[plug])
    assert track.points[-1, -1] == pytest.approx([1, 0, 0])
    assert track.connectors[0].poses[-1, :3] == pytest.approx([1.05, 0, 0])
