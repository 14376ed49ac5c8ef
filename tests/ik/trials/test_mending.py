"""Swapped labels and jumping markers, under default settings."""

from dataclasses import replace

import numpy as np
import pytest

import ouro_ik
from ik.builders import arm, trial
from ouro_ik import Matching, Repair, Settings, solve

FRAMES = 90


@pytest.fixture(scope="module")
def sound(walk):
    return replace(walk[:FRAMES], labels=[label.partition(":")[2] for label in walk.labels])


@pytest.fixture(scope="module")
def right(body, sound):
    return solve(body, sound)


def swapped(markers, first, second, frames=slice(None), hidden=()):
    a, b = ([markers.labels.index(name) for name in each.split()] for each in (first, second))
    points = markers.positions.copy()
    points[frames, a + b] = markers.positions[frames, b + a]
    points[np.ix_(list(hidden), a + b)] = np.nan
    return replace(markers, positions=points)


def shifted(markers, name, frames, metres, hidden=()):
    points, column = markers.positions.copy(), markers.labels.index(name)
    points[frames, column] += np.multiply.outer(metres, [0.6, 0.0, 0.8])
    points[list(hidden), column] = np.nan
    return replace(markers, positions=points)


def sides(markers, *parts):
    left = [n for n in markers.labels if n.startswith("L_") and (not parts or n[2:] in parts)]
    return " ".join(left), " ".join(f"R{name[1:]}" for name in left)


def test_a_sound_trial_is_left_alone(body, walk):
    solution = solve(body, walk)
    assert solution.repairs == ()
    assert np.array_equal(solution.poses, solve(body, walk, matching=Matching(mend=False)).poses)
    assert ouro_ik.clean(walk) is walk


@pytest.mark.parametrize("frames", [(0, FRAMES), (0, 70), (20, 21), (20, 45), (10, FRAMES)])
@pytest.mark.parametrize("pair", [("L_KNEE", "R_KNEE"), ("R_HEEL", "R_TOE"), ("L_SHIN", "L_ANKLE")])
def test_two_swapped_labels_give_the_right_angles(body, sound, right, pair, frames):
    wrong = swapped(sound, *pair, slice(*frames))
    solution, (start, end) = solve(body, wrong), sound.times[[frames[0], frames[1] - 1]]
    np.testing.assert_allclose(solution.poses, right.poses, atol=1e-3)
    assert set(solution.repairs) == {Repair(a, start, end, b) for a, b in (pair, pair[::-1])}
    assert any(" and ".join(sorted(pair)) in note for note in solution.notes)


def test_without_mending_a_swap_gives_wrong_angles(body, sound, right):
    wrong = swapped(sound, "R_HEEL", "R_TOE", slice(20, 45))
    as_given = solve(body, wrong, matching=Matching(mend=False))
    assert (as_given.repairs, np.abs(as_given.poses - right.poses).max() > 0.3) == ((), True)


@pytest.mark.parametrize("frames", [slice(None), slice(30, 60), slice(50, None)])
@pytest.mark.parametrize("parts", [(), ("KNEE", "SHIN", "ANKLE", "HEEL", "TOE", "SIDE", "THIGH")])
def test_left_and_right_swapped_for_a_limb_or_the_body(body, sound, right, parts, frames):
    solution = solve(body, swapped(sound, *sides(sound, *parts), frames))
    np.testing.assert_allclose(solution.targets, right.targets)
    assert len(solution.repairs) >= 10


def test_a_swap_between_two_gaps(body, sound):
    gaps = [*range(27, 30), *range(50, 53)]
    wrong, due = (swapped(sound, "L_KNEE", "L_SHIN", f, gaps) for f in (slice(30, 50), slice(0)))
    np.testing.assert_allclose(solve(body, wrong).targets, solve(body, due).targets)


@pytest.mark.parametrize("metres", [0.06, 2.0])
@pytest.mark.parametrize("frames", [(0, 1), (40, 41), (30, 55), (70, FRAMES)])
@pytest.mark.parametrize("name", ["R_TOE", "L_KNEE"])
def test_a_marker_that_jumps_is_left_out_there(body, sound, name, frames, metres):
    solution = solve(body, shifted(sound, name, slice(*frames), metres))
    assert solution.repairs == (Repair(name, *sound.times[[frames[0], frames[1] - 1]], None),)
    due = solve(body, shifted(sound, name, slice(*frames), np.nan))
    np.testing.assert_allclose(solution.poses, due.poses, atol=1e-3)


def test_a_marker_that_comes_back_in_the_wrong_place_or_drifts_is_left_out(body, sound):
    ghost = shifted(sound, "L_KNEE", slice(30, 50), 0.08, hidden=[28, 29, 50, 51])
    assert solve(body, ghost).repairs == (Repair("L_KNEE", *sound.times[[30, 49]], None),)
    drift = shifted(sound, "L_KNEE", slice(60, 86), np.linspace(0, 0.1, 26))
    (repair,) = solve(body, drift).repairs
    assert (sound.times[60] <= repair.start < sound.times[72], repair.end) == (
        True,
        sound.times[85],
    )


def test_a_marker_that_is_wrong_for_most_of_the_trial_is_not_believed(body, sound):
    solution = solve(body, shifted(sound, "L_KNEE", slice(15, None), 0.15))
    assert solution.repairs == (Repair("L_KNEE", *sound.times[[15, -1]], None),)


def test_a_marker_of_great_weight_does_not_hide_its_swap(body, sound, right):
    wrong, heavy = swapped(sound, "L_KNEE", "L_SHIN"), Settings(weights={"L_KNEE": 1000})
    np.testing.assert_allclose(solve(body, wrong, heavy).targets, right.targets)


def test_a_cut_in_the_trial_is_no_jump_but_a_lone_markers_spike_is(body, walk):
    cut = ouro_ik.Markers(walk.positions[np.r_[0:40, 200:240]], walk.labels, walk.rate)
    assert solve(body, cut).repairs == ()
    points = arm().handle_positions(np.linspace([0.1, 0.5], [0.5, 1.0], 40))
    points[20] += [-0.1, 0.0, 0.0]
    assert solve(arm(), trial(arm(), points)).repairs == (Repair("TIP", 0.2, 0.2, None),)


def test_without_a_model_a_swap_is_mended_by_its_jumps(sound):
    mended = ouro_ik.clean(swapped(sound, "L_KNEE", "R_KNEE", slice(60, None)))
    np.testing.assert_array_equal(mended.positions, sound.positions)
    assert [repair.found_as for repair in mended.repairs] == ["R_KNEE", "L_KNEE"]


def test_a_fit_is_not_misled_by_a_swap(body, sound):
    fits = (ouro_ik.fit(body, m[::6]) for m in (sound, swapped(sound, "L_SHIN", "L_ANKLE")))
    np.testing.assert_allclose(*([h.offset for h in each.handles] for each in fits), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "name", "expected"),
    [
        ("opensim/subject01_simbody.osim", "opensim/subject01_walk1.trc", ""),
        ("opensim/subject01_simbody.osim", "opensim/subject01_static.trc", ""),
        ("course/fullbody.skel", "course/walkRun.c3d", ""),
        # Each of these shows in the marker's distances from its neighbours, or in its place.
        ("course/fullbody.skel", "course/runWalk.c3d", "LMT5 LTOE RBHD"),
        ("course/fullbody.skel", "course/runJump.c3d", "LSHN RHEE STRN"),
        ("course/fullbody.skel", "course/sadWalk.c3d", "LBHD LFHD LMT5 LTOE RBHD RFHD"),
    ],
)
def test_real_trials_get_only_their_real_faults(mocap, model, name, expected):
    solution = solve(ouro_ik.load_skeleton(mocap / model), ouro_ik.load_markers(mocap / name))
    assert sorted(repair.marker for repair in solution.repairs) == expected.split()


def test_a_long_swap_is_mended_through_its_gaps_to_both_ends(body, walk, sound):
    there_and_back = np.concatenate([walk.positions, walk.positions[::-1]])
    long = ouro_ik.Markers(there_and_back, sound.labels, walk.rate)
    wrong = swapped(long, "L_KNEE", "L_SHIN", hidden=range(5, 700, 90))
    ends = {(repair.start, repair.end) for repair in solve(body, wrong).repairs}
    assert ends == {(0, long.times[-1])}
