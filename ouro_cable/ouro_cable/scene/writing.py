"""Write a scene file again, with other cables and perhaps in another folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
import yamlcore

from ouro_cable.scene.scene import lower_keys
from ouro_common.files import write_file
from ouro_common.outputs import FileKind

SCENE_FILE = FileKind("scene", (".yaml", ".yml"), r"^cables\s*:")
_PATH_KEYS = ("bag", "urdf", "joints", "file", "mesh")


def write_scene(path: Path, document: Any, cables: Sequence[Any], folder: Path) -> None:
    """Write a scene whose files, named from `folder` in `document`, are named from `path`."""

    def moved(value: Any, key: str = "", parent: str = "") -> Any:
        if isinstance(value, Mapping):
            return {
                name: moved(each, str(name).strip().lower(), key) for name, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [moved(each) for each in value]
        is_path = isinstance(value, str) and (key in _PATH_KEYS or parent == "packages")
        if is_path and parent != "xacro_args" and not Path(value).expanduser().is_absolute():
            return os.path.relpath(folder.resolve() / value, path.parent.resolve())
        return value

    content = moved(lower_keys(document) | {"cables": cables})
    layout: dict[str, Any] = {"sort_keys": False, "default_flow_style": None, "allow_unicode": True}
    write_file(path, yaml.dump(content, Dumper=yamlcore.CoreDumper, **layout))
