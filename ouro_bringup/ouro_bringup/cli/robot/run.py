"""`ouro run`"""

import argparse
import json
import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.run_log import RUN_LOG, RunLog
from ouro_common.errors import OuroError
from ouro_common.outputs import check_outputs
from ouro_common.signals import StopRequest, on_ending_signals
from ouro_core.backend import Array, Backend, Telemetry
from ouro_core.body_state import BodyState
from ouro_core.control import INTERRUPTED, ControlLoop, Stopped, describe_run
from ouro_core.pace import Pace
from ouro_core.profile import design_for
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_policy.behaviors.drive import Drive
from ouro_policy.repertoire import MAX_GAIN, Repertoire


@dataclass(frozen=True)
class _Robot:
    """What differs between the simulated robot and the real one."""

    backend: Backend
    after_period: Callable[[list[Telemetry]], object]
    body: Callable[[Array], BodyState]  # given the likeliest angles
    figures: Callable[[], dict[str, Any]] = dict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "behavior", metavar="BEHAVIOR", help=", ".join([*Repertoire().names(), "FILE.py"])
    )
    parser.add_argument("--port", help="the dongle's serial port; without it, the simulator runs")
    parser.add_argument(
        "--gain",
        type=options.number(float, 0, MAX_GAIN),
        metavar="G",
        help=f"scales a policy's actions (default: 1, or {real_robot.FIRST_GAIN} with a port)",
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="keep every sample: .npz or .csv")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument(
        "--duration",
        type=options.number(float, 0, 10**6),
        default=0.0,
        metavar="SECONDS",
        help="by default, until the behavior ends or Ctrl-C",
    )
    parser.add_argument(
        "--velocity",
        type=options.number(float, -1000, 1000),
        metavar="M/S",
        help="for drive: the speed toward the head; without it, the robot stands",
    )
    parser.add_argument("--policy", metavar="FILE", help="in place of the shipped one for its task")
    parser.add_argument(
        "--custom", metavar="FILE", help="the Python file of its task or observation"
    )
    options.add_goal(parser, "the middle of its range")
    parser.add_argument("--viewer", choices=("web", "none"), default="none", help="default: none")
    parser.add_argument(
        "--viewer-port", "--viewer_port", type=options.number(int, 1, 65535), default=8080
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    real_robot.add_driving_options(parser)
    options.add_simulated_robot(parser)
    parser.add_argument(
        "--start", choices=("flat", "wheel"), help="by default, as the behavior needs"
    )
    parser.add_argument(
        "--speed",
        type=options.number(float, 0, 1000),
        default=1.0,
        help="of simulated time; 0 is as fast as it can (default: 1)",
    )


def run(args: argparse.Namespace) -> None:
    usual_gain = 1.0 if args.port is None else real_robot.FIRST_GAIN
    gain = usual_gain if args.gain is None else args.gain
    repertoire = Repertoire(args.policy, gain, args.custom, args.behavior)
    name, design = repertoire.behavior, design_for(args.robot)
    behavior = repertoire.create(name)
    repertoire.aim(args.goal)
    if warning := repertoire.mismatch(design):
        real_robot.tell(warning)
    if args.velocity is not None and not isinstance(behavior, Drive):
        raise OuroError(f"{name} takes no --velocity. Run drive, or leave that out.")
    log = RunLog(args.log) if args.log else None
    inputs = [args.policy, args.custom, args.calibration, args.world, args.robot]
    check_outputs([(args.log, RUN_LOG)], inputs, args.force)
    if args.viewer == "web":
        from ouro_viewer.robot.live_body import showing  # slow, so before the port is open

    with ExitStack() as stack:
        if log is not None:
            stack.callback(_save, log)
        if args.port is None:
            robot = _simulated(args, args.start or repertoire.start_of(name), stack)
            rules = StopRules(args.heat_budget, design)
        else:
            robot, rules = _real(args, stack), real_robot.stop_rules(args)
        supervisor = Supervisor(robot.backend, rules)
        loop, stopping = ControlLoop(supervisor, real_robot.tell), StopRequest()
        if args.viewer == "web":
            stack.enter_context(
                showing(lambda: robot.body(supervisor.likeliest_pose), args.viewer_port)
            )

        def watch(samples: list[Telemetry]) -> None:
            if log is not None:
                for sample in samples:
                    log.add(sample, supervisor.angles)
            robot.after_period(samples)
            if isinstance(behavior, Drive):
                behavior.ask(args.velocity or 0.0)
            if stopping.is_set() and not loop.ending:
                loop.stop(Stopped("interrupted", INTERRUPTED))

        stack.enter_context(on_ending_signals(lambda _: stopping.set()))
        real_robot.tell(f"Running {name}, any policy at gain {repertoire.gain:g}. Ctrl-C stops it.")
        stack.callback(supervisor.disable)
        ending = loop.run(behavior, args.duration or math.inf, watch)
        figures = loop.figures() | robot.figures()

    print(json.dumps(figures | {"reason": str(ending)}) if args.json else describe_run(figures))
    if not ending.succeeded:
        raise OuroError(f"{name} stopped: {ending}.")


def _save(log: RunLog) -> None:
    if log:
        log.save()
        real_robot.tell(f"Wrote {log.path}")


def _real(args: argparse.Namespace, stack: ExitStack) -> _Robot:
    from ouro_hardware.rough_body import RoughBody

    backend = stack.enter_context(real_robot.connected(args, real_robot.chosen_calibration(args)))
    rough = RoughBody()

    def observe(samples: list[Telemetry]) -> None:
        if samples and args.viewer == "web":
            rough.observe(samples[-1])

    return _Robot(backend, observe, rough.state)


def _simulated(args: argparse.Namespace, start: str, stack: ExitStack) -> _Robot:
    from ouro_sim.backend import SimBackend
    from ouro_sim.robots import Conditions

    conditions = Conditions.load(args.world, args.robot)
    sim = stack.enter_context(closing(SimBackend(args.seed, start, conditions)))
    pace = Pace(args.speed)
    return _Robot(
        sim, lambda _: pace.wait(), lambda _: sim.truth(), lambda: {"distance": sim.distance()}
    )
