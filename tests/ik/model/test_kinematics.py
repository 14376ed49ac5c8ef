import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ik.builders import EVERY_FORM
from ouro_common import rotations
from ouro_ik import IKError
from ouro_ik.formats.skel.reader import parse_skeleton
from ouro_ik.solving.kernels import cost


def differences(function, pose, step=1e-6):
    nudges = step * np.eye(len(pose))
    return np.stack([function(pose + d) - function(pose - d) for d in nudges], axis=-1) / (2 * step)


@pytest.mark.parametrize("spread", [0.0, 1e-4, 1.0])
def test_the_jacobian_matches_finite_differences(body, spread):
    for skeleton in (parse_skeleton(EVERY_FORM), body):
        pose = spread * np.random.default_rng(1).normal(size=len(skeleton.dof_names))
        pose[skeleton.chain.quaternions] += 0.7
        expected = differences(skeleton.handle_positions, pose)
        np.testing.assert_allclose(skeleton.jacobian(pose), expected, atol=1e-8)


def derivatives(skeleton, goal, pose):
    tree = skeleton.chain.tree
    work = cost.new_workspace(tree)
    value = cost.evaluate(tree, goal, pose, work)
    cost.find_gradient(tree, goal, pose, work)
    cost.find_hessian(tree, goal, work)
    return value, work


def random_goal(skeleton, random):
    handles, dofs = len(skeleton.handles), len(skeleton.dof_names)
    targets = random.normal(size=(handles, 3))
    targets[1] = np.nan
    sizes = (handles, dofs, dofs, (2, dofs), 2)
    return cost.Goal(targets, *(random.random(size) for size in sizes))


def test_the_moments_give_the_same_normal_equations_as_the_jacobian():
    skeleton = parse_skeleton(EVERY_FORM)
    goal, pose = random_goal(skeleton, np.random.default_rng(2)), skeleton.initial_pose
    _, work = derivatives(skeleton, goal, pose)
    slope = differences(lambda q: derivatives(skeleton, goal, q)[0], pose)
    np.testing.assert_allclose(2 * work.gradient, slope, atol=1e-6)
    jacobian, weights = skeleton.jacobian(pose), goal.weights * ~np.isnan(goal.targets[:, 0])
    expected = np.einsum("h,hri,hrk->ik", weights, jacobian, jacobian)
    expected += np.diag(goal.stiffness) + goal.rows.T @ goal.rows
    np.testing.assert_allclose(work.gauss_newton, np.tril(expected), atol=1e-12)


def test_the_curvature_completes_the_hessian(body):
    random = np.random.default_rng(3)
    goal, pose = random_goal(body, random), random.normal(size=len(body.dof_names))
    _, work = derivatives(body, goal, pose)
    hessian = differences(lambda q: derivatives(body, goal, q)[1].gradient, pose)
    np.testing.assert_allclose(work.gauss_newton + work.curvature, np.tril(hessian), atol=1e-6)


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_euler_angles_go_straight_through_gimbal_lock(axes):
    angles = np.linspace([0.3, 0, -0.2], [0.3, 4 * np.pi, -0.2], 81)
    quaternions = rotations.from_euler(angles, axes)
    expected = Rotation.from_euler("".join("XYZ"[axis] for axis in axes), angles)
    np.testing.assert_allclose(
        Rotation.from_quat(quaternions).as_matrix(), expected.as_matrix(), atol=1e-12
    )
    track = rotations.euler_track(quaternions, axes, angles[0])
    np.testing.assert_allclose(track, angles, atol=1e-9)


@pytest.mark.parametrize("pose", [np.zeros(4), np.full(5, np.nan), np.zeros((2, 2, 5))])
def test_a_bad_pose_never_reaches_the_kernels(leg, pose):
    with pytest.raises(IKError, match="pose"):
        leg.handle_positions(pose)
