"""Exporting tracks to USD, as tubes whose points are sampled in time."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from ouro_cable import poses
from ouro_cable.errors import CableError
from ouro_cable.files import replacing
from ouro_cable.poses import Array
from ouro_cable.results.track import Track
from ouro_cable.scene.shapes import Shape
from ouro_cable.solver.rod import untwisted_frames

if TYPE_CHECKING:
    from ouro_cable.results.tracks import Tracks

SUFFIXES = (".usd", ".usda", ".usdc")
SIDES = 8
TIME_CODES_PER_SECOND = 60


def check_usd_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise CableError(f"cannot export to {path}: end the name with {' or '.join(SUFFIXES)}")


def export_usd(tracks: "Tracks", path: Path) -> None:
    check_usd_path(path)
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetTimeCodesPerSecond(TIME_CODES_PER_SECOND)
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(tracks.duration_s * TIME_CODES_PER_SECOND)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    UsdGeom.Scope.Define(stage, "/World/Ropes")
    for track in tracks.values():
        _add_tube(stage, track)
        for connector in track.connectors:
            mesh = _new_mesh(stage, "Connectors", f"{track.name}/{connector.name}", track.color)
            _add_solid(mesh, connector.shape, track.times, connector.poses)
    for body in tracks.bodies:
        count = round(tracks.duration_s * TIME_CODES_PER_SECOND) + 1 if body.frame else 1
        times = np.linspace(0, tracks.duration_s, count)
        mesh = _new_mesh(stage, "Bodies", body.name, body.color)
        _add_solid(mesh, body.shape, times, tracks.body_poses(body, times))
    with replacing(path) as scratch:
        scratch.touch()  # For the system's own message, if the folder cannot be written.
        stage.GetRootLayer().Export(str(scratch))


def _new_mesh(stage: Any, group: str, name: str, color: tuple[float, float, float]) -> Any:
    parent = UsdGeom.Scope.Define(stage, f"/World/{group}").GetPath()
    path = first_choice = parent.AppendChild(Tf.MakeValidIdentifier(name))
    copies = 1
    while stage.GetPrimAtPath(path):
        copies += 1
        path = Sdf.Path(f"{first_choice}_{copies}")
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.GetPrim().SetDisplayName(name)
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    mesh.CreateDisplayColorAttr([Gf.Vec3f(*color)])
    return mesh


def _add_tube(stage: Any, track: Track) -> None:
    mesh = _new_mesh(stage, "Ropes", track.name, track.color)
    rings = np.arange(track.points.shape[1] * SIDES).reshape(-1, SIDES)
    turned = np.roll(rings, -1, axis=1)
    quads = np.stack([rings[:-1], turned[:-1], turned[1:], rings[1:]], axis=-1)
    mesh.CreateFaceVertexCountsAttr([4] * (quads.size // 4) + [SIDES, SIDES])
    mesh.CreateFaceVertexIndicesAttr(np.r_[quads.ravel(), rings[0, ::-1], rings[-1]].tolist())

    angles = np.arange(SIDES) * 2 * np.pi / SIDES
    ring = track.radius_m * np.c_[np.zeros(SIDES), np.cos(angles), np.sin(angles)]
    frames = None
    for time_s, centres in zip(track.times, track.points, strict=True):
        frames = _ring_frames(centres, frames)
        vertices = (centres[:, None] + poses.rotate(frames[:, None], ring)).reshape(-1, 3)
        time_code = time_s * TIME_CODES_PER_SECOND
        mesh.GetPointsAttr().Set(_vectors(vertices), time_code)
        mesh.GetExtentAttr().Set(_vectors(np.array([vertices.min(0), vertices.max(0)])), time_code)


def _ring_frames(centres: Array, earlier: Array | None) -> Array:
    """Each ring turns as little as it can from the frame before, so blending never pinches it."""
    tangents = np.gradient(centres, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-300
    frames = untwisted_frames(tangents)
    if earlier is None:
        return frames
    turns = poses.multiply(frames * [-1, -1, -1, 1], earlier)
    mean_roll = np.angle(np.sum((turns[:, 3] + 1j * turns[:, 0]) ** 2))
    return poses.multiply(frames, np.array([np.sin(mean_roll / 2), 0, 0, np.cos(mean_roll / 2)]))


def _add_solid(mesh: Any, shape: Shape, times: Array, placed: Array) -> None:
    vertices, triangles = shape.mesh()
    mesh.CreatePointsAttr(_vectors(vertices))
    mesh.CreateFaceVertexCountsAttr([3] * len(triangles))
    mesh.CreateFaceVertexIndicesAttr(triangles.ravel().tolist())
    position, rotation = mesh.AddTranslateOp(), mesh.AddOrientOp(UsdGeom.XformOp.PrecisionDouble)
    for time_s, (x, y, z, qx, qy, qz, qw) in zip(times, placed.tolist(), strict=True):
        position.Set(Gf.Vec3d(x, y, z), time_s * TIME_CODES_PER_SECOND)
        rotation.Set(Gf.Quatd(qw, qx, qy, qz), time_s * TIME_CODES_PER_SECOND)


def _vectors(points: Array) -> Any:
    return Vt.Vec3fArray.FromNumpy(points.astype(np.float32))
