"""JSON and YAML that a person wrote. No file can run code, or take long to refuse."""

import json
from pathlib import Path
from typing import Any

import yaml

from ouro_common.errors import FileError
from ouro_common.files import read_text
from ouro_common.wording import quoted

MOST_YAML_BYTES = 2_000_000
MOST_NESTING = 20
MOST_VALUES = 1_000_000  # With every alias written out.

_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """A JSON object of at most 1 MiB, with its keys in lower case."""
    text = read_text(path, kind)
    if not text.strip():
        raise FileError(path, f"the {kind} is empty. Check the path, or make it again.")
    try:
        content = json.loads(text, object_pairs_hook=_lower_keys)
    except json.JSONDecodeError as error:
        reason = f"the {kind} is not valid JSON at column {error.colno} ({error.msg})"
        advice = "JSON has no comments and no comma after a last item, and decimals take a point."
        raise FileError(path, f"{reason}. {advice}", error.lineno) from error
    except RecursionError as error:
        raise FileError(path, f"is nested too deeply for a {kind}. Check the path.") from error
    except ValueError as error:
        raise FileError(path, f"the {kind} cannot be read: {error}") from error
    if not isinstance(content, dict):
        raise FileError(path, f"is not a {kind}: it should hold one JSON object, in braces.")
    return content


def read_yaml(path: Path) -> Any:
    """One YAML document, in which numbers are decimal: 045 is 45."""
    text = read_text(path, "YAML file", MOST_YAML_BYTES)
    try:
        _check_size(text, path)
        _check_keys(yaml.compose(text, _DecimalLoader), path)
        return yaml.load(text, _DecimalLoader)
    except FileError:
        raise
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabs = "\t" in "".join(text.splitlines()[line : line + 1])
        advice = "; indent with spaces, not tabs" if tabs else ""
        raise FileError(path, f"is not valid YAML: {error.problem}{advice}", line + 1) from None
    except (yaml.YAMLError, ValueError) as error:
        raise FileError(path, f"is not valid YAML: {str(error).splitlines()[0]}") from None


def check_version(found: object, newest: int, path: Path, kind: str) -> None:
    if found is None:
        advice = 'Check the path, or add "version": 1.'
        raise FileError(path, f"is not a {kind}: it has no format version. {advice}")
    if not isinstance(found, int | float) or isinstance(found, bool) or found < 1 or found % 1:
        advice = "Give a whole number such as 1, with no quotes."
        raise FileError(path, f"the {kind} has no format version but {quoted(found)}. {advice}")
    if found > newest:
        raise FileError(
            path,
            f"the {kind} has format version {found}, and this release reads up to {newest}. "
            "Update Ouro.",
        )


def _lower_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if name in content:
            raise ValueError(f"the key {key!r} appears twice. Remove one.")
        content[name] = value
    return content


class _DecimalLoader(_SafeLoader):
    """YAML 1.1 reads 045 in base 8 and 1:30 in base 60. Here they are 45, and text."""

    def construct_number(self, node: yaml.ScalarNode) -> float | str:
        text = self.construct_scalar(node).replace("_", "")
        if ":" in text:
            return node.value
        if node.tag.endswith("float"):
            return self.construct_yaml_float(node)
        return int(text, 10 if text.lstrip("+-").isdigit() else 0)


for _tag in ("int", "float"):
    _DecimalLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _DecimalLoader.construct_number)


def _check_size(text: str, path: Path) -> None:
    """Count the values and the nesting from the event stream, before anything is built."""
    values, anchored = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _DecimalLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            contains_itself = any(anchor == event.anchor for anchor, _ in opened)
            values += MOST_VALUES if contains_itself else anchored.get(event.anchor, 0)
        values += 1
        if len(opened) > MOST_NESTING or values > MOST_VALUES:
            reason = f"nests over {MOST_NESTING} deep, or expands to over {MOST_VALUES:,} values"
            raise FileError(path, reason)


def _check_keys(root: yaml.Node | None, path: Path) -> None:
    """Refuse a key that is written twice, where YAML would silently keep the last."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and key.value in seen:
                    line = key.start_mark.line + 1
                    raise FileError(path, f"{key.value} is given twice; keep one", line)
                seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
                pending.append(value)
