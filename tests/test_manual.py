"""Runs the examples in the README and the docs, in order, with long work cut short."""

import argparse
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from ouro_bringup.cli import main
from ouro_core.profile import RobotProfile
from released.surface import launch_arguments
from support.processes import ROOT, wait_until

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]
CONTROLLER = ROOT / "examples/my_controller.py"
SHORTER = {
    "train": ["--steps", "512", "--envs", "16", "--no-teacher"],
    "evaluate": ["--builds", "1"],
    "demo": ["--builds", "1"],
    "run": ["--duration", "1", "--speed", "0", "--viewer", "none"],
}
# These need a robot, a person or a second terminal, or are slow; their own tests run them.
ONLY_PARSED = re.compile(
    r"ouro (teleop|doctor|calibrate|sysid|emulate|stress|limits|"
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
    assert {f"{graph.removesuffix('.launch.py')} {name}" for name in names} <= set(
        launch_arguments()
    )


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
def test_examples_run(page, ouro, start, tmp_path, monkeypatch):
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
        elif example[0] == "make":
            subprocess.run(["make", "--dry-run", *example[1:]], cwd=ROOT, check=True)
        elif example[:3] == ["ros2", "launch", "ouro_bringup"]:
            check_launch_arguments(example[3], example[4:])
        elif example[0] == "ouro":
            run_command(example[1:], ouro, start)


def shortened(words):
    """Put the options that cut the work short in place of the manual's own."""
    shorter, kept, rest = SHORTER.get(words[0], []), [], iter(words)
    for word in rest:
        if word.startswith("--") and word in shorter[:-1]:
            next(rest)
        else:
            kept.append(word)
    return kept + shorter


def run_command(words, ouro, start):
    check_that_it_parses(words)
    if words[0] == "launch":
        check_launch_arguments(words[1], words[2:])
    if words[0] == "fit":  # A second of its bag is too little to fit.
        RobotProfile(latency_s=0.1).save(Path(words[words.index("--out") + 1]))
        return
    if ONLY_PARSED.match(shlex.join(["ouro", *words])):
        return
    if words[0] == "launch" and "--show-args" not in words:
        pytest.importorskip("rclpy", reason="the ros extra is not installed")
        run = start(*words, "duration:=1", "viewer:=none", "namespace:=manual")
        assert run.finish() == 0, run.output
    else:
        code, _, err = ouro(*shortened(words))
        assert code == 0, err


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


def test_the_readme_lists_every_page():
    listed = README.read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in listed] == []


def test_the_readme_quotes_only_figures_that_have_a_method():
    quoted = README.read_text().partition("\n## Figures\n")[2].partition("\n## ")[0]
    measured = (DOCS / "reference/figures.md").read_text()
    figures = re.findall(r"\d+\.\d+(?: m| A)?|\d+ of (?!100)\d+", quoted)
    assert figures and [figure for figure in figures if figure not in measured] == []


def test_the_reference_names_every_topic_graph_and_argument():
    topics = pytest.importorskip("ouro_core.ros.topics")
    names = {each.name for each in vars(topics).values() if isinstance(each, topics.Topic)}
    names |= {name for pair in launch_arguments() for name in pair.split()}
    reference = (DOCS / "reference/interface.md").read_text()
    assert {name for name in names if f"`{name}`" not in reference} == set()


@pytest.fixture(scope="module")
def api():
    return runpy.run_path(str(DOCS / "make_api.py"))["ApiPage"]()


def test_the_api_page_is_current(api):
    assert (DOCS / "reference/api.md").read_text() == api.text, "run: python docs/make_api.py"


def test_every_public_name_and_parameter_is_described(api):
    assert api.undocumented == []
