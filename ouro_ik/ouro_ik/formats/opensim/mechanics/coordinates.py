"""A model's coordinates. Each is free, locked at its default, or coupled to others."""

from collections.abc import Iterator, Sequence
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim.anatomy import Anatomy, Articulation
from ouro_ik.formats.opensim.document import name_of, text
from ouro_ik.formats.opensim.mechanics import joints
from ouro_ik.formats.opensim.mechanics.functions import (
    Function,
    applied,
    function_in,
    read_function,
    scaled,
)
from ouro_ik.model import motions
from ouro_ik.model.curves import Curve
from ouro_ik.model.formulas import difference
from ouro_ik.model.skeleton import MAX_DOFS, Coordinate, Parameter
from ouro_ik.model.transforms import Amount, Constraint, Coupled, Gap, Translate

MAX_COUPLING_DEPTH = 16


class CoordinateSet:
    """The coordinates, by names that are unique.

    A coupler that makes one a curve of another takes its degree of freedom away. Any other coupler
    leaves it one, and becomes a constraint.
    """

    def __init__(self, anatomy: Anatomy, couplers: Sequence[Element]) -> None:
        self._document = document = anatomy.document
        self.axes = {joint.element: joints.read_axes(document, joint) for joint in anatomy.joints}
        self._elements: dict[str, Element] = {}
        self.names = {joint.element: dict(self._name(joint)) for joint in anatomy.joints}
        if len(self._elements) > MAX_DOFS:
            raise document.error(anatomy.model, f"a model can have {MAX_DOFS} coordinates at most")
        self._curves: dict[str, tuple[str, Curve]] = {}
        others = [(each, *self._coupling(each)) for each in couplers]
        others = [each for each in others if not self._substitute(*each[1:])]

        self.parameters: dict[str, Parameter] = {}
        self.amounts = {name: self._amount(name, 0) for name in self._elements}
        self.constraints = [each for other in others for each in self._constraint(*other)]
        self.coordinates: dict[str, Coordinate] = {}
        for joint in anatomy.joints:
            ranges = joints.own_ranges(document, joint)
            for i, (own, name) in enumerate(self.names[joint.element].items()):
                self._add(name, joints.plain_kind(self.axes[joint.element], own), ranges.get(i))

    @property
    def notes(self) -> tuple[str, ...]:
        renamed = [name for name, each in self._elements.items() if name != name_of(each)]
        note = f"Coordinates that share a name have their joint's before it: {listing(renamed)}."
        return (note,) if renamed else ()

    def _name(self, joint: Articulation) -> Iterator[tuple[str, str]]:
        """Yield each coordinate's name in its joint, and in the model."""
        names = [name_of(element) for element in joint.coordinates]
        for own, element in zip(names, joint.coordinates, strict=True):
            name = f"{name_of(joint.element)}_{own}" if own in self._elements else own
            if not own or name in self._elements or names.count(own) > 1:
                raise self._document.error(element, "it needs a name of its own; rename it")
            self._elements[name] = element
            yield own, name

    def _coupling(self, coupler: Element) -> tuple[str, list[str], Function]:
        document = self._document
        dependent = text(coupler, "dependent_coordinate_name")
        sources = text(coupler, "independent_coordinate_names").split() or [""]
        for name in (name for name in (dependent, *sources) if name not in self._elements):
            raise document.error(coupler, f"the model has no coordinate '{shown(name)}'")
        if (element := function_in(coupler, "coupled_coordinates_function")) is None:
            raise document.error(coupler, "it has no <coupled_coordinates_function>")
        factor = document.number(coupler, "scale_factor", "1")
        return dependent, sources, scaled(read_function(document, element, len(sources)), factor)

    def _substitute(self, dependent: str, sources: Sequence[str], function: Function) -> bool:
        """Make a coordinate a curve of another if it can be one, and tell whether it was."""
        root = sources[0]
        while root in self._curves:
            root = self._curves[root][0]
        is_held = self._is_set(dependent, "locked") and not self._is_set(root, "locked")
        is_taken = dependent in self._curves or self._is_set(dependent, "prescribed")
        if not isinstance(function, Curve) or root == dependent or is_held or is_taken:
            return False
        self._curves[dependent] = sources[0], function
        return True

    def _is_set(self, name: str, flag: str) -> bool:
        return self._document.flag(self._elements[name], flag, False)

    def _amount(self, name: str, depth: int) -> Amount | Coupled:
        document, element = self._document, self._elements[name]
        if name in self._curves:
            if depth > MAX_COUPLING_DEPTH:
                raise document.error(element, f"it ends a chain of over {depth - 1} couplers")
            source, curve = self._amount(self._curves[name][0], depth + 1), self._curves[name][1]
            return float(curve(source)) if isinstance(source, float) else Coupled(source, curve)
        value = document.number(element, "default_value", "0")
        if self._is_set(name, "locked"):
            return value
        self.parameters[name] = Parameter(value, -np.inf, np.inf)
        return name

    def _constraint(
        self, coupler: Element, dependent: str, sources: Sequence[str], function: Function
    ) -> Iterator[Constraint]:
        """Yield a slide by the coupler's error, whose end must stay where it starts."""
        wanted = applied(function, *(self.amounts[name] for name in sources))
        error, zero = difference(wanted, self.amounts[dependent]), np.zeros(3)
        if not isinstance(error, float):
            name, gap = name_of(coupler) or coupler.tag, Gap.of(zero, zero, motions.X)
            yield Constraint(name, 0, 0, (gap,), (Translate((error, 0.0, 0.0)),))

    def _add(self, name: str, kind: str, own_range: tuple[float, float] | None) -> None:
        document, element, amount = self._document, self._elements[name], self.amounts[name]
        lower, upper = document.numbers(element, "range", 2, "-10 10").tolist()
        if lower > upper:
            raise document.error(element, "its <range> runs backward; swap the numbers")
        coordinate = Coordinate(amount, kind == "turn", (lower, upper))
        function = function_in(element, "prescribed_function")
        if function is not None and self._is_set(name, "prescribed") and isinstance(amount, str):
            course = partial(applied, read_function(document, function))
            coordinate = coordinate._replace(prescribed=course)
        self.coordinates[name] = coordinate
        for limits in ((lower, upper) if self._is_set(name, "clamped") else None, own_range):
            if limits and isinstance(amount, str):
                value, least, most = self.parameters[amount]
                self.parameters[amount] = Parameter(value, *np.clip(limits, least, most).tolist())
            elif limits:
                motions.narrow_drivers(self.parameters, [coordinate._replace(usual=limits)])
