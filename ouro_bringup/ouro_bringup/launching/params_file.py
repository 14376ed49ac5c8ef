"""A ROS parameter file, read as launch arguments, since some decide which nodes start."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ouro_bringup.launching import nodes
from ouro_bringup.launching.arguments import parse
from ouro_bringup.launching.nodes import NodeSpec
from ouro_common.errors import FileError, OuroError, unknown
from ouro_common.messages import warn
from ouro_common.wording import listing, quoted, shown
from ouro_core.options import OPTIONS, Option, parameters_of

_KEY = "ros__parameters"
_MAX_BYTES = 1 << 20
_MAX_ENTRIES = 100_000
_MAX_DEPTH = 20
# `ros2 param dump` lists these for every node. ROS or the launch decides them.
_OF_ROS_ITSELF = re.compile(r"use_sim_time|start_type_description_service|qos_overrides\..*")
_WILDCARD_NAMES = {option.name for option in OPTIONS} - {"namespace", "params_file"}


@dataclass
class ParamsFile:
    """What a file says. A section that names a node overrides a wildcard's."""

    path: str
    for_all: dict[str, list[Any]] = field(default_factory=dict)
    for_ours: dict[str, list[Any]] = field(default_factory=dict)
    for_others: dict[str, dict[str, list[Any]]] = field(default_factory=dict)

    def arguments(self, options: Mapping[str, Option]) -> dict[str, str]:
        """Return the checked text that the file gives each of those options."""
        found = {}
        for name, values in (self.for_all | self.for_ours).items():
            if name in options:
                found[name] = text = self._only(name, values)
                try:
                    if not isinstance(text, str):
                        raise OuroError("give one value, not a list.")
                    parse(options[name], text)
                except OuroError as error:
                    reason = f"{name}: {shown(str(text), 200)} will not do: {error}"
                    raise FileError(self.path, reason) from error
        return found

    def of_foreign_node(self, node: str) -> dict[str, Any]:
        """Return the parameters for a node that is not ours, such as rviz."""
        entries = self.for_others.get(node, {})
        return {name: _typed(self._only(name, values)) for name, values in entries.items()}

    def _only(self, name: str, values: list[Any]) -> Any:
        values = [value for value in values if value] or values  # Empty text sets nothing.
        if any(value != values[0] for value in values):
            raise FileError(self.path, f"{name} has two values. Give all nodes the same.")
        return values[0]


def read_params_file(path: str, namespace: str, candidates: Sequence[NodeSpec]) -> ParamsFile:
    """Read what the file says to those nodes, and warn of what no node uses."""
    file = ParamsFile(path)
    unused = set()
    for section, name, value in _entries(Path(path)) if path else ():
        node = next((n for n in candidates if _addresses(section, namespace, n.name)), None)
        if node is None:
            if not any(_addresses(section, namespace, other.name) for other in nodes.ALL):
                unused.add(section)
        elif _OF_ROS_ITSELF.fullmatch(name):
            continue
        elif section.endswith("*"):  # Other packages may share it, so any name may stand here.
            if name in _WILDCARD_NAMES:
                file.for_all.setdefault(name, []).append(value)
            else:
                unused.add(f"{name} under {section}")
        elif not node.is_ours:
            file.for_others.setdefault(node.name, {}).setdefault(name, []).append(value)
        elif name not in (parameters := parameters_of(node.name)):
            choices = [each for each, option in parameters.items() if option.graphs]
            raise FileError(path, str(unknown(f"{node.name} parameter", name, choices)))
        elif node is nodes.IK and name == "behavior":  # The policy node's may be newer, and wins.
            file.for_all.setdefault(name, []).append(value)
        elif parameters[name].graphs:  # A dump also lists what the launch works out.
            file.for_ours.setdefault(parameters[name].name, []).append(value)
    if unused:
        warn(f"No node of this launch uses {listing(sorted(unused), 40)} in {path}.")
    return file


class _UniqueKeyLoader(yaml.BaseLoader):
    """Refuses a repeated key, where PyYAML would keep the last. ROS has no other YAML library."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if key.value in lines:
                reason = f"{quoted(key.value)} is already on line {lines[key.value]}."
                raise FileError(self.name, f"{reason} Merge the two, or delete one.", line)
            lines[key.value] = line
        return mapping


def _addresses(section: str, namespace: str, node: str) -> bool:
    """Match by ROS's wildcards. A bare node name also holds in any namespace, as in Nav2."""
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    pattern = "".join(
        wildcards.get(word, f"/{re.escape(word)}") for word in section.split("/") if word
    )
    full_name = f"/{namespace}/{node}".replace("//", "/")
    return section == node or re.fullmatch(pattern, full_name) is not None


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return yaml.safe_load(value) if re.fullmatch(r"[\w.+-]+", value) else value


def _entries(path: Path) -> Iterator[tuple[str, str, Any]]:
    """Yield each parameter's section, name and value, which stays text as an argument is."""
    form = f"Write `NODE:`, then `{_KEY}:` under it, then the parameters under that."
    if path.stat().st_size > _MAX_BYTES:
        raise OuroError(f"{path} is over 1 MiB, too large for a parameter file. Check the path.")
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, _UniqueKeyLoader) or {}
    except (yaml.YAMLError, RecursionError, OSError) as error:
        raise OuroError(f"{path} is not a YAML file in UTF-8. Mend it: {error}") from error
    for count, (keys, value) in enumerate(_leaves(content, ())):
        if count > _MAX_ENTRIES or len(keys) > _MAX_DEPTH:
            raise OuroError(f"{path} is too long or too deeply nested for a parameter file.")
        if keys[-1:] == (_KEY,) and not value:  # Every line under it is commented out.
            continue
        if _KEY not in keys[1:-1]:
            raise OuroError(f"{path} is not a ROS parameter file at {'.'.join(keys)!r}. {form}")
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            raise OuroError(f"in {path}, {keys[-1]} is nested. A list holds plain values only.")
        at = keys.index(_KEY, 1)
        yield "/".join(keys[:at]), ".".join(keys[at + 1 :]), value


def _leaves(content: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(content, dict) or len(keys) > _MAX_DEPTH:
        yield keys, content
        return
    for key, value in content.items():
        yield from _leaves(value or "", (*keys, key))
