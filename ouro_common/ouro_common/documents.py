"""JSON and YAML that a person wrote. No file can run code, or take long to refuse."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
import yamlcore

from ouro_common.errors import FileError
from ouro_common.files import read_text
from ouro_common.wording import quoted, shown

MAX_YAML_BYTES = 2_000_000
MAX_NESTING = 20
MAX_VALUES = 1_000_000  # Every alias counts as written out.
# Text that is copied from a web page has no-break spaces in its indents and after its colons.
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)


def read_json(path: Path, kind: str) -> dict[str, Any]:
    """Read a JSON object of at most 1 MiB, with its keys in lower case."""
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
    """Read one YAML 1.2 document, in which 045 is 45 and no key may stand twice."""
    text = read_text(path, "YAML file", MAX_YAML_BYTES)
    text = _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_size(text, path)
        return yaml.load(text, _Loader)
    except FileError:
        raise
    except yaml.MarkedYAMLError as error:
        line, column = (mark.line, mark.column) if (mark := error.problem_mark) else (0, 0)
        written = "".join(text.split("\n")[line : line + 1])
        if error.problem == "found duplicate key":
            reason = f"{shown(written[column:].partition(':')[0])} is given twice; keep one"
        else:
            advice = "; indent with spaces, not tabs" if "\t" in written else ""
            reason = f"is not valid YAML: {error.problem}{advice}"
        raise FileError(path, reason, line + 1) from None
    except (yaml.YAMLError, LookupError, ValueError) as error:
        raise FileError(path, f"is not valid YAML: {str(error).splitlines()[0]}") from None


def check_version(found: object, newest: int, path: Path, kind: str) -> None:
    if found is None:
        advice = 'Check the path, or add "version": 1.'
        raise FileError(path, f"is not a {kind}: it has no format version. {advice}")
    if not isinstance(found, int | float) or isinstance(found, bool) or found < 1 or found % 1:
        advice = f"Give a whole number such as {newest}, with no quotes."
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


class _Loader(yamlcore.CCoreLoader):
    """YAML 1.2 has no merge key, but people write `<<` to share settings between cables."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep=True)
        merged = mapping.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if not isinstance(other, dict):
                raise ValueError(f"<< on line {node.start_mark.line + 1} needs a mapping to merge")
            mapping = other | mapping
        return mapping


def _check_size(text: str, path: Path) -> None:
    """Count the values and the nesting from the event stream, before anything is built."""
    values, anchored = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        elif isinstance(event, yaml.AliasEvent):
            contains_itself = any(anchor == event.anchor for anchor, _ in opened)
            values += MAX_VALUES if contains_itself else anchored.get(event.anchor, 0)
        values += 1
        if len(opened) > MAX_NESTING or values > MAX_VALUES:
            reason = f"nests over {MAX_NESTING} deep, or expands to over {MAX_VALUES:,} values"
            raise FileError(path, reason)
