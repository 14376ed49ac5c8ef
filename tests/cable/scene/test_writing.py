"""A draft changes spans and clamps, and saves the scene as its author wrote it."""

import pytest

from cable.kit import EXAMPLES
from ouro_cable import Scene, SceneError
from ouro_cable.scene.writing import Draft

SHARED = """\
duration_s: 0.1  # Nothing moves.
cables:
- &air
  name: air
  Clamps:
  - &first {at: [0, 0, 0], direction: [1, 0, 0]}
  # The far end.
  - <<: *first
    at: [0.3, 0, 0]
    Slack_m: 0.05  # Generous.
- <<: *air
  name: water
"""


def fitted(draft):
    return [(clamp.at.tolist(), pytest.approx(clamp.span_m)) for clamp in draft.clamps]


def test_only_what_was_changed_is_changed(tmp_path):
    text = (EXAMPLES / "dressed_arm.yaml").read_text()
    (tmp_path / "cell_arm.urdf").write_text((EXAMPLES / "cell_arm.urdf").read_text())
    (tmp_path / "arm.yaml").write_text(text)
    draft = Draft.load(tmp_path / "arm.yaml")
    draft.with_span(0, 2, 0.41237).save(tmp_path / "new.yaml")
    assert (tmp_path / "new.yaml").read_text() == text.replace("slack_m: 0.08", "span_m: 0.4124")

    moved = draft.with_place(0, 1, [0.2, 0.07, 0])
    assert [c.span_m for c in moved.clamps[1:]] == pytest.approx(
        [c.span_m for c in draft.clamps[1:]], abs=1e-4
    )
    moved.save(tmp_path / "sub" / "new.yaml")
    assert fitted(Draft.load(tmp_path / "sub" / "new.yaml")) == fitted(moved)
    with pytest.raises(SceneError, match="cannot reach"):
        draft.with_span(0, 1, 0.01)


@pytest.mark.parametrize("cable", [0, 1])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_change_to_one_cable_spares_another_that_shares_its_text(tmp_path, cable, encoding):
    (tmp_path / "s.yaml").write_text(
        SHARED.replace("name: ", "name:\t"), encoding=encoding, newline="\r\n"
    )
    draft = (
        Draft.load(tmp_path / "s.yaml").with_span(cable, 1, 0.4).with_place(cable, 0, [0, 0, 0.1])
    )
    draft.save(tmp_path / "s.yaml")
    assert fitted(Draft.load(tmp_path / "s.yaml")) == fitted(draft)
    assert [cable["name"] for cable in Scene.load(tmp_path / "s.yaml").cables] == ["air", "water"]
    for comment in ("# Nothing moves.", "# The far end.", "# Generous."):
        assert comment in (tmp_path / "s.yaml").read_text()
