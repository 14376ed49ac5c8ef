"""How the text after `name:=` becomes a checked value."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouro_common.errors import OuroError, unknown

Parse = Callable[[str], Any]
Settings = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    name: str
    default: str
    parse: Parse
    help: str


def resolve(arguments: Iterable[Argument], given: Mapping[str, str]) -> Settings:
    known = {argument.name: argument for argument in arguments}
    for name in given.keys() - known.keys():
        raise unknown("launch argument", name, known)
    settings = {}
    for name, argument in known.items():
        text = given.get(name, argument.default)
        try:
            settings[name] = argument.parse(text)
        except OuroError as error:
            raise OuroError(f"{name}:={text} will not do: {error}") from error
    return settings


def one_of(*choices: str) -> Parse:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise OuroError(f"choose from {', '.join(choices)}.")
        return text.lower()

    return parse


def flag(text: str) -> bool:
    word = text.lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise OuroError("give true or false.")
    return word in ("true", "yes", "on", "1")


def number(kind: type[int] | type[float], low: float, high: float = math.inf) -> Parse:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) <= high and math.isfinite(value):
                return value
        except (ValueError, OverflowError):
            pass
        noun = "a whole number" if kind is int else "a number"
        raise OuroError(f"give {noun} from {low} {'up' if high == math.inf else f'to {high}'}.")

    return parse


def optional_file(text: str) -> str:
    """Made absolute, since a node need not share our working folder."""
    path = Path(text).expanduser()
    if text and not path.exists():
        raise OuroError("there is no such file. Check the path.")
    return str(path.resolve()) if text else ""


def new_folder(text: str) -> str:
    """One that is empty will do too."""
    if not text:
        return ""
    path = Path(text).expanduser().absolute()
    if path.is_symlink() or (path.exists() and (not path.is_dir() or any(path.iterdir()))):
        raise OuroError("that exists already, and will not be overwritten. Give a new folder.")
    parent = next(each for each in path.parents if each.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK | os.X_OK)):
        raise OuroError(f"no folder can be made in {parent}. Give another place.")
    return str(path)


def name_or_file(*names: str) -> Parse:
    def parse(text: str) -> str:
        if text and text not in names and not Path(text).expanduser().exists():
            raise OuroError(f"give one of {', '.join(names)}, or the path of a file that exists.")
        return text if text in names else optional_file(text)

    return parse


def namespace(text: str) -> str:
    name = text.strip("/")
    word = r"[A-Za-z_][A-Za-z0-9_]*"
    if name and (len(name) > 100 or not re.fullmatch(f"{word}(/{word})*", name)):
        raise OuroError("use up to 100 letters, digits and underscores, and no digit first.")
    return name
