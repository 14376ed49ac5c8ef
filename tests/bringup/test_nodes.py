"""What `run_node` and the options table give every node, in real processes."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
import yaml

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from rcl_interfaces.msg import Log
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from ouro_bringup.launching import guard
from ouro_bringup.launching.graphs import GRAPHS, Launcher
from ouro_common.messages import COMPILING, collected
from ouro_core.ros.topics import Topic
from support.processes import is_alive, wait_until

POLICY_NODE = (sys.executable, "-m", "ouro_policy.policy_node")
SLOW_TO_BUILD = """
import time
from ouro_common.jit import compiler
from ouro_common.messages import warn
from ouro_core.ros.nodes import OuroNode, run_node

class Slow(OuroNode):
    def __init__(self):
        super().__init__("slow")
        compiler()(lambda: 1)()
        warn("A doubt.")
        time.sleep(600)

run_node(Slow)
"""


def dump(probe, node):
    """Return a node's parameters, by the services that `ros2 param dump` calls."""
    names = probe.call(ListParameters, f"{node}/list_parameters").result.names
    values = probe.call(GetParameters, f"{node}/get_parameters", names=names).values
    return dict(zip(names, map(parameter_value_to_python, values), strict=True))


def udp_addresses(pid):
    """Return the local address of each of a process's UDP sockets, as Linux writes them."""
    sockets = {str(path.resolve().name) for path in Path(f"/proc/{pid}/fd").iterdir()}
    tables = (Path(f"/proc/{pid}/net/{name}") for name in ("udp", "udp6"))
    rows = [line.split() for t in tables if t.exists() for line in t.read_text().splitlines()[1:]]
    return {row[1].partition(":")[0] for row in rows if f"socket:[{row[9]}]" in sockets}


@pytest.mark.parametrize(
    ("graph", "given"),
    [
        ("sim", {"start": "wheel"}),
        pytest.param("emulated", {"cables": "true", "viewer": "web"}, marks=pytest.mark.slow),
    ],
)
def test_a_graphs_parameters_are_described_and_their_dump_loads_back(
    start, probe, tmp_path, graph, given
):
    given = {"viewer": "none", "namespace": probe.namespace, "seed": "5"} | given
    run = start("launch", graph, *(f"{name}:={text}" for name, text in given.items()))
    names = [node.name for node in GRAPHS[graph].plan(given, Launcher(None)).nodes]
    wait_until(lambda: probe.set_parameter("policy", "gain", 0.25).successful)
    dumps = {name: dump(probe, name) for name in names}
    assert {each["use_sim_time"] for each in dumps.values()} == {graph == "sim"}
    assert [udp_addresses(pid) for pid in run.children()] == [{"0100007F"}] * len(names)

    (gain,) = probe.call(
        DescribeParameters, "policy/describe_parameters", names=["gain"]
    ).descriptors
    assert "scales" in gain.description and not gain.read_only
    assert [(r.from_value, r.to_value) for r in gain.floating_point_range] == [(0, 1.5)]
    assert not any(probe.set_parameter("policy", "gain", bad).successful for bad in (2, 1.6, "x"))

    file = {f"/{probe.namespace}/{name}": {"ros__parameters": dumps[name]} for name in names}
    (tmp_path / "dump.yaml").write_text(yaml.dump(file))
    place = {name: given[name] for name in ("viewer", "namespace")}
    with collected() as warnings:
        again = GRAPHS[graph].plan(
            {"params_file": f"{tmp_path}/dump.yaml", **place}, Launcher(None)
        )
    assert [node.name for node in again.nodes] == names and not warnings
    for node in again.nodes:
        same = (node.parameters.keys() & dumps[node.name].keys()) - {"port"}  # It is new each time.
        assert {k: node.parameters[k] for k in same} == {k: dumps[node.name][k] for k in same}
    assert again.nodes[1].parameters["gain"] == 0.25
    assert [node.parameters["seed"] for node in again.nodes if "seed" in node.parameters] == [5]


def test_a_node_that_is_run_by_itself_checks_its_parameters_by_the_table(start):
    run = start("--ros-args", "-p", "gain:=9.0", program=POLICY_NODE)
    assert run.finish() == 1
    assert run.output == "ouro: gain is 9.0. Give a number from 0 to 1.5.\n"


def test_a_timed_run_ends_with_no_warning_and_logs_its_shutdown_once(start, probe):
    run = start("launch", "sim_roll", "duration:=1", "speed:=0", "viewer:=none", probe.argument)
    assert run.finish() == 0, run.output
    assert run.output.count("shutting down") == 1 and "stopped" not in run.output, run.output


@pytest.mark.slow
def test_ctrl_z_suspends_the_nodes_with_the_launcher(start, probe):
    run = start("launch", "sim", "viewer:=none", probe.argument)
    run.expect("Servos armed")
    statuses = [Path(f"/proc/{pid}/status") for pid in (run.process.pid, *run.children())]
    for how, is_suspended in ((signal.SIGTSTP, True), (signal.SIGCONT, False)):
        run.process.send_signal(how)
        wanted = [is_suspended] * 4
        wait_until(lambda w=wanted: ["T (stopped)" in each.read_text() for each in statuses] == w)
    assert run.stop() == 0


def test_a_node_that_is_being_built_logs_its_messages_and_obeys_a_signal(start, probe, tmp_path):
    logs = probe.collect(Topic("/rosout", Log, latched=True))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "empty")}
    arguments = "-c", SLOW_TO_BUILD, "--ros-args", "-r", f"__ns:=/{probe.namespace}"
    run = start(*arguments, program=[sys.executable], env=environment)

    def heard():
        return [(log.level, log.msg) for log in logs if log.name == f"{probe.namespace}.slow"]

    wait_until(lambda: (30, "A doubt.") in heard(), explain=lambda: run.output)
    assert heard()[0][0] == 20 and heard()[0][1].startswith(COMPILING)
    assert run.stop() == 0 and "Traceback" not in run.output


def test_a_guarded_node_takes_ctrl_c_while_its_modules_load(start):
    run = start(guard.__file__, os.getpid(), "ours", *POLICY_NODE, program=[sys.executable, "-P"])
    process = Path(f"/proc/{run.process.pid}")
    wait_until(lambda: "numpy" in (process / "maps").read_text())
    assert run.stop(signal.SIGINT) == 0 and run.output == ""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_guarded_process_ends_with_its_launch(start, how):
    script = '"$0" -P "$1" $$ other sh -c \'echo "pid $$."; exec sleep 600\' & wait'
    run = start("-c", script, sys.executable, guard.__file__, program=["sh"])
    pid = int(run.expect(r"pid (\d+)\.")[1])
    assert not int(re.search(r"SigBlk:\s+(\w+)", Path(f"/proc/{pid}/status").read_text())[1], 16)
    run.stop(how)
    wait_until(lambda: not is_alive(pid), 10)
