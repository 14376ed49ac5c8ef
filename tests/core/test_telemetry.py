import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from std_msgs.msg import Bool

from ouro_core import backend
from ouro_core.backend import Telemetry
from ouro_core.ros import topics
from ouro_core.ros.messages import stamp
from ouro_core.ros.telemetry import TelemetryListener, TelemetryPublisher
from support.processes import wait_until


@pytest.fixture
def robot(probe):
    class Robot:
        def __init__(self):
            self.heard, self.sent = [], 0
            self.telemetry = TelemetryPublisher(probe.node)
            self._listener = TelemetryListener(probe.node, lambda s, _: self.heard.append(s))
            self._pairs = probe.collect(topics.IMU_MID)
            wait_until(lambda: self.send(1))

        def send(self, count):
            """Returns how many of them the listener passed on."""
            before = len(self.heard)
            for _ in range(count):
                self.sent += 1
                sample = Telemetry(self.sent / 100, np.zeros(backend.READING_SIZE))
                self.telemetry.publish(sample, stamp(sample.time))
                wait_until(lambda: len(self._pairs) == self.sent)
            return len(self.heard) - before

    return Robot()


@pytest.mark.parametrize("topic", [topics.CURRENT, topics.LATCH], ids=["current", "latch"])
def test_a_stale_sensor_holds_the_samples_back(robot, topic, monkeypatch, capfd):
    with monkeypatch.context() as silent:
        silent.setattr(robot.telemetry.publishers[topic], "publish", lambda _: None)
        assert 17 <= robot.send(25) <= 21 and robot.send(3) == 0
    assert f"{topic.name} has been silent" in capfd.readouterr().err
    assert robot.send(4)


def test_a_second_publisher_is_not_believed(robot, probe, capfd):
    stray = topics.LATCH.publisher(probe.node)
    wait_until(lambda: probe.node.count_publishers(stray.topic_name) == 2)
    robot.send(3)
    stray.publish(Bool(data=True))
    assert robot.send(3) == 0 and "latch has several publishers" in capfd.readouterr().err
    probe.node.destroy_publisher(stray)
    wait_until(lambda: robot.send(1))
    assert not any(sample.latched for sample in robot.heard)
