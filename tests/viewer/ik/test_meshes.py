"""A model's own shapes on the IK page."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

import ouro_ik
from ik.opensim_models import LEG
from ik.robot_models import ARM
from ouro_viewer import serving
from ouro_viewer.ik.drawing import SkeletonDrawing
from ouro_viewer.ik.meshes import mesh_of

SQUARE = """<VTKFile><PolyData><Piece>
<Points><DataArray>0 0 0  1 0 0  1 1 0  0 1 0</DataArray></Points>
<Polys><DataArray Name="connectivity">0 1 2 3</DataArray><DataArray Name="offsets">4</DataArray>
</Polys></Piece></PolyData></VTKFile>"""


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "arm").mkdir()
    trimesh.creation.box((0.1, 0.02, 0.02)).export(tmp_path / "arm/upper.stl")
    (tmp_path / "arm/arm.urdf").write_text(ARM)
    return ouro_ik.load_skeleton(tmp_path / "arm/arm.urdf")


def test_a_robots_meshes_ride_on_its_links(arm):
    pose, nothing = np.array([1.0, 0.5, 0.0]), lambda: np.zeros((0, 3))
    shown = SimpleNamespace(
        skeleton=arm, pose=pose, handle_positions=nothing, marker_positions=nothing, pairs=nothing
    )
    server = serving.serve("test", 0)
    try:
        drawing = SkeletonDrawing(server.scene)
        drawing.rebuild(shown)
        drawing.update(shown)
        link, mesh = map(server.scene.get_handle_by_name, ("/Body/1", "/Body/1/0"))
        turn = trimesh.transformations.quaternion_matrix(link.wxyz)[:3, :3]
        middle = link.position + turn @ mesh.vertices.mean(axis=0)
        assert middle == pytest.approx((arm.node_frames(pose)[1] @ [0.1, 0, 0, 1])[:3], abs=1e-6)
        assert np.ptp(mesh.vertices, axis=0) == pytest.approx([0.2, 0.04, 0.04])
    finally:
        serving.stop(server)


def test_a_damaged_mesh_is_left_out_with_a_warning(arm, caplog):
    (visual,) = arm.nodes[1].visuals
    visual.shape.write_text("not a mesh")
    assert mesh_of(visual) is None
    assert "A mesh is not drawn" in caplog.text and "upper.stl" in caplog.text


def test_opensims_bones_are_read_from_the_geometry_folder(tmp_path):
    (tmp_path / "Geometry").mkdir()
    (tmp_path / "Geometry/bone.vtp").write_text(SQUARE)
    bone = """<VisibleObject><scale_factors>2 3 1</scale_factors><GeometrySet><objects>
        <DisplayGeometry><geometry_file>bone.vtp</geometry_file></DisplayGeometry>
        </objects></GeometrySet></VisibleObject>"""
    (tmp_path / "leg.osim").write_text(LEG.replace('name="pelvis">', f'name="pelvis">{bone}'))
    (visual,) = ouro_ik.load_skeleton(tmp_path / "leg.osim").nodes[1].visuals
    assert mesh_of(visual).area == pytest.approx(6)


def test_a_body_at_the_end_of_a_chain_is_drawn_without_meshes_or_markers(tmp_path, workspace):
    (tmp_path / "leg.osim").write_text(re.sub("<MarkerSet>.*</MarkerSet>", "", LEG, flags=re.S))
    workspace.open(tmp_path / "leg.osim")
    skeleton, server = workspace.skeleton, serving.serve("test", 0)
    try:
        drawing = SkeletonDrawing(server.scene)
        drawing.rebuild(workspace)
        drawing.update(workspace)
        centres = server.scene.get_handle_by_name("/Body/SPHERE").batched_positions
    finally:
        serving.stop(server)
    toes = [node.name for node in skeleton.nodes].index("toes")
    mass_centre = (skeleton.node_frames(workspace.pose)[toes] @ [0, -0.1, 0, 1])[:3]
    assert np.linalg.norm(centres - mass_centre, axis=1).min() < 1e-6
