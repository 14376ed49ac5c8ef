"""Training curves, for TensorBoard and as a picture."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.logger import KVWriter
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from ouro_common.errors import FileError
from ouro_common.files import replacing

_PREFIX = "events.out.tfevents."
_COLUMNS = 3
_TITLES = {
    "episode/reward": "reward for one step",
    "episode/distance": "distance, m",
    "episode/current": "current, A",
    "episode/length": "length, steps",
    "episode/overloaded": "share over the current limit",
    "episode/difficulty": "difficulty",
}


class Curves(KVWriter):
    """Writes TensorBoard's events. Its own writer fails in a thread, which nobody can catch."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{_PREFIX}{time.time_ns()}"

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0
    ) -> None:
        event = Event(wall_time=time.time(), step=step)
        for tag, value in key_values.items():
            if "tensorboard" not in key_excluded[tag]:
                event.summary.value.add(tag=tag, simple_value=float(value))
        try:
            with self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            advice = "Make room, and go on with --resume."
            raise FileError(self._path, f"cannot write it: {error.strerror}. {advice}") from error


def plot_curves(folder: Path, path: Path) -> None:
    """Draw the episodes' figures, the reward's terms and the metrics of every event file there."""
    from matplotlib.figure import Figure

    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for events in sorted(folder.glob(f"{_PREFIX}*")):
        for event in map(Event.FromString, _records(events.read_bytes())):
            for value in event.summary.value:
                curves[value.tag][event.step] = value.simple_value
    terms = [tag for tag in curves if tag.startswith("reward/")]
    panels = {"reward for one step, by term": terms} if len(terms) > 1 else {}
    panels |= {title: [tag] for tag, title in _TITLES.items() if tag in curves}
    panels |= {tag.split("/")[1]: [tag] for tag in curves if tag.startswith("metric/")}
    if not panels:
        return
    rows = math.ceil(len(panels) / _COLUMNS)
    figure = Figure((4.4 * _COLUMNS, 3 * rows))
    figure.subplots_adjust(0.05, 0.2 / rows, 0.98, 1 - 0.12 / rows, wspace=0.2, hspace=0.45)
    for index, (title, tags) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, _COLUMNS, index, title=title, xlabel="thousand steps")
        for tag in tags:
            steps, values = np.transpose(sorted(curves[tag].items()))
            axes.plot(steps / 1000, values, label=tag.split("/")[1])
        if len(tags) > 1:
            axes.legend(fontsize="x-small", ncols=2, loc="center right", framealpha=0.6)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=80)


def _records(content: bytes) -> Iterator[bytes]:
    """Split an event file, whose last record a kill may have cut short.

    Each has its length in eight bytes, a checksum of four, its content, and another checksum.
    """
    start = 12
    while (end := start + int.from_bytes(content[start - 12 : start - 4], "little")) < len(content):
        yield content[start:end]
        start = end + 16
