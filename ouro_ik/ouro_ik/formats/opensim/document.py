"""An OpenSim XML file, and the values in its elements."""

from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import FileError
from ouro_common.files import decode
from ouro_common.wording import shown
from ouro_ik.formats import files

MAX_MIB = 64
MAX_NESTING = 64
MAX_NUMBER = 1e12


class Document:
    def __init__(self, data: bytes, path: str | Path) -> None:
        self.data, self.path = data, Path(path)
        self._lines: dict[Element, int] = {}
        self.root = self._parse(decode(data))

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
        return FileError(self.path, f"{subject}: {problem}", self._lines.get(element))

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
        names = [element.get("file", "") for element in self.root.iter()]
        names += [
            element.text or ""
            for element in self.root.iter()
            if element.tag.endswith("_file") and not element.tag.startswith("output_")
        ]
        return self.path, *filter(None, map(self._resolve, names))

    def members(self, owner: Element, tag: str) -> Iterator[tuple["Document", Element]]:
        """Return the objects of a set, which may be kept in a file of its own."""
        document, found = self, owner.find(tag)
        if found is not None and (path := self._resolve(found.get("file", ""))):
            document = Document.load(path, tag)
            found = document.only(tag)
        return ((document, each) for each in ([] if found is None else found.findall("objects/*")))

    def to_bytes(self) -> bytes:
        ElementTree.indent(self.root, "\t")
        body = ElementTree.tostring(self.root, "unicode")
        return f'<?xml version="1.0" encoding="UTF-8" ?>\n{body}\n'.encode()

    def _resolve(self, name: str) -> Path | None:
        if name.strip() in ("", "Unassigned"):
            return None
        return self.path.parent / PureWindowsPath(name.strip()).as_posix()

    def _parse(self, content: str) -> Element:
        """Parse with expat itself, since OpenSim has tags with `::`, which ElementTree refuses."""
        builder, parser, depth = ElementTree.TreeBuilder(), expat.ParserCreate(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            self._lines[builder.start(tag, attributes)] = parser.CurrentLineNumber
            if (depth := depth + 1) > MAX_NESTING:
                refuse(f"its elements nest over {MAX_NESTING} deep")

        def end(tag: str) -> None:
            nonlocal depth
            builder.end(tag)
            depth -= 1

        def refuse(problem: str) -> None:
            raise FileError(self.path, problem, parser.CurrentLineNumber)

        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = builder.data
        parser.EntityDeclHandler = lambda *_: refuse("XML entities are not read; write them out")
        try:
            parser.Parse(content.lstrip(), True)
        except expat.ExpatError as error:
            problem = f"this is not valid XML ({expat.ErrorString(error.code)}); save it again"
            raise FileError(self.path, problem, error.lineno, error.offset + 1) from None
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
