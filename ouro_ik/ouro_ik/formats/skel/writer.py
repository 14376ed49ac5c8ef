"""Write a `.skel` file, in the plain grammar: no exponents, and tabs for nesting."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ouro_common.errors import OuroError
from ouro_ik.formats import files
from ouro_ik.model.skeleton import Primitive, Skeleton
from ouro_ik.model.transforms import (
    Coupled,
    ExpMap,
    Formula,
    Hinge,
    Quaternion,
    Scale,
    Telescope,
    Term,
    Transform,
    Translate,
)

_NO_COUPLINGS = "A .skel cannot hold joints that are coupled to others."


def write_skel(path: Path, skeleton: Skeleton) -> None:
    lines = _section("dofs", (f"{n} {{ {_list(p)} }}" for n, p in skeleton.parameters.items()))
    if skeleton.masses:
        lines += _section("mass", (f"{n} {{ {_amount(m)} }}" for n, m in skeleton.masses.items()))
    lines += [*_tree(skeleton), ""]
    if skeleton.handles:
        handles = (
            f"{handle.name} {{ <{_list(handle.offset)}>, {i}, {skeleton.nodes[handle.node].name} }}"
            for i, handle in enumerate(skeleton.handles)
        )
        lines += _section("handles", handles)
    files.write_lines(path, lines[:-1])


def _section(keyword: str, entries: Iterable[str]) -> list[str]:
    return [f"{keyword} {{", *(f"\t{entry}" for entry in entries), "}", ""]


def _tree(skeleton: Skeleton) -> Iterator[str]:
    for index, depth, opening in skeleton.walk():
        node, indent = skeleton.nodes[index], "\t" * depth
        if not opening:
            yield indent + "}"
            continue
        yield f"{indent}node {node.name} {{ {index}"
        if node.transforms:
            yield f"{indent}\tchain {{ {len(node.transforms)}"
            yield from (f"{indent}\t\t{_transform(step)}" for step in node.transforms)
            yield f"{indent}\t}}"
        yield from (f"{indent}\t{_primitive(primitive)}" for primitive in node.primitives)


def _transform(transform: Transform) -> str:
    match transform:
        case Translate(amounts):
            return f"translate {{ <{_list(amounts)}> }}"
        case Hinge(angle, axis):
            keyword = "rotate_euler" if transform.variables else "rotate_cons"
            return f"{keyword} {{ {_amount(angle)}, {'xyz'[axis]} }}"
        case Quaternion(amounts):
            return f"rotate_quat {{ <{_list(amounts)}> }}"
        case ExpMap(amounts):
            return f"rotate_expmap {{ <{_list(amounts)}> }}"
        case Telescope(direction, length):
            return f"telescope {{ <{_list(direction)}>, {_amount(length)} }}"
        case Scale(factors):
            return f"scale {{ <{_list(factors)}> }}"
    raise OuroError(_NO_COUPLINGS)


def _primitive(primitive: Primitive) -> str:
    parts = [f"<{_list(primitive.size)}>", f"<{_list(primitive.shift)}>", _amount(primitive.length)]
    parts.append(primitive.shape)
    if primitive.mass is not None:
        parts.append(primitive.mass)
    if primitive.colour is not None:
        parts.append(f"<{_list(primitive.colour)}>")
    return f"primitive {{ {', '.join(parts)} }}"


def _list(amounts: Iterable[Term]) -> str:
    return ", ".join(map(_amount, amounts))


def _amount(amount: Term) -> str:
    if isinstance(amount, Coupled | Formula):
        raise OuroError(_NO_COUPLINGS)
    return amount if isinstance(amount, str) else np.format_float_positional(amount, trim="0")
