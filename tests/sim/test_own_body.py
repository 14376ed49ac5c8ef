"""A profile's masses and servos reach all that simulates, describes or guards the robot."""

import json
from dataclasses import replace

import gymnasium
import mujoco
import numpy as np
import pytest

from ouro_core import OuroError, Telemetry
from ouro_core.backend import CURRENT, MID_ACCEL, READING_SIZE
from ouro_core.control import Pilot
from ouro_core.profile import RobotProfile
from ouro_core.stop_rules import StopRules
from ouro_description.design import PUBLISHED
from ouro_estimation.twin import Twins
from ouro_policy import Policy
from ouro_sim.robots import Conditions, Robots

HEAVY = RobotProfile(
    mass_kg={"battery": 0.06, "S8": 0.03},
    battery_link="s2",
    battery_position_m=[0.02, 0.0, 0.03],
    servo_torque_nm=0.3,
    servo_speed_rad_s=6,
    servo_stall_current_a=1.1,
)
# The published links, with the battery moved and heavier, and the head's own 22.2 g now 30.
MASSES = [0.04, 0.031, 0.091, 0.033, 0.044, 0.048, 0.031, 0.031, 0.034]


@pytest.fixture
def heavy(tmp_path):
    HEAVY.save(tmp_path / "heavy.json")
    return tmp_path / "heavy.json"


def link_masses(model):
    return [model.body(f"s{link}").mass[0] for link in range(9)]


def test_a_profile_with_no_body_has_the_published_one():
    assert RobotProfile(latency_s=0.1).design() == PUBLISHED


def test_the_simulator_and_the_estimator_follow_it():
    ranges = HEAVY.ranges()
    robots = Robots(1, design=ranges.design)
    robots.reset([0], [0], "flat", Conditions(ranges=ranges, randomize=False))
    model, twins = robots._shards[0].batch.get_model(0), Twins(ranges, 1)
    assert link_masses(model) == pytest.approx(MASSES)
    assert model.geom("s2_battery").pos == pytest.approx([0.02, 0, 0.03])
    twins.place(np.array([0]), np.zeros((1, 8)), np.zeros(1))
    assert twins._builds["mass"] == pytest.approx(sum(MASSES))
    assert twins.state.stall_torque == pytest.approx(robots.state.stall_torque)
    assert robots.state.stall_torque[0] == pytest.approx(0.3 * 0.975)
    assert ranges.slew == pytest.approx((3, 6))


def test_the_urdf_follows_it(ouro, heavy, tmp_path):
    assert "383 g" in ouro("model", "--robot", heavy, "--urdf", tmp_path / "a.urdf")[1]
    text = (tmp_path / "a.urdf").read_text()
    spec = mujoco.MjSpec.from_string(text)
    spec.compiler.fusestatic = False
    assert link_masses(spec.compile()) == pytest.approx(MASSES)
    assert text.count('effort="0.3" velocity="6"') == 8


def test_stalled_servos_draw_their_own_current_and_a_policy_sees_its_share(tmp_path):
    def stalled(**profile):
        RobotProfile(**profile).save(tmp_path / "r.json")
        env = gymnasium.make("ouro_policy:Ouro-v0", robot=tmp_path / "r.json", randomize=False)
        env.reset(seed=0)
        observation, *_, info = [env.step(np.full(8, 0.2)) for _ in range(40)][-1]
        return info["current"] - 0.08, observation[56]

    (usual, seen), (half, seen_by_half) = stalled(), stalled(servo_stall_current_a=0.375)
    assert half == pytest.approx(usual / 2) and seen_by_half == pytest.approx(seen, abs=0.03)


@pytest.mark.parametrize(("stall", "limit"), [(0.375, 1.55), (0.75, 3.1), (1.1, 4.55), (3, 5.0)])
def test_the_safety_limits_follow_it(stall, limit):
    design = replace(PUBLISHED, servo_stall_current=stall)

    def after(amperes):
        rules, reading = StopRules(design=design), np.zeros(READING_SIZE)
        reading[CURRENT] = amperes
        for tick in range(300):
            rules.observe(Telemetry(tick / 100, reading))
        return rules

    assert after(0.98 * limit).stop(3.0) is None
    assert f"over {limit:.1f} A" in after(1.02 * limit).stop(3.0).reason
    assert after(0.08 + stall / 2).heat == pytest.approx(after(0.08 + stall).heat / 4)

    class Meter:
        def step(self, sample):
            return sample.current

    reading = np.zeros(READING_SIZE)
    reading[CURRENT], reading[MID_ACCEL] = limit, (0, 0, 9.81)
    assert Pilot(Meter(), design).step(Telemetry(0.0, reading)) == pytest.approx(3.1, abs=0.01)


@pytest.mark.slow
def test_a_launch_describes_and_guards_that_robot(start, probe, tmp_path):
    from ouro_core.ros import topics

    RobotProfile(servo_stall_current_a=0.3, servo_torque_nm=0.04).save(tmp_path / "weak.json")
    described = probe.collect(topics.ROBOT_DESCRIPTION)
    settings = (f"robot:={tmp_path / 'weak.json'}", "behavior:=wave", "duration:=4", "speed:=0")
    run = start("launch", "sim", *settings, "viewer:=none", probe.argument, probe.awaited)
    assert run.finish() != 0 and "drew over 1.2 A" in run.output
    assert 'effort="0.04"' in described[0].data


def test_a_policy_records_its_robot_and_says_so_on_another(ouro, heavy, tmp_path):
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    run = tmp_path / "run"
    options = ("--robot", heavy, "--no-teacher", "--steps", 512, "--envs", 16, "--out", run)
    assert ouro("train", "roll", *options)[0] == 0
    assert RobotProfile(**Policy.load(run).training["robot"]) == HEAVY
    scoring = ("evaluate", "roll", "--policy", run, "--builds", 1)
    assert "other masses or servos" in json.loads(ouro(*scoring, "--json")[1])["warnings"][0]
    assert "other masses or servos" not in ouro(*scoring, "--robot", heavy)[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"mass_kg": {"battery": 60}}, "in kilograms"),
        ({"mass_kg": {"batery": 0.06}}, "did you mean battery"),
        ({"mass_kg": {"s9": 0.03}}, "always nine links"),
        ({"links": 12}, "always nine links"),
        ({"battery_position_m": [22, -15, 23]}, "in metres"),
        ({"battery_position_m": [0.02]}, "x, y and z"),
        ({"servo_torque_nm": 1.8}, "in N·m"),
    ],
)
def test_a_slip_is_named(tmp_path, content, message):
    (tmp_path / "r.json").write_text(json.dumps({"version": 2, **content}))
    with pytest.raises(OuroError, match=message):
        RobotProfile.load(tmp_path / "r.json")
