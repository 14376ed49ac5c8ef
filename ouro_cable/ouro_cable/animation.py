"""Replay one cable, or many, against a scene's cycle."""

import functools
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ouro_cable.errors import OverstretchWarning
from ouro_cable.motion.cycle import check_no_jump
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks
from ouro_cable.scene.cable import Cable, check_unshared, read_cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.solver.bundle import Bundle, group_nearby
from ouro_cable.solver.cable_solver import CableSolver
from ouro_cable.solver.repetition import Passes, cycles_for, repeat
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
    (passes,) = play([read_cable(cable, "", surroundings_of(scene))], scene, lambda _: None)
    warn_of(track := passes.tracks[0])
    return track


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
    tracks = replay(scene, scene.cables if cables is None else cables, threads, progress).tracks
    for track in tracks.values():
        warn_of(track)
    return tracks


class Replay(NamedTuple):
    tracks: Tracks  # It has each cable's first pass.
    groups: list[list[Cable]]  # The cables of each were solved together.
    passes: dict[str, Passes]


def replay(
    scene: Scene,
    cables: Sequence[Mapping[str, Any]],
    threads: int | None,
    progress: Callable[[float], None] | None,
    max_cycles: int = 1,
) -> Replay:
    with collected() as doubts:
        valid, failures = _read_all(cables, scene)
    for adaptive in {cable.adaptive is not None for cable in valid}:
        _load_solver(adaptive)
    started = time.perf_counter()
    passes: dict[str, Passes] = {}
    meter = Meter(scene.duration_s * len(valid), progress)

    def play_group(group: list[Cable]) -> list[Cable]:
        """Play a group, again without any cable that fails, and return those that are left."""
        while group:
            try:
                with collected() as heard:
                    played = play(group, scene, meter.add, max_cycles)
                doubts.extend(heard)
                passes.update((each.tracks[0].name, each) for each in played)
                break
            except OuroError as error:
                failed = _culprit(error, group)
                failures[failed.name] = str(error)
                group = [cable for cable in group if cable is not failed]
        return group

    groups = [[cable] for cable in valid if not cable.static]
    groups += group_nearby([cable for cable in valid if cable.static])
    with ThreadPoolExecutor(threads or available_cores()) as pool:
        try:
            groups = list(filter(None, pool.map(play_group, _with_partners(groups))))
        except BaseException:
            meter.stop()
            raise
    water = surroundings_of(scene).water
    floors = {cable.ground_z for cable in valid} | {water.seabed_z if water else None}
    tracks = Tracks(
        {cable.name: passes[cable.name].tracks[0] for cable in valid if cable.name in passes},
        failures,
        scene.duration_s,
        time.perf_counter() - started,
        tuple(dict.fromkeys([*scene.bodies, *(body for c in valid for body in c.colliders)])),
        scene.cycle,
        tuple(sorted(z for z in floors if z is not None)),
        water.surface_z if water else None,
        tuple(dict.fromkeys([*scene.warnings, *doubts])),
    )
    return Replay(tracks, groups, passes)


def _with_partners(groups: list[list[Cable]]) -> list[list[Cable]]:
    """Let each cable touch those that it is solved with, and its variants on the same line."""
    ends = {c.name: c.points[[0, -1]].round(6).tobytes() for group in groups for c in group}

    def partners(cable: Cable, group: list[Cable]) -> tuple[str, ...]:
        variants = (name for name, each in ends.items() if each == ends[cable.name])
        names = {*cable.may_touch, *variants, *(other.name for other in group)}
        return tuple(sorted(names - {cable.name}))

    return [[c.model_copy(update={"may_touch": partners(c, g)}) for c in g] for g in groups]


@functools.cache
def _load_solver(adaptive: bool) -> None:
    """Compile the kernels, or load them, so that this does not count as solving."""
    animate(Scene(duration_s=0.05), points=[[0, 0, 0], [1, 0, 0]], adaptive=adaptive)


class Meter:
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
                self._report(min(self._done_s / (self._total_s or 1.0), 1.0))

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


def play(group: list[Cable], scene: Scene, progress: Progress, max_cycles: int = 1) -> list[Passes]:
    """Solve one dynamic cable, or some static ones together, for up to so many passes."""
    cycle, duration_s = scene.cycle, scene.duration_s
    for cable in group:
        check_no_jump(cycle, frames_of(cable), duration_s, cable.key)
    if max_cycles > 1:
        max_cycles = min(max_cycles, cycles_for(group, cycle, duration_s, scene.repeat))
    solvers = [CableSolver(cable, surroundings_of(scene)) for cable in group]
    if not group[0].static:
        player = functools.partial(play_dynamic, solvers[0], cycle, duration_s, progress)
        return repeat(solvers, player, max_cycles)
    if len(solvers) == 1:
        solvers[0].start()
    rest_at = Bundle(solvers).rest_at if group[1:] else lambda poses: solvers[0].rest_at(poses[0])
    return repeat(
        solvers, functools.partial(play_static, solvers, rest_at, duration_s, progress), max_cycles
    )


def _culprit(error: OuroError, group: list[Cable]) -> Cable:
    name, key = getattr(error, "cable", None), f"{getattr(error, 'key', '')}."
    return next((c for c in group if c.name == name or key.startswith(f"{c.key}.")), group[0])


def warn_of(track: Track) -> None:
    for message in track.warnings:
        warn(message, OverstretchWarning)
