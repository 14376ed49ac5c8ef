"""How the text after `name:=` becomes a launch's checked settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError, unknown
from ouro_core.option_kinds import File
from ouro_core.options import Option

Settings = dict[str, Any]


def each_once(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Gather the arguments, and refuse one that has two values."""
    given: dict[str, str] = {}
    for name, text in pairs:
        if given.setdefault(name, text) != text:
            raise OuroError(f"{name}:= is given twice, as {given[name]} and {text}. Give it once.")
    return given


def parse(option: Option, text: str) -> Any:
    """Return an argument's value. A file must exist, and gets its absolute path."""
    if isinstance(option.kind, File):
        shipped = text.startswith("examples/") and user_or_example_path(text)
        return option.kind.locate(str(shipped or text))
    return None if option.default is None and not text else option.kind.parse(text)


def resolve(options: Mapping[str, Option], given: Mapping[str, str]) -> Settings:
    """Return the value of every option: the given one, or else its default."""
    for name in given.keys() - options.keys():
        raise unknown("launch argument", name, options)
    settings = {}
    for name, option in options.items():
        text = given.get(name, option.default_text)
        try:
            settings[name] = parse(option, text)
        except OuroError as error:
            raise OuroError(f"{name}:={text} will not do: {error}") from error
    return settings
