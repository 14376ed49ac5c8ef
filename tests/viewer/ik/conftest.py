import pytest

from ouro_ik import Matching, Settings
from ouro_viewer.ik.workspace import Workspace
from support.processes import ROOT


@pytest.fixture
def examples():
    return ROOT / "examples/ik"


@pytest.fixture
def workspace():
    return Workspace(Settings(), Matching())
