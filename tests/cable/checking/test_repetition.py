"""A closed cycle is played until the cable repeats itself, and its worst pass is judged."""

import pytest

from cable.kit import END, LEVEL, START, TUBE, WEIGHTLESS, hand
from ouro_cable import Scene, check

HELD = {"length_m": 0.02, "roll": True}
ROPE = {**TUBE, "spacing_m": 0.05, "step_s": 0.01}


def checked(cable, **scene):
    verdict = check(Scene(cables=[ROPE | cable], tolerance=False, **scene))
    return verdict, verdict.cables.get("cable")


def twisted(*degrees, **scene):
    turns = [{"time_s": 0.5 * i, "rpy_deg": [each, 0, 0]} for i, each in enumerate(degrees)]
    anchors = [{**START, **HELD}, {**END, "link": "hand", **HELD}]
    shaft = {"points": LEVEL, "anchors": anchors, "max_twist_deg_m": 5000, "torsion_nm2": 1e-5}
    cycle = {"frames": {"hand": {"ease": "smooth", "keyframes": turns}}}
    return checked(
        shaft | {"damping_s": 1e-3, "spacing_m": 0.02}, cycle=cycle, **WEIGHTLESS, **scene
    )


def test_a_cable_that_ends_as_it_began_is_played_once():
    verdict, shaft = twisted(0, 90, 0, 0)
    assert verdict.passes and shaft.cycles == 1


def test_twist_that_builds_up_with_every_cycle_cannot_be_judged():
    verdict, shaft = twisted(0, 360, repeat=True)
    assert shaft.worst.cycle == shaft.cycles == 8 and shaft.margin > 0
    assert shaft.track.twist_deg.max() == pytest.approx(8 * 360, rel=0.03)
    assert "builds up with every cycle" in verdict.problems[0]


def test_whole_turns_are_not_repeated_unless_the_scene_says_so():
    verdict, shaft = twisted(0, 360)
    assert verdict.passes and shaft.cycles == 1 and "repeat: true" in verdict.tracks.warnings[0]
    assert "hand does not end the cycle as it began" in twisted(0, 90, repeat=True)[0].problems[0]


@pytest.mark.parametrize("seam_m", [0, 0.003])
def test_a_swing_that_grows_from_pass_to_pass_is_judged_at_its_worst(seam_m):
    """The hand moves to and fro at the pendulum's own rate, and may not quite come back."""
    cycle = hand((0, [0, 0, 0]), (0.55, [0.02, 0, 0]), (1.1, [0, seam_m, 0]))
    load = {**END, "shape": {"Ball": 0.01}, "mass_kg": 1}
    pendulum = {"points": [[0, 0, 0], [0, 0, -0.3]], "connectors": [load], "max_tension_n": 10.6}
    pendulum |= {"anchors": [{**START, "link": "hand"}], "axial_stiffness_n": 1e4, "preroll_s": 1}
    assert checked(pendulum, cycle=cycle, repeat=False)[0].passes
    verdict, rope = checked(pendulum, cycle=cycle)
    assert not verdict.passes and rope.worst.cycle > 3
    assert rope.track.tension.max() == pytest.approx(rope.worst.value) and rope.worst.value < 20
