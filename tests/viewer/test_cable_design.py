"""`ouro cable view` on a scene: change it, tune it and save it."""

import json
from pathlib import Path
from queue import SimpleQueue

import pytest

from ouro_cable import Scene, animate_many, judge
from ouro_cable.results.answer_text import headline
from ouro_cable.scene.writing import Draft
from ouro_common.errors import OuroError
from ouro_viewer.cable.designer import CHECKING, SOLVING, Designer
from ouro_viewer.cable.page import CableView
from ouro_viewer.cable.viewpoint import USUAL_SIDE, best_side
from support import pages
from support.pages import press, says, shows, type_number
from support.processes import wait_until

SCENE = """# A tool that backs away.
cycle:
  frames:
    tool: [{time_s: 0, position: [0.3, 0, 0]}, {time_s: 0.5, position: [0.34, 0, 0]}]
cables:
  - name: <b>hose
    radius_m: 0.004
    density_kg_m: 0.05
    rigidity_nm2: 0.002
    min_bend_radius_m: 0.045   # From its data sheet.
    clamps:
      - {at: [0, 0, 0], direction: [1, 0, -1]}
      - {link: tool, at: [0, 0, 0], direction: [1, 0, 1], span_m: 0.344}
"""


@pytest.fixture
def designer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := Path("hose.yaml")).write_text(SCENE)
    draft = Draft.load(path)
    designer = Designer(draft, path, judge(animate_many(draft.scene)))
    yield designer
    designer.close()


def test_only_the_newest_change_is_answered_and_no_draft_is_lost(designer):
    actions, first = SimpleQueue(), designer.draft
    designer.post = actions.put
    for span_m in (0.5, 0.4):
        designer.change(designer.draft.with_span(0, 1, span_m))
    assert designer.is_stale and designer.activity == SOLVING
    while designer.is_stale:
        actions.get(timeout=90)()
    track = designer.verdict.tracks["<b>hose"]
    (span,) = track.spans
    assert track.arc_lengths[span.last] - track.arc_lengths[span.first] == pytest.approx(0.4)
    assert designer.activity == CHECKING and not designer.verdict.is_checked
    for name in ("hose.yaml", "../a.yaml", "a.txt"):
        with pytest.raises(OuroError, match=r"--force|a\.yaml, with no folder"):
            designer.save(name)
    assert Path("hose.yaml").read_text() == SCENE
    designer.undo()
    assert Draft.load(designer.close()).clamps[1].span_m == 0.5
    assert designer.earlier == [first]


@pytest.mark.parametrize("y", [-0.3, 0.3])
def test_the_camera_goes_to_the_side_of_a_wall_where_the_cable_is(y):
    wall = {"name": "wall", "shape": {"Cuboid": [3, 0.1, 3]}}
    hung = {"points": [[-0.2, y, 0], [0, y, -0.1], [0.2, y, 0]], "solver": "static"}
    hung["pins"] = [{"location": "Start"}, {"location": "End"}]
    tracks = animate_many(Scene(bodies=[wall]), [hung])
    assert USUAL_SIDE[1] < 0 < y * best_side(tracks, tracks["cable"].points_at(0), 0)[1]


@pytest.mark.slow
def test_a_failing_scene_is_mended_in_the_page_and_saved_with_the_same_figures(
    browser, designer, ouro
):
    def checked():
        wait_until(lambda: not designer.activity and designer.verdict.is_checked)
        says(page, headline(designer.verdict))
        return designer.verdict

    view = CableView(designer.verdict, "hose.yaml", 0, designer=designer)
    with pages.running(view), pages.new_tab(browser) as page:
        pages.open_page(page, view.server.get_port(), pixel_ratio=0.5)
        assert not checked().passes
        type_number(page, "Span 1", "100")
        says(page, "Refused: ")
        shows(page, "Span 1", "344")
        type_number(page, "Span 1", "600")
        wait_until(lambda: designer.earlier)
        assert checked().passes

        size = view.scene.size_m / 12
        grip, goal = pages.on_screen(page, "/world/clamps/1", [0, 0, size], [0, 0, size + 0.02])
        page.mouse.move(*grip, steps=3)
        page.mouse.down()
        page.mouse.move(*goal, steps=5)
        page.mouse.up()
        wait_until(lambda: len(designer.earlier) == 2)
        assert designer.draft.clamps[1].at == pytest.approx([0, 0, 0.02], abs=0.006)
        press(page, "Undo")
        wait_until(lambda: len(designer.earlier) == 1)

        press(page, "Tune")
        wait_until(lambda: designer.tuned)
        margin = checked().margin
        press(page, "Save")
        says(page, "Saved ")
    saved = Path("hose-edited.yaml").read_text()
    assert "# A tool that backs away." in saved and "# From its data sheet." in saved
    code, out, _ = ouro("cable", "run", "hose-edited.yaml", "--json")
    assert code == 0 and json.loads(out)["cables"]["<b>hose"]["margin"] == pytest.approx(margin)
