"""Make the poses and the networks of `ouro calibrate --auto`, in about 25 minutes of one core.

python ouro_hardware/training/train.py --keep FOLDER
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from bodies import Rehearsal, draw_body
from choose_poses import choose_poses
from torch import Tensor, nn
from torch.nn import functional

from ouro_common.arrays import Array
from ouro_common.terminal import progress
from ouro_description.body import JOINT_COUNT, SERVO_STALL_TORQUE
from ouro_hardware.assembly import networks
from ouro_hardware.assembly.routine import PROBES_SHAPE, posing, probing, without_rests

BATCHES = 24
BATCH_BODIES = 1000
_ROWS = 256  # Each update takes this many.
_NEAR_THE_LIMIT = 2.6  # A
Examples = dict[str, Array]


def simulate(batch: int, poses: Array) -> Examples:
    random = np.random.default_rng([2, batch])
    probes, brisk, rested = map(Rehearsal, (probing(), posing(poses), posing(poses, True)))
    rows = []
    for _ in range(BATCH_BODIES):
        robot, share = draw_body(random)
        late_steps = int(random.integers(1, 9))
        # In any order, as a miswired robot takes them: each leaves the body a little changed.
        slots, signs = random.permutation(JOINT_COUNT), random.choice([1, -1], JOINT_COUNT)
        measured, _ = probes.run(robot, late_steps, probes.commands[:, slots] * signs)
        by_joint = measured.reshape(PROBES_SHAPE)[slots]
        by_joint[signs < 0] = by_joint[signs < 0, ::-1]
        is_strained = share.max() < 1
        if not is_strained:
            in_poses, peak = brisk.run(robot, late_steps)
            is_strained = peak > _NEAR_THE_LIMIT
        if with_rests := is_strained or random.random() < 0.03:
            in_poses = without_rests(rested.run(robot, late_steps)[0], True)
        strength = robot.stall / SERVO_STALL_TORQUE
        rows.append((by_joint, in_poses, robot.offset, strength, is_strained, with_rests))
    names = "probes", "poses", "offset", "strength", "is_strained", "with_rests"
    return {
        name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)
    }


def sensed(examples: Examples, random: np.random.Generator) -> tuple[Array, Array]:
    """Return the probes and the poses, through sensors with their own mounting, gain and noise."""
    count = len(examples["probes"])
    gain = 1 + random.uniform(-1, 1, (count, 4)) * [0.02, 0.02, 0.08, 0]
    bias = random.uniform(-1, 1, (count, 4)) * [math.radians(3), math.radians(3), 0.04, 0]
    gain[:, 3], bias[:, 3] = gain[:, 2], bias[:, 2]
    noise = np.array([math.radians(0.5), math.radians(0.6), 0.035, 0.025], np.float32)

    def through(true: Array) -> Array:
        each = true.reshape(count, -1, 4) * gain[:, None] + bias[:, None]
        each += noise * random.standard_normal(each.shape, np.float32)
        return each.reshape(true.shape).astype(np.float32)

    return through(examples["probes"]), through(examples["poses"])


class Network(nn.Module):
    def __init__(self, inputs: Array, sizes: list[int], skip: bool) -> None:
        super().__init__()
        rows = torch.tensor(inputs.reshape(-1, inputs.shape[-1]), dtype=torch.float32)
        self.mean, self.spread = rows.mean(0), rows.std(0).clamp(min=0.03)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([rows.shape[1], *sizes]))
        self.skip = nn.Parameter(torch.zeros(rows.shape[1], sizes[-1])) if skip else None

    def forward(self, inputs: Tensor) -> Tensor:
        values = scaled = (inputs - self.mean) / self.spread
        for index, layer in enumerate(self.layers):
            values = layer(functional.silu(values) if index else values)
        return values if self.skip is None else values + scaled @ self.skip

    @torch.no_grad()
    def arrays(self, name: str) -> dict[str, Array]:
        """Return the layers as `networks.evaluate` takes them, with the scaling folded in."""
        weights = [layer.weight.T for layer in self.layers]
        biases = [layer.bias for layer in self.layers]
        weights[0] = (weights[0] / self.spread[:, None]).half().float()
        biases[0] = biases[0] - self.mean @ weights[0]
        arrays = {}
        if self.skip is not None:
            arrays[f"{name}/skip"] = skip = self.skip / self.spread[:, None]
            biases[-1] = biases[-1] - self.mean @ skip
        for index, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            arrays |= {f"{name}/{index}/weight": weight.half(), f"{name}/{index}/bias": bias}
        return {key: tensor.detach().numpy() for key, tensor in arrays.items()}


def fit(
    name: str,
    draw: Callable[[], tuple[Array, Array]],
    loss: Callable[[Tensor, Tensor], Tensor],
    sizes: list[int],
    epochs: int,
    decay: float = 0.05,
    skip: bool = False,
) -> dict[str, Array]:
    """Train a network. `draw` gives inputs and targets, with new noise for every epoch."""
    first = draw()[0]
    network = Network(first, sizes, skip)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)
    steps = epochs * math.ceil(len(first) / _ROWS)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.1)
    with progress(f"Training {name}") as show:
        for epoch in range(epochs):
            inputs, targets = (torch.tensor(array, dtype=torch.float32) for array in draw())
            for rows in torch.randperm(len(inputs)).split(_ROWS):
                optimizer.zero_grad()
                loss(network(inputs[rows]), targets[rows]).backward()
                optimizer.step()
                schedule.step()
            show(epoch + 1, epochs)
    return network.arrays(name)


def _reversing_some(probes: Array, random: np.random.Generator) -> Array:
    is_reversed = random.random(probes.shape[:2]) < 0.5
    probes[is_reversed] = probes[is_reversed][:, ::-1]
    return is_reversed


def fit_facing(examples: Examples, random: np.random.Generator) -> dict[str, Array]:
    def draw() -> tuple[Array, Array]:
        probes = sensed(examples, random)[0]
        _reversing_some(probes, random)
        mirrored = random.random((len(probes), 2)) < [0.5, 0.3]
        probes[..., :2] *= np.where(mirrored, -1, 1)[:, None, None, None]
        return networks.facing_inputs(probes), mirrored

    def loss(outputs: Tensor, mirrored: Tensor) -> Tensor:
        counts = torch.stack([1 - mirrored[:, 1], torch.ones(len(mirrored))], 1)
        return functional.binary_cross_entropy_with_logits(outputs.mean(1), mirrored, counts)

    return fit("facing", draw, loss, [64, 48, 2], epochs=25)


def fit_wiring(examples: Examples, random: np.random.Generator) -> dict[str, Array]:
    def draw() -> tuple[Array, Array]:
        probes = sensed(examples, random)[0]
        classes = 2 * np.arange(JOINT_COUNT) + _reversing_some(probes, random)
        classes[examples["strength"] == 0] = networks.DEAD_CLASS
        return networks.wiring_inputs(probes), classes

    def loss(outputs: Tensor, classes: Tensor) -> Tensor:
        return functional.cross_entropy(outputs.flatten(0, 1), classes.flatten().long())

    return fit("wiring", draw, loss, [160, 128, networks.DEAD_CLASS + 1], epochs=50)


def fit_strain(examples: Examples, random: np.random.Generator) -> dict[str, Array]:
    def draw() -> tuple[Array, Array]:
        return networks.strain_inputs(sensed(examples, random)[0]), examples["is_strained"][:, None]

    return fit("strain", draw, nn.BCEWithLogitsLoss(), [32, 1], epochs=12)


def _truth(examples: Examples) -> tuple[Array, Array, Array]:
    dead = examples["strength"] == 0
    return examples["offset"], np.log(examples["strength"] + dead), dead


def fit_servos(examples: Examples, random: np.random.Generator) -> dict[str, Array]:
    offset, log_strength, dead = _truth(examples)
    truth = np.stack(
        [offset / networks.OFFSET_UNIT, log_strength / networks.STRENGTH_UNIT, dead], 1
    )

    def loss(outputs: Tensor, truth: Tensor) -> Tensor:
        outputs, dead = outputs.unflatten(1, (5, JOINT_COUNT)), truth[:, 2]
        errors, log_deviations = outputs[:, :2] - truth[:, :2], outputs[:, 2:4]
        # The means learn by their plain error: by likelihood, they would give up on hard cases.
        closeness = functional.smooth_l1_loss(errors, 0 * errors, reduction="none", beta=0.3)
        surprise = log_deviations + (errors.detach() / log_deviations.exp()) ** 2 / 2
        living = ((closeness + 0.05 * surprise.clamp(max=20)) * (1 - dead[:, None])).mean()
        return living + functional.binary_cross_entropy_with_logits(outputs[:, 4], dead)

    def draw() -> tuple[Array, Array]:
        return networks.servos_inputs(*sensed(examples, random), examples["with_rests"]), truth

    return fit("servos", draw, loss, [320, 256, 5 * JOINT_COUNT], epochs=110, decay=0.1, skip=True)


def fit_pitches(examples: Examples, _: np.random.Generator) -> dict[str, Array]:
    inputs = networks.pitches_inputs(*_truth(examples), examples["with_rests"])
    pitches = examples["poses"][..., :2].reshape(len(inputs), -1)
    loss = nn.SmoothL1Loss(beta=0.05)
    return fit("pitches", lambda: (inputs, pitches), loss, [128, 96, pitches.shape[1]], epochs=40)


def kept(path: Path, make: Callable[[], dict[str, Array]]) -> dict[str, Array]:
    if not path.exists():
        np.savez(path, **make())
    return dict(np.load(path))


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    arrays = kept(folder / "poses.npz", lambda: {"poses": choose_poses(np.random.default_rng(1))})
    batches = []
    with progress("Simulating") as show:
        for n in range(BATCHES):
            batches.append(kept(folder / f"{n}.npz", lambda n=n: simulate(n, arrays["poses"])))
            show(n + 1, BATCHES)
    examples = {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    for train in (fit_facing, fit_wiring, fit_strain, fit_servos, fit_pitches):
        torch.manual_seed(3)
        path = folder / f"{train.__name__}.npz"
        arrays |= kept(path, lambda train=train: train(examples, np.random.default_rng(4)))
    np.savez_compressed(networks.FILE, **arrays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for each step's result, to resume from")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().keep or Path(scratch))
