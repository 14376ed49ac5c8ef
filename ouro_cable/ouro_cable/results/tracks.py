"""The result of a replay: every cable's track, and the bodies that moved with them."""

import dataclasses
import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.errors import CableError
from ouro_cable.fields import unknown
from ouro_cable.files import read_arrays, replacing
from ouro_cable.motion.cycle import Cycle
from ouro_cable.poses import Array, compose
from ouro_cable.results.track import ConnectorTrack, Event, HolderTrack, Track
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.scene.shapes import Body, read_shape

VERSION = 1
HEADER = "ouro_cable_tracks"
_BODY_RATE_HZ = 60


class _NoSuchCableError(CableError, KeyError):
    __str__ = CableError.__str__


@dataclass(frozen=True, eq=False)
class Tracks(Mapping[str, Track]):
    """A mapping from each cable's name to its track, which stands alone once saved."""

    cables: dict[str, Track]
    failures: dict[str, str]  # The reason, for each cable that has no track.
    duration_s: float
    solve_seconds: float
    bodies: tuple[Body, ...]
    cycle: Cycle  # Has the frames of the bodies.
    floors: tuple[float, ...]  # The heights of the ground and the seabed.
    surface_z: float | None  # Of the water.

    def __getitem__(self, name: str) -> Track:
        if name not in self.cables:
            raise _NoSuchCableError(self.failures.get(name) or unknown("cable", name, self.cables))
        return self.cables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cables)

    def __len__(self) -> int:
        return len(self.cables)

    def body_poses(self, body: Body, times: Array | float) -> Array:
        """A body's pose in the world at each time."""
        if body.frame is None:
            return np.broadcast_to(body.pose, (*np.shape(times), 7))
        return compose(self.cycle.poses(body.frame, times), body.pose)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file that holds NAME/times, NAME/points and the rest for each cable."""
        arrays: dict[str, Any] = {}
        moving = list(dict.fromkeys(body.frame for body in self.bodies if body.frame is not None))
        times = np.linspace(0, self.duration_s, math.ceil(self.duration_s * _BODY_RATE_HZ) + 1)
        arrays["frame_poses"] = np.array([self.cycle.poses(frame, times) for frame in moving])
        header = {
            "version": VERSION,
            "cables": [_pack(track, track.name, arrays) for track in self.values()],
            "bodies": [_pack(body, None, arrays) for body in self.bodies],
            "frames": moving,
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }
        arrays[HEADER] = np.array(json.dumps(header))
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Tracks":
        arrays = read_arrays(Path(path), "cable tracks")
        try:
            header = json.loads(str(arrays[HEADER]))
            if header["version"] > VERSION:
                raise CableError(f"{path} has tracks of version {header['version']}; upgrade ouro")
            poses = arrays["frame_poses"]
            times = np.linspace(0, header["duration_s"], poses.shape[1] if len(poses) else 1)
            return cls(
                cables={entry["name"]: _unpack_track(entry, arrays) for entry in header["cables"]},
                bodies=tuple(_unpack(Body, entry, None, arrays) for entry in header["bodies"]),
                cycle=Cycle(times, dict(zip(header["frames"], poses, strict=True))),
                **{name: _tupled(header[name]) for name in _PLAIN_FIELDS},
            )
        except (KeyError, IndexError, TypeError, ValueError, RecursionError) as error:
            reason = f"{path} does not hold cable tracks ({error}); write it with ouro cable run"
            raise CableError(reason) from None

    def export_usd(self, path: str | os.PathLike[str]) -> None:
        """Write each cable as a time-sampled tube under /World/Ropes. Needs the `usd` extra."""
        from ouro_cable.results.usd import export_usd

        export_usd(self, Path(path))


_PLAIN_FIELDS = ("failures", "duration_s", "solve_seconds", "floors", "surface_z")


def tracks_in_scene(
    scene: Scene,
    cables: Sequence[Cable],
    tracks: Sequence[Track],
    failures: dict[str, str],
    solve_seconds: float,
) -> Tracks:
    water = surroundings_of(scene).water
    floors = {cable.ground_z for cable in cables} | {water.seabed_z if water else None}
    extras = [body for cable in cables for body in cable.colliders]
    return Tracks(
        {track.name: track for track in tracks},
        failures,
        scene.duration_s,
        solve_seconds,
        tuple(dict.fromkeys([*scene.bodies, *extras])),
        scene.cycle,
        tuple(sorted(z for z in floors if z is not None)),
        water.surface_z if water else None,
    )


def _pack(part: Any, prefix: str | None, arrays: dict[str, Any]) -> dict[str, Any]:
    """A dataclass as JSON, except that its arrays go into `arrays` if there is a prefix."""
    entry: dict[str, Any] = {}
    for field in dataclasses.fields(part):
        name, value = field.name, getattr(part, field.name)
        if isinstance(value, np.ndarray) and prefix is not None:
            arrays[f"{prefix}/{name}"] = value
        elif name in ("holders", "connectors", "events"):
            entry[name] = [_pack(v, f"{prefix}/{name}/{i}", arrays) for i, v in enumerate(value)]
        elif name == "shape":
            entry[name] = value.settings()
        else:
            entry[name] = value.tolist() if isinstance(value, np.ndarray) else value
    return entry


def _unpack(kind: Any, entry: dict[str, Any], prefix: str | None, arrays: dict[str, Any]) -> Any:
    values = {
        field.name: _tupled(entry[field.name])
        if field.name in entry
        else arrays[f"{prefix}/{field.name}"]
        for field in dataclasses.fields(kind)
    }
    if "shape" in values:
        values["shape"] = read_shape(values["shape"], "shape")
    if "pose" in values:
        values["pose"] = np.array(values["pose"], dtype=float).reshape(7)
    return kind(**values)


def _unpack_track(entry: dict[str, Any], arrays: dict[str, Any]) -> Track:
    name = entry["name"]
    for group, kind in (
        ("holders", HolderTrack),
        ("connectors", ConnectorTrack),
        ("events", Event),
    ):
        entry[group] = [
            _unpack(kind, part, f"{name}/{group}/{index}", arrays)
            for index, part in enumerate(entry[group])
        ]
    track: Track = _unpack(Track, entry, name, arrays)
    if track.points.shape != (len(track.times), len(track.arc_lengths), 3) or not len(track.times):
        raise ValueError(f"the arrays of {name!r} do not match")
    return track


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
