"""Each span's extremes, and how they are worded."""

import numpy as np
import pytest

from cable.kit import END, LEVEL, START, WEIGHT, WEIGHTLESS, hand, play
from ouro_cable import OverstretchWarning, extremes
from ouro_cable.results.answer_text import amount


def answer(track):
    return {(e.part, e.body or e.quantity): e for e in extremes(track)}


def test_each_span_has_its_own_tension_and_each_holder_its_own_load():
    line = [[0, 0, 0], [0, 0, -0.25], [0.02, 0, -0.25], [0.02, 0, -1]]
    pins = [{**START, "name": "top"}, {"location": 0.27, "name": "low"}]
    track = play({}, points=line, pins=pins, rigidity_nm2=0, preroll_s=1, max_tension_n=0.2)
    found = answer(track)
    hanging = found["low to End", "tension"]
    assert (hanging.value, hanging.arc_length_m) == pytest.approx((0.75 * WEIGHT, 0.27), rel=0.01)
    assert hanging.is_broken and not found["top to low", "tension"].is_broken
    assert found["top", "force"].value == pytest.approx(
        found["top to low", "tension"].value, rel=0.05
    )


def test_twist_is_of_the_span_that_is_turned():
    turn = {"ease": "smooth", "keyframes": [{}, {"time_s": 1, "rpy_deg": [90, 0, 0]}]}
    held = {"length_m": 0.02, "roll": True}
    anchors = [{**START, **held}, {"location": 0.48, **held}, {**END, "link": "hand", **held}]
    scene = {"cycle": {"frames": {"hand": turn}}, **WEIGHTLESS}
    found = answer(play(scene, points=LEVEL, anchors=anchors, solver="static"))
    assert found["anchor0 to anchor1", "twist"].value < 0.01
    assert found["anchor1 to anchor2", "twist"].value == pytest.approx(90, abs=0.1)
    assert found["anchor1 to anchor2", "twist rate"].value == pytest.approx(90 / 0.49, rel=0.01)


def test_a_rub_has_its_body_and_how_far_it_slid():
    table = {"name": "table", "shape": {"Cuboid": [2, 1, 0.01]}, "pose": [0, 0, -0.013]}
    scene = {"cycle": hand((0.5, [0, 0, 0]), (2.5, [0.3, 0, 0])), "bodies": [table]}
    track = play(
        scene, points=LEVEL, anchors=[{**END, "link": "hand"}], obstacles=["table"], max_rub_m=0.2
    )
    rub = answer(track)["Start to anchor0", "table"]
    assert rub.value == pytest.approx(0.3, rel=0.01) and rub.is_broken
    assert (track.rubs[0].seconds, track.rubs[0].force_n) == pytest.approx((2.5, WEIGHT), rel=0.05)


def test_an_overstretch_names_its_span():
    anchors = [{"location": 0.5, "name": "mid"}, {**END, "link": "hand", "name": "tool"}]
    with pytest.warns(OverstretchWarning, match="20 % from mid to tool"):
        track = play(
            {"cycle": hand((0, [0, 0, 0]), (1, [0.1, 0, 0]))}, points=LEVEL, anchors=anchors
        )
    assert [event.span for event in track.events] == ["mid to tool"]


def test_numbers_are_written_out():
    cases = [(3991.2, "N"), (0.02741, "m"), (1.5, "m"), (2e-5, "N"), (99.96, "°"), (np.inf, "m")]
    assert [amount(*case) for case in cases] == [
        "3991 N",
        "27.4 mm",
        "1.5 m",
        "0.00002 N",
        "100°",
        "straight",
    ]
