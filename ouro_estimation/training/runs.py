"""Simulated runs for the odometry network: every gait and change of shape, on random ground."""

import math
from contextlib import closing
from dataclasses import replace
from enum import IntEnum
from itertools import product
from typing import Any

import numpy as np

from ouro_common.arrays import Array
from ouro_core import backend
from ouro_core.backend import CONTROL_PERIOD, Telemetry
from ouro_core.ground import Ground
from ouro_core.profile import BuildRanges
from ouro_description.body import GRAVITY, JOINT_COUNT, JOINT_RANGE, WHEEL_ANGLE
from ouro_description.design import PUBLISHED
from ouro_estimation.evidence import PERIODS_PER_FRAME
from ouro_estimation.servo_bank import LATENCIES
from ouro_estimation.tracker import IS_WHEEL, Tracker
from ouro_policy.behaviors import climb, flip, scripts
from ouro_policy.behaviors.drive import strap, wheel
from ouro_policy.observation import FrameStack, published_frame
from ouro_policy.policy import SHIPPED, Policy
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.robots import Conditions, Robots
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC, REFERENCE

PERIODS = 2400
Mode = IntEnum("Mode", "DRIVE ROLL OPEN CRAWL HUMP CLIMB WAVE POSE BITE FLIP LIMP", start=0)
# These are the odds of each mode for a wheel, a blocked wheel, a strap, and a strap on its back.
_ODDS = np.array(
    [
        [80, 12, 3, 0, 0, 0, 0, 3, 0, 0, 2],
        [68, 5, 25, 0, 0, 0, 0, 0, 0, 0, 2],
        [0, 0, 0, 16, 16, 34, 12, 6, 13, 0, 3],
        [0, 0, 0, 3, 3, 3, 6, 5, 0, 70, 10],
    ]
)
_MAX_SECONDS = np.array([7, 7, 2.2, 9, 9, 12, 7, 3, 4, 3.6, 3])
_JOINTS = np.arange(JOINT_COUNT)
_AROUND = np.array([-0.4, -0.25, -0.15, -0.09, -0.05, -0.02, 0.02, 0.05, 0.09, 0.15, 0.25, 0.4])


def draw_pieces(random: np.random.Generator, is_wheel: bool) -> list[dict[str, Any]]:
    pieces: list[dict[str, Any]] = []
    at, uniform = random.uniform(0.26, 0.9 if is_wheel else 0.5), random.uniform
    for _ in range(random.choice([0, 1, 18], p=[0.15, 0.05, 0.8])):
        sign = random.choice([1, -1], p=[0.6, 0.4])
        piece = [
            {"kind": "sill", "height_m": uniform(0.005, 0.03), "length_m": uniform(0.03, 0.16)},
            {"kind": "rug", "height_m": uniform(0.004, 0.014), "length_m": uniform(0.2, 0.7)},
            {"kind": "step", "height_m": sign * uniform(0.01, 0.055)},
            {"kind": "ramp", "angle_deg": sign * uniform(4, 14), "length_m": uniform(0.2, 1.0)},
            {"kind": "ramp", "angle_deg": sign * uniform(14, 23), "length_m": uniform(0.25, 0.8)},
            {"kind": "wall"},
        ][random.choice(6, p=[0.24, 0.12, 0.33, 0.23, 0.03, 0.05])]
        pieces.append(piece | {"at_m": at})
        at += piece.get("length_m", 0.0) + 0.1 + random.exponential(0.35 if is_wheel else 0.25)
        if piece["kind"] == "wall":
            break
    return pieces


class Whims:
    """Gives each robot one motion after another, mostly toward its own way."""

    def __init__(self, random: np.random.Generator, ways: Array, readings: Array) -> None:
        self._random, self._ways, count = random, ways, len(ways)
        self._policies = {
            mode: Policy.load(SHIPPED / f"{mode.name.lower()}.npz")
            for mode in (Mode.ROLL, Mode.CRAWL, Mode.BITE)
        }
        self._frames, self._oval = FrameStack(count, published_frame, {}), wheel.LeaningOval()
        self._frames.restart(readings)
        self._modes, self._actions = np.zeros(count, int), np.zeros((count, JOINT_COUNT))
        self._began, self._ends, self._signs = np.zeros((3, count))
        self._dice, self._up = np.zeros((count, 3 + 2 * JOINT_COUNT)), readings[:, 5].copy()
        self._was_wheel = readings[:, backend.LATCH] > 0

    def angles(self, time: float, readings: Array, is_wheel: Array) -> Array:
        self._frames.push(readings, self._actions)
        self._up += 0.1 * (readings[:, backend.MID_ACCEL.start + 2] - self._up)
        self._choose(time, is_wheel)
        modes, dice, signs, since = self._modes, self._dice, self._signs, time - self._began
        speeds = np.where(dice[:, 1] < 0.5, 0.3, np.clip(0.75 * dice[:, 0] - 0.1, 0, 0.55))
        self._oval.goal["speed"] = signs * speeds * (modes == Mode.DRIVE)
        angles = self._oval.step(Telemetry(time, readings)).copy()
        self._actions[:], seen = 0.0, self._frames.observations()
        for mode, policy in self._policies.items():
            rows = modes == mode
            self._actions[rows] = policy.act(seen[rows])
            gains = np.minimum(0.6 + 1.5 * dice[rows, :1], 1.0)
            angles[rows] = policy.centre + policy.scale * gains * self._actions[rows]
        for mode in (Mode.OPEN, Mode.FLIP):
            for i in np.flatnonzero(modes == mode).tolist():
                angles[i] = (flip.somersault if mode == Mode.FLIP else scripts.startle)(since[i])
        for mode, way in product((Mode.HUMP, Mode.CLIMB, Mode.WAVE, Mode.POSE), (1, -1)):
            rows = (modes == mode) & (signs == way)
            angles[rows] = _scripted(mode, way, since[rows, None], dice[rows])
        angles[is_wheel & (modes == Mode.POSE)] = WHEEL_ANGLE
        angles[modes == Mode.LIMP] = math.nan
        return np.clip(angles, *JOINT_RANGE)

    def _choose(self, time: float, is_wheel: Array) -> None:
        random, since = self._random, time - self._began
        is_blocked = self._oval.headway.is_blocked & (since > 2) & (self._modes == Mode.DRIVE)
        is_changed = (is_wheel != self._was_wheel) & (self._modes != Mode.OPEN)
        self._was_wheel = is_wheel.copy()
        self._ends[is_changed] = np.minimum(self._ends[is_changed], time + 0.5)
        for i in np.flatnonzero((time >= self._ends) | is_blocked).tolist():
            odds = _ODDS[int(is_blocked[i]) if is_wheel[i] else 2 + (self._up[i] < -3)]
            mode = self._modes[i] = random.choice(len(odds), p=odds / odds.sum())
            share = 1.0 if mode in (Mode.OPEN, Mode.FLIP, Mode.BITE) else random.uniform(0.2, 1)
            backs_off = random.random() < (0.7 if is_blocked[i] else 0.1)
            self._signs[i] = -self._ways[i] if backs_off else self._ways[i]
            self._began[i] = time
            self._ends[i] = time + min(share * _MAX_SECONDS[mode], 2.5 if backs_off else math.inf)
            self._dice[i] = random.random(self._dice.shape[1])


def _scripted(mode: Mode, way: int, time: Array, dice: Array) -> Array:
    """Return a row of angles for each time since the start, varied by a row of random shares."""
    a, b, c, shifts, others = np.split(dice, [1, 2, 3, 3 + JOINT_COUNT], axis=1)
    swell, shifts, others = np.minimum(2 * time, 1.0), shifts - 0.5, others - 0.5
    if mode == Mode.CLIMB:
        strides = (climb.stride_for(way, on_ramp) for on_ramp in (True, False))
        pose = np.where(b < 0.25, *(each.pose(each.hz * time[:, 0]) for each in strides))
        return swell * (np.minimum(0.7 + c, 1.0) * pose + 0.4 * (a < 0.2) * shifts)
    if mode == Mode.HUMP:
        hump = strap._FORWARD if way > 0 else strap._BACKWARD
        speed = strap.CRAWL_TOP_SPEED * np.minimum(0.3 + 1.5 * a, 1.0)
        return swell * hump.angles(math.tau * speed * time / hump.stride)
    if mode == Mode.WAVE:
        phases = math.tau * (0.3 + b) * time - way * (0.6 + c) * _JOINTS
        wave = swell * ((0.2 + 0.8 * a + 0.3 * shifts) * np.cos(phases) + 0.3 * others)
        return np.where(a < 0.2, scripts.wave(time), wave)
    pose = np.where(a < 0.2, scripts.cobra(1.0), (a > 0.5) * (1.6 * shifts + 0.2) * (others > -0.2))
    return np.minimum(time / (0.3 + 2 * b), 1.0) * pose


def record(seed: int, count: int) -> dict[str, Array]:
    """Return each robot's frames, and the truth at their ends: x, height, speed and slope.

    The height and the slope are the means of the ground's, under the body. Hints follow, scaled by
    how much they count: the floor's tilt, the centre's clearance, and the ground's heights around.
    """
    random, design = np.random.default_rng(seed), PUBLISHED
    if seed % 4 == 0:
        design = design.weighed({"battery": random.uniform(0.02, 0.06)}, random.uniform(0.9, 1.2))
        design = design.with_battery(random.choice(["s2", "s3", "s4"]))
        design = replace(design, servo_torque=random.uniform(0.15, 0.22))
    ranges, ways = BuildRanges(design=design), random.choice([1, -1], count, p=[0.7, 0.3])
    grounds, readings, commands, places = [], [], [], []
    with closing(Robots(count, 1, design, "fast")) as robots:
        for i, way in enumerate(ways):
            start = random.choice(["wheel", "flat", "back"], p=[0.64, 0.32, 0.04])
            pieces = draw_pieces(random, start == "wheel")
            walled, open_ended = (
                replace(Terrain.parse(each), is_mirrored=way < 0)
                for each in (pieces, [piece for piece in pieces if piece["kind"] != "wall"])
            )
            world = replace(REALISTIC if random.random() < 0.85 else REFERENCE, terrain=walled)
            robots.reset(
                [i], [int(random.integers(2**40, 2**63))], start, Conditions(world, ranges)
            )
            grounds.append(open_ended.draw(0))
        state = robots.state
        whims, first, origins = (
            Whims(random, ways, state.reading),
            state.reading.copy(),
            state.centre.copy(),
        )
        losses, centres = [], []
        for period in range(PERIODS):
            if period % 2 == 0:
                angles = whims.angles(period / 2 * CONTROL_PERIOD, state.reading, state.latched)
                is_limp = np.isnan(angles[:, 0])
                robots.go_limp(np.flatnonzero(is_limp))
                robots.command(angles[~is_limp], np.flatnonzero(~is_limp))
            robots.advance(TICKS_PER_SAMPLE)
            readings.append(state.reading.copy())
            losses.append(state.sample_lost.copy())
            commands.append(angles)
            places.append(state.centre[:, 0] - origins[:, 0])
            if (period + 1) % PERIODS_PER_FRAME == 0:
                centres.append(state.centre[:, 2].copy())
        is_sound, builds = ~state.diverged, robots.builds
    frames = _track(ranges, first, np.array(readings), np.array(losses), np.array(commands))
    tilts = [builds[i].gravity[0] / GRAVITY for i in range(count)]
    paths = (np.swapaxes(each, 0, 1) for each in (places, centres))
    truths = [_truth(*each) for each in zip(grounds, tilts, *paths, frames, strict=True)]
    return {"frames": frames[is_sound].astype("f2"), "truths": np.array(truths, "f4")[is_sound]}


def _track(ranges: BuildRanges, first: Array, readings: Array, lost: Array, sent: Array) -> Array:
    tracker, frames = Tracker(ranges, len(first)), []
    tracker.start(first)
    # The estimator fills in a lost sample from its neighbours.
    readings[:-1] += lost[:-1, :, None] * np.diff(readings, axis=0) / 2
    sent = np.concatenate([np.full((len(LATENCIES), *sent.shape[1:]), math.nan), sent])
    for period, reading in enumerate(readings):
        arrived = sent[period + len(LATENCIES) : period : -1].swapaxes(0, 1)
        if (frame := tracker.advance(reading, arrived, backend.TELEMETRY_PERIOD)) is not None:
            frames.append(frame)
    return np.stack(frames, axis=1)


def _truth(ground: Ground, tilt: float, places: Array, centres: Array, frames: Array) -> Array:
    x = places[PERIODS_PER_FRAME - 1 :: PERIODS_PER_FRAME]
    speed = np.gradient(places, backend.TELEMETRY_PERIOD)
    speed = np.append(speed[PERIODS_PER_FRAME::PERIODS_PER_FRAME], speed[-1])
    is_wheel = frames[:, IS_WHEEL] > 0
    reach = np.where(is_wheel, 0.05, 0.18)
    heights = ground.height(x[:, None] + reach[:, None] * np.linspace(-1, 1, 19))
    rises = np.diff(heights, axis=1)
    slope = np.arctan(np.where(is_wheel, np.median(rises, axis=1), rises.mean(axis=1)) * 9 / reach)
    height = heights.mean(axis=1)
    around = ground.height(x[:, None] + _AROUND) - height[:, None]
    hints = (0 * x + tilt / 0.007, (centres - height) / 0.01, around / 0.02)
    return np.column_stack([x, height, speed, slope, *hints])
