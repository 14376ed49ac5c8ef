"""What a robot's nodes have logged that the page should show."""

import math
import threading
import time
from dataclasses import dataclass

from rcl_interfaces.msg import Log
from rclpy.node import Node

from ouro_common.messages import COMPILED, COMPILING
from ouro_core.ros import topics
from ouro_core.ros.topics import Topic

# Nodes keep their last lines, so one that started before the viewer is heard too.
_ROSOUT = Topic("/rosout", Log, depth=100, latched=True)
_SHOWN_SECONDS = 8.0
_MAX_WARNINGS = 3


@dataclass
class _Warning:
    logged_at: float
    shown_at: float = math.inf


class NodeLogs:
    def __init__(self, node: Node) -> None:
        self._namespace = topics.frame_prefix(node).replace("/", ".").removesuffix(".")
        self._warnings: dict[str, _Warning] = {}
        self._compiling: dict[str, str] = {}  # by node
        self._lock = threading.Lock()
        _ROSOUT.subscribe(node, self._on_log)

    def notices(self) -> list[str]:
        return list(self._compiling.copy().values())

    def warnings(self) -> list[str]:
        """Return the last few warnings. Each waits until a page has shown it for a while."""
        now, shown = time.monotonic(), []
        with self._lock:
            for text, warning in self._warnings.items():
                warning.shown_at = min(warning.shown_at, now)
                is_late = warning.shown_at - warning.logged_at > _SHOWN_SECONDS
                if now - warning.shown_at < _SHOWN_SECONDS:
                    shown.append(f"earlier: {text}" if is_late else text)
        return shown

    def _on_log(self, line: Log) -> None:
        if line.name.rpartition(".")[0] != self._namespace:
            return
        if line.msg.startswith(COMPILING):
            self._compiling[line.name] = line.msg
        elif line.msg == COMPILED:
            self._compiling.pop(line.name, None)
        if line.level >= Log.WARN:
            with self._lock:
                self._warnings.pop(line.msg, None)
                self._warnings[line.msg] = _Warning(time.monotonic())
                self._warnings = dict(list(self._warnings.items())[-_MAX_WARNINGS:])
