"""A launched robot, as a user's program sees it."""

import os
import signal
import threading
from contextlib import contextmanager

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from std_srvs.srv import SetBool, Trigger

from ouro_core.ros import topics
from ouro_core.ros.diagnostics import values_of
from support.processes import wait_until


class Launched:
    def __init__(self, start, probe, *settings, graph="sim"):
        self.probe = probe
        self.statuses = probe.collect(topics.BEHAVIOR_STATUS)
        self.ground = probe.collect(topics.GROUND_ODOM)
        self.applied = probe.collect(topics.APPLIED)
        self.run = start("launch", graph, "viewer:=none", probe.argument, *settings)
        wait_until(lambda: self.statuses and self.ground, explain=lambda: self.run.output)

    def until(self, condition):
        return wait_until(condition, 40, lambda: f"{self.status} {self.run.output[-3000:]}")

    @property
    def status(self):
        newest = self.statuses[-1]
        return newest.name, values_of(newest)["state"], int(values_of(newest)["run"])

    def expect(self, *status):
        """Wait for a behavior's name and state, and perhaps its run. Return the reason."""
        self.until(lambda: self.status[: len(status)] == status)
        return self.statuses[-1].message

    @property
    def x(self):
        return self.ground[-1].pose.pose.position.x

    @property
    def is_driven(self):
        return bool(self.applied and self.applied[-1].name)

    def set(self, name, value):
        return self.probe.set_parameter("policy", name, value)

    def begin(self, behavior):
        """Return the number of its run, once that has begun."""
        run = self.status[2] + 1
        assert (result := self.set("behavior", behavior)).successful, result.reason
        self.until(lambda: self.status[2] >= run)
        return run

    def enable(self, on):
        return self.probe.call(SetBool, "servo/enable", data=on).success

    def reset(self):
        return self.probe.call(Trigger, "sim/reset").message

    def wait(self, seconds):
        """Let that much of the robot's time pass."""
        count = len(self.ground) + 50 * seconds
        self.until(lambda: len(self.ground) >= count)

    def stays_limp(self, seconds):
        self.until(lambda: not self.is_driven)
        seen = len(self.applied)
        self.wait(seconds)
        return len(self.applied) == seen

    def stands(self):
        return np.ptp([each.pose.pose.position.x for each in self.ground[-40:]]) < 0.01

    def pid(self, node):
        return next(pid for pid, line in self.run.children().items() if f"{node}_node" in line)

    @contextmanager
    def publisher(self, topic, reliable=True):
        qos = topic.qos()
        qos.reliability = 1 if reliable else 2
        publisher = self.probe.node.create_publisher(topic.type, topic.name, qos)
        try:
            self.until(publisher.get_subscription_count)
            yield publisher
        finally:
            self.probe.node.destroy_publisher(publisher)

    @contextmanager
    def streaming(self, topic, message, period=0.05):
        """Publish a message over and over, whatever the robot does."""
        done = threading.Event()

        def repeat():
            while not done.is_set():
                publisher.publish(message)
                done.wait(period)

        with self.publisher(topic) as publisher:
            (thread := threading.Thread(target=repeat)).start()
            try:
                yield publisher
            finally:
                done.set()
                thread.join()


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def twist(forward, turning=0.0):
    message = Twist()
    message.linear.x, message.angular.z = forward, turning
    return message


def goal(x, y=0.0, frame="odom"):
    message = PoseStamped()
    message.header.frame_id, message.pose.position.x, message.pose.position.y = frame, x, y
    return message
