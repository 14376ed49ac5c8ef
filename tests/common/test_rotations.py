"""Against SciPy."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from ouro_common import poses, rotations

RPY = np.random.default_rng(0).uniform(-3, 3, (20, 3))
TURNS = Rotation.from_euler("xyz", RPY)
QUATERNIONS = TURNS.as_quat()


def test_conversions():
    assert_allclose(rotations.from_rpy(RPY), QUATERNIONS, atol=1e-12)
    assert_allclose(rotations.matrix(2 * QUATERNIONS), TURNS.as_matrix(), atol=1e-12)
    assert_allclose(rotations.matrix(QUATERNIONS[0]), TURNS[0].as_matrix(), atol=1e-12)
    back = rotations.from_matrices(TURNS.as_matrix())
    assert_allclose(np.abs(np.sum(back * QUATERNIONS, axis=1)), 1)
    assert rotations.w_first([1, 2, 3, 4]).tolist() == [4, 1, 2, 3]
    assert rotations.from_w_first([4, 1, 2, 3]).tolist() == [1, 2, 3, 4]


def test_poses_compose_and_invert():
    pose = np.c_[RPY, QUATERNIONS]
    assert_allclose(poses.to_world(pose, np.ones(3)), RPY + TURNS.apply(np.ones(3)))
    assert_allclose(poses.compose(pose, poses.invert(pose)) - poses.IDENTITY, 0, atol=1e-12)
