import shutil
from pathlib import Path

import pytest

import ouro_ik
from ik.opensim_models import LEG, stride
from ik.peers import opensim_module


@pytest.fixture
def osim(tmp_path, monkeypatch):
    """Reads a model from its text, in a scratch folder that is made the current one."""
    monkeypatch.chdir(tmp_path)

    def load(text, name="leg.osim"):
        (tmp_path / name).write_text(text)
        return ouro_ik.load_skeleton(tmp_path / name)

    return load


@pytest.fixture
def leg(osim):
    """leg.osim, with a noisy stride.trc beside it."""
    model = osim(LEG)
    ouro_ik.save_markers("stride.trc", stride(model, noise=0.01)[1])
    return model


@pytest.fixture
def arm(tmp_path, monkeypatch):
    """Changes a file in a copy of the small arm's cases, which is made the current folder."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "cases", tmp_path / "cases"))

    def change(name, old, new):
        text = Path(name).read_text()
        assert old in text
        Path(name).write_text(text.replace(old, new))

    return change


@pytest.fixture(scope="session")
def opensim():
    return opensim_module()
