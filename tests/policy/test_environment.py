import pickle
from copy import deepcopy
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from ouro_core import OuroError
from ouro_policy import Policy
from ouro_policy.behaviors import scripts
from ouro_policy.tasks import TASKS
from ouro_sim.robots import Conditions, Robots

ID = "ouro_policy:Ouro-v0"


def nominal_run(task, script, seconds):
    env = gymnasium.make(ID, task=task, randomize=False)
    env.reset(seed=0)
    rewards, infos = [], []
    for step in range(round(seconds / 0.02)):
        action = (script(step * 0.02) - TASKS[task].centre) / TASKS[task].scale
        observation, reward, _, _, info = env.step(action)
        rewards.append(reward)
        infos.append(info)
    return observation, sum(rewards), np.mean([info["current"] for info in infos]), infos


# The expected values are those of the original simulator.
def test_the_wave_matches_the_original():
    _, total, current, infos = nominal_run("crawl", scripts.wave, 6)
    assert (infos[-1]["distance"], current, total) == pytest.approx(
        (0.1887, 1.807, 40.05), rel=0.03
    )


def test_the_scripted_bite_matches_the_original():
    _, total, current, infos = nominal_run("bite", scripts.bite, 6)
    latched_at = 0.02 * (1 + [info["latched"] for info in infos].index(True))
    assert (latched_at, current, total) == pytest.approx((2.36, 1.150, 149.9), rel=0.03)


def test_the_standing_wheel_matches_the_original():
    _, total, current, _ = nominal_run("roll", scripts.wheel, 2)
    assert (current, total) == pytest.approx((0.843, -25.24), rel=0.03)


def test_a_stroll_pays_for_speed_up_to_a_limit_and_more_for_current():
    roll, stroll = (gymnasium.make(ID, task=task) for task in ("roll", "stroll"))
    (observation, _), policy, distance = roll.reset(seed=1), Policy.load("roll"), 0.0
    stroll.reset(seed=1)
    for _ in range(60):
        action = policy.act(observation)
        observation, reward, *_, info = roll.step(action)
        speed, distance = (info["distance"] - distance) / 0.02, info["distance"]
        forgone = 4 * (min(speed, 0.25) - min(speed, 0.12)) + 0.5 * info["current"]
        assert stroll.step(action)[1] == pytest.approx(reward - forgone)
    assert speed > 0.25


def test_the_frame_matches_the_original():
    pose = np.array([0, 0, 0, 0, 0, 0.6, 0.4, -0.3])
    frame = nominal_run("crawl", lambda _: pose, 2)[0][44:]
    assert frame[:6] == pytest.approx([0.458, 0, 0.888, 0.028, 0, 0.999], abs=0.005)
    assert frame[12] == pytest.approx(0.178, rel=0.03)
    assert frame[14:] == pytest.approx(pose / 0.8)


def latched_after(script, seconds, start, builds):
    robots, latched = Robots(builds), []
    robots.reset(range(builds), range(builds), start, Conditions())
    for step in range(round(seconds / 0.02)):
        robots.command(script(step * 0.02))
        robots.advance()
        latched.append(robots.state.latched.copy())
    return np.array(latched)


@pytest.mark.slow
def test_counts_on_random_builds_match_the_original():
    assert latched_after(scripts.bite, 6, "flat", 60)[-1].sum() == pytest.approx(36, abs=8)
    assert latched_after(scripts.startle, 1, "wheel", 30).all(axis=0).sum() <= 2


@pytest.mark.parametrize("task", TASKS)
def test_both_checkers_pass(task):
    check_env(gymnasium.make(ID, task=task).unwrapped)
    pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    check_for_sb3(gymnasium.make(ID, task=task))


def test_frames_start_alike_and_then_stack_oldest_first():
    env = gymnasium.make(ID)
    first = env.reset(seed=3)[0].reshape(3, 22)
    assert (first == first[0]).all() and not first[:, 14:].any()
    env.step(np.full(8, 0.25))
    frames = env.step(np.full(8, 7.0))[0].reshape(3, 22)
    assert frames[:, 14].tolist() == [0, 0.25, 1]
    assert np.array_equal(frames[0], first[0])


def test_a_robot_in_a_vector_lives_a_single_environments_episodes():
    many, one = gymnasium.make_vec(ID, 3, task="bite", threads=2), gymnasium.make(ID, task="bite")
    many.reset(seed=10)
    one.reset(seed=12)
    for _ in range(300):
        batch, single = many.step(np.zeros((3, 8))), one.step(np.zeros(8))
    assert np.array_equal(batch[0][2], single[0]) and batch[1][2] == single[1]
    assert batch[3].all() and single[3]
    observations, rewards, _, truncated, _ = many.step(np.zeros((3, 8)))
    assert np.array_equal(observations[2], one.reset()[0])
    assert not rewards.any() and not truncated.any()


def test_a_burst_wheel_ends_the_episode_at_a_price():
    env = gymnasium.make(ID, randomize=False)
    env.reset(seed=0)
    env.unwrapped._vector._episodes.robots.state.magnet[:] = 0.05
    steps = (env.step(np.array([1, 1, 1, -1, -1, 1, 1, 1.0])) for _ in range(50))
    _, reward, _, truncated, info = next(step for step in steps if step[2])
    assert reward < -39 and not truncated and not info["latched"]


def test_a_diverged_robot_is_reported_and_reset_and_its_neighbour_goes_on(caplog):
    env = gymnasium.make_vec(ID, 2, threads=1)
    env.reset(seed=5)
    env._episodes.robots._shards[0].batch.qvel[1, 0] = np.inf
    observations, rewards, terminated, truncated, info = env.step(np.zeros((2, 8)))
    assert truncated.tolist() == info["diverged"].tolist() == [False, True]
    assert np.isfinite(observations).all() and rewards[1] == 0 and not terminated.any()
    assert "seed 6 diverged" in caplog.text
    assert not env.step(np.zeros((2, 8)))[4]["diverged"].any()


def test_mistakes_are_named():
    with pytest.raises(OuroError, match="roll, bite, crawl"):
        gymnasium.make(ID, task="fly")
    env = gymnasium.make(ID)
    env.reset()
    with pytest.raises(OuroError, match="8 finite numbers"):
        env.step(np.full(8, np.nan))


def test_info_has_the_true_pose():
    env = gymnasium.make(ID, task="crawl", randomize=False)
    env.reset(seed=0)
    for _ in range(40):
        info = env.step(np.eye(8)[7] * 0.75)[4]
    assert info["angles"] == pytest.approx(np.eye(8)[7] * 0.6, abs=0.08)
    assert info["position"][2] == pytest.approx(0.009, abs=0.002)
    assert info["orientation"] == pytest.approx([0, 0, 0, 1], abs=0.03)


def test_it_renders_with_no_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    env = gymnasium.make(ID, task="crawl", render_mode="rgb_array")
    heights = []
    for start in ("flat", "wheel"):
        env.reset(seed=0, options={"start": start})
        picture = env.render()
        heights.append((np.ptp(picture, axis=2) > 60).any(axis=1).sum())
    assert (picture.shape, picture.dtype) == ((280, 560, 3), np.uint8)
    assert heights[1] > 1.3 * heights[0] > 0
    many = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    many.reset(seed=0)
    assert len(many.render()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pose": 1}, "Choose from: goal, start"),
        ({"start": "ball"}, "flat, wheel"),
        ({"goal": {"speed": 0.1}}, "roll has no goal"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(OuroError, match=message):
        gymnasium.make(ID).reset(options=options)


def length_of(env):
    env.reset(seed=0)
    action = np.zeros(env.action_space.shape)
    return next(step for step in range(1, 200) if np.all(env.step(action)[3]) or step == 199)


@pytest.mark.parametrize(("limit", "length"), [(None, 50), (20, 20), (120, 120), (-1, 199)])
def test_max_episode_steps_shortens_or_lengthens_an_episode(limit, length):
    given = {"task": replace(TASKS["crawl"], seconds=1.0), "max_episode_steps": limit}
    assert length_of(env := gymnasium.make(ID, **given)) == length
    assert length_of(gymnasium.make_vec(ID, 2, **given)) == length
    assert length_of(gymnasium.make_vec(ID, 1, vectorization_mode="sync", **given)) == length
    if limit != -1:  # Gymnasium's spec forgets that.
        assert length_of(gymnasium.make(env.spec)) == length


def test_partial_seeds_and_a_reset_mask_work_as_in_gymnasiums_own_vector():
    ours, theirs = (
        gymnasium.make_vec(ID, 3, vectorization_mode=mode, max_episode_steps=6)
        for mode in ("vector_entry_point", "sync")
    )
    mask, action = np.array([False, True, True]), np.full((3, 8), 0.1)

    def lived(env):
        yield env.reset(seed=5)[0]
        yield env.reset(seed=[1, None, 7])[0]
        for step in range(20):
            yield from env.step(action)[:4]
            if step in (2, 5):
                observations, info = env.reset(seed=[None, None, 3], options={"reset_mask": mask})
                yield from (observations, info["_distance"])

    assert all(map(np.array_equal, lived(ours), lived(theirs)))
    with pytest.raises(OuroError, match="3 booleans"):
        ours.reset(options={"reset_mask": [1, 2]})


@pytest.mark.parametrize("copied", [deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_exactly_as_the_original(copied):
    one = gymnasium.make(ID, task="drive")
    many = gymnasium.make_vec(ID, 3, task="drive", max_episode_steps=12)
    for env in (one, many):
        assert np.array_equal(copied(env).reset(seed=1)[0], env.reset(seed=1)[0])
        env.action_space.seed(0)
        for step in range(40):
            env.step(0.2 * env.action_space.sample())
            if step == 4 and env is many:
                env.reset(options={"reset_mask": np.array([False, True, False])})
        twin = copied(env)
        for _ in range(20):
            action = 0.2 * env.action_space.sample()
            assert all(map(np.array_equal, twin.step(action)[:4], env.step(action)[:4]))
        assert np.array_equal(twin.reset()[0], env.reset()[0])
    assert len(many._history) <= 2


def test_the_fast_engine_gives_the_same_builds_and_nearly_the_same_crawl():
    policy, distances = Policy.load("crawl"), {}
    for engine in ("mujoco", "fast"):
        envs = gymnasium.make_vec(ID, 8, task="crawl", engine=engine)
        observations, _ = envs.reset(seed=0)
        for _ in range(150):
            observations, *_, info = envs.step(policy.act(observations))
        distances[engine] = info["distance"]
    assert not np.array_equal(*distances.values())
    assert distances["fast"].mean() == pytest.approx(distances["mujoco"].mean(), rel=0.1)
    with pytest.raises(OuroError, match="planar"):
        gymnasium.make(ID, engine="fast").reset(options={"start": "side"})
