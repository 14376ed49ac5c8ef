"""Solve one cable: lay it, settle it, step it, and watch for overstretch."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from scipy.interpolate import PchipInterpolator

from ouro_cable.errors import SolveError
from ouro_cable.lines import untwisted_frames
from ouro_cable.results.track import Event
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import lay_out
from ouro_cable.scene.surroundings import Surroundings
from ouro_cable.solver.adaptive.adapter import Adapter
from ouro_cable.solver.grasp import Grasp
from ouro_cable.solver.kernels.records import PER_SPAN, PULL, Rod
from ouro_cable.solver.rod import build_environment, build_rod, frame_poses, frames_of, shared_poses
from ouro_cable.solver.routing import routed
from ouro_cable.solver.stepper import HALVING_TIMES, Stepper, StuckError
from ouro_cable.solver.track_builder import TrackBuilder
from ouro_common import poses, rotations
from ouro_common.arrays import Array, Flags
from ouro_common.errors import OuroError

OVERSTRETCH = 1e-4
_NODE_STEPS = 200_000  # Progress is reported at least once in so many nodes × steps.
_MIN_STRAIN_STEP_S = 2e-4
_MAX_PREROLL_STEPS = 240
_SEAM_S = 0.25  # A cycle that does not quite close is eased back onto its path in this time.
_COARSE_FROM = 1500  # A cable of more segments is settled on a coarser mesh first.
_COARSENING = 8


class CableSolver:
    def __init__(self, cable: Cable, around: Surroundings) -> None:
        """Lay the cable, with the cycle at time zero."""
        cable = routed(cable, around)
        self.cable, self.layout, self._around = cable, lay_out(cable), around
        self._cycle = around.cycle
        self.frames = frames_of(cable)
        self.time_s = 0.0
        supported = cable.holders or cable.colliders or cable.ground_z is not None or around.water
        if cable.static and around.gravity.any() and not supported:
            raise self.no_rest_error()
        self.events: list[Event] = []
        self._overstretches: dict[int, int] = {}  # It gives the index of each span's lasting event.
        self._adapter: Adapter | None = None
        self._seam: Array | None = None  # It leads from the cycle's first poses to its last.
        self.is_started = False

        environment = build_environment(cable, around, self.frames)
        rod = build_rod(cable, self.layout, around, len(environment.colliders))
        self.builder = TrackBuilder(cable, self.layout, rod, environment)
        start = self.path(np.zeros(1))[0]
        self.stepper = Stepper(rod, environment, self.builder.log, start, cable.length_m)
        # An inextensible cable's impacts have no size to converge to.
        self.stepper.resolves_impacts = cable.axial_stiffness_n is not None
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
        """Return the poses of this cable's frames at each time of the cycle."""
        is_halving = len(times) == HALVING_TIMES  # These times are never asked for again.
        path = (frame_poses if is_halving else shared_poses)(self._cycle, self.frames, times)
        if self._seam is not None:
            early = times < _SEAM_S
            share = times[early, None] / _SEAM_S
            shifted = poses.compose(self._seam, path[early])
            path[early] = poses.blend(shifted, path[early], share**2 * (3 - 2 * share))
        return path

    def rewind(self) -> None:
        """Set the clock back to zero for another pass, and leave the cable as it is."""
        self._seam = None
        first = self.path(np.zeros(1))[0]
        if poses.angle_between(first, self.stepper.poses).max() > 1e-7 or not np.allclose(
            first[:, :3], self.stepper.poses[:, :3], rtol=0, atol=1e-9
        ):
            self._seam = poses.compose(self.stepper.poses, poses.invert(first))
        self.time_s = 0.0
        self.take_events()
        self.builder.rewind()

    def start(self, *, settled: bool = False) -> None:
        """Settle the cable if it is static or has a preroll, and ready it for the clock."""
        with self.solving():
            if self.cable.static and not settled:
                self.settle(gently=True)
            elif self.cable.preroll_s > 0 and not self.cable.static:
                self._preroll()
        if self.cable.rest == "straight":
            self._grasp.hold_rolls()
        if self.cable.adaptive:
            self._adapter = Adapter(self.cable, self.cable.adaptive, self.layout, self.stepper)
        self.is_started = True
        self.observe()

    def steps(
        self,
        times: Array,
        path: Array,
        keep: Flags,
        poses_at: Callable[[Array], Array] | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        """Step through `times`, as `Stepper.steps` does. `progress` is told the seconds done."""
        self.stepper.configure(inertial=True)
        frames, end = np.flatnonzero(keep), 0
        while (first := end) < len(keep):
            # A batch has no more frames than the log can take, nor steps than the joints can serve.
            beyond = frames[np.searchsorted(frames, first) + self.builder.batch :]
            end = int(beyond[0]) if len(beyond) else len(keep)
            end = min(end, first + max(_NODE_STEPS // len(self.rod.points), 8))
            if self._adapter:
                end = first + self._adapter.prepare(end - first)
            ends, kept = slice(first, end + 1), keep[first:end]
            some = times[ends]
            self.builder.make_room(int(kept.sum()))
            with self.solving():
                strains = self.stepper.steps(some, path[ends], kept, poses_at)
            if self._overstretches or strains.max(initial=0.0) > OVERSTRETCH:
                # A grasp strains the cable during a very short step, which is no overstretch.
                for step in np.flatnonzero(
                    np.diff(some) > min(_MIN_STRAIN_STEP_S, self.cable.step_s / 2)
                ):
                    self._note_strains(float(some[step + 1]), strains[step])
            self.time_s = float(some[-1])
            progress(float(some[-1] - some[0]))

    def rest_at(self, target: Array) -> None:
        """Follow the frames to `target` through a series of resting shapes."""
        self.stepper.configure(inertial=False, frictional=not self.cable.static)
        with self.solving():
            for waypoint in self.stepper.waypoints(target):
                self.stepper.drag_to(waypoint)
                self.settle()
        self.observe()

    def settle(self, *, gently: bool = False) -> None:
        self.stepper.configure(inertial=False, frictional=not self.cable.static)
        if not self.stepper.relax(gently=gently) and self.cable.static:
            raise self.no_rest_error()

    def no_rest_error(self) -> SolveError:
        reason = "it finds no rest. A static cable has no friction: hold it with a pin or an anchor"
        return SolveError(self.cable.name, self.time_s, reason)

    def switch(self, signal: str, on: bool, time_s: float) -> None:
        if events := self._grasp.switch(signal, on, time_s):
            self.builder.log.gauges["steps"] = 0  # The jump in load that follows is no spike.
            self.events += events

    def take_events(self) -> list[Event]:
        """Return the events so far, and forget all but the overstretches that still last."""
        events = self.events
        self.events = [events[index] for index in self._overstretches.values()]
        self._overstretches = {span: index for index, span in enumerate(self._overstretches)}
        return events

    def observe(self, *, keep: bool = False, always: bool = False) -> None:
        """Log the present state. `keep` makes it a frame, and `always` does even if it is still."""
        self.builder.observe(self.rod, self.time_s, keep=keep, always=always)
        gauges = self.builder.log.gauges[PULL : PER_SPAN * len(self.builder.spans) : PER_SPAN]
        if not self.stepper.setup["inertial"]:
            self._note_strains(self.time_s, gauges["strain"])

    @contextmanager
    def solving(self) -> Iterator[None]:
        try:
            yield
        except StuckError:
            reason = (
                "the solver found no answer. Look for a holder that jumps, or for colliders that "
                "crush the cable, or lower step_s"
            )
            time_s = max(self.time_s, float(self.builder.log.state["time"][0]))
            raise SolveError(self.cable.name, time_s, reason) from None

    def _note_strains(self, time_s: float, strains: Array) -> None:
        if self.cable.axial_stiffness_n is not None:
            return
        for span, strain in enumerate(strains.tolist()):
            index, name = self._overstretches.get(span), self.builder.spans[span].name
            if index is None:
                if strain > OVERSTRETCH:
                    self._overstretches[span] = len(self.events)
                    self.events.append(
                        Event("overstretch", time_s, time_s, strain=strain, span=name)
                    )
            elif strain < OVERSTRETCH / 2:
                del self._overstretches[span]
                self.events.append(Event("slack", time_s, time_s, span=name))
            elif strain > (self.events[index].strain or 0.0):
                self.events[index] = dataclasses.replace(self.events[index], strain=strain)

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
        is_supported = self.rod.holds["engaged"].any() or len(stepper.environment.colliders)
        if is_supported and self._settle_coarsely():
            stepper.drag_to(stepper.poses, viscosity=1e4)
            return
        count = min(math.ceil(cable.preroll_s / cable.step_s), _MAX_PREROLL_STEPS)
        step_s = cable.preroll_s / count
        stepper.configure(inertial=True, viscosity=4 * math.sqrt(9.81 / cable.length_m) / step_s)
        stepper.steps(
            np.linspace(0, cable.preroll_s, count + 1),
            np.repeat(stepper.poses[None], count + 1, axis=0),
        )
        if is_supported:
            self.settle(gently=True)
        stepper.drag_to(stepper.poses, viscosity=1e4)

    def _settle_coarsely(self) -> bool:
        """Settle a long cable from the resting shape of a coarser one, and say whether it was.

        Newton's method moves the edge of a contact by few nodes at a time, so on a fine mesh the
        fall itself would take longer than most cycles.
        """
        cable, arcs = self.cable, self.layout.arc_lengths
        # A shape of its own, a body's edge or a connector's turn would be lost between the meshes.
        if (
            len(arcs) <= _COARSE_FROM
            or cable.rest == "start"
            or cable.colliders
            or cable.connectors
        ):
            return False
        rough = cable.model_copy(update={"spacing_m": _COARSENING * cable.spacing_m})
        try:
            coarse = CableSolver(rough, self._around)
            coarse._preroll()
        except (OuroError, StuckError):  # Its holders or its turns may be too close for that mesh.
            return False
        known, links = coarse.layout.arc_lengths, self.rod.carriers
        line = PchipInterpolator(known, coarse.rod.points["x"])(arcs)
        chords = np.diff(line, axis=0)
        self.rod.points["x"], links["origin"] = line, line[:-1]
        links["chord"] = np.linalg.norm(chords, axis=1)
        links["tangent"] = chords / links["chord"][:, None]
        links["rotation"] = untwisted_frames(links["tangent"])
        own, rougher = (each[:-1] + np.diff(each) / 2 for each in (arcs, known))
        links["tension"] = np.interp(own, rougher, coarse.rod.carriers["tension"])
        self.rod.joints["strain"][1:-1] = _strains(links["rotation"])
        self.settle(gently=True)
        return True


def _strains(frames: Array) -> Array:
    """Return 4 tan(φ / 4) along the axis of the turn between each two neighbouring frames."""
    turns = rotations.multiply(rotations.conjugate(frames[:-1]), frames[1:])
    return 4 * turns[:, :3] / (1 + turns[:, 3:])
