"""Scenes and measurements that the cable tests share."""

import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import yaml

from ouro_cable import Scene, animate

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples" / "cable"
CASES = Path(__file__).with_name("cases")

TUBE = {"radius_m": 0.003, "density_kg_m": 0.04, "rest": "straight", "spacing_m": 0.02}
VEE = [[0, 0, 0.5], [0.4, 0, 0.2], [0.8, 0, 0.5]]  # One metre long.
LEVEL = [[0, 0, 0], [1, 0, 0]]
START, END = {"location": "Start"}, {"location": "End"}
WEIGHTLESS = {"gravity_m_s2": [0, 0, 0]}
WEIGHT = 0.04 * 9.81


@cache
def benchmark(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / f"{name}.py")))


def play(scene, **cable):
    """A tube in a scene that is given as a mapping."""
    return animate(Scene(**scene), **{**TUBE, **cable})


def hand(*stops, ease="smooth", signals=None):
    """A cycle with one frame, from (time, position) pairs."""
    keyframes = [{"time_s": time, "position": position} for time, position in stops]
    return {"frames": {"hand": {"keyframes": keyframes, "ease": ease}}, "signals": signals}


def lengths(track):
    return np.linalg.norm(np.diff(track.points, axis=1), axis=2)


def regular(track, rate):
    """Which frames are on the even grid, and not there only for an extreme."""
    return np.isclose(track.times * rate, np.round(track.times * rate), rtol=0, atol=1e-6)


def stretch(track, frames=slice(None)):
    return np.abs(lengths(track)[frames] / np.diff(track.arc_lengths) - 1).max()


def moved_since(track, time_s):
    return np.linalg.norm(track.points[-1] - track.points_at(time_s), axis=1).max()


def densely(points, count=8):
    """Points all along the segments, and not only at their ends."""
    return np.concatenate(np.linspace(points[..., :-1, :], points[..., 1:, :], count), axis=-2)


def dressed_arm(duration_s=None, **cable):
    """The example arm, with changes to its hose."""
    document = yaml.safe_load((EXAMPLES / "dressed_arm.yaml").read_text())
    document["cables"][0] |= cable
    return Scene(**document, duration_s=duration_s, folder=EXAMPLES)
