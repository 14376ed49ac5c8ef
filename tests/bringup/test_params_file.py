import runpy

import pytest

from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_common.errors import OuroError
from ouro_common.messages import collected
from support.processes import ROOT

SHIPPED = ROOT / "ouro_bringup/config/params.yaml"
CASES = ROOT / "tests/bringup/cases"


def plan(graph, inherited=(), **given):
    """Return each node's parameters, and the warnings."""
    texts = {name: str(value) for name, value in given.items()}
    with collected() as warnings:
        planned = GRAPHS[graph].plan(texts, Launcher(lambda *_: True, inherited=inherited))
    return {node.name: node.parameters for node in planned.nodes}, warnings


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "params.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "params.yaml"

    return write


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("path", [SHIPPED, CASES / "params_0.1.0.yaml"], ids=["now", "0.1.0"])
def test_the_shipped_file_holds_the_defaults(graph, path, monkeypatch):
    monkeypatch.setattr("uuid.uuid4", lambda: type("Fixed", (), {"hex": "0"}))
    given = {"bag": ROOT} if graph == "replay" else {}
    assert plan(graph, params_file=path, **given) == (plan(graph, **given)[0], [])


def test_the_shipped_file_and_the_manuals_table_are_made_from_the_options():
    for path, text in runpy.run_path(ROOT / "docs/make_options.py")["pages"]().items():
        assert path.read_text() == text, "Run python docs/make_options.py"


@pytest.mark.parametrize("graph", ["sim", "real", "emulated"])
def test_a_launch_leaves_the_gain_and_the_profile_to_the_robot(graph):
    assert not any(each.keys() & {"gain", "robot"} for each in plan(graph)[0].values())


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


def test_an_inherited_file_can_keep_a_real_robot_limp_but_not_move_it(file):
    path = file("/**: {ros__parameters: {behavior: roll, gain: 1.5, arm: true, baud: 460800}}")
    found, (warning,) = plan("real", ["params_file"], params_file=path)
    assert found == plan("real", baud=460800)[0] and "behavior:=roll" in warning
    path = file("hardware: {ros__parameters: {arm: false}}")
    found, _ = plan("real", ["params_file"], params_file=path, behavior="roll")
    assert found["hardware"]["arm"] is False
    assert plan("real", ["arm"], arm="false", behavior="roll")[0]["hardware"]["arm"] is False


def test_an_inherited_default_does_not_override_the_robots_own_file(file):
    path = file("hardware: {ros__parameters: {arm: false, heat_budget: 60}}")
    inherited = {"arm": "auto", "heat_budget": 120}
    found, warnings = plan("real", inherited, params_file=path, behavior="roll", **inherited)
    assert (found["hardware"]["arm"], found["hardware"]["heat_budget"]) == (False, 60)
    assert not warnings


def test_the_ik_nodes_behavior_counts_unless_the_policy_node_has_another(file):
    ik = "ik: {ros__parameters: {behavior: ik}}\n"
    for policy, expected in (("", "ik"), ("policy: {ros__parameters: {behavior: wave}}", "wave")):
        found, _ = plan("sim", params_file=file(ik + policy))
        assert found["policy"]["behavior"] == found["ik"]["behavior"] == expected


def test_an_empty_behavior_arms_nothing(file):
    found, _ = plan("real", params_file=file("policy: {ros__parameters: {behavior: }}"))
    assert found["hardware"]["arm"] is False and found["ik"]["behavior"] == "none"


def test_a_repeated_section_is_refused():
    with pytest.raises(OuroError, match="line 9: 'hardware' is already on line 5"):
        plan("real", params_file=CASES / "two_sections.yaml")


def test_a_repeated_launch_argument_is_refused(ouro):
    code, _, err = ouro("launch", "real", "arm:=false", "behavior:=roll", "arm:=true")
    assert code == 1 and "arm:= is given twice, as false and true" in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("policy: {ros__parameters: {gian: 1}}", "policy parameter 'gian' .did you mean gain"),
        ("policy: {ros__parameters: {gain: 9}}", "gain: 9 will not do: give a number from 0"),
        ("policy: {ros__parameters: {gain: [1]}}", "one value"),
        ("policy: {ros_parameters: {gain: 1}}", "then `ros__parameters:` under it"),
        ("gain: 1", "not a ROS parameter file at 'gain'"),
        ("policy: {ros__parameters: {gain: 0, gain: 1}}", "'gain' is already on line 1"),
        ("policy: {ros__parameters: {gain: 0}, ros__parameters: {}}", "already on line 1"),
        ("policy: {ros__parameters: {gain: 0}}\n/policy: {ros__parameters: {gain: 1}}", "two"),
        ("/**: {ros__parameters: {gain: 0}}\n/*: {ros__parameters: {gain: 1}}", "two values"),
        ("policy:\n\tgain: 1", "line 2"),
        ("a: " + "{a: " * 30 + "1" + "}" * 30, "too deeply nested"),
        ("#" * (1 << 20) + "#", "over 1 MiB"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_the_file_is_named(file, text, message):
    with pytest.raises(OuroError, match=message):
        plan("sim", params_file=file(text))
