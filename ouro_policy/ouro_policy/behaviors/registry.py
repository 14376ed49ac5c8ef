"""Every behavior by name. To add one, write its module and give it a line here."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ouro_core.control import Behavior
from ouro_policy.behaviors import scripts
from ouro_policy.behaviors.act import Act
from ouro_policy.behaviors.bite import PatientBite
from ouro_policy.behaviors.climb import Climb
from ouro_policy.behaviors.drive import Drive
from ouro_policy.behaviors.drive.cruise import Steady
from ouro_policy.behaviors.drive.wheel import LeaningOval
from ouro_policy.behaviors.flip import Flip
from ouro_policy.behaviors.opening import Open
from ouro_policy.behaviors.parts import GaitMaker, OnItsBelly, Scripted, WhileLatchIs
from ouro_policy.behaviors.roll import Roll

NONE = "none"
DRIVE = "drive"
STROLL_SPEED = 0.12  # m/s


@dataclass(frozen=True)
class Supplies:
    """What a behavior may be made from.

    Attributes:
        gait: Makes the bare gait of the task that has the behavior's name.
        create: Makes another behavior by name.
        nudges: Whether a wheel that is stuck may be nudged.
    """

    gait: GaitMaker
    create: Callable[[str], Behavior]
    nudges: bool


@dataclass(frozen=True)
class BehaviorEntry:
    """One behavior.

    Attributes:
        make: Builds it. With None, the policy node stays silent.
        start: How it begins, such as "flat" or "wheel", unless a task of its name says so.
        designed: Makes its task's gait, where no policy is named.
        node: The other node that commands while this behavior is chosen.
    """

    make: Callable[[Supplies], Behavior] | None = None
    start: str = ""
    designed: GaitMaker | None = None
    node: str = ""


def _strap_script(script: scripts.Script, seconds: float = math.inf) -> BehaviorEntry:
    return BehaviorEntry(lambda _: OnItsBelly(Scripted(script, seconds)), "flat")


BEHAVIORS = {
    "roll": BehaviorEntry(lambda given: Roll(given.gait, given.nudges)),
    "bite": BehaviorEntry(lambda given: PatientBite(given.gait)),
    "crawl": BehaviorEntry(lambda given: OnItsBelly(given.gait())),
    DRIVE: BehaviorEntry(lambda given: Drive(given.gait, given.create), designed=LeaningOval),
    "stroll": BehaviorEntry(
        lambda given: WhileLatchIs(True, Steady(given.gait, STROLL_SPEED)),
        designed=partial(LeaningOval, STROLL_SPEED),
    ),
    "open": BehaviorEntry(lambda _: Open(), "wheel"),
    "climb": BehaviorEntry(lambda _: OnItsBelly(Climb()), "flat"),
    "flip": BehaviorEntry(lambda _: Flip(Open), "back"),
    "act": BehaviorEntry(lambda given: Act(given.create), "flat"),
    "wave": _strap_script(scripts.wave),
    "cobra": _strap_script(scripts.cobra),
    "identify": _strap_script(scripts.identify, scripts.IDENTIFY_SECONDS),
    "scripted_bite": BehaviorEntry(lambda _: Scripted(scripts.bite), "flat"),
    "startle": BehaviorEntry(lambda _: Scripted(scripts.startle, seconds=2.0), "wheel"),
    NONE: BehaviorEntry(),
    "ik": BehaviorEntry(node="ik"),
    "manual": BehaviorEntry(node="viewer"),
}
