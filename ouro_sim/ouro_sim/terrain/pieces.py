"""A world's terrain: pieces along x, whose sizes may be drawn anew for each build."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import PlainValidator

from ouro_common.errors import OuroError, SettingError, unknown
from ouro_common.schema import Name, Schema, number, parse
from ouro_common.wording import quoted
from ouro_core.ground import BARE, FLOOR, REACH, Ground, Solid
from ouro_sim.terrain.solids import (
    FRICTIONS,
    MAX_SOLIDS,
    START_HALF_LENGTH,
    is_in_the_way,
    read_solids,
)

MAX_PIECES = 32
_MAX_EDGE_AT_START = 0.1  # A robot would be set down in mid-air, over a higher edge.
_WALL_THICKNESS = 0.1
_ROUNDING = 1e-9  # Pieces that are meant to touch may overlap by this many metres.

Span = tuple[float, float]
_Corner = tuple[float, float]


def _span(low: float, high: float, unit: str = "") -> Any:
    """Annotate a number, or a range `[low, high]` that one is drawn from."""
    one = Annotated[float, number(low, high, unit)]

    def convert(value: Any) -> Span:
        ends = value if isinstance(value, list | tuple) else (value, value)
        if len(ends) != 2:
            raise ValueError(f"must be one number or [low, high], not {quoted(value)}")
        first, second = (parse(one, end) for end in ends)
        if first > second:
            raise ValueError(f"must be [low, high], with the lower first: [{second:g}, {first:g}]")
        return first, second

    return PlainValidator(convert)


_Height = Annotated[Span, _span(-1, 1, "metres")]
_Length = Annotated[Span, _span(0.001, 100, "metres")]
_Friction = Annotated[Span, _span(*FRICTIONS)]


class Piece(Schema):
    """Something on the floor, as wide as the floor. Without a friction, it has the floor's."""

    kind: ClassVar[str]
    at_m: Annotated[Span, _span(-1000, 1000, "metres")]
    friction: _Friction | None = None

    @property
    def extent(self) -> Span:
        """The least x at which it may start, and the greatest at which it may end."""
        return self.at_m[0], self.at_m[1] + getattr(self, "length_m", (0, 0))[1]

    def outline(self, sizes: Mapping[str, float], difficulty: float) -> list[_Corner]:
        """Return its corners for drawn sizes: x, and the height above where it starts."""
        raise NotImplementedError


class Sill(Piece):
    """A bar across the floor. With a negative height it is a groove."""

    kind = "sill"
    height_m: _Height
    length_m: _Length

    def outline(self, sizes: Mapping[str, float], difficulty: float) -> list[_Corner]:
        return _block(sizes["at_m"], sizes["length_m"], difficulty * sizes["height_m"])


class Rug(Sill):
    """A long, low sill that grips. It does not give way."""

    kind = "rug"
    friction: _Friction | None = (1.2, 1.2)


class Ramp(Piece):
    """A slope. Its length is measured along x."""

    kind = "ramp"
    angle_deg: Annotated[Span, _span(-45, 45, "degrees")]
    length_m: _Length

    def outline(self, sizes: Mapping[str, float], difficulty: float) -> list[_Corner]:
        start, length = sizes["at_m"], sizes["length_m"]
        rise = length * math.tan(math.radians(difficulty * sizes["angle_deg"]))
        return [(start, 0.0), (start + length, rise)]


class Stair(Piece):
    """A new level. Its friction is also that of the floor from there to the next step."""

    kind = "step"
    height_m: _Height

    def outline(self, sizes: Mapping[str, float], difficulty: float) -> list[_Corner]:
        return [(sizes["at_m"], 0.0), (sizes["at_m"], difficulty * sizes["height_m"])]


class Wall(Piece):
    """A wall whose near face is at `at_m`."""

    kind = "wall"
    height_m: Annotated[Span, _span(0.01, 3, "metres")] = (0.3, 0.3)

    @property
    def extent(self) -> Span:
        low, high = self.at_m
        return (low, high + _WALL_THICKNESS) if low > 0 else (low - _WALL_THICKNESS, high)

    def outline(self, sizes: Mapping[str, float], difficulty: float) -> list[_Corner]:
        start = sizes["at_m"] - (_WALL_THICKNESS if sizes["at_m"] < 0 else 0.0)
        return _block(start, _WALL_THICKNESS, sizes["height_m"])


class _MjcfPiece(Schema):
    kind: ClassVar[str] = "mjcf"
    file: Name


_KINDS: dict[str, type[Piece | _MjcfPiece]] = {
    each.kind: each for each in (Sill, Rug, Ramp, Stair, Wall, _MjcfPiece)
}


@dataclass(frozen=True)
class Terrain:
    """Pieces in order along x, each starting at the height where the last one ended.

    Attributes:
        pieces: Those that make the profile.
        solids: The user's own fixed shapes.
        difficulty: It scales heights and angles, but not walls or solids.
        is_mirrored: The pieces lie toward -x. Solids stay where they are.
    """

    pieces: tuple[Piece, ...] = ()
    solids: tuple[Solid, ...] = ()
    difficulty: float = 1.0
    is_mirrored: bool = False

    def __bool__(self) -> bool:
        return bool(self.pieces or self.solids)

    @classmethod
    def parse(cls, data: object, folder: Path = Path()) -> Self:
        """Check a list of pieces as a world file has them. An MJCF file is sought in `folder`."""
        if not isinstance(data, list | tuple):
            example = '[{"kind": "wall", "at_m": 2}]'
            raise SettingError("terrain", f"must be a list such as {example}, not {quoted(data)}")
        if len(data) > MAX_PIECES:
            raise SettingError("terrain", f"has {len(data)} pieces. Give {MAX_PIECES} at most.")
        pieces: dict[str, Piece] = {}
        files: dict[str, Path] = {}
        for index, written in enumerate(data):
            piece = _parse_piece(written, key := f"terrain[{index}]")
            if isinstance(piece, Piece):
                pieces[key] = piece
            elif min(piece.file) < " ":
                problem = f"{quoted(piece.file)} has a control character"
                raise SettingError(f"{key}.file", f"{problem}. Write / between its folders.")
            else:
                files[key] = folder / piece.file
        _check_places(pieces)
        profile, solids = cls(tuple(pieces.values())), list[Solid]()
        for key, file in files.items():
            solids += read_solids(file, profile.draw(0, randomize=False).lowest)
            if len(solids) > MAX_SOLIDS:
                raise SettingError(key, f"makes over {MAX_SOLIDS} shapes in all. Leave some out.")
        return replace(profile, solids=tuple(dict.fromkeys(solids)))

    @cached_property
    def end(self) -> float:
        """The greatest x that a piece may reach, or a solid that stands in the robot's way."""
        ends = [float(each.hull.max_bound[0]) for each in self.solids if is_in_the_way(each)]
        return max([*ends, *(piece.extent[1] for piece in self.pieces)], default=0.0)

    def scaled(self, difficulty: float) -> Self:
        """Return it with heights and angles of that share of those written. At 0 it is level."""
        if not 0 <= difficulty <= 1:
            raise OuroError(f"the difficulty is {difficulty}. Give a share from 0 to 1.")
        return replace(self, difficulty=difficulty)

    def mirrored(self) -> Self:
        """Return it as a robot meets it that goes backward."""
        return replace(self, is_mirrored=not self.is_mirrored)

    def draw(self, seed: int, randomize: bool = True) -> Ground:
        """Draw the ground for a build. Without `randomize`, take the middle of each range."""
        if not self:
            return BARE
        random = np.random.default_rng([seed, 1])  # The build has the stream of the seed alone.
        points, segments, floor_friction = [(-REACH, 0.0)], [], math.nan

        def extend(x: float, z: float, kind: str, friction: float) -> None:
            if math.dist((x, z), points[-1]) > _ROUNDING:
                points.append((x if x > points[-1][0] + _ROUNDING else points[-1][0], z))
                segments.append((kind, friction))

        for piece in self.pieces:
            spans = {name: span for name, span in vars(piece).items() if span}
            sizes = {
                name: low + (random.random() if randomize else 0.5) * (high - low)
                for name, (low, high) in spans.items()
            }
            (start, _), *corners = piece.outline(sizes, self.difficulty)
            level, friction = points[-1][1], sizes.get("friction", math.nan)
            extend(start, level, FLOOR, floor_friction)
            for x, rise in corners:
                extend(x, level + rise, piece.kind, friction)
            floor_friction = friction if isinstance(piece, Stair) else floor_friction
        extend(REACH, points[-1][1], FLOOR, floor_friction)

        profile = np.array(points)
        profile[:, 1] -= np.interp(0.0, *profile.T)
        if self.is_mirrored:
            profile, segments = profile[::-1] * (-1, 1), segments[::-1]
        kinds, frictions = zip(*segments, strict=True)
        return Ground(profile, np.array(frictions), kinds, self.solids)


def _block(start: float, length: float, height: float) -> list[_Corner]:
    return [(start, 0.0), (start, height), (start + length, height), (start + length, 0.0)]


def _parse_piece(written: object, key: str) -> Piece | _MjcfPiece:
    if not isinstance(written, Mapping):
        raise SettingError(key, f"must be a piece with a kind, in braces, not {quoted(written)}")
    values = dict(written)
    if "kind" not in values:
        raise SettingError(f"{key}.kind", f"is required. Choose from: {', '.join(_KINDS)}.")
    kind = str(values.pop("kind")).strip().lower()
    if kind not in _KINDS:
        raise unknown("kind", kind, _KINDS, key)
    return _KINDS[kind].parse(values, key=key)


def _check_places(pieces: Mapping[str, Piece]) -> None:
    """Refuse a terrain of which any draw would overlap itself, or wall the robot in."""
    for key, piece in pieces.items():
        edges = piece.at_m, np.add(piece.at_m, getattr(piece, "length_m", 0))
        is_near = any(low < START_HALF_LENGTH and high > -START_HALF_LENGTH for low, high in edges)
        is_high = np.abs(getattr(piece, "height_m", 0)).max() > _MAX_EDGE_AT_START
        if is_near and (is_high or isinstance(piece, Wall)):
            problem = f"the {piece.kind} stands where the robot starts"
            advice = f"Put it at least {START_HALF_LENGTH} m from there."
            raise SettingError(f"{key}.at_m", f"{problem}. {advice}")
    for (earlier, before), (key, piece) in pairwise(pieces.items()):
        start, end = piece.extent[0], before.extent[1]
        are_steps = isinstance(piece, Stair) and isinstance(before, Stair)
        if start < end + (_ROUNDING if are_steps else -_ROUNDING):
            raise SettingError(
                f"{key}.at_m",
                f"the {piece.kind} can start at {start:g} m, but the {before.kind} before it "
                f"({earlier}) can reach {end:g} m. List the pieces in order along x, "
                "and move or shorten one so that they cannot overlap.",
            )
