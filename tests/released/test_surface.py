"""All that release 0.1.0 offered to programs is still there. Additions are allowed."""

import json

import gymnasium
import pytest

from released import surface
from support.processes import wait_until

RELEASED = json.loads(surface.SURFACE.read_text())


def broken(then, now, path=""):
    """A line for each thing that a program written against `then` would miss in `now`."""
    if isinstance(then, dict):
        lines = [f"{path}/{key} is gone" for key in then if key not in now]
        for key in then.keys() & now.keys():
            lines += broken(then[key], now[key], f"{path}/{key}")
        return lines
    if path.endswith("/required"):
        return [f"{path} has gained {name}" for name in now if name not in then]
    if isinstance(then, list) and not path.endswith("/default"):
        return [f"{path} has lost {name}" for name in then if name not in now]
    return [] if then == now else [f"{path} was {then!r}, and is {now!r}"]


def test_the_comparison_allows_additions_and_nothing_else():
    then = {"a": {"default": 1, "choices": [1, 2]}, "b": {}, "required": ["a"]}
    more = {"a": {"default": 1, "choices": [1, 2, 3]}, "b": {}, "c": {}, "required": []}
    less = {"a": {"default": 2, "choices": [2]}, "required": ["a", "c"]}
    assert broken(then, more) == []
    assert len(broken(then, less)) == 4


@pytest.mark.parametrize("section", ["commands", "graphs", "exports"])
def test_names_and_defaults_are_kept(section):
    assert broken(RELEASED[section], getattr(surface, section)()) == []


def test_executables_are_kept():
    pytest.importorskip("rclpy", reason="the ros extra is not installed")
    assert broken(RELEASED["executables"], surface.executables()) == []


@pytest.mark.parametrize("line", RELEASED["json"], ids=lambda line: "-".join(line.split()[:2]))
def test_json_keys_are_kept(line, tmp_path, monkeypatch):
    if line.startswith("train"):
        pytest.importorskip("stable_baselines3", reason="the train extra is not installed")
    monkeypatch.chdir(tmp_path)
    assert broken(RELEASED["json"][line], surface.json_keys(line)) == []


@pytest.mark.parametrize("line", RELEASED["live"], ids=lambda line: line.split()[0])
def test_topics_services_and_parameters_are_kept(line, probe, start):
    run = start("launch", *surface.words(line), probe.argument)

    def missing():
        return broken(RELEASED["live"][line], surface.live_graph(probe))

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
