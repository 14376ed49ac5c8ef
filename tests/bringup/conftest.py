import subprocess
import sys

import pytest

from support.processes import ROOT


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """The `install` folder of a colcon workspace."""
    folder = tmp_path_factory.mktemp("colcon")
    colcon = [sys.executable, "-m", "colcon", "build", "--base-paths", ROOT]
    subprocess.run(colcon, cwd=folder, check=True, capture_output=True)
    return folder / "install"


@pytest.fixture
def sourced(install):
    """The prefix that runs a command in that workspace."""
    return ("bash", "-c", f'source {install}/setup.bash && exec "$@"', "bash")
