"""Place a route that is given as clamps on links, with a length or a slack for each span."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ouro_cable.scene.holders import Holder, Location
from ouro_cable.scene.surroundings import LinkName, Surroundings
from ouro_cable.settings import Direction, NonNegative
from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.poses import IDENTITY, invert, to_world
from ouro_common.rotations import rotate
from ouro_common.schema import Name, Positive, Vector, array

_HELD_RADII = 4  # By default, a clamp is so many radii long.
_GAP_HZ = 30  # The gaps between clamps are measured so often.
_MAX_GAP_TIMES = 20_000


class Clamp(LinkName):
    """A clamp's vectors are in its link's frame, and its span is the one that ends at it."""

    name: Name = ""
    link: Name = ""  # Without a link, it is fixed in the world.
    at: Vector
    direction: Direction
    length_m: Positive | None = None
    roll: bool = True
    span_m: Positive | None = None
    slack_m: NonNegative | None = None
    bulge: Direction | None = None
    # These say what tuning may change.
    span_range_m: Annotated[Array, array((2,), "the shortest and the longest span")] | None = None
    free_m: Vector | None = None


@dataclass(frozen=True, eq=False)
class PlacedClamp:
    """This is a clamp in the world at time zero."""

    holder: Holder
    ends: Array  # The cable enters at the first, and leaves at the second.
    direction: Array
    span_m: float  # It runs from the clamp before.
    bulge: Array | None


def place_clamps(
    clamps: tuple[Clamp, ...], prefix: str, radius_m: float, around: Surroundings
) -> tuple[PlacedClamp, ...]:
    if len(clamps) < 2:
        raise SettingError(f"{prefix}clamps", "needs two clamps or more")
    placed: list[PlacedClamp] = []
    length_m = 0.0
    for index, clamp in enumerate(clamps):
        key = f"{prefix}clamps[{index}]"
        frame = around.frame(clamp, key) if clamp.link else None
        pose = IDENTITY if frame is None else around.cycle.poses(frame, 0.0)
        held_m = clamp.length_m or _HELD_RADII * radius_m
        ends = to_world(pose, clamp.at + np.outer([-0.5, 0.5], held_m * clamp.direction))
        span_m = _span(clamp, key, ends[0] - placed[-1].ends[1] if placed else None)
        start = Location(length_m + span_m, 0.0)
        holder = Holder(key, "anchor", _name(clamps, index), start, held_m, frame, roll=clamp.roll)
        bulge = None if clamp.bulge is None else rotate(pose[3:], clamp.bulge)
        placed.append(PlacedClamp(holder, ends, rotate(pose[3:], clamp.direction), span_m, bulge))
        length_m += span_m + held_m
    return tuple(placed)


def widest_gaps(
    clamps: tuple[PlacedClamp, ...], around: Surroundings, duration_s: float
) -> list[Array]:
    """Return each span's straight way when that is longest, in the axes of both its clamps."""
    times = np.linspace(0, duration_s, min(math.ceil(_GAP_HZ * duration_s) + 1, _MAX_GAP_TIMES))
    paths, ends, gaps = [], [], []
    for clamp in clamps:
        frame = clamp.holder.frame
        path = around.cycle.poses(frame, times) if frame else np.tile(IDENTITY, (len(times), 1))
        paths.append(path)
        ends.append(to_world(path[:, None], to_world(invert(path[0]), clamp.ends)))
    for index in range(len(clamps) - 1):
        ways = ends[index + 1][:, 0] - ends[index][:, 1]
        at = np.linalg.norm(ways, axis=1).argmax()
        gaps.append(
            np.array([rotate(invert(p[at])[3:], ways[at]) for p in paths[index : index + 2]])
        )
    return gaps


def _name(clamps: tuple[Clamp, ...], index: int) -> str:
    """Return a clamp's name, which by default is its link's, unless another clamp shares that."""
    clamp = clamps[index]
    is_alone = sum(clamp.link in (other.link, other.name) for other in clamps) == 1
    return clamp.name or (clamp.link if clamp.link and is_alone else f"clamp{index}")


def _span(clamp: Clamp, key: str, gap: Array | None) -> float:
    """Return the length of a span, given the straight `gap` from the clamp before."""
    given = [value for value in (clamp.span_m, clamp.slack_m) if value is not None]
    if gap is None:
        if given:
            reason = "no span ends at the first clamp; give span_m or slack_m on the next one"
            raise SettingError(key, reason)
        return 0.0
    if len(given) != 1:
        raise SettingError(key, "give either span_m or slack_m, for the span that ends here")
    gap_m = float(np.linalg.norm(gap))
    span_m = clamp.span_m or gap_m + given[0]
    if span_m < gap_m or span_m < 1e-5:
        reason = f"{span_m:g} m cannot reach from the clamp before, which is {gap_m:.4g} m away"
        raise SettingError(f"{key}.span_m", reason)
    if clamp.span_range_m is not None and not 0 < clamp.span_range_m[0] <= clamp.span_range_m[1]:
        raise SettingError(f"{key}.span_range_m", "must be two lengths above zero, shortest first")
    return span_m
