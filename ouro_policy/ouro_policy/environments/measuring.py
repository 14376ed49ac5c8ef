"""Turns how robots stand, before and after a control step, into what a reward is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.rotations import from_w_first, matrix
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.body_state import BodyState
from ouro_core.ground import BARE
from ouro_core.stop_rules import current_scale
from ouro_description.body import JOINT_COUNT, TIPPED_LEAN
from ouro_description.design import Design
from ouro_description.kinematics import body_centre, knuckles
from ouro_policy.tasks.step import Step
from ouro_sim.build import Build
from ouro_sim.state import BatchState


@dataclass(frozen=True)
class Stance:
    """How robots stand, with a row for each. Fields that `Step` also has mean the same."""

    angles: Array
    position: Array
    orientation: Array
    centre: Array  # This is the centre of mass.
    gap: Array  # The head is this far from the tail.
    lean: Array
    strain: Array
    height: Array
    latched: Flags

    @classmethod
    def simulated(cls, state: BatchState) -> Self:
        return cls(
            angles=state.angles.copy(),
            position=state.base[:, :3].copy(),
            orientation=from_w_first(state.base[:, 3:]),
            centre=state.centre.copy(),
            gap=state.gap.copy(),
            lean=state.lean.copy(),
            strain=np.maximum(state.pull, 0) / np.maximum(state.magnet, 1e-9),
            height=state.height.copy(),
            latched=state.latched.copy(),
        )

    @classmethod
    def estimated(cls, body: BodyState, latched: bool, design: Design) -> Self:
        """Make the stance of one real robot. Nothing shows the pull on its latch."""
        turn = matrix(body.orientation)
        centre = body.position + turn @ body_centre(body.angles, design)
        gap = np.linalg.norm(knuckles(body.angles)[-1])
        row = body.angles, body.position, body.orientation, centre, gap, abs(turn[2, 1]), 0.0
        return cls(*(np.array([value]) for value in (*row, centre[2], latched)))

    @property
    def tipped(self) -> Flags:
        return self.lean > TIPPED_LEAN


class StepMeter:
    """Remembers what a `Step` needs of the steps before it."""

    def __init__(self, count: int, design: Design) -> None:
        self.steps = np.zeros(count, int)
        self.distance = np.zeros(count)
        self._design, self._current_scale = design, current_scale(design)
        self._centre, self._gap = np.zeros((count, 3)), np.zeros(count)
        self._grounds = (BARE,) * count
        self.action = np.zeros((count, JOINT_COUNT))
        self._has_latched = np.zeros(count, bool)

    def restart(
        self, stance: Stance, ids: Any = slice(None), builds: Mapping[int, Build] | None = None
    ) -> None:
        """Begin the episodes of `ids`. Without their batch's `builds`, the floor is bare."""
        if builds:
            self._grounds = tuple(
                builds[i].ground if i in builds else BARE for i in range(len(self.steps))
            )
        self.steps[ids] = self.distance[ids] = self.action[ids] = 0
        self._centre[ids], self._gap[ids] = stance.centre[ids], stance.gap[ids]
        self._has_latched[ids] = stance.latched[ids]

    def measure(self, stance: Stance, action: Array, amperes: Array, goal: Array) -> Step:
        moved = stance.centre - self._centre
        self.steps += 1
        self.distance += moved[:, 0]
        step = Step(
            speed=moved[:, 0] / CONTROL_PERIOD,
            side_speed=moved[:, 1] / CONTROL_PERIOD,
            current=self._current_scale * amperes,
            action=action,
            previous_action=self.action.copy(),
            angles=stance.angles,
            strain=stance.strain,
            gap_closed=self._gap - stance.gap,
            lean=stance.lean,
            latched=stance.latched,
            snapped=stance.latched & ~self._has_latched,
            tipped=stance.tipped,
            time=self.steps * CONTROL_PERIOD,
            goal=goal.copy(),
            position=stance.position,
            orientation=stance.orientation,
            height=stance.height,
            design=self._design,
            grounds=self._grounds,
        )
        self._centre, self._gap, self.action = (
            stance.centre.copy(),
            stance.gap.copy(),
            action.copy(),
        )
        self._has_latched |= stance.latched
        return step
