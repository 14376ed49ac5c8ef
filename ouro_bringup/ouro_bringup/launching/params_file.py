"""A ROS parameter file, read as launch arguments, since some decide which nodes start."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ouro_bringup.launching import nodes
from ouro_bringup.launching.nodes import NodeSpec
from ouro_bringup.launching.parsing import Argument
from ouro_common.errors import OuroError

_KEY = "ros__parameters"
_MOST_BYTES, _MOST_ENTRIES, _DEEPEST = 1 << 20, 100_000, 20
# `ros2 param dump` lists these too. The launch works them out, so a file's values are left unused.
_WORKED_OUT = re.compile(
    r"peers|simulated|replay|body|cables|exit_at_end|await_port|port|settings|json|inhibit"
    r"|frame_prefix|robot_description|use_sim_time|start_type_description_service|qos_overrides\..*"
)


@dataclass
class ParamsFile:
    arguments: dict[str, str] = field(default_factory=dict)
    others: dict[str, dict[str, Any]] = field(default_factory=dict)  # for nodes that are not ours
    warnings: list[str] = field(default_factory=list)


def read_params_file(
    path: str, namespace: str, candidates: Sequence[NodeSpec], arguments: Sequence[Argument]
) -> ParamsFile:
    """What the file says to those nodes. A section that names a node overrides a wildcard's."""
    file = ParamsFile()
    if not path:
        return file
    known = {argument.name: argument for argument in arguments}
    named: dict[str, str] = {}
    unused = set()
    for section, name, value in _entries(Path(path)):
        addressed = [node for node in candidates if _addresses(section, namespace, node.name)]
        if section.endswith("*"):  # perhaps shared with other packages, so any name may stand here
            if name in known and addressed and name not in ("namespace", "params_file"):
                file.arguments[name] = _checked(known[name], value, path)
            elif addressed and not _WORKED_OUT.fullmatch(name):
                unused.add(f"{name} under {section}")
        elif not addressed:
            if not any(_addresses(section, namespace, node.name) for node in nodes.ALL):
                unused.add(section)
        elif not (node := addressed[0]).is_ours:
            file.others.setdefault(node.name, {})[name] = _typed(value)
        elif name in node.takes:
            if argument := known.get(node.takes[name]):
                text = _checked(argument, value, path)
                if named.setdefault(argument.name, text) != text:
                    raise OuroError(f"{path} gives {name} two values. Give all nodes the same.")
        elif not _WORKED_OUT.fullmatch(name):
            raise OuroError(
                f"in {path}: the {node.name} node has no parameter {name!r}. "
                f"Choose from: {', '.join(node.takes)}."
            )
    file.arguments |= named
    if unused:
        file.warnings.append(f"No node of this launch uses {', '.join(sorted(unused))} in {path}.")
    return file


def _addresses(section: str, namespace: str, node: str) -> bool:
    """By ROS's wildcards. A bare node name also holds in any namespace, as in Nav2."""
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    pattern = "".join(
        wildcards.get(word, f"/{re.escape(word)}") for word in section.split("/") if word
    )
    full_name = f"/{namespace}/{node}".replace("//", "/")
    return section == node or re.fullmatch(pattern, full_name) is not None


def _checked(argument: Argument, value: Any, path: str) -> str:
    try:
        if not isinstance(value, str):
            raise OuroError("give one value, not a list.")
        argument.parse(value)
    except OuroError as error:
        raise OuroError(f"in {path}, {argument.name}: {value} will not do: {error}") from error
    return value


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(item) for item in value]
    return yaml.safe_load(value) if re.fullmatch(r"[\w.+-]+", value) else value


def _entries(path: Path) -> Iterator[tuple[str, str, Any]]:
    """Each parameter's section, name and value. Values stay text, as launch arguments are."""
    form = f"Write `NODE:`, then `{_KEY}:` under it, then the parameters under that."
    if path.stat().st_size > _MOST_BYTES:
        raise OuroError(f"{path} is over 1 MiB, too large for a parameter file. Check the path.")
    try:
        with path.open("rb") as stream:
            content = yaml.load(stream, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError, OSError) as error:
        raise OuroError(f"{path} is not a YAML file in UTF-8. Mend it: {error}") from error
    for count, (keys, value) in enumerate(_leaves(content, ())):
        if count > _MOST_ENTRIES or len(keys) > _DEEPEST:
            raise OuroError(f"{path} is too long or too deeply nested for a parameter file.")
        if keys[-1:] == (_KEY,) and not value:  # every line under it is commented out
            continue
        if _KEY not in keys[1:-1]:
            raise OuroError(f"{path} is not a ROS parameter file at {'.'.join(keys)!r}. {form}")
        if isinstance(value, list) and not all(isinstance(item, str) for item in value):
            raise OuroError(f"in {path}, {keys[-1]} is nested. A list holds plain values only.")
        at = keys.index(_KEY, 1)
        yield "/".join(keys[:at]), ".".join(keys[at + 1 :]), value


def _leaves(content: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not isinstance(content, dict) or len(keys) > _DEEPEST:
        yield keys, content
        return
    for key, value in content.items():
        yield from _leaves(value or "", (*keys, key))
