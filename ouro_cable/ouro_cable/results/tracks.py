"""Save and load the result of a replay: every cable's track, and the bodies around them."""

import dataclasses
import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.track import ConnectorTrack, Event, HolderTrack, Jolt, Limits, Rub, Track
from ouro_cable.scene.shapes import Body, Shape, read_shape
from ouro_common.arrays import Array
from ouro_common.documents import check_version
from ouro_common.errors import FileError, OuroError, import_extra, unknown
from ouro_common.files import read_arrays, replacing
from ouro_common.outputs import FileKind
from ouro_common.poses import compose

VERSION = 2
HEADER = "ouro_cable_tracks"
TRACKS_FILE = FileKind("tracks", (".npz",), f"^{HEADER}")
USD_FILE = FileKind("USD export", (".usd", ".usda", ".usdc"), "^(#usda|PXR-USDC)")
_BODY_RATE_HZ = 60


class _NoSuchCableError(OuroError, KeyError):
    __str__ = OuroError.__str__


@dataclass(frozen=True, eq=False)
class Tracks(Mapping[str, Track]):
    """It maps each cable's name to its track, and needs no scene once it is saved.

    Attributes:
        cables: The tracks, by name.
        failures: The reason, for each cable that has no track.
        duration_s: The length of the replay, in seconds.
        solve_seconds: The wall time that solving took.
        bodies: The shapes around the cables.
        cycle: The motion of those bodies' frames.
        floors: The heights of the ground and the seabed, in metres.
        surface_z: The height of the water's surface, in metres, if there is one.
        warnings: What was assumed about the scene, such as a joint that stays at zero.
    """

    cables: dict[str, Track]
    failures: dict[str, str]
    duration_s: float
    solve_seconds: float
    bodies: tuple[Body, ...]
    cycle: Cycle
    floors: tuple[float, ...]
    surface_z: float | None
    warnings: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Track:
        if name not in self.cables:
            raise _NoSuchCableError(self.failures.get(name) or unknown("cable", name, self).reason)
        return self.cables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.cables)

    def __len__(self) -> int:
        return len(self.cables)

    def body_poses(self, body: Body, times: Array | float) -> Array:
        """Return a body's world pose at each time: x, y, z in metres, and qx, qy, qz, qw.

        Args:
            body: One of `bodies`.
            times: In seconds.
        """
        if body.frame is None:
            return np.broadcast_to(body.pose, (*np.shape(times), 7))
        return compose(self.cycle.poses(body.frame, times), body.pose)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file that holds NAME/times, NAME/points and the rest for each cable.

        Args:
            path: The file. An earlier one is replaced only once the new one is whole.
        """
        arrays: dict[str, Any] = {}
        moving = list(dict.fromkeys(body.frame for body in self.bodies if body.frame is not None))
        times = np.linspace(0, self.duration_s, math.ceil(self.duration_s * _BODY_RATE_HZ) + 1)
        arrays["frame_poses"] = np.array([self.cycle.poses(frame, times) for frame in moving])
        header = {
            "version": VERSION,
            "cables": [_pack(track, track.name, arrays) for track in self.values()],
            "bodies": [
                _pack_body(body, f"/bodies/{i}", arrays) for i, body in enumerate(self.bodies)
            ],
            "frames": moving,
            **{name: getattr(self, name) for name in _PLAIN_FIELDS},
        }
        arrays[HEADER] = np.array(json.dumps(header))
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Tracks":
        """Read tracks that were saved.

        Args:
            path: The .npz file.
        """
        path = Path(path)
        arrays = read_arrays(path, "cable tracks")
        try:
            header = {"warnings": ()} | json.loads(str(arrays[HEADER]))
            check_version(header["version"], VERSION, path, "file of tracks")
            poses = arrays["frame_poses"]
            times = np.linspace(0, header["duration_s"], poses.shape[1] if len(poses) else 1)
            return cls(
                cables={entry["name"]: _unpack_track(entry, arrays) for entry in header["cables"]},
                bodies=tuple(
                    _unpack_body(entry, f"/bodies/{i}", arrays)
                    for i, entry in enumerate(header["bodies"])
                ),
                cycle=Cycle(times, dict(zip(header["frames"], poses, strict=True)), smooth=False),
                **{name: _tupled(header[name]) for name in _PLAIN_FIELDS},
            )
        except FileError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, RecursionError) as error:
            reason = f"does not hold cable tracks ({error}); write it with ouro cable run"
            raise FileError(path, reason) from None

    def export_usd(self, path: str | os.PathLike[str]) -> None:
        """Write each cable as a time-sampled tube under /World/Ropes. Needs the `usd` extra.

        Args:
            path: A .usd, .usda or .usdc file.
        """
        check_usd_export(Path(path))
        from ouro_cable.results.usd import export_usd

        times = np.linspace(0, self.duration_s, round(self.duration_s * _BODY_RATE_HZ) + 1)
        placed = [(b, self.body_poses(b, times if b.frame else times[:1])) for b in self.bodies]
        export_usd(Path(path), self.values(), placed, self.duration_s)


def check_usd_export(path: Path) -> None:
    import_extra("pxr")
    if path.suffix.lower() not in USD_FILE.suffixes:
        endings = " or ".join(USD_FILE.suffixes)
        raise OuroError(f"cannot export to {path}: end the name with {endings}")


_PARTS = {
    "holders": HolderTrack,
    "connectors": ConnectorTrack,
    "events": Event,
    "rubs": Rub,
    "jolts": Jolt,
}
_PLAIN_FIELDS = ("failures", "duration_s", "solve_seconds", "floors", "surface_z", "warnings")


def _pack(part: Any, prefix: str | None, arrays: dict[str, Any]) -> dict[str, Any]:
    """Return a dataclass as JSON, but put its arrays into `arrays` if there is a prefix."""
    entry: dict[str, Any] = {}
    for field in dataclasses.fields(part):
        name, value = field.name, getattr(part, field.name)
        if isinstance(value, np.ndarray) and prefix is not None:
            arrays[f"{prefix}/{name}"] = value
        elif name in _PARTS:
            entry[name] = [_pack(v, f"{prefix}/{name}/{i}", arrays) for i, v in enumerate(value)]
        elif name == "limits":
            entry[name] = vars(value)
        elif name == "shape":
            entry[name] = value.settings()
        else:
            entry[name] = value.tolist() if isinstance(value, np.ndarray) else value
    return entry


def _pack_body(body: Body, prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    if body.shape.kind == "Mesh":
        arrays[f"{prefix}/vertices"], arrays[f"{prefix}/triangles"] = body.shape.mesh()
    return _pack(body, None, arrays)


def _unpack_body(entry: dict[str, Any], prefix: str, arrays: dict[str, Any]) -> Any:
    if "Mesh" in entry["shape"]:
        entry["shape"] = Shape.of_mesh(arrays[f"{prefix}/vertices"], arrays[f"{prefix}/triangles"])
    return _unpack(Body, entry, None, arrays)


def _unpack(kind: Any, entry: dict[str, Any], prefix: str | None, arrays: dict[str, Any]) -> Any:
    values = {
        field.name: _tupled(entry[field.name])
        if field.name in entry
        else arrays[f"{prefix}/{field.name}"]
        for field in dataclasses.fields(kind)
        # Version 1 lacks some of the fields that have defaults.
        if field.default is dataclasses.MISSING
        or field.name in entry
        or f"{prefix}/{field.name}" in arrays
    }
    if "shape" in values:
        values["shape"] = read_shape(values["shape"])
    if "pose" in values:
        values["pose"] = np.array(values["pose"], dtype=float).reshape(7)
    return kind(**values)


def _unpack_track(entry: dict[str, Any], arrays: dict[str, Any]) -> Track:
    name = entry["name"]
    entry["limits"] = Limits(**entry.get("limits", {}))
    for group, kind in _PARTS.items():
        entry[group] = [
            _unpack(kind, part, f"{name}/{group}/{index}", arrays)
            for index, part in enumerate(entry.get(group, ()))
        ]
    track: Track = _unpack(Track, entry, name, arrays)
    if track.points.shape != (len(track.times), len(track.arc_lengths), 3) or not len(track.times):
        raise ValueError(f"the arrays of {name!r} do not match")
    return track


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
