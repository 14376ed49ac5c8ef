import pytest

import ouro_ik


@pytest.fixture
def robot(tmp_path, monkeypatch):
    """Reads a robot from its text, and a mapping if given, in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def load(text, mapping=None):
        (tmp_path / "robot.xml").write_text(text)
        model = ouro_ik.load_skeleton("robot.xml")
        if mapping is None:
            return model
        (tmp_path / "mapping.yaml").write_text(mapping)
        return ouro_ik.with_mapping(model, "mapping.yaml")

    return load
