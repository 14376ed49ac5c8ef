"""A sweep file: each key is a setting, and each list of values is an axis of the grid."""

import hashlib
import json
import math
from collections.abc import Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from ouro_bringup.sweeping.cell import Cell
from ouro_common.documents import check_version, read_yaml
from ouro_common.errors import FileError, SettingError, in_file, unknown
from ouro_common.schema import Name, number, parse
from ouro_common.wording import command_line
from ouro_policy.custom import is_task_file
from ouro_policy.learning.runs import RunSettings
from ouro_policy.policy import load_policy
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.evaluate import maker_of
from ouro_policy.tasks import TASKS
from ouro_policy.tasks.task import recipe_of
from ouro_sim.robots import Conditions

FORMAT_VERSION = 1
MAX_CELLS = 10_000
_BUILDS = 60
_OWN_KEYS = ("command", "custom", "realistic")  # A run fills in these for itself.
_TRAINING_KEYS = [key for key in RunSettings.model_fields if key not in _OWN_KEYS]
_KEYS = [*_TRAINING_KEYS, "policy", "builds"]
_SCORING_KEYS = ("world", "robot", "policy", "builds")
_FILE_KEYS = ("world", "robot", "init", "policy")
_Builds = Annotated[int, number(2, 10_000, whole=True)]


def read_grid(path: Path, folder: Path, custom: Path | None) -> list[Cell]:
    """Read and check every cell, before any is run. Their runs are to be kept in `folder`."""
    with in_file(path):
        axes = _axes(path)
        if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
            reason = f"has {count:,} cells, and the limit is {MAX_CELLS:,}. Split the file."
            raise FileError(path, reason)
        maker = _CellMaker(path, folder.resolve(), custom)
        cells = [maker.cell(dict(zip(axes, each, strict=True))) for each in product(*axes.values())]
    return list({cell.score_file: cell for cell in cells}.values())


def _axes(path: Path) -> dict[str, list[Any]]:
    content = read_yaml(path)
    if not isinstance(content, dict) or not content:
        raise FileError(path, "is no sweep file. Give lines such as `task: roll`, `seed: [0, 1]`.")
    axes: dict[str, list[Any]] = {}
    for written, value in content.items():
        key = str(written).strip().lower().replace("-", "_")
        if key == "version":
            check_version(value, FORMAT_VERSION, path, "sweep file")
            continue
        if key == "custom":
            raise SettingError(key, "would run code. Give it as an option: --custom FILE")
        if key not in _KEYS:
            raise unknown("key", written, _KEYS)
        if key in axes or value == []:
            raise SettingError(key, "must be given once, with at least one value")
        is_axis = isinstance(value, list)
        if is_axis and key == "network":  # One network is a list too.
            is_axis = not all(isinstance(width, int) for width in value)
        axes[key] = value if is_axis else [value]
    if "task" not in axes:
        raise SettingError("task", "is required, as in `task: roll`")
    return axes


class _CellMaker:
    def __init__(self, path: Path, folder: Path, custom: Path | None) -> None:
        self._path, self._folder, self._custom = path, folder, custom and custom.resolve()
        self._repertoire = Repertoire(custom=custom)
        self._check, self._digest = cache(self._check_files), cache(_digest)

    def cell(self, written: Mapping[str, Any]) -> Cell:
        given = {key: value for key, value in written.items() if value is not None}
        given["task"] = self._task(parse(Name, given.get("task"), "task"))
        given["builds"] = parse(_Builds, given.get("builds", _BUILDS), "builds")
        files = {
            key: self._locate(parse(Name, given[key], key)) for key in _FILE_KEYS if key in given
        }
        trained = {key: given[key] for key in _TRAINING_KEYS if key in given and key not in files}
        if "policy" in given and (unused := given.keys() - {"task", *_SCORING_KEYS}):
            raise SettingError(min(unused), "is for training, and `policy` only scores. Drop one.")
        settings = RunSettings.parse(trained)
        recipe_of(self._repertoire.task(settings.task), settings.recipe)
        self._check(settings.task, *map(files.get, _FILE_KEYS))
        given |= {key: getattr(settings, key) for key in trained} | files
        if self._custom:
            given["custom"] = str(self._custom)
        if settings.task not in TASKS:
            given["task"] = given["custom"]

        # A cell is known by what it does, so that a grid can grow, and a changed file counts.
        identity = settings.model_dump(exclude_defaults=True)
        identity |= {key: self._digest(given[key]) for key in (*files, "custom") if key in given}
        digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        folder = self._folder / f"{settings.task}-{digest[:10]}"
        training = [] if "policy" in given else _options(given, (*_TRAINING_KEYS, "custom"))
        scoring = _options({"policy": folder / "run"} | given, ("task", *_SCORING_KEYS, "custom"))
        return Cell(dict(written), folder, training, scoring, given["builds"])

    def _task(self, name: str) -> str:
        """Return the task's name. Its file is run only if the command names it too."""
        if not is_task_file(name):
            return name
        file, custom = self._path.parent / name, self._repertoire.custom
        if not (custom and custom.task and self._custom == file.resolve()):
            advice = command_line("--custom", file)
            raise SettingError("task", f"{name} is code, so it runs only if you add {advice}")
        return custom.task.name

    def _locate(self, name: str) -> str:
        """Find a file from the sweep file's folder. A bare word may be a shipped name."""
        path = self._path.parent / Path(name).expanduser()
        return str(path.resolve()) if path.suffix or "/" in name or path.exists() else name

    def _check_files(
        self, task: str, world: str | None, robot: str | None, init: str | None, policy: str | None
    ) -> None:
        Conditions.load(world or "realistic", robot)
        self._repertoire.behavior = task
        if init:
            load_policy(init, self._repertoire.task(), self._repertoire.file_name)
        if policy:
            maker_of(self._repertoire, policy)


def _digest(name: str) -> str:
    path = Path(name)
    if not path.is_absolute():
        return name
    return hashlib.sha256((path / "policy.npz" if path.is_dir() else path).read_bytes()).hexdigest()


def _options(given: Mapping[str, Any], keys: tuple[str, ...]) -> list[str]:
    words = []
    for key, value in ((key, given[key]) for key in keys if key in given):
        if key == "task":
            words.append(value)
        elif key == "teacher":
            words += [] if value else ["--no-teacher"]
        elif key == "network":
            words += ["--network", *map(str, value)]
        else:
            words.append(f"--{key.replace('_', '-')}={value}")
    return words
