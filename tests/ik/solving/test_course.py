"""The files of Georgia Tech's CS 4496, against an independent loader and SciPy's best results."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import ouro_ik
from ouro_ik import MarkerSetError, Matching, Settings

# The best known results are for the markers as they are, of which some are swapped.
solve = partial(ouro_ik.solve, matching=Matching(mend=False))


@pytest.fixture(scope="module")
def load(mocap):
    def load(name):
        reader = ouro_ik.load_skeleton if name.endswith(".skel") else ouro_ik.load_markers
        return reader(mocap / "course" / name)

    return load


@pytest.mark.parametrize("name", ["leg.skel", "fullbody.skel"])
def test_forward_kinematics(load, course_expected, name):
    skeleton, expected = load(name), course_expected["skeletons"][name]
    assert list(skeleton.dof_names) == expected["dof_names"]
    assert len(skeleton.nodes) == expected["node_count"]
    bent = skeleton.initial_pose + 0.3 * np.sin(np.arange(len(skeleton.dof_names)) + 1)
    for pose, key in ((skeleton.initial_pose, "initial"), (bent, "test")):
        points = [expected[f"markers_at_{key}_pose"][handle] for handle in skeleton.handle_names]
        np.testing.assert_allclose(skeleton.handle_positions(pose), points, atol=1e-8)


@pytest.mark.parametrize("method", ["lm", "gradient"])
def test_the_leg_reaches_its_marker(load, method):
    solution = solve(load("leg.skel"), load("oneMarker.c3d"), Settings(method=method))
    assert solution.positions[0, 0] == pytest.approx([0.2, 0.15, 0], abs=1e-7)


@pytest.mark.parametrize(("limits", "key"), [(False, "unconstrained"), (True, "with_limits")])
def test_walk_run_from_any_heading(load, course_expected, limits, key):
    skeleton, markers = load("fullbody.skel"), load("walkRun.c3d")
    expected = course_expected["pairs"]["fullbody.skel+walkRun.c3d"][key]
    start = skeleton.initial_pose
    for heading in np.linspace(-np.pi, np.pi, 8, endpoint=False):
        start[skeleton.dof_names.index("pelvis_euler_y")] = heading
        solution = solve(skeleton, markers, Settings(limits=limits), start=start)
        assert solution.sse == pytest.approx(expected["sse_per_frame"], abs=1e-8)
        assert solution.rms_mean <= (0.02038 if limits else 0.02033)
        assert solution.missing == 7


@pytest.mark.parametrize("name", ["runJump.c3d", "sadWalk.c3d"])
def test_trials_with_local_minima(load, course_expected, name):
    expected = course_expected["pairs"][f"fullbody.skel+{name}"]["unconstrained"]
    inputs = load("fullbody.skel"), load(name)
    # Any smoothing replaces the steadying of barely seen angles, which costs a little of the fit.
    rms = solve(*inputs, Settings(limits=False, smooth=1e-30)).rms[::4]
    assert solve(*inputs, Settings(limits=False)).rms[::4].mean() <= rms.mean() + 1e-6
    assert rms.mean() <= expected["rms_mean"] + 1e-9
    assert rms.max() <= expected["rms_worst"] + 1e-9


@pytest.mark.parametrize("name", ["walkRun.c3d", "runWalk.c3d", "runJump.c3d", "sadWalk.c3d"])
def test_removing_the_limits_raises_no_frames_error(load, name):
    limited, free = (
        solve(load("fullbody.skel"), load(name), Settings(limits=on)) for on in (True, False)
    )
    assert (free.sse <= limited.sse * (1 + 1e-6)).all()
    if name == "runWalk.c3d":
        assert (limited.rms_mean, free.rms_mean) == pytest.approx((0.023457, 0.022087), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "frames", "best"),
    [("runWalk.c3d", slice(None), 0.02209), ("runJump.c3d", slice(None, None, -1), 0.02819)],
)
def test_a_limb_that_stays_far_off_is_restarted(load, name, frames, best):
    """Without limits in the file, no limited solve can show the way."""
    skeleton, markers = load("fullbody.skel"), load(name)
    endless = {n: p._replace(lower=-np.inf, upper=np.inf) for n, p in skeleton.parameters.items()}
    markers = ouro_ik.Markers(markers.positions[frames], markers.labels)
    assert solve(replace(skeleton, parameters=endless), markers).rms_mean < best


def test_every_way_to_write_or_solve_a_ball_joint_agrees(load):
    euler, markers = load("fullbody.skel"), load("walkRun.c3d")[::8]
    expected = solve(euler, markers).sse
    for skeleton, settings in [
        (euler, Settings(euler=True)),
        (euler, Settings(method="gradient")),
        (ouro_ik.with_quaternions(euler), Settings()),
        (load("yunyunQuat.skel"), Settings()),
    ]:
        assert solve(skeleton, markers, settings).sse == pytest.approx(expected, rel=1e-3)


def test_the_older_dialect(load):
    assert load("seth.skel").dof_names[:2] == ("pelvis<t-X>", "pelvis<t-Y>")


def test_another_marker_set_is_refused(load):
    with pytest.raises(MarkerSetError, match="Wrong marker set"):
        solve(load("fullbody.skel"), load("happyWalk1.c3d"))


def test_a_fit_to_the_first_half_holds_on_the_second(load):
    markers = load("walkRun.c3d")
    assert solve(ouro_ik.fit(load("fullbody.skel"), markers[:97]), markers[97:]).rms_mean < 0.011
