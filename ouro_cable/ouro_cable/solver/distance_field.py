"""Sample a mesh as a grid of distances and normals, so that it need not be convex or closed."""

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ouro_cable.scene.shapes import Shape
from ouro_cable.solver.kernels import records
from ouro_cable.solver.kernels.records import Records
from ouro_common.arrays import Array
from ouro_common.errors import import_extra
from ouro_common.messages import warn

MAX_CELL_M = 0.006  # Cells this wide put the surface within 3 mm, even at a sharp corner.
MAX_SAMPLES = 2_000_000
_MIN_CELLS = 32  # Even a small mesh has so many cells along its diagonal.
_BORDER = 4  # The grid reaches so many cells beyond the mesh.
_lock = threading.Lock()  # Cables that run side by side share their fields.


@dataclass(frozen=True, eq=False)
class DistanceField:
    corner: Array
    cell_m: float
    samples: Records  # (x, y, z)


def distance_field(shape: Shape, name: str) -> DistanceField:
    with _lock:
        field = _sample(shape)
    if field.cell_m > MAX_CELL_M:
        warn(
            f"{name} is so large that its edges may be up to {500 * field.cell_m:.0f} mm off. "
            "Split its mesh into parts."
        )
    return field


@lru_cache(maxsize=64)
def _sample(shape: Shape) -> DistanceField:
    igl = import_extra("igl")
    low, high = shape.bounds()
    cell_m = min(MAX_CELL_M, float(np.linalg.norm(high - low)) / _MIN_CELLS)
    while (counts := np.ceil((high - low) / cell_m) + 2 * _BORDER + 1).prod() > MAX_SAMPLES:
        cell_m *= 1.05
    # The grid is off centre, so that no sample falls on a face or on a plane of symmetry.
    corner = low - (_BORDER - 0.37) * cell_m
    grid = tuple(counts.astype(int))
    cells = np.indices(grid).reshape(3, -1)
    places = corner + cell_m * cells.T
    vertices, triangles = (np.ascontiguousarray(part) for part in shape.mesh())
    nearest = igl.point_mesh_squared_distance(places, vertices, triangles)[2]
    distances = np.linalg.norm(places - nearest, axis=1)
    # Winding numbers are slow, so a sample takes the side of a neighbour that no surface can part
    # it from. Every eighth sample serves as such a neighbour.
    neighbours = np.ravel_multi_index(tuple(cells & ~1), grid)
    is_alone = distances <= np.linalg.norm(places - places[neighbours], axis=1)
    is_alone |= neighbours == np.arange(len(places))
    asked, sides = is_alone & ((low < places) & (places < high)).all(axis=1), np.ones(len(places))
    if asked.any():
        windings = igl.fast_winding_number(vertices, triangles, places[asked])
        sides[asked] -= 2 * (np.abs(windings) > 0.5)
    sides = np.where(is_alone, sides, sides[neighbours])
    samples = np.empty(len(places), records.SAMPLE)
    samples["distance"] = sides * distances
    samples["normal"] = (places - nearest) * (sides / np.maximum(distances, 1e-300))[:, None]
    return DistanceField(corner, cell_m, samples.reshape(grid))
