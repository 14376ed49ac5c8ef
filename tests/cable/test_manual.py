"""The examples in the manual work as they are printed."""

import re

import yaml

from cable.kit import ROOT
from ouro_cable import Scene, animate_many


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(blocks("cables/replay.md", "python")), names)
    assert [event.kind for event in names["track"].events] == ["grasp", "release"]
    assert list(names["tracks"]) == ["hose", "stiff"]


def test_the_yaml_examples_make_one_scene():
    cables, cycle, bodies = map(yaml.safe_load, blocks("cables/reference.md", "yaml")[:3])
    tracks = animate_many(Scene(**cables, **cycle, **bodies))
    assert (list(tracks), tracks.bodies[0].frame) == (["hose"], "turret")
