import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hardware.rig import Served, TappedEmulator
from ouro_bringup.launching.graphs import GRAPHS
from support.processes import ROOT, needed_program

PACKAGES = sorted(path.parent.name for path in ROOT.glob("ouro_*/package.xml"))


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("colcon")
    colcon = [sys.executable, "-m", "colcon", "build", "--base-paths", ROOT]
    subprocess.run(colcon, cwd=folder, check=True, capture_output=True)
    return folder / "install"


def sourced(install):
    return ("bash", "-c", f'source {install}/setup.bash && exec "$@"', "bash")


def test_colcon_installs_every_node_and_launch_file(install):
    for name in GRAPHS:
        assert (install / f"ouro_bringup/share/ouro_bringup/launch/{name}.launch.py").is_file()
    assert (install / "ouro_bringup/share/ouro_bringup/config/params.yaml").is_file()
    assert os.access(install / "ouro_bringup/lib/ouro_bringup/launch_facts", os.X_OK)
    for module in ROOT.glob("ouro_*/ouro_*/*_node.py"):
        package = module.parent.name
        assert os.access(install / package / "lib" / package / module.stem, os.X_OK), module


def test_the_installed_command_finds_its_data(install, start):
    run = start(install / "ouro_bringup/lib/ouro_bringup/ouro", "model", program=sourced(install))
    assert run.finish() == 0 and "349 g" in run.stdout
    code = (
        "import ouro_policy, ouro_bringup.installation as i; ouro_policy.Policy.load('roll');"
        "print(ouro_policy.__file__, i.rviz_config(''))"
    )
    run = start(sys.executable, "-c", code, program=sourced(install))
    assert run.finish() == 0, run.output
    assert all(Path(path).is_relative_to(install) for path in run.stdout.split())


@pytest.mark.parametrize("package", PACKAGES)
def test_package_xml_names_every_ros_package_that_is_imported(package):
    import grimp

    graph = grimp.build_graph(package, include_external_packages=True, cache_dir=None)
    imported = {module for module in graph.modules if "." not in module} - {package}
    of_ros = {
        m
        for m in imported
        if m.startswith(("ouro_", "rcl", "launch")) or m.endswith(("_msgs", "_srvs", "_interfaces"))
    }
    declared = ElementTree.parse(ROOT / package / "package.xml").iter("exec_depend")
    assert of_ros <= {element.text for element in declared}


@pytest.fixture
def ros2(request, start):
    """Upstream's command, on whichever Python its install gave it."""
    needed_program("ros2")
    shell = sourced(request.getfixturevalue("install"))
    return lambda *words: start("ros2", *words, program=shell)


@pytest.mark.ros_install
@pytest.mark.parametrize("graph", ["sim", "sim_roll", "emulated"])
def test_ros2_launch_runs_a_graph_to_its_end(ros2, graph):
    settings = "duration:=2", "viewer:=none", "namespace:=a"
    run = ros2("launch", "ouro_bringup", f"{graph}.launch.py", *settings)
    assert run.finish() == 0, run.output
    assert "After 2 s: " in run.output and "Traceback" not in run.output


@pytest.mark.ros_install
@pytest.mark.parametrize("grouped", [False, True])
def test_ros2_launch_arms_the_real_robot_only_by_its_own_arguments(ros2, tmp_path, grouped):
    def include(graph, **arguments):
        given = "".join(
            f'<arg name="{name}" value="{value}"/>' for name, value in arguments.items()
        )
        file = f"$(find-pkg-share ouro_bringup)/launch/{graph}.launch.py"
        return f'<include file="{file}">{given}</include>'

    with closing(Served(TappedEmulator())) as robot:
        sim = include("sim_roll", gain="1.2", namespace="twin", viewer="none")
        own = {"namespace": "real", "viewer": "none", "behavior": "wave", "duration": "2"}
        real = include("real", port=robot.emulator.port, calibration="defaults", **own)
        sim = f"<group>{sim}</group>" if grouped else sim
        (tmp_path / "both.launch.xml").write_text(f"<launch>{sim}{real}</launch>")
        run = ros2("launch", tmp_path / "both.launch.xml")
        assert run.finish() == (0 if grouped else 1), run.output
    assert any(packet.enable for _, packet in robot.emulator.wire) == grouped
    assert ("gain:=1.2 went to a simulator" in run.output) != grouped
