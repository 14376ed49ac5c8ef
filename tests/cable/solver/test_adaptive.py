"""Adaptive cables: which joints are active, what a switch does, and how right the result is."""

import numpy as np
import pytest

from cable.kit import END, START, TUBE, VEE, WEIGHTLESS, benchmark, hand, lengths, play, stretch
from ouro_cable import Scene, Tracks, animate_many, extremes
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import surroundings_of
from ouro_cable.solver.cable_solver import CableSolver

cases = benchmark("cable_adaptive")
ALWAYS = 54  # 50 uniform joints, and 2 at each end.
NO_THRESHOLDS = dict.fromkeys(("min_angular_velocity_deg", "min_angular_acceleration_deg"), 0)


def flick(adaptive, joints=1000, duration_s=0.8, height=0.3):
    """30 m of taut line, flicked sideways at its start. The wave runs at about 26 m/s."""
    cycle = hand((0.05, [0, 0, 0]), (0.2, [0, height, 0]), (0.35, [0, 0, 0]))
    return play(
        {"cycle": cycle, "duration_s": duration_s},
        points=[[0, 0, 0], [15, 0, -2], [30, 0, 0]],
        spacing_m=2 * np.hypot(15, 2) / joints,
        damping_s=0.001,
        preroll_s=0.02,
        anchors=[{**START, "link": "hand"}],
        pins=[END],
        adaptive=adaptive,
    )


def extra_joints(track, time_s):
    return track.arc_lengths[track.active[track.frame_at(time_s)] & ~track.active[0]]


@pytest.mark.parametrize("scale", [1, 30])
def test_at_rest_only_the_uniform_and_boundary_joints_are_active(scale):
    cable = {"points": np.multiply(VEE, scale), "spacing_m": scale / 1000, "pins": [START, END]}
    track = play({"duration_s": 3}, **cable, preroll_s=0.1, adaptive=True)
    active = np.flatnonzero(track.active[-1])
    assert len(active) == ALWAYS
    assert {0, 1, 999, 1000} < set(active)
    assert set(np.diff(active[2:-2])) == {19, 20}
    assert not track.importance[-1].any()


def test_a_cable_that_comes_to_rest_gives_its_joints_back():
    cable = {"points": np.multiply(VEE, 5), "spacing_m": 0.005, "pins": [START, END]}
    track = play({"duration_s": 10}, **cable, damping_s=0.1, adaptive=True)
    counts = track.active.sum(axis=1)
    assert (counts.max(), counts[-1]) == (ALWAYS + 100, ALWAYS)
    rest = play({}, **cable, solver="static").points[0]
    assert np.abs(track.points[-1] - rest).max() < 0.005


def test_the_active_joints_travel_with_a_wave():
    track = flick(True)
    for time_s in (0.4, 0.6, 0.8):
        crest = track.arc_lengths[track.points_at(time_s)[:, 1].argmax()]
        assert np.mean(np.abs(extra_joints(track, time_s) - crest) < 5) > 0.7
        importance = track.importance[track.frame_at(time_s)]
        assert (
            abs(np.average(track.arc_lengths, weights=importance) - crest) < 3.9
        )  # Half the pulse.
        # At first the busiest joint is rightly the one beside the hand, which just stopped.
        assert time_s == 0.4 or abs(track.arc_lengths[importance.argmax()] - crest) < 5
    assert crest > 12
    assert np.abs(track.points[-1] - flick(False).points[-1]).max() < 0.02
    assert stretch(track) < 1e-4


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ({}, ALWAYS + 100),
        ({"active_joint_budget_percent": 0}, ALWAYS),
        ({"active_joint_budget_percent": 100}, 400),
        ({"max_active_joints": 70}, 70),
        ({"max_active_joints": 70, "uniform_subdivisions": 120}, 120),
        (
            {
                "active_joint_budget_percent": 0,
                "first_boundary_joints": 9,
                "last_boundary_joints": 5,
            },
            64,
        ),
        ({"max_motion_samples": 1, "max_active_joints": 80}, 80),
        ({"min_angular_velocity_deg": 1e9, "min_angular_acceleration_deg": 1e9}, ALWAYS),
        ({"angular_velocity_coefficient": 0, "angular_acceleration_coefficient": 0}, ALWAYS),
    ],
    ids=str,
)
def test_the_settings_bound_the_active_joints(settings, most):
    assert flick(settings or True, duration_s=0.4).active.sum(axis=1).max() == most


def test_a_cable_with_few_joints_is_solved_in_full():
    cable = {"points": VEE, "pins": [START, END]}
    full, adaptive = (play({"duration_s": 0.5}, **cable, adaptive=on) for on in (False, True))
    assert adaptive.active.all()
    assert np.abs(adaptive.points - full.points).max() < 1e-6


@pytest.mark.parametrize("joints", [400, 4000])
def test_resolution_does_not_change_what_activates(joints):
    def activates(height):
        return flick(True, joints, 0.4, height).active.sum(axis=1).max() > ALWAYS

    assert not activates(5e-5)
    assert activates(1e-3)


@pytest.mark.parametrize(("stiffness", "activates"), [(500, True), (None, False)])
def test_the_linear_terms_act_only_on_a_cable_that_stretches(stiffness, activates):
    settings = {"angular_velocity_coefficient": 0, "angular_acceleration_coefficient": 0}
    track = play(
        {"cycle": hand((0, [0, 0, 0]), (0.1, [-0.2, 0, 0])), **WEIGHTLESS},
        points=[[0, 0, 0], [20, 0, 0]],
        axial_stiffness_n=stiffness,
        anchors=[{**START, "link": "hand"}],
        adaptive=settings,
    )
    assert (track.active.sum(axis=1).max() > ALWAYS) == activates


def test_an_inactive_stretch_keeps_its_shape():
    def chord_shares(track):
        chords = np.linalg.norm(track.points[:, 2:] - track.points[:, :-2], axis=2)
        return chords / (lengths(track)[:, 1:] + lengths(track)[:, :-1])

    track = flick(True, duration_s=0.6)
    bends = chord_shares(track)
    was_active = np.array(
        [track.active[max(k - 1, 0) : k + 2].any(axis=0) for k in range(len(bends))]
    )
    changes = np.abs(np.diff(bends, axis=0))
    assert changes[~was_active[1:, 1:-1]].max() < 1e-9
    # Active joints bend at least as the full solve's do. Any more is a kink, and no merit.
    full = np.abs(np.diff(chord_shares(flick(False, duration_s=0.6)), axis=0)).max()
    assert 1e-6 < full < min(changes.max(), 1e-4)


def test_a_switch_moves_nothing_and_adds_no_energy():
    around = surroundings_of(Scene(cycle=hand((0, [0, 0, 0]), (0.2, [0, 0.3, 0]))))
    anchor = {**START, "link": "hand", "length_m": 0.05, "roll": True}
    settings = {**TUBE, "points": np.multiply(VEE, 3), "spacing_m": 0.003, "anchors": [anchor]}
    solver = CableSolver(
        read_cable({**settings, "axial_stiffness_n": 1e3, "adaptive": True}, "", around), around
    )
    solver.start()
    arcs, random = solver.layout.arc_lengths, np.random.default_rng(0)

    def elastic(strain, parts):
        twisting = np.sum(strain[:, 0] ** 2 / parts["twist_length"]) / 1.4
        return twisting + np.sum(strain[:, 1:].T ** 2 / parts["bend_length"])

    def nodes_now():
        return solver.builder.present(solver.rod, solver.time_s, ()).points

    def energies(switched):
        rod, nodes = solver.rod, solver.rod.nodes[1:-1]
        solver._adapter._unfold()
        velocity = [np.interp(arcs, arcs[rod.points["node"]], v) for v in rod.points["velocity"].T]
        first, second = np.array(velocity)[:, :-1], np.array(velocity)[:, 1:]
        kinetic = np.sum((first**2 + first * second + second**2) * np.diff(arcs))
        joints, links = rod.joints[1:-1], rod.carriers
        bending = elastic(joints["strain"] - joints["rest"], joints)
        in_nodes = elastic(nodes["excess"], nodes)
        stretching = np.sum((links["chord"] - links["rest_chord"]) ** 2 / links["compliance"])
        in_segments = 1e3 * np.sum(
            (solver.rod.nodes["length"][:-1] - np.diff(arcs)) ** 2 / np.diff(arcs)
        )
        # New joints and links account for no more than is stored in the nodes.
        assert not switched or bending <= in_nodes * (1 + 1e-9)
        assert stretching <= in_segments * (1 + 1e-6)
        return np.array([kinetic, in_nodes, in_segments])

    for start in np.arange(12) / 30:
        times = start + np.arange(9) / 240
        solver.steps(times, solver.path(times), np.zeros(8, bool))
        points, before = nodes_now(), energies(switched=False)
        solver._adapter._switch(np.union1d(solver._adapter._fixed, random.choice(len(arcs), 80)))
        assert np.abs(nodes_now() - points).max() < 1e-12
        assert np.all(energies(switched=True) <= before * (1 + 1e-9))


def test_without_damping_switching_never_feeds_a_swing():
    line = [[0, 0, 0], [3, 0, -4]]
    cable = {"points": line, "spacing_m": 0.005, "pins": [START], "damping_s": 0}
    track = play({"duration_s": 6}, **cable, adaptive=NO_THRESHOLDS)
    speeds = np.gradient(track.points, track.times, axis=0)[1:-1]
    energy = (0.5 * np.sum(speeds**2, axis=2) + 9.81 * track.points[1:-1, :, 2]).mean(axis=1)
    swing = 9.81 * (2.5 - 2)
    assert np.any(track.active[1:] != track.active[:-1], axis=1).sum() > 20
    assert (energy - np.minimum.accumulate(energy)).max() < 0.005 * swing
    assert energy[0] - energy[-1] < 0.05 * swing


def test_an_inactive_stretch_collides_along_its_whole_length():
    wire = {"Cylinder": {"radius": 0.002, "half_height": 1}}
    pegs = [({"position": [x, 0, -0.05], "rpy_deg": [90, 0, 0]}, wire) for x in (0.137, 0.861)]
    settings = {"active_joint_budget_percent": 0, "uniform_subdivisions": 0}
    cable = {"points": [[0, 0, 0], [1, 0, 0]], "spacing_m": 0.005, "extra_colliders": pegs}
    track = play({"duration_s": 1}, **cable, adaptive=settings)
    assert track.active[-1].sum() == 4
    assert track.points[-1, 2:-2, 2] == pytest.approx(-0.045, abs=1e-4)


def test_with_no_budget_a_stiff_cable_bends_and_twists_as_a_uniform_one():
    def cantilever(**settings):
        cable = {"points": [[-0.01, 0, 0], [0.3, 0, 0]], "anchors": [{**START, "length_m": 0.01}]}
        return play({"duration_s": 4}, **cable, spacing_m=3e-4, damping_s=0.1, **settings)

    tip = cantilever(adaptive={"active_joint_budget_percent": 0}).points[-1, -1]
    assert tip == pytest.approx([0.22807, 0, -0.18126], abs=3e-4)


def test_held_points_and_connectors_stay_active():
    cycle = hand((0.2, [0, 0, 0]), (0.6, [0, 0.1, 0.1]), signals={"grip": [[0.2, 1]]})
    cable = {
        "points": VEE,
        "spacing_m": 0.001,
        "pins": [START],
        "grippers": [{"location": 0.777, "signal": "grip", "link": "hand"}],
        "connectors": [{"location": 0.333, "shape": {"Ball": 0.01}, "mass_kg": 0.02}],
    }
    full, adaptive = (play({"cycle": cycle}, **cable, adaptive=on) for on in (False, True))
    assert adaptive.active[:, [333, 777]].all()
    carried = adaptive.points[-1, 777] - adaptive.points_at(0.2)[777]
    assert carried == pytest.approx([0, 0.1, 0.1], abs=1e-9)
    assert (
        np.abs(adaptive.connectors[0].poses[-1, :3] - full.connectors[0].poses[-1, :3]).max() < 0.01
    )


def test_a_coil_with_a_whole_turn_between_uniform_joints_is_solved():
    angles = np.linspace(0, 8 * np.pi, 401)
    coil = 0.1 * np.c_[np.cos(angles), np.sin(angles), 0.001 * angles]
    cable = {"points": coil, "rest": "start", "spacing_m": 0.005}
    track = play({"duration_s": 0.2}, **cable, adaptive={"uniform_subdivisions": 3})
    assert np.abs(track.points[-1] - track.points[0] - [0, 0, -0.1962]).max() < 1e-3


@pytest.mark.parametrize("name", [pytest.param("tether", marks=pytest.mark.slow), "tow", "swing"])
def test_a_smoothly_moving_cable_is_close_to_the_full_solve(name):
    case = getattr(cases, name)(1000)
    case[0].duration_s = min(case[0].duration_s, 10 if name == "tether" else 3)
    full, adaptive = cases.solve(case, False), cases.solve(case, True)
    result = cases.compare(full, adaptive)
    assert np.isfinite(adaptive.track.curvature).all()
    assert result.shape_error < 0.001
    assert result.tension_error < 0.025


def test_on_a_draped_cable_adaptive_joints_beat_as_many_even_ones():
    _, adaptive, even = cases.drape_errors(cases.hang_over())
    assert adaptive < even / 2


@pytest.mark.parametrize("name", ["over_edge", "dropped_on_edge"])
def test_over_an_edge_its_bends_and_peaks_are_within_a_tenth_of_the_full_solve(name):
    full, adaptive = (cases.solve(getattr(cases, name)(), on).track for on in (False, True))
    assert adaptive.curvature.max() == pytest.approx(full.curvature.max(), rel=0.1)
    assert adaptive.curvature[-1].max() == pytest.approx(full.curvature[-1].max(), rel=0.1)
    assert adaptive.tension.max() == pytest.approx(full.tension.max(), rel=0.1)
    assert np.linalg.norm(adaptive.points[-1] - full.points[-1], axis=1).max() < 0.015


def test_a_bend_that_the_joints_cannot_follow_is_in_doubt():
    track = cases.solve(cases.over_edge(), {"active_joint_budget_percent": 0}).track
    assert "adaptive joints" in extremes(track)[0].doubt


def test_activity_is_saved_with_the_tracks(tmp_path):
    cable = {**TUBE, "points": VEE, "spacing_m": 0.002, "pins": [START], "adaptive": True}
    tracks = animate_many(Scene(duration_s=0.2), [cable])
    tracks.save(tmp_path / "t.npz")
    loaded = Tracks.load(tmp_path / "t.npz")["cable"]
    assert np.array_equal(loaded.active, tracks["cable"].active)
    assert (loaded.importance.min(), loaded.importance.max()) == (0, pytest.approx(1, abs=0.1))
