"""Build the solver's records from a cable's settings."""

import math
from functools import lru_cache

import numpy as np

from ouro_cable.lines import untwisted_frames
from ouro_cable.motion.cycle import Cycle
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.holders import Connector
from ouro_cable.scene.layout import Layout
from ouro_cable.scene.shapes import Body
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.distance_field import DistanceField, distance_field
from ouro_cable.solver.kernels import records
from ouro_cable.solver.kernels.records import Environment, Records, Rod
from ouro_common import poses
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY

MAX_PAIRS = 2_000_000  # Each pair is one point and one collider.
# An inextensible cable's EA is this many times its typical force. Any real load stretches it by
# under a part in 10⁵, and one that is pulled past its length still has a finite answer to report.
_INEXTENSIBLE = 1e8
_TREND_TOLERANCE = 0.03
_SPIN_DAMPING = 10.0  # Spin about its own axis fades in about the cable's damping time.
_COLLIDER_KINDS = {
    "Ball": records.CAPSULE,
    "Capsule": records.CAPSULE,
    "Cuboid": records.BOX,
    "Cylinder": records.CYLINDER,
    "ConvexHull": records.HULL,
    "Mesh": records.FIELD,
}


def build_rod(cable: Cable, layout: Layout, around: Surroundings, colliders: int) -> Rod:
    """Return the cable as laid, with every joint active and nothing holding it yet."""
    nodes = len(layout.laid)
    setup = _setup(cable, layout, around)
    carriers = [_links(cable, layout, setup["force_scale"][0])]
    points = [_cable_points(cable, layout)]
    for connector, node in zip(cable.connectors, layout.connector_nodes, strict=True):
        carrier, riders = _connector(connector, node, layout.laid[node])
        riders["site"]["carrier"] = sum(map(len, carriers))
        riders["node"] = sum(map(len, points)) + np.arange(len(riders))
        carriers.append(carrier)
        points.append(riders)
    pairs = sum(map(len, points)) * colliders
    if pairs > MAX_PAIRS:
        reason = f"nodes × colliders is over {MAX_PAIRS:,}; use fewer, or a wider spacing_m"
        raise SettingError(cable.key, reason)
    return Rod(
        setup,
        np.concatenate(points, dtype=records.POINT),
        _joints(layout),
        np.concatenate(carriers, dtype=records.CARRIER),
        np.zeros(sum(map(len, layout.holder_nodes)), records.HOLD),
        _aligned_rows(records.STRIDE * nodes + records.BAND),
        np.zeros(2 * pairs + 1, records.CONTACT),
        np.zeros(2 * pairs + 1, records.MEMORY),
        np.zeros(0, records.NODE),
    )


def build_environment(cable: Cable, around: Surroundings, frames: list[str | None]) -> Environment:
    water = around.water
    floors = [] if cable.ground_z is None else [(cable.ground_z, cable.friction)]
    if water and water.seabed_z is not None:
        friction = cable.friction if water.seabed_friction is None else water.seabed_friction
        floors.append((water.seabed_z, friction))
    colliders = np.zeros(len(cable.colliders) + len(floors), records.COLLIDER)
    faces = [np.zeros(0, records.FACE)]
    fields: list[DistanceField] = []
    for collider, body in zip(colliders, cable.colliders, strict=False):
        shape = body.shape
        collider["kind"] = _COLLIDER_KINDS[shape.kind]
        collider["frame"], collider["local"] = frames.index(body.frame), body.pose
        collider["size"], collider["friction"] = shape.size, cable.friction
        low, high = shape.bounds()
        collider["centre"], collider["bounds"] = (low + high) / 2, (high - low) / 2
        if shape.kind == "Mesh":
            field = distance_field(shape, body.name)
            collider["corner"], collider["cell"] = field.corner, field.cell_m
            collider["first"] = sum(each.samples.size for each in fields)
            collider["counts"] = field.samples.shape
            fields.append(field)
        else:
            collider["first"] = sum(map(len, faces))
            faces.append(_faces(body))
            collider["end_face"] = sum(map(len, faces))
    for collider, (z, friction) in zip(colliders[len(cable.colliders) :], floors, strict=True):
        collider["kind"], collider["friction"] = records.PLANE, friction
        collider["local"] = [0, 0, z, 0, 0, 0, 1]
    layers = sorted(water.current, key=lambda layer: -layer.depth_m) if water else []
    surface_z = (water and water.surface_z) or 0.0
    current = np.array(
        [(surface_z - each.depth_m, each.velocity) for each in layers], records.LAYER
    )
    return Environment(colliders, np.concatenate(faces), _joined(tuple(fields)), current)


def frames_of(cable: Cable) -> list[str | None]:
    """List the world, as None, and then the frames that hold or touch a cable."""
    used = [holder.frame for holder in cable.holders] + [body.frame for body in cable.colliders]
    return list(dict.fromkeys([None, *used]))


def frame_poses(cycle: Cycle, frames: list[str | None], times: Array) -> Array:
    """Return the poses of the frames, in the shape (times, frames, 7)."""
    path = np.empty((len(times), len(frames), 7))
    for index, frame in enumerate(frames):
        path[:, index] = IDENTITY if frame is None else cycle.poses(frame, times)
    return path


def shared_poses(cycle: Cycle, frames: list[str | None], times: Array) -> Array:
    """Return `frame_poses`, and keep them a while, since a check asks for the same ones often."""
    return _kept_poses(cycle, tuple(frames), times.tobytes()).copy()


@lru_cache(maxsize=32)
def _kept_poses(cycle: Cycle, frames: tuple[str | None, ...], times: bytes) -> Array:
    return frame_poses(cycle, list(frames), np.frombuffer(times))


@lru_cache(maxsize=4)
def _joined(fields: tuple[DistanceField, ...]) -> Records:
    return np.concatenate([np.zeros(0, records.SAMPLE), *(each.samples.ravel() for each in fields)])


def _aligned_rows(count: int) -> Records:
    """Return rows that start on 64-byte cache lines, so that no vector operation straddles two."""
    room = np.zeros((count + 1) * records.ROW.itemsize, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + count * records.ROW.itemsize].view(records.ROW)


def _setup(cable: Cable, layout: Layout, around: Surroundings) -> Records:
    ends = [layout.arc_lengths[[span[0], span[-1]]] for span in layout.holder_nodes]
    longest_run = np.diff(np.sort(np.concatenate([[0.0, cable.length_m], *ends]))).max()
    mass = cable.density_kg_m * cable.length_m + sum(c.mass_kg for c in cable.connectors)
    setup = np.zeros(1, records.SETUP)
    setup["radius"] = cable.radius_m
    setup["rigidity"], setup["torsion"] = cable.rigidity_nm2, cable.torsion_nm2
    setup["damping"], setup["gravity"] = cable.damping_s, around.gravity
    setup["stretch_damping"] = cable.damping_s if cable.axial_stiffness_n else 0.0
    setup["trend_tolerance"] = _TREND_TOLERANCE / 2.0**cable.fineness
    setup["margin"] = max(cable.radius_m, cable.length_m / 200)
    if water := around.water:
        mass += water.density_kg_m3 * math.pi * cable.radius_m**2 * cable.length_m
        setup["water_density"] = water.density_kg_m3
        setup["surface"] = math.inf if water.surface_z is None else water.surface_z
        setup["added_mass"] = cable.added_mass
        setup["normal_drag"], setup["tangential_drag"] = cable.normal_drag, cable.tangential_drag
    setup["mass"] = mass
    weight = mass * max(9.81, float(np.linalg.norm(around.gravity)))
    setup["force_scale"] = weight + 4 * math.pi**2 * cable.rigidity_nm2 / longest_run**2
    return setup


def _cable_points(cable: Cable, layout: Layout) -> Records:
    nodes = np.arange(len(layout.laid))
    points = np.zeros(len(nodes), records.POINT)
    points["site"]["joint"] = points["node"] = nodes
    points["site"]["carrier"] = np.minimum(nodes, nodes[-2])
    points["site"]["local"][-1, 0] = 1.0
    points["length"] = np.convolve(layout.lengths, [0.5, 0.5])
    points["mass"] = cable.density_kg_m * points["length"]
    points["volume"] = math.pi * cable.radius_m**2 * points["length"]
    points["area"] = 2 * cable.radius_m * points["length"]
    points["radius"], points["x"] = cable.radius_m, layout.laid
    return points


def _joints(layout: Layout) -> Records:
    joints = np.zeros(len(layout.laid), records.JOINT)
    joints["point"] = np.arange(len(joints))
    joints["bend_length"] = np.r_[np.inf, layout.bend_lengths, np.inf]
    joints["twist_length"] = np.r_[np.inf, layout.twist_lengths, np.inf]
    joints["before"] = joints["after"] = IDENTITY[3:]
    return joints


def _links(cable: Cable, layout: Layout, force_scale: float) -> Records:
    links = np.zeros(len(layout.lengths), records.CARRIER)
    chords = np.diff(layout.laid, axis=0)
    links["joint"], links["origin"] = np.arange(len(links)), layout.laid[:-1]
    links["chord"], links["rest_chord"] = np.linalg.norm(chords, axis=1), layout.lengths
    links["tangent"] = chords / links["chord"][:, None]
    links["rotation"] = untwisted_frames(links["tangent"])
    links["compliance"] = layout.lengths / (cable.axial_stiffness_n or _INEXTENSIBLE * force_scale)
    links["twist_drag"] = _SPIN_DAMPING * cable.torsion_nm2 * layout.lengths / cable.length_m**2
    return links


def _connector(connector: Connector, node: int, attachment: Array) -> tuple[Records, Records]:
    """Return a rigid body, and points that have its mass and inertia and make its contacts."""
    size = connector.shape.size
    if connector.shape.kind == "Ball":
        offsets = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)]) * 0.7**0.5 * size[0]
        shares, radii = np.full(7, 1 / 7), np.r_[size[0], np.full(6, -1.0)]
        volume, area = 4 / 3 * math.pi * size[0] ** 3, math.pi * size[0] ** 2
    else:
        grid = np.indices((3, 3, 3)).reshape(3, -1).T - 1
        # These are the weights of Simpson's rule.
        offsets, shares = grid * size, np.where(grid == 0, 4 / 6, 1 / 6).prod(axis=1)
        radii = np.where(grid.any(axis=1), 0.0, size.min())
        volume, area = 8 * size.prod(), 2 * np.dot(size, np.roll(size, 1))
    pose = np.r_[attachment, IDENTITY[3:]] if connector.pose is None else connector.pose
    points = np.zeros(len(offsets), records.POINT)
    points["site"]["joint"] = -1
    points["site"]["local"] = offsets - poses.to_world(poses.invert(pose), attachment)
    points["x"], points["radius"] = poses.to_world(pose, offsets), radii
    points["mass"], points["volume"] = connector.mass_kg * shares, volume * shares
    points["area"], points["length"] = area * shares, 2 * size.max() * shares
    carrier = np.zeros(1, records.CARRIER)
    carrier["joint"], carrier["origin"], carrier["rotation"] = node, attachment, pose[3:]
    carrier["chord"] = 1.0
    carrier["bulge"] = np.linalg.norm(points["site"]["local"], axis=1).max()
    return carrier, points


def _faces(body: Body) -> Records:
    if body.shape.kind != "ConvexHull":
        return np.zeros(0, records.FACE)
    vertices, triangles = body.shape.mesh()
    faces = np.zeros(len(triangles), records.FACE)
    faces["a"], faces["b"], faces["c"] = vertices[triangles].transpose(1, 0, 2)
    normals = np.cross(faces["b"] - faces["a"], faces["c"] - faces["a"])
    areas = np.linalg.norm(normals, axis=1)
    solid = areas > 1e-12 * areas.max()
    faces["normal"][solid] = normals[solid] / areas[solid, None]
    return faces[solid]
