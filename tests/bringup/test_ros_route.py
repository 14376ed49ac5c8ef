import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ouro_bringup.launching.graphs import GRAPHS
from support.processes import ROOT

PACKAGES = sorted(path.parent.name for path in ROOT.glob("ouro_*/package.xml"))


@pytest.mark.slow
def test_colcon_installs_every_node_and_launch_file(install):
    for name in GRAPHS:
        assert (install / f"ouro_bringup/share/ouro_bringup/launch/{name}.launch.py").is_file()
    assert (install / "ouro_bringup/share/ouro_bringup/config/params.yaml").is_file()
    assert os.access(install / "ouro_bringup/lib/ouro_bringup/launch_facts", os.X_OK)
    for module in ROOT.glob("ouro_*/ouro_*/*_node.py"):
        package = module.parent.name
        assert os.access(install / package / "lib" / package / module.stem, os.X_OK), module


@pytest.mark.slow
def test_the_installed_command_finds_its_data(install, sourced, start):
    run = start(install / "ouro_bringup/lib/ouro_bringup/ouro", "model", program=sourced)
    assert run.finish() == 0 and "349 g" in run.stdout
    code = (
        "import ouro_policy, ouro_bringup.installation as i; ouro_policy.Policy.load('roll');"
        "print(ouro_policy.__file__, i.rviz_config(''))"
    )
    run = start(sys.executable, "-c", code, program=sourced)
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
