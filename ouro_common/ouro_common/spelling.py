"""Tell a misspelt name from one that is merely unknown."""

import difflib
import re
from collections.abc import Collection

MIN_LIKENESS = 0.8


def meant_by(name: str, valid: Collection[str]) -> str | None:
    """Return the valid name of which `name` is plainly a misspelling, if there is one.

    A name that differs in its side or its number, as `L.Heel` from `R.Heel`, is another name.
    """
    if name in valid:
        return None
    written, names = _plain(name), {_plain(each): each for each in valid}
    swapped = [each for each in names if len(each) == len(written) and _is_swap(each, written)]
    for near in difflib.get_close_matches(written, names, 3, MIN_LIKENESS) + swapped:
        if near == written or not _are_siblings(near, written):
            return names[near]
    return None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:100]).casefold()


def _is_swap(a: str, b: str) -> bool:
    return any(a[:i] + a[i + 1] + a[i] + a[i + 2 :] == b for i in range(len(a) - 1))


def _are_siblings(a: str, b: str) -> bool:
    sideless = {re.sub("left|right|l|r", "|", name) for name in (a, b)}
    return len(sideless) == 1 or re.findall(r"\d+", a) != re.findall(r"\d+", b)
