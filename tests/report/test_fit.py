import json

import numpy as np
import pytest

from ouro_core.profile import BuildRanges, RobotProfile
from ouro_hardware.store import RobotStore
from ouro_sim.build import draw_build
from support.runs import emulated_run, told, write_run


@pytest.mark.slow
def test_a_robot_outside_the_published_ranges_is_found(ouro, tmp_path):
    hidden = RobotProfile(latency_s=0.1, slew_rad_s=3.5, offset_rad=[None] * 7 + [0.3])
    hidden.save(tmp_path / "hidden.json")
    build = draw_build(5, hidden.ranges())
    rows = emulated_run("", "identify", 9.0, seed=5, robot=tmp_path / "hidden.json", busy=0.0)
    bag, out = write_run(tmp_path / "bag", rows), tmp_path / "robot.json"
    out.write_text('{"version": 1, "magnet_n": 1.4, "latency_s": 0.02}')
    assert "add --force" in ouro("fit", bag, "--out", out)[2]

    code, text, err = ouro("fit", bag, "--out", out, "--force", "--json", "--threads", 1)
    assert code == 0, err
    said, profile = json.loads(text), RobotProfile.load(out)
    assert said.items() >= profile.model_dump(mode="json").items()
    assert profile.magnet_n == 1.4 and said["misfit"] < said["nominal_misfit"] / 2
    assert profile.latency_s == pytest.approx(0.02 * build.latency_steps, abs=0.01)
    assert profile.slew_rad_s == pytest.approx(build.slew, rel=0.1)
    error, spread = profile.offset_rad[7] - build.offset[7], profile.uncertainty.offset_rad[7]
    assert abs(error) < 2 * spread < 0.1
    errors = np.array(profile.strength, float) - build.stall_torque / 0.15
    assert np.nanmean(np.abs(errors)) < 0.1
    for key in ("strength", "stiffness", "offset_rad", "backlash_rad"):
        values, spreads = (np.array(each[key], float) for each in (said, said["uncertainty"]))
        assert (np.isnan(values) == np.isnan(spreads)).all()


@pytest.mark.slow
def test_what_a_motion_cannot_show_keeps_its_stored_value_or_its_range(ouro, tmp_path):
    rows = told(emulated_run(behavior="cobra", seconds=1.9, seed=1), magnet_n=1.4)
    bag, store = write_run(tmp_path / "bag", rows), RobotStore(7, emulated=True)
    RobotProfile(slew_rad_s=6.5, latency_s=0.3).save(store.profile_path)
    code, text, err = ouro("fit", bag, "--out", tmp_path / "robot.json", "--threads", 1)
    assert code == 0 and "ouro train roll --init roll --robot" in text, err
    ranges = RobotProfile.load(tmp_path / "robot.json").ranges()
    assert ranges.slew == BuildRanges().slew  # The cobra never asks for more than 1.4 rad/s.
    assert "profile of emulated robot 7" in text and not RobotStore(7).folder.exists()
    stored = store.profile()
    assert (stored.slew_rad_s, stored.magnet_n) == (6.5, 1.4) and stored.latency_s < 0.08


@pytest.mark.parametrize(
    ("faults", "without", "said"),
    [
        pytest.param("reversed=j7", (), "a reversed servo at j7", marks=pytest.mark.slow),
        ("", ["latch"], "no messages on latch"),
    ],
)
def test_no_profile_is_made_of_a_run_that_cannot_give_one(ouro, tmp_path, faults, without, said):
    bag = write_run(tmp_path / "bag", emulated_run(faults, seconds=1.9), without=without)
    code, _, err = ouro("fit", bag, "--out", tmp_path / "robot.json", "--threads", 1)
    assert code == 1 and said in err and not (tmp_path / "robot.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece",
    [
        {"kind": "sill", "at_m": -0.05, "height_m": 0.02, "length_m": 0.08},
        {"kind": "ramp", "at_m": -1, "angle_deg": 10, "length_m": 2},
    ],
)
def test_the_ground_is_not_fitted_as_if_it_were_the_robot(ouro, tmp_path, piece):
    bag = write_run(tmp_path / "bag", emulated_run("", "identify", 8.9, seed=2, terrain=[piece]))
    code, _, err = ouro("fit", bag, "--out", tmp_path / "robot.json", "--threads", 1)
    assert code == 1 and "clear, level floor" in err and not (tmp_path / "robot.json").exists()
