"""Where a batch of robots meets the profiles of their grounds."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core.ground import BARE, Ground
from ouro_description import kinematics
from ouro_description.design import Design

_CONTACT_CLEARANCE = 2e-4  # m
_TINY = 1e-12


def profiles(grounds: Sequence[Ground]) -> Array:
    """Return each ground's corners, robots × corners × (x, z), or one row if all are bare."""
    if all(ground is BARE for ground in grounds):
        return BARE.points[None]
    corners = np.empty((len(grounds), max(len(ground.points) for ground in grounds), 2))
    for row, ground in zip(corners, grounds, strict=True):
        row[:], row[: len(ground.points)] = ground.points[-1], ground.points
    return corners


def heights(corners: Array, x: Array) -> Array:
    """Return each profile's height at its own row of places."""
    run, rise = np.diff(corners, axis=1).transpose(2, 0, 1)[:, :, None]
    passed = (x[..., None] - corners[:, None, :-1, 0]) / np.maximum(run, _TINY)
    return corners[:, :1, 1] + (np.clip(passed, 0, 1) * rise).sum(axis=2)


def touching(design: Design, origins: Array, turns: Array, corners: Array) -> Flags:
    """Say which links touch: with a tread or a corner, or on a corner of the ground."""
    if corners.shape[1] == len(BARE.points):
        return kinematics.clearances(design.links, origins, turns) < _CONTACT_CLEARANCE
    starts, spans = corners[:, None, :-1], np.diff(corners, axis=1)[:, None]
    lengths = np.maximum(np.square(spans).sum(axis=-1), _TINY)
    touches = np.zeros(origins.shape[:2], bool)
    for link, (points, radii, boxes) in enumerate(_outlines(design)):
        # Seen from the side, the link's frame is an origin and these two rows of its rotation.
        origin, axes = origins[:, link, None, ::2], turns[:, link, ::2]
        offsets = (origin + points @ axes.swapaxes(1, 2))[:, :, None] - starts
        along = np.clip((offsets * spans).sum(axis=-1) / lengths, 0, 1)
        gaps = np.linalg.norm(offsets - along[..., None] * spans, axis=-1).min(axis=2) - radii
        inward = np.abs(((corners - origin) @ axes)[:, :, None] - boxes[:, 0]) - boxes[:, 1]
        nearest = np.minimum(gaps.min(axis=1), inward.max(axis=-1).min(axis=(1, 2)))
        touches[:, link] = nearest < _CONTACT_CLEARANCE
    return touches


@cache
def _outlines(design: Design) -> list[tuple[Array, Array, Array]]:
    """Return each link's outermost points and their radii, and its boxes' centres and sizes."""
    outlines = []
    for link in design.links:
        points, radii, boxes = [], [], []
        for part in (part for part in link.parts if part.collides):
            is_box, size = part.shape == "box", np.array(part.half_size)
            for signs in product((-1, 1), repeat=3) if is_box else ((0, -1, 0), (0, 1, 0)):
                points.append(part.centre + size * signs)
                radii.append(0.0 if is_box else size[0])
            boxes += [(part.centre, size)] * is_box
        outlines.append((np.array(points), np.array(radii), np.array(boxes)))
    return outlines
