"""Train the networks that tell `climb` how each stride went, and write them beside the behavior.

Run it after any change to the strides.
"""

import argparse
from dataclasses import replace

import numpy as np
import torch
from searching import FIRST_SEED, Trials, ground
from torch.nn import functional

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_policy.behaviors import climb
from ouro_sim.robots import Conditions
from ouro_sim.world import REFERENCE

STRIDES = {False: 7, True: 12}  # The key is whether it takes the ramp's stride.
HIDDEN = 64
HALF_LENGTH = 0.21
STEEP = 0.2  # A ramp rises by more than this for each metre.


def room(random: np.random.Generator, way: int, on_ramp: bool) -> Conditions:
    at, draw = random.uniform(0.25, 0.45), random.uniform
    pieces = [
        {"kind": "ramp", "angle_deg": draw(13, 24), "length_m": draw(0.2, 0.7)},
        {"kind": "step", "height_m": draw(0.02, 0.06)},
        {"kind": "sill", "height_m": draw(0.02, 0.05), "length_m": draw(0.03, 0.2)},
        {"kind": "step", "height_m": draw(0.06, 0.15)},
        {"kind": "wall"},
    ]
    shares = [0.7, 0.1, 0.05, 0.05, 0.1] if on_ramp else [0.2, 0.42, 0.13, 0.1, 0.15]
    piece = pieces[random.choice(len(pieces), p=shares)] | {"at_m": at}
    # On a ramp, it must learn above all to tell a slow climb from slipping on the spot.
    friction = (0.42, 0.62) if on_ramp and random.random() < 0.5 else (0.4, 1.2)
    conditions = ground(piece, way=way, friction=friction, mass=(0.8, 1.3))
    if random.random() < 0.15:
        return replace(conditions, world=replace(REFERENCE, terrain=conditions.world.terrain))
    return conditions


def examples(count: int, way: int, on_ramp: bool) -> tuple[Array, Array]:
    """Return the inputs and the true outputs, by stride and then by robot."""
    random, stride, strides = (
        np.random.default_rng(0),
        climb.stride_for(way, on_ramp),
        STRIDES[on_ramp],
    )
    rooms = [room(random, way, on_ramp) for _ in range(count)]
    trials = Trials("flat", range(FIRST_SEED, FIRST_SEED + count), rooms)
    means = [climb.StrideMeans() for _ in range(strides + 1)]
    for sample in trials.steps(strides / stride.hz + 2 * CONTROL_PERIOD):
        done, share = divmod(sample.time * stride.hz, 1)
        means[int(done)].add(share, sample.reading)
        trials.command(stride.angles(sample.time))
    places = trials.places[(np.arange(strides + 1) / stride.hz / CONTROL_PERIOD).astype(int)]
    outputs = np.zeros((strides, count, 3))
    outputs[..., 0] = way * np.diff(places, axis=0) / climb.METRES_UNIT
    along = way * np.linspace(-HALF_LENGTH, HALF_LENGTH, 15)
    for robot in range(count):
        heights = trials.robots.builds[robot].ground.height(places[1:, robot, None] + along)
        slopes = np.diff(heights) / abs(along[1] - along[0])
        outputs[:, robot, 1] = (np.ptp(heights, axis=1) < 0.005) & (outputs[:, robot, 0] > 1.5)
        outputs[:, robot, 2] = (slopes > STEEP).mean(axis=1) > 0.3
    return np.array([each.inputs() for each in means[:strides]]), outputs


def train(inputs: Array, outputs: Array, steps: int) -> list[Array]:
    """Return each layer's weights over its biases. A tenth of the robots only test them."""
    held = inputs.shape[1] // 10
    mean, spread = inputs.mean(axis=(0, 1)), inputs.std(axis=(0, 1)) + 0.05
    x, y = (torch.tensor(each, dtype=torch.float32) for each in ((inputs - mean) / spread, outputs))
    (test_x, x), (test_y, y) = (
        (a[:, :held].flatten(0, 1), a[:, held:].flatten(0, 1)) for a in (x, y)
    )
    layers = torch.nn.Linear(x.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, 3)
    network = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for rows in torch.randint(len(x), (steps, 256)):
        guess = network(x[rows] + 0.3 * torch.randn(len(rows), x.shape[1]))
        loss = functional.mse_loss(guess[:, 0], y[rows, 0])
        loss += 2 * functional.binary_cross_entropy_with_logits(guess[:, 1:], y[rows, 1:])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    guess = network(test_x).detach()
    error = climb.METRES_UNIT * (guess[:, 0] - test_y[:, 0]).abs().mean()
    clear, ramp = ((guess[:, 1:] > 0) == test_y[:, 1:]).float().mean(axis=0)
    print(f"off by {error:.3f} m a stride; right about clear floor {clear:.2f}, a ramp {ramp:.2f}")
    (first, bias), second = ([p.detach().numpy().T for p in layer.parameters()] for layer in layers)
    first = first / spread[:, None]
    return [np.vstack([first, bias - mean @ first]), np.vstack(second)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=2400, help="for a step; half for a ramp")
    parser.add_argument("--steps", type=int, default=3000)
    args, arrays = parser.parse_args(), {}
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for way, on_ramp in [(1, False), (1, True), (-1, False), (-1, True)]:
        found = train(*examples(args.robots // (1 + on_ramp), way, on_ramp), args.steps)
        name = climb.network_name(way, on_ramp)
        arrays |= {f"{name}/{n}": layer.astype(np.float16) for n, layer in enumerate(found)}
    np.savez_compressed(climb.NETWORK_FILE, **arrays)
