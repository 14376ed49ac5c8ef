import json
from pathlib import Path

import pytest

import ouro_ik

ROOT = Path(__file__).parents[2]


def pytest_itemcollected(item):
    if "mocap" in item.fixturenames:
        item.add_marker(pytest.mark.shared_data)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples/ik"


@pytest.fixture(scope="session")
def body(examples):
    return ouro_ik.load_skeleton(examples / "body.skel")


@pytest.fixture(scope="session")
def leg(examples):
    return ouro_ik.load_skeleton(examples / "leg.skel")


@pytest.fixture(scope="session")
def walk(examples):
    return ouro_ik.load_markers(examples / "walk.c3d")


@pytest.fixture(scope="session")
def mocap():
    folder = ROOT.parent / "shared/mocap"
    if not folder.is_dir():
        pytest.skip("other people's motion capture is not in ../shared/mocap")
    return folder


@pytest.fixture(scope="session")
def course_expected(mocap):
    return json.loads((mocap / "course/expected.json").read_text())
