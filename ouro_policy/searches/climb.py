"""Search for the stride of `climb`: up steps and a steep ramp, head or tail first.

    climb.py --afresh --file step.npy && climb.py --file step.npy --spread 0.6
    climb.py --way -1
    climb.py --heights --ramps 16 --population 64 --spread 0.5

Without `--afresh`, it refines the file's stride, or else the shipped one. Run `footing.py` next.
"""

import numpy as np
from scipy.fft import dct
from searching import Trials, arguments, ground, minimise, show

from ouro_core.backend import Array
from ouro_description.body import JOINT_COUNT
from ouro_policy.behaviors.climb import Stride, stride_for

STEP_SECONDS = 12.0
RAMP_SECONDS = 12.0
EASY_AMPERES = 2.6
HARMONICS = 3
CLEAR_METRES = 0.24  # With its centre this far past an edge, the whole strap is up.
RAMP_METRES = 0.4


def strides(candidates: Array) -> Stride:
    return Stride(candidates[:, 0], candidates[:, 1:].reshape(len(candidates), -1, JOINT_COUNT))


def costs(candidates: Array, seed: int) -> tuple[Array, str]:
    way, random = args.way, np.random.default_rng(seed)
    edges = 0.24 + 0.1 * (np.arange(len(args.heights)) + random.random()) / max(
        len(args.heights), 1
    )
    steps = zip(random.permutation(edges), args.heights, strict=True)
    ramp = {"kind": "ramp", "at_m": -0.05, "angle_deg": 20, "length_m": 3}
    pieces = [{"kind": "step", "at_m": at, "height_m": height} for at, height in steps]
    ends = [piece["at_m"] + CLEAR_METRES for piece in pieces] + [RAMP_METRES] * args.ramps
    # Slippery floors are what defeats a strap, so it meets only those.
    cases = [ground(piece, way=way, friction=(0.5, 0.85)) for piece in pieces]
    cases += [ground(ramp, way=way, friction=(0.5, 0.57))] * args.ramps
    count = len(candidates)
    trials = Trials("flat", [seed + case for case in range(len(cases))] * count, cases * count)
    stride, fell = strides(np.repeat(candidates, len(cases), axis=0)), False
    for sample in trials.steps(STEP_SECONDS if pieces else RAMP_SECONDS):
        trials.command(stride.angles(sample.time))
        fell |= trials.robots.state.latched
    short = (np.tile(ends, count) - way * trials.places).clip(0, 0.6) / CLEAR_METRES
    amperes = trials.worst_current()
    cost = short[-1] + 0.3 * short.mean(axis=0) + fell + 2 * np.maximum(amperes - EASY_AMPERES, 0)
    up = (short[-1] < 0.2).reshape(count, -1).mean(axis=0).round(2)
    return cost.reshape(count, -1).mean(
        axis=1
    ), f"up {up} short {short[-1].mean():.2f} {amperes.mean():.2f} A"


def plain_wave(numbers: Array) -> Array:
    """Turn a few numbers into a stride: one waveform that runs along the body."""
    hz, lag, swelling, curl, waveform = np.split(numbers, [1, 2, 4, 7])
    along, joints = np.linspace(-1, 1, JOINT_COUNT), np.arange(JOINT_COUNT)
    rows = [np.polyval(curl, along)]
    for order, amplitude in enumerate(waveform.reshape(-1, 2) @ [1, 1j], 1):
        wave = amplitude * np.polyval([*swelling, 1], along) * np.exp(1j * order * lag * joints)
        rows += [wave.real, wave.imag]
    return np.append(hz, rows)


def first_steps() -> Array:
    """Step furthest in what changes smoothly along the body, for a wave that travels along it."""
    smooth = (
        dct(np.eye(JOINT_COUNT), axis=0, norm="ortho")
        / np.sqrt(1 + np.arange(JOINT_COUNT))[:, None]
    )
    directions = [np.pad(0.3 * row, (1, 2 * HARMONICS * JOINT_COUNT)) for row in smooth]
    for order in range(1, HARMONICS + 1):
        wave = np.exp(1j * order * args.way * 0.8 * np.arange(JOINT_COUNT))
        for row in np.vstack([smooth * wave, 1j * smooth * wave]) * 0.4 / order:
            table = np.zeros((1 + 2 * HARMONICS, JOINT_COUNT))
            table[2 * order - 1], table[2 * order] = row.real, row.imag
            directions.append(np.append(0, table))
    return np.vstack([0.05 * np.eye(1, len(directions[0])), *directions])


if __name__ == "__main__":
    parser = arguments(__doc__, 80, 48)
    parser.add_argument("--way", type=int, choices=(1, -1), default=1, help="-1 is tail first")
    parser.add_argument(
        "--heights", type=float, nargs="*", default=[0.04, 0.04, 0.045, 0.05, 0.055]
    )
    parser.add_argument("--ramps", type=int, default=0, help="how many builds meet a ramp")
    parser.add_argument("--afresh", action="store_true", help="search among plain waves")
    args = parser.parse_args()
    if args.afresh:
        first = np.array([0.55, 0.8 * args.way, 0, 0, 0, 0, 0, 0.8, 0, 0, 0, 0, 0])
        steps = np.diag([0.08, 0.2, 0.2, 0.2, *[0.1] * 3, 0.2, 0.2, 0.15, 0.15, 0.1, 0.1])
        best = minimise(costs, first, steps, args, plain_wave)
    else:
        shipped = stride_for(args.way, on_ramp=not args.heights)
        first = np.append(shipped.hz, shipped.harmonics)
        best = minimise(costs, first, first_steps(), args)
    found = strides(best[None])
    show("hz", found.hz[0])
    show("harmonics", found.harmonics[0])
