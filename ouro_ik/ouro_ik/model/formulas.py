"""Functions of several degrees of freedom, by which a joint can slide or turn."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from ouro_ik.model.curves import Curve
from ouro_ik.model.kinematics import (
    ADD,
    ARCTAN,
    CONSTANT,
    CURVE,
    ERF,
    INPUT,
    LOG,
    MULTIPLY,
    POWER,
    RESULT,
    SINE,
)
from ouro_ik.model.transforms import Coupled, Formula, Term

MAX_DEPTH = 150

_OF_NUMBERS: dict[int, Callable[..., Any]] = {
    ADD: lambda *terms: reduce(np.add, terms),
    MULTIPLY: lambda *factors: reduce(np.multiply, factors),
    POWER: np.power,
    SINE: np.sin,
    ARCTAN: np.arctan,
    LOG: np.log,
    ERF: np.vectorize(math.erf),
}


def formula(operation: int | Curve, *operands: Term) -> Term:
    """Apply an operation. Numbers, or arrays of them, are worked out at once."""
    if not any(isinstance(each, str | Coupled | Formula) for each in operands):
        function: Any = operation if isinstance(operation, Curve) else _OF_NUMBERS[operation]
        with np.errstate(all="ignore"):
            value: Any = np.asarray(function(*operands), dtype=float)
        return value if value.ndim else float(value)
    if isinstance(operation, Curve) and isinstance(operands[0], str | Coupled):
        return Coupled(operands[0], operation)
    depth = 1 + max(each.depth if isinstance(each, Formula) else 0 for each in operands)
    if depth > MAX_DEPTH:
        raise RecursionError
    return Formula(operation, operands, depth)


def total(*terms: Term) -> Term:
    return formula(ADD, *terms)


def product(*factors: Term) -> Term:
    return formula(MULTIPLY, *factors)


def difference(first: Term, second: Term) -> Term:
    return total(first, product(-1.0, second))


def quotient(first: Term, second: Term) -> Term:
    return product(first, formula(POWER, second, -1.0))


def sine(angle: Term) -> Term:
    return formula(SINE, angle)


def cosine(angle: Term) -> Term:
    return sine(total(angle, math.pi / 2))


class FormulaTape:
    """A formula as the steps that the kernels take. Each of its `inputs` gets a column."""

    def __init__(self, whole: Formula) -> None:
        self.inputs: list[str] = []
        self._steps: list[tuple[int, int, int, int, float | Curve]] = []
        self._places: dict[int | str, int] = {}
        self._add(RESULT, self._place(whole))

    def rows(self, column: int, curves: list[Curve]) -> Iterator[tuple[float, ...]]:
        """Yield the rows of `Tree.steps`, given the first column, and add to the tree's curves."""
        for operation, part, first, second, number in self._steps:
            if isinstance(number, Curve):
                curves.append(number)
            value = len(curves) - 1 if isinstance(number, Curve) else number
            yield operation, column + part, first, second, value

    def _place(self, term: Term) -> int:
        key = term if isinstance(term, str) else id(term)
        if key not in self._places:
            self._places[key] = self._append(term)
        return self._places[key]

    def _append(self, term: Term) -> int:
        match term:
            case str():
                self.inputs.append(term)
                return self._add(INPUT, part=len(self.inputs) - 1)
            case Coupled(source, curve) | Formula(Curve() as curve, (source,)):
                return self._add(CURVE, self._place(source), number=curve)
            case Formula(int() as operation, operands):
                first, *others = map(self._place, operands)
                if not others and operation not in (ADD, MULTIPLY):
                    return self._add(operation, first)
                return reduce(lambda a, b: self._add(operation, a, b), others, first)
        assert isinstance(term, float)
        return self._add(CONSTANT, number=term)

    def _add(self, operation: int, *operands: int, part: int = 0, number: float | Curve = 0) -> int:
        here = len(self._steps)
        first, second, *_ = (*(here - each for each in operands), 0, 0)
        self._steps.append((operation, part, first, second, number))
        return here
