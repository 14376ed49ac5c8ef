"""The plots and reports of a replay, read from its bag.

The player's topics cannot give them after a seek: they hold the present, and not what led to it.
"""

import math
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.serialization import deserialize_message

from ouro_bag.robot.opening import open_robot_bag
from ouro_bag.robot.tape import Tape
from ouro_core.ros import topics
from ouro_viewer.robot.plots import PLOTTED, RobotPlots
from ouro_viewer.robot.reports import REPORTED, Reports

_TOPICS = {topic.name: topic for topic in (*PLOTTED, *REPORTED)}


class BagHistory:
    def __init__(self, path: Path, namespace: str) -> None:
        types = {name: topics.type_name(topic.type) for name, topic in _TOPICS.items()}
        with open_robot_bag(path, namespace or None) as bag:
            self._tape = Tape(bag, types)
            self._prefix = f"{bag.namespace}/".lstrip("/") + "ouro: "
        # They are decoded once, since each step back goes through them from the start.
        self._said = [
            (_TOPICS[name], time, deserialize_message(data, _TOPICS[name].type))
            for name, time, data in self._tape.timed([topic.name for topic in REPORTED])
        ]
        self.reports = Reports(self._prefix)
        self._position, self._heard = -math.inf, 0

    def go_to(self, position: float, plots: RobotPlots) -> None:
        if position < self._position:
            self.reports, self._position, self._heard = Reports(self._prefix), -math.inf, 0
            plots.clear()
        while self._heard < len(self._said) and self._said[self._heard][1] <= position:
            self.reports.hear(*self._said[self._heard])
            self._heard += 1
        for seconds in set(PLOTTED.values()):
            names = [topic.name for topic, window in PLOTTED.items() if window == seconds]
            after = max(self._position, position - seconds)
            for name, time, data in self._tape.timed(names, after, position):
                plots.add(_TOPICS[name], time, deserialize_message(data, _TOPICS[name].type))
        self._position = position
        plots.draw(position)

    def statuses(self) -> dict[str, DiagnosticStatus]:
        return self.reports.statuses(self._position, sensed_at=self._position)
