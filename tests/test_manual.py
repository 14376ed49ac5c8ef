"""Runs the examples in the README and the docs, in order, with long work cut short."""

import re
import shlex
import subprocess

import pytest

from ouro_bringup import cli
from ouro_bringup.launching.graphs import GRAPHS
from ouro_core.profile import RobotProfile
from support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORTER = {
    "train": ["--steps", "512", "--envs", "16"],
    "evaluate": ["--builds", "1"],
    "demo": ["--builds", "1"],
    "run": ["--duration", "1", "--speed", "0", "--viewer", "none"],
}
# These need a robot, a person or a second terminal, or are slow; their own tests run them.
ONLY_PARSED = re.compile(
    r"ouro (doctor|calibrate|sysid|emulate|stress|limits|launch real|\w+ view|run .*--port)\b"
)


def examples(page):
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M):
        if language == "python":
            yield text
        else:
            lines = text.replace("\\\n", " ").splitlines()
            yield from filter(None, (shlex.split(line, comments=True) for line in lines))


def check_launch_arguments(graph, settings):
    known = {argument.name for argument in GRAPHS[graph.removesuffix(".launch.py")].arguments}
    assert {setting.split(":=")[0] for setting in settings if ":=" in setting} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, ouro, start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RobotProfile(latency_s=0.04).save(tmp_path / "robot.json")  # as `ouro sysid` leaves it
    variables = {}
    for example in examples(page):
        if isinstance(example, str):
            if not (tmp_path / "examples").exists():
                ouro("examples")
            exec(example, variables)
        elif example[0] == "make":
            subprocess.run(["make", "--dry-run", *example[1:]], cwd=ROOT, check=True)
        elif example[:2] == ["ros2", "launch"]:
            check_launch_arguments(example[3], example[4:])
        elif example[0] == "ouro":
            run_command(example[1:], ouro, start)


def run_command(words, ouro, start):
    cli._parser(words[0]).parse_args(words)
    if words[0] == "launch":
        check_launch_arguments(words[1], words[2:])
    if ONLY_PARSED.match(shlex.join(["ouro", *words])):
        return
    if words[0] == "launch" and "--show-args" not in words:
        pytest.importorskip("rclpy", reason="the ros extra is not installed")
        run = start(*words, "duration:=1", "viewer:=none", "namespace:=manual")
        assert run.finish() == 0, run.output
    else:
        code, _, err = ouro(*words, *SHORTER.get(words[0], []))
        assert code == 0, err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_reference_names_every_topic_graph_and_argument():
    topics = pytest.importorskip("ouro_core.ros.topics")
    names = {each.name for each in vars(topics).values() if isinstance(each, topics.Topic)}
    names |= {*GRAPHS, *(a.name for graph in GRAPHS.values() for a in graph.arguments)}
    reference = (ROOT / "docs/reference.md").read_text()
    assert {name for name in names if f"`{name}`" not in reference} == set()
