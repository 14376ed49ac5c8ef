from dataclasses import replace

import numpy as np
import pytest

import ouro_ik
from ik.simulated import Rig, drive, tip
from ouro_core.body_state import BodyState
from ouro_core.profile import BuildRanges
from ouro_description import kinematics, statics
from ouro_description.design import PUBLISHED
from ouro_ik import IKError
from ouro_ik.robot.controller import Controller
from ouro_ik.robot.skeletons import free_skeleton
from ouro_sim.world import REALISTIC

FLAT = BodyState(np.zeros(8), np.array([0, 0, 0.009]), np.array([0, 0, 0, 1.0]))


@pytest.fixture(scope="module")
def idle_controller():
    return Controller()


@pytest.fixture
def controller(idle_controller):
    idle_controller.restart()
    return idle_controller


def test_the_skeleton_is_the_robot(examples):
    skeleton = ouro_ik.load_skeleton(examples / "ouro.skel")
    assert skeleton == free_skeleton()
    angles = np.linspace(-1, 1.4, 8)
    points = np.roll(skeleton.handle_positions([0, 0, 0, 0, 0, *angles]), 1, axis=-1)
    np.testing.assert_allclose(points[:-1], kinematics.link_poses(angles)[0], atol=1e-12)


def test_the_tip_goes_from_target_to_target_on_the_estimate_alone(controller):
    rig = Rig(randomize=False, world=REALISTIC)  # The estimator allows for the harness's drag.
    for target, seconds in (([-0.1, 0, 0.16], 4), ([0.16, 0, 0.05], 4)):
        controller.aim(np.array(target))
        truth = drive(rig, controller, seconds)[-1][2]
        assert np.linalg.norm(tip(truth) - target) < 0.005
        assert controller.shortfall is None


def test_the_correction_makes_up_for_joints_that_sag(controller):
    target, state = np.array([0.3, 0, 0.12]), FLAT
    controller.aim(target, on_base=True)
    for step in range(300):
        angles = controller.step(step / 50, state, latched=False) - 0.07
        state = BodyState(angles, FLAT.position, FLAT.orientation)
    assert statics.knuckles(state.angles)[-1] == pytest.approx(0.3 + 0.12j, abs=0.001)


@pytest.mark.parametrize(
    ("target", "cause", "least"),
    [
        ([0.3, 0.1, 0.1], "off to the side", 0.1),
        ([0.38, 0, -0.05], "at the floor", 0.05),
        ([1.0, 0, 0.1], "than the body is long", 0.56),
        ([0.0, 0, 0.4], "servos' strength", 0.05),
    ],
)
def test_what_cannot_be_reached_is_reported(controller, target, cause, least):
    controller.aim(np.array(target))
    controller.step(0.0, FLAT, latched=False)
    assert cause in controller.shortfall.cause
    assert controller.shortfall.distance >= least


@pytest.mark.parametrize(
    "design",
    [replace(PUBLISHED, servo_torque=0.03), PUBLISHED.weighed({"s8": 0.3}, others=0.4)],
    ids=["weak servos", "a head too heavy to lift"],
)
def test_the_reach_is_that_of_the_users_own_body(controller, design):
    own = Controller(ranges=BuildRanges(design=design))
    for each in controller, own:
        each.aim(np.array([0.3, 0, 0.12]))
        each.step(0.0, FLAT, latched=False)
    assert controller.shortfall is None
    assert "servos' strength" in own.shortfall.cause and own.shortfall.distance > 0.05


def test_a_body_that_does_not_follow_is_reported(controller):
    controller.aim(np.array([0.3, 0, 0.12]))
    for step in range(150):
        controller.step(step / 50, FLAT, latched=False)
    assert "limp, weak or blocked" in controller.shortfall.cause
    assert controller.shortfall.distance == pytest.approx(np.hypot(0.132, 0.111), abs=0.005)


def test_a_body_that_stays_down_is_reported_before_a_target_just_out_of_reach(controller):
    controller.aim(tip(FLAT) + np.array([0, 0, 0.065]))
    controller.step(0.0, FLAT, latched=False)
    assert str(controller.shortfall).startswith("the target is out of reach by 1")
    for step in range(1, 150):
        controller.step(step / 50, FLAT, latched=False)
    assert str(controller.shortfall).startswith("the body does not follow")
    assert controller.shortfall.distance == pytest.approx(0.06, abs=0.005)


def test_a_target_in_odom_is_seen_from_the_robots_heading(controller):
    turned = BodyState(np.zeros(8), np.array([1, 2, 0.009]), np.array([0, 0, 1, 1]) / np.sqrt(2))
    controller.aim(np.array([1, 2.3, 0.1]))
    controller.step(0.0, turned, latched=False)
    assert controller.shortfall is None


def test_a_target_that_is_no_point_is_refused(controller):
    with pytest.raises(IKError, match="must be numbers"):
        controller.aim(np.array([np.nan, 0, 0]))


def test_the_wheel_stays_closed_for_near_and_far_targets(controller):
    rig = Rig(start="wheel", randomize=False)
    start = tip(drive(rig, controller, 0.6)[-1][2])
    controller.aim(near := start + np.array([0.0, 0, -0.025]))
    steps = drive(rig, controller, 2)
    assert np.linalg.norm(tip(steps[-1][2]) - near) < 0.01
    assert controller.shortfall is None
    controller.aim(np.array([0.5, 0, 0.3]))
    steps += drive(rig, controller, 2)
    assert "open or roll" in controller.shortfall.cause
    assert all(sample.latched for sample, *_ in steps)
    assert max(abs(statics.knuckles(command)[-1]) for _, command, *_ in steps) < 1e-4
