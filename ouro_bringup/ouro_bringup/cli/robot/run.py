"""`ouro run` runs one behavior without ROS, on the robot that `connect` gives."""

import argparse
import math
from contextlib import ExitStack
from pathlib import Path

from ouro_bringup.cli import options
from ouro_bringup.cli.robot import real_robot
from ouro_bringup.cli.robot.run_log import RUN_LOG, RunLog
from ouro_bringup.connection import connect, simulator
from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_common.signals import StopRequest, on_ending_signals
from ouro_core.backend import Telemetry
from ouro_core.control import describe_run
from ouro_core.options import add_option
from ouro_policy.repertoire import Repertoire


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("behavior", metavar="BEHAVIOR", help=", ".join([*Repertoire().names(), "FILE.py"]))
    add("--port", help="the dongle's serial port; without it, the simulator runs")
    add("--log", type=Path, metavar="FILE", help="keep every sample: .npz or .csv")
    options.add_force(parser, "that exists")
    add(
        "--velocity",
        type=options.number(float, -1000, 1000),
        metavar="M/S",
        help="for drive: the speed toward the head; without it, the robot stands",
    )
    for name in ("duration", "policy", "custom", "goal"):
        add_option(parser, name)
    add("--viewer", choices=("web", "none"), default="none", help="default: none")
    add_option(parser, "viewer_port")
    add("--json", action="store_true", help="print the figures as JSON")
    real_robot.add_driving_options(parser)
    for name in ("seed", "world", "speed"):
        add_option(parser, name)
    add_option(parser, "start", default=None, help="the starting pose; by default, as it needs")


def run(args: argparse.Namespace) -> None:
    repertoire = Repertoire(args.policy, custom=args.custom, behavior=args.behavior)
    name = repertoire.behavior
    repertoire.create(name)  # A mistake shows before a port is opened.
    repertoire.aim(args.goal)
    log = RunLog(args.log) if args.log else None
    inputs = [args.policy, args.custom, args.calibration, args.world, args.robot]
    args.outputs.claim([(args.log, RUN_LOG)], inputs, precious=True)
    if args.viewer == "web":
        from ouro_viewer.robot.live_body import showing  # It is slow, so the port is still shut.

    start, task = args.start or repertoire.start_of(name), repertoire.tasks.get(name)
    sim = simulator(args.seed, start, args.world, args.robot, task) if args.port is None else None
    with ExitStack() as stack:
        if log is not None:
            stack.callback(_save, log)
        settings = real_robot.connect_options(args)
        robot = stack.enter_context(
            connect(args.port, backend=sim, repertoire=repertoire, speed=args.speed, **settings)
        )
        if args.viewer == "web":
            body = sim.truth if sim else lambda: robot.body
            stack.enter_context(
                showing(body, args.viewer_port, robot.design, lambda: robot.reserves)
            )
        stopping, has_begun = StopRequest(), False

        def watch(samples: list[Telemetry]) -> bool:
            nonlocal has_begun
            if not has_begun:  # Until now, the robot might have refused to arm.
                notify(f"Running {name}, any policy at gain {repertoire.gain:g}. Ctrl-C stops it.")
            has_begun = True
            if log is not None:
                for sample in samples:
                    log.add(sample, robot.angles)
            return stopping.is_set()

        stack.enter_context(on_ending_signals(lambda _: stopping.set()))
        stack.callback(robot.close)
        ending = robot.perform(name, args.duration or math.inf, velocity=args.velocity, watch=watch)
        distance = sim.distance() if sim else robot.position
        figures = robot.figures() | {"distance": distance, "distance_is_estimated": not sim}
        if sim:  # A robot on a port says this as it is closed.
            notify(str(robot.reserves))

    if args.json:
        options.print_json(args, figures | {"gain": repertoire.gain, "reason": str(ending)})
    else:
        print(describe_run(figures))
    if not ending.succeeded:
        raise OuroError(f"{name} stopped: {ending}.")


def _save(log: RunLog) -> None:
    if log:
        log.save()
        notify(f"Wrote {log.path}")
