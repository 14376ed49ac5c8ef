"""Simulated robots that are put where a recorded robot was, and kept in step with it.

A wheel that is replayed open-loop soon lies on another facet than the recorded one did, and from
then on its commands mean nothing. So a shadow's latch follows the recorded latch, and its wheel
is turned, as one rigid body, toward the recorded pitch. Its shape is left to its own servos.
"""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.arrays import Indices
from ouro_core.backend import MID_GYRO, READING_SIZE, TELEMETRY_PERIOD, Array
from ouro_description.body import JOINT_COUNT, MID_LINK, WHEEL_ANGLE
from ouro_description.design import PUBLISHED, Design
from ouro_sim import kernels
from ouro_sim.build import Build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Robots
from ouro_sim.shard import Shard
from ouro_sim.starts import Placement, resting
from ouro_sim.state import QUEUE_TICKS
from ouro_sim.world import World

_PITCH_GAIN = 100.0  # 1/s²
_RATE_GAIN = 12.0  # 1/s
_GUIDED_CAPTURE = 0.04  # metres
_PITCH_RATE = MID_GYRO.start + 1
_PITCH, _RATE, _LATCH = range(JOINT_COUNT, JOINT_COUNT + 3)  # On a tape, these follow the aims.

Flags = NDArray[np.bool_]


class Shadows(Robots):
    """Robots that follow a recording. A pitch is the mid IMU's turn about its y axis."""

    def put_down(
        self, builds: Sequence[Build], world: World, angles: Array, pitches: Array, latched: Flags
    ) -> None:
        """Place each robot, limp, with its own build, angles and pitch. A latched one is round."""
        self._check("flat", world)
        angles = np.where(latched[:, None], WHEEL_ANGLE, angles)
        turns = pitches + angles[:, :MID_LINK].sum(axis=1)
        self.builds = dict(enumerate(builds))

        def place(shard: Shard, local: Indices, first: int) -> None:
            rows = slice(first, first + len(local))
            own, pose, turn = builds[rows], angles[rows], turns[rows]
            position = resting(own, pose, turn, 0.0, self.design)
            placed = Placement(pose, pose, latched[rows], position, turn)
            shard.place(local, own, [world] * len(local), placed)

        self._on_shards(self._everyone, place)
        self.go_limp(self._everyone)

    def play(self, tape: Array, lengths: Indices) -> Array:
        """Follow `lengths` rows of the tape, where NaN aims are limp. Return `_note`'s rows."""
        notes = np.zeros((*tape.shape[:2], READING_SIZE + 1 + JOINT_COUNT))

        def play_shard(shard: Shard, ids: Indices, first: int) -> None:
            rows = slice(first, first + len(ids))
            records, spins, ends = shard.state.records, np.zeros(len(ids)), set(lengths[rows])
            for row in range(max(ends)):
                if row in ends:
                    ids = ids[lengths[first + ids] > row]
                if _guide(records, shard.queues, ids, tape[rows], row, spins):
                    shard.spin(ids, spins[: len(ids)])
                shard.advance(ids, TICKS_PER_SAMPLE)
                _note(records, ids, notes[rows], row)

        self._ticks = TICKS_PER_SAMPLE
        self._on_shards(self._everyone, play_shard)
        return notes


class Replayed(NamedTuple):
    """What each shadow did in each row. The rows past its length are zero.

    Attributes:
        readings: At the end of the row.
        currents: The true mean over the row.
        loads: Each servo's mean torque over the row, as a share of its stall torque.
        diverged: Whether the simulation of each robot failed.
    """

    readings: Array
    currents: Array
    loads: Array
    diverged: Flags


def replay(
    builds: Sequence[Build],
    world: World,
    angles: Array,
    aims: Array,
    pitches: Array,
    rates: Array,
    latched: Flags,
    latency_ticks: ArrayLike,
    lengths: ArrayLike | None = None,
    design: Design = PUBLISHED,
    threads: int | None = None,
    engine: str = "fast",
) -> Replayed:
    """Put each build down on its own ground at `angles`, and let it follow its own recording.

    `aims`, `pitches`, `rates` and `latched` have a row for each robot and telemetry period.
    """
    count, rows = pitches.shape
    with closing(Shadows(count, threads, design, engine)) as shadows:
        shadows.put_down(builds, world, angles, pitches[:, 0], latched[:, 0])
        shadows.state.latency_ticks[:] = latency_ticks
        tape = np.dstack([aims, pitches, rates, latched])
        notes = shadows.play(tape, np.full(count, rows if lengths is None else lengths))
    readings, currents, loads = np.split(notes, [READING_SIZE, READING_SIZE + 1], axis=2)
    return Replayed(readings, currents[..., 0], loads, shadows.state.diverged.copy())


@kernels.entry
def _guide(
    robots: NDArray[Any], queues: Array, ids: Indices, tape: Array, row: int, spins: Array
) -> bool:
    """Pass on a row's command and latch, and fill in `spins`. Return whether any is a wheel."""
    any_wheel = False
    for index, i in enumerate(ids):
        robot, recorded = robots[i], tape[i, row]
        if math.isnan(recorded[0]):
            robot.powered = False
            for slot in range(QUEUE_TICKS):
                robot.queued[slot] = False
        else:
            slot = (robot.tick + robot.latency_ticks) % QUEUE_TICKS
            robot.queued[slot] = True
            for j in range(JOINT_COUNT):
                queues[i, slot, j] = recorded[j]
        robot.magnet = math.inf if recorded[_LATCH] else -math.inf
        robot.capture = _GUIDED_CAPTURE if recorded[_LATCH] else 0.0
        spins[index] = 0.0
        if robot.latched:
            w, x, y, z = robot.base[3], robot.base[4], robot.base[5], robot.base[6]
            behind = recorded[_PITCH] - math.atan2(2 * (w * y - x * z), 1 - 2 * (x * x + y * y))
            for j in range(MID_LINK):
                behind += robot.angles[j]
            behind = (behind + math.pi) % (2 * math.pi) - math.pi
            slower = recorded[_RATE] - robot.imu[_PITCH_RATE]
            spins[index] = TELEMETRY_PERIOD * (_PITCH_GAIN * behind + _RATE_GAIN * slower)
            any_wheel = True
    return any_wheel


@kernels.entry
def _note(robots: NDArray[Any], ids: Indices, notes: Array, row: int) -> None:
    """Write each robot's reading, mean current and mean loads."""
    for i in ids:
        robot = robots[i]
        for column in range(READING_SIZE):
            notes[i, row, column] = robot.reading[column]
        notes[i, row, READING_SIZE] = robot.current_sum / TICKS_PER_SAMPLE
        for j in range(JOINT_COUNT):
            notes[i, row, READING_SIZE + 1 + j] = robot.load_sum[j] / TICKS_PER_SAMPLE
