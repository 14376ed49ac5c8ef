"""The 3D half of the IK page: the body's shapes, its handles, the markers and the errors."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import trimesh
import viser
from scipy.spatial.transform import Rotation

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_ik import Skeleton
from ouro_ik.formats.opensim.reader import anatomy_of
from ouro_ik.model.markers import to_model_axes, vertical
from ouro_ik.model.skeleton import Source
from ouro_viewer.ik.meshes import mesh_of
from ouro_viewer.ik.workspace import Workspace

# These are the layers, and whether each is shown at first.
LAYERS = {"Body": True, "Handles": True, "Markers": True, "Errors": True, "Placeholders": False}

_Colour = tuple[float, float, float]
_BODY = (0.55, 0.72, 0.92)
_HANDLE = (20, 150, 70)
_MARKER = (225, 50, 50)
_ERROR = (240, 170, 90)
_UNTURNED = np.array([1.0, 0.0, 0.0, 0.0])


class _DrawnPrimitive(NamedTuple):
    kind: str
    node: int
    centre: Array
    extents: Array
    turn: Array
    colour: _Colour


class SkeletonDrawing:
    def __init__(self, api: viser.SceneApi) -> None:
        self._api = api
        self._sphere = trimesh.creation.icosphere(subdivisions=2, radius=0.5)
        self._batches: list[tuple[viser.BatchedMeshHandle, list[_DrawnPrimitive]]] = []
        self._carriers: dict[int, viser.FrameHandle] = {}  # by node, of those that have meshes
        self._meshed: Source | None = None
        self._dot = 0.0
        # The lights are plain: without a GPU, an environment map and shadows take many seconds.
        api.configure_environment_map(None)
        api.configure_default_lights(cast_shadow=False)
        api.add_light_hemisphere("/sky", ground_color=(150, 150, 150), intensity=2.0)
        self.layers = {
            name: api.add_frame(f"/{name}", show_axes=False, visible=shown)
            for name, shown in LAYERS.items()
        }

    def rebuild(self, workspace: Workspace) -> None:
        """Start afresh, after a file was opened or the skeleton fitted."""
        for batch, _ in self._batches:
            batch.remove()
        skeleton, up = workspace.skeleton, _up(workspace)
        self._api.set_up_direction(tuple(up.tolist()))
        planes: tuple[Any, ...] = ("yz", "xz", "xy")
        self._api.add_grid("/floor", plane=planes[np.abs(up).argmax()], width=20, height=20)
        self._add_meshes(skeleton)
        shapes = list(_shapes(skeleton, bones=not self._has_meshes(skeleton))) if skeleton else []
        shapes += _trunks_and_ends(skeleton, self._carriers) if skeleton else []
        self._batches = [
            (self._add_shapes(kind, alike), alike)
            for kind in ("SPHERE", "CUBE", "DUMMY")
            if (alike := [shape for shape in shapes if shape.kind == kind])
        ]
        self._dot = 0.02 * extent(workspace)[1]
        self._handles = self._add_dots("Handles", len(workspace.handle_positions()), _HANDLE)
        self._markers = self._add_dots("Markers", len(workspace.marker_positions()), _MARKER)
        self._errors = self._api.add_line_segments(
            "/Errors/lines", np.zeros((1, 2, 3)), _ERROR, thickness=0.12 * self._dot
        )

    def update(self, workspace: Workspace) -> None:
        if workspace.skeleton:
            frames = workspace.skeleton.node_frames(workspace.pose)
            for batch, shapes in self._batches:
                _place(batch, shapes, frames)
            turns = rotations.w_first(rotations.from_matrices(frames[:, :3, :3]))
            for node, carrier in self._carriers.items():
                carrier.position, carrier.wxyz = frames[node, :3, 3], turns[node]
        self._move_dots(self._handles, workspace.handle_positions())
        self._move_dots(self._markers, workspace.marker_positions())
        pairs = workspace.pairs()
        self._errors.points = (pairs if len(pairs) else np.zeros((1, 2, 3))).astype(np.float32)

    def _has_meshes(self, skeleton: Skeleton) -> bool:
        return any(not _is_world(skeleton, node) for node in self._carriers)

    def _add_meshes(self, skeleton: Skeleton | None) -> None:
        """Send the meshes if the model is a new one, since they take seconds to read and send."""
        source = skeleton.source if skeleton else None
        if source is self._meshed:
            return
        for carrier in self._carriers.values():
            carrier.remove()
        self._carriers, self._meshed = {}, source
        for index, node in enumerate(skeleton.nodes if skeleton else ()):
            for number, visual in enumerate(node.visuals):
                if (mesh := mesh_of(visual)) is None:
                    continue
                if index not in self._carriers:
                    self._carriers[index] = self._api.add_frame(f"/Body/{index}", show_axes=False)
                colour = np.clip(visual.colour if len(visual.colour) == 3 else _BODY, 0, 1)
                name = f"/Body/{index}/{number}"
                self._api.add_mesh_simple(
                    name, mesh.vertices, mesh.faces, color=colour, flat_shading=True, side="double"
                )

    def _add_shapes(self, kind: str, shapes: list[_DrawnPrimitive]) -> viser.BatchedMeshHandle:
        name = f"/{'Placeholders' if kind == 'DUMMY' else 'Body'}/{kind}"
        mesh = trimesh.creation.box() if kind == "CUBE" else self._sphere
        colours = 255 * np.clip([shape.colour for shape in shapes], 0, 1)
        return self._add_copies(name, mesh, colours, flat_shading=kind == "CUBE")

    def _add_dots(self, layer: str, count: int, colour: _Colour) -> viser.BatchedMeshHandle:
        colours = np.tile(colour, (max(count, 1), 1))
        return self._add_copies(f"/{layer}/dots", self._sphere, colours, cast_shadow=False)

    def _add_copies(
        self, name: str, mesh: trimesh.Trimesh, colours: Array, **style: Any
    ) -> viser.BatchedMeshHandle:
        """Add one copy of the mesh for each colour, of no size until it is placed."""
        return self._api.add_batched_meshes_simple(
            name,
            mesh.vertices,
            mesh.faces,
            np.tile(_UNTURNED, (len(colours), 1)),
            np.zeros((len(colours), 3)),
            batched_scales=np.zeros((len(colours), 3)),
            batched_colors=colours.astype(np.uint8),
            lod="off",
            **style,
        )

    def _move_dots(self, dots: viser.BatchedMeshHandle, points: Array) -> None:
        if len(points):
            dots.batched_positions = np.nan_to_num(points)
            dots.batched_scales = (self._dot * ~np.isnan(points)).astype(np.float32)


def _up(workspace: Workspace) -> Array:
    return vertical(workspace.skeleton.up if workspace.skeleton else None)


def camera_direction(workspace: Workspace) -> Array:
    """Return the way from the subject to the camera, which is aside and a little above."""
    up = workspace.skeleton.up if workspace.skeleton else None
    return np.asarray(to_model_axes("y", up) @ [0.55, 0.3, 0.78])


def extent(workspace: Workspace) -> tuple[Array, float]:
    """Return the middle of the subject, and its size in metres."""
    points = [workspace.handle_positions()]
    if workspace.skeleton:
        joints = workspace.skeleton.node_frames(workspace.pose)[:, :3, 3]
        points.append(joints[int(_is_world(workspace.skeleton, 0)) :])
    else:
        points.append(workspace.marker_positions())
    return _box(np.vstack(points))


def overview(workspace: Workspace) -> tuple[Array, float]:
    """Return the middle and size of the subject and this frame's markers together."""
    middle, size = extent(workspace)
    corners = middle + size / 2 * np.outer([-1, 1], _up(workspace))
    return _box(np.vstack([corners, workspace.marker_positions()]))


def _box(points: Array) -> tuple[Array, float]:
    points = points[~np.isnan(points[:, 0])]
    if len(points) == 0:
        return np.array([0.0, 0.8, 0.0]), 1.6
    lowest, highest = points.min(axis=0), points.max(axis=0)
    return (lowest + highest) / 2, max(float((highest - lowest).max()), 0.2)


def _is_world(skeleton: Skeleton, node: int) -> bool:
    """Say whether a node is OpenSim's ground or MuJoCo's world, and so no part of the subject."""
    return bool(node == 0 and skeleton.source and skeleton.nodes[0].name in ("ground", "world"))


def _shapes(skeleton: Skeleton, bones: bool) -> Iterator[_DrawnPrimitive]:
    """Yield each primitive. With `bones`, a node with none gets an ellipsoid toward each child."""
    frames = skeleton.node_frames(skeleton.initial_pose)
    for index, node in enumerate(skeleton.nodes):
        for primitive in node.primitives:
            extents = skeleton.value_of(primitive.length) * np.array(primitive.size)
            centre, colour = extents * primitive.shift, primitive.colour or _BODY
            yield _DrawnPrimitive(
                primitive.shape, index, centre, np.abs(extents), np.eye(3), colour
            )
        is_bare = node.parent >= 0 and not skeleton.nodes[node.parent].primitives
        if bones and is_bare and not _is_world(skeleton, node.parent):
            bone = np.linalg.solve(frames[node.parent], frames[index])[:3, 3]
            if (length := np.linalg.norm(bone)) > 1e-9:
                turn = Rotation.align_vectors(bone, [0.0, 1.0, 0.0])[0].as_matrix()
                extents = length * np.array([0.25, 1.0, 0.25])
                yield _DrawnPrimitive("SPHERE", node.parent, bone / 2, extents, turn, _BODY)


def _trunks_and_ends(skeleton: Skeleton, meshed: Collection[int]) -> Iterator[_DrawnPrimitive]:
    """Yield an ellipsoid for each bare body of an OpenSim model that is no link between two.

    It spans the body's joints and markers, and reaches as far past its centre of mass as its own
    joint lies before it, so that even a torso without markers shows.
    """
    if not (skeleton.source and skeleton.source.format == "osim"):
        return
    anatomy, frames = anatomy_of(skeleton), skeleton.node_frames(skeleton.initial_pose)
    for index, node in enumerate(skeleton.nodes):
        children = [i for i, each in enumerate(skeleton.nodes) if each.parent == index]
        if index in meshed or len(children) == 1 or _is_world(skeleton, index):
            continue
        points = [np.zeros(3), *(np.array(h.offset) for h in skeleton.handles if h.node == index)]
        points += [np.linalg.solve(frames[index], frames[i])[:3, 3] for i in children]
        if (body := anatomy.bodies.get(node.name)) is not None:
            points.append(2 * anatomy.document.numbers(body, "mass_center", 3, "0 0 0"))
        low, high = np.min(points, axis=0), np.max(points, axis=0)
        extents = np.maximum(0.85 * (high - low), 0.3 * (high - low).max())
        if extents.all():
            yield _DrawnPrimitive("SPHERE", index, (low + high) / 2, extents, np.eye(3), _BODY)


def _place(batch: viser.BatchedMeshHandle, shapes: list[_DrawnPrimitive], frames: Array) -> None:
    carriers = frames[[shape.node for shape in shapes]]
    centres = np.array([shape.centre for shape in shapes])
    axes = carriers[:, :3, :3] @ np.array([shape.turn for shape in shapes])
    stretch = np.linalg.norm(axes, axis=1)
    handedness = np.sign(np.linalg.det(axes))[:, None, None]  # Both shapes are their own mirror.
    turns = rotations.from_matrices(handedness * axes / stretch[:, None])
    batch.batched_wxyzs = rotations.w_first(turns).astype(np.float32)
    batch.batched_positions = (
        np.einsum("nij,nj->ni", carriers[:, :3, :3], centres) + carriers[:, :3, 3]
    )
    batch.batched_scales = stretch * [shape.extents for shape in shapes]
