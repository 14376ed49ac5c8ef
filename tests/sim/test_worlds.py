import json
from dataclasses import replace

import numpy as np
import pytest

from ouro_cable.robot.harness import load_harness
from ouro_cable.robot.sweep import sweep
from ouro_core import OuroError, Status
from ouro_core.backend import ACCEL_PER_COUNT, CURRENT, GYRO_PER_COUNT, LATCH
from ouro_policy.behaviors import scripts
from ouro_sim import world as w
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions, Robots


def history(script, seconds, start="flat", **effects):
    """The nominal build's records, every 10 ms: without the effects, and with them."""
    robots = Robots(2, threads=1)
    worlds = [Conditions(world, randomize=False) for world in (w.REFERENCE, w.World(**effects))]
    robots.reset([0, 1], [0, 0], start, worlds)
    records = []
    for step in range(round(seconds / 0.01)):
        robots.command(script(step * 0.01))
        robots.advance(5)
        records.append(robots.state.records.copy())
    return np.array(records).T


def reaching(time):
    return np.array([0, 0, 0, 0, 0.5, 0, 0, 0])


def test_filters_smooth_the_imus_hold_the_current_and_delay_the_latch():
    plain, filtered = history(scripts.bite, 3, sensor_filters=w.SensorFilters(latch_counts=6))
    assert np.array_equal(plain["angles"], filtered["angles"])
    shake = [np.abs(np.diff(each["reading"][:, :6], axis=0)).mean() for each in (plain, filtered)]
    assert shake[1] < 0.8 * shake[0]
    assert len(set(filtered["reading"][:, CURRENT])) == pytest.approx(3 / 0.068, abs=2)
    delay = filtered["reading"][:, LATCH].argmax() - plain["reading"][:, LATCH].argmax()
    assert delay in (2, 3, 4)


def test_quantisation_gives_whole_counts_within_range():
    plain, counted = history(scripts.startle, 1.5, "wheel", quantisation=w.Quantisation())
    counts = counted["reading"][:, :12] / np.repeat([ACCEL_PER_COUNT, GYRO_PER_COUNT], 6)
    assert counts == pytest.approx(counts.round(), abs=1e-6)
    assert np.abs(counts).max() <= 32768 + 1e-6
    assert np.abs(plain["reading"][:, :6]).max() > 32768 * ACCEL_PER_COUNT


def test_packets_are_lost_in_both_directions():
    plain, lossy = history(scripts.wave, 4, packet_loss=w.PacketLoss(share=0.25))
    assert lossy["sample_lost"].mean() == pytest.approx(0.25, abs=0.06)
    missed = (lossy["commanded"] != plain["commanded"]).any(axis=1)
    assert missed.mean() == pytest.approx(0.25, abs=0.06)
    repeats = (lossy["reading"][1:] == lossy["reading"][:-1]).all(axis=1)
    assert repeats[lossy["sample_lost"][1:]].all()


def test_a_hot_servo_lets_its_load_sink():
    cool, hot = history(reaching, 3, servo_heat=w.ServoHeat(time_constant_s=0.5, fade=0.95))
    assert hot["heat"][-1].argmax() == 4
    assert hot["angles"][-1, 4] < cool["angles"][-1, 4] - 0.02


def test_the_battery_sags_drains_and_slows_the_servos():
    ideal, real = history(scripts.wave, 2, battery=w.Battery(capacity_mah=5))
    assert np.ptp(ideal["volts"]) == 0
    assert real["charge"][-1] == pytest.approx(0.9 - 2 * 1.4 / 18, abs=0.04)
    sag = -np.polyfit(np.diff(real["current"]), np.diff(real["volts"]), 1)[0]
    assert sag == pytest.approx(0.13, rel=0.05)
    assert real["supply"].min() < 0.98


def test_a_flat_battery_raises_its_status_bit_after_two_seconds():
    sim = SimBackend(conditions=Conditions(w.World(battery=w.Battery(charge=0.0))))
    low = [Status.LOW_BATTERY in sim.receive()[0].status for _ in range(210)]
    assert low.index(True) == pytest.approx(199, abs=1)


def test_leaf_springs_sag_at_once_and_then_creep():
    springs = w.LeafSprings(stiffness=0.6, creep=1.0, creep_time_s=1.0)
    stiff, soft = (each["angles"][:, 4] for each in history(reaching, 4, leaf_springs=springs))
    assert soft[70] < stiff[70] - 0.01
    assert soft[-1] - soft[70] < stiff[-1] - stiff[70] - 0.01


def test_patchy_grip_differs_along_the_body_and_changes_the_crawl():
    robots = Robots(1)
    robots.reset(
        [0], [0], "flat", Conditions(w.World(patchy_grip=w.PatchyGrip(loss=0.9)), randomize=False)
    )
    robots.advance()
    grip = robots._shards[0].batch.expand("geom_friction")[0, 1:, 0]
    assert 0.08 <= grip.min() < grip.max() - 0.1 <= 0.7
    even, patchy = history(scripts.wave, 3, patchy_grip=w.PatchyGrip(loss=0.9))
    assert abs(patchy["centre"][-1, 0] - even["centre"][-1, 0]) > 0.002


def test_cables_hold_a_joint_back():
    free, dragged = history(
        reaching, 1.5, cable_drag=w.CableDrag(stiffness_nm_rad=0.05, friction_nm=0.01)
    )
    assert dragged["angles"][-1, 4] < free["angles"][-1, 4] - 0.01


def test_the_latch_contact_chatters_but_the_magnets_hold():
    clean, bouncing = history(scripts.bite, 3.2, latch_bounce=w.LatchBounce(settle_s=0.4))
    changes = [np.abs(np.diff(each["reading"][:, LATCH])).sum() for each in (clean, bouncing)]
    assert changes[0] == 1 and changes[1] >= 3
    assert np.array_equal(clean["latched"], bouncing["latched"])
    assert bouncing["reading"][-1, LATCH] == 1


def test_the_first_shove_is_toward_minus_y():
    still, shoved = history(scripts.wheel, 0.16, "wheel", shove=w.Shove(force_n=3.0))
    assert shoved["centre"][-1, 1] < still["centre"][-1, 1] - 0.005


@pytest.mark.parametrize("base", ["realistic", None])
def test_a_world_file_switches_and_sets_effects(tmp_path, base):
    changes = {"version": 2, "base": base, "servo_heat": False, "Battery": {"charge": 0.2}}
    (tmp_path / "w.json").write_text(json.dumps(changes))
    expected = replace(w.REALISTIC, servo_heat=None, battery=w.Battery(charge=0.2))
    assert w.load_world(tmp_path / "w.json") == expected


@pytest.mark.parametrize(
    ("written", "stiffness"),
    [
        ({}, 0.004),
        ({"base": "reference", "cable_drag": True}, 0.004),
        ({"cable_drag": {"friction_nm": 0.002}}, 0.004),
        ({"cable_drag": {"stiffness_nm_rad": 0.01}}, 0.01),
    ],
)
def test_a_file_of_version_1_keeps_the_drag_of_one_lead(tmp_path, written, stiffness):
    (tmp_path / "w.json").write_text(json.dumps({"version": 1, **written}))
    expected = w.CableDrag(stiffness_nm_rad=stiffness, preload_nm=0, friction_nm=0.002)
    assert w.load_world(tmp_path / "w.json").cable_drag == expected


def test_realistic_drags_each_joint_as_the_harness_tool_finds():
    harness, angles = load_harness(), np.linspace(-0.6, 1.0, 17)
    sweeps = {span: sweep(span, name, 0, 0) for span, name in harness.spans.items()}
    found = np.zeros((len(angles), 8))
    for wire in harness.wires:
        for span in wire.spans:
            for joint, torques in zip(span.joints, sweeps[span].torques.T, strict=True):
                found[:, joint] += wire.count * np.interp(angles, sweeps[span].angles, torques)
    stiffness, preload, _ = w.REALISTIC.joint_drag
    errors = preload + np.outer(angles, stiffness) - found
    # A loop of wire snaps through as its joint passes straight, which no line can follow.
    assert np.abs(errors.mean(axis=0)).max() < 0.001
    assert np.all(np.sqrt((errors**2).mean(axis=0)) < 0.001 + 0.15 * found.mean(axis=0))


def test_the_wires_preload_opens_a_straight_joint():
    preload = w.CableDrag(stiffness_nm_rad=0, preload_nm=[0] * 7 + [-0.08])
    free, pushed = history(lambda _: np.zeros(8), 0.5, cable_drag=preload)
    assert pushed["angles"][-1, 7] > free["angles"][-1, 7] + 0.04


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wind": True}, "unknown effect 'wind'.*servo_heat"),
        ({"battery": {"volts": 7}}, "Choose from: capacity_mah"),
        ({"battery": {"charge": 80}}, "from 0 to 1"),
        ({"cable_drag": {"preload_nm": [0, 0]}}, "preload_nm: must be one number or 8"),
        ({"battery": 1}, "Give true, false"),
    ],
)
def test_a_bad_world_file_names_the_choices(tmp_path, changes, message):
    (tmp_path / "w.json").write_text(json.dumps({"version": 1, **changes}))
    with pytest.raises(OuroError, match=message):
        w.load_world(tmp_path / "w.json")
