"""Count what an MJCF file expands to. MuJoCo expands it as it reads, with no limit of its own."""

import os
import re
from collections.abc import Iterator
from html import unescape
from math import prod
from pathlib import Path

from ouro_common.errors import FileError
from ouro_common.files import decode, read_bytes

MAX_BYTES = 64 << 20
MAX_FILES = 200
MAX_COPIES = 20_000
MAX_CELLS = 1 << 24
# MuJoCo takes XML that expat refuses, such as `--` in a comment.
_TAG = re.compile(r"""<!--.*?(?:-->|\Z)|<(/?)(\w*+)((?:"[^"]*+"|'[^']*+'|[^<>"'])*+)""", re.S)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*+=\s*+(["'])(.*?)\2""", re.S)


class MjcfCensus:
    """A count that refuses a model which takes itself in, or which copies too many elements."""

    def __init__(self) -> None:
        self._files = self._written = self._total = self._cells = 0

    def count(self, path: Path, above: tuple[Path, ...] = ()) -> None:
        sizes: dict[str, int] = {}  # The key is a tag and a name, such as "body arm".
        attached = []
        # Each open element has its key, its number of copies, and the total before it.
        stack = [("", 1, 0)]
        for tag, given, within in self._tags(path, path.parent, above):
            if not tag:
                key, copies, before = stack.pop() if len(stack) > 1 else stack[0]
                sizes[key] = max(sizes.get(key, 0), (self._total - before) // copies)
                continue
            copies, self._written = stack[-1][1], self._written + 1
            if tag in ("replicate", "composite", "flexcomp"):
                counts = re.findall(r"\d{1,18}", given.get("count", ""))[:3]
                copies *= prod(max(int(count), 1) for count in counts)
            stack.append((f"{tag} {given.get('name', '')}", copies, self._total))
            self._add(path, copies)
            if tag == "hfield":  # Unlike a texture's, its cells are allocated as it is read.
                sides = re.findall(r"\d{1,18}", f"{given.get('nrow')} {given.get('ncol')}")
                self._cells += prod(map(int, sides[:2]))
                if self._cells > MAX_CELLS:
                    problem = f"its height fields can have {MAX_CELLS:,} cells at most"
                    raise FileError(path, f"{problem}. Lower their nrow and ncol.")
            elif tag == "model":
                for file in _files(given, path.parent, within[-1].parent):
                    self.count(file, within)
            elif tag == "attach" and "model" in given:
                attached.append((given["model"], copies))
            elif tag == "attach":
                self._add(path, copies * sizes.get(f"body {given.get('body')}", self._total))
        for model, copies in attached:  # A model may be declared after it is attached.
            self._add(path, copies * sizes.get(f"model {model}", sizes.get("model ", 0)))

    def _add(self, path: Path, elements: int) -> None:
        self._total += elements
        if self._total - self._written > MAX_COPIES:
            problem = f"<replicate>, <attach> and the like can make {MAX_COPIES:,} elements at most"
            raise FileError(path, f"{problem}. Lower their counts.")

    def _tags(
        self, path: Path, folder: Path, above: tuple[Path, ...]
    ) -> Iterator[tuple[str, dict[str, str], tuple[Path, ...]]]:
        """Yield each tag, or "" for an end, with its attributes and the files that lead to it."""
        if any(map(path.samefile, above)):
            raise FileError(path, "it takes itself in, by <model> or <include>; break the loop")
        self._files, within = self._files + 1, (*above, path)
        if self._files > MAX_FILES:
            raise FileError(within[0], f"an MJCF can take in {MAX_FILES} files at most")
        for found in _TAG.finditer(decode(read_bytes(path, "MJCF file", MAX_BYTES))):
            is_end, tag, rest = found.groups()
            if tag and not is_end:
                given = {name: unescape(value) for name, _, value in _ATTRIBUTE.findall(rest)}
                yield tag, given, within
                for file in _files(given, folder, path.parent) if tag == "include" else ():
                    yield from self._tags(file, folder, within)
            if tag and (is_end or rest.endswith("/")):
                yield "", {}, within


def _files(given: dict[str, str], *folders: Path) -> list[Path]:
    """Return the file that an element names, from each folder where MuJoCo may look for it."""
    places = {folder / given.get("file", "").replace("\\", "/") for folder in folders}
    return sorted(filter(os.path.isfile, places))
