"""Replay one cable, or many, against a scene's cycle."""

import functools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ouro_cable.errors import OverstretchWarning
from ouro_cable.motion.cycle import check_no_jump
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks
from ouro_cable.scene.cable import Cable, check_unshared, read_cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.solver.bundle import Bundle, group_nearby
from ouro_cable.solver.cable_solver import CableSolver
from ouro_cable.solver.rod import frames_of
from ouro_cable.solver.routing import routed
from ouro_cable.solver.timeline import Progress, play_dynamic, play_static
from ouro_common.errors import OuroError, SettingError
from ouro_common.messages import collected, warn
from ouro_common.schema import parse
from ouro_common.terminal import available_cores


def animate(scene: Scene, /, **cable: Any) -> Track:
    """Replay one cable, given the settings of a scene's cable. The scene's own are left out.

    Args:
        scene: The cycle, the bodies and the duration.
        **cable: The keys of a cable in a scene file, in SI units.
    """
    track = solve_alone(read_cable(cable, "", surroundings_of(scene)), scene)
    _warn(track)
    return track


def solve_alone(cable: Cable, scene: Scene) -> Track:
    return _play([cable], scene, lambda _: None)[0]


def animate_many(
    scene: Scene,
    cables: Sequence[Mapping[str, Any]] | None = None,
    *,
    threads: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Tracks:
    """Replay several cables side by side.

    A cable that fails leaves its reason in the result's `failures`, and the others go on.

    Args:
        scene: The cycle, the bodies and the duration.
        cables: The keys of each cable, as in a scene file; by default, the scene's own.
        threads: How many cables to solve at once; by default, one for each core.
        progress: Called from the worker threads with the share that is done, from 0 to 1.
    """
    with collected() as doubts:
        valid, failures = _read_all(scene.cables if cables is None else cables, scene)
    for adaptive in {cable.adaptive is not None for cable in valid}:
        _load_solver(adaptive)
    started = time.perf_counter()
    meter = _Meter(scene.duration_s * len(valid), progress)

    def play_group(group: list[Cable]) -> list[Track]:
        """Play a group, again without any cable that fails."""
        while group:
            try:
                with collected() as heard:
                    played = _play(group, scene, meter.add)
                doubts.extend(heard)
                return played
            except OuroError as error:
                failed = _culprit(error, group)
                failures[failed.name] = str(error)
                group = [cable for cable in group if cable is not failed]
        return []

    groups = [[cable] for cable in valid if not cable.static]
    groups += group_nearby([cable for cable in valid if cable.static])
    with ThreadPoolExecutor(threads or available_cores()) as pool:
        try:
            done = {
                track.name: track for played in pool.map(play_group, groups) for track in played
            }
        except BaseException:
            meter.stop()
            raise
    tracks = {cable.name: done[cable.name] for cable in valid if cable.name in done}
    for track in tracks.values():
        _warn(track)
    water = surroundings_of(scene).water
    floors = {cable.ground_z for cable in valid} | {water.seabed_z if water else None}
    return Tracks(
        tracks,
        failures,
        scene.duration_s,
        time.perf_counter() - started,
        tuple(dict.fromkeys([*scene.bodies, *(body for c in valid for body in c.colliders)])),
        scene.cycle,
        tuple(sorted(z for z in floors if z is not None)),
        water.surface_z if water else None,
        tuple(dict.fromkeys([*scene.warnings, *doubts])),
    )


@functools.cache
def _load_solver(adaptive: bool) -> None:
    """Compile the kernels, or load them, so that this does not count as solving."""
    animate(Scene(duration_s=0.05), points=[[0, 0, 0], [1, 0, 0]], adaptive=adaptive)


class _Meter:
    """It sums the workers' progress, and tells them when the caller was interrupted."""

    def __init__(self, total_s: float, report: Callable[[float], None] | None) -> None:
        self._total_s, self._report = total_s, report
        self._done_s, self._stopped, self._lock = 0.0, False, threading.Lock()

    def add(self, seconds: float) -> None:
        if self._stopped:
            raise KeyboardInterrupt
        if self._report:
            with self._lock:
                self._done_s += seconds
                self._report(min(self._done_s / self._total_s, 1.0))

    def stop(self) -> None:
        self._stopped = True


def _read_all(entries: Any, scene: Scene) -> tuple[list[Cable], dict[str, str]]:
    cables: dict[str, Cable] = {}
    failures: dict[str, str] = {}
    for index, settings in enumerate(parse(list, entries, "cables")):
        key = f"cables[{index}]"
        try:
            cable = read_cable(settings, key, surroundings_of(scene))
            if cable.name in cables:
                raise SettingError(f"{key}.name", f"there is already a cable named {cable.name!r}")
            check_unshared(cable, cables.values())
            cables[cable.name] = routed(cable, surroundings_of(scene))
        except SettingError as error:
            name = str(settings.get("name", key)) if isinstance(settings, Mapping) else key
            failures[key if name in cables or name in failures else name] = str(error)
    return list(cables.values()), failures


def _play(group: list[Cable], scene: Scene, progress: Progress) -> list[Track]:
    for cable in group:
        check_no_jump(scene.cycle, frames_of(cable), scene.duration_s, cable.key)
    solvers = [CableSolver(cable, surroundings_of(scene)) for cable in group]
    if not group[0].static:
        return [play_dynamic(solvers[0], scene.cycle, scene.duration_s, progress)]
    if len(solvers) > 1:
        return play_static(solvers, Bundle(solvers).rest_at, scene.duration_s, progress)
    solvers[0].start()
    return play_static(
        solvers, lambda poses: solvers[0].rest_at(poses[0]), scene.duration_s, progress
    )


def _culprit(error: OuroError, group: list[Cable]) -> Cable:
    name, key = getattr(error, "cable", None), f"{getattr(error, 'key', '')}."
    return next((c for c in group if c.name == name or key.startswith(f"{c.key}.")), group[0])


def _warn(track: Track) -> None:
    for message in track.warnings:
        warn(message, OverstretchWarning)
