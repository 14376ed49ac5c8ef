"""Choose an adaptive cable's active joints, and switch to them.

Joints go first to edges and to fast bends (see `refinement`). The most important ones then take the
rest of the budget. An active joint's importance comes from its measured motion, and a locked
stretch's from a trial in which a few of its nodes are set free.
"""

import math

import numpy as np

from ouro_cable.scene.adaptivity import Adaptivity
from ouro_cable.scene.cable import Cable
from ouro_cable.scene.layout import Layout
from ouro_cable.solver.adaptive.activity import measure_joints, project
from ouro_cable.solver.adaptive.refinement import MIN_ROOM, Refinement, relax_rest_curvature
from ouro_cable.solver.adaptive.stretches import pick_samples, regroup, unfold
from ouro_cable.solver.kernels import records
from ouro_cable.solver.kernels.records import Records, Rod
from ouro_cable.solver.stepper import Stepper
from ouro_common.arrays import Array, Indices
from ouro_common.poses import IDENTITY

_HORIZON_S = 0.1  # Samples are free for this long in the trial.
_TRIAL_ITERATIONS = 2
_NOISE = 1e-5  # The trial cannot see a motion under this share of the cable's length.
_ACTIVE_BONUS = 2.0  # An active joint's importance counts double, so that joints do not flicker.
_MIN_WAIT_STEPS = 8  # Joints are chosen no more often than this, unless a jolt comes.
_MAX_WAIT_S = 0.25
_BUSY_STEPS = 4  # A cable that bends sharply is checked this often.
_BEND_PER_WAIT = 0.05  # The busiest joint may bend by so many radians between two choices.
_RUN_PER_WAIT = 0.08  # A wave may run along this share of the cable between two choices.
_MIN_RUN_STEPS = 24
_JOLT_RATIO = 2.0  # A jolt raises the greatest acceleration by this factor, plus the floor.
_JOLT_FLOOR_M_S2 = 0.5
_MIN_CHORD_SHARE = 0.3  # This is chord over length: a closed loop's chord would have no direction.


class Adapter:
    """It keeps replacing a stepper's rod by one with only the joints that matter."""

    def __init__(
        self, cable: Cable, settings: Adaptivity, layout: Layout, stepper: Stepper
    ) -> None:
        self._cable, self._settings, self._layout, self._stepper = cable, settings, layout, stepper
        full = stepper.rod
        self._stiffness = float(layout.lengths[0] / full.carriers["compliance"][0])
        self._fixed, self._budget, self._room = _fixed_joints(settings, layout)
        min_rate = math.radians(settings.min_angular_velocity_deg)
        self._refinement = Refinement(
            layout, cable.radius_m, min_rate if settings.angular_velocity_coefficient else math.inf
        )
        self._unseen_steps = 0
        # Rods are views of these. Two take turns as the cable, and the third is for trials.
        self._store, self._spare, self._trial_store = full, _blank(full), _blank(full)
        self._importance = np.zeros(len(layout.laid))
        self._steps_left, self._acceleration = 1, math.inf  # Nothing is known before a first step.
        self._active = self._chosen = np.arange(len(layout.laid))

        full.setup["has_stretches"] = True
        full.joints["shared_strain"] = full.joints["rest"]
        stepper.rod = full._replace(nodes=_nodes(layout, full.joints["rest"]))
        self._unfold()
        self._switch(self._uncurled(self._fixed))

    def prepare(self, max_steps: int) -> int:
        """Choose the joints afresh, if that is due, and say how many steps may follow.

        It is due sooner the faster any joint bends, and at once after a jolt.
        """
        if self._budget == 0:
            return min(max_steps, _MIN_WAIT_STEPS)
        rod = self._stepper.rod
        changes = rod.points["velocity"] - rod.points["old_velocity"]
        acceleration = np.abs(changes).max() / rod.setup["duration"][0]
        jolted = acceleration > _JOLT_RATIO * self._acceleration + _JOLT_FLOOR_M_S2
        elapsed_s = self._unseen_steps * self._cable.step_s
        can_refine = elapsed_s > 0 and self._room >= MIN_ROOM
        too_coarse = can_refine and self._refinement.look(rod, self._active, elapsed_s)
        if self._refinement.is_busy:
            relax_rest_curvature(rod, self._active)
        is_due = self._steps_left <= 0 or jolted
        if is_due or too_coarse:
            self._unfold()
            if is_due:
                motion = self._motion()
                self._importance, self._acceleration = self._weigh(motion), acceleration
                wait = round(self._wait_s(motion) / self._cable.step_s)
                self._steps_left = max(wait, _MIN_WAIT_STEPS)
            # Only impacts may go past the budget: near a collider, or if it can stretch and snap.
            may_strike = rod.setup["contacts"][0] > 0 or self._stepper.resolves_impacts
            room = self._room if may_strike else self._budget
            refined = self._refinement.joints(self._fixed, room)
            taken = np.union1d(self._fixed, refined)
            spare = min(max(self._budget - len(refined), self._budget // 4), room - len(refined))
            active = self._uncurled(np.union1d(taken, self._most_important(spare, taken)))
            if not np.array_equal(active, self._active):
                self._switch(active)
            shares = self._importance / (self._importance.max() or 1.0)
            self._stepper.rod.points["importance"][: len(shares)] = shares
        self._unseen_steps = min(
            max_steps, _BUSY_STEPS if self._refinement.is_busy else _MIN_WAIT_STEPS
        )
        self._steps_left -= self._unseen_steps
        return self._unseen_steps

    def _unfold(self) -> None:
        rod = self._stepper.rod
        unfold(rod.points, rod.joints, rod.carriers, rod.nodes)

    def _motion(self) -> Array:
        """Measure the active joints, and try out the samples.

        The trial frees the samples of every stretch at once, in a frame that moves with the
        cable: each point keeps its present external load, so only the freeing moves anything.
        """
        rod, chosen = self._stepper.rod, self._chosen
        trial = self._view(self._trial_store, len(chosen), len(chosen))._replace(
            nodes=rod.nodes[:0]
        )
        regroup(rod, trial, chosen, chosen, self._stiffness, False)
        trial.points["bias"] = rod.points["load_gradient"]
        trial.setup[:] = rod.setup
        setup = trial.setup[0]
        trial.memory[: setup["remembered"]] = rod.memory[: setup["remembered"]]
        added = setup["added_mass"] * setup["water_density"] * math.pi * setup["radius"] ** 2
        setup["viscosity"] = 2 * (1 + added / self._cable.density_kg_m) / _HORIZON_S**2
        setup["inertial"], setup["gravity"], setup["water_density"] = False, 0.0, 0.0
        setup["rough_iterations"] = _TRIAL_ITERATIONS
        setup["watched"] = setup["strict"] = False
        # If this fails it leaves the samples where they were, and the active joints still count.
        self._stepper.single_step(trial, self._stepper.poses)
        motion = np.zeros((len(chosen), 5))
        measure_joints(rod, trial, _HORIZON_S, _NOISE * self._cable.length_m, motion)
        return motion

    def _weigh(self, motion: Array) -> Array:
        """Return each point's importance, or zero if all its motion is below the thresholds."""
        s = self._settings
        coefficients = [
            s.angular_velocity_coefficient,
            s.angular_acceleration_coefficient,
            s.linear_velocity_coefficient,
            s.linear_acceleration_coefficient,
        ]
        thresholds = [
            math.radians(s.min_angular_velocity_deg),
            math.radians(s.min_angular_acceleration_deg),
            s.min_linear_velocity,
            s.min_linear_acceleration,
        ]
        lengths, rates = motion[:, :1], motion[:, 1:]
        if self._cable.axial_stiffness_n is None:
            rates[:, 2:] = 0.0
        return np.where((rates > lengths * thresholds).any(axis=1), rates @ coefficients, 0.0)

    def _wait_s(self, motion: Array) -> float:
        """Return the time until the busiest joint has bent a little, or a wave has run some way."""
        bending = (motion[:, 1] + motion[:, 2] * _HORIZON_S / 2).max()
        tension = max(self._stepper.rod.carriers["tension"].max(), 0.0) * self._importance.any()
        running = math.sqrt(tension / self._cable.density_kg_m) / self._cable.length_m
        running = min(running, _RUN_PER_WAIT / (_MIN_RUN_STEPS * self._cable.step_s))
        return 1 / max(bending / _BEND_PER_WAIT, running / _RUN_PER_WAIT, 1 / _MAX_WAIT_S)

    def _most_important(self, room: int, taken: Indices) -> Indices:
        is_joint = self._stepper.rod.points["site"]["joint"][: len(self._chosen)] >= 0
        scores = self._importance * np.where(is_joint, _ACTIVE_BONUS, 1.0)
        is_taken = np.zeros(len(self._layout.laid), bool)
        is_taken[taken] = True
        scores[is_taken[self._chosen]] = 0.0
        count = min(room, int(np.count_nonzero(scores)))
        return self._chosen[np.argsort(-scores, kind="stable")[:count]]

    def _uncurled(self, active: Indices) -> Indices:
        """Return these joints, and one in the middle of any stretch that would be nearly a loop."""
        places, arcs = self._stepper.rod.nodes["x"], self._layout.arc_lengths
        while True:
            chords = np.linalg.norm(np.diff(places[active], axis=0), axis=1)
            curled = (chords < _MIN_CHORD_SHARE * np.diff(arcs[active])) & (np.diff(active) > 1)
            if not curled.any():
                return active
            active = np.union1d(active, (active[:-1] + active[1:])[curled] // 2)

    def _switch(self, active: Indices) -> None:
        old, arcs = self._stepper.rod, self._layout.arc_lengths
        chosen = np.empty(len(arcs), np.int64)
        samples, widest = (
            self._settings.max_motion_samples,
            len(arcs) / (self._settings.uniform_subdivisions + 1),
        )
        chosen = chosen[: pick_samples(old.nodes, active, samples, widest, chosen)]
        new = self._view(self._spare, len(active), len(chosen))
        regroup(old, new, active, chosen, self._stiffness, True)
        before, after, pivots = arcs[self._chosen], arcs[chosen], np.empty(len(chosen))
        for field in ("velocity", "old_velocity", "mean_velocity"):
            project(before, old.points[field], after, new.points[field], pivots)
        old.holds[:] = new.holds
        self._stepper.rod = new._replace(setup=old.setup, holds=old.holds, memory=old.memory)
        self._store, self._spare = self._spare, self._store
        self._importance = np.interp(after, before, self._importance)
        self._active, self._chosen = active, chosen

    def _view(self, store: Rod, joints: int, points: int) -> Rod:
        """Return the front of each of a store's arrays, as a rod with so many joints and points."""
        nodes = len(self._layout.laid)
        rows = store.rows[: records.STRIDE * joints + records.BAND]
        return store._replace(
            points=store.points[: len(store.points) - nodes + points],
            joints=store.joints[:joints],
            carriers=store.carriers[: len(store.carriers) - nodes + joints],
            holds=store.holds.copy(),
            rows=rows,
            nodes=self._stepper.rod.nodes,
        )


def _fixed_joints(settings: Adaptivity, layout: Layout) -> tuple[Indices, int, int]:
    """Return the joints that are always active, the budget for more, and that in impacts.

    The two ends count as joints. A budget that the scene gives is a ceiling for all of them.
    """
    nodes = np.arange(len(layout.laid))
    held = [node for span in layout.holder_nodes for node in span]
    first, last = max(settings.first_boundary_joints, 1), max(settings.last_boundary_joints, 1)
    needed = np.unique([*nodes[:first], *nodes[-last:], *held, *layout.connector_nodes])
    cap = max(settings.max_active_joints, settings.uniform_subdivisions)
    uniform = min(settings.uniform_subdivisions, max(cap - len(needed), 0), len(nodes))
    fixed = np.union1d(needed, np.linspace(0, nodes[-1], uniform + 2).round().astype(np.int64))
    budget = int(settings.active_joint_budget_percent / 100 * len(nodes))
    room = max(cap - len(fixed), 0)
    budget = min(budget, room)
    return (
        fixed,
        budget,
        budget if "active_joint_budget_percent" in settings.model_fields_set else room,
    )


def _nodes(layout: Layout, rest: Array) -> Records:
    """Return the nodes of a cable whose every joint is active."""
    nodes = np.zeros(len(layout.laid), records.NODE)
    nodes["is_joint"], nodes["local_length"], nodes["local_rotation"] = True, 1.0, IDENTITY[3:]
    nodes["arc_length"], nodes["rest_length"][:-1] = layout.arc_lengths, layout.lengths
    nodes["bend_length"][1:-1] = layout.bend_lengths
    nodes["twist_length"][1:-1] = layout.twist_lengths
    nodes["rest_bend"][:, 1:] = rest[:, 1:]
    return nodes


def _blank(rod: Rod) -> Rod:
    return Rod(*(np.zeros(len(part), part.dtype) for part in rod))
