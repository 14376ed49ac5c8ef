"""A training run's folder: its settings, checkpoint, snapshots, policy and TensorBoard events."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from filelock import FileLock, Timeout
from pydantic import Field

from ouro_common.documents import check_version, read_json
from ouro_common.errors import FileError, OuroError
from ouro_common.files import check_writable, write_file
from ouro_common.schema import Schema, number, one_of
from ouro_core.profile import RobotProfile
from ouro_policy.policy import Policy
from ouro_sim.robots import Conditions
from ouro_sim.world import WORLDS, load_world

FORMAT_VERSION = 3
RUNS = Path("runs")
_SETTINGS = "run.json"
_LOCK = ".lock"
_Width = Annotated[int, number(16, 1024, whole=True)]
_Widths = Annotated[tuple[_Width, ...], Field(min_length=1, max_length=6)]
_Count = Annotated[int, number(1, whole=True)]


class RunSettings(Schema):
    """What the user asked for. None leaves a choice to the recipe."""

    task: str
    recipe: str = "quick"
    seed: Annotated[int, number(0, whole=True)] = 0
    steps: _Count | None = None
    envs: _Count | None = None
    world: str | None = None
    robot: dict[str, Any] | None = None  # These are a profile's measurements.
    init: str | None = None
    custom: str | None = None
    teacher: bool = True
    learning_rate: Annotated[float, number(1e-7, 0.1)] | None = None  # It falls through the run.
    network: _Widths | None = None  # These are of the hidden layers.
    exploration: Annotated[float, number(0.001, 2)] | None = None  # It narrows through the run.
    engine: Annotated[str, one_of("auto", "fast", "mujoco", what="engine")] = "auto"
    realistic: str = "realistic"  # That name meant this world when the run began.
    command: str = ""

    def world_digest(self) -> str | None:
        """Sum up the run's world file and the MJCF shapes that it names, if it has such a file."""
        if not self.world or self.world in WORLDS:
            return None
        solids = load_world(self.world).terrain.draw(0).solids
        shapes = [(each.shape, each.size, each.position, each.orientation) for each in solids]
        content = read_json(Path(self.world), "world file")
        return hashlib.sha256(json.dumps([content, shapes], sort_keys=True).encode()).hexdigest()

    def conditions(self, default_world: str) -> Conditions:
        """Return the run's robot in its world, or in `default_world` if it names none."""
        name = self.world or default_world
        world = load_world(self.realistic if name == "realistic" else name)
        return Conditions(world, RobotProfile(**self.robot or {}).ranges())


@dataclass(frozen=True)
class TrainingRun:
    folder: Path
    settings: RunSettings

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def policy(self) -> Path:
        return self.folder / "policy.npz"

    @property
    def initial(self) -> Path:
        """Locate the copy of the policy that fine-tuning began from."""
        return self.folder / "initial.npz"

    @property
    def fine_tuned(self) -> Path:
        """Locate what fine-tuning made, whether or not it was kept as the run's policy."""
        return self.folder / "fine_tuned.npz"

    @property
    def curves(self) -> Path:
        return self.folder / "curves.png"

    def snapshot(self, steps: int) -> Path:
        return self.folder / "snapshots" / f"{steps:09d}.npz"

    def require_own_policies(self) -> None:
        """Refuse to go on if that would replace a policy file that the run did not write."""
        initial = self.initial.read_bytes() if self.initial.is_file() else None
        for path in (self.policy, self.fine_tuned):
            if not path.exists() or path.read_bytes() == initial:
                continue
            with suppress(OuroError):
                if Policy.load(path).training.get("command") == self.settings.command:
                    continue
            raise FileError(
                path, "is not this run's own, and would be replaced. Move it, or add --force."
            )

    def save_settings(self) -> None:
        content = {"version": FORMAT_VERSION, **self.settings.model_dump()}
        write_file(self.folder / _SETTINGS, json.dumps(content, indent=2) + "\n")

    @classmethod
    def open(cls, folder: Path) -> "TrainingRun":
        path = folder / _SETTINGS
        if not path.is_file():
            raise OuroError(f"{folder} holds no training run. Name a folder that has a run.json.")
        content = read_json(path, "run file")
        check_version(version := content.pop("version", None), FORMAT_VERSION, path, "run file")
        settings = RunSettings.parse(content, source=path)
        if version in (1, 2):  # They had no fast engine, and less drag from the harness.
            settings = settings.model_copy(update={"engine": "mujoco", "realistic": "realistic-1"})
        return cls(folder, _from_version_1(settings) if version == 1 else settings)

    @classmethod
    def newest(cls, task: str) -> "TrainingRun":
        paths = sorted(RUNS.glob(f"*/{_SETTINGS}"), key=lambda path: path.parent.stat().st_mtime)
        for path in reversed(paths):
            if (run := cls.open(path.parent)).settings.task == task:
                return run
        raise OuroError(f"{RUNS}/ holds no {task} run to resume. Name its folder: --resume FOLDER")


@contextmanager
def new_folder(task: str, folder: Path | None = None) -> Iterator[Path]:
    """Hold an empty folder, by default the next free one, against every other trainer.

    If nothing is saved in it, it is removed again.
    """
    check_writable((folder or RUNS / f"{task}-new") / _SETTINGS)
    made = [each for each in ((folder or RUNS) / _LOCK).parents if not each.exists()]
    if folder is None:
        folder = next(filter(_made, (RUNS / f"{task}-{n}" for n in count(1))))
        made.insert(0, folder)
    elif not _made(folder):
        _require_empty(folder)
    with held(folder):
        _require_empty(folder)  # Another run may have come and gone before this one got the lock.
        try:
            yield folder
        finally:
            with suppress(OSError):
                if not (folder / _SETTINGS).exists():
                    (folder / _LOCK).unlink()
                    for each in made:
                        each.rmdir()


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep other trainers out. The system lets go for a process that is killed."""
    try:
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise OuroError(
            f"{folder} is still training in another process. Stop that one, or wait for it."
        ) from None
    with lock:
        yield


def _require_empty(folder: Path) -> None:
    if {path.name for path in folder.iterdir()} - {_LOCK}:
        raise OuroError(
            f"{folder} already exists. Choose another --out, or continue it with --resume."
        )


def _from_version_1(settings: RunSettings) -> RunSettings:
    """Migrate settings from version 1, whose `quick` roll had no teacher, and ran for longer."""
    if (settings.task, settings.recipe, settings.init) != ("roll", "quick", None):
        return settings
    return settings.model_copy(update={"steps": settings.steps or 420_000, "teacher": False})


def _made(folder: Path) -> bool:
    """Make a folder, and say whether this call did. Of several at once, exactly one does."""
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        return True
    return False
