"""A training run's folder: its settings, checkpoint, snapshots, policy and TensorBoard events."""

import json
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ouro_core.errors import OuroError
from ouro_core.files import check_version, read_json_object, write_atomically

FORMAT_VERSION = 1
RUNS = Path("runs")


@dataclass(frozen=True)
class RunSettings:
    """What the user asked for. None leaves a choice to the recipe."""

    task: str
    recipe: str = "quick"
    seed: int = 0
    steps: int | None = None
    envs: int | None = None
    world: str | None = None
    robot: dict[str, Any] | None = None  # a profile's measurements
    init: str | None = None
    custom: str | None = None
    command: str = ""


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: RunSettings

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def policy(self) -> Path:
        return self.folder / "policy.npz"

    def snapshot(self, steps: int) -> Path:
        return self.folder / "snapshots" / f"{steps:09d}.npz"

    def save_settings(self) -> None:
        content = {"version": FORMAT_VERSION, **asdict(self.settings)}
        write_atomically(self.folder / "run.json", json.dumps(content, indent=2) + "\n")

    @classmethod
    def new(cls, settings: RunSettings, folder: Path | None = None) -> "Run":
        if folder is None:
            folders = (RUNS / f"{settings.task}-{number}" for number in count(1))
            folder = next(each for each in folders if not each.exists())
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise OuroError(
                f"{folder} already exists. Choose another --out, or continue it with --resume."
            )
        return cls(folder, settings)

    @classmethod
    def open(cls, folder: Path) -> "Run":
        path = folder / "run.json"
        if not path.is_file():
            raise OuroError(f"{folder} holds no training run. Name a folder that has a run.json.")
        content = read_json_object(path, "run file")
        check_version(content.pop("version", None), FORMAT_VERSION, path, "run file")
        try:
            return cls(folder, RunSettings(**content))
        except TypeError as error:
            raise OuroError(f"{path} is damaged ({error}). Start a run with --init.") from error

    @classmethod
    def newest(cls, task: str) -> "Run":
        paths = sorted(RUNS.glob("*/run.json"), key=lambda path: path.parent.stat().st_mtime)
        for path in reversed(paths):
            if (run := cls.open(path.parent)).settings.task == task:
                return run
        raise OuroError(f"{RUNS}/ holds no {task} run to resume. Name its folder: --resume FOLDER")
