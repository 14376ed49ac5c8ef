"""How long a robot has got: its heat and its battery."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import ouro_bringup
from ouro_common.messages import collected
from ouro_core import OuroError, Telemetry
from ouro_core.backend import CURRENT, READING_SIZE
from ouro_core.stop_rules import StopRules
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC, Battery


def sample(time, volts, amperes):
    reading = np.zeros(READING_SIZE)
    reading[CURRENT] = amperes
    return Telemetry(time, reading, volts)


def discharge(ohm, capacity_ah, error_volts=0.0):
    """Yield the true charge and the rules, as a pack is worked and rested in turn until flat."""
    rules, random, charge, time = StopRules(1e6), np.random.default_rng(1), 0.95, 0.0
    while charge > 0.04:
        amperes = 0.08 if time % 40 < 10 else 2 + 0.8 * np.sin(3 * time)
        volts = 7.3 + 1.1 * charge**2 - 0.9 * np.exp(-charge / 0.06) - ohm * amperes
        noise = random.normal(0, (0.02, 0.05))
        rules.observe(sample(time, volts + error_volts + noise[0], amperes + noise[1]))
        charge -= (amperes * 5 / (0.85 * volts) + 0.1) * 0.1 / (3600 * capacity_ah)
        time += 0.1
        yield charge, rules


@pytest.mark.parametrize(("ohm", "capacity_ah"), [(0.13, 0.45), (0.06, 0.6), (0.3, 0.3)])
def test_the_charge_is_followed_under_load_for_other_packs_too(ohm, capacity_ah):
    errors = [rules.battery_share - charge for charge, rules in discharge(ohm, capacity_ah)]
    assert np.abs(errors[20:]).max() < 0.05


@pytest.mark.parametrize("error_volts", [-0.1, 0, 0.1])
def test_each_warning_comes_once_and_in_good_time_though_the_voltage_reads_wrong(error_volts):
    said = []
    for charge, rules in discharge(0.13, 0.45, error_volts):
        if rules.battery_warning() != (said[-1][0] if said else None):
            said.append((rules.battery_warning(), charge))
    (low, first), (flat, second) = said
    assert "running low" in low and "nearly flat" in flat
    assert 0.11 < first < 0.36 and 0.06 < second < 0.16


def test_a_fresh_pack_or_a_bench_supply_ends_the_warning():
    for volts, share in ((8.4, pytest.approx(1, abs=0.01)), (0.0, None)):
        rules = StopRules()
        for step in range(400):
            rules.observe(sample(step / 100, 7.0 if step < 200 else volts, 0.08))
            assert step != 199 or "nearly flat" in rules.battery_warning()
        assert rules.battery_share == share and rules.battery_warning() is None


@pytest.mark.slow
def test_the_emulated_pack_sags_and_drains_and_the_script_is_warned_before_the_cut_off(hurried):
    # The pack is tiny, so that it runs out within seconds.
    world = replace(REALISTIC, packet_loss=None, battery=Battery(charge=0.3, capacity_mah=25))
    sim = SimBackend(0, "wheel", Conditions(world))
    with (
        collected() as warnings,
        ouro_bringup.connect(hurried(backend=sim).port, calibration="defaults", gain=1) as robot,
    ):
        resting, shares, volts = robot.telemetry.battery, [], []

        def watch(samples):
            shares.append((sim._state.charge[0], len(warnings)))
            volts.extend(each.battery for each in samples)

        ending = robot.perform("roll", 30, watch=watch)
    true, warned = np.transpose(shares)
    assert min(volts[:200]) < resting - 0.25 and "battery is low" in str(ending)
    assert "running low" in warnings[0] and true[np.argmax(warned > 0)] > 0.12
    assert len(warnings) == 2 and "nearly flat" in warnings[1]


def test_a_run_on_a_port_tells_its_distance_and_what_is_left(hurried, ouro):
    sim = SimBackend(1, "wheel", Conditions(replace(REALISTIC, packet_loss=None)))
    options = "--port", hurried(backend=sim).port, "--calibration", "defaults", "--gain", 1
    code, out, err = ouro("run", "roll", *options, "--duration", 2.5, "--json")
    figures = json.loads(out)
    assert code == 0 and figures["distance_is_estimated"]
    assert figures["distance"] == pytest.approx(sim.distance(), abs=0.1) and sim.distance() > 0.3
    assert figures["battery_share"] == pytest.approx(sim._state.charge[0], abs=0.02)
    assert figures["seconds_left"] == pytest.approx(117.7, abs=0.5)
    said = re.findall(r"(\d+) s of hard work left, then 7 min of rest", err)
    assert said == ["120", f"{figures['seconds_left']:.0f}"]


def test_a_script_waits_limp_until_the_servos_are_cool():
    with ouro_bringup.connect(start="wheel") as robot:
        robot.drive(0.0, 0.1)
        began = robot.time
        robot.wait_until_cool()
        assert robot.time == began
        robot.drive(0.3, 1.0)
        rules = robot._supervisor.rules
        rules.heat *= 0.53 / rules.heat_share
        wanted, began = robot.reserves.seconds_left + 0.1, robot.time
        expected = rules.cooling_seconds(wanted)
        robot.wait_until_cool(wanted)
        assert robot.angles is None and robot.reserves.seconds_left >= wanted - 1e-6
        assert 0.5 < expected <= robot.time - began < expected + 1.5
        with pytest.raises(OuroError, match="Ask for 108 s"):
            robot.wait_until_cool(120)


@pytest.mark.slow
def test_setting_a_robot_up_says_how_much_work_that_has_left(build, ouro, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, err = ouro("sysid", port := build(), "--calibration", "defaults")
    (said,) = map(float, re.findall(r"(\d+) s of hard work left", err))
    stored = json.loads(ouro("status", port, "--json")[1])["seconds_left"]
    assert code == 0 and said < 120 and said == pytest.approx(stored, abs=2)
