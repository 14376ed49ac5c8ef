"""Say how far a fitted cable may differ from its drawing, and find a rigidity from a droop test."""

import math
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, field_validator, model_validator
from scipy.optimize import brentq

from ouro_common.arrays import Array
from ouro_common.errors import SettingError
from ouro_common.schema import Positive, Schema, array, number, parse

_GRAVITY_M_S2 = 9.81
_MIN_DROOP = 0.02  # Outside these shares of the overhang, a drop says little about the rigidity.
_MAX_DROOP = 0.9
_Leeway = Annotated[float, number(0, 100, "m")]


class Tolerance(Schema):
    span_m: _Leeway = 0.005
    clamp_m: _Leeway = 0.003  # It applies along each axis of the clamp's link.
    rigidity: Annotated[Array, array((2,), "the least and the greatest factor")] = np.r_[0.5, 2.0]
    both_sides: bool = True

    @field_validator("rigidity")
    @classmethod
    def _includes_one(cls, factors: Array) -> Array:
        if not 1e-3 <= factors[0] <= 1 <= factors[1] <= 1e3:
            raise ValueError("must be a factor from 0.001 to 1, and then one from 1 to 1000")
        return factors


def _all_or_none(value: Any) -> Any:
    if not isinstance(value, bool | str):
        return value
    exact = {"span_m": 0, "clamp_m": 0, "rigidity": [1, 1], "both_sides": False}
    return {} if parse(bool, value) else exact


WrittenTolerance = Annotated[Tolerance, BeforeValidator(_all_or_none)]


class Droop(Schema):
    """A straight length is held level at one end, and its tip drops under its own weight."""

    overhang_m: Positive
    drop_m: Positive

    @model_validator(mode="after")
    def _is_telling(self) -> Self:
        share = self.drop_m / self.overhang_m
        if not _MIN_DROOP <= share <= _MAX_DROOP:
            raise SettingError(
                "drop_m",
                f"is {100 * share:.3g} % of overhang_m, and must be from {100 * _MIN_DROOP:g} to "
                f"{100 * _MAX_DROOP:g} %; measure a {'longer' if share < 0.5 else 'shorter'} piece",
            )
        return self

    def rigidity_nm2(self, density_kg_m: float) -> float:
        weight = density_kg_m * _GRAVITY_M_S2
        return weight * (self.overhang_m / _scaled_overhang(self.drop_m / self.overhang_m)) ** 3


@lru_cache(maxsize=64)
def _scaled_overhang(droop: float) -> float:
    """Return the length, in units of ∛(EI / w), whose tip drops by this share of it.

    The heavy elastica θ″ = −s cos θ is followed from its tip, where θ′ = 0, to where it is level.
    """
    from scipy.integrate import solve_ivp  # Few scenes need it, and it is slow to import.

    def slopes(s: float, state: Array) -> list[float]:
        return [state[1], -s * math.cos(state[0]), math.sin(state[0])]

    def level(s: float, state: Array) -> float:
        return float(state[0])

    level.terminal = True  # type: ignore[attr-defined]

    def hang(tip_rad: float) -> tuple[float, float]:
        curve = solve_ivp(slopes, (0, 50), [tip_rad, 0, 0], events=level, rtol=1e-7, atol=1e-10)
        return curve.t[-1], curve.y[2, -1] / curve.t[-1]

    return hang(brentq(lambda tip: hang(tip)[1] - droop, 0.01, math.pi / 2 - 1e-4, xtol=1e-7))[0]
