import re

import pytest
import yaml

from ouro_bringup.launching import nodes
from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_bringup.launching.parsing import resolve
from ouro_common.errors import OuroError
from support.processes import ROOT

SHIPPED = ROOT / "ouro_bringup/config/params.yaml"


def plan(graph, **given):
    """Each node's parameters, and the warnings."""
    warnings = []
    texts = {name: str(value) for name, value in given.items()}
    planned = GRAPHS[graph].plan(texts, Launcher(lambda *_: True, warnings.append))
    return {node.name: node.parameters for node in planned.nodes}, warnings


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "params.yaml"

    return write


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_shipped_file_holds_the_defaults(graph, monkeypatch):
    monkeypatch.setattr("uuid.uuid4", lambda: type("Fixed", (), {"hex": "0"}))
    given = {"bag": ROOT} if graph == "replay" else {}
    assert plan(graph, params_file=SHIPPED, **given) == (plan(graph, **given)[0], [])


def test_the_shipped_file_names_every_argument_that_is_a_parameter():
    sections = yaml.safe_load(re.sub(r"(?m)^    # ", "    ", SHIPPED.read_text()))
    takes = {node.name: node.takes for node in nodes.ALL}
    named = {takes[node][name] for node in sections for name in sections[node]["ros__parameters"]}
    arguments = {argument.name for graph in GRAPHS.values() for argument in graph.arguments}
    assert arguments - named == {"viewer", "namespace", "params_file"}


def test_the_defaults_that_a_bare_python_cannot_import_are_the_nodes_own():
    from ouro_bringup.cli.robot.real_robot import FIRST_GAIN
    from ouro_core.stop_rules import HEAT_BUDGET
    from ouro_hardware import calibration, wire

    real, emulated = (resolve(GRAPHS[name].arguments, {}) for name in ("real", "emulated"))
    assert (real["gain"], real["heat_budget"]) == (FIRST_GAIN, HEAT_BUDGET)
    assert (real["baud"], real["robot_id"]) == (wire.BAUD, wire.ROBOT_ID)
    assert emulated["calibration"] == calibration.DEFAULTS


@pytest.mark.parametrize(
    "section", ["policy:", "/**:", "/**/policy:", "/*/*:", "/left/policy:", "left:\n policy:"]
)
def test_a_section_reaches_its_node_in_a_namespace(file, section):
    path = file(f"{section}\n  ros__parameters:\n    gain: 0.5\n")
    assert plan("sim", params_file=path, namespace="left")[0]["policy"]["gain"] == 0.5


def test_an_argument_beats_a_nodes_section_which_beats_a_wildcard(file):
    path = file(
        "sim: {ros__parameters: {seed: 045, estimate: yes}}\n"
        "/**: {ros__parameters: {seed: 1, gain: 0.2, behavior: ik, use_sim_time: true}}\n",
        encoding="utf-16",
    )
    found, warnings = plan("sim_roll", params_file=path, gain=0.7)
    assert (found["sim"]["seed"], found["policy"]["gain"]) == (45, 0.7)
    assert found["ik"]["behavior"] == "ik" and "estimator" in found and not warnings


def test_the_simulators_section_and_another_robots_never_reach_the_real_one(file):
    path = file(
        "sim: {ros__parameters: {heat_budget: 9999}}\n"
        "/right/policy: {ros__parameters: {behavior: roll}}\n"
        "/right/**: {ros__parameters: {gain: 1.5}}\n"
    )
    found, (warning,) = plan("real", params_file=path, namespace="left")
    assert found == plan("real", namespace="left")[0] and "/right/policy" in warning


def test_a_real_robot_can_be_given_a_behavior_and_left_unarmed(file):
    path = file("hardware: {ros__parameters: {arm: false}}")
    assert plan("real", params_file=path, behavior="roll")[0]["hardware"]["arm"] is False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: {ros__parameters: {gian: 1}}", "no parameter 'gian'. Choose from: behavior"),
        ("policy: {ros__parameters: {gain: 9}}", "gain: 9 will not do: give a number from 0"),
        ("policy: {ros__parameters: {gain: [1]}}", "one value"),
        ("policy: {ros_parameters: {gain: 1}}", "then `ros__parameters:` under it"),
        ("gain: 1", "not a ROS parameter file at 'gain'"),
        ("policy: {ros__parameters: {behavior: a}}\nik: {ros__parameters: {behavior: b}}", "two"),
        ("policy:\n\tgain: 1", "line 2"),
        ("a: " + "{a: " * 30 + "1" + "}" * 30, "too deeply nested"),
        ("#" * (1 << 20) + "#", "over 1 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_the_file_is_named(file, text, message):
    with pytest.raises(OuroError, match=message):
        plan("sim", params_file=file(text))
