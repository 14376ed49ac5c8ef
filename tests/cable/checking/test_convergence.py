"""Every extreme has an error, is refined until that is small, or says that it cannot be judged."""

import pytest
import yaml

from cable.kit import CASES, END, START, TUBE, VEE, benchmark
from ouro_cable import Scene, animate_many, check, judge
from ouro_cable.results.answer_text import headline


def by_quantity(verdict, quantity):
    (cable,) = verdict.cables.values()
    return max((e for e in cable.extremes if e.quantity == quantity), key=lambda e: e.value)


def winch(**cable):
    document = yaml.safe_load((CASES / "winch.yaml").read_text())
    document["cables"][0] |= cable
    return Scene(**document | {"duration_s": 2.2}, tolerance=False)


def test_a_smooth_scene_keeps_its_own_mesh_and_figures_and_gains_small_errors():
    scene = benchmark("cable_errors").scene_of(0)
    scene.tolerance = Scene(tolerance=False).tolerance
    quick, checked = judge(animate_many(scene)), check(scene)
    (before,), (after,) = quick.cables.values(), checked.cables.values()
    assert [e.value for e in after.extremes] == [e.value for e in before.extremes]
    assert all(e.error is None for e in before.extremes) and not quick.is_checked
    bend = by_quantity(checked, "bend radius")
    assert 0 < bend.error < 0.05 * bend.value and not bend.doubt


@pytest.mark.slow
def test_a_far_finer_solve_lies_within_the_error_nine_times_in_ten():
    found = [each for seed in (0, 1, 8, 9, 12) for each in benchmark("cable_errors").outcomes(seed)]
    assert len(found) > 20 and sum(each.is_within for each in found) >= 0.9 * len(found)
    assert sum(each.is_judged for each in found) >= 0.8 * len(found)


@pytest.mark.slow
def test_a_coarse_winch_is_refined_until_it_bears_its_true_load():
    scene, true_n = winch(spacing_m=0.02, max_tension_n=5.5), 0.51 * (9.81 + 0.25)
    assert not judge(animate_many(scene)).passes
    verdict = check(scene)
    tension = by_quantity(verdict, "tension")
    assert verdict.passes and tension.value == pytest.approx(true_n, rel=0.04)
    assert verdict.tracks["rope"].tension.max() == pytest.approx(tension.value)


@pytest.mark.parametrize(("limit_m", "passes"), [(None, True), (0.002, False), (1e-5, True)])
def test_a_kink_cannot_be_judged_and_fails_only_near_a_limit(limit_m, passes):
    kinked = {**TUBE, "points": VEE, "pins": [START, END], "rest": "start", "spacing_m": 0.05}
    cables = [kinked | {"min_bend_radius_m": limit_m}]
    verdict = check(Scene(duration_s=0.02, cables=cables, tolerance=False))
    assert verdict.passes == passes
    assert ("cannot be judged" in by_quantity(verdict, "bend radius").doubt) == (limit_m != 1e-5)
    assert passes or "cannot be judged" in verdict.problems[0]


def test_a_check_reports_progress_and_stops_when_that_raises():
    scene, shares = benchmark("cable_errors").scene_of(1), []
    check(scene, progress=shares.append, threads=1)
    assert shares == sorted(shares) and shares[-1] == 1 and len(shares) > 3

    def cancel(share):
        if share > 0.05:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        check(scene, progress=cancel)


def test_a_blow_below_the_peak_is_not_taken_for_settled():
    """The tension of a rope that lands on the floor is 9 % higher at an eighth of the step."""
    tension = by_quantity(check(benchmark("cable_errors").scene_of(1002)), "tension")
    assert "cannot be judged" in tension.doubt and tension.value + tension.error > 0.2802


@pytest.mark.slow
def test_an_adaptive_cable_that_slaps_the_floor_is_held_against_the_full_solve():
    scene, rope = benchmark("cable_adaptive").drape()
    verdict = check(scene.with_cables([rope | {"adaptive": True}]))
    bend = by_quantity(verdict, "bend radius")
    assert bend.value - bend.error < 0.046 and "cannot be judged" in headline(verdict)
