"""The margin is that of the worst case: of spans, clamps, rigidity and the side of a buckle."""

import numpy as np
import pytest

from cable.kit import END, START, TUBE, WEIGHTLESS, hand
from ouro_cable import Scene, SceneError, animate, animate_many, check, judge
from ouro_cable.results.answer_text import headline

ALONG = {"direction": [1, 0, 0], "length_m": 0.02}
NONE = {"span_m": 0, "clamp_m": 0, "rigidity": [1, 1], "both_sides": False}


def bridge(*spans_m, pull_m=0.0, **cable):
    """A tube through clamps with 0.3 m between them. The last is pulled away along the line."""
    clamps = [{"name": "a", "at": [0, 0, 0], **ALONG}]
    for index, span_m in enumerate(spans_m, start=1):
        clamps.append({"name": "abc"[index], "at": [0.32 * index, 0, 0], "span_m": span_m, **ALONG})
    clamps[-1]["link"] = "hand"
    hose = {**TUBE, "name": "hose", "step_s": 0.01, "clamps": clamps, **cable}
    return {"cycle": hand((0, [0, 0, 0]), (0.3, [pull_m, 0, 0])), "cables": [hose]}


def test_a_route_that_passes_as_drawn_fails_when_it_is_cut_short():
    settings = bridge(0.324, pull_m=0.02, max_tension_n=40)
    assert check(Scene(**settings, tolerance=False)).margin > 0.9
    verdict = check(Scene(**settings, tolerance=NONE | {"span_m": 0.005}))
    assert verdict.margin <= -1 < 0.9 < verdict.margin_nominal and not verdict.passes
    assert verdict.cables["hose"].worst_case == "span a to b 5 mm short"
    assert "pulled past its length" in verdict.problems[0] and "5 mm short" in verdict.problems[0]
    assert headline(verdict).startswith("Fails")


def test_only_the_corner_of_all_the_tolerances_pulls_this_span_taut():
    hose = check(Scene(**bridge(0.33, pull_m=0.02, max_tension_n=40))).cables["hose"]
    assert hose.margin <= -1 and min(row.margin for row in hose.sensitivities) > 0.9
    for words in ("a to b 5 mm short", "clamp a -3 mm in x", "clamp b +3 mm in x"):
        assert words in hose.worst_case


def test_the_worst_case_is_the_scene_with_those_changes_written_in():
    settings = bridge(0.32, 0.36, min_bend_radius_m=0.02)
    tolerance = NONE | {"span_m": 0.005}
    hose = check(Scene(**settings, tolerance=tolerance)).cables["hose"]
    assert hose.worst_case == "span b to c 5 mm long"
    assert [row.input for row in hose.sensitivities] == ["span b to c", "span a to b"]
    longer = judge(animate_many(Scene(**bridge(0.32, 0.365, min_bend_radius_m=0.02))))
    assert hose.margin == pytest.approx(longer.margin, abs=0.003)
    assert hose.margin < hose.margin_nominal - 0.005


def test_a_span_between_pins_is_cut_short_too():
    line = np.c_[np.linspace(0, 1, 51), np.zeros(51), -0.08 * np.sin(np.linspace(0, np.pi, 51))]
    rope = {**TUBE, "points": line, "pins": [START, END], "rigidity_nm2": 0, "preroll_s": 0.5}
    (rope,) = check(Scene(duration_s=0, cables=[rope | {"max_tension_n": 1}])).cables.values()
    # A shallow cable's tension is w L / √(24 slack / L), and its slack is 15.6 mm as drawn.
    rise = (1 - rope.margin) / (1 - rope.margin_nominal)
    assert rise == pytest.approx((15.6 / 10.6) ** 0.5, rel=0.02)


@pytest.mark.parametrize("is_told", [False, True])
def test_a_span_that_can_buckle_either_way_is_tried_both_ways(is_told):
    """A ball sweeps past where the span would stand if it had buckled the other way."""
    settings = bridge(0.36, max_rub_m=1e-4) | WEIGHTLESS
    middle = animate_many(Scene(**settings))["hose"].points[0, 10]
    settings["cables"][0]["clamps"][1]["bulge"] = middle * [0, 1, 1] if is_told else None
    path = [
        {"position": middle * [1, -4, -4]},
        {"time_s": 0.3, "position": middle * [1.5, -1.5, -1.5]},
    ]
    settings["cycle"]["frames"]["ball"] = {"keyframes": path, "ease": "smooth"}
    ball = {"name": "ball", "shape": {"Ball": 0.08}}
    verdict = check(Scene(**settings, bodies=[ball], tolerance=NONE | {"both_sides": True}))
    assert verdict.margin_nominal is None and verdict.passes == is_told
    assert is_told or "span a to b buckled the other way" in verdict.problems[0]


def test_a_clamp_is_not_moved_into_the_body_that_it_lies_on():
    settings = bridge(0.33, min_bend_radius_m=0.03, rigidity_nm2=0.02)
    settings["cables"][0]["clamps"][1]["bulge"] = [0, 0, 1]
    verdict = check(Scene(**settings, ground_z=-0.003, tolerance=NONE | {"clamp_m": 0.003}))
    assert verdict.cables["hose"].worst_track.points[..., 2].min() > -1e-4


@pytest.mark.parametrize("drop_m", [0.01, 0.1, 0.25])
def test_a_cable_given_a_droop_test_droops_that_far(drop_m):
    droop, held = {"overhang_m": 0.3, "drop_m": drop_m}, [{**START, "length_m": 0.02}]
    cable = {"points": [[0, 0, 0], [0.32, 0, 0]], "density_kg_m": 0.2, "solver": "static"}
    track = animate(Scene(duration_s=0), **cable, droop=droop, anchors=held)
    assert -track.points[0, -1, 2] == pytest.approx(drop_m, rel=0.005)


@pytest.mark.parametrize(
    ("scene", "cable", "reason"),
    [
        ({"tolerance": {"rigidity": [2, 0.5]}}, {}, "tolerance.rigidity: must be a factor"),
        ({"tolerance": {"span_mm": 5}}, {}, "did you mean span_m"),
        ({}, {"droop": {"overhang_m": 0.3, "drop_m": 40}}, "measure a shorter piece"),
        ({}, {"droop": {"overhang_m": 1, "drop_m": 0.1}, "rigidity_nm2": 1}, "either droop or"),
        ({}, {"droop": {"overhang_m": 1, "drop_m": 0.1}, "density_kg_m": None}, "weigh a metre"),
        ({}, {"may_touch": ["nose"]}, "did you mean hose"),
    ],
)
def test_a_mistake_is_refused(scene, cable, reason):
    with pytest.raises(SceneError, match=reason):
        Scene(**bridge(0.33, **cable), **scene)


def crossing(gap_m, end_z, **first):
    """A rod is lowered onto one that lies across it, within one frame of its track."""
    held = [{**each, "link": "hand"} for each in (START, END)]
    rod = {**TUBE, "rigidity_nm2": 100.0, "frame_rate_hz": 1}
    upper = rod | {"name": "upper", "points": [[-0.1, 0, gap_m], [0.1, 0, gap_m]], "anchors": held}
    lower = rod | {"name": "lower", "points": [[0, -0.1, 0], [0, 0.1, 0]], "pins": [START, END]}
    cycle = hand((0, [0, 0, 0]), (1, [0, 0, end_z - gap_m]))
    return judge(animate_many(Scene(cycle=cycle, cables=[upper | first, lower], **WEIGHTLESS)))


def test_cables_that_pass_through_each_other_break_a_limit():
    verdict = crossing(0.1, -0.13)
    assert verdict.margin < -0.5 and "clearance from lower" in verdict.problems[0]
    assert crossing(0.1, -0.13, may_touch=["lower"]).passes


def test_cables_that_come_near_have_their_clearance_as_a_margin():
    verdict = crossing(0.1, 0.008)
    near = verdict.cables["upper"].worst
    assert (near.value, near.time_s, near.body) == (pytest.approx(0.008, abs=1e-5), 1, "lower")
    assert verdict.passes and verdict.margin == pytest.approx(0.25, abs=0.002)
    assert crossing(0.1, 0.05).margin is None


def test_variants_of_one_cable_do_not_count_as_touching():
    settings = bridge(0.33)
    settings["cables"].append(settings["cables"][0] | {"name": "stiff", "rigidity_nm2": 0.1})
    assert judge(animate_many(Scene(**settings))).passes


def test_rigidity_matters_most_to_the_force_on_a_clamp():
    hose = check(Scene(**bridge(0.33, max_holder_force_n=20))).cables["hose"]
    assert hose.sensitivities[0][:2] == ("rigidity", "× 2")
    assert 1 - hose.sensitivities[0].margin == pytest.approx(2 * (1 - hose.margin_nominal), rel=0.1)
