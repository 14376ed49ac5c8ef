"""Terrain in a graph: simulated, emulated and replayed."""

from functools import partial

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from ouro_core.ground import Ground
from ouro_core.ros import topics
from ouro_core.ros.messages import xyz
from ouro_sim.world import WORLDS
from support.probe import Probe
from support.processes import wait_until
from viewer.robot.visit import Visit

pytestmark = [pytest.mark.slow, pytest.mark.realtime]


def test_a_bag_keeps_the_terrain_and_its_replay_shows_it(start, probe, page, tmp_path):
    settings = "world:=step-down", "speed:=0", "duration:=3", f"record:={tmp_path}/bag"
    run = start("launch", "sim_roll", *settings, "viewer:=none", probe.argument)
    assert run.finish() == 0, run.output
    assert "s of hard work left" in run.output

    with Probe() as other:
        markers, places = other.collect(topics.TERRAIN), other.collect(topics.GROUND_ODOM)
        replay = "replay", f"bag:={tmp_path}/bag", "seek:=2.9", "paused:=true"
        visit = Visit(start, other, page, *replay)
        page.wait_for_function("window.__viserMutable.nodeRefFromName['/odom/profile/strip/0']")
        visit.until(lambda: markers and places and places[-1].pose.pose.position.z < -0.039)
        visit.until(visit.robot_is_in_view)
        centre = partial(visit.point, "/odom", xyz(places[-1].pose.pose.position))
        visit.until(lambda: centre() == pytest.approx(visit.point("/daylight"), abs=3))
        (marker,) = markers[-1].markers
        assert marker.header.frame_id == f"{other.namespace}/odom"
        assert len(marker.points) == len(marker.colors) and len(marker.points) % 3 == 0
        assert {round(point.z, 3) for point in marker.points} == {0, -0.04}
        visit.end()


def test_the_emulated_graph_gives_its_terrain_its_charge_and_its_distance(start, probe):
    grounds, packs = probe.collect(topics.SIM_GROUND), probe.collect(topics.BATTERY)
    settings = "world:=course", "seed:=3", "duration:=2", "viewer:=none"
    run = start("launch", "emulated", *settings, probe.argument)
    wait_until(lambda: grounds and packs, explain=lambda: run.output)
    assert run.finish() == 0, run.output
    drawn = WORLDS["course"].terrain.draw(3)
    assert np.array_equal(Ground.from_json(grounds[-1].data).points, drawn.points)
    assert packs[-1].percentage == pytest.approx(0.9, abs=0.03)
    assert packs[-1].charge == pytest.approx(0.9 * 0.45, abs=0.02)
    assert -0.3 < packs[-1].current < -0.1
    assert "distance about" in run.output and "120 s of hard work left" in run.output
