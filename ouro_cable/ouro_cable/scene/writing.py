"""Change a scene file's spans and clamps, and write it again with its comments and its layout."""

import copy
import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from ouro_cable.scene.cable import read_cable
from ouro_cable.scene.scene import Scene, lower_keys, surroundings_of
from ouro_common.arrays import Array
from ouro_common.documents import MAX_YAML_BYTES, read_yaml
from ouro_common.files import read_text, write_file
from ouro_common.outputs import FileKind

SCENE_FILE = FileKind("scene", (".yaml", ".yml"), r"^cables\s*:")
DIGITS = 4  # Lengths and places are written to a tenth of a millimetre.
_PATH_KEYS = ("bag", "urdf", "joints", "file", "mesh")

_Route = tuple[str | int, ...]  # These keys and indices lead to a value in a document.


class FittedClamp(NamedTuple):
    """This is one clamp of a scene. Its vectors are in its frame, which is None for the world."""

    cable: str
    cable_index: int
    clamp_index: int
    name: str
    frame: str | None
    at: Array
    direction: Array
    span_m: float | None  # No span ends at the first clamp.


@dataclass(frozen=True, eq=False)
class Draft:
    """A draft is a scene file with changes that are not yet saved. A change gives a new draft."""

    path: Path
    scene: Scene
    _text: str
    _written: list[dict[str, Any]]  # These are the cables as the text has them.

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        path = Path(path)
        scene = Scene.from_document(read_yaml(path), path)
        return cls(path, scene, read_text(path, "YAML file", MAX_YAML_BYTES), scene.cables)

    @property
    def clamps(self) -> list[FittedClamp]:
        found = []
        for number, settings in enumerate(self.scene.cables):
            cable = read_cable(settings, f"cables[{number}]", surroundings_of(self.scene))
            for index, (clamp, placed) in enumerate(zip(cable.clamps, cable.placed, strict=True)):
                holder, span_m = placed.holder, placed.span_m or None
                names = cable.name, number, index, holder.name, holder.frame
                found.append(FittedClamp(*names, clamp.at, clamp.direction, span_m))
        return found

    def with_span(self, cable_index: int, index: int, span_m: float) -> Self:
        """Change the length of the span that ends at a clamp."""
        settings = with_clamps(self.scene.cables[cable_index], {index: span_m}, {})
        return self.with_cables({cable_index: settings})

    def with_place(self, cable_index: int, index: int, at: ArrayLike) -> Self:
        """Move a clamp within its frame. The spans beside it keep their lengths."""
        spans = {
            each.clamp_index: each.span_m
            for each in self.clamps
            if each.cable_index == cable_index and each.span_m and 0 <= each.clamp_index - index < 2
        }
        settings = with_clamps(self.scene.cables[cable_index], spans, {index: at})
        return self.with_cables({cable_index: settings})

    def with_cables(self, changed: Mapping[int, dict[str, Any]]) -> Self:
        """Give some cables, by their index, settings whose clamps have been changed."""
        cables = [changed.get(index, each) for index, each in enumerate(self.scene.cables)]
        return replace(self, scene=self.scene.with_cables(cables))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the scene. The files that it names are named anew from the folder of `path`."""
        # This parser is stricter about spaces than the one that read the scene.
        yaml, text = YAML(), self._text.replace("\xa0", " ").replace("\t", " ")
        yaml.preserve_quotes, yaml.width = True, MAX_YAML_BYTES
        document = yaml.load(text)
        cables = document[_spelling(document, "cables")]
        if not cables.fa.flow_style():  # Every list is indented as this one is.
            dash = len(line := text.split("\n")[cables.lc.line]) - len(line.lstrip(" "))
            yaml.indent(sequence=dash + 2, offset=dash)
        old, new = self.path.parent.resolve(), Path(path).parent.resolve()
        changes = list(self._changes())
        if old != new:
            for route, name in _file_names(document, ()):
                if not Path(name).expanduser().is_absolute():
                    changes.append((route, os.path.relpath(old / name, new)))
        for route, value in changes:
            _put(document, route, value)
        yaml.dump(document, out := io.StringIO())
        write_file(Path(path), out.getvalue())

    def _changes(self) -> Iterator[tuple[_Route, Any]]:
        for number, both in enumerate(zip(self._written, self.scene.cables, strict=True)):
            pairs = zip(*(lower_keys(cable).get("clamps", ()) for cable in both), strict=True)
            for index, (old, new) in enumerate(map(lower_keys, pair) for pair in pairs):
                for key in ("at", "span_m"):
                    if new.get(key) != old.get(key):
                        yield ("cables", number, "clamps", index, key), new[key]


def with_clamps(
    cable: Mapping[str, Any], spans_m: Mapping[int, float], places: Mapping[int, ArrayLike]
) -> dict[str, Any]:
    """Return a cable's settings with other spans and places, each by the index of its clamp."""
    clamps = [lower_keys(clamp) for clamp in lower_keys(cable)["clamps"]]
    for index, span_m in spans_m.items():
        clamps[index].pop("slack_m", None)
        clamps[index]["span_m"] = round(float(span_m), DIGITS)
    for index, at in places.items():
        clamps[index]["at"] = (np.round(np.asarray(at, float), DIGITS) + 0.0).tolist()
    return lower_keys(cable) | {"clamps": clamps}


def _parts(node: Any) -> list[tuple[Any, Any]]:
    if isinstance(node, Mapping):
        return list(node.items())
    return list(enumerate(node)) if isinstance(node, list) else []


def _spelling(node: Any, step: str | int) -> Any:
    return next((key for key, _ in _parts(node) if str(key).strip().lower() == str(step)), step)


def _file_names(node: Any, route: _Route) -> Iterator[tuple[_Route, str]]:
    for key, value in _parts(node):
        step, parent = key if isinstance(key, int) else str(key).strip().lower(), route[-1:]
        if not isinstance(value, str):
            yield from _file_names(value, (*route, step))
        elif parent == ("packages",) or (step in _PATH_KEYS and parent != ("xacro_args",)):
            yield (*route, step), value


def _uses(node: Any, part: Any) -> int:
    """Count the places where a part stands in a document, by aliases and merges too."""
    merged = [other for other in getattr(node, "merge", ()) if other is part]
    return (node is part) + len(merged) + sum(_uses(each, part) for _, each in _parts(node))


def _put(document: Any, route: _Route, value: Any) -> None:
    """Set one value. A part that stands in other places too is copied, so they keep theirs."""
    node = document
    for step in route[:-1]:
        key = _spelling(node, step)
        if _uses(document, part := node[key]) > 1:
            node[key] = CommentedSeq(part) if isinstance(part, list) else CommentedMap(part.items())
            node[key]._yaml_format = copy.copy(part.fa)
            node[key]._yaml_comment = copy.deepcopy(part.ca)
        node = node[key]
    if isinstance(value, list):
        value = CommentedSeq(value)
        value.fa.set_flow_style()
    key, slack = _spelling(node, route[-1]), _spelling(node, "slack_m")
    if route[-1] == "span_m" and slack in dict(node.non_merged_items()) and key not in node:
        comment = node.ca.items.pop(slack, None)
        node.insert(list(node).index(slack), key, value)
        node.ca.items.update({key: comment} if comment else {})
        del node[slack]
    node[key] = value
    if route[-1] == "span_m" and slack in node:
        node[slack] = None  # This hides a slack that is merged in from elsewhere.
