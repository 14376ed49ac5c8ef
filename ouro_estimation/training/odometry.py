"""Teach the estimator's odometry network on simulated runs, and write its weights.

    python ouro_estimation/training/odometry.py FOLDER [--batches N] [--updates N]

FOLDER keeps the runs, so that another training need not simulate them again. The first batch is
held out. The loss is on errors that have added up over 0.2 s, 1 s, 4 s and the whole run, so the
network may make up for a step once it is sure of it. It must also give the runs' hints, which
teach it far sooner what to look for.
"""

import argparse
from pathlib import Path

import numpy as np
import runs
import torch
from torch import Tensor, nn

from ouro_estimation import odometry
from ouro_estimation.evidence import FRAME_SECONDS
from ouro_estimation.odometry import Correction
from ouro_estimation.tracker import CLIMB, IS_WHEEL, SPEED

RUNS_PER_BATCH = 768
WIDTH = 80
OUTPUTS = 7  # The hints follow these, and are left out of the weights that are saved.
HINTS = 4  # They start at this column of the truth.
STREAMS = 32
CHUNK = 100  # Gradients reach back this many frames.
LAG_WEIGHTS = {5: (3.0, 1.2), 25: (1.5, 1.3), 100: (0.7, 1.0)}  # They are for x and for height.
RUN_WEIGHT = 0.3
HINT_WEIGHT = 0.25
WEIGHT_DECAY = 0.05
KEPT_MEMORY = 0.25  # This share of the runs starts with the memory of another, as a long one has.
STRAP_WEIGHT = 2.0  # A strap is slow, so the same error counts for more.
HEIGHT_WEIGHT = 4.0
SOFT_METRES = torch.tensor([0.002, 0.005])  # Errors in x and height under these count by squares.
ROUGH_METRES = 0.15  # A run that rises and falls this much, or not at all, is drawn twice as often.
Memory = tuple[Tensor, Tensor]


class Network(nn.Module):
    def __init__(self, frames: Tensor, hint_count: int) -> None:
        super().__init__()
        sample = frames[::5, ::7].flatten(0, 1).float()
        self.mean = sample.mean(dim=0)
        self.spread = 1.5 * (sample - self.mean).abs().mean(dim=0) + 1e-4
        self.first, self.next = nn.Linear(len(self.mean), WIDTH), nn.Linear(WIDTH, WIDTH)
        self.last = nn.Linear(WIDTH, OUTPUTS + hint_count)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        with torch.no_grad():
            self.last.weight.mul_(0.1)
            self.lstm.bias_hh_l0[WIDTH : 2 * WIDTH] = torch.linspace(0, 5, WIDTH)
            self.lstm.bias_hh_l0[:WIDTH] = -torch.linspace(0, 4, WIDTH)

    def split(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Turn frames into signals in place. Return those, and the columns that have names."""
        named = frames[..., : CLIMB + 1].to(torch.float32, copy=True)
        for run in frames:
            signal = (run - self.mean) / self.spread
            run[:] = signal.sign() * (signal.abs() + (signal.square() + 1).sqrt()).log()  # asinh
        return frames, named

    def forward(
        self, signals: Tensor, named: Tensor, memory: Memory | None = None
    ) -> tuple[Correction, Tensor, Memory]:
        hidden, memory = self.lstm(self.first(signals.float()).relu(), memory)
        outputs = self.last(hidden + self.next(hidden).relu())
        own = outputs[..., :OUTPUTS].movedim(-1, 0).contiguous().unbind()
        return odometry.correction(own, named, _leaky_dead_band), outputs[..., OUTPUTS:], memory

    def save(self, path: Path) -> None:
        lstm = self.lstm
        weights = {
            "mean": self.mean,
            "spread": self.spread,
            "first": self.first.weight,
            "first_bias": self.first.bias,
            "gates": torch.hstack([lstm.weight_ih_l0, lstm.weight_hh_l0]),
            "gates_bias": lstm.bias_ih_l0 + lstm.bias_hh_l0,
            "next": self.next.weight,
            "next_bias": self.next.bias,
            "last": self.last.weight[:OUTPUTS],
            "last_bias": self.last.bias[:OUTPUTS],
        }
        np.savez_compressed(path, **{name: w.detach().numpy() for name, w in weights.items()})


class Muon(torch.optim.Optimizer):
    """Momentum that is made orthogonal, by Jordan and others. Torch's own is slow on a CPU."""

    @torch.no_grad()
    def step(self) -> None:
        for weight in (group := self.param_groups[0])["params"]:
            mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
            move = weight.grad.lerp(mean.lerp_(weight.grad, 0.05), 0.95)
            move /= move.norm() + 1e-9
            for _ in range(5):
                gram = move.T @ move
                move = 3.4445 * move + move @ (2.0315 * gram @ gram - 4.775 * gram)
            weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weight.sub_(move, alpha=group["lr"] * (len(move) / move.shape[1]) ** 0.5)


def _leaky_dead_band(value: Tensor, width: float) -> Tensor:
    """Return the dead band's value, but let some gradient into the band."""
    inside = value.clip(-width, width)
    return value - inside + 0.3 * (inside - inside.detach())


def step_errors(found: Correction, frames: Tensor, truths: Tensor) -> Tensor:
    """Return each frame's error in x and in height. `truths` has the changes of both."""
    travel = FRAME_SECONDS * frames[..., SPEED] + found.slip
    return torch.stack([travel, found.rise], dim=-1) - truths[..., :2]


def _size(errors: Tensor, soft: float | Tensor) -> Tensor:
    return (errors.square() + soft**2).sqrt()


def train(network: Network, frames: Tensor, truths: Tensor, updates: int) -> None:
    lstm = network.lstm
    inner = [network.first.weight, lstm.weight_ih_l0, lstm.weight_hh_l0, network.next.weight]
    rest = [each for each in network.parameters() if all(each is not w for w in inner)]
    optimizers = [Muon(inner, {"lr": 0.006}), torch.optim.Adam(rest, lr=0.002)]

    def pace(done: int) -> float:
        return min((done + 1) / 50, 1.2 * (1 - done / updates), 1)

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, pace) for each in optimizers]
    chunks = frames.shape[1] // CHUNK
    roughness = truths[..., 1].abs().sum(dim=1) / ROUGH_METRES
    odds = 1 + roughness.clip(max=2) + (roughness == 0)
    draws = torch.multinomial(odds, (updates + 1) * STREAMS, replacement=True).view(-1, STREAMS)
    parts = (*network.split(frames), truths)
    signals, named, truths = (each.unflatten(1, (chunks, CHUNK)) for each in parts)
    rows, places = draws[0], torch.arange(STREAMS) % chunks
    memory, past = (torch.zeros(1, STREAMS, WIDTH),) * 2, torch.zeros(STREAMS, CHUNK, 2)
    for fresh in draws[1:]:
        seen, truth = named[rows, places], truths[rows, places]
        found, hints, memory = network(signals[rows, places], seen, memory)
        sums = past[:, -1:] + step_errors(found, seen, truth).cumsum(dim=1)
        history = torch.cat([past, sums], dim=1)
        drifts = RUN_WEIGHT * _size(sums, 0.005)
        for lag, weight in LAG_WEIGHTS.items():
            added = sums - history[:, CHUNK - lag : -lag]
            drifts = drifts + torch.tensor(weight) * _size(added, SOFT_METRES)
        loss = drifts[..., 0] * torch.where(seen[..., IS_WHEEL] > 0, 1.0, STRAP_WEIGHT)
        loss += HEIGHT_WEIGHT * drifts[..., 1] + 0.3 * _size(found.speed - truth[..., 2], 0.01)
        loss += 0.8 * _size(found.slope - truth[..., 3], 0.01)
        network.zero_grad()
        misses = nn.functional.smooth_l1_loss(hints, truth[..., HINTS:], beta=0.3)
        (loss.mean() + HINT_WEIGHT * misses).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            schedule.step()
        places = (places + 1) % chunks
        goes_on = places > 0
        rows = torch.where(goes_on, rows, fresh)
        keeps = (goes_on | (torch.rand(STREAMS) < KEPT_MEMORY))[:, None]
        memory = memory[0].detach() * keeps, memory[1].detach() * keeps
        past = sums.detach() * goes_on[:, None, None]


@torch.no_grad()
def describe(network: Network, frames: Tensor, truths: Tensor) -> str:
    """Give the errors at the ends of runs: the median, and the ninth decile."""
    signals, frames = network.split(frames)
    errors = step_errors(network(signals, frames)[0], frames, truths).sum(dim=1).abs()
    scouts = (FRAME_SECONDS * frames[..., SPEED] - truths[..., 0]).sum(dim=1).abs()
    is_level, rises = truths[..., 1].abs().sum(dim=1) == 0, truths[..., 1].sum(dim=1).abs()
    is_strap = is_level & (frames[..., IS_WHEEL].sum(dim=1) == 0)
    groups = {
        "x": errors[:, 0],
        "scout's x": scouts,
        "level strap's x": errors[is_strap, 0],
        "its scout's": scouts[is_strap],
        "height": errors[~is_level, 1],
        "true rise": rises[~is_level],
        "level height": errors[is_level, 1],
    }
    deciles = {name: np.quantile(1000 * each.numpy(), [0.5, 0.9]) for name, each in groups.items()}
    return "; ".join(f"{name} {a:.0f}, {b:.0f} mm" for name, (a, b) in deciles.items())


def load(folder: Path, seeds: range) -> tuple[Tensor, Tensor]:
    batches = []
    for seed in seeds:
        if not (path := folder / f"{seed}.npz").exists():
            np.savez(path, **runs.record(seed, RUNS_PER_BATCH))
        batches.append(dict(np.load(path)))
    frames, truths = (np.concatenate([b[name] for b in batches]) for name in ("frames", "truths"))
    truths[..., :2] = np.diff(truths[..., :2], axis=1, prepend=0)
    return torch.from_numpy(frames), torch.from_numpy(truths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batches", type=int, default=18)
    parser.add_argument("--updates", type=int, default=20_000)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    held_out = load(args.folder, range(1, 2))
    frames, truths = load(args.folder, range(2, 1 + args.batches))
    network = Network(frames, truths.shape[-1] - HINTS)
    train(network, frames, truths, args.updates)
    network.save(odometry.WEIGHTS)
    print("Held out:", describe(network, *held_out))


if __name__ == "__main__":
    main()
