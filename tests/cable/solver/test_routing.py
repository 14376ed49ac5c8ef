"""Cables that are laid from clamp to clamp, and meshes that are not convex."""

import numpy as np
import pytest
import trimesh

from cable.kit import densely, dressed_arm, stretch
from ouro_cable import CableError, Scene, Tracks, animate, animate_many
from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import surroundings_of
from ouro_cable.solver.kernels.detect import measure_clearance
from ouro_cable.solver.rod import build_environment
from ouro_cable.solver.routing import routed
from ouro_common.poses import IDENTITY, to_world

ALONG = {"direction": [1, 0, 0], "length_m": 0.02}


def between(bodies, **span):
    """Two fixed clamps, whose span's ends are 0.58 m apart."""
    clamps = [{"at": [-0.3, 0, 0], **ALONG}, {"at": [0.3, 0, 0], **ALONG, **span}]
    return Scene(bodies=bodies, cables=[{"clamps": clamps}])


def laid(scene):
    around = surroundings_of(scene)
    return routed(read_cable(scene.cables[0], "", around), around).points


def test_clamps_ride_on_their_links_and_each_span_has_its_slack():
    scene = dressed_arm(1.5)
    track = animate(scene, **scene.cables[0])
    for holder, clamp in zip(track.holders, scene.cables[0]["clamps"], strict=True):
        poses = scene.cycle.poses(clamp["link"], track.times)
        middles = track.points[:, [holder.nodes[0], holder.nodes[-1]]].mean(axis=1)
        assert middles == pytest.approx(to_world(poses, np.array(clamp["at"])), abs=1e-8)
    for (_, first, last), slack_m in zip(track.spans, (0.16, 0.08), strict=True):
        gap_m = np.linalg.norm(track.points[0, last] - track.points[0, first])
        assert np.ptp(track.arc_lengths[[first, last]]) == pytest.approx(gap_m + slack_m)
    assert stretch(track) < 1e-4


@pytest.mark.parametrize(("radius_m", "span_m"), [(0.1, 0.9), (0.15, 0.72), (0.24, 0.92)])
def test_a_span_is_laid_round_what_is_in_its_way(radius_m, span_m):
    points = laid(between([{"name": "ball", "shape": {"Ball": radius_m}}], span_m=span_m))
    assert np.linalg.norm(densely(points), axis=1).min() > radius_m + 0.003
    assert np.linalg.norm(np.diff(points, axis=0), axis=1).sum() == pytest.approx(span_m + 0.04)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_span_bulges_the_way_that_is_asked(side):
    assert (side * laid(between([], slack_m=0.2, bulge=[0, side, 0]))[:, 1]).max() > 0.15


@pytest.mark.parametrize("slack_m", [0, 1e-6, 1e-3, 5])
def test_any_slack_can_be_laid(slack_m):
    scene = between([], slack_m=slack_m)
    assert animate(scene, **scene.cables[0]).arc_lengths[-1] == pytest.approx(0.62 + slack_m)


@pytest.mark.parametrize(
    ("radius_m", "span", "reason"),
    [
        (0.1, {"span_m": 0.5}, r"clamps\[1\].span_m: 0.5 m cannot reach .* 0.58 m away"),
        (0.1, {}, "either span_m or slack_m"),
        (0.2, {"span_m": 0.6}, r"clamps\[1\]: 0.6 m of cable finds no way here from clamp0"),
        (0.295, {"span_m": 2}, r"clamps\[0\].at: puts the cable 10.0 mm into a body"),
    ],
)
def test_a_route_that_cannot_be_laid_gets_its_reason(radius_m, span, reason):
    with pytest.raises(CableError, match=reason):
        laid(between([{"name": "ball", "shape": {"Ball": radius_m}}], **span))


def bracket():
    """Two boxes that overlap in an L, with a thin leg. It is neither convex nor one shell."""
    parts = [([0.3, 0.1, 0.04], [0, 0, 0]), ([0.004, 0.1, 0.2], [0.148, 0, 0.08])]
    return trimesh.util.concatenate(
        [trimesh.creation.box(size).apply_translation(centre) for size, centre in parts]
    ), parts


@pytest.mark.parametrize("form", ["stl", "dae", "dae in mm", "mirrored", "open"])
def test_a_concave_mesh_is_where_its_file_says_within_three_millimetres(tmp_path, form):
    mesh, parts = bracket()
    shape = {"file": f"part.{'dae' if 'dae' in form else 'stl'}"}
    if form == "open":
        mesh.update_faces(np.arange(len(mesh.faces)) != 3)
    shape["scale"] = [1, -1, 1] if form == "mirrored" else 1
    mesh.apply_scale(1000 if form == "dae in mm" else 1).export(tmp_path / shape["file"])
    if form == "dae in mm":
        text = (tmp_path / "part.dae").read_text()
        unit = '<unit meter="0.001" name="mm"/></asset>'
        (tmp_path / "part.dae").write_text(text.replace("</asset>", unit, 1))
    around = surroundings_of(
        Scene(bodies=[{"name": "it", "shape": {"Mesh": shape}}], folder=tmp_path)
    )
    cable = read_cable({"points": [[0, 0, 1], [1, 0, 1]], "obstacles": ["it"]}, "", around)

    places = np.random.default_rng(0).uniform([-0.2, -0.1, 0], [0.2, 0.1, 0.25], (40_000, 3))
    beyond = [np.maximum(np.abs(places - centre) - np.divide(size, 2), 0) for size, centre in parts]
    exact, found = np.linalg.norm(beyond, axis=2).min(axis=0), np.zeros((len(places), 4))
    measure_clearance(
        build_environment(cable, around, [None]), IDENTITY[None].copy(), places, found
    )
    near = (exact > 0.001) & (exact < 0.04)
    assert np.abs(found[:, 0] - exact)[near].max() < 0.003
    assert found[np.all(np.abs(places) < [0.1, 0.03, 0.015], axis=1), 0].max() < 0


def test_a_cable_lies_in_a_meshs_hollow_and_the_mesh_is_saved(tmp_path):
    bracket()[0].export(tmp_path / "part.stl")
    cable = {"points": [[0.1, -0.04, 0.06], [0.1, 0.04, 0.06]], "obstacles": ["it"]}
    bodies = [{"name": "it", "shape": {"Mesh": "part.stl"}}]
    animate_many(Scene(bodies=bodies, duration_s=0.3, folder=tmp_path), [cable]).save(
        tmp_path / "t.npz"
    )
    tracks = Tracks.load(tmp_path / "t.npz")
    assert tracks["cable"].points[-1, :, 2] == pytest.approx(0.025, abs=1e-4)
    assert len(tracks.bodies[0].shape.mesh()[1]) == 24
