"""What physics says about the ground, in the terms that the odometry network learns from best.

The load is the slope that would hold a scout back as much as its floor and its springs do together.
Load times speed is the rate of climb, if no energy is lost. A point is x + iz, with z straight up.
"""

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_description.body import (
    GRAVITY,
    HEAD_LINK,
    MID_LINK,
    WHEEL_ANGLE,
    WHEEL_RADIUS,
)
from ouro_description.design import Design
from ouro_description.kinematics import link_pitches

PERIODS_PER_FRAME = 4
FRAME_SECONDS = PERIODS_PER_FRAME * TELEMETRY_PERIOD
STRAP_LEVER = 0.3  # m; a strap's springs hold its weight by about this arm
HABIT_METRES = (0.5, 3.0)  # A wheel's habit is learned over the first, and later over the second.
MAX_SURPRISE = 0.15  # rad; a load that is further from the habit comes from an obstacle
RECENT_SHARES = np.array([0.25, 0.06])  # Each frame has these shares in two running means.
NEAR_FLOOR = 1 / 12  # of a link's length

_WAVES = np.arange(5)
_WAVE_GAINS = np.where(_WAVES == 0, 1.5, 3.0)
_HEAD_TO_MID = np.exp(-1j * WHEEL_ANGLE * (HEAD_LINK - MID_LINK))
_DOWNWARD = 1j * np.exp(-1j * np.radians([-60, -30, 0, 30, 60]))


class Loads:
    """The loads of `count` scouts, less each wheel's habit.

    A floor that is not quite level adds a constant, and an uneven build adds waves that repeat with
    each turn θ. Least mean squares learn that habit, Re Σ c_n exp(i n θ), as the wheel rolls.
    """

    def __init__(self, count: int, design: Design) -> None:
        self._weight = GRAVITY * design.link_masses.sum()
        self._habits = np.zeros((count, 2, len(_WAVES)), complex)
        self._rolled, self._recent = np.zeros(count), np.zeros((count, 3, len(RECENT_SHARES)))

    def describe(
        self,
        speeds: Array,
        slopes: Array,
        torques: Array,
        headings: Array,
        rates: Array,
        is_wheel: Flags,
    ) -> Array:
        """Return a frame's columns, the rate of climb first. Pairs of values are head, then mid."""
        forces, lever = torques / self._weight, np.where(is_wheel, WHEEL_RADIUS, STRAP_LEVER)
        twists = (forces[:, 0] - forces[:, 1]) / WHEEL_RADIUS
        loads = np.column_stack([slopes + forces.sum(axis=1) / lever, twists])
        turns = np.angle(headings[:, 0] * _HEAD_TO_MID + headings[:, 1])
        waves = np.exp(1j * turns[:, None, None] * _WAVES)
        usual = (self._habits * waves).real
        surprises = loads - usual.sum(axis=2)
        strides = is_wheel * abs(speeds) * FRAME_SECONDS
        self._rolled += strides
        memory = np.minimum(HABIT_METRES[0] + self._rolled, HABIT_METRES[1])
        lessons = (strides / memory)[:, None] * surprises.clip(-MAX_SURPRISE, MAX_SURPRISE)
        self._habits += lessons[..., None] * _WAVE_GAINS * waves.conj()
        powers = slopes * speeds - (forces * rates).sum(axis=1)
        now = np.column_stack([surprises[:, 0] * speeds, powers, surprises[:, 0]])
        self._recent += RECENT_SHARES * (now[..., None] - self._recent)
        recent = self._recent.reshape(len(now), -1)
        return np.column_stack([now, surprises[:, 1], loads, usual[:, 0, 0], recent, 1 / memory])


def outlines(angles: Array, lags: Array, torques: Array, headings: Array, is_wheel: Flags) -> Array:
    """Describe each body as the floor meets it, whichever link is at the bottom.

    The columns hold how high each knuckle is, where the lowest are, and how far the body reaches in
    five ways. For a wheel, they also hold the waves round its rim of its shape, of how far its
    servos lag, of its treads and of its springs' torques.
    """
    links = np.exp(1j * link_pitches(angles))
    turns = np.angle((headings * links[:, [HEAD_LINK, MID_LINK]].conj()).sum(axis=1))
    links *= np.exp(1j * turns)[:, None]
    knuckles = np.column_stack([0 * turns, links.cumsum(axis=1)])
    knuckles -= (knuckles[:, 1:] - links / 2).mean(axis=1, keepdims=True)
    heights = knuckles.imag - knuckles.imag.min(axis=1, keepdims=True)
    feet = np.average(knuckles.real, axis=1, weights=np.exp(-heights / NEAR_FLOOR))
    reaches = (knuckles[..., None] * _DOWNWARD).real.max(axis=1)
    places = np.angle(knuckles[:, 1:])
    rim = np.exp(1j * places[:, :-1, None] * _WAVES[1:])
    joints = (np.stack([angles - WHEEL_ANGLE, lags], axis=1) @ rim).reshape(len(rim), -1)
    treads = np.exp(1j * places.shape[1] * places).mean(axis=1)
    waves = is_wheel[:, None] * np.column_stack([joints, treads, torques * headings])
    return np.column_stack([heights, feet, reaches, waves.real, waves.imag])
