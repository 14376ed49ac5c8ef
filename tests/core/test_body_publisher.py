from types import SimpleNamespace

import numpy as np
import pytest

from ouro_core.body_state import BodyState
from ouro_description.design import PUBLISHED
from support.processes import wait_until


def test_an_estimates_doubt_grows_as_it_travels(probe):
    from ouro_core.ros import topics
    from ouro_core.ros.body_publisher import BodyPublisher
    from ouro_core.ros.messages import stamp

    heard, publisher = probe.collect(topics.ODOM), BodyPublisher(probe.node, PUBLISHED)
    for x, along, up in [(5, 0.02, 0.02), (6, 0.07, 0.03), (5, 0.12, 0.04)]:
        body, seen = BodyState(np.zeros(8), np.array([x, 0, 0]), np.eye(4)[3]), len(heard)
        publisher.publish(body, stamp(1.0))
        (odometry,) = wait_until(lambda seen=seen: heard[seen:])
        assert odometry.pose.covariance[[0, 14]] == pytest.approx([along**2, up**2])
        assert min(*odometry.pose.covariance[::7], *odometry.twist.covariance[::7]) > 0


def test_the_pose_goes_onto_tf_as_well(probe, monkeypatch):
    """The wheels have no tf2_msgs, so the outer message and its publisher are stand-ins."""
    from ouro_core.ros import body_publisher
    from ouro_core.ros.messages import stamp, xyz

    sent, create = [], probe.node.create_publisher

    def create_publisher(kind, name, qos):
        return SimpleNamespace(publish=sent.append) if name == "/tf" else create(kind, name, qos)

    monkeypatch.setattr(body_publisher, "TFMessage", SimpleNamespace)
    monkeypatch.setattr(probe.node, "create_publisher", create_publisher)
    body = BodyState(np.zeros(8), np.array([1, 2, 3]), np.array([0, 0.6, 0, 0.8]))
    body_publisher.BodyPublisher(probe.node, PUBLISHED).publish(body, stamp(1.5))

    link, floor = sent[0].transforms
    assert floor.header == link.header and floor.child_frame_id.endswith("/base_footprint")
    assert xyz(floor.transform.translation)[2] == 0 and floor.transform.rotation.w == 1
    assert link.header.frame_id == f"{probe.namespace}/odom" and link.header.stamp == stamp(1.5)
    assert link.child_frame_id == f"{probe.namespace}/base_link"
    assert xyz(link.transform.translation) == (1, 2, 3)
    assert (*xyz(link.transform.rotation), link.transform.rotation.w) == (0, 0.6, 0, 0.8)
