"""Cases with exact answers, and the benchmark case's accuracy."""

import numpy as np
import pytest

from cable.kit import benchmark, regular, stretch

references = benchmark("cable_references")


@pytest.mark.parametrize("name", references.CASES)
def test_reference_case(name):
    case, tolerance = references.CASES[name]
    results = case()
    measured = {what: got for what, (got, _) in results.items()}
    assert measured == pytest.approx({what: x for what, (_, x) in results.items()}, rel=tolerance)


@pytest.mark.parametrize(("share", "slips"), [(0.97, False), (1.05, True)])
def test_a_capstan_holds_up_to_its_ratio_and_does_not_creep(share, slips):
    mass = share * np.exp(0.3 * np.pi) / 9.81
    weight = {"location": "End", "shape": {"Ball": 0.005}, "mass_kg": mass}
    track = references.over_capstan(np.pi, {"duration_s": 0.6 if slips else 6}, connectors=[weight])
    late_fall = track.points_at(0.3)[-1, 2] - track.points[-1, -1, 2]
    assert late_fall > 0.01 if slips else abs(late_fall) < 5e-6


def test_the_carried_tube_keeps_its_length_and_follows_the_hand():
    speed = benchmark("cable_speed")
    track = speed.ours()
    assert stretch(track) < 1e-4
    assert np.abs(track.points[:, -1] - speed.hand(track.times / 5)).max() < 1e-6
    assert track.points[..., 2].min() == pytest.approx(0.003, abs=1e-4)


def test_static_shapes_do_not_depend_on_the_speed_of_the_cycle():
    speed = benchmark("cable_speed")
    slow, fast = speed.ours(solver="static"), speed.ours(solver="static", duration_s=0.5)
    assert np.allclose(np.diff(slow.times[regular(slow, 30)]), 1 / 30)
    assert np.abs(slow.points[regular(slow, 3)] - fast.points[regular(fast, 30)]).max() < 2e-5
