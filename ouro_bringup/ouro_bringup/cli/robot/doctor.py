"""`ouro doctor`"""

import argparse
import json
import math
from contextlib import closing
from dataclasses import asdict

from ouro_bringup.cli.robot import real_robot
from ouro_common.errors import OuroError
from ouro_common.terminal import table
from ouro_hardware import ports
from ouro_hardware.backend import SerialBackend
from ouro_hardware.procedures.doctor import Finding, Verdict, examine, examine_calibration


def configure(parser: argparse.ArgumentParser) -> None:
    real_robot.add_port(parser)
    real_robot.add_link_options(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    findings, figures = _find_and_examine(args)
    port = figures.get("port")
    if port:
        findings.append(examine_calibration(args.robot_id))
    passed = all(finding.verdict is not Verdict.FAILED for finding in findings)
    if args.json:
        checks = [asdict(finding) for finding in findings]
        print(json.dumps({"passed": passed, "port": port, **figures, "checks": checks}))
        return 0 if passed else 1
    print(table([(finding.verdict, finding.subject, finding.text) for finding in findings]))
    if not passed:
        print("\nNext: mend what failed, and run `ouro doctor` again.")
    elif findings[-1].verdict is Verdict.OK:
        roll = real_robot.next_command(args, "run", "roll", "--port", port)
        print(f"\nNext: close the wheel by hand, and run {roll}.")
    else:
        print(f"\nNext: run {real_robot.next_command(args, 'calibrate', port)}.")
    return 0 if passed else 1


def _find_and_examine(args: argparse.Namespace) -> tuple[list[Finding], dict[str, object]]:
    """Examines the robot on the first port that has one; else says what was wrong with each."""
    failures = []
    for port in [args.port] if args.port else ports.likely_dongles():
        real_robot.tell(f"Listening on {port}...")
        try:
            with closing(SerialBackend(port, args.baud, args.robot_id)) as backend:
                backend.wait_for_robot()
                found = Finding("dongle", Verdict.OK, f"robot {args.robot_id} is on {port}")
                findings, stats = [found, *examine(backend)], backend.stats
                round_trip = None if math.isnan(stats.round_trip) else stats.round_trip
                return findings, {"port": port, "round_trip": round_trip, "loss": stats.loss}
        except OuroError as error:
            failures.append(str(error))
    failures = failures or [f"none found. {ports.describe_ports()}"]
    return [Finding("dongle", Verdict.FAILED, failure) for failure in failures], {}
