"""The truth lies within two standard deviations 95 % of the time, however a value was found."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import ouro_ik
from ik.builders import arm
from ik.opensim_models import LEG
from ouro_ik import CoordinateTask, Markers, Matching, Settings, solve
from ouro_ik.formats.opensim.document import Document
from ouro_ik.formats.opensim.reader import read_model

FOREARM = Path(__file__).parent / "cases/forearm/arm.osim"
RATE = 100.0
SEEDS = range(4)


@pytest.fixture(scope="module")
def limb():
    return read_model(Document(LEG.encode(), "leg.osim"))


def motion(model, random, frames=300, size=0.15, hertz=2.0):
    """A few sines in each coordinate, about the initial pose."""
    count, times = len(model.dof_names), np.arange(frames)[:, None, None] / RATE
    rates, phases = random.uniform(0.1, 1, (2, 4, count)) * 2 * np.pi
    poses = model.initial_pose + size * np.sin(hertz * rates * times + phases).sum(axis=1) / 2
    poses[:, np.equal(model.dof_names, "knee")] -= 0.6
    return poses


def recorded(model, poses, random, noise=0.002):
    points = model.handle_positions(poses)
    return points + noise * random.normal(size=points.shape)


def solved(model, points, settings=None, measured=None):
    markers = Markers(points, model.handle_names, RATE, measured=measured)
    return solve(model, markers, settings, Matching(up="y"))


def scores(solution, poses):
    return np.abs(solution.poses - poses) / solution.deviations


def assert_honest(scores, most=0.98):
    """A bar that is far too wide fails too, even where the errors are not normal."""
    scores = np.concatenate([np.ravel(each) for each in scores])
    within, rms = np.mean(scores < 2), np.sqrt(np.mean(scores**2))
    assert 0.90 <= within <= most
    assert rms > 0.4


def on(model, *bodies):
    return np.array([name.startswith(bodies) for name in model.handle_names])


@pytest.mark.parametrize("noise", [0.0002, 0.002, 0.005])
def test_known_noise_and_gaps(limb, noise):
    found = []
    for random in map(np.random.default_rng, SEEDS):
        points = recorded(limb, poses := motion(limb, random), random, noise)
        for handle in random.integers(len(limb.handles), size=20):
            start = random.integers(290)
            points[start : start + random.integers(1, 40), handle] = np.nan
        found.append(scores(solved(limb, points), poses))
    assert_honest(found)
    for column in np.concatenate(found).T:
        assert_honest([column])


def test_a_whole_body(body, walk):
    poses, random = solve(body, walk).poses, np.random.default_rng(0)
    points = recorded(body, poses, random)
    points[random.random(points.shape[:2]) < 0.02] = np.nan
    assert_honest([scores(solved(body, points), poses)])


@pytest.mark.parametrize("case", ["weights", "noisy markers", "noisy frames"])
def test_uneven_weights_and_noise(limb, case):
    random = np.random.default_rng(1)
    poses, noise = motion(limb, random, 600), np.full((600, len(limb.handles), 1), 0.001)
    if case == "noisy markers":
        noise[:, on(limb, "foot", "toes")] *= 5
    if case == "noisy frames":
        noise[200:400] *= 5
    settings = Settings(weights={"*.1": 20, "*.2": 0.3} if case == "weights" else None)
    found = scores(solved(limb, recorded(limb, poses, random, noise), settings), poses)
    for part in (found[:200], found[200:400], found[:, limb.dof_names.index("ankle")]):
        assert_honest([part])


def test_one_bad_frame_has_wider_bars_than_its_neighbours(limb):
    random, noise = np.random.default_rng(0), np.full((100, 1, 1), 0.001)
    noise[50] *= 5
    bars = solved(limb, recorded(limb, motion(limb, random, 100), random, noise)).deviations
    assert (bars[50] > 1.2 * bars[49]).all() and (bars[50] > 2.5 * bars[30]).all()


@pytest.mark.parametrize("gap", [slice(150, 152), slice(140, 165), slice(0, 20), slice(90, 200)])
def test_a_bridged_gap(limb, gap):
    found = []
    for random in map(np.random.default_rng, range(12)):
        points = recorded(limb, poses := motion(limb, random), random, 0.001)
        points[gap] = np.nan
        solution = solved(limb, points)
        assert solution.unseen[gap].all()
        found.append(scores(solution, poses)[gap])
    assert_honest(found, most=1.0)


def test_a_coordinate_that_is_never_seen_may_be_anywhere_in_its_range(limb):
    random = np.random.default_rng(0)
    points = recorded(limb, motion(limb, random, 30), random)
    points[:, on(limb, "foot", "toes")] = np.nan
    bars = solved(limb, points).coordinate_deviations()
    assert bars["ankle"] == pytest.approx(6 / np.sqrt(12), rel=0.05)
    assert bars["knee"].max() < 0.03
    assert bars["beta"] == pytest.approx(0.4 * bars["knee"])
    assert not bars["mtp"].any()


@pytest.mark.parametrize("noise", [0.0001, 0.0003, 0.001])
def test_a_barely_seen_forearm(noise):
    model, found = ouro_ik.load_skeleton(FOREARM), []
    for seed, swing in enumerate([0.0, 0.2, 0.4, 0.6] * 2):
        random = np.random.default_rng(seed)
        poses = motion(model, random, 200, size=1.0, hertz=1.0) - model.initial_pose
        poses = np.radians([20, -10, 5, 60, 50]) + poses * [0.2, 0.2, 0.2, 0.2, swing]
        solution = solved(model, recorded(model, poses, random, noise))
        assert solution.barely_seen[:, -1].all()
        found.append(scores(solution, poses))
    assert_honest(found)
    assert_honest([np.concatenate(found)[:, -1]], most=1.0)


@pytest.mark.parametrize("beyond", [0.0, 0.1])
def test_a_coordinate_on_its_limit(limb, beyond):
    random, knee = np.random.default_rng(0), limb.dof_names.index("knee")
    poses = motion(limb, random, 600)
    poses[:, knee] = np.minimum(poses[:, knee] + 0.9, 0.1 + beyond)
    solution = solved(limb, recorded(limb, poses, random))
    assert np.mean(solution.poses[:, knee] == 0.1) > 0.2
    assert_honest([scores(solution, poses)[:, knee]], most=1.0)


@pytest.mark.parametrize(("hertz", "cutoff"), [(1.0, 6.0), (4.0, 6.0), (8.0, 6.0), (2.0, 15.0)])
def test_a_low_pass_narrows_the_bars_unless_it_cuts_into_the_motion(limb, hertz, cutoff):
    found = []
    for random in map(np.random.default_rng, SEEDS):
        poses = motion(limb, random, size=0.15 / hertz, hertz=hertz)
        points = recorded(limb, poses, random)
        filtered = signal.sosfiltfilt(signal.butter(2, cutoff, fs=RATE, output="sos"), points, 0)
        solution = solved(limb, filtered, measured=points)
        found.append(scores(solution, poses))
    assert_honest(found, most=0.98 if 2 * hertz < cutoff else 1.0)
    if 2 * hertz < cutoff:
        assert np.median(solution.deviations / solved(limb, points).deviations) < 0.7


def test_a_filled_sample_is_not_seen(limb):
    random, ankle = np.random.default_rng(0), limb.dof_names.index("ankle")
    points = recorded(limb, motion(limb, random), random)
    measured = points.copy()
    measured[100:130, on(limb, "foot", "toes")] = np.nan
    solution = solved(limb, points, measured=measured)
    assert solution.missing == 30 * 6
    assert np.flatnonzero(solution.unseen[:, ankle]).tolist() == list(range(100, 130))
    assert solution.deviations[115, ankle] > 3 * solution.deviations[90, ankle]
    markers = Markers(points, measured=measured)
    assert np.isnan(replace(markers, rate=50)[100:].measured[0]).any()


@pytest.mark.parametrize(
    "settings",
    [Settings(rest=0.01), Settings(coordinates={"ankle": CoordinateTask(0.001)})],
    ids=["rest", "task"],
)
def test_a_pull_away_from_the_markers_is_in_the_bar(limb, settings):
    random = np.random.default_rng(0)
    poses = motion(limb, random)
    found = scores(solved(limb, recorded(limb, poses, random), settings), poses)
    assert_honest([found[:, limb.dof_names.index("ankle")]], most=1.0)


def test_without_residuals_the_noise_comes_from_the_jitter():
    model, random = arm(start=1.0), np.random.default_rng(0)
    poses = motion(model, random, 600, hertz=1.0)
    points = recorded(model, poses, random, np.array([0.001, 0.001, 0.001]))
    assert_honest([scores(solved(model, points), poses)])
