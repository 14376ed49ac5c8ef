"""Solving one cable: laying it, settling it, stepping it, and watching for overstretch."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ouro_cable.errors import SolveError
from ouro_cable.lines import untwisted_frames
from ouro_cable.results.track import Event, Track
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import lay_out
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.adaptive.adapter import Adapter
from ouro_cable.solver.grasp import Grasp
from ouro_cable.solver.kernels.records import Rod
from ouro_cable.solver.rod import build_environment, build_rod
from ouro_cable.solver.snapshots import Snapshot, build_track, take_snapshot
from ouro_cable.solver.stepper import Stepper, StuckError
from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.poses import IDENTITY

OVERSTRETCH = 1e-4
_SLIVER_S = 2e-4
_MOST_PREROLL_STEPS = 240
_STEPS_PER_LOOK = 8  # The most between two checks of an adaptive cable's joints.


class CableSolver:
    def __init__(self, cable: Cable, around: Surroundings) -> None:
        """Lay the cable, with the cycle at time zero."""
        self.cable, self.layout, self._cycle = cable, lay_out(cable), around.cycle
        used = [holder.frame for holder in cable.holders] + [body.frame for body in cable.colliders]
        self.frames = list(dict.fromkeys([None, *used]))
        self.time_s = 0.0
        supported = cable.holders or cable.colliders or cable.ground_z is not None or around.water
        if cable.static and around.gravity.any() and not supported:
            raise self.no_rest_error()
        self.events: list[Event] = []
        self._overstretch: int | None = None  # The index of the event, while it lasts.
        self._adapter: Adapter | None = None

        environment = build_environment(cable, around, self.frames)
        rod = build_rod(cable, self.layout, around, len(environment.colliders))
        self.stepper = Stepper(rod, environment, self.path(np.zeros(1))[0], cable.length_m)
        self._grasp = Grasp(cable, self.layout, self.stepper, self.frames)
        self._grasp.hold_as_laid()
        for signal in dict.fromkeys(holder.signal for holder in cable.holders if holder.signal):
            for time_s, on in around.cycle.edges(signal):
                if time_s == 0:
                    self.switch(signal, on, 0.0)
        with self.solving():
            self._lay()

    @property
    def rod(self) -> Rod:
        return self.stepper.rod

    def path(self, times: Array) -> Array:
        """The poses of this cable's frames, at each time of the cycle."""
        path = np.empty((len(times), len(self.frames), 7))
        for index, frame in enumerate(self.frames):
            path[:, index] = IDENTITY if frame is None else self._cycle.poses(frame, times)
        return path

    def start(self, *, settled: bool = False) -> None:
        """Settle the cable if it is static or has a preroll, and ready it for the clock."""
        with self.solving():
            if self.cable.static and not settled:
                self.settle(gently=True)
            elif self.cable.preroll_s > 0 and not self.cable.static:
                self._preroll()
        if self.cable.rest == "straight":
            self._grasp.hold_rolls()
        self.watch_stretch()
        if self.cable.adaptive:
            self._adapter = Adapter(self.cable, self.cable.adaptive, self.layout, self.stepper)

    def steps(self, times: Array, path: Array) -> None:
        """Step through `times`, which begin with the present, along the poses for each."""
        self.stepper.configure(inertial=True)
        batch = _STEPS_PER_LOOK if self._adapter else len(times)
        for first in range(0, len(times) - 1, batch):
            some = times[first : first + batch + 1]
            if self._adapter:
                self._adapter.prepare(len(some) - 1)
            with self.solving():
                stretches = self.stepper.steps(
                    path[first : first + batch + 1], some[1:] - some[:-1]
                )
            if self._overstretch is not None or stretches.max() > OVERSTRETCH:
                # A grasp strains the cable during a very short step, which is no overstretch.
                for step in np.flatnonzero(np.diff(some) > min(_SLIVER_S, self.cable.step_s / 2)):
                    self._note_stretch(float(some[step + 1]), float(stretches[step]))
            self.time_s = float(some[-1])

    def rest_at(self, target: Array) -> None:
        """Follow the frames to `target` through a series of resting shapes."""
        self.stepper.configure(inertial=False, frictional=not self.cable.static)
        with self.solving():
            for waypoint in self.stepper.waypoints(target):
                self.stepper.drag_to(waypoint)
                self.settle()
        self.watch_stretch()

    def settle(self, *, gently: bool = False) -> None:
        self.stepper.configure(inertial=False, frictional=not self.cable.static)
        if not self.stepper.relax(gently=gently) and self.cable.static:
            raise self.no_rest_error()

    def no_rest_error(self) -> SolveError:
        reason = "it finds no rest. A static cable has no friction: hold it with a pin or an anchor"
        return SolveError(self.cable.name, self.time_s, reason)

    def switch(self, signal: str, on: bool, time_s: float) -> None:
        self.events += self._grasp.switch(signal, on, time_s)

    def frame(self) -> Snapshot:
        return (
            self._adapter.frame(self.time_s)
            if self._adapter
            else take_snapshot(self.time_s, self.rod)
        )

    def track(self, frames: Sequence[Snapshot]) -> Track:
        return build_track(self.cable, self.layout, self.rod, frames, self.events)

    def watch_stretch(self) -> None:
        links = self.rod.carriers[: len(self.rod.joints) - 1]
        self._note_stretch(self.time_s, float((links["chord"] / links["rest_chord"]).max() - 1))

    @contextmanager
    def solving(self) -> Iterator[None]:
        try:
            yield
        except StuckError:
            reason = (
                "the solver found no answer. Look for a holder that jumps, or for colliders that "
                "crush the cable, or lower step_s"
            )
            raise SolveError(self.cable.name, self.time_s, reason) from None

    def _note_stretch(self, time_s: float, strain: float) -> None:
        if self.cable.axial_stiffness_n is not None:
            return
        if self._overstretch is None:
            if strain > OVERSTRETCH:
                self._overstretch = len(self.events)
                self.events.append(Event("overstretch", time_s, time_s, strain=strain))
        elif strain < OVERSTRETCH / 2:
            self._overstretch = None
            self.events.append(Event("slack", time_s, time_s))
        elif strain > ((event := self.events[self._overstretch]).strain or 0.0):
            self.events[self._overstretch] = dataclasses.replace(event, strain=strain)

    def _lay(self) -> None:
        """Correct the laid line: to its length, out of colliders, and onto its pins."""
        stepper, setup = self.stepper, self.stepper.setup
        stepper.configure(inertial=False, frictional=False)
        physics = {name: setup[name].copy() for name in ("gravity", "water_density", "rigidity")}
        for name in physics:
            setup[name] = 0
        # With no forces, a round only mends what is wrong, and moves as little as it can.
        for _ in range(2):
            stepper.drag_to(stepper.poses, viscosity=1e-3 if self.cable.axial_stiffness_n else 1.0)
        links = self.rod.carriers[: len(self.layout.lengths)]
        links["rotation"] = untwisted_frames(links["tangent"])
        self.rod.joints["strain"][1:-1] = _strains(links["rotation"])
        setup["rigidity"] = physics["rigidity"]
        if self.cable.rest == "start":
            self.rod.joints["rest"] = self.rod.joints["strain"]
            self._grasp.hold_rolls()
        self._bring_to_pins()
        for name, value in physics.items():
            setup[name] = value
        links["tension"], setup["remembered"] = 0.0, 0
        self.rod.points["pressure"] = self.rod.holds["force"] = self.rod.holds["torque"] = 0.0

    def _bring_to_pins(self) -> None:
        holds = self.rod.holds
        laid = holds["local"].copy()
        for holder, rows in zip(self.cable.holders, self._grasp.rows, strict=True):
            if holder.point is not None:
                rows["local"] = holder.point
        moves = holds["local"] - laid
        distance = np.linalg.norm(moves, axis=1).max(initial=0.0)
        if distance < 1e-12:
            return
        rounds = min(math.ceil(4 * distance / self.stepper.stride_m), 1000)
        for share in np.arange(1, rounds + 1) / rounds:
            holds["local"] = laid + share * moves
            self.stepper.drag_to(self.stepper.poses, viscosity=100.0)

    def _preroll(self) -> None:
        """Fall with a pendulum's critical damping, then creep the rest of the way to rest."""
        cable, stepper = self.cable, self.stepper
        count = min(math.ceil(cable.preroll_s / cable.step_s), _MOST_PREROLL_STEPS)
        step_s = cable.preroll_s / count
        stepper.configure(inertial=True, viscosity=4 * math.sqrt(9.81 / cable.length_m) / step_s)
        stepper.steps(np.repeat(stepper.poses[None], count + 1, axis=0), np.full(count, step_s))
        if self.rod.holds["engaged"].any() or len(stepper.environment.colliders):
            self.settle(gently=True)
        stepper.drag_to(stepper.poses, viscosity=1e4)


def _strains(frames: Array) -> Array:
    """The solver's measure of bend and twist, between neighbouring frames."""
    turns = rotations.multiply(rotations.conjugate(frames[:-1]), frames[1:])
    return 4 * turns[:, :3] / (1 + turns[:, 3:])
