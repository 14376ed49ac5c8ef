"""The constants of the wheel's gait, as `searches/wheel.py` finds them on simulated builds."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class WheelTuning:
    """One set of constants, or a row of each for every robot of a batch.

    Angles are in radians, and shapes are waves for rolling toward the head; see `LeaningOval`.

    Attributes:
        kv: Lean for each m/s that is planned.
        ka: Lean for each m/s² that is planned.
        kp: Lean for each m/s that is missing.
        ki: Lean for each metre that has been lost.
        integral_limit: The most of that lean that a level floor needs.
        max_lean: The most lean of all those together.
        imbalance: The lean that lifts the heavy side is Re(imbalance · exp(i turn)).
        egg: Bluntness of the front for each m/s, which rolls on less current.
        depth: Flatness at any speed.
        slow_depth: Further flatness of a slow wheel, which has no momentum to carry it on.
        slow_ki: Further `ki` of a slow wheel.
        squeeze: Links by which the head presses past the tail for each radian of lean, as waves
            of order 0 to 2 in the turn.
        max_load: How far the integral may pass its limit.
        pushing: The shape that each unit of load adds, going uphill.
        braking: The same, going downhill, before it is mirrored.
        heave: The shapes at even times through a heave, a row for each.
        follow_through: The shape that is added as a heave gains ground.
        heave_squeeze: Further links, during a heave.
    """

    kv: Any
    ka: Any
    kp: Any
    ki: Any
    integral_limit: Any
    max_lean: Any
    imbalance: Any
    egg: Any
    depth: Any
    slow_depth: Any
    slow_ki: Any
    squeeze: Any
    max_load: Any
    pushing: Any
    braking: Any
    heave: Any
    follow_through: Any
    heave_squeeze: Any


TUNING = WheelTuning(
    kv=0.168,
    ka=0.088,
    kp=0.70,
    ki=1.90,
    integral_limit=0.23,
    max_lean=0.53,
    imbalance=0.03 - 0.08j,
    egg=0.11,
    depth=0.075,
    slow_depth=0.13,
    slow_ki=1.27,
    squeeze=np.array([0.14 - 0.03j, 0.28 - 0.06j, 0.27 - 0.16j]),
    max_load=0.228,
    pushing=np.array([-0.53 - 0.93j, -0.02 - 0.50j, -0.58 + 0.16j]),
    braking=np.array([0.58 - 1.38j, 0.60 - 0.74j, 0.02 + 0.24j]),
    heave=np.array(
        [
            [-0.15 - 0.28j, -0.21 + 0.04j, -0.06 + 0.23j],
            [-0.10 - 1.00j, 0.21 - 0.22j, 0.16 - 0.00j],
            [0.25 - 1.00j, -0.02 + 0.15j, -0.16 - 0.15j],
            [-0.17 - 0.54j, 0.19 - 0.23j, 0.12 + 0.25j],
            [-0.27 - 1.16j, -0.32 - 0.29j, 0.38 - 0.09j],
        ]
    ),
    follow_through=np.array([-0.83 - 0.01j, 0.11 - 0.28j, 0.01 + 0.25j]),
    heave_squeeze=0.50,
)
