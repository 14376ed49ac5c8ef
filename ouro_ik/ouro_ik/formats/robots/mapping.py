"""The mapping file, which says how a robot is to follow a person's markers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from ouro_common import schema
from ouro_common.documents import check_version, read_yaml
from ouro_common.errors import OuroError, SettingError, in_file, unknown
from ouro_common.schema import Name, Number, Positive, Vector, number, one_of
from ouro_ik.formats.robots.bases import BASE, ball, free_slides
from ouro_ik.model.retargeting import Direction, Foot, Retargeting
from ouro_ik.model.skeleton import Handle, Skeleton

VERSION = 1
_Weight = Annotated[float, number(0, 1e6)]


class _HandleEntry(schema.Schema):
    link: Name
    at: Vector = np.zeros(3)
    labels: list[Name] = Field(default_factory=list)
    weight: _Weight = 1.0
    scaled_from: Name | None = None


class _OrientationEntry(schema.Schema):
    link: Name
    tail: list[Name] = Field(alias="from", min_length=1)
    head: list[Name] = Field(alias="to", min_length=1)
    axis: Vector | None = None
    weight: _Weight = 0.05


class _FootEntry(schema.Schema):
    link: Name
    heel: Vector
    toe: Vector
    width: Positive


class _MappingFile(schema.Schema):
    version: int
    base: Annotated[str, one_of("floating", "fixed")] | None = None
    pose: dict[Name, Number] = Field(default_factory=dict)
    rest: _Weight = 0.0
    scale: Positive | None = None
    scale_by: list[Annotated[list[Name], Field(min_length=2, max_length=2)]] = Field(
        default_factory=list
    )
    handles: dict[Name, _HandleEntry] = Field(min_length=1, max_length=1000)
    orientations: list[_OrientationEntry] = Field(default_factory=list, max_length=1000)
    feet: list[_FootEntry] = Field(default_factory=list, max_length=100)


def with_mapping(robot: Skeleton, path: str | Path, *, scale: float | None = None) -> Skeleton:
    """Return a robot with the handles, base and feet of a mapping file, ready for `solve`.

    Args:
        robot: A model read from a URDF or MJCF file.
        path: The mapping file, in YAML.
        scale: What to multiply the person's size by, in place of what the file gives or finds.
    """
    if robot.source is None or robot.source.format == "osim":
        raise OuroError("A mapping is for a URDF or MJCF robot. This skeleton has its own handles.")
    if scale is not None and not 1e-6 < scale < 1e6:
        raise OuroError(f"The scale is {scale}; give a number above zero, such as 0.75.")
    with in_file(path):
        content = read_yaml(Path(path))
        keys = {str(k).lower(): v for k, v in content.items()} if isinstance(content, dict) else {}
        check_version(keys.get("version"), VERSION, Path(path), "mapping file")
        mapping = _MappingFile.parse(content)
        robot = _with_handles(_with_pose(_with_base(robot, mapping), mapping.pose), mapping)
        return replace(robot, retargeting=_retargeting(robot, mapping, scale))


def _with_base(robot: Skeleton, mapping: _MappingFile) -> Skeleton:
    """Float the base if the file says so, or has feet. Otherwise leave it as the model has it."""
    floats = bool(robot.chain.floating.any())
    if mapping.base == "fixed" and mapping.feet:
        raise SettingError("feet", "these need a floating base; remove them, or `base: fixed`")
    if mapping.base == "fixed" and floats:
        raise SettingError("base", "the model itself has a floating base; remove one of the two")
    if floats or not (mapping.base == "floating" or mapping.feet):
        return robot
    parameters, (root, *others) = dict(robot.parameters), robot.nodes
    base = free_slides(BASE, parameters), ball(BASE, parameters)
    return replace(robot, parameters=parameters, nodes=(replace(root, transforms=base), *others))


def _with_pose(robot: Skeleton, pose: Mapping[str, float]) -> Skeleton:
    parameters = dict(robot.parameters)
    for name, value in pose.items():
        if name not in robot.dof_names or name not in robot.coordinates:
            free = (each for each in robot.coordinates if each in robot.dof_names)
            raise unknown("free joint", name, free, "pose")
        _, lower, upper = parameters[name]
        if not lower <= value <= upper:
            limits = f"from {lower:g} to {upper:g}, in radians or metres"
            raise SettingError(f"pose.{name}", f"must be {limits}, not {value:g}")
        parameters[name] = parameters[name]._replace(value=value)
    return replace(robot, parameters=parameters)


def _with_handles(robot: Skeleton, mapping: _MappingFile) -> Skeleton:
    handles = []
    for name, entry in mapping.handles.items():
        node = _link(robot, entry.link, f"handles.{name}")
        handles.append(Handle(name, tuple(entry.at.tolist()), node, labels=tuple(entry.labels)))
    return replace(robot, handles=tuple(handles))


def _retargeting(robot: Skeleton, mapping: _MappingFile, scale: float | None) -> Retargeting:
    bases = {
        name: entry.scaled_from for name, entry in mapping.handles.items() if entry.scaled_from
    }
    try:
        order = list(TopologicalSorter({n: [base] for n, base in bases.items()}).static_order())
    except CycleError as error:
        raise SettingError(f"handles.{error.args[1][0]}.scaled_from", "leads back to it") from None
    hanging = (_pair(robot, [n, bases[n]], f"handles.{n}.scaled_from") for n in order if n in bases)
    return Retargeting(
        scale=scale or mapping.scale,
        scale_by=tuple(_pair(robot, pair, "scale_by") for pair in mapping.scale_by),
        scaled_from=dict(hanging),
        directions=tuple(
            _direction(robot, entry, f"orientations[{i}]")
            for i, entry in enumerate(mapping.orientations)
        ),
        feet=tuple(_foot(robot, entry, f"feet[{i}]") for i, entry in enumerate(mapping.feet)),
        rest=mapping.rest,
        weights={name: entry.weight for name, entry in mapping.handles.items()},
    )


def _direction(robot: Skeleton, entry: _OrientationEntry, key: str) -> Direction:
    """Return an orientation.

    Its default axis is the way between its handles in the initial pose.
    """
    node, axis = _link(robot, entry.link, key), entry.axis
    tail, head = (
        _handles(robot, entry.tail, f"{key}.from"),
        _handles(robot, entry.head, f"{key}.to"),
    )
    if axis is None:
        points = robot.handle_positions(robot.initial_pose)
        way = points[list(head)].mean(axis=0) - points[list(tail)].mean(axis=0)
        axis = way @ robot.node_frames(robot.initial_pose)[node, :3, :3]
    if (length := np.linalg.norm(axis)) < 1e-9:
        raise SettingError(key, "its axis has no length. Give one, or handles that are apart")
    return Direction(node, tuple((axis / length).tolist()), tail, head, entry.weight)


def _foot(robot: Skeleton, entry: _FootEntry, key: str) -> Foot:
    node = _link(robot, entry.link, key)
    along = robot.node_frames(robot.initial_pose)[node, :3, :3] @ (entry.toe - entry.heel)
    if not abs(along[2]) < np.linalg.norm(along[:2]) / 2:
        raise SettingError(key, "its heel and toe must be apart, and about level in `pose`")
    return Foot(node, tuple(entry.heel.tolist()), tuple(entry.toe.tolist()), entry.width)


def _link(robot: Skeleton, name: str, key: str) -> int:
    links = [node.name for node in robot.nodes]
    if name not in links:
        raise unknown("link", name, links, f"{key}.link")
    return links.index(name)


def _handles(robot: Skeleton, names: Sequence[str], key: str) -> tuple[int, ...]:
    for name in names:
        if name not in robot.handle_names:
            raise unknown("handle", name, robot.handle_names, key)
    return tuple(map(robot.handle_index, names))


def _pair(robot: Skeleton, names: Sequence[str], key: str) -> tuple[int, int]:
    first, second = _handles(robot, names, key)
    points = robot.handle_positions(robot.initial_pose)
    if np.linalg.norm(points[first] - points[second]) < 1e-6:
        raise SettingError(key, f"{' and '.join(names)} are at one place, so they give no scale")
    return first, second
