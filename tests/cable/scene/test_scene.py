"""Reading scenes and cycles, and what a bad one is told."""

import numpy as np
import pytest

from cable.kit import END, START, VEE, hand
from ouro_cable import CableError, Cycle, Scene, SceneError, animate

FILE = """\
duration_s: 0.1   # 0.1 µs would do
cables:
  - name: hose
    points: [[0, 0, 0.5], [0.4, 0, 0.2], [0.8, 0, 0.5]]
    rigidity_nm2: 1e-3
    rest: straight
    pins: [{location: Start}, {location: End}]
    adaptive: false
"""
AROUND = {
    "cycle": hand((0, [0, 0, 0]), signals={"grip": [[0, 1]]}),
    "bodies": [{"name": "table", "shape": {"Ball": 1}}],
}
GRIPPER = {**END, "signal": "grip", "link": "hand"}


@pytest.mark.parametrize(
    ("settings", "key", "reason"),
    [
        ({"axial_hz": 500}, "axial_hz", "rigidity_nm2"),
        ({"bending_hz": 20}, "bending_hz", "rigidity_nm2"),
        ({"rod_hz": 0}, "rod_hz", "rigidity_nm2"),
        ({"radius": 1}, "", r"did you mean radius_m\?\)\. Choose from: .*name, points"),
        ({"radius_m": -1}, "radius_m", "from 1e-06 to 100, in m, not -1"),
        ({"radius_m": "thin"}, "radius_m", "a number .* not 'thin'"),
        ({"friction": float("nan")}, "friction", "from 0 to 10, not nan"),
        ({"spacing_m": 1e-9}, "spacing_m", "more than 200,000 segments"),
        ({"points": [[0, 0, 0], [0, 0, 0]]}, "points", "two or more"),
        ({"points": [[0, 0], [1, 0]]}, "points", r"list of \[x, y, z\]"),
        ({"rest": "curly"}, "rest", "Choose from: start, straight"),
        ({"color": [255, 0, 0]}, "color", "0 to 1"),
        ({"name": "../up"}, "name", "slash"),
        ({"pins": START}, "pins", "must be a list"),
        ({"pins": [{"location": "Middle"}]}, "pins[0].location", "Start, End"),
        ({"pins": [{"location": 1.5}]}, "pins[0].location", "past the end of a 1 m cable"),
        ({"pins": [END], "grippers": [GRIPPER]}, "grippers[0]", r"same piece .* cables\[0\].pins"),
        ({"grippers": [{**GRIPPER, "signal": "x"}]}, "grippers[0].signal", "Choose from: grip"),
        ({"grippers": [{**GRIPPER, "link": "x"}]}, "grippers[0].link", "Choose from: hand"),
        ({"grippers": [GRIPPER], "solver": "static"}, "grippers", "solver: dynamic"),
        ({"anchors": [{**END, "roll": True}]}, "anchors[0].roll", "length_m"),
        ({"anchors": [{**END, "length_m": 2}]}, "anchors[0].length_m", "off the end"),
        ({"anchors": [{**END, "rail": [0, 0, 0]}]}, "anchors[0].rail.axis", "zero"),
        ({"obstacles": ["tabel"]}, "obstacles[0]", "did you mean table"),
        ({"collision_links": ["hand"]}, "collision_links[0]", "has no shape"),
        (
            {"extra_colliders": [(None, {"Cone": 1})]},
            "extra_colliders[0].shape",
            "Choose from.*Cuboid",
        ),
        ({"adaptive": {"budget": 5}}, "adaptive", "active_joint_budget_percent"),
        ({"adaptive": {"max_motion_samples": 0}}, "adaptive.max_motion_samples", "at least 1"),
    ],
)
def test_a_bad_cable_gets_the_key_the_reason_and_the_choices(settings, key, reason):
    with pytest.raises(SceneError, match=reason) as refusal:
        Scene(**AROUND, cables=[{"points": VEE, **settings}])
    assert refusal.value.key == f"cables[0].{key}".rstrip(".")


def test_a_run_too_large_to_finish_is_refused_at_once():
    with pytest.raises(SceneError, match="raise step_s"):
        animate(Scene(duration_s=3600), points=VEE, step_s=1e-6)
    with pytest.raises(SceneError, match="lower frame_rate_hz"):
        animate(Scene(duration_s=3600), points=VEE, spacing_m=1e-3)


@pytest.mark.parametrize(
    "saved",
    [
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.encode("cp1252"),
        FILE.replace("\n", "\r\n\r\n").encode(),
        FILE.replace("Start", "START")
        .replace("straight", "Straight")
        .replace("name", "Name")
        .encode(),
    ],
    ids=["bom", "utf-16", "windows", "crlf", "case"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, tmp_path):
    def points(content):
        (tmp_path / "scene.yaml").write_bytes(content)
        scene = Scene.load(tmp_path / "scene.yaml")
        return animate(scene, **scene.cables[0]).points

    assert np.array_equal(points(saved), points(FILE.encode()))


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "cables: is required"),
        ("- 1", "must be a mapping"),
        (FILE.replace("    rest", "\trest"), "line 6: .* not tabs"),
        (FILE + "duration_s: 3\n", "line 9: duration_s is given twice"),
        (FILE + "version: 3\n", "Update Ouro"),
        (FILE.replace("duration_s: 0.1", ""), "duration_s: is required"),
        ("cables: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("[" * 10_000, "nest"),
        ("[" * 30 + "]" * 30, "nests over 20"),
        ("cables: &a [*a]", "expands to over"),
        (BOMB, "expands to over"),
        ("#" * 2_000_001, "over 2 MB"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_with_the_reason(text, reason, tmp_path):
    (tmp_path / "scene.yaml").write_text(text)
    with pytest.raises(SceneError, match=rf"scene\.yaml.*{reason}"):
        Scene.load(tmp_path / "scene.yaml")


def test_arrays_blend_by_the_shortest_turn_on_a_clock_that_starts_at_zero():
    half = 0.5**0.5
    poses = [[0, 0, 0, 0, 0, 0, 2], [2, 0, 0, 0, 0, -half, -half]]
    cycle = Cycle([100, 102], {"tool": poses}, {"grip": [0, 1]})
    assert cycle.duration_s == 2
    assert cycle.poses("tool", 0.5) == pytest.approx(
        [0.5, 0, 0, 0, 0, np.sin(np.pi / 16), np.cos(np.pi / 16)]
    )
    assert cycle.edges("grip") == [(2, True)]


@pytest.mark.parametrize(
    ("times", "frames", "reason"),
    [
        ([0, 0], {}, "later than the last"),
        ([0, 1], {"a": np.zeros((3, 7))}, "not 3 rows of 7"),
        ([0, 1], {"a": np.zeros((2, 7))}, "zero quaternion"),
        ([0, 1], {"a": [[0, 0, 0], [np.nan, 0, 0]]}, "finite"),
    ],
)
def test_bad_arrays_are_refused(times, frames, reason):
    with pytest.raises(CableError, match=reason):
        Cycle(times, frames)


def test_keyframes_ease_repeat_and_ride_on_their_parents():
    frames = {
        "turret": [{"position": [0, 0, 1]}, {"time_s": 4, "rpy_deg": [0, 0, 720]}],
        "slide": {
            "parent": "turret",
            "ease": "smooth",
            "repeat": True,
            "keyframes": [{}, {"time_s": 2, "position": [1, 0, 0]}],
        },
    }
    cycle = Scene(cycle={"frames": frames}).cycle
    assert cycle.duration_s == 4
    assert cycle.poses("slide", [0.5, 2.5])[:, :3] == pytest.approx(np.array([[0, 0.15625, 1]] * 2))
    frames["turret"] = {"parent": "slide", "keyframes": [{}]}
    with pytest.raises(SceneError, match="form a loop"):
        Scene(cycle={"frames": frames})


def test_a_scene_takes_its_cycle_and_its_length_from_a_file_of_arrays(tmp_path):
    arrays = {"times": [0, 0.7], "frames/tool": [[0, 0, 0], [1, 0, 0]], "signals/grip": [0, 1]}
    np.savez(tmp_path / "cycle.npz", **arrays)
    (tmp_path / "scene.yaml").write_text(
        FILE.replace("duration_s: 0.1", "cycle: {file: cycle.npz}")
    )
    scene = Scene.load(tmp_path / "scene.yaml")
    assert (scene.duration_s, scene.cycle.frames, scene.cycle.signals) == (
        0.7,
        ("tool",),
        ("grip",),
    )


def test_numbers_are_decimal_and_yes_and_on_are_true(tmp_path):
    cycle = "cycle: {frames: {a: [{rpy_deg: [0, 0, 045], position: [08, 010, 1e-1]}]}}\n"
    (tmp_path / "scene.yaml").write_text(cycle + "water: on\n" + FILE.replace("false", "yes"))
    scene = Scene.load(tmp_path / "scene.yaml")
    turn = np.radians(45 / 2)
    assert scene.cycle.poses("a", 0) == pytest.approx(
        [8, 10, 0.1, 0, 0, np.sin(turn), np.cos(turn)]
    )
    assert animate(scene, **scene.cables[0]).active is not None


def test_a_signal_may_be_on_or_off_in_words(tmp_path):
    cycle = "cycle: {signals: {grip: [[0, on], [0.3, Off], [0.5, yes], [0.6, false]]}}\n"
    (tmp_path / "scene.yaml").write_text(cycle + FILE.replace("false", "no"))
    scene = Scene.load(tmp_path / "scene.yaml")
    assert scene.cycle.edges("grip") == [(0, True), (0.3, False), (0.5, True), (0.6, False)]
    assert animate(scene, **scene.cables[0]).active is None
