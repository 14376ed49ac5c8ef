"""One build's run, kept for a film."""

from dataclasses import dataclass

from ouro_core.backend import CONTROL_PERIOD
from ouro_core.body_state import BodyState
from ouro_policy.scoring.attempts import Attempt


@dataclass(frozen=True)
class Moment:
    caption: str
    body: BodyState
    current: float


class Moments(list[Moment]):
    """Keeps a moment for each control step of the build with one seed."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def note(self, attempt: Attempt, name: str) -> None:
        if attempt.sim.seed == self._seed and len(attempt.currents) % 2 == 0:
            caption = "   ".join([name, *(f"{k} {v:.3g}" for k, v in attempt.goal.items())])
            self.append(Moment(caption, attempt.sim.truth(), attempt.current(CONTROL_PERIOD)))
