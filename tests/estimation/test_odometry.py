"""The estimator's travel and height, in MuJoCo, which its network never saw."""

import math
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ik.simulated import Rig, centre
from ouro_common import rotations
from ouro_core.footprint import footprint
from ouro_core.profile import BuildRanges
from ouro_description.design import PUBLISHED
from ouro_estimation import odometry
from ouro_estimation.evidence import FRAME_SECONDS, Loads
from ouro_policy.behaviors import climb, flip, scripts
from ouro_policy.behaviors.drive.wheel import LeaningOval
from ouro_policy.repertoire import Repertoire
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC


def ends(start, make_behavior, seconds, *pieces, builds=3, **conditions):
    """The last true state and estimate of each build."""
    world = replace(REALISTIC, terrain=Terrain.parse(pieces))
    rigs = (Rig(seed, start, world=world, **conditions) for seed in range(builds))
    return [rig.run(seconds, make_behavior())[-1][2:] for rig in rigs]


def places(states):
    return np.array([[centre(each) for each in pair] for pair in states]).transpose(1, 2, 0)


def climbing():
    return lambda sample: climb.stride_for(1, on_ramp=False).angles(sample.time)


def test_a_wheel_knows_how_high_a_ramp_took_it():
    ramp = {"kind": "ramp", "at_m": 0.3, "angle_deg": 9, "length_m": 0.5}
    states = ends("wheel", lambda: LeaningOval(0.3).step, 4.5, ramp)
    (x, _, z), (our_x, _, our_z) = places(states)
    assert np.median(z) > 0.13
    assert np.median(abs(our_z - z)) < 0.02
    assert np.median(abs(our_x / x - 1)) < 0.05
    assert np.median([ours.floor_height for _, ours in states]) == pytest.approx(0.079, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("tilt", [-2, 2])
def test_a_wheel_knows_its_height_past_a_sill_a_ramp_and_a_step_on_a_tilted_floor(tilt):
    pieces = [
        {"kind": "sill", "at_m": 0.6, "height_m": 0.02, "length_m": 0.08},
        {"kind": "ramp", "at_m": 1.1, "angle_deg": 10, "length_m": 0.35},
        {"kind": "step", "at_m": 1.8, "height_m": -0.03},
    ]
    ranges = BuildRanges(tilt_along=(math.radians(tilt),) * 2)
    states = ends("wheel", lambda: LeaningOval(0.3).step, 9, *pieces, builds=5, ranges=ranges)
    (x, _, z), (_, _, our_z) = places(states)
    assert np.median(x) > 1.9
    assert np.median(abs(our_z - z)) < 0.02


def test_a_wheel_is_back_at_its_first_height_past_a_rug():
    rug = {"kind": "rug", "at_m": 0.3, "height_m": 0.01, "length_m": 0.25}
    states = ends("wheel", lambda: LeaningOval(0.4).step, 4.5, rug)
    assert np.median([abs(ours.floor_height) for _, ours in states]) < 0.001


def test_a_wheels_habit_is_taken_off_its_load_and_a_ramp_is_not():
    loads, speed, still = Loads(1, PUBLISHED), np.array([0.3]), np.zeros((1, 2))

    def climb_rates(frames, slope):
        for frame in frames:
            turn = -4 * FRAME_SECONDS * frame
            headings = np.exp(1j * (turn + np.radians([[160, 0]])))
            load = np.array([slope + 0.03 + 0.08 * math.sin(2 * turn + 1)])
            yield loads.describe(speed, load, still, headings, still, np.array([True]))[0, 0]

    level = np.abs(list(climb_rates(range(200), 0.0)))
    assert level[:40].max() > 0.015
    assert level[-40:].max() < 0.004
    assert np.mean(list(climb_rates(range(200, 220), 0.2))) == pytest.approx(0.06, rel=0.15)


@pytest.mark.slow
def test_the_training_gives_the_same_weights_twice_and_the_estimator_can_use_them(
    tmp_path, monkeypatch
):
    import torch

    folder = Path(__file__).parents[2] / "ouro_estimation" / "training"
    monkeypatch.syspath_prepend(folder)
    script = runpy.run_path(str(folder / "odometry.py"))
    monkeypatch.setattr(script["runs"], "PERIODS", 400)
    torch.set_num_threads(1)
    weights = []
    for _ in range(2):
        torch.manual_seed(0)
        frames, truths = map(torch.from_numpy, script["runs"].record(4, 8).values())
        network = script["Network"](frames, truths.shape[-1] - script["HINTS"])
        script["train"](network, frames.clone(), truths, 3)
        network.save(tmp_path / "weights.npz")
        weights.append(dict(np.load(tmp_path / "weights.npz")))
    np.testing.assert_equal(*weights)
    shapes = [{k: w.shape for k, w in each.items()} for each in (weights[0], odometry._weights())]
    assert shapes[0] == shapes[1]
    monkeypatch.setattr(odometry, "_weights", lambda: weights[0])
    ours = odometry.OdometryNetwork()
    speeds = [ours.judge(frame).speed for frame in frames[0].float().numpy()]
    taught = network(*network.split(frames[:1].float()))[0].speed[0].detach()
    assert speeds == pytest.approx(taught.tolist(), abs=1e-5)


@pytest.mark.slow
def test_a_straps_distance_is_known_and_a_level_floor_stays_level():
    states = ends("flat", lambda: Repertoire().create("crawl").step, 5, builds=5)
    (x, _, _), (our_x, _, _) = places(states)
    assert np.median(abs(our_x / x - 1)) < 0.05
    assert np.median([abs(ours.floor_height) for _, ours in states]) < 0.003


@pytest.mark.slow
def test_a_strap_knows_that_it_has_climbed_a_step():
    step = {"kind": "step", "at_m": 0.3, "height_m": 0.035}
    states = ends("flat", climbing, 12, step)
    (x, _, z), (our_x, _, our_z) = places(states)
    assert np.median([truth.floor_height for truth, _ in states]) == pytest.approx(0.035)
    assert np.median(abs(our_z - z)) < 0.02
    assert np.median(abs(our_x - x)) < 0.1


@pytest.mark.slow
def test_a_strap_that_slips_at_a_wall_does_not_go_through_it():
    (x, _, _), (our_x, _, _) = places(ends("flat", climbing, 12, {"kind": "wall", "at_m": 0.3}))
    assert np.median(abs(our_x - x)) < 0.15


def test_a_flip_is_followed_from_the_back():
    def somersault():
        return lambda sample: flip.somersault(min(sample.time, flip.MOTION_SECONDS))

    states = ends("back", somersault, 3.6)
    (x, _, _), (our_x, _, _) = places(states)
    assert np.median(abs(our_x - x)) < 0.1
    forward = np.array([1.0, 0.0, 0.0])
    facing = [[rotations.rotate(each.orientation, forward)[0] for each in pair] for pair in states]
    assert np.median(facing, axis=0) == pytest.approx([1, 1], abs=0.1)  # It began facing -x.


def test_a_robot_at_rest_stays_where_it_is():
    steps = Rig(seed=1, world=REALISTIC).run(5, lambda sample: scripts.flat(0))
    first, last = steps[50][-1], steps[-1][-1]
    assert footprint(last).x == pytest.approx(footprint(first).x, abs=0.002)
    assert last.floor_height == pytest.approx(0, abs=0.001)
