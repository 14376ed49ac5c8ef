"""What to minimise, and how."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.wording import listing
from ouro_ik.model.skeleton import Skeleton, nearest_name

Method = Literal["lm", "gradient"]

_METHODS = get_args(Method)
_MAX_WEIGHT = 1e12


@dataclass(frozen=True)
class CoordinateTask:
    """A pull on one degree of freedom, which weighs as in OpenSim.

    It adds weight · (the visible markers' total weight) · (its distance from `value`)² to the cost.

    Attributes:
        weight: The cost of a radian² or metre², against the markers' mean squared distance in m².
        value: Radians or metres, or a function that gives those for an array of times in seconds.
            By default, the value in the initial pose.
    """

    weight: float
    value: float | Callable[[Array], ArrayLike] | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The cost to minimise, and the method.

    The cost of a frame is Σ weight · distance² over the visible markers, in m², plus the terms
    `rest`, `smooth` and `objective`.

    Attributes:
        method: "lm" (Levenberg–Marquardt) or "gradient".
        limits: Whether the joint limits hold.
        weights: By handle, or by a pattern such as "L*". The other handles weigh 1.
        rest: The cost of a radian² from the initial pose, in m². A free root is left alone.
        smooth: The cost of a radian² or metre² from the neighbouring frame, in m².
        objective: A function of the pose. The squares of what it returns join the cost.
        euler: Solve ball joints in their written angles, not as quaternions.
        coordinates: Pulls on single degrees of freedom, by name.
    """

    method: Method = "lm"
    limits: bool = True
    weights: Mapping[str, float] | None = None
    rest: float = 0.0
    smooth: float = 0.0
    objective: Callable[[Array], ArrayLike] | None = None
    euler: bool = False
    coordinates: Mapping[str, CoordinateTask] | None = None

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise OuroError(f"No method is named {self.method!r}. Choose from {listing(_METHODS)}.")
        weights = [("rest", self.rest), ("smooth", self.smooth), *(self.weights or {}).items()]
        weights += [(name, task.weight) for name, task in (self.coordinates or {}).items()]
        for name, weight in weights:
            if not 0 <= weight <= _MAX_WEIGHT:
                raise OuroError(f"The weight of {name} is {weight}; give 0 to {_MAX_WEIGHT:g}.")

    def handle_weights(self, skeleton: Skeleton) -> Array:
        """Return each handle's weight.

        Args:
            skeleton: The body whose handles `weights` names.
        """
        names = skeleton.handle_names
        weights = np.ones(len(names))
        for pattern, weight in (self.weights or {}).items():
            if pattern in names:
                weights[names.index(pattern)] = weight
                continue
            matches = [fnmatchcase(name.lower(), pattern.lower()) for name in names]
            if not any(matches):
                raise OuroError(f"No handle matches {pattern!r}{nearest_name(pattern, names)}")
            weights[matches] = weight
        if not weights.any():
            raise OuroError("No handle has any weight, so there is nothing to follow.")
        return weights
