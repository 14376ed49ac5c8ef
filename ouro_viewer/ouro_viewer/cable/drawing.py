"""Cable tracks in a viser scene: bodies, cables, held points and connectors at one time."""

import math
from typing import Any

import numpy as np
import viser
from numpy.typing import ArrayLike, NDArray
from trimesh.creation import cylinder, icosphere

from ouro_cable import Track, Tracks
from ouro_cable.results.colors import bend_colors, joint_colors
from ouro_cable.scene.shapes import Shape
from ouro_common.arrays import Array
from ouro_common.rotations import w_first

OWN, BEND, TENSION = COLOURINGS = ("Cable", "Bend radius", "Tension")
_ROOT = "/world"
_THINNEST = 1 / 700  # A cable's radius, as a share of the scene's size.
_ROAMING = 2.5  # Cables that cover this many times their own extent are followed from the start.
_HELD_COLOUR = (20, 190, 70)
_TENSION_COLOURS = np.array([(0.2, 0.25, 0.55), (0.98, 0.75, 0.1)])


class CableDrawing:
    def __init__(self, scene: viser.SceneApi, tracks: Tracks) -> None:
        self._tracks = tracks
        times = np.linspace(0, tracks.duration_s, 30)
        boxes = np.array([self._bounds(time_s) for time_s in times])
        whole = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        own_m, whole_m = np.linalg.norm(np.ptp(boxes, axis=1), axis=1).max(), math.dist(*whole)
        self.follows = bool(whole_m > _ROAMING * own_m)
        size_m = max(float(own_m if self.follows else whole_m), 1e-3)
        self.colouring, self.shows_joints, self.thickness = OWN, True, 1.0
        self.top_tension_n = max(1e-9, *(float(np.nanmax(t.tension)) for t in tracks.values()))

        self.size_m, self._centre = size_m, whole.mean(axis=0)
        self._root = scene.add_frame(_ROOT, show_axes=False)
        self._add_levels(scene, whole_m + 3 * size_m, size_m)
        self._body_group = scene.add_frame(f"{_ROOT}/bodies", show_axes=False)
        self._bodies = [
            _add_solid(scene, f"{_ROOT}/bodies/{index}", body.shape, body.color)
            for index, body in enumerate(tracks.bodies)
        ]
        self._cables = [
            _Cable(scene, f"{_ROOT}/cables/{index}", track, _THINNEST * size_m)
            for index, track in enumerate(tracks.values())
        ]

    def show_bodies(self, shown: bool) -> None:
        self._body_group.visible = shown

    def show(self, time_s: float) -> None:
        if self.follows:
            self._centre[:2] = self._bounds(time_s).mean(axis=0)[:2]
        self._root.position = -self._centre
        for handle, body in zip(self._bodies, self._tracks.bodies, strict=True):
            _place(handle, self._tracks.body_poses(body, time_s))
        for cable in self._cables:
            colours = self._colours(cable.track, cable.track.frame_at(time_s))
            cable.show(time_s, colours, self.thickness, self.shows_joints)

    def _colours(self, track: Track, frame: int) -> Array:
        """For each node."""
        if self.colouring == BEND:
            return bend_colors(track.curvature[frame], 2 * track.radius_m)
        if self.colouring == TENSION:
            shares = (track.tension[frame, :, None] / self.top_tension_n).clip(0, 1)
            return _TENSION_COLOURS[0] + shares * np.diff(_TENSION_COLOURS, axis=0)
        return np.tile(_srgb(track.color), (len(track.arc_lengths), 1))

    def _bounds(self, time_s: float) -> Array:
        """The corners of a box round the cables, and the bodies that move."""
        tracks = self._tracks
        places = [track.points_at(time_s) for track in tracks.values()]
        places += [tracks.body_poses(b, time_s)[None, :3] for b in tracks.bodies if b.frame]
        points = np.concatenate(places)
        return np.array([points.min(axis=0), points.max(axis=0)])

    def _add_levels(self, scene: viser.SceneApi, width_m: float, size_m: float) -> None:
        cell_m = 10 ** np.floor(np.log10(size_m / 3))
        levels = [(z, (238, 235, 226), 1.0) for z in self._tracks.floors]
        if self._tracks.surface_z is not None:
            levels.append((self._tracks.surface_z, (120, 175, 230), 0.25))
        for index, (z, colour, opacity) in enumerate(levels):
            scene.add_grid(
                f"{_ROOT}/levels/{index}",
                width=width_m,
                height=width_m,
                cell_size=cell_m,
                section_size=10 * cell_m,
                section_color=(190, 190, 190),
                plane_color=colour,
                plane_opacity=opacity,
                position=np.r_[self._centre[:2], z],
            )


class _Cable:
    """A lit cylinder for each segment, so that each can have a colour of its own."""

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

    def show(self, time_s: float, colours: Array, thickness: float, with_joints: bool) -> None:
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
            # Where joints are closer than they are wide, the active ones must not be buried.
            radii = radius_m * np.where(track.active[frame], 2.2, 1.4)[:, None]
            colours = joint_colors(track.active[frame], track.importance[frame])
            _fill(self._joints, points, radii, colours)
        for handle, pose in zip(self._connectors, track.connector_poses_at(time_s), strict=True):
            _place(handle, pose)


def _add_solid(scene: viser.SceneApi, name: str, shape: Shape, linear_rgb: ArrayLike) -> Any:
    red, green, blue = _bytes(_srgb(linear_rgb)).tolist()
    is_round = shape.kind in ("Ball", "Capsule")
    return scene.add_mesh_simple(
        name, *shape.mesh(), color=(red, green, blue), flat_shading=not is_round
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
    """As w, x, y, z. A cylinder is the same either way up, so no turn need pass a right angle."""
    x, y, z = (edges * np.where(edges[:, 2:] < 0, -1, 1)).T
    turns = np.column_stack([lengths + z + 1e-30, -y, x, np.zeros_like(x)])
    return turns / np.linalg.norm(turns, axis=1, keepdims=True)


def _srgb(linear_rgb: ArrayLike) -> Array:
    return np.asarray(linear_rgb, dtype=float) ** (1 / 2.2)


def _bytes(colours: Array) -> NDArray[np.uint8]:
    return np.round(255 * np.nan_to_num(colours)).astype(np.uint8)
