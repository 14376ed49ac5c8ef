"""Writes reference/api.md from the docstrings of every name in a package's `__all__`.

    python docs/make_api.py

It also lists what lacks a description. Docstrings are in Google's style: `Args:` for parameters,
a constructor's included, and `Attributes:` for a dataclass's fields.
"""

import dataclasses
import enum
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import docstring_parser

PAGE = Path(__file__).parent / "reference" / "api.md"
PACKAGES = sorted(path.parent.name for path in Path(__file__).parents[1].glob("ouro_*/setup.py"))
_PLAIN = str | float | int | tuple | None
INTRODUCTION = """# Python API

These are the names that each package exports. The page is made from their docstrings by
`python docs/make_api.py`; edit those, and not this."""


class ApiPage:
    """The page's `text`, and in `undocumented` each name or parameter without a description."""

    def __init__(self) -> None:
        self.undocumented: list[str] = []
        blocks = [INTRODUCTION]
        for package in map(import_module, PACKAGES):
            if names := getattr(package, "__all__", ()):
                blocks += [f"## {package.__name__}", inspect.getdoc(package) or ""]
            for name in sorted(names, key=str.lower):
                blocks += self._export(f"{package.__name__}.{name}", getattr(package, name))
        self.text = "\n\n".join(filter(None, blocks)) + "\n"

    def _export(self, path: str, thing: Any) -> Iterator[str]:
        name = path.rpartition(".")[2]
        yield f"### {name}"
        if inspect.isclass(thing):
            yield from self._class(path, thing)
        elif callable(thing):
            yield f"`{name}{_signature(thing)}`"
            yield from self._description(path, thing.__doc__, _parameters(thing))
        else:
            yield f"`{name} = {thing!r}`"

    def _class(self, path: str, kind: type) -> Iterator[str]:
        name, members, parameters = kind.__name__, _own_members(kind), []
        if issubclass(kind, enum.Enum):
            yield ", ".join(f"`{member.name}` = {member.value!r}" for member in kind)
        elif issubclass(kind, BaseException):
            yield f"A kind of `{kind.__base__.__name__}`."
        if "__init__" in members and not getattr(kind, "_is_protocol", False):
            yield f"`{name}{_signature(kind.__init__)}`"
            parameters = _parameters(kind.__init__)
        # A dataclass without a docstring is given its signature for one.
        generated = dataclasses.is_dataclass(kind) and (kind.__doc__ or "").startswith(f"{name}(")
        yield from self._description(path, None if generated else kind.__doc__, parameters)

        # A field whose default is a function is no method.
        fields = getattr(kind, "__dataclass_fields__", ())
        public = {key: each for key, each in members.items() if key[0] != "_" and key not in fields}
        yield _table(
            "Property",
            {
                key: self._required(f"{path}.{key}", member.__doc__)
                for key, member in public.items()
                if isinstance(member, property | cached_property)
            },
        )
        for key, member in public.items():
            if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
                method = getattr(kind, key)
                yield f"#### `{name}.{key}{_signature(method)}`"
                yield from self._description(f"{path}.{key}", method.__doc__, _parameters(method))

    def _description(self, path: str, text: str | None, parameters: list[str]) -> Iterator[str]:
        parsed = docstring_parser.parse(text or "", docstring_parser.DocstringStyle.GOOGLE)
        yield self._required(path, parsed.description)
        described = {each.arg_name.lstrip("*"): each.description for each in parsed.params}
        rows = {
            name: self._required(f"{path}({name})", described.pop(name.lstrip("*"), None))
            for name in parameters
        }
        yield _table("Parameter", rows)
        yield _table("Attribute", described)
        if parsed.returns:
            yield f"Returns: {_one_line(parsed.returns.description)}"
        for error in parsed.raises:
            yield f"Raises `{error.type_name}`: {_one_line(error.description)}"

    def _required(self, path: str, description: str | None) -> str:
        if not description:
            self.undocumented.append(path)
        return (description or "").strip()


def _own_members(kind: type) -> dict[str, Any]:
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("ouro_")]
    return {name: member for base in ours for name, member in vars(base).items()}


def _bare_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The public ones, without annotations, and with `...` for a default that is no plain value."""
    bare = []
    for each in inspect.signature(function).parameters.values():
        if each.default is not each.empty and not isinstance(each.default, _PLAIN):
            each = each.replace(default=_Omitted())
        if each.name != "self" and not each.name.startswith("_"):
            bare.append(each.replace(annotation=each.empty))
    return bare


class _Omitted:
    def __repr__(self) -> str:
        return "..."


def _signature(function: Callable[..., Any]) -> str:
    return str(inspect.Signature(_bare_parameters(function)))


def _parameters(function: Callable[..., Any]) -> list[str]:
    return [str(each).partition("=")[0] for each in _bare_parameters(function)]


def _table(heading: str, rows: dict[str, str]) -> str:
    cells = {name: _one_line(text).replace("|", r"\|") for name, text in rows.items()}
    lines = [f"| `{name}` | {text} |" for name, text in cells.items()]
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines]) if lines else ""


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


if __name__ == "__main__":
    page = ApiPage()
    PAGE.write_text(page.text, encoding="utf-8")
    for path in page.undocumented:
        print(f"{path} has no description")
