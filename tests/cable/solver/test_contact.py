"""Contact and friction against every kind of collider."""

import numpy as np
import pytest
import trimesh

from cable.kit import END, LEVEL, START, VEE, densely, hand, moved_since, play, stretch

ACROSS = {"position": [0.4, 0, 0], "rpy_deg": [90, 0, 0]}
OVER_THE_TOP = [[0, 0, -0.2], [0.3, 0, 0.15], [0.5, 0, 0.15], [0.8, 0, -0.2]]

# Each shape, lying across the cable's way, and the distance from its section in the cable's plane.
SHAPES = {
    "ball": ({"Ball": 0.1}, lambda x, z: np.hypot(x, z) - 0.1),
    "cylinder": (
        {"Cylinder": {"radius": 0.1, "half_height": 1}},
        lambda x, z: np.hypot(x, z) - 0.1,
    ),
    "capsule": ({"Capsule": {"radius": 0.1, "half_height": 1}}, lambda x, z: np.hypot(x, z) - 0.1),
    "cuboid": (
        {"Cuboid": [0.1, 0.1, 1]},
        lambda x, z: np.hypot(np.maximum(abs(x) - 0.1, 0), np.maximum(abs(z) - 0.1, 0)),
    ),
    "hull": (
        {"ConvexHull": [[x, y, z] for x, y in ((-0.1, 0), (0.1, 0), (0, 0.1)) for z in (-1, 1)]},
        lambda x, z: np.hypot(abs(x) - (t := np.clip((abs(x) - z + 0.1) / 2, 0, 0.1)), z - 0.1 + t),
    ),
}


@pytest.mark.parametrize("solver", ["dynamic", "static"])
@pytest.mark.parametrize("name", SHAPES)
def test_a_draped_cable_touches_the_shape_and_no_part_of_it_is_inside(name, solver):
    shape, distance = SHAPES[name]
    scene = {"duration_s": 1.5, "bodies": [{"name": "it", "shape": shape, "pose": ACROSS}]}
    track = play(
        scene,
        points=OVER_THE_TOP,
        rigidity_nm2=1e-5,
        damping_s=0.05,
        pins=[START, END],
        obstacles=["it"],
        solver=solver,
    )
    x, _, z = densely(track.points[-1], 200).T
    assert distance(x - 0.4, z).min() == pytest.approx(0.003, abs=3e-5)
    assert track.points[-1, :, 2].max() > 0.09


def test_only_the_chosen_bodies_collide():
    bodies = [{"name": "table", "shape": {"Cuboid": [1, 1, 0.01]}, "pose": [0, 0, -0.1]}]
    scene = {"duration_s": 0.5, "bodies": bodies}
    assert play(scene, points=LEVEL).points[-1, 0, 2] < -1
    assert play(scene, points=LEVEL, obstacles=["table"]).points[-1, 0, 2] > -0.09


def test_extra_colliders_are_pose_and_shape_pairs():
    shelf = ({"position": [0, 0, -0.1], "quaternion": [0, 0, 0, 1]}, {"Cuboid": [2, 1, 0.01]})
    track = play({"duration_s": 0.5}, points=LEVEL, extra_colliders=[shelf])
    assert track.points[-1, :, 2] == pytest.approx(-0.087, abs=1e-5)


def test_a_fast_cable_catches_on_a_wire_that_passes_between_its_nodes():
    wire = {"Cylinder": {"radius": 0.0005, "half_height": 1}}
    peg = {"position": [0.5, 0, -1], "rpy_deg": [90, 0, 0]}
    track = play({"duration_s": 1.5}, points=LEVEL, spacing_m=1 / 49, extra_colliders=[(peg, wire)])
    assert track.points[-1, :, 2].max() > -1


def test_a_moving_link_carries_a_cable_by_friction_without_slip():
    cycle = hand((0.2, [0, 0, 0]), (1.7, [0.3, 0.2, 0.1]))
    tray = {
        "name": "tray",
        "frame": "hand",
        "shape": {"Cuboid": [2, 1, 0.01]},
        "pose": [0, 0, -0.013],
    }
    scene = {"cycle": cycle, "duration_s": 2, "bodies": [tray]}
    links = [{"robot": "arm", "link": "hand"}]
    gripped = play(scene, points=LEVEL, collision_links=links)
    assert np.abs(gripped.points[-1] - gripped.points[0] - [0.3, 0.2, 0.1]).max() < 2e-5
    slippery = play(scene, points=LEVEL, collision_links=links, friction=0)
    assert np.abs(slippery.points[-1] - slippery.points[0] - [0, 0, 0.1]).max() < 2e-5


def test_a_fast_thin_blade_does_not_pass_through():
    cycle = hand((0, [0.4, -0.1, 0.2]), (0.05, [0.4, 0.1, 0.2]), ease="linear")
    blade = {"name": "hand", "shape": {"Cuboid": [0.05, 0.0005, 0.3]}}
    track = play(
        {"cycle": cycle, "bodies": [blade]}, points=VEE, pins=[START, END], obstacles=["hand"]
    )
    assert track.points[-1, 25, 1] > 0.1


def test_a_pinched_cable_shows_the_force_and_lies_still_when_let_go():
    cycle = hand((0, [0.5, 0, 0.1]), (0.5, [0.5, 0, 0.022]), (1, [0.5, 0, 0.1]))
    press = {"name": "hand", "shape": {"Cuboid": [0.05, 0.05, 0.02]}}
    scene = {"cycle": cycle, "bodies": [press], "ground_z": 0, "duration_s": 1.5}
    track = play(scene, points=np.add(LEVEL, [0, 0, 0.003]), obstacles=["hand"])
    assert track.contact_force[track.frame_at(0.5), 25] > 100 * track.contact_force[-1, 25]
    assert track.points[-1, :, 2] == pytest.approx(0.003, abs=1e-5)
    assert moved_since(track, 1) < 2e-5


def test_a_cable_laid_in_the_floor_starts_on_it():
    track = play({"duration_s": 1, "ground_z": 0}, points=LEVEL)
    assert track.points[..., 2] == pytest.approx(0.003, abs=1e-5)


def test_a_chain_dropped_on_its_end_piles_up_on_the_floor():
    line = [[0, 0, 0.1], [0.01, 0.005, 1.1]]
    track = play({"duration_s": 3, "ground_z": 0}, points=line, rigidity_nm2=0)
    assert stretch(track) < 1e-4
    assert track.points[..., 2].min() > 0.002
    assert moved_since(track, 2.5) < 1e-4


def test_a_convex_mesh_file_collides(tmp_path):
    trimesh.creation.box([4000, 2000, 100]).export(tmp_path / "slab.stl")
    slab = {
        "name": "it",
        "shape": {"Mesh": {"file": "slab.stl", "scale": 0.001}},
        "pose": [0, 0, -0.1],
    }
    scene = {"duration_s": 0.5, "bodies": [slab], "folder": tmp_path}
    assert play(scene, points=LEVEL, obstacles=["it"]).points[-1, :, 2] == pytest.approx(
        -0.047, abs=1e-5
    )


def test_a_rod_that_is_dropped_on_pegs_gains_no_energy():
    wire = {"Cylinder": {"radius": 0.002, "half_height": 1}}
    pegs = [({"position": [x, 0, -0.05], "rpy_deg": [90, 0, 0]}, wire) for x in (0.137, 0.861)]
    rigid = {"active_joint_budget_percent": 0, "uniform_subdivisions": 0}
    cable = {"points": LEVEL, "spacing_m": 0.005, "extra_colliders": pegs, "adaptive": rigid}
    track = play({"duration_s": 0.5}, **cable)
    assert track.points[track.times > 0.1, :, 2].mean(axis=1).max() < -0.045 / 2
