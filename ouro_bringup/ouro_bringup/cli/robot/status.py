"""`ouro status` shows what is known of a robot. It never powers the servos."""

import argparse
import statistics
from typing import Any

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.terminal import table
from ouro_core.backend import LOW_BATTERY_VOLTS, Telemetry
from ouro_core.options import add_option
from ouro_core.stop_rules import Reserves, StopRules
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import Calibration
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.opening import robot_command
from ouro_hardware.store import RobotStore

_LISTEN_SECONDS = 0.7  # The battery's gauge takes a mean over half a second.


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser, "none is opened, and the battery is left out")
    real_robot.add_link_options(parser)
    real_robot.add_emulated(parser)
    add_option(parser, "heat_budget")
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace) -> None:
    store, battery = RobotStore(args.robot_id, args.emulated), {}
    if args.port:
        with real_robot.heard(args) as robot:
            store, battery = robot.store, _battery(robot.link)
    status = _stored(store, args.heat_budget) | battery
    if args.json:
        options.print_json(args, status)
    else:
        print(f"{str(store).capitalize()}, in {store.folder}\n{table(_rows(args, status))}")


def _stored(store: RobotStore, heat_budget: float) -> dict[str, Any]:
    calibration, profile = store.calibration(), store.profile()
    rules = RememberingRules(store.heat_path, heat_budget, profile.design())
    return {
        "robot_id": store.robot_id,
        "emulated": store.emulated,
        "folder": str(store.folder),
        "calibration": dict(calibration) if calibration else None,
        "profile": profile.model_dump(exclude_none=True) or None,
        "gain": store.gain(),
        "current_limit": rules.current_limit,
        "heat_share": rules.heat_share,
        "seconds_left": rules.seconds_left,
        "rest_seconds": rules.rest_seconds,
    }


def _battery(link: SerialBackend) -> dict[str, Any]:
    samples: list[Telemetry] = []
    ends_at = link.now() + _LISTEN_SECONDS
    while link.now() < ends_at:
        samples += link.receive()
    if not samples:
        raise OuroError(f"{link.explain_silence()}.")
    volts = statistics.median(sample.battery for sample in samples)
    rules = StopRules()
    for sample in samples:
        rules.observe(sample)
    share = rules.battery_share and rules.battery_share * (volts > LOW_BATTERY_VOLTS)
    return {"battery_volts": volts, "battery_share": share}


def _rows(args: argparse.Namespace, status: dict[str, Any]) -> list[tuple[str, str]]:
    # With no port, only a command that takes --emulated can reach the emulator's robot.
    port = [args.port] if args.port else ["PORT"] * args.emulated
    whose = [args.port] if args.port else ["--emulated"] * args.emulated

    def command(*words: object) -> str:
        return robot_command(words, args.robot_id, args.baud)

    calibration = f"none, so it will not move. Run {command('calibrate', *port, '--auto')}."
    if values := status["calibration"]:
        changed = [key for key, usual in Calibration() if values[key] != usual]
        calibration = f"corrects {', '.join(changed)}" if changed else "stored; as designed"
    profile = f"none, so it is taken to be as published. Run {command('sysid', *port)}."
    if values := status["profile"]:
        profile = ", ".join(
            f"{key} {value:g}" if isinstance(value, float) else key for key, value in values.items()
        )
    heat = Reserves(status["heat_share"], status["seconds_left"], status["rest_seconds"]).work
    return [
        ("calibration", calibration),
        ("profile", profile),
        ("gain", f"{status['gain']:g}. Store another with {command('gain', 'GAIN', *whose)}."),
        ("current limit", f"{status['current_limit']:.1f} A"),
        ("heat", f"{status['heat_share']:.0%} of the budget, reckoned from the current; {heat}"),
        ("battery", _describe_battery(status)),
    ]


def _describe_battery(status: dict[str, Any]) -> str:
    if "battery_share" not in status:
        return "not read. Name the dongle's port."
    volts, share = status["battery_volts"], status["battery_share"]
    if share is None:
        return "no pack, so bench power"
    if not share:
        return f"flat, at {volts:.2f} V. Pull its XT30 plug now, and charge it."
    return f"roughly {share:.0%}, going by {volts:.2f} V"
