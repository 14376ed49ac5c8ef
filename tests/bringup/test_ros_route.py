import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ouro_bringup.graphs import GRAPHS
from support.processes import ROOT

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


@pytest.mark.skipif(not find_spec("launch_ros"), reason="launch_ros comes only with a ROS install")
@pytest.mark.parametrize("graph", ["sim", "sim_roll"])
def test_ros2_launch_runs_a_graph_to_its_end(install, start, graph):
    command = f"ros2 launch ouro_bringup {graph}.launch.py duration:=2 viewer:=none namespace:=a"
    run = start(*command.split(), program=sourced(install))
    assert run.finish() == 0, run.output
    assert "After 2 s: distance" in run.output and "Traceback" not in run.output
