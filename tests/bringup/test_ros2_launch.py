"""The launch files under ROS's own tools. These skip unless `ros2` is on the path."""

import os
import re
import signal
import subprocess
import uuid
from contextlib import closing

import pytest

from hardware.rig import Served, TappedEmulator
from support.processes import ROOT, is_alive, needed_program, wait_until

pytestmark = [pytest.mark.ros_install, pytest.mark.slow]
CASES = ROOT / "tests/bringup/cases"
SLOWLY = "--no-daemon", "--spin-time", "5"


@pytest.fixture
def ros2(start, request):
    """Start upstream's command, on whichever Python its install gave it."""
    needed_program("ros2")
    shell = request.getfixturevalue("sourced")

    def run(*words, within=(), **options):
        return start("ros2", *words, program=(*within, *shell), **options)

    return run


@pytest.fixture
def robot():
    with closing(Served(TappedEmulator())) as served:
        yield served.emulator


def answer(run):
    assert run.finish() == 0, run.output
    return run.stdout


@pytest.mark.parametrize("graph", ["sim_roll", "emulated"])
def test_a_timed_run_ends_quietly(ros2, graph):
    settings = "duration:=2", "viewer:=none", "speed:=0"
    run = ros2("launch", "ouro_bringup", f"{graph}.launch.py", *settings)
    assert run.finish() == 0 and "After 2 s: " in run.output, run.output
    assert not re.search("Traceback|ERROR|stopped", run.output), run.output
    assert run.output.count("Servos disabled: shutting down") == 1, run.output


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_a_signal_to_the_launch_alone_stops_the_robot_and_every_node(robot, ros2, how):
    settings = f"port:={robot.port}", "calibration:=defaults", "behavior:=wave", "viewer:=none"
    leader, terminal = os.openpty()  # With a terminal, `launch` passes no SIGINT on.
    run = ros2("launch", "ouro_bringup", "real.launch.py", *settings, stdin=terminal)
    wait_until(lambda: robot.driven, explain=lambda: run.output)
    nodes = run.children()
    run.process.send_signal(how)
    hardware = next(pid for pid, line in nodes.items() if "hardware_node" in line)
    wait_until(lambda: not is_alive(hardware), 10)  # `launch` itself would act after 20 s.
    assert not robot.driven
    wait_until(lambda: not any(map(is_alive, nodes)), 30)
    os.close(leader)
    os.close(terminal)


def test_an_early_ctrl_c_gives_no_traceback(ros2):
    run = ros2("launch", "ouro_bringup", "sim.launch.py", "viewer:=none", start_new_session=True)

    def loading():
        return [line for line in run.children().values() if "_node" in line and "guard" not in line]

    wait_until(lambda: len(loading()) == 3)
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.finish() == 0 and not re.search("Traceback|died", run.output), run.output


@pytest.mark.parametrize("named", ["", "behavior"])
@pytest.mark.parametrize("is_grouped", [True, False])
def test_an_included_real_robot_obeys_only_what_its_include_names(
    robot, ros2, tmp_path, is_grouped, named
):
    text = (CASES / "parent.launch.xml").read_text()
    own = '<arg name="calibration" value="defaults"/><arg name="namespace" value=""/>'
    own += '<arg name="behavior" value="$(var behavior)"/>' * bool(named)
    text = text.replace('<arg name="port"', f'{own}<arg name="port"')
    text = text.replace("<group>", '<set_parameter name="gain" value="1.4"/><group>')
    if not is_grouped:
        text = re.sub("</?group>", "", text)
    (tmp_path / "parent.launch.xml").write_text(text)
    run = ros2("launch", "parent.launch.xml", f"dongle:={robot.port}", "behavior:=wave")
    run.expect(r"\[twin.policy\]: Behavior: wave")
    run.expect(r"\[twin.sim\]: Servos armed")
    wait_until(lambda: robot.wire, explain=lambda: run.output)
    if named:
        run.expect(r"\[hardware\]: Servos active")
    parameters = answer(ros2("param", "dump", *SLOWLY, "/policy"))
    assert "gain: 0.4\n" in parameters and "The real robot ignores" in run.output
    assert any(packet.enable for _, packet in robot.wire) == bool(named)
    assert ("hardware]: Servos a" in run.output) == bool(named)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([f"params_file:={CASES}/two_sections.yaml"], "'hardware' is already on line 5"),
        (["arm:=false", "arm:=true"], "arm:= is given twice"),
    ],
)
def test_a_repeated_section_or_argument_starts_nothing(ros2, robot, arguments, message):
    run = ros2("launch", "ouro_bringup", "real.launch.py", f"port:={robot.port}", *arguments)
    assert run.finish() == 1 and message in run.output, run.output
    assert "process started" not in run.output and "Traceback" not in run.output


def test_a_dump_loads_back(ros2, tmp_path):
    launch = "launch", "ouro_bringup", "emulated.launch.py", "viewer:=none"
    first = ros2(*launch, "gain:=0.7", "seed:=3")
    first.expect("An emulated robot is on")
    described = answer(ros2("param", "describe", *SLOWLY, "/policy", "gain"))
    assert "Description: scales" in described and "Max value: 1.5" in described
    dumps = [ros2("param", "dump", *SLOWLY, node) for node in ("/hardware", "/emulator", "/policy")]
    (tmp_path / "dump.yaml").write_text("".join(map(answer, dumps)))
    first.stop()
    second = ros2(*launch, "params_file:=dump.yaml")
    second.expect("An emulated robot is on")
    assert "0.7" in answer(ros2("param", "get", *SLOWLY, "/policy", "gain"))
    assert "is: 3" in answer(ros2("param", "get", *SLOWLY, "/emulator", "seed"))


@pytest.fixture
def computers():
    """Two network namespaces, cabled only to each other. Each is the prefix that runs in it."""
    ip = needed_program("ip")
    names = [f"ouro{uuid.uuid4().hex[:8]}" for _ in range(2)]
    if subprocess.run([ip, "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("making a network namespace needs root")
    steps = [f"netns add {names[1]}"]
    steps += [f"link add cable netns {names[0]} type veth peer name cable netns {names[1]}"]
    for host, name in enumerate(names, 1):
        own = f"addr add 10.77.0.{host}/24 dev cable", "link set cable up", "link set lo up"
        steps += [f"-n {name} {step}" for step in (*own, "route add default dev cable")]
    try:
        for step in steps:
            subprocess.run([ip, *step.split()], check=True)
        subnet = "env", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"
        yield [(ip, "netns", "exec", name, *subnet) for name in names]
    finally:
        for name in names:
            subprocess.run([ip, "netns", "delete", name])


@pytest.mark.parametrize("network", [False, True])
def test_another_computer_sees_the_robot_only_if_the_launch_asks(computers, ros2, network):
    here, there = computers
    settings = "viewer:=none", *["network:=true"] * network
    run = ros2("launch", "ouro_bringup", "emulated.launch.py", *settings, within=here)
    run.expect("Found the dongle")
    echo = "topic", "echo", "--no-daemon", "--once", "/current", "std_msgs/msg/Float32"
    assert "data:" in answer(ros2(*echo, within=here))
    for place in (there, (*there, "ROS_STATIC_PEERS=10.77.0.1")):
        seen = answer(ros2("node", "list", *SLOWLY, within=place))
        assert "/hardware" in seen if network else seen == ""
