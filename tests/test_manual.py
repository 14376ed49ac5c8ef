"""Runs the examples in the README and the docs, in order, with long work cut short."""

import argparse
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from ouro_bringup.cli import main
from ouro_bringup.launch_facts import answer
from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_bringup.sweeping.grid import read_grid
from ouro_core.profile import RobotProfile
from support.processes import ROOT, wait_until

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
CONTROLLER = ROOT / "examples/my_controller.py"
SHORTER = {
    "train": ["--steps", "512", "--envs", "16", "--no-teacher"],
    "evaluate": ["--builds", "1"],
    "compare": ["--builds", "2"],
    "demo": ["--builds", "1"],
    "run": ["--duration", "1", "--speed", "0", "--viewer", "none"],
}
# These need a robot, a person or a second terminal, or are slow; their own tests run them.
ONLY_PARSED = re.compile(
    r"ouro (teleop|doctor|calibrate|sysid|emulate|stress|limits|sweep|"
    r"launch (real|cable_cell)|\w+ (view|tune)|run .*--port)\b"
)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def examples(page):
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M):
        if language == "python":
            yield text
        else:
            lines = text.replace("\\\n", " ").splitlines()
            yield from filter(None, (shlex.split(line, comments=True) for line in lines))


def check_launch_arguments(graph, settings):
    names = (setting.split(":=")[0] for setting in settings if ":=" in setting)
    assert set(names) <= set(GRAPHS[graph.removesuffix(".launch.py")].arguments)


def check_that_it_parses(words):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*arguments):
        parse(*arguments)
        sys.exit(0)

    stopping = mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop)
    with stopping, pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == 0, words


@every_page
def test_commands_and_launch_arguments_exist(page):
    for example in examples(page):
        if example[0] == "make":
            subprocess.run(["make", "--dry-run", *example[1:]], cwd=ROOT, check=True)
        elif example[0] == "ouro":
            check_that_it_parses(example[1:])
        if example[:2] == ["ouro", "launch"]:
            check_launch_arguments(example[2], example[3:])
        elif example[:3] == ["ros2", "launch", "ouro_bringup"]:
            check_launch_arguments(example[3], example[4:])


@pytest.fixture(scope="module")
def launched():
    """What has been started so far, with the bag of each that recorded."""
    return {}


@pytest.mark.slow
@pytest.mark.realtime
@every_page
def test_examples_run(page, ouro, start, launched, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RobotProfile(latency_s=0.04).save(tmp_path / "robot.json")  # as `ouro sysid` leaves it
    variables = {}
    for example in examples(page):
        if example == CONTROLLER.read_text():
            continue  # It has a test of its own.
        if isinstance(example, str):
            if not (tmp_path / "examples").exists():
                ouro("examples")
            exec(example, variables)
        elif example[0] != "ouro" or ONLY_PARSED.match(shlex.join(example)):
            continue
        elif example[1] == "launch" and "--show-args" not in example:
            launch(example[2], example[3:], start, launched)
        else:
            code, _, err = ouro(*shortened(example[1:]))
            assert code == 0, err


def launch(graph, settings, start, launched):
    """Check the files and values of every launch, but start a graph again only for a new bag."""
    pytest.importorskip("rclpy", reason="the ros extra is not installed")
    given = dict(setting.split(":=") for setting in settings)
    GRAPHS[graph].plan(given, Launcher(answer))
    bag = given.pop("record", None)
    given |= {"duration": "1.5", "viewer": "none", "namespace": "manual"}
    if graph.startswith("sim"):
        given["speed"] = "0"
    key = (graph, *sorted(given.items())) if bag else (graph,)
    if not any(other[: len(key)] == key for other in launched):
        given |= {"record": bag} if bag else {}
        run = start("launch", graph, *map(":=".join, given.items()))
        assert run.finish() == 0, run.output
        launched[key] = bag and Path(bag).resolve()
    elif bag:
        shutil.copytree(launched[key], bag)


def shortened(words):
    """Put the options that cut the work short in place of the manual's own."""
    shorter, kept, rest = SHORTER.get(words[0], []), [], iter(words)
    for word in rest:
        if word.startswith("--") and word in shorter[:-1]:
            next(rest)
        else:
            kept.append(word)
    return kept + shorter


@pytest.mark.slow
def test_the_example_controller_crawls_the_simulated_robot(probe, start):
    from ouro_core.ros import topics

    assert CONTROLLER.read_text() in examples(DOCS / "how-to/controller.md")
    places = probe.collect(topics.SIM_ODOM)
    robot = start("launch", "sim", "viewer:=none", probe.argument)
    wait_until(lambda: places, explain=lambda: robot.output)
    remapping = ("--ros-args", "-r", f"__ns:=/{probe.namespace}")
    controller = start(CONTROLLER, *remapping, program=[sys.executable])
    robot.expect("obeying my_controller")
    wait_until(lambda: places[-1].pose.pose.position.x > places[0].pose.pose.position.x + 0.1)
    assert (controller.stop(), controller.output) == (0, "")


def test_the_manual_shows_the_examples_as_they_are():
    (task, *_) = examples(DOCS / "how-to/own-task.md")
    assert (ROOT / "examples/rear.py").read_text().endswith(task)
    sweep = ROOT / "examples/sweep.yaml"
    assert sweep.read_text() in (DOCS / "how-to/experiments.md").read_text()
    assert len(read_grid(sweep, ROOT / "runs", None)) == 12
    assert (ROOT / "examples/heavy_robot.json").read_text() in (
        DOCS / "how-to/own-body.md"
    ).read_text()


def anchors(page):
    """As GitHub makes them."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_an_index_lists_every_page():
    for page in PAGES[1:]:
        index = page.with_name("README.md")
        index = index if index.exists() and index != page else README
        assert f"({page.relative_to(index.parent)})" in index.read_text(), page


def test_the_readme_quotes_only_figures_that_have_a_method():
    quoted = README.read_text().partition("\n## Figures\n")[2].partition("\n## ")[0]
    measured = "".join(page.read_text() for page in DOCS.glob("*/figures.md"))
    figures = re.findall(r"\d+\.\d+(?: m| A)?|\d+ of (?!100)\d+", quoted)
    assert figures and [figure for figure in figures if figure not in measured] == []


def test_the_reference_names_every_topic_graph_and_argument():
    topics = pytest.importorskip("ouro_core.ros.topics")
    names = {each.name for each in vars(topics).values() if isinstance(each, topics.Topic)}
    names |= {name for graph in GRAPHS for name in (graph, *GRAPHS[graph].arguments)}
    reference = (DOCS / "reference/interface.md").read_text()
    assert {name for name in names if not re.search(f"`{name}(`|:=)", reference)} == set()


@pytest.fixture(scope="module")
def api():
    return runpy.run_path(str(DOCS / "make_api.py"))["ApiPage"]()


def test_the_api_page_is_current(api):
    assert (DOCS / "reference/api.md").read_text() == api.text, "run: python docs/make_api.py"


def test_every_public_name_and_parameter_is_described(api):
    assert api.undocumented == []
