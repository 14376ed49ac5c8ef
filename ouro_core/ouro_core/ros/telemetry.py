"""Putting telemetry onto the sensor topics, and taking it back off them."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, Imu
from std_msgs.msg import Bool, Float32

from ouro_core import backend
from ouro_core.backend import Status, Telemetry
from ouro_core.ros import topics
from ouro_core.ros.messages import seconds, set_xyz, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence, steady_clock
from ouro_core.stop_rules import STALE_SECONDS
from ouro_description import battery
from ouro_description.design import PUBLISHED

_IMUS = {
    topics.IMU_HEAD: ("imu_head", backend.HEAD_ACCEL, backend.HEAD_GYRO),
    topics.IMU_MID: ("imu_mid", backend.MID_ACCEL, backend.MID_GYRO),
}
_UNSTAMPED = {topics.CURRENT: backend.CURRENT, topics.LATCH: backend.LATCH}
# Their age is counted in IMU pairs, so that a slow or paused simulation does not age them.
_STALE_PAIRS = round(STALE_SECONDS / backend.TELEMETRY_PERIOD)
_BATTERY_PERIOD = 0.2
_PATIENCE_SECONDS = 5.0
WALL_CLOCK_SECONDS = 10**9  # No simulation runs this long.


class TelemetryPublisher:
    def __init__(self, node: Node) -> None:
        self.publishers = {
            topic: topic.publisher(node) for topic in (*topics.SENSORS, topics.BATTERY)
        }
        self.design = PUBLISHED
        self._prefix = topics.frame_prefix(node)
        self._battery_sent = -math.inf
        self._imus = {topic: Imu() for topic in _IMUS}
        for topic, message in self._imus.items():
            message.header.frame_id = self._prefix + _IMUS[topic][0]
            message.orientation_covariance[0] = -1.0  # This says that there is no orientation.
            message.linear_acceleration_covariance[::4] = backend.ACCEL_NOISE**2
            message.angular_velocity_covariance[::4] = backend.GYRO_NOISE**2

    def publish(self, sample: Telemetry, stamp: Time, battery_share: float | None = None) -> None:
        self.publishers[topics.CURRENT].publish(Float32(data=sample.current))
        self.publishers[topics.LATCH].publish(Bool(data=sample.latched))
        for topic, (_, accel, gyro) in _IMUS.items():
            message = self._imus[topic]
            message.header.stamp = stamp
            set_xyz(message.linear_acceleration, sample.reading[accel])
            set_xyz(message.angular_velocity, sample.reading[gyro])
            self.publishers[topic].publish(message)
        if sample.time - self._battery_sent >= _BATTERY_PERIOD:
            self._battery_sent = sample.time
            self.publishers[topics.BATTERY].publish(self._battery(sample, stamp, battery_share))

    def _battery(self, sample: Telemetry, stamp: Time, share: float | None) -> BatteryState:
        unmeasured = "temperature current charge capacity design_capacity percentage"
        message = BatteryState(**dict.fromkeys(unmeasured.split(), math.nan))
        message.header.stamp, message.header.frame_id = stamp, self._prefix + self.design.battery[0]
        message.voltage = float(sample.battery)
        message.present = bool(sample.battery >= backend.NO_PACK_VOLTS)
        message.power_supply_technology = BatteryState.POWER_SUPPLY_TECHNOLOGY_LIPO
        if message.present:
            message.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
            message.power_supply_health = BatteryState.POWER_SUPPLY_HEALTH_GOOD
            message.current = -battery.pack_amperes(message.voltage, abs(float(sample.current)))
            message.design_capacity, message.cell_voltage = battery.CAPACITY_AH, [math.nan] * 2
            if share is not None:
                message.percentage, message.charge = share, share * battery.CAPACITY_AH
        if sample.status & Status.LOW_BATTERY:
            message.power_supply_health = BatteryState.POWER_SUPPLY_HEALTH_DEAD
        return message


class TelemetryListener:
    """Calls back for each IMU pair, with the newest current and latch, and the pair's stamp.

    It holds back, and says why, while either of those is stale or has two publishers: their
    messages do not say whose they are. A controller then falls silent, and the servos go limp.
    """

    def __init__(self, node: Node, callback: Callable[[Telemetry, Time], None]) -> None:
        self._node = node
        self._callback = callback
        self._reading = np.zeros(backend.READING_SIZE)
        self._unpaired: dict[tuple[int, int], dict[topics.Topic, Imu]] = {}
        self._heard: dict[topics.Topic, float] = {}
        self._pairs_since = dict.fromkeys(_UNSTAMPED, 0)
        self._names = {topic: node.resolve_topic_name(topic.name) for topic in _UNSTAMPED}
        self._complained = self._holding_back = False
        # Launched with a simulator, a controller must not answer a real robot that it overhears.
        self._only_simulated = isinstance(node, OuroNode) and node.parameter("simulated")
        # Old samples are of no use, and sending them again after a stall would hold the robot up.
        for topic in _UNSTAMPED:
            topic.subscribe(node, partial(self._on_unstamped, topic), reliable=False)
        for topic in _IMUS:
            topic.subscribe(node, partial(self._on_imu, topic), reliable=False)
        node.create_timer(_PATIENCE_SECONDS, self._say_what_is_missing, clock=steady_clock())

    def _on_unstamped(self, topic: topics.Topic, message: Float32 | Bool) -> None:
        self._heard[topic] = time.monotonic()
        if self._node.count_publishers(self._names[topic]) > 1:
            self._pairs_since[topic] = _STALE_PAIRS
        else:
            self._pairs_since[topic], self._reading[_UNSTAMPED[topic]] = 0, message.data

    def _on_imu(self, topic: topics.Topic, message: Imu) -> None:
        stamp = message.header.stamp
        if self._only_simulated and stamp.sec > WALL_CLOCK_SECONDS:
            return
        self._heard[topic] = time.monotonic()
        key = stamp.sec, stamp.nanosec
        pair = self._unpaired.setdefault(key, {})
        pair[topic] = message
        if len(self._unpaired) > topic.depth:
            del self._unpaired[next(iter(self._unpaired))]
        if len(pair) < len(_IMUS) or len(self._heard) < len(topics.SENSORS):
            return
        self._unpaired.pop(key, None)
        if not self._unstamped_are_fresh():
            return
        for each, (_, accel, gyro) in _IMUS.items():
            self._reading[accel] = xyz(pair[each].linear_acceleration)
            self._reading[gyro] = xyz(pair[each].angular_velocity)
        self._callback(Telemetry(seconds(stamp), self._reading.copy()), stamp)

    def _unstamped_are_fresh(self) -> bool:
        for topic in _UNSTAMPED:
            self._pairs_since[topic] += 1
        stale = [self._names[t] for t, pairs in self._pairs_since.items() if pairs > _STALE_PAIRS]
        if stale and not self._holding_back:
            nodes = [each.node_name for each in self._node.get_publishers_info_by_topic(stale[0])]
            cause = (
                f"has several publishers ({', '.join(nodes)}). Stop all but the robot"
                if len(nodes) > 1
                else f"has been silent for {STALE_SECONDS} s. Check the node that publishes it"
            )
            self._node.get_logger().warning(f"Ignoring the sensors: {stale[0]} {cause}.")
        self._holding_back = bool(stale)
        return not stale

    def _say_what_is_missing(self) -> None:
        if isinstance(self._node, OuroNode) and not self._node.roll_call.is_complete:
            return  # The robot of this launch is still starting, perhaps compiling.
        long_ago = time.monotonic() - _PATIENCE_SECONDS
        silent = [t for t in topics.SENSORS if self._heard.get(t, -math.inf) < long_ago]
        if silent and not self._complained:
            self._node.get_logger().warning(explain_silence(self._node, silent[0]))
        self._complained = bool(silent)
