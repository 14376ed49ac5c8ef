import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ik.builders import EVERY_FORM
from ik.opensim_models import EVERY_JOINT
from ouro_common import rotations
from ouro_ik import IKError
from ouro_ik.formats.opensim.document import Document
from ouro_ik.formats.opensim.reader import read_model
from ouro_ik.formats.skel.reader import parse_skeleton
from ouro_ik.solving.kernels import cost


def coupled_joints():
    """A model with splines and couplings, whose last handle is a direction."""
    model = read_model(Document(EVERY_JOINT.encode(), "every.osim"))
    *points, last = model.handles
    return replace(model, handles=(*points, replace(last, is_direction=True)))


def differences(function, pose, step=1e-6):
    nudges = step * np.eye(len(pose))
    return np.stack([function(pose + d) - function(pose - d) for d in nudges], axis=-1) / (2 * step)


@pytest.mark.parametrize("spread", [0.0, 1e-4, 1.0])
def test_the_jacobian_matches_finite_differences(body, spread):
    for skeleton in (parse_skeleton(EVERY_FORM), body, coupled_joints()):
        pose = spread * np.random.default_rng(1).normal(size=len(skeleton.dof_names))
        pose[skeleton.chain.quaternions] += 0.7
        pose[skeleton.chain.dof_drives] += 0.1  # off the corner of a piecewise linear function
        expected = differences(skeleton.handle_positions, pose)
        np.testing.assert_allclose(skeleton.jacobian(pose), expected, atol=1e-8)


def derivatives(skeleton, goal, pose, curvature=0.0):
    tree = skeleton.chain.tree
    work = cost.new_scratch(tree, len(pose))
    value = cost.evaluate(tree, goal, pose, work)
    cost.find_gradient(tree, goal, pose, work)
    cost.find_hessian(tree, goal, work, curvature)
    return value, work


def random_goal(skeleton, random):
    """With one marker missing, and a task on the last degree of freedom."""
    rows, dofs = len(skeleton.handles) + 1, len(skeleton.dof_names)
    targets = random.normal(size=(rows, 3))
    targets[1] = np.nan
    pulls = (random.random(size) for size in (dofs, dofs, (2, dofs), 2))
    return cost.Goal(targets, random.random(rows), np.array([dofs - 1]), *pulls)


@pytest.mark.parametrize("skeleton", [parse_skeleton(EVERY_FORM), coupled_joints()])
def test_the_moments_give_the_same_normal_equations_as_the_jacobian(skeleton):
    goal, pose = random_goal(skeleton, np.random.default_rng(2)), skeleton.initial_pose + 0.01
    _, work = derivatives(skeleton, goal, pose)
    slope = differences(lambda q: derivatives(skeleton, goal, q)[0], pose)
    np.testing.assert_allclose(2 * work.gradient, slope, atol=1e-6)
    jacobian, weights = skeleton.jacobian(pose), (goal.weights * ~np.isnan(goal.targets[:, 0]))[:-1]
    expected = np.einsum("h,hri,hrk->ik", weights, jacobian, jacobian)
    expected += np.diag(goal.stiffness) + goal.rows.T @ goal.rows
    expected[-1, -1] += (
        goal.weights[-1] * weights @ [not each.is_direction for each in skeleton.handles]
    )
    np.testing.assert_allclose(work.hessian, np.tril(expected), atol=1e-12)


def test_the_curvature_completes_the_hessian(body):
    random = np.random.default_rng(3)
    for skeleton in (body, coupled_joints()):
        goal, pose = random_goal(skeleton, random), random.normal(size=len(skeleton.dof_names))
        _, work = derivatives(skeleton, goal, pose, curvature=1.0)
        hessian = differences(lambda q, s=skeleton, g=goal: derivatives(s, g, q)[1].gradient, pose)
        np.testing.assert_allclose(work.hessian, np.tril(hessian), atol=1e-6)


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
