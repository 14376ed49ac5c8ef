"""Reading a YAML file that a person wrote: any common encoding, and no way to run code or hang."""

import codecs
from pathlib import Path
from typing import Any

import yaml

from ouro_cable.errors import SceneError

MOST_BYTES = 2_000_000
MOST_NESTING = 20
MOST_VALUES = 1_000_000  # With every alias written out.

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        raw = file.read(MOST_BYTES + 1)
    if len(raw) > MOST_BYTES:
        raise SceneError(str(path), f"is over {MOST_BYTES // 10**6} MB, the limit for a YAML file")
    text = decode(raw)
    try:
        _check_size(text, path)
        _check_keys(yaml.compose(text, _Loader), path)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        tabs = "\t" in "".join(text.splitlines()[line : line + 1])
        advice = "; indent with spaces, not tabs" if tabs else ""
        reason = f"is not valid YAML: {error.problem}{advice}"
        raise SceneError(f"{path}, line {line + 1}", reason) from None
    except (yaml.YAMLError, ValueError) as error:
        raise SceneError(str(path), f"is not valid YAML: {str(error).splitlines()[0]}") from None


def decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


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
            values += MOST_VALUES if contains_itself else anchored.get(event.anchor, 0)
        values += 1
        if len(opened) > MOST_NESTING or values > MOST_VALUES:
            reason = f"nests over {MOST_NESTING} deep, or expands to over {MOST_VALUES:,} values"
            raise SceneError(str(path), reason)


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
                    where = f"{path}, line {key.start_mark.line + 1}"
                    raise SceneError(where, f"{key.value} is given twice; keep one")
                seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
                pending.append(value)
