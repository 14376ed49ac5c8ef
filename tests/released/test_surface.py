"""Every name that the last release documented is still there. Additions are allowed."""

import gymnasium
import pytest

from released import surface
from support.processes import wait_until

RELEASED = surface.released()


@pytest.mark.parametrize("names", surface.LISTS)
def test_names_are_kept(names):
    assert RELEASED[names.__name__] - set(names()) == set()


@pytest.mark.slow
@pytest.mark.parametrize("line", surface.WITH_JSON, ids=lambda line: "-".join(line.split()[:2]))
def test_json_keys_are_kept(line, tmp_path, monkeypatch):
    if line.startswith("train"):
        pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    monkeypatch.chdir(tmp_path)
    assert RELEASED[line] - set(surface.json_keys(line)) == set()


@pytest.mark.slow
@pytest.mark.parametrize("line", surface.LAUNCHES, ids=lambda line: line.split()[0])
def test_topics_and_services_are_kept(line, probe, start):
    run = start("launch", *surface.words(line), probe.argument)

    def missing():
        return RELEASED[line] - set(surface.live_graph(probe))

    wait_until(lambda: not missing(), explain=lambda: f"{missing()}\n{run.output}")


@pytest.mark.parametrize("task", ["roll", "bite", "crawl"])
def test_the_gymnasium_environments_are_kept(task):
    options = {"task": task, "world": "reference", "randomize": False, "robot": None}
    one = gymnasium.make("ouro_policy:Ouro-v0", **options)
    many = gymnasium.make_vec("ouro_policy:Ouro-v0", num_envs=2, threads=1, **options)
    for env, shape in ((one, (66,)), (many, (2, 66))):
        observation, info = env.reset(seed=1)
        assert (observation.shape, env.action_space.shape) == (shape, (*shape[:-1], 8))
        assert {"distance", "current", "latched", "tipped", "diverged"} <= set(info)
        env.close()
