"""Marker files of Ouro's own body, and what a simulated robot makes of them."""

from typing import NamedTuple

import numpy as np

import ouro_ik
from ouro_common import rotations
from ouro_core.backend import CONTROL_PERIOD, Command
from ouro_description import body, kinematics, statics
from ouro_ik.robot.skeletons import HANDLE_NAMES

RATE = 20


def save_motion(path, shapes, floor_link=0, heading=0.0, noise=0.0, **clock):
    """Write joint angles as markers, with one link level, or with the body level on average."""
    pitches = kinematics.link_pitches(shapes)
    level = pitches.mean(axis=1) if floor_link is None else pitches[:, floor_link]
    points = statics.knuckles(np.asarray(shapes, float)) * np.exp(-1j * level)[:, None]
    height = points.imag - points.imag.min(axis=1, keepdims=True) + body.TREAD_RADIUS
    along = points.real * np.exp(1j * heading)
    positions = np.stack([along.real, along.imag, height], axis=-1)
    positions += np.random.default_rng(0).normal(0, noise, positions.shape)
    ouro_ik.save_markers(
        path, ouro_ik.Markers(positions, HANDLE_NAMES, **(clock or {"rate": RATE}))
    )
    return path


def rising(shape, seconds=2.0):
    """Return the frames of an even rise from lying flat."""
    return np.linspace(0, 1, round(RATE * seconds) + 1)[:, None] * shape


class Deviation(NamedTuple):
    """The worst of a run, in radians: of the whole body's pitch, and of any joint."""

    tilt: float
    lag: float


def rise_unchecked(sim, shape, floor_link, seconds=2.0):
    """Command `rising` with nothing to refuse it, and correct the servos from the truth."""
    correction, worst = np.zeros(body.JOINT_COUNT), np.zeros(2)
    for time in np.arange(0, seconds + 0.6, CONTROL_PERIOD):
        sim.send(Command(min(time / seconds, 1) * np.asarray(shape) + correction, sim.now()))
        sim.receive(), sim.receive()
        truth = sim.truth()
        wanted = np.clip((time - 0.06) / seconds, 0, 1) * np.asarray(shape)
        correction = np.clip(correction + 0.03 * (wanted - truth.angles), -0.2, 0.2)
        axes, pitches = rotations.matrix(truth.orientation), kinematics.link_pitches(wanted)
        pitches -= pitches.mean() if floor_link is None else pitches[floor_link]
        actual = np.arctan2(axes[2, 0], axes[2, 2]) + kinematics.link_pitches(truth.angles)
        tilt = abs(rotations.wrap(np.mean(actual - pitches)))
        worst = np.maximum(worst, [tilt, np.abs(wanted - truth.angles).max()])
    return Deviation(*worst)
