"""The rod itself: its material, its rest, and what it reports."""

import numpy as np
import pytest

from cable.kit import (
    END,
    LEVEL,
    START,
    VEE,
    WEIGHT,
    WEIGHTLESS,
    hand,
    moved_since,
    play,
    regular,
    stretch,
)
from ouro_cable import OverstretchWarning, Scene, SolveError
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import surroundings_of
from ouro_cable.solver.cable_solver import CableSolver

ON_HAND = {"location": "End", "link": "hand"}


@pytest.mark.parametrize("rigidity", [0, 1.5e-3])
def test_a_cable_dropped_at_ten_degrees_of_yaw_comes_to_rest_and_stays(rigidity):
    far = [np.cos(np.radians(10)), np.sin(np.radians(10)), 0.3]
    track = play({"duration_s": 8, "ground_z": 0}, points=[[0, 0, 0.2], far], rigidity_nm2=rigidity)
    assert track.times[-2] < 1.5
    assert moved_since(track, 1.5) < 2e-5
    assert track.points[-1, :, 2] == pytest.approx(0.003, abs=1e-6)
    assert track.contact_force[-1].sum() == pytest.approx(WEIGHT * track.arc_lengths[-1], rel=1e-3)


@pytest.mark.parametrize(
    "change", [{}, {"damping_s": 0.2}, {"step_s": 1 / 30}, {"step_s": 1 / 1000}], ids=str
)
def test_damping_and_step_do_not_change_the_resting_shape(change):
    cable = {"points": VEE, "pins": [START, END]}
    rest = play({}, **cable, solver="static").points[0]
    track = play({"duration_s": 6}, **cable, **{"damping_s": 0.04, **change})
    assert np.abs(track.points[-1] - rest).max() < 3e-5


def test_a_stiff_thread_moved_at_its_middle_is_stable_at_the_default_step():
    track = play(
        {"cycle": hand((0, [0, 0, 0]), (0.2, [0, 0.05, 0.05]), (0.4, [0, 0, 0])), "duration_s": 1},
        points=[[0, 0, 0], [0.1, 0, 0]],
        radius_m=2e-4,
        spacing_m=0.002,
        density_kg_m=1e-3,
        rigidity_nm2=2.5e-4,  # Steel.
        anchors=[{"location": 0.05, "link": "hand"}],
    )
    assert stretch(track) < 1e-5
    assert track.curvature.max() < 0.2
    assert np.abs(track.points[-1] - track.points[0]).max() < 1e-4


@pytest.mark.parametrize("solver", ["dynamic", "static"])
@pytest.mark.parametrize("span", [0, 0.045])
def test_two_ends_attached_alike_behave_alike(solver, span):
    anchors = [{**end, "length_m": span} for end in (START, END)]
    track = play({"duration_s": 1}, points=VEE, anchors=anchors, solver=solver)
    mirrored = track.points[:, ::-1] * [-1, 1, 1] + [0.8, 0, 0]
    assert np.abs(track.points - mirrored).max() < 1e-7
    assert track.tension[-1] == pytest.approx(track.tension[-1, ::-1], abs=1e-5)


def test_rest_start_keeps_a_corner_and_straight_springs_it_round():
    corner = [[0, 0, 0], [0.2, 0, 0], [0.2, 0.2, 0]]
    cable = {"points": corner, "anchors": [{**START, "length_m": 0.02}], "preroll_s": 0.5}
    formed, reeled = (play(WEIGHTLESS, **cable, rest=rest) for rest in ("start", "straight"))
    assert formed.points[0, -1] == pytest.approx([0.2, 0.2, 0], abs=1e-6)
    assert reeled.points[0, -1] == pytest.approx([0.4, 0, 0], abs=1e-4)


def test_a_corner_between_nodes_costs_no_length():
    track = play({}, points=[[0, 0, 0], [0.31, 0, 0], [0.31, 0.19, 0]])
    assert track.arc_lengths[-1] == pytest.approx(0.5)
    assert stretch(track) < 1e-5


def test_a_full_fold_is_resisted():
    hairpin = [[0, 0, 0], [0.2, 0, 0], [0, 0.002, 0]]
    track = play(WEIGHTLESS, points=hairpin, anchors=[{**START, "length_m": 0.02}], solver="static")
    assert track.points[0, -1] == pytest.approx([0.4, 0, 0], abs=1e-4)


def test_the_default_rigidity_is_a_tubes_and_grows_with_the_fourth_power():
    def drop(**material):
        clamp = [{**START, "length_m": 0.02}]
        line = [[0, 0, 0], [0.2, 0, 0]]
        return play({}, points=line, anchors=clamp, solver="static", **material).points[0, -1, 2]

    assert drop() == pytest.approx(drop(rigidity_nm2=1.5e-3))
    assert drop(radius_m=0.006) == pytest.approx(drop(rigidity_nm2=16 * 1.5e-3))


def test_a_cable_with_an_axial_stiffness_stretches_by_hookes_law():
    track = play(
        {"cycle": hand((0, [0, 0, 0]), (0.5, [0.1, 0, 0])), "duration_s": 1, **WEIGHTLESS},
        points=LEVEL,
        axial_stiffness_n=50,
        pins=[START],
        anchors=[ON_HAND],
    )
    assert track.tension[-1] == pytest.approx(5, rel=1e-4)
    assert not track.events


def test_without_damping_a_swing_keeps_its_size_and_with_it_fades():
    def swing(**damping):
        line = [[0, 0, 0], [0.05, 0, -1]]
        track = play({"duration_s": 10}, points=line, pins=[START], rigidity_nm2=1, **damping)
        return np.abs(track.points[track.times > 8, -1, 0]).max() / 0.05

    assert swing(damping_s=0) == pytest.approx(1, abs=0.005)
    assert 0.3 < swing() < 0.7


def test_a_preroll_ends_at_rest_however_short():
    track = play({"duration_s": 2}, points=VEE, pins=[START, END], preroll_s=0.05)
    assert track.times.tolist() == [0, 2]
    assert track.points[0, :, 2].min() == pytest.approx(0.2344, abs=1e-3)


@pytest.mark.parametrize("solver", ["dynamic", "static"])
def test_a_straight_rod_that_is_pushed_buckles_and_keeps_its_length(solver):
    scene = {"cycle": hand((0, [0, 0, 0]), (1, [-0.3, 0, 0])), **WEIGHTLESS}
    track = play(scene, points=LEVEL, pins=[START], anchors=[ON_HAND], solver=solver)
    assert stretch(track, regular(track, 60)) < 1e-5
    # The instant before it gives way is kept too, as the holders' peak, and marked as a jolt.
    assert stretch(track) < 1e-4
    assert solver == "static" or {"pin0", "anchor0"} <= {jolt.part for jolt in track.jolts}


@pytest.mark.parametrize("solver", ["dynamic", "static"])
def test_pulling_a_cable_past_its_length_is_reported_with_the_time(solver):
    cycle = hand((0, [0, 0, 0]), (1, [0.4, 0, 0]), (2, [0, 0, 0]), ease="linear")
    with pytest.warns(OverstretchWarning, match=r"past its length at 0\.5\d+ s, by up to 20 %"):
        track = play({"cycle": cycle}, points=VEE, pins=[START], anchors=[ON_HAND], solver=solver)
    assert [event.kind for event in track.events] == ["overstretch", "slack"]
    assert [event.applied_time_s for event in track.events] == pytest.approx([0.5, 1.5], abs=0.04)
    assert np.isfinite(track.points).all()
    assert np.isfinite(track.tension).all()


@pytest.mark.filterwarnings("error")
def test_a_cable_laid_exactly_taut_is_not_overstretched():
    assert stretch(play({"duration_s": 0.5}, points=LEVEL, pins=[START, END])) < 1e-5


def test_pins_further_apart_than_the_cable_is_long_are_reported_at_time_zero():
    with pytest.warns(OverstretchWarning, match=r"at 0\.000 s"):
        play({"duration_s": 0.1}, points=VEE, pins=[START, ("End", [1.1, 0, 0.5])])


def test_a_static_cable_that_nothing_holds_is_refused():
    with pytest.raises(SolveError, match="finds no rest"):
        play({}, points=LEVEL, solver="static")


@pytest.mark.parametrize("solver", ["dynamic", "static"])
def test_torsion_runs_between_anchors_that_hold_the_roll(solver):
    def twisted(roll):
        turn = {"ease": "smooth", "keyframes": [{}, {"time_s": 1, "rpy_deg": [400, 0, 0]}]}
        span = {"length_m": 0.02, "roll": True}
        return play(
            {"cycle": {"frames": {"hand": turn}}, "duration_s": 1.5, **WEIGHTLESS},
            points=[[-0.02, 0, 0], [1.02, 0, 0]],
            anchors=[{**START, **span}, {**ON_HAND, **span, "roll": roll}],
            solver=solver,
        )

    held = twisted(roll=True)
    assert held.twist_deg[[0, -1]] == pytest.approx([0, 400], abs=0.5)
    torque = 1.5e-3 / 1.4 * np.radians(400)
    assert [h.moment[-1, 0] for h in held.holders] == pytest.approx([torque, -torque], rel=5e-3)
    assert np.abs(twisted(roll=False).twist_deg).max() < 0.01


def test_a_rod_is_free_of_twist_where_it_first_comes_to_rest():
    skewed = [[0, 0, 0], [0.1, 0, 0], [0.2, 0.2, 0.2], [0.3, 0.3, -0.1], [0.3, 0.4, -0.1]]
    anchors = [{**end, "length_m": 0.03, "roll": True} for end in (START, END)]
    track = play({}, points=skewed, anchors=anchors, solver="static")
    assert track.twist_deg[0] == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("swing", "drift", "rests"), [(1e-4, 0, True), (1e-4, 2e-4, False), (1e-3, 0, False)]
)
def test_rocking_on_a_ridge_counts_as_rest_but_sliding_or_swinging_does_not(
    monkeypatch, swing, drift, rests
):
    """The moves of a hose on a UR5's hull, where two contacts took turns every few rounds."""
    around = surroundings_of(Scene())
    stepper = CableSolver(read_cable({"points": VEE, "pins": [START]}, "", around), around).stepper
    moves = (np.full((51, 3), drift + swing * (-1) ** (count // 5)) for count in range(10**4))
    monkeypatch.setattr(stepper, "relax_once", lambda *_: next(moves))
    assert stepper.relax() == rests
