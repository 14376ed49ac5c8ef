"""Feed a scene on any robot with what the cable node hears, and report on its limits."""

import math
import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, String

from ouro_bag.series import Series
from ouro_cable.live import CableStatus, LiveScene
from ouro_cable.results.answer_text import subject_of
from ouro_cable.results.colors import ColoredLine
from ouro_cable.scene.scene import Scene, lower_keys
from ouro_common.documents import read_yaml
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.wording import listing
from ouro_core.ros import topics
from ouro_core.ros.messages import seconds
from ouro_core.ros.nodes import OuroNode, explain_silence

_MAX_SAMPLES = 2000
_WINDOW_S = 1.5  # Older samples are dropped.
_STATUS_PERIOD_S = 0.25
_HOLD_S = 3.0  # A warning outlasts its cause, so that a monitor sees it.
_DESCRIPTION_WAIT_S = 2.0
_MAX_POSITION = 1e6


class SceneFeed:
    """Callbacks only queue what arrives; `drawings` does the work, on the node's main thread."""

    def __init__(self, node: OuroNode, path: Path) -> None:
        self._node, self._path, self._document = node, path, read_yaml(path)
        self._description = node.parameter("robot_description")
        self._live: LiveScene | None = None
        self._built_from: str | None = None
        self._messages: deque[tuple[float, JointState]] = deque(maxlen=_MAX_SAMPLES)
        self._samples: deque[tuple[float, list[float]]] = deque(maxlen=_MAX_SAMPLES)
        self._positions: dict[str, float] = {}
        self._signals: dict[str, bool] = {}
        self._warnings: dict[str, tuple[float, CableStatus]] = {}
        self._first_heard_s, self._status_due_s = math.inf, 0.0
        self._diagnostics = topics.DIAGNOSTICS.publisher(node)
        topics.ROBOT_DESCRIPTION.subscribe(node, self._on_description)

    def hear(self, message: JointState) -> None:
        self._first_heard_s = min(self._first_heard_s, time.monotonic())
        self._messages.append((seconds(message.header.stamp) or time.monotonic(), message))

    def prepare(self) -> None:
        """Lay the cables on the robot's description, or after a wait on the scene's own URDF."""
        description, cycle = self._description, lower_keys(lower_keys(self._document).get("cycle"))
        has_waited = time.monotonic() - self._first_heard_s > _DESCRIPTION_WAIT_S
        has_own = bool(cycle.keys() & {"urdf", "bag", "description"})
        if description != self._built_from and (description or (has_waited and has_own)):
            cycle |= {"description": description} if description else {}
            document = lower_keys(self._document) | {"cycle": cycle}
            self._live = LiveScene(Scene.from_document(document, self._path))
            self._built_from = description
            self._samples.clear()
            for signal in self._live.signals - self._signals.keys():
                self._signals[signal] = False
                heard = partial(self._on_signal, signal)
                topics.Topic(signal, Bool, is_input=True).subscribe(self._node, heard)
        elif has_waited and not self._live:
            waiting = explain_silence(self._node, topics.ROBOT_DESCRIPTION)
            self._node.get_logger().warning(waiting, throttle_duration_sec=20)

    def drawings(self) -> list[ColoredLine]:
        if not (live := self._live):
            return []
        samples = self._take_samples(live.joints, live.fixed)
        drawn = [cable.follow(samples, dict(self._signals)) for cable in live.cables]
        if time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + _STATUS_PERIOD_S
            statuses = [self._status(each.cable.name, each.take_status()) for each in live.cables]
            message = DiagnosticArray(status=statuses)
            message.header.stamp = self._node.get_clock().now().to_msg()
            self._diagnostics.publish(message)
        return [drawing for drawing in drawn if drawing]

    def _on_description(self, message: String) -> None:
        self._description = message.data

    def _on_signal(self, signal: str, message: Bool) -> None:
        self._signals[signal] = message.data

    def _take_samples(self, joints: list[str], fixed: Mapping[str, float]) -> Series:
        """Merge the queued messages, each of which may name only some joints, into samples."""
        samples = self._samples
        while self._messages:
            time_s, message = self._messages.popleft()
            named = zip(message.name, message.position, strict=False)
            self._positions |= {name: value for name, value in named if abs(value) < _MAX_POSITION}
            if samples and time_s < samples[-1][0] - _WINDOW_S:  # Its clock has started again.
                samples.clear()
            elif samples and time_s <= samples[-1][0]:
                time_s = samples.pop()[0]
            positions = {**fixed, **self._positions}
            if all(name in positions for name in joints):
                samples.append((time_s, [positions[name] for name in joints]))
        missing = [name for name in joints if name not in self._positions]
        if not samples or (missing and missing == joints):
            undeclared = listing([name for name in missing if name not in fixed] or joints, 40)
            raise OuroError(
                f"joint_states has {listing(self._positions) or 'no positions'}, but none for "
                f"{undeclared}. Publish them, or list those that stay still in the scene's "
                "cycle.fixed."
            )
        if missing:
            notice = f"joint_states has no position for {listing(missing)}, so they stay fixed."
            self._node.get_logger().warning(notice, once=True)
        while samples[0][0] < samples[-1][0] - _WINDOW_S:
            samples.popleft()
        return Series(*map(np.array, zip(*samples, strict=True)))

    def _status(self, name: str, status: CableStatus) -> DiagnosticStatus:
        until_s, held = self._warnings.get(name, (0.0, status))
        if status.problems:
            if time.monotonic() > until_s:
                warn(status.problems[0])
            self._warnings[name] = time.monotonic() + _HOLD_S, status
        elif time.monotonic() < until_s:
            status = held
        level = DiagnosticStatus.WARN if status.problems else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if status.is_lost else level,
            name=f"{topics.frame_prefix(self._node)}cables: {name}",
            message="; ".join(status.problems)
            or ("within its limits" if status.extremes else "settling"),
            hardware_id=name,
            values=[
                KeyValue(key=f"{e.part}: {subject_of(e)}", value=f"{e.value:.4g}")
                for e in status.extremes
            ],
        )
