"""Find what a motion does to each wire at each joint."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks
from ouro_cable.robot.follower import WireFollower
from ouro_cable.robot.harness import Harness, Span
from ouro_cable.robot.links import LINKS, bodies, link_poses
from ouro_cable.robot.postures import SAMPLE_S, RobotMotion
from ouro_cable.robot.sweep import best_slack, sweep
from ouro_cable.robot.trace import Trace, Tracer
from ouro_cable.solver.track_builder import STILL_M
from ouro_common.arrays import Array, Flags
from ouro_common.poses import to_world
from ouro_description import JOINT_NAMES
from ouro_description.design import Design

MIN_CYCLE_STRAIN = 0.005  # A smaller swing of the wire's surface is not counted as a cycle.


class Episode(NamedTuple):
    """It says when something first happened, and for how long in all."""

    first_s: float
    total_s: float


@dataclass(frozen=True, eq=False)
class Crossing:
    """A crossing is one wire at one joint."""

    wire: str
    joint: str
    count: int
    diameter_m: float
    slack_m: float
    radii_m: Array  # It has the tightest at each time, or NaN while the wire is crushed.
    taut: Episode | None
    pinched: Episode | None  # Being crushed counts too.
    pinched_between: tuple[str, str] | None
    cycles: float
    strain_range: float  # This is the surface's, where that is greatest.
    angles: Array
    torques_nm: Array  # They hold all `count` wires at those angles.
    torque_max_nm: float  # Only the angles that the joint took count.
    best_slack_m: float | None
    best_radius_m: float | None

    @property
    def tightest(self) -> int:
        """Return the index of the time of the tightest bend."""
        return int(np.nan_to_num(self.radii_m, nan=np.inf).argmin())

    @property
    def radius_m(self) -> float:
        return float(self.radii_m[self.tightest])


@dataclass(frozen=True, eq=False)
class Survey:
    times: Array
    crossings: tuple[Crossing, ...]
    quick: bool
    tracks: Tracks | None
    stall_torque_nm: float


def survey(
    motion: RobotMotion,
    harness: Harness,
    *,
    quick: bool = False,
    keep_tracks: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> Survey:
    """Replay a motion on each wire, or with `quick` look up its resting shapes by angle."""
    started, spans = time.perf_counter(), harness.spans
    # All are fitted first, so that a wire that does not fit is found before the long work.
    followers = {} if quick else {span: WireFollower(span, name) for span, name in spans.items()}
    found, tracks = {}, []
    for done, (span, name) in enumerate(spans.items()):
        progress(done / len(spans))
        trace, track = (None, None) if quick else _replay(followers[span], motion, keep_tracks)
        found[span] = crossings_of(span, name, motion, trace)
        tracks += [track] if track else []
    solve_seconds = time.perf_counter() - started
    kept = _with_robot(tracks, motion, harness.design, solve_seconds) if tracks else None
    return replace(gathered(motion, harness, found), quick=quick, tracks=kept)


def gathered(motion: RobotMotion, harness: Harness, found: Mapping[Span, list[Crossing]]) -> Survey:
    """Make a quick survey from the crossings of each distinct span."""
    crossings = tuple(
        replace(
            crossing,
            wire=wire.name,
            count=wire.count,
            torques_nm=wire.count * crossing.torques_nm,
            torque_max_nm=wire.count * crossing.torque_max_nm,
        )
        for wire in harness.wires
        for span in wire.spans
        for crossing in found[span]
    )
    return Survey(motion.times, crossings, True, None, harness.design.servo_torque)


def count_cycles(strains: Array, min_swing: float = MIN_CYCLE_STRAIN) -> float:
    """Count half a cycle for each swing of `min_swing` or more, as rainflow counting does."""
    swings, rising = 0, None
    low = high = float(strains[0]) if len(strains) else 0.0
    for strain in strains.tolist():
        low, high = min(low, strain), max(high, strain)
        if rising is not True and strain - low >= min_swing:
            swings, rising, high = swings + 1, True, strain
        elif rising is not False and high - strain >= min_swing:
            swings, rising, low = swings + 1, False, strain
    return swings / 2


def _replay(
    follower: WireFollower, motion: RobotMotion, keep_track: bool
) -> tuple[Trace, Track | None]:
    solver, link = follower.wire.solver, follower.wire.span.rear.link
    tracer = Tracer(follower.wire, len(motion.times))
    if keep_track:
        solver.builder.reserve(len(motion.times))
        # The wire is solved in its link's frame, where it may be still while the link moves.
        placed = link_poses(motion.angles, motion.base)[:, link]
        moves = np.r_[True, np.diff(np.round(placed / STILL_M), axis=0).any(axis=1), True]
    for row, stance in enumerate(motion.relative_postures(link)):
        follower.follow(stance)
        if follower.is_crushed:
            continue
        tracer.note(row)
        if keep_track:
            always = bool(moves[row] or moves[row + 1])
            solver.builder.observe(solver.rod, stance.time_s, keep=True, always=always)
    trace = tracer.trace()
    if not keep_track or trace.crushed.all():
        return trace, None
    track = solver.builder.finish(())
    rows = np.searchsorted(motion.times, track.times)
    # The holders are left out, since their loads are not in the world's axes.
    points = to_world(placed[rows, None], track.points)
    return trace, replace(track, points=points, holders=(), rubs=(), jolts=())


def crossings_of(
    span: Span,
    name: str,
    motion: RobotMotion,
    trace: Trace | None = None,
    *,
    whole_range: bool = True,
) -> list[Crossing]:
    """Return a crossing for each joint of a single wire's span, by default from resting shapes."""
    angles = motion.angles[:, span.joints].mean(axis=1)
    low, high = float(angles.min()), float(angles.max())
    swept = sweep(span, name, low, high, whole_range)
    trace = trace or swept.at(angles)
    slack_m, best_radius_m = best_slack(span, low, high) or (None, None)
    crossings = []
    for joint, torques in zip(span.joints, swept.torques.T, strict=True):
        near = swept.node_joints == joint
        near |= not near.any()
        pinched = np.array([bool(pinch and near[pinch.node]) for pinch in trace.pinches])
        strains = trace.bending[~trace.crushed][:, near] * span.gauge.diameter_m / 2
        worst = strains[:, np.ptp(strains, axis=0).argmax()] if len(strains) else np.zeros(1)
        crossings.append(
            Crossing(
                wire=name,
                joint=JOINT_NAMES[joint],
                count=1,
                diameter_m=span.gauge.diameter_m,
                slack_m=span.slack_m / len(span.joints),
                radii_m=1 / np.maximum(trace.curvature[:, near].max(axis=1), 1.0),
                taut=_episode(motion.times, trace.taut & ~pinched),
                pinched=_episode(motion.times, pinched | trace.crushed),
                pinched_between=trace.pinches[pinched][0].between if pinched.any() else None,
                cycles=count_cycles(worst),
                strain_range=float(np.ptp(worst)),
                angles=swept.angles,
                torques_nm=torques,
                torque_max_nm=float(np.fmax.reduce(abs(np.interp(angles, swept.angles, torques)))),
                best_slack_m=slack_m,
                best_radius_m=best_radius_m,
            )
        )
    return crossings


def _episode(times: Array, happens: Flags) -> Episode | None:
    if not happens.any():
        return None
    return Episode(float(times[happens][0]), float(happens.sum() * SAMPLE_S))


def _with_robot(
    tracks: list[Track], motion: RobotMotion, design: Design, solve_seconds: float
) -> Tracks:
    poses = link_poses(motion.angles, motion.base).swapaxes(0, 1)
    return Tracks(
        cables={track.name: track for track in tracks},
        failures={},
        duration_s=float(motion.times[-1]),
        solve_seconds=solve_seconds,
        bodies=tuple(bodies(design)),
        cycle=Cycle(motion.times, dict(zip(LINKS, poses, strict=True)), smooth=False),
        floors=(0.0,),
        surface_z=None,
    )
