"""One loader reads meshes for the cables and for the IK page."""

import numpy as np
import pytest
import trimesh

from ouro_common.errors import FileError
from ouro_common.models.meshes import read_mesh

SQUARE = """<VTKFile><PolyData><Piece>
<Points><DataArray>0 0 0  2 0 0  2 3 0  0 3 0</DataArray></Points>
<Polys><DataArray Name="connectivity">0 1 2 3</DataArray><DataArray Name="offsets">4</DataArray>
</Polys></Piece></PolyData></VTKFile>"""


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "ply", "off", "dae", "glb"])
def test_each_format_gives_the_same_closed_solid(tmp_path, suffix):
    path = tmp_path / f"box.{suffix}"
    trimesh.creation.box((1, 2, 3)).export(path)
    mesh = read_mesh(path)
    assert mesh.is_watertight and mesh.volume == pytest.approx(6)


def test_a_dae_file_is_scaled_by_its_unit(tmp_path):
    path = tmp_path / "box.dae"
    trimesh.creation.box((100, 200, 300)).export(path)
    unit = '<unit meter="0.001" name="mm"/></asset>'
    path.write_text(path.read_text().replace("</asset>", unit, 1))
    assert read_mesh(path).extents == pytest.approx([0.1, 0.2, 0.3])


def test_parts_are_placed_and_a_mirrored_one_still_faces_outward(tmp_path):
    scene, mirrored = trimesh.Scene(), np.diag([-1.0, 1, 1, 1])
    mirrored[0, 3] = 5
    for transform in (np.eye(4), mirrored):
        scene.add_geometry(trimesh.creation.box(), transform=transform)
    scene.export(tmp_path / "two.glb")
    mesh = read_mesh(tmp_path / "two.glb")
    assert (mesh.volume, mesh.extents[0]) == pytest.approx((2, 6))


def test_vtk_polygons_become_triangles(tmp_path):
    (tmp_path / "bone.vtp").write_text(SQUARE)
    assert read_mesh(tmp_path / "bone.vtp").area == pytest.approx(6)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.step", "", "unknown mesh format"),
        ("a.stl", None, "no such mesh file"),
        ("a.stl", "not a mesh", "holds no triangles"),
        ("a.stl", " " * 1_000_001, "is over 1 MB"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "holds no triangles"),
        ("a.dae", "<COLLADA", "cannot be read as a mesh"),
        ("a.vtp", SQUARE.replace("0 1 2 3", "0 1 2 9"), "cannot be read as a mesh"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_with_the_reason(tmp_path, name, text, reason):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=f"{name}: .*{reason}"):
        read_mesh(tmp_path / name, max_bytes=10**6)
