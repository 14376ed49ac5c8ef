"""Cable tracks in a viser scene: bodies, cables, held points and connectors at one time."""

import math
from typing import Any

import numpy as np
import viser
from numpy.typing import ArrayLike, NDArray
from trimesh.creation import cylinder, icosphere

from ouro_cable import Extreme, Track, Tracks
from ouro_cable.results.colors import joint_colors
from ouro_cable.scene.shapes import Shape
from ouro_common.arrays import Array
from ouro_common.rotations import w_first
from ouro_viewer.cable.scales import OWN, Scales, srgb

ROOT = "/world"
_THINNEST = 1 / 700  # No radius is drawn under this share of the scene's size.
_ROAMING = 2.5  # Cables that cover this many times their own extent are followed from the start.
_HELD_COLOUR = (20, 190, 70)
_MARK_COLOUR = (214, 51, 132)
_FLOOR_COLOUR = (226, 223, 214)
_SEABED_COLOUR = (176, 150, 108)
_SURFACE_COLOUR = (70, 150, 220)
_SMALLEST_BODY = 1 / 80  # In a vast scene, no body is drawn under this share of its size.


class CableDrawing:
    def __init__(self, scene: viser.SceneApi, tracks: Tracks) -> None:
        self._scene, self._tracks = scene, tracks
        times = np.linspace(0, tracks.duration_s, 30)
        boxes = np.array([self._bounds(time_s) for time_s in times])
        whole = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        own_m, whole_m = np.linalg.norm(np.ptp(boxes, axis=1), axis=1).max(), math.dist(*whole)
        self.follows = bool(whole_m > _ROAMING * own_m)
        size_m = max(float(own_m if self.follows else whole_m), 1e-3)
        self.colouring, self.shows_joints, self.thickness = OWN, True, 1.0

        self.size_m, self.centre = size_m, whole.mean(axis=0)
        # From above the water, its surface would veil the cables.
        self.headroom_m = (
            math.inf if tracks.surface_z is None else tracks.surface_z - self.centre[2]
        )
        self._root = scene.add_frame(ROOT, show_axes=False)
        self._add_levels(scene, whole_m + 0.5 * size_m, size_m)
        self._body_group = scene.add_frame(f"{ROOT}/bodies", show_axes=False)
        is_vast = all(10 * track.radius_m < _THINNEST * size_m for track in tracks.values())
        least_m = _SMALLEST_BODY * size_m if is_vast else 0.0
        self._bodies = [
            _add_solid(scene, f"{ROOT}/bodies/{index}", body.shape, body.color, least_m)
            for index, body in enumerate(tracks.bodies)
        ]
        self._least_radius_m = _THINNEST * size_m * (2 if is_vast else 1)
        self._cable_group = scene.add_frame(f"{ROOT}/cables", show_axes=False)
        self.replace_cables(tracks)
        for index, body in enumerate(tracks.bodies if is_vast else ()):
            scene.add_label(f"{ROOT}/bodies/{index}/name", body.name, position=(0, 0, 4 * least_m))
        self._mark = scene.add_icosphere(
            f"{ROOT}/mark", size_m / 40, color=_MARK_COLOUR, opacity=0.35, visible=False
        )

    def replace_cables(self, tracks: Tracks) -> None:
        """Draw another answer for the same bodies and motion."""
        self._cable_group.remove()
        self._cable_group = self._scene.add_frame(f"{ROOT}/cables", show_axes=False)
        self._cables = [
            _DrawnCable(self._scene, f"{ROOT}/cables/{index}", track, self._least_radius_m)
            for index, track in enumerate(tracks.values())
        ]
        if tracks:
            self._tracks, self.scales = tracks, Scales(tracks)

    def mark(self, extreme: Extreme | None) -> None:
        self._mark.visible = extreme is not None
        if extreme:
            self._mark.position = extreme.position

    def show_bodies(self, shown: bool) -> None:
        self._body_group.visible = shown

    def show(self, time_s: float) -> None:
        if self.follows:
            self.centre[:2] = self._bounds(time_s).mean(axis=0)[:2]
        self._root.position = -self.centre
        for handle, body in zip(self._bodies, self._tracks.bodies, strict=True):
            _place(handle, self._tracks.body_poses(body, time_s))
        for cable in self._cables:
            colours = self.scales.colours(cable.track, self.colouring, cable.track.frame_at(time_s))
            cable.show(time_s, colours, self.thickness, self.shows_joints, self.colouring == OWN)

    def _bounds(self, time_s: float) -> Array:
        """Return the corners of a box round the cables, and the bodies that move."""
        tracks = self._tracks
        places = [track.points_at(time_s) for track in tracks.values()]
        places += [tracks.body_poses(b, time_s)[None, :3] for b in tracks.bodies if b.frame]
        points = np.concatenate(places)
        return np.array([points.min(axis=0), points.max(axis=0)])

    def _add_levels(self, scene: viser.SceneApi, width_m: float, size_m: float) -> None:
        cell_m = 10 ** np.floor(np.log10(max(size_m / 3, width_m / 100)))
        tracks, half = self._tracks, width_m / 2
        is_at_sea = tracks.surface_z is not None
        levels = [(z, _SEABED_COLOUR if is_at_sea else _FLOOR_COLOUR, None) for z in tracks.floors]
        surface = [] if tracks.surface_z is None else [(tracks.surface_z, _SURFACE_COLOUR, 0.3)]
        corners = half * np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
        lines = np.arange(-(half // cell_m), half // cell_m + 1) * cell_m
        ruled = np.array([[[x, -half, 0], [x, half, 0]] for x in lines])
        for index, (z, colour, opacity) in enumerate([*levels, *surface]):
            # We draw the plane and lines, since viser's grid fades out within a hundred metres.
            name, centre = f"{ROOT}/levels/{index}", np.r_[self.centre[:2], z - 1e-4 * size_m]
            triangles = np.array([[0, 1, 2], [0, 2, 3]])
            scene.add_mesh_simple(
                name,
                corners,
                triangles,
                color=colour,
                opacity=opacity,
                side="double" if opacity else "front",  # From below, a floor hides nothing.
                position=centre,
            )
            grid = np.concatenate([ruled, ruled[..., [1, 0, 2]]]) + np.array([0, 0, 1e-4 * size_m])
            scene.add_line_segments(f"{name}/grid", grid, _bytes(np.multiply(colour, 0.8 / 255)))


class _DrawnCable:
    """One cable, drawn as a cylinder for each segment, so that each has a colour of its own."""

    def __init__(
        self, scene: viser.SceneApi, name: str, track: Track, least_radius_m: float
    ) -> None:
        self.track = track
        self._radius_m = max(track.radius_m, least_radius_m)
        self._segments = _add_batch(scene, f"{name}/segments", cylinder(1, 1, sections=10))
        self._held = _add_batch(scene, f"{name}/held", icosphere(1))
        self._joints = _add_batch(scene, f"{name}/joints", icosphere(1))
        self._connectors = [
            _add_solid(scene, f"{name}/connectors/{index}", connector.shape, (0.03, 0.03, 0.04))
            for index, connector in enumerate(track.connectors)
        ]

    def show(
        self,
        time_s: float,
        colours: Array,
        thickness: float,
        with_joints: bool,
        by_importance: bool,
    ) -> None:
        track, radius_m = self.track, thickness * self._radius_m
        points, frame = track.points_at(time_s), track.frame_at(time_s)
        edges = np.diff(points, axis=0)
        lengths = np.linalg.norm(edges, axis=1)
        sizes = np.c_[np.full((len(edges), 2), radius_m), lengths + radius_m / 3]
        middles, blended = points[:-1] + edges / 2, (colours[:-1] + colours[1:]) / 2
        _fill(self._segments, middles, sizes, blended, _turns_from_z(edges, lengths))

        held = points[[node for h in track.holders if h.engaged[frame] for node in h.nodes]]
        _fill(self._held, held, 1.8 * radius_m, np.divide(_HELD_COLOUR, 255))
        self._joints.visible = with_joints and track.active is not None
        if self._joints.visible and track.active is not None and track.importance is not None:
            # Locked joints lie within the tube, so that they do not hide its colour.
            radii = radius_m * np.where(track.active[frame], 1.8, 0.8)[:, None]
            if by_importance:
                colours = joint_colors(track.active[frame], track.importance[frame])
            _fill(self._joints, points, radii, colours)
        for handle, pose in zip(self._connectors, track.connector_poses_at(time_s), strict=True):
            _place(handle, pose)


def _add_solid(
    scene: viser.SceneApi, name: str, shape: Shape, linear_rgb: ArrayLike, least_m: float = 0.0
) -> Any:
    vertices, triangles = shape.mesh()
    vertices = vertices * max(least_m / np.abs(vertices).max(), 1.0)
    red, green, blue = _bytes(srgb(linear_rgb)).tolist()
    is_round = shape.kind in ("Ball", "Capsule")
    return scene.add_mesh_simple(
        name, vertices, triangles, color=(red, green, blue), flat_shading=not is_round
    )


def _add_batch(scene: viser.SceneApi, name: str, mesh: Any) -> Any:
    return scene.add_batched_meshes_simple(
        name, mesh.vertices, mesh.faces, np.eye(4)[:1], np.zeros((1, 3)), lod="off", visible=False
    )


def _fill(
    batch: Any, places: Array, sizes: ArrayLike, colours: Array, wxyzs: Array | None = None
) -> None:
    batch.visible = len(places) > 0
    if batch.visible:
        wxyzs = np.tile([1.0, 0, 0, 0], (len(places), 1)) if wxyzs is None else wxyzs
        batch.batched_positions = places.astype(np.float32)
        batch.batched_wxyzs = wxyzs.astype(np.float32)
        batch.batched_scales = np.broadcast_to(sizes, places.shape).astype(np.float32)
        batch.batched_colors = _bytes(np.broadcast_to(colours, places.shape))


def _place(handle: Any, pose: Array) -> None:
    handle.position, handle.wxyz = pose[:3], w_first(pose[3:])


def _turns_from_z(edges: Array, lengths: Array) -> Array:
    """Return quaternions, w first. A cylinder has no top, so no turn need pass a right angle."""
    x, y, z = (edges * np.where(edges[:, 2:] < 0, -1, 1)).T
    turns = np.column_stack([lengths + z + 1e-30, -y, x, np.zeros_like(x)])
    return turns / np.linalg.norm(turns, axis=1, keepdims=True)


def _bytes(colours: Array) -> NDArray[np.uint8]:
    return np.round(255 * np.nan_to_num(colours)).astype(np.uint8)
