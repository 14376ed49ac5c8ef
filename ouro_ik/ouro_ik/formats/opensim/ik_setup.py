"""The setup file of OpenSim's IK tool: which files, which frames, and what weighs how much."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.errors import OuroError, meant_by
from ouro_common.messages import warn
from ouro_common.wording import listing, shown
from ouro_ik.formats.opensim.document import Document, name_of, text
from ouro_ik.formats.opensim.motion import MotionFile
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.settings import CoordinateTask, Settings


@dataclass(frozen=True)
class Setup:
    """The files, frames and weights of a solve. A file that the setup does not name is None.

    Attributes:
        model_file: The `.osim` model.
        marker_file: The trial.
        coordinate_file: The `.mot` file that the tasks in `from_file` follow.
        output_file: Where the motion is to go.
        time_range: The first and last time to solve, in seconds.
        weights: By marker. If there are any, the other markers are not followed.
        coordinates: The coordinate tasks, by name.
        from_file: The names of those tasks whose values are in `coordinate_file`.
        files_read: The setup itself, and every file that it names for reading.
        switched_off: The markers whose tasks are not applied.
    """

    model_file: Path | None
    marker_file: Path | None
    coordinate_file: Path | None
    output_file: Path | None
    time_range: tuple[float, float]
    weights: Mapping[str, float]
    coordinates: Mapping[str, CoordinateTask]
    from_file: tuple[str, ...] = ()
    files_read: tuple[Path, ...] = ()
    switched_off: tuple[str, ...] = ()

    def settings(self, skeleton: Skeleton, base: Settings | None = None) -> Settings:
        """Return settings with this setup's weights and tasks.

        Args:
            skeleton: The model to solve. A weight for a marker that it lacks is passed over with
                a warning, unless the name is a misspelling of a marker that has no task.
            base: Gives all else. Its own weights and tasks overrule the setup's.
        """
        base = base or Settings()
        weights = {name: self.weights.get(name, 0.0) for name in skeleton.handle_names}
        absent = [name for name in self.weights if name not in weights]
        without_task = [n for n in weights if n not in self.weights and n not in self.switched_off]
        for name in absent:
            refuse_misspelt("The setup has a task for the marker", name, without_task)
        if self.weights and not any(weights.values()):
            raise OuroError(
                f"The setup weighs {listing(self.weights, 5)}, but the model's markers are "
                f"{listing(weights, 5) or 'none'}. Use the setup that was made for this model."
            )
        if absent:
            warn(f"The setup has tasks for {listing(absent)}, which the model lacks.")
        own = base.weights or {}  # These come last, so that their patterns win.
        weights = {n: w for n, w in weights.items() if self.weights and n not in own} | dict(own)
        coordinates = {**self._tasks(skeleton), **(base.coordinates or {})}
        return replace(base, weights=weights, coordinates=coordinates)

    def frames(self, markers: Markers) -> Markers:
        """Return the frames from the nearest to the time range's start to the nearest to its end.

        Args:
            markers: The whole trial.
        """
        times, (start, end) = markers.times, self.time_range
        if start > times[-1] + 0.5 / markers.rate or end < times[0] - 0.5 / markers.rate:
            raise OuroError(
                f"The setup's time range is {start:g} to {end:g} s, but the trial runs from "
                f"{times[0]:g} to {times[-1]:g} s. Correct its <time_range>."
            )
        first, last = (
            int(np.abs(times - t).argmin()) for t in np.clip([start, end], *times[[0, -1]])
        )
        if last - first + 1 == len(markers):
            return markers
        spans = (f"{times[a]:g} to {times[b]:g} s" for a, b in ((first, last), (0, -1)))
        warn(note := "The setup takes {} of the trial's {}.".format(*spans))
        return replace(markers[first : last + 1], notes=(*markers.notes, note))

    def _tasks(self, skeleton: Skeleton) -> dict[str, CoordinateTask]:
        tasks = dict(self.coordinates)
        if self.from_file and self.coordinate_file is None:
            problem = f"The setup takes {listing(self.from_file)} from a file, but names none"
            raise OuroError(f"{problem}. Give it a <coordinate_file>.")
        if self.from_file and self.coordinate_file:
            angles = [name for name, each in skeleton.coordinates.items() if each.is_angle]
            motion = MotionFile(self.coordinate_file, angles or self.from_file)
            for name in self.from_file:
                is_angle = name not in skeleton.coordinates or skeleton.coordinates[name].is_angle
                tasks[name] = replace(tasks[name], value=motion.coordinate(name, is_angle))
        return tasks


def load_setup(path: str | Path) -> Setup:
    """Read the setup file of OpenSim's inverse-kinematics tool.

    Args:
        path: The XML file. The files that it names are taken from its folder.
    """
    document = Document.load(path, "setup file")
    return read_setup(document, document.only("InverseKinematicsTool"))


def read_setup(document: Document, tool: Element) -> Setup:
    """Read the setup of the IK tool, or of the scale tool's step that places the markers."""
    weights: dict[str, float] = {}
    coordinates: dict[str, CoordinateTask] = {}
    from_file, switched_off = [], []
    for task in tool.findall("IKTaskSet/objects/*"):
        if not document.flag(task, "apply", True):
            switched_off.append(name_of(task))
            continue
        name, weight = name_of(task), document.number(task, "weight", "0")
        if weight < 0 or not name:
            raise document.error(task, "it needs a name, and its <weight> must be zero or more")
        if task.tag == "IKMarkerTask":
            if weights.setdefault(name, weight) != weight:
                raise document.error(task, "an earlier task gives another weight; remove one")
            continue
        kind = text(task, "value_type") or "default_value"
        if task.tag != "IKCoordinateTask":
            raise document.error(task, "only an IKMarkerTask or an IKCoordinateTask can be read")
        if kind not in ("default_value", "manual_value", "from_file"):
            kinds = "default_value, manual_value or from_file"
            raise document.error(task, f"its <value_type> must be {kinds}, not '{shown(kind)}'")
        value = document.number(task, "value", "0") if kind == "manual_value" else None
        if coordinates.setdefault(name, wanted := CoordinateTask(weight, value)) != wanted:
            raise document.error(task, "an earlier task asks for something else; remove one")
        if kind == "from_file":
            from_file.append(name)
    return Setup(
        model_file=document.file(tool, "model_file"),
        marker_file=document.file(tool, "marker_file"),
        coordinate_file=document.file(tool, "coordinate_file"),
        output_file=document.file(tool, "output_motion_file"),
        time_range=time_range(document, tool),
        weights=weights,
        coordinates=coordinates,
        from_file=tuple(from_file),
        files_read=document.files_read(),
        switched_off=tuple(switched_off),
    )


def refuse_misspelt(subject: str, name: str, valid: Collection[str]) -> None:
    if meant := meant_by(name, valid):
        problem = f"{subject} '{shown(name)}', which the model lacks"
        raise OuroError(f"{problem}. Did you mean '{shown(meant)}'? Correct it, or switch it off.")


def time_range(document: Document, tool: Element) -> tuple[float, float]:
    start, end = document.numbers(tool, "time_range", 2, "-inf inf").tolist()
    if start > end:
        raise document.error(tool, "its <time_range> runs backward; swap the numbers")
    # OpenSim writes -1 for "unset".
    return (-np.inf, np.inf) if start == end == -1 else (start, end)
