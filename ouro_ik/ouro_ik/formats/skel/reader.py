"""Read a `.skel` file. The manual has the grammar."""

import math
from pathlib import Path

from ouro_common.wording import listing, shown
from ouro_ik.formats.skel.tokens import Token, Tokens
from ouro_ik.model.skeleton import (
    MAX_DOFS,
    MAX_NODES,
    Handle,
    Node,
    Parameter,
    Primitive,
    Skeleton,
)
from ouro_ik.model.transforms import (
    Amount,
    ExpMap,
    Hinge,
    Quaternion,
    Scale,
    Telescope,
    Transform,
    Translate,
    Vector,
)

MAX_MIB = 2
MAX_NESTING = 256

SHAPES = ("SPHERE", "CUBE", "DUMMY")
_TRANSFORMS = (
    "translate",
    "telescope",
    "rotate_euler",
    "rotate_cons",
    "rotate_quat",
    "rotate_expmap",
    "scale",
)


def parse_skeleton(text: str, path: str | Path = "skeleton") -> Skeleton:
    return _Parser(Tokens(text, path)).skeleton()


class _Parser:
    """A recursive-descent parser, with one method for each rule of the grammar."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._parameters: dict[str, Parameter] = {}
        self._masses: dict[str, float] = {}
        self._nodes: list[Node] = []
        self._node_indices: dict[str, int] = {}
        self._handles: dict[str, tuple[Vector, Token]] = {}
        self._dof_count = 0

    def skeleton(self) -> Skeleton:
        tokens = self._tokens
        tokens.expect("dofs")
        tokens.expect("{")
        while not tokens.accept("}"):
            self._parameter()
        if tokens.accept("mass"):
            tokens.expect("{")
            while not tokens.accept("}"):
                self._mass()
        tokens.expect("node")
        self._node(parent=-1, depth=1)
        if tokens.accept("handles"):
            tokens.expect("{")
            while not tokens.accept("}"):
                name = tokens.name("a handle's name or '}'")
                tokens.expect("{")
                self._handle(name)
        if tokens.next.kind != "end":
            raise tokens.unexpected("one root node, then 'handles', then the end of the file")
        handles = tuple(
            Handle(name, offset, self._node_index(node))
            for name, (offset, node) in self._handles.items()
        )
        return Skeleton(self._parameters, tuple(self._nodes), handles, self._masses)

    def _parameter(self) -> None:
        tokens = self._tokens
        name = tokens.name("a parameter's name or '}'")
        tokens.expect("{")
        value = tokens.number()
        tokens.expect(",")
        lower = tokens.number()
        tokens.expect(",")
        parameter = Parameter(value, lower, tokens.number())
        if tokens.accept(","):
            tokens.number()
        tokens.expect("}")
        if self._parameters.setdefault(name.text, parameter) != parameter:
            raise tokens.error(name, f"'{name.text}' was declared with other numbers; keep one")

    def _mass(self) -> None:
        name = self._tokens.name("a mass's name or '}'")
        self._tokens.expect("{")
        self._masses[name.text] = self._tokens.number()
        self._tokens.expect("}")

    def _node(self, parent: int, depth: int) -> None:
        tokens = self._tokens
        name = tokens.name("the node's name")
        index = len(self._nodes)
        if self._node_indices.setdefault(name.text, index) != index:
            raise tokens.error(name, f"there is already a node '{name.text}'; rename one")
        if index == MAX_NODES:
            raise tokens.error(name, f"a skeleton can have {MAX_NODES} nodes at most")
        self._open(depth)
        transforms: list[Transform] = []
        primitives: list[Primitive] = []
        while tokens.next.text.lower() not in ("node", "}"):
            self._element(transforms, primitives, depth)
        self._nodes.append(Node(name.text, parent, tuple(transforms), tuple(primitives)))
        while not tokens.accept("}"):
            if tokens.accept("node"):
                self._node(index, depth + 1)
            else:
                self._handle_in_node("'node' or '}' (transforms come before child nodes)")

    def _open(self, depth: int) -> None:
        if depth > MAX_NESTING:
            problem = f"nodes and chains can nest {MAX_NESTING} deep at most"
            raise self._tokens.error(self._tokens.next, problem)
        self._tokens.expect("{")
        self._tokens.integer()

    def _element(
        self, transforms: list[Transform], primitives: list[Primitive], depth: int
    ) -> None:
        tokens = self._tokens
        if tokens.accept("chain"):
            self._open(depth + 1)
            while not tokens.accept("}"):
                self._element(transforms, primitives, depth + 1)
        elif tokens.accept("primitive"):
            primitives.extend(self._primitive())
        elif tokens.next.text.lower() in _TRANSFORMS:
            transforms.append(self._transform())
        else:
            self._handle_in_node(f"{', '.join(_TRANSFORMS)}, chain, primitive, node or '}}'")

    def _transform(self) -> Transform:
        tokens = self._tokens
        keyword = tokens.take()
        tokens.expect("{")
        transform: Transform
        match keyword.text.lower():
            case "translate":
                transform = Translate(self._amounts(3))
            case "telescope":
                direction = tokens.vector()
                tokens.expect(",")
                transform = Telescope(direction, self._amount())
            case "rotate_euler":
                transform = Hinge(self._amount(), self._axis())
            case "rotate_cons":
                transform = Hinge(tokens.number(), self._axis())
            case "rotate_quat":
                transform = Quaternion(self._amounts(4))
            case "rotate_expmap":
                transform = ExpMap(self._amounts(3))
            case _:
                transform = Scale(tokens.vector())
        tokens.expect("}")
        self._dof_count += len(transform.variables)
        if problem := self._problem_with(transform):
            raise tokens.error(keyword, problem)
        return transform

    def _problem_with(self, transform: Transform) -> str | None:
        if self._dof_count > MAX_DOFS:
            return f"a skeleton can have {MAX_DOFS} degrees of freedom at most"
        for name in transform.variables:
            if self._parameters[name].lower > self._parameters[name].upper:
                return f"the lower limit of '{name}' is above its upper limit; swap them"
        if isinstance(transform, Scale) and min(map(abs, transform.factors)) < 1e-6:
            return "a scale of zero flattens the body; use 1 for no change"
        if isinstance(transform, Quaternion | ExpMap):
            if 0 < len(transform.variables) < len(transform.amounts):
                return "a ball joint takes all names or all numbers, not both"
            named = [self._parameters[name].value for name in transform.variables]
            values = named or [each for each in transform.amounts if isinstance(each, float)]
            if isinstance(transform, Quaternion) and math.hypot(*values) < 1e-6:
                return "this quaternion is zero; for no rotation, make its last number 1"
        return None

    def _amount(self) -> Amount:
        tokens = self._tokens
        if tokens.next.kind == "number":
            return tokens.number()
        name = tokens.name("a parameter's name or a number")
        if name.text not in self._parameters:
            known = listing(self._parameters)
            raise tokens.error(name, f"'{shown(name.text)}' is not in 'dofs', which has: {known}")
        return name.text

    def _amounts(self, count: int) -> tuple[Amount, ...]:
        amounts = []
        for mark in "<" + "," * (count - 1):
            self._tokens.expect(mark)
            amounts.append(self._amount())
        self._tokens.expect(">")
        return tuple(amounts)

    def _axis(self) -> int:
        self._tokens.expect(",")
        for axis, letter in enumerate("xyz"):
            if self._tokens.accept(letter):
                return axis
        raise self._tokens.unexpected("an axis: x, y or z")

    def _primitive(self) -> list[Primitive]:
        tokens = self._tokens
        tokens.expect("{")
        size = tokens.vector()
        tokens.expect(",")
        shift = tokens.vector()
        if tokens.accept("}"):
            return []
        tokens.expect(",")
        length = self._amount()
        words: list[str] = []
        colour = None
        while colour is None and tokens.accept(","):
            if tokens.next.text == "<" or len(words) == 2:
                colour = tokens.vector()
            else:
                words.append(tokens.name("a shape, a mass's name or a colour").text)
        tokens.expect("}")
        has_shape = len(words) == 2 or (len(words) == 1 and words[0].upper() in SHAPES)
        shape = words.pop(0).upper() if has_shape else "SPHERE"
        mass = words[0] if words else None
        return [
            Primitive(size, shift, length, shape if shape in SHAPES else "SPHERE", mass, colour)
        ]

    def _handle_in_node(self, wanted: str) -> None:
        """Read any other word in a node as the start of a handle, or refuse it as a mistake."""
        tokens = self._tokens
        name = tokens.name(wanted)
        is_keyword = name.text.lower() in (*_TRANSFORMS, "chain", "primitive", "handles")
        if is_keyword or not tokens.accept("{") or tokens.next.text != "<":
            raise tokens.error(name, f"expected {wanted}, found '{shown(name.text)}'")
        self._handle(name)

    def _handle(self, name: Token) -> None:
        tokens = self._tokens
        if name.text in self._handles:
            raise tokens.error(name, f"there is already a handle '{name.text}'; rename one")
        offset = tokens.vector()
        tokens.expect(",")
        tokens.integer()
        tokens.expect(",")
        self._handles[name.text] = (offset, tokens.name("a node's name"))
        tokens.expect("}")

    def _node_index(self, name: Token) -> int:
        if name.text not in self._node_indices:
            known = listing(self._node_indices)
            raise self._tokens.error(name, f"no node is named '{shown(name.text)}'; use: {known}")
        return self._node_indices[name.text]
