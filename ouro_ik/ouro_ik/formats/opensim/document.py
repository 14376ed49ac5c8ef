"""An OpenSim XML file, and the values in its elements."""

import os
from copy import deepcopy
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError, meant_by
from ouro_common.files import decode
from ouro_common.wording import shown
from ouro_ik.formats import files
from ouro_ik.formats.opensim.vocabulary import meant_child

MAX_MIB = 64
MAX_NESTING = 64
MAX_NUMBER = 1e12
MAX_FILES = 64
MAX_DEFAULTED_MIB = 16
# No marker moves with these, so a model can be solved though the file that holds one is missing.
FORCE_SETS = ("ForceSet", "ControllerSet", "ProbeSet", "ContactGeometrySet", "WrapObjectSet")
# OpenSim does not build these from their defaults.
_TOOL_STEPS = ("GenericModelMaker", "ModelScaler", "MarkerPlacer")


class Document:
    """A file as OpenSim sees it: with the objects of other files in place, and defaults filled in.

    Attributes:
        data: The XML, which needs no other file.
    """

    def __init__(self, data: bytes, path: str | Path) -> None:
        self.path = Path(path)
        self._places: dict[Element, tuple[Path, int]] = {}
        self._included: list[Path] = []
        self._included_bytes = 0
        self.root = self._parse(decode(data), self.path)
        self._complete(self.root, 0)
        self._fill_in_defaults()
        self.data = self.to_bytes() if self._included else data

    @classmethod
    def load(cls, path: str | Path, kind: str) -> "Document":
        return cls(files.read_bytes(Path(path), kind, MAX_MIB), path)

    def only(self, tag: str) -> Element:
        """Return the object that the file is there for."""
        found = self.root if self.root.tag == tag else self.root.find(tag)
        if found is None:
            held = next(iter(self.root), self.root) if "OpenSim" in self.root.tag else self.root
            problem = f"it holds <{shown(held.tag)}>, not OpenSim's <{tag}>; check the path"
            raise FileError(self.path, problem)
        return found

    def error(self, element: Element, problem: str) -> FileError:
        subject = f"{element.tag} '{shown(name_of(element))}'" if name_of(element) else element.tag
        path, line = self._places.get(element, (self.path, None))
        return FileError(path, f"{subject}: {problem}", line)

    def numbers(
        self, element: Element, tag: str, count: int | None = None, default: str = ""
    ) -> Array:
        """Return the numbers in a child. Only a range may be endless."""
        written = text(element, tag) or default
        try:
            values = np.array(written.strip("()").split(), dtype=float)
        except ValueError:
            values = np.full(1, np.nan)
        largest = np.inf if tag.endswith("range") else MAX_NUMBER
        if len(values) != (count or max(len(values), 1)) or not (np.abs(values) <= largest).all():
            wanted = "a number" if count == 1 else f"{count or 'some'} numbers"
            raise self.error(element, f"<{tag}> must be {wanted}, not '{shown(written)}'")
        return values

    def number(self, element: Element, tag: str, default: str = "") -> float:
        return float(self.numbers(element, tag, 1, default)[0])

    def flag(self, element: Element, tag: str, default: bool) -> bool:
        written = text(element, tag).lower()
        if written not in ("", "true", "false", "1", "0"):
            raise self.error(element, f"<{tag}> must be true or false, not '{shown(written)}'")
        return written in ("true", "1") if written else default

    def file(self, element: Element, tag: str) -> Path | None:
        """Return a file that a child names, from this file's folder."""
        return self._resolve(text(element, tag))

    def files_read(self) -> tuple[Path, ...]:
        """Return this file and each that it names for reading, whether or not that is used."""
        names = [
            element.text or ""
            for element in self.root.iter()
            if element.tag.endswith("_file") and not element.tag.startswith("output_")
        ]
        return self.path, *self._included, *filter(None, map(self._resolve, names))

    def to_bytes(self) -> bytes:
        ElementTree.indent(self.root, "\t")
        body = ElementTree.tostring(self.root, "unicode")
        return f'<?xml version="1.0" encoding="UTF-8" ?>\n{body}\n'.encode()

    def _resolve(self, name: str) -> Path | None:
        if name.strip() in ("", "Unassigned"):
            return None
        return self.path.parent / PureWindowsPath(name.strip()).as_posix()

    def _complete(self, element: Element, depth: int) -> None:
        """Take in the objects that are kept in files of their own, and refuse misspelt names."""
        if depth > MAX_NESTING:
            raise self.error(element, f"its elements nest over {MAX_NESTING} deep")
        for attribute in element.attrib:
            if attribute != "name" and (meant := meant_by(attribute, ("name", "file"))):
                raise self.error(element, f"it has {shown(attribute)}=; did you mean {meant}=?")
        while path := self._resolve(element.get("file", "")):
            if element.tag in FORCE_SETS and not os.path.isfile(path):  # noqa: PTH113
                break
            self._include(element, path)
        for inner in element:
            if meant := meant_child(element.tag, inner.tag):
                raise self.error(inner, f"OpenSim has no such element; did you mean <{meant}>?")
            # Only OpenSim 1 has that set, and its models are refused by their version.
            if (len(inner) or inner.attrib) and inner.tag != "TransformAxisSet":
                self._complete(inner, depth + 1)

    def _include(self, element: Element, path: Path) -> None:
        data = files.read_bytes(path, element.tag, MAX_MIB)
        self._included.append(path)
        self._included_bytes += len(data)
        if len(self._included) > MAX_FILES or self._included_bytes > MAX_MIB << 20:
            problem = f"a file can take in {MAX_FILES} others and {MAX_MIB} MiB at most"
            raise self.error(element, f"{problem}. Check that none takes itself in.")
        root = self._parse(decode(data), path)
        found = root if root.tag == element.tag else root.find(element.tag)
        if found is None:
            raise FileError(path, f"it does not hold OpenSim's <{element.tag}>; check the path")
        del element.attrib["file"]
        element.attrib.update(found.attrib)
        element[:] = found

    def _fill_in_defaults(self) -> None:
        """Give each object what it leaves out and the default object of its type has."""
        defaults: dict[str, list[tuple[Element, int]]] = {}
        for owner in self.root.findall(".//defaults/.."):
            for block in owner.findall("defaults"):
                owner.remove(block)
                for each in (each for each in block if each.tag not in _TOOL_STEPS):
                    defaults[each.tag] = [(p, len(ElementTree.tostring(p))) for p in each]
        room = MAX_DEFAULTED_MIB << 20
        for element in [each for each in self.root.iter() if each.tag in defaults]:
            # Version 4 gives some properties as the name of an object.
            given = {word for each in element for word in (each.tag, name_of(each))} - {""}
            for part, size in defaults[element.tag]:
                if (room := room - size) < 0:
                    raise self.error(element, f"<defaults> can add {MAX_DEFAULTED_MIB} MiB at most")
                if not given & {part.tag, name_of(part)}:
                    element.append(deepcopy(part))

    def _parse(self, content: str, path: Path) -> Element:
        """Parse with expat itself, since OpenSim has tags with `::`, which ElementTree refuses."""
        builder, parser, depth = ElementTree.TreeBuilder(), expat.ParserCreate(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            self._places[builder.start(tag, attributes)] = path, parser.CurrentLineNumber
            if (depth := depth + 1) > MAX_NESTING:
                refuse(f"its elements nest over {MAX_NESTING} deep")

        def end(tag: str) -> None:
            nonlocal depth
            builder.end(tag)
            depth -= 1

        def refuse(problem: str) -> None:
            raise FileError(path, problem, parser.CurrentLineNumber)

        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = builder.data
        parser.EntityDeclHandler = lambda *_: refuse("XML entities are not read; write them out")
        try:
            parser.Parse(content.lstrip(), True)
        except expat.ExpatError as error:
            problem = f"this is not valid XML ({expat.ErrorString(error.code)}); save it again"
            raise FileError(path, problem, error.lineno, error.offset + 1) from None
        return builder.close()


def text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def name_of(element: Element) -> str:
    return element.get("name", "").strip()


def child(element: Element, tag: str) -> Element:
    """Return the child with this tag, and add it if there is none."""
    found = element.find(tag)
    return ElementTree.SubElement(element, tag) if found is None else found


def put(element: Element, tag: str, value: str | float | Array) -> None:
    written = value if isinstance(value, str) else " ".join(map(repr, np.ravel(value).tolist()))
    child(element, tag).text = written
