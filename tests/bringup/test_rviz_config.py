from pathlib import Path

import pytest
import yaml

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from ouro_bringup.installation import rviz_config
from ouro_core.ros import topics


def test_rviz_shows_our_topics_and_follows_the_robot_of_its_namespace():
    manager = yaml.safe_load(Path(rviz_config("left")).read_text())["Visualization Manager"]
    shown = {
        display[key]["Value"]
        for display in manager["Displays"]
        for key in ("Topic", "Description Topic")
        if key in display
    }
    expected = topics.ROBOT_DESCRIPTION, topics.GROUND_ODOM, topics.IK_TARGET, topics.CABLES
    assert shown == {topic.name for topic in (*expected, topics.TERRAIN)}
    assert manager["Global Options"]["Fixed Frame"] == "left/odom"
    assert manager["Views"]["Current"]["Target Frame"] == "left/base_footprint"
