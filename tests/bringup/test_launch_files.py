"""The shipped launch files, on a Python that has only what ROS has: PyYAML and NumPy."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from ouro_bringup.launching.graphs import GRAPHS
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo
from ouro_description import urdf
from ouro_hardware.store import RobotStore
from support.processes import ROOT
from support.runs import emulated_run, write_run


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    for library in (yaml, np):
        (folder / library.__name__).symlink_to(Path(library.__file__).parent)
    # The one program that a launch file runs itself, and two that it only looks for.
    python = shlex.join(["env", f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}", sys.executable])
    facts = '-m ouro_bringup.launch_facts "$@"'
    script = f'#!/bin/sh\n[ "$BUILT_BY" ] && exec $BUILT_BY {facts}\nexec {python} {facts}\n'
    for name in (
        "ouro_bringup/launch_facts",
        "rviz2/rviz2",
        "/".join(["robot_state_publisher"] * 2),
    ):
        (path := folder / "lib" / name).parent.mkdir(parents=True)
        path.write_text(script)
        path.chmod(0o755)
    sources = os.pathsep.join(map(str, [folder, *ROOT.glob("ouro_*")]))
    environment = os.environ | {"PYTHONPATH": sources, "AMENT_PREFIX_PATH": str(folder)}

    def run(*steps, **variables):
        stand_in = ROOT / "tests/support/launch_stand_in.py"
        command = [sys.executable, "-S", "-P", stand_in, json.dumps(steps)]
        result = subprocess.run(
            command, env=environment | variables, capture_output=True, text=True
        )
        if result.returncode:
            raise RuntimeError(result.stderr)
        found = SimpleNamespace(**json.loads(result.stdout))
        found.of = {node["name"]: node["parameters"] for node in found.nodes}
        return found

    return run


def include(graph, **arguments):
    texts = {name: str(value) for name, value in arguments.items()}
    return "include", str(ROOT / f"ouro_bringup/launch/{graph}.launch.py"), texts


@pytest.mark.parametrize("graph", sorted(GRAPHS.keys() - {"cable_cell"}))
def test_every_launch_file_is_evaluated_and_leaks_no_default(evaluate, graph, tmp_path):
    given = {"viewer": "rviz", "record": str(tmp_path / "new"), "cables": "true"}
    if graph == "replay":
        given["bag"] = str(write_run(tmp_path / "bag", emulated_run(seconds=0.2)))
    if graph == "emulated":
        given["faults"] = "drop=0.1"
    found = evaluate(include(graph, **given))
    assert found.nodes[0]["name"] in ("sim", "hardware", "player")
    assert found.of.keys() >= {"rviz", "recorder", "cables"}
    assert "<robot" in found.of["robot_state_publisher"]["robot_description"]
    assert found.scope == given


def test_the_cable_cell_plays_the_example_arm_or_joins_a_running_robot(evaluate):
    example = evaluate(include("cable_cell", viewer="rviz"))
    assert list(example.of) == ["cycle", "cables", "robot_state_publisher", "rviz"]
    assert 'name="cell_arm"' in example.of["robot_state_publisher"]["robot_description"]
    scene = ROOT / "examples/cable/dressed_arm.yaml"
    assert list(evaluate(include("cable_cell", scene=scene)).of) == ["cables"]


def test_what_the_subprocess_refuses_stops_the_launch(evaluate, tmp_path):
    with pytest.raises(RuntimeError, match=r"OuroError: .*dorp"):
        evaluate(include("emulated", faults="dorp=1"))


def test_a_workspace_that_the_systems_python_built_says_what_to_do(evaluate):
    with pytest.raises(RuntimeError, match=r"built this workspace, and lacks .* colcon build"):
        evaluate(include("cable_cell", viewer="none"), BUILT_BY=f"{sys.executable} -S")


@pytest.mark.parametrize(("pushed", "given"), [("lab/left", ""), ("lab", "left")])
def test_a_pushed_namespace_equals_the_argument(evaluate, pushed, given):
    found = evaluate(("push", pushed), include("sim_roll", namespace=given, viewer="web"))
    assert found.nodes == evaluate(include("sim_roll", namespace="lab/left", viewer="web")).nodes
    assert found.of["robot_state_publisher"]["frame_prefix"] == "lab/left/"
    assert {node["namespace"] for node in found.nodes} == {"/lab/left"}


def real_robot(found):
    """Return whether the real robot arms, and its policy node's behavior and gain."""
    policy = found.of["policy"]
    return found.of["hardware"]["arm"], policy["behavior"], policy.get("gain")


@pytest.mark.parametrize("is_grouped", [False, True])
def test_a_real_robot_takes_no_behavior_or_gain_that_it_only_inherits(evaluate, is_grouped):
    parent = "let", {"behavior": "roll", "gain": "1.2", "viewer": "none"}
    twin = include("sim_roll", behavior="roll", gain=1.2, heat_budget=999)
    real = include("real", port="/dev/dongle")
    found = evaluate(
        parent, *([("group", [twin]), ("group", [real])] if is_grouped else [twin, real])
    )
    assert real_robot(found) == (False, "none", None)
    assert found.of["hardware"]["heat_budget"] == 120 and "viewer" not in found.of
    assert found.nodes[1]["parameters"]["gain"] == 1.2  # The twin's policy node has it.
    assert "ignores behavior:=roll, gain:=1.2" in found.warnings[0]


def test_what_the_real_robots_own_include_names_counts(evaluate):
    parent = "let", {"behavior": "roll", "gain": "1.2", "global_params": [["gain", 1.5]]}
    found = evaluate(parent, include("real", behavior="roll"))
    assert real_robot(found) == (True, "roll", None) and "sets for all" in found.warnings[0]
    assert real_robot(evaluate(parent, include("real", gain=1.2))) == (False, "none", 1.2)


def test_only_a_real_robots_nodes_are_kept_to_this_machine(evaluate):
    subnet = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}  # No node starts here.
    steps = [("group", [include(graph, viewer="rviz")]) for graph in ("real", "sim")]
    found = evaluate(("let", {"network": "true"}), *steps, ROS_STATIC_PEERS="lab", **subnet)
    environments = [node["additional_env"] for node in found.nodes]
    sim = [node["name"] for node in found.nodes].index("sim")
    local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
    assert environments == [local] * sim + [{}] * (len(environments) - sim) and sim > 3
    shared = evaluate(include("real", network="true"))
    assert all(node["additional_env"] == subnet for node in shared.nodes)


def test_rviz_gets_the_body_that_is_stored_for_the_real_robots_id(evaluate, settings_folder):
    heavy = RobotProfile.load(ROOT / "examples/heavy_robot.json")
    heavy.save(RobotStore(9).profile_path)
    found = evaluate(include("real", robot_id=9), XDG_CONFIG_HOME=str(settings_folder.parent))
    shown = found.of["robot_state_publisher"]["robot_description"]
    assert shown == urdf(RobotInfo(profile=heavy).design) != urdf()


def test_real_takes_its_own_profile_and_parameter_file(evaluate, tmp_path):
    (tmp_path / "robot.json").write_text('{"version": 1, "latency_s": 0.1}')
    (tmp_path / "p.yaml").write_text(
        "policy: {ros__parameters: {behavior: crawl}}\nlidar: {ros__parameters: {a: 1}}"
    )
    found = evaluate(
        include("real", robot=tmp_path / "robot.json", params_file=tmp_path / "p.yaml")
    )
    assert found.of["hardware"]["robot"] == str(tmp_path / "robot.json")
    assert found.of["policy"]["behavior"] == "crawl" and found.of["hardware"]["arm"] is True
    assert "uses lidar" in found.warnings[0]
