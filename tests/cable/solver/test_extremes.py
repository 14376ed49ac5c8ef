"""Extremes are those of every step, and steps are short enough for an impact."""

import subprocess
import sys

import numpy as np
import pytest

from cable.kit import CASES, END, START, TUBE, VEE, hand, play
from ouro_cable import (
    OverstretchWarning,
    Scene,
    SceneError,
    Tracks,
    animate,
    animate_many,
    extremes,
)
from ouro_cable.solver import frame_store

ENERGY_BALANCE_N = 12_726


def snap(**changes):
    scene = Scene.load(CASES / "snap-load.yaml")
    return animate(scene, **scene.cables[0] | changes)


def test_a_snap_between_two_frames_is_kept_with_its_time_and_place():
    track = snap()
    peak = next(e for e in extremes(track) if e.quantity == "tension")
    assert peak.value == track.tension.max() == pytest.approx(ENERGY_BALANCE_N, rel=0.1)
    assert peak.time_s == pytest.approx((2 * 0.2 / 9.81) ** 0.5 + 0.005, abs=0.004)
    assert track.tension[track.frame_at(peak.time_s), peak.node] == peak.value
    assert np.linalg.norm(track.holders[0].force, axis=1).max() == pytest.approx(
        peak.value, rel=0.01
    )
    assert np.all(np.diff(track.times) > 0) and not track.jolts


@pytest.mark.parametrize("damping_s", [0, 1e-4, 0.01])
def test_at_the_default_step_a_snap_is_within_a_tenth_of_the_converged_one(damping_s):
    usual, fine = (snap(step_s=step_s, damping_s=damping_s) for step_s in (None, 2e-5))
    assert usual.tension.max() == pytest.approx(fine.tension.max(), rel=0.1)


def test_an_adaptive_cable_snaps_as_hard():
    track = snap(step_s=None, spacing_m=0.002, adaptive=True)
    assert track.tension.max() == pytest.approx(11_590, rel=0.1)


def test_a_snap_that_has_no_finite_size_is_named():
    with pytest.warns(OverstretchWarning, match=r"snaps taut from pin0 to End at 0\.20"):
        track = snap(step_s=None, axial_stiffness_n=None)
    assert all(e.doubt for e in extremes(track) if e.quantity in ("tension", "force"))


@pytest.mark.parametrize("adaptive", [False, True])
def test_extremes_do_not_depend_on_the_frame_rate(adaptive):
    cycle = hand((0, [0, 0, 0]), (0.3, [-0.3, 0.2, 0]), (0.6, [0, 0, 0]))
    cable = {
        "points": VEE,
        "pins": [START],
        "anchors": [{**END, "link": "hand"}],
        "spacing_m": 0.004,
    }
    often, seldom = (
        extremes(
            play({"cycle": cycle}, **cable, preroll_s=0.2, frame_rate_hz=hz, adaptive=adaptive)
        )
        for hz in (60, 1)
    )
    for a, b in zip(often, seldom, strict=True):
        assert a.value == pytest.approx(b.value, rel=0.01, abs=1e-4), a.quantity


def test_a_long_track_on_disk_is_the_same_as_in_memory(monkeypatch, tmp_path):
    scene = Scene.load(CASES / "snap-load.yaml")
    (in_memory,) = animate_many(scene).values()
    monkeypatch.setattr(frame_store, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(frame_store, "_ROWS_AT_ONCE", 2)
    animate_many(scene).save(tmp_path / "t.npz")
    on_disk = Tracks.load(tmp_path / "t.npz")["sling"]
    assert np.array_equal(on_disk.points, in_memory.points)
    assert np.array_equal(on_disk.times, in_memory.times)


@pytest.mark.slow
def test_a_track_that_will_not_fit_is_refused_before_any_solving(tmp_path):
    cable = {**TUBE, "points": VEE, "spacing_m": 0.01, "pins": [START]}
    script = f"""
import resource, ouro_cable
ouro_cable.animate(ouro_cable.Scene(duration_s=0.1), **{cable})
taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 10**8,) * 2)
ouro_cable.animate(ouro_cable.Scene(duration_s=10_000), **{cable})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"{SceneError.__name__}: its track needs 2.5 GB" in result.stderr


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(("height", "is_doubted"), [(0.8, True), (0.003, False)])
def test_the_bend_of_a_rope_that_slaps_the_floor_is_in_doubt(height, is_doubted, adaptive):
    rope = {"radius_m": 0.003, "density_kg_m": 0.1, "rigidity_nm2": 2e-4, "adaptive": adaptive}
    points = np.linspace([0, 0, height], [2, 0, height], 101)
    track = animate(Scene(duration_s=1, ground_z=0), points=points, **rope)
    assert track.rubs and ("strikes a body" in extremes(track)[0].doubt) == is_doubted
