"""Export tracks to USD, as tubes whose points are sampled in time."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, Vt

from ouro_cable.lines import untwisted_frames
from ouro_cable.results.track import Track
from ouro_cable.scene.shapes import Body, Shape
from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.files import replacing

SIDES = 8
TIME_CODES_PER_SECOND = 60


def export_usd(
    path: Path, tracks: Iterable[Track], bodies: Iterable[tuple[Body, Array]], duration_s: float
) -> None:
    """Write the stage. Each body comes with its poses, at even times up to `duration_s`."""
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    stage.SetTimeCodesPerSecond(TIME_CODES_PER_SECOND)
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(duration_s * TIME_CODES_PER_SECOND)
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/World").GetPrim())
    UsdGeom.Scope.Define(stage, "/World/Ropes")
    for track in tracks:
        _add_tube(stage, track)
        for connector in track.connectors:
            mesh = _new_mesh(stage, "Connectors", f"{track.name}/{connector.name}", track.color)
            _add_solid(mesh, connector.shape, track.times, connector.poses)
    for body, placed in bodies:
        mesh = _new_mesh(stage, "Bodies", body.name, body.color)
        _add_solid(mesh, body.shape, np.linspace(0, duration_s, len(placed)), placed)

    def is_whole(written: Path) -> bool:
        samples = Sdf.Layer.OpenAsAnonymous(str(written)).ListAllTimeSamples()
        return len(samples) == len(stage.GetRootLayer().ListAllTimeSamples())

    with replacing(path, is_whole, (Tf.ErrorException,)) as scratch:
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
        vertices = (centres[:, None] + rotations.rotate(frames[:, None], ring)).reshape(-1, 3)
        time_code = time_s * TIME_CODES_PER_SECOND
        mesh.GetPointsAttr().Set(_vectors(vertices), time_code)
        mesh.GetExtentAttr().Set(_vectors(np.array([vertices.min(0), vertices.max(0)])), time_code)


def _ring_frames(centres: Array, earlier: Array | None) -> Array:
    """Turn each ring as little as possible from the last frame, so blending never pinches it."""
    tangents = np.gradient(centres, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-300
    frames = untwisted_frames(tangents)
    if earlier is None:
        return frames
    turns = rotations.multiply(rotations.conjugate(frames), earlier)
    mean_roll = np.angle(np.sum((turns[:, 3] + 1j * turns[:, 0]) ** 2))
    return rotations.multiply(
        frames, np.array([np.sin(mean_roll / 2), 0, 0, np.cos(mean_roll / 2)])
    )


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
