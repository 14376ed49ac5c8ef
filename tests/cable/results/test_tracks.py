"""What a track keeps, and the files that it goes to."""

import dataclasses
import json

import numpy as np
import pytest

from cable.kit import END, EXAMPLES, START, TUBE, VEE, hand, play, regular
from ouro_cable import CableError, Scene, Tracks, animate_many, extremes


@pytest.fixture(scope="module")
def arm():
    return animate_many(Scene.load(EXAMPLES / "arm.yaml"))


def assert_same(a, b):
    if dataclasses.is_dataclass(a):
        for field in dataclasses.fields(a):
            assert_same(getattr(a, field.name), getattr(b, field.name))
    elif isinstance(a, tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(a, b)


@pytest.mark.parametrize(("step_s", "rate"), [(1 / 240, 60), (1 / 1000, 1000 / 17), (1 / 30, 30)])
def test_a_track_keeps_up_to_sixty_frames_a_second(step_s, rate):
    track = play({"duration_s": 0.51}, points=VEE, pins=[START], step_s=step_s)
    assert track.times[[0, -1]].tolist() == [0, 0.51]
    assert np.diff(track.times[:-1][regular(track, rate)[:-1]]) == pytest.approx(1 / rate)
    assert np.sum(~regular(track, rate)[:-1]) <= len(extremes(track))


def test_a_still_spell_keeps_only_its_two_ends():
    cycle = hand((1, [0, 0, 0]), (1.5, [0, 0, 0.1]), ease="linear")
    anchors = [{**end, "link": "hand"} for end in (START, END)]
    track = play({"cycle": cycle, "duration_s": 4}, points=VEE, anchors=anchors, solver="static")
    assert track.times == pytest.approx([0, *np.arange(30, 46) / 30, 4])


def test_a_slow_drift_is_not_lost_in_a_still_spell():
    cycle = hand((0, [0, 0, 0]), (5, [0, 5e-4, 0]))
    anchors = [{**end, "link": "hand"} for end in (START, END)]
    track = play({"cycle": cycle}, points=VEE, anchors=anchors, preroll_s=0.1)
    assert len(track.times) < 60
    times = np.linspace(0, 5, 301)
    ends = np.array([track.points_at(time)[0, 1] for time in times])
    assert np.abs(ends - Scene(cycle=cycle).cycle.poses("hand", times)[:, 1]).max() < 2e-5


def test_tracks_save_and_load_whole(arm, tmp_path):
    arm.save(tmp_path / "tracks.npz")
    with np.load(tmp_path / "tracks.npz") as arrays:
        assert arrays["lead/points"].shape == (len(arrays["lead/times"]), 67, 3)
    loaded = Tracks.load(tmp_path / "tracks.npz")
    assert_same(loaded["lead"], arm["lead"])
    assert_same(loaded.bodies, arm.bodies)
    tool = loaded.bodies[3]
    assert loaded.body_poses(tool, 2.5) == pytest.approx(arm.body_poses(tool, 2.5))
    assert (loaded.duration_s, loaded.floors) == (5.5, (0,))


def test_a_file_that_is_not_tracks_gets_one_clear_message(arm, tmp_path):
    arm.save(tmp_path / "whole.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:5000])
    np.savez(tmp_path / "other.npz", x=[1])
    np.savez(tmp_path / "pickled.npz", ouro_cable_tracks=np.array([{}], dtype=object))
    np.savez(tmp_path / "newer.npz", ouro_cable_tracks=json.dumps({"version": 3}))
    reasons = {"cut": "damaged", "other": "does not hold", "pickled": "not an", "newer": "Update"}
    for name, reason in reasons.items():
        with pytest.raises(CableError, match=reason):
            Tracks.load(tmp_path / f"{name}.npz")


@pytest.mark.parametrize("suffix", [".usda", ".usdc"])
def test_usd_has_capped_eight_sided_tubes_sampled_in_time(arm, tmp_path, suffix):
    pytest.importorskip("pxr", reason="the usd extra is not installed")
    import trimesh
    from pxr import Usd, UsdGeom

    arm.export_usd(tmp_path / f"arm{suffix}")
    stage, track = Usd.Stage.Open(str(tmp_path / f"arm{suffix}")), arm["lead"]
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    tube = UsdGeom.Mesh(stage.GetPrimAtPath("/World/Ropes/lead"))
    codes = np.array(tube.GetPointsAttr().GetTimeSamples())
    assert codes / stage.GetTimeCodesPerSecond() == pytest.approx(track.times)
    assert tuple(tube.GetDisplayColorAttr().Get()[0]) == pytest.approx(track.color)

    # Halfway between frames too, where a ring that had spun would be pinched.
    for code in (codes[:-1] + codes[1:]) / 2:
        rings = np.array(tube.GetPointsAttr().Get(code)).reshape(-1, 8, 3)
        assert np.abs(rings.mean(axis=1) - track.points_at(code / 60)).max() < 1e-6
        radii = np.linalg.norm(rings - rings.mean(axis=1, keepdims=True), axis=2)
        assert np.abs(radii / 0.004 - 1).max() < 0.1

    counts, indices = tube.GetFaceVertexCountsAttr().Get(), tube.GetFaceVertexIndicesAttr().Get()
    faces = np.split(np.array(indices), np.cumsum(counts)[:-1])
    triangles = [[f[0], f[k], f[k + 1]] for f in faces for k in range(1, len(f) - 1)]
    solid = trimesh.Trimesh(np.array(tube.GetPointsAttr().Get(0)), triangles)
    assert solid.is_watertight
    assert solid.volume == pytest.approx(8**0.5 * 0.004**2 * track.arc_lengths[-1], rel=0.01)
    assert stage.GetPrimAtPath("/World/Connectors/lead_plug")
    assert stage.GetPrimAtPath("/World/Bodies/block")


def test_names_that_usd_cannot_spell_stay_apart(tmp_path):
    usd = pytest.importorskip("pxr.Usd", reason="the usd extra is not installed")
    names = ["hv/1", "hv-1", "2 wires"]
    tracks = animate_many(Scene(), [{**TUBE, "name": name, "points": VEE} for name in names])
    tracks.export_usd(tmp_path / "odd.usda")
    stage = usd.Stage.Open(str(tmp_path / "odd.usda"))
    assert [p.GetDisplayName() for p in stage.GetPrimAtPath("/World/Ropes").GetChildren()] == names
    tracks.save(tmp_path / "odd.npz")
    assert list(Tracks.load(tmp_path / "odd.npz")) == names
