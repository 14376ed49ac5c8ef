"""Filling a template, to make a page that stands alone and can be passed on."""

import base64
import re
from collections.abc import Collection, Iterable
from pathlib import PureWindowsPath

import jinja2
from markupsafe import Markup, escape

_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|/)"
_PATH = re.compile(rf"(?<![\w/:.]){_ROOT}(?:[^\s/\\]+[/\\])+([^\s/\\]*\w)[/\\]?")


def render(
    template: str, paths: Collection[object], topics: Collection[str] = (), **values: object
) -> str:
    """Fill a template, with every text escaped and cut as `without_folders` does.

    The filter `prose` sets what stands between backticks as code, and `svg` embeds an SVG's text.
    """

    def shown(value: object) -> object:
        return without_folders(value, paths, topics) if type(value) is str else value

    def prose(text: str) -> Markup:
        return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(shown(text)))))

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        finalize=shown,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"prose": prose, "svg": _data_uri}
    return templates.get_template(template).render(values)


def _data_uri(svg: str) -> Markup:
    return Markup(f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}")


def without_folders(text: str, paths: Iterable[object], topics: Collection[str] = ()) -> str:
    """Cut each absolute path in a text down to its last name.

    Args:
        text: Any text.
        paths: Values that may be paths. Only these are found whole if a folder's name has spaces.
        topics: Names that look like paths, and are kept.
    """
    for path in sorted(map(str, paths), key=len, reverse=True):
        if re.match(_ROOT, path) and path not in topics:
            folder = path.rstrip("/\\").removesuffix(PureWindowsPath(path).name)
            if len(folder) > 1:
                text = re.sub(rf"(?<![\w/:.]){re.escape(folder)}", "", text)
    return _PATH.sub(lambda found: found[0] if found[0] in topics else found[1], text)
