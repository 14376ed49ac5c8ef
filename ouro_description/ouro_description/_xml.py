"""Small helpers for writing XML."""

from collections.abc import Iterable
from xml.etree import ElementTree as Xml

Value = str | float | Iterable[float]


def add(parent: Xml.Element, tag: str, **attributes: Value) -> Xml.Element:
    return Xml.SubElement(parent, tag, {key: _text(value) for key, value in attributes.items()})


def document(root: Xml.Element) -> str:
    Xml.indent(root)
    return Xml.tostring(root, encoding="unicode") + "\n"


def _text(value: Value) -> str:
    if isinstance(value, str):
        return value
    numbers = value if isinstance(value, Iterable) else [value]
    return " ".join(f"{number:.12g}" for number in numbers)
