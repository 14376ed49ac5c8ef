"""Positions that are sent again until renewed load a cable as the slower samples do."""

import numpy as np
import pytest
import yaml

from cable.kit import CASES
from ouro_bag.series import Series
from ouro_cable import CableError, Scene, animate, extremes
from ouro_cable.live import LiveScene
from ouro_cable.motion.sampling import smooth_curve
from ouro_cable.robot.postures import read_motion_table
from ouro_cable.scene.scene import surroundings_of
from support.bags import joint_state, recording

FOLDER = CASES / "joint-samples"
(HOSE,) = yaml.safe_load((FOLDER / "true.yaml").read_text())["cables"]


def scene_of(**cycle):
    return Scene(cycle={"urdf": "arm.urdf", **cycle}, cables=[HOSE], folder=FOLDER)


def assert_has_the_true_loads(found):
    values = {(each.part, each.quantity): each.value for each in found}
    assert values["inner to outer", "bend radius"] == pytest.approx(0.053, abs=0.001)
    assert values["inner to outer", "tension"] == pytest.approx(0.55, abs=0.02)
    assert values["outer", "force"] == pytest.approx(1.05, abs=0.06)


def held(rate, renewal_rate, start_s=0.0, end_s=4.47):
    """Sample a joint that swings out, stops from 1.5 s to 2.5 s, and swings back and on."""
    times = np.arange(round(start_s * rate), round(end_s * rate)) / rate
    renewed = np.floor(times * renewal_rate + 1e-6) / renewal_rate
    moving_s = renewed.clip(0, 1.5) + (renewed - 2.5).clip(0)
    return times, 0.4 * (1 - np.cos(2 * np.pi * moving_s / 3))


@pytest.mark.parametrize("name", ["true", "sparse", "held", "held100"])
def test_a_table_gives_the_true_loads(name):
    assert_has_the_true_loads(extremes(animate(scene_of(joints=f"{name}.csv"), **HOSE)))


def test_a_bag_gives_the_true_loads(tmp_path):
    with recording(tmp_path / "bag") as write:
        for time, turn in zip(*held(50, 5), strict=True):
            write("/joint_states", time, joint_state(100 + time, {"turn": turn}))
    assert_has_the_true_loads(extremes(animate(scene_of(bag=tmp_path / "bag"), **HOSE)))


@pytest.mark.parametrize("rates", [(100, 5), (50, 12)], ids=str)
def test_a_live_cable_has_the_true_loads_from_its_first_move(rates):
    (times, turns), (cable,) = held(*rates, start_s=-1.5), LiveScene(scene_of()).cables
    found = []
    for end in range(1, len(times), rates[0] // 10):
        window = slice(max(end - round(1.5 * rates[0]), 0), end)
        cable.follow(Series(1.7e9 + times[window], turns[window, None]), {})
        status = cable.take_status()
        assert status.extremes or times[end] < 0
        found += status.extremes
    worst = sorted(found, key=lambda each: -each.value if "bend" in each.quantity else each.value)
    assert_has_the_true_loads(worst)


@pytest.mark.parametrize(
    "rates", [(10, 5), (100, 2), (100, 7), (50, 12), (100, 80), (100, 99)], ids=str
)
def test_any_pair_of_rates_gives_the_slower_samples_motion_and_its_stop(rates):
    """The samples start and end between renewals, while the joint moves."""
    times, turns = held(*rates, start_s=0.53)
    grid = np.arange(times[0], times[-1], 0.004)
    found, slower = (
        smooth_curve(*each)(grid) for each in ((times, turns), held(rates[1], rates[1], 0, 6))
    )
    inside = (grid > 1.5 / rates[1] + 0.5) & (grid < 3.5)  # The slower samples reach further.
    assert found[inside] == pytest.approx(slower[inside], abs=0.9 / rates[0])
    assert np.abs(np.diff(found, 2)).max() < 1.3 * np.abs(np.diff(slower, 2)).max()
    assert found[(grid > 1.8) & (grid < 2.3)] == pytest.approx(0.8, abs=1e-4)


def test_a_table_of_moves_and_dwells_keeps_its_dwells():
    times, places = np.arange(12) / 2, np.arange(12) // 2 * 0.3
    assert smooth_curve(times, places)(times[::2] + 0.25) == pytest.approx(places[::2])


def test_among_repeats_a_stray_is_dropped_and_a_jump_refused(tmp_path, caplog):
    def scene(turns):
        np.savetxt(tmp_path / "j.csv", np.c_[times, turns], delimiter=",", header="time,turn")
        return scene_of(joints=tmp_path / "j.csv")

    times, turns = held(100, 10)
    strayed = surroundings_of(scene(turns + (times == 0.75))).robot.position("turn", times)
    assert strayed == pytest.approx(smooth_curve(times, turns)(times), abs=0.005)
    assert "left out: 1" in caplog.text
    with pytest.raises(CableError, match=r"at 0\.790 s, turn jumps by 0\.68"):
        animate(scene(turns + 0.6 * (times >= 0.8)), **HOSE)


def test_the_harness_takes_repeated_positions_as_slower_samples(tmp_path):
    times = np.arange(301) / 100
    held = np.tile(0.5 * np.sin(2 * (np.arange(301) // 10 / 10))[:, None], 8)
    heading = ",".join(["time", *(f"j{joint}" for joint in range(1, 9))])
    np.savetxt(tmp_path / "j.csv", np.c_[times, held], delimiter=",", header=heading, comments="")
    motion = read_motion_table(tmp_path / "j.csv")
    assert np.abs(motion.angles[:, 3] - 0.5 * np.sin(2 * motion.times)).max() < 0.005
