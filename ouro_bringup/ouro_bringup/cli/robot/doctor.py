"""`ouro doctor`"""

import argparse
import json
import math
from contextlib import closing, suppress
from dataclasses import asdict

from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.real_robot import tell
from ouro_common.errors import OuroError
from ouro_common.terminal import table
from ouro_core.stop_rules import UNPLUG
from ouro_hardware import ports
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import find_calibration
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.procedures.doctor import (
    Finding,
    Verdict,
    examine,
    examine_calibration,
    examine_rail,
)


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    real_robot.add_link_options(parser)
    parser.add_argument(
        "--limp", action="store_true", help="never power the servos, so leave their rail untested"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    findings, figures = _find_and_examine(args)
    port = figures.get("port")
    if port:
        findings.append(examine_calibration(args.robot_id))
        tell(UNPLUG)
    passed = all(finding.verdict is not Verdict.FAILED for finding in findings)
    if args.json:
        checks = [asdict(finding) for finding in findings]
        print(json.dumps({"passed": passed, "port": port, **figures, "checks": checks}))
        return 0 if passed else 1
    print(table([(finding.verdict, finding.subject, finding.text) for finding in findings]))
    if not passed:
        print("\nNext: mend what failed, and run `ouro doctor` again.")
    elif all(finding.verdict is Verdict.OK for finding in findings):
        slowly = ("--velocity", 0.15, "--duration", 5)
        roll = real_robot.next_command(args, "run", "drive", "--port", port, *slowly)
        print(f"\nNext: close the wheel by hand, and run {roll}.")
    elif findings[-1].verdict is Verdict.OK:
        print("\nNext: see to the warnings, and run `ouro doctor` again.")
    else:
        print(f"\nNext: run {real_robot.next_command(args, 'calibrate', port, '--auto')}.")
    return 0 if passed else 1


def _find_and_examine(args: argparse.Namespace) -> tuple[list[Finding], dict[str, object]]:
    """Examines the robot on the first port that has one; else says what was wrong with each."""
    failures, calibration = [], None
    with suppress(OuroError):  # `examine_calibration` reports it
        calibration = find_calibration(args.robot_id)
    for port in [args.port] if args.port else ports.likely_dongles():
        tell(f"Listening on {port}...")
        try:
            with (
                real_robot.exiting_on_signals(),
                closing(SerialBackend(port, args.baud, args.robot_id, calibration)) as backend,
            ):
                backend.wait_for_robot()
                found = Finding("dongle", Verdict.OK, f"robot {args.robot_id} is on {port}")
                findings, stats = [found, *examine(backend)], backend.stats
                round_trip = None if math.isnan(stats.round_trip) else stats.round_trip
                if not args.limp:
                    rules = RememberingRules(args.robot_id, warn=tell)
                    findings.append(examine_rail(backend, rules, findings))
                return findings, {"port": port, "round_trip": round_trip, "loss": stats.loss}
        except OuroError as error:
            failures.append(str(error))
    failures = failures or [f"none found. {ports.describe_ports()}"]
    return [Finding("dongle", Verdict.FAILED, failure) for failure in failures], {}
