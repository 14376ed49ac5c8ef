"""The fast engine, held against MuJoCo."""

from dataclasses import replace

import numpy as np
import pytest

from ouro_common.errors import OuroError
from ouro_core.body_state import Start
from ouro_core.profile import RobotProfile
from ouro_policy.behaviors import scripts
from ouro_policy.observation import FrameStack, published_frame
from ouro_policy.policy import SHIPPED, Policy
from ouro_sim.robots import Conditions, Robots, needs_3d
from ouro_sim.shadows import replay
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC, REFERENCE, Shove

ENGINES = ("fast", "mujoco")
HEAVY = RobotProfile(mass_kg={"battery": 0.055}, battery_link="s2", servo_torque_nm=0.2)


def on(**piece):
    return Conditions(replace(REALISTIC, terrain=Terrain.parse([piece])))


def started(engine, start, conditions, seeds, threads=1):
    robots = Robots(len(seeds), threads, conditions.ranges.design, engine)
    robots.reset(range(len(seeds)), seeds, start, conditions)
    return robots


def perform(robots, motion, seconds):
    """Each robot's distance and mean current, under a script or the name of a shipped policy."""
    state, steps, current = robots.state, round(seconds / 0.02), 0.0
    first, frames = state.centre[:, 0].copy(), FrameStack(robots.count, published_frame, {})
    frames.restart(state.reading)
    policy = None if callable(motion) else Policy.load(SHIPPED / f"{motion}.npz")
    for step in range(steps):
        action = policy.act(frames.observations()) if policy else np.zeros((robots.count, 8))
        robots.command(policy.centre + policy.scale * action if policy else motion(0.02 * step))
        robots.advance()
        frames.push(state.reading, action)
        current += robots.mean_current() / steps
    return state.centre[:, 0] - first, current


def both(start, conditions, builds, motion, seconds):
    batches = [started(engine, start, conditions, range(builds)) for engine in ENGINES]
    return batches, *(np.array(perform(robots, motion, seconds)) for robots in batches)


@pytest.mark.parametrize(
    ("start", "conditions"),
    [
        ("flat", Conditions(REFERENCE)),
        ("back", Conditions(REALISTIC)),
        ("flat", Conditions(REALISTIC, HEAVY.ranges())),
        ("flat", on(kind="ramp", at_m=-1, angle_deg=12, length_m=2, friction=1.2)),
    ],
    ids=["reference", "on its back", "heavy", "on a ramp"],
)
def test_the_wave_goes_as_far_on_as_much_current(start, conditions):
    (ours, theirs), fast, peer = both(start, conditions, 3, scripts.wave, 3)
    assert abs(peer[0]).min() > 0.03
    assert fast.mean(axis=1) == pytest.approx(peer.mean(axis=1), rel=0.05)
    assert ours.state.height == pytest.approx(theirs.state.height, abs=0.002)


@pytest.mark.parametrize(("script", "is_wheel"), [(scripts.bite, True), (scripts.cobra, False)])
def test_other_scripts_end_in_the_same_shape_on_as_much_current(script, is_wheel):
    batches, fast, peer = both("flat", Conditions(REALISTIC), 4, script, 3.5)
    assert fast[1].mean() == pytest.approx(peer[1].mean(), rel=0.05)
    assert all(robots.state.latched.any() == is_wheel for robots in batches)
    assert np.median(abs(batches[0].state.angles - batches[1].state.angles)) < 0.03


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "start", "conditions", "builds", "seconds"),
    [
        ("crawl", "flat", Conditions(REALISTIC), 8, 4),
        ("roll", "wheel", Conditions(REFERENCE), 16, 4),
        ("crawl", "flat", on(kind="sill", at_m=0.25, height_m=0.008, length_m=0.08), 12, 4),
        ("roll", "wheel", on(kind="step", at_m=0.4, height_m=-0.03), 16, 3),
    ],
    ids=["crawl", "roll", "crawl over a sill", "roll down a step"],
)
def test_the_shipped_policies_go_as_far_on_as_much_current(
    policy, start, conditions, builds, seconds
):
    _, fast, peer = both(start, conditions, builds, policy, seconds)
    # Whether a wheel gets going at once is chance, so each build is paired with itself.
    assert np.median(fast / peer, axis=1) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
def test_the_shipped_bite_latches_on_as_much_current():
    batches, fast, peer = both("flat", Conditions(REALISTIC), 16, "bite", 2)
    assert min(robots.state.latched.sum() for robots in batches) >= 13
    assert np.median(fast[1] / peer[1]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("start", ["flat", "wheel", "back"])
def test_it_settles_into_the_same_state_and_readings(start):
    ours, theirs = (started(engine, start, Conditions(REALISTIC), range(3)) for engine in ENGINES)
    for robots in (ours, theirs):
        robots.advance(300 * (start == "back"))  # On its battery, it sags for longer.
    assert ours.state.imu == pytest.approx(theirs.state.imu, abs=0.4)
    assert ours.state.pull == pytest.approx(theirs.state.pull, abs=0.03)
    noises = [(each.state.reading[:, :12] - each.state.imu) for each in (ours, theirs)]
    assert noises[0] == pytest.approx(noises[1], abs=0.1)
    a, b = ours.body_state(2), theirs.body_state(2)
    assert abs(a.orientation @ b.orientation) > 0.999
    for name, room in {"position": 0.003, "velocity": 0.01, "angular_velocity": 0.2}.items():
        assert getattr(a, name) == pytest.approx(getattr(b, name), abs=room)


def test_a_wall_stops_a_wheel_and_a_step_stops_a_strap():
    for start, motion, piece, reach in (
        ("wheel", "roll", {"kind": "wall"}, 0.03),
        ("flat", "crawl", {"kind": "step", "height_m": 0.2}, 0.1),
    ):
        distances, _ = perform(started("fast", start, on(at_m=0.4, **piece), range(16)), motion, 5)
        assert np.median(distances) > 0.15 and distances.max() < 0.4 - reach


def test_a_curled_body_does_not_pass_through_itself():
    limp = [started(engine, "wheel", Conditions(), range(3)) for engine in ENGINES]
    for robots in limp:
        robots.state.magnet[:] = np.inf
        robots.go_limp(range(3))
        robots.advance(750)
    assert limp[0].state.height == pytest.approx(limp[1].state.height, abs=0.004)
    spirals = [started(engine, "flat", Conditions(randomize=False), [0]) for engine in ENGINES]
    for robots in spirals:
        perform(robots, lambda time: min(time, 1) * np.repeat([0, 1.5], [3, 5]), 2)
    curls = [robots.state.angles[0, 3:].sum() for robots in spirals]
    assert curls[0] == pytest.approx(curls[1], abs=0.1) and curls[0] < 5 * 1.5 - 0.7


def test_the_latch_bursts_under_the_same_pull():
    batches, *_ = both("wheel", Conditions(REALISTIC), 3, scripts.startle, 1.5)
    assert not any(robots.state.latched.any() for robots in batches)


def test_a_seed_gives_one_episode_whatever_its_lane_its_neighbours_or_the_stride():
    conditions = on(kind="sill", at_m=[0.15, 0.25], height_m=0.01, length_m=0.05)
    alone = started("fast", "flat", conditions, [7])
    crowd = started("fast", "wheel", Conditions(), range(19), threads=2)
    crowd.reset([12], [7], "flat", conditions)
    crowd._shards[1].bodies["motion"]["spin"][2] = np.nan
    for step in range(100):
        for robots in (alone, crowd):
            robots.command(scripts.wave(0.02 * step))
        alone.advance()
        crowd.advance(3)
        crowd.advance(7, [1, 10, 12, 18])
    for name in ("reading", "centre", "angles", "peak_angle", "heat"):
        assert np.array_equal(getattr(alone.state, name)[0], getattr(crowd.state, name)[12])
    assert np.flatnonzero(crowd.state.diverged).tolist() == [10]
    crowd.reset([10], [0], "flat", conditions)
    assert not crowd.state.diverged.any()


def test_a_replay_follows_its_recording_on_either_engine():
    builds, rows = [Conditions().draw(seed) for seed in range(3)], np.arange(80)
    latched = np.outer([False, True, True], rows >= 0)
    aims = np.where(latched[..., None], 0.7, np.array([scripts.wave(row / 100) for row in rows]))
    aims[0, 50:] = np.nan
    recording = (aims, 0.03 * rows * latched, 3.0 * latched, latched, 5, [80, 80, 40])
    fast, peer = (
        replay(builds, REALISTIC, np.zeros((3, 8)), *recording, engine=name) for name in ENGINES
    )
    assert fast.currents.mean(axis=1) == pytest.approx(peer.currents.mean(axis=1), rel=0.05)
    assert fast.readings[1, 30:, 10].mean() == pytest.approx(3, rel=0.15)
    assert not fast.loads[0, 50:].any() and not fast.readings[2, 40:].any()


def test_it_says_what_it_cannot_do(tmp_path):
    (tmp_path / "room.xml").write_text(
        '<mujoco><worldbody><geom type="box" size=".1 .1 .1" pos="1 0 0"/></worldbody></mujoco>'
    )
    room = Terrain.parse([{"kind": "mjcf", "file": "room.xml"}], tmp_path)
    for start, world, reason in (
        ("side", REFERENCE, "upright plane"),
        (Start(roll=0.3), REFERENCE, "upright plane"),
        ("flat", replace(REFERENCE, shove=Shove()), "sideways"),
        ("flat", replace(REFERENCE, terrain=room), "MJCF shapes"),
    ):
        with pytest.raises(OuroError, match=f'{reason}.*Use the engine "mujoco"'):
            started("fast", start, Conditions(world), [0])
    assert needs_3d("back", REALISTIC) is None
    with pytest.raises(OuroError, match="engine"):
        Robots(1, engine="quick")
