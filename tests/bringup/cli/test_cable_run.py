"""`ouro cable run`, and the scenes that ship."""

import json
import re
import sys

import numpy as np
import pytest
import trimesh
import yaml

from cable.kit import CASES, END, EXAMPLES, START, TUBE, VEE, hand
from ouro_cable import Scene, Tracks, animate_many
from support.disks import full_disk

HOSE = {**TUBE, "name": "hose", "points": VEE, "pins": [START, END]}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_example(ouro, name, *options):
    scene = f"examples/cable/{name}.yaml"
    code, out, _ = ouro("cable", "run", scene, "--out", "t.npz", "--json", *options)
    assert code == 0
    assert json.loads(out)["solve_seconds"] > 0
    return Tracks.load("t.npz")


def write_scene(path, **scene):
    path.write_text(yaml.safe_dump({"duration_s": 0.5, **scene}))
    return path


def test_the_arm_carries_the_cable_and_drops_it(ouro):
    lead = run_example(ouro, "arm", "--quick")["lead"]
    grasp, release = lead.events
    assert np.linalg.norm(grasp.local_anchor) < 0.02
    assert lead.points_at(release.applied_time_s)[grasp.node, 2] > 0.25
    assert lead.points[-1, grasp.node, 2] < 0.1


@pytest.mark.slow
def test_the_harness_ends_plugged_in_and_clear_of_the_modules(ouro):
    for wire in run_example(ouro, "harness", "--quick").values():
        assert wire.points[-1, [0, -1], 2] == pytest.approx(0.115)
        assert wire.points[-1, :, 2].min() > 0.1049


def test_the_tube_takes_twist_and_gives_it_back(ouro):
    tube = run_example(ouro, "twisted_tube")["tube"]
    assert 500 < tube.twist_deg.max() < 600
    assert np.abs(tube.points[-1] - tube.points[0]).max() < 1e-4


def test_a_failure_or_an_overstretch_is_told_and_the_tracks_are_kept(ouro, tmp_path):
    pulled = {**HOSE, "pins": [START], "anchors": [{**END, "link": "hand"}]}
    loose = {**HOSE, "name": "loose", "pins": [], "solver": "static"}
    cycle = hand((0, [0, 0, 0]), (0.5, [0.4, 0, 0]))
    scene = write_scene(tmp_path / "scene.yaml", cycle=cycle, cables=[pulled, loose])
    code, out, err = ouro("cable", "run", scene, "--out", "t.npz")
    assert code == 1
    assert "hose: 1 m in 51 nodes" in out
    assert err.count("'hose' is pulled past its length at 0.25") == 1
    assert "'loose' at 0.000 s: it finds no rest" in err
    assert list(Tracks.load("t.npz")) == ["hose"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent.yaml"], "absent.yaml: cannot read"),
        (["bad.yaml"], "bad.yaml: cables[0].rod_hz: this is a rod"),
        (["good.yaml", "--out", "good.yaml"], "is also an input"),
        (["good.yaml", "--out", "bad.yaml"], "another kind of file"),
        (["good.yaml", "--out", "t.usd", "--usd", "t.usd"], "is also where the tracks"),
        (["good.yaml", "--out", "bad.yaml/t.npz"], "is not a folder"),
    ],
)
def test_a_mistake_gets_one_message(ouro, tmp_path, arguments, reason):
    write_scene(tmp_path / "good.yaml", cables=[HOSE])
    write_scene(tmp_path / "bad.yaml", cables=[{**HOSE, "rod_hz": 120}])
    code, out, err = ouro("cable", "run", *arguments)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert reason in err


def test_a_file_that_no_command_wrote_needs_force(ouro, tmp_path):
    scene = write_scene(tmp_path / "scene.yaml", cables=[HOSE])
    animate_many(Scene.load(scene), [{**HOSE, "name": "mine"}]).save("t.npz")
    command = "cable", "run", scene, "--out", "t.npz"
    code, _, err = ouro(*command)
    assert code == 1 and "--force" in err and list(Tracks.load("t.npz")) == ["mine"]
    assert ouro(*command, "--force")[0] == ouro(*command)[0] == 0


@pytest.mark.parametrize("target", ["cycle.npz", "part.stl", "wall.stl"])
def test_no_file_that_a_scene_reads_is_replaced_even_by_force(ouro, tmp_path, target):
    np.savez("cycle.npz", times=[0, 1])
    for name in ("part.stl", "wall.stl"):
        trimesh.creation.box().export(name)
    hose = {**HOSE, "extra_colliders": [{"shape": {"Mesh": "wall.stl"}, "pose": [9, 0, 0]}]}
    bodies = [{"name": "part", "shape": {"Mesh": "part.stl"}}]
    scene = write_scene(
        tmp_path / "s.yaml", cycle={"file": "cycle.npz"}, bodies=bodies, cables=[hose]
    )
    code, _, err = ouro("cable", "run", scene, "--out", target, "--force")
    assert code == 1 and "is also an input" in err


def test_a_robots_files_are_inputs_too(tmp_path):
    (tmp_path / "j.csv").write_text("time,turn\n0,0\n1,1\n")
    urdf, case = EXAMPLES / "cell_arm.urdf", CASES / "mimic-chain"
    table = Scene(cycle={"urdf": urdf, "joints": "j.csv", "fixed": True}, folder=tmp_path)
    assert set(table.files) == {urdf, tmp_path / "j.csv"}
    assert set(Scene.load(case / "scene.yaml").files) == set(case.rglob("*"))


def test_a_doubt_about_the_scene_reaches_the_terminal_the_json_and_the_tracks(ouro, tmp_path):
    (tmp_path / "j.csv").write_text("time,turn\n0,0\n1,1\n")
    cycle = {"urdf": str(EXAMPLES / "cell_arm.urdf"), "joints": "j.csv", "fixed": True}
    scene = write_scene(tmp_path / "scene.yaml", cycle=cycle, cables=[HOSE])
    code, out, err = ouro("cable", "run", scene, "--json", "--out", "t.npz")
    (warning,) = json.loads(out)["warnings"]
    assert code == 0 and "no position for shoulder" in warning and err.count(warning) == 1
    assert Tracks.load("t.npz").warnings == (warning,)


@pytest.mark.parametrize(("module", "suffix"), [("igl", "stl"), ("collada", "dae")])
def test_a_mesh_without_its_library_names_the_extra(ouro, tmp_path, monkeypatch, module, suffix):
    trimesh.creation.annulus(0.03, 0.05, 0.02).export(f"ring.{suffix}")
    hose = {**HOSE, "extra_colliders": [{"shape": {"Mesh": f"ring.{suffix}"}}]}
    monkeypatch.setitem(sys.modules, module, None)
    code, _, err = ouro("cable", "run", write_scene(tmp_path / "scene.yaml", cables=[hose]))
    assert (code, err.count("\n")) == (1, 1) and "[meshes]" in err


def test_usd_is_written_beside_the_tracks(ouro, tmp_path):
    pytest.importorskip("pxr", reason="the usd extra is not installed")
    scene = write_scene(tmp_path / "scene.yaml", cables=[HOSE])
    assert ouro("cable", "run", scene, "--out", "t.npz", "--usd", "t.usda")[0] == 0
    assert 'def Mesh "hose"' in (tmp_path / "t.usda").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scene.yaml", "t.npz", "t.usda"]


@pytest.mark.parametrize("name", ["t.npz", "t.usda", "t.usdc"])
@pytest.mark.parametrize("room", [0.1, 0.999])
def test_a_full_disk_gets_one_message_and_spares_the_old_file(ouro, tmp_path, name, room):
    pytest.importorskip("pxr", reason="the usd extra is not installed")
    command = "cable", "run", write_scene(tmp_path / "scene.yaml", cables=[HOSE]), "--out", name
    assert ouro(*command)[0] == 0
    old = (tmp_path / name).read_bytes()
    with full_disk(int(room * len(old))):
        code, out, err = ouro(*command)
    assert (code, err.count("\n")) == (1, 1) and "Nothing was replaced" in err
    assert "Wrote" not in out and (tmp_path / name).read_bytes() == old
    assert len(list(tmp_path.iterdir())) == 2


def test_a_broken_limit_fails_and_is_in_the_table_the_json_and_the_page(ouro, tmp_path):
    hose = {**HOSE, "name": "<b>hose", "preroll_s": 0.2, "min_bend_radius_m": 0.5}
    scene = write_scene(tmp_path / "scene.yaml", cables=[hose])
    code, out, err = ouro("cable", "run", scene, "--page", "answer.html")
    assert code == 1 and "breaks a limit at 0.000 s, 500 mm along: pin0 to pin1, bend radius" in err
    assert re.search(
        r"pin0 to pin1 +bend radius +\d+ mm +±\S+ mm +500 mm +0.000 s +500 mm +BROKEN", out
    )
    page = (tmp_path / "answer.html").read_text()
    assert "&lt;b&gt;hose" in page and "<b>" not in page and page.count("data:image/svg") == 2

    figures = json.loads(ouro("cable", "run", scene, "--json")[1])["cables"]["<b>hose"]
    (span,) = figures["spans"]
    for found in (figures, span):
        assert found["bend_radius_min_arc_length_m"] == pytest.approx(0.5)
        assert found["tension_max_time_s"] in (0, 0.5)
        assert 0 < found["bend_radius_min_error"] < 0.05 * found["bend_radius_min_m"]
    assert figures["margin_nominal"] == pytest.approx(1 - 0.5 / span["bend_radius_min_m"])
    assert figures["margin"] < figures["sensitivities"][0]["margin"] < figures["margin_nominal"]
    assert figures["worst_case"] == "span pin0 to pin1 5 mm long; rigidity × 0.5"
    assert figures["worst_case"] in out and figures["worst_case"] in page
    quick = json.loads(ouro("cable", "run", scene, "--json", "--quick")[1])
    assert (quick["margin"], quick["checked"]) == (figures["margin_nominal"], False)
    assert figures["holders"][0]["force_max_n"] == pytest.approx(span["tension_max_n"], rel=0.1)


@pytest.mark.slow
def test_the_dressed_arm_keeps_its_limits_within_its_tolerances(ouro):
    assert [span.name for span in run_example(ouro, "dressed_arm")["hose"].spans] == [
        "upper_arm to forearm",
        "forearm to tool",
    ]
