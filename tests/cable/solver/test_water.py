"""Water, beyond the cases with exact answers."""

import numpy as np
import pytest

from cable.kit import LEVEL, START, WEIGHT, benchmark, play
from ouro_cable import animate

TETHER = {"radius_m": 0.01, "density_kg_m": 0.6, "rigidity_nm2": 0, "spacing_m": 0.5}
DISPLACED_KG_M = 1025 * np.pi * 0.01**2


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(("depth", "speed"), [(0, 1.0), (25, 0.8), (500, 0.2)])
def test_a_neutral_cable_drifts_with_the_current_at_its_depth(depth, speed, adaptive):
    current = [{"depth_m": 100, "velocity": [0, 0.2, 0]}, {"depth_m": 0, "velocity": [0, 1, 0]}]
    track = play(
        {"duration_s": 40, "water": {"current": current}},
        **{**TETHER, "density_kg_m": DISPLACED_KG_M},
        points=[[0, 0, -depth], [100, 0, -depth]],
        step_s=0.1,
        adaptive=adaptive,
    )
    velocity = track.points[-1] - track.points_at(39)
    assert np.abs(velocity - [0, speed, 0]).max() < 0.003


def test_a_static_cable_streams_in_a_current_at_the_critical_angle():
    scene = {"water": {"current": [1, 0, 0]}}
    track = play(scene, **TETHER, points=[[0, 0, 0], [0, 0, -100]], pins=[START], solver="static")
    x, _, z = track.points[0, -1]
    assert np.arctan2(-z, x) == pytest.approx(0.461759, rel=1e-3)


def test_a_light_cable_floats_and_cable_in_the_air_has_its_full_weight():
    scene = {"duration_s": 6, "water": {"surface_z": 0}}
    light = {**TETHER, "density_kg_m": DISPLACED_KG_M / 2}
    assert (
        np.abs(play(scene, **light, points=np.add(LEVEL, [0, 0, -0.3])).points[-1, :, 2]).max()
        < 2e-3
    )
    dipped = play(scene, **TETHER, points=[[0, 0, 4], [0, 0, -6]], pins=[START])
    assert dipped.tension[-1, 0] == pytest.approx(9.81 * (10 * 0.6 - 6 * DISPLACED_KG_M), rel=1e-3)


@pytest.mark.parametrize("adaptive", [False, True])
@pytest.mark.parametrize(("share", "slides"), [(0.95, False), (1.1, True)])
def test_the_seabed_holds_a_cable_until_the_drag_passes_its_friction(share, slides, adaptive):
    friction = 0.8 * 9.81 * (0.6 - DISPLACED_KG_M)
    speed = share * np.sqrt(friction / (0.5 * 1025 * 1.2 * 0.02))
    water = {"seabed_z": -50, "seabed_friction": 0.8, "current": [0, speed, 0]}
    line = [[0, 0, -49.99], [100, 0, -49.99]]
    track = play({"duration_s": 2, "water": water}, **TETHER, points=line, adaptive=adaptive)
    drift = track.points[-1, :, 1] - track.points_at(1)[:, 1]
    assert drift.min() > 0.02 if slides else np.abs(drift).max() < 2e-5


@pytest.mark.slow
def test_a_long_tether_settles_where_a_coarse_one_does_even_with_holders_close_together():
    scene, cable = benchmark("cable_adaptive").tether(1000, 0)
    rough, fine = (animate(scene, **cable | {"spacing_m": each}) for each in (1.0, 0.5))
    assert fine.tension[0, 0] == pytest.approx(rough.tension[0, 0], rel=0.01)
    assert np.abs(fine.points[0, ::2] - rough.points[0]).max() < 0.2

    pins = [START, {"location": 0.001}]
    line = {"points": [[0, 0, 0], [0, 0, -1.6]], "spacing_m": 0.001, "preroll_s": 0.01}
    assert play({}, **line, pins=pins).tension[0].max() == pytest.approx(1.6 * WEIGHT, rel=0.01)
