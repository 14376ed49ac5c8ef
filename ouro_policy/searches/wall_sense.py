"""Train the networks with which a crawling strap feels a wall, and write them beside `drive`.

Run it after any change to the crawl's hump.
"""

import argparse
import math
from dataclasses import replace

import numpy as np
import torch
from searching import FIRST_SEED, Trials, ground
from torch.nn import functional

from ouro_core.backend import CONTROL_PERIOD, Array
from ouro_description.body import PITCH
from ouro_description.kinematics import link_pitches
from ouro_policy.behaviors.drive import wall_sense
from ouro_policy.behaviors.drive.strap import CRAWL_TOP_SPEED, TravellingHump
from ouro_sim.robots import Conditions
from ouro_sim.world import REFERENCE

ROBOTS = 640
SECONDS = 11.0
STEPS = 144  # The network sees so many parts of each run.
HIDDEN = 48
NEAREST, FARTHEST = 0.26, 0.5
TOUCHING_METRES = 0.004
# A false alarm is charged by the ground that it is raised on: a bare floor must have none.
GROUNDS = [
    ({}, 0.2, 20.0),
    ({"kind": "rug", "height_m": [0.004, 0.012], "length_m": [0.2, 0.5]}, 0.2, 3.0),
    ({"kind": "ramp", "angle_deg": [4, 13], "length_m": 1}, 0.07, 3.0),
    ({"kind": "step", "height_m": [-0.04, -0.005]}, 0.04, 3.0),
    ({"kind": "sill", "height_m": [0.008, 0.02], "length_m": 0.08}, 0.09, 1.0),
    ({"kind": "wall"}, 0.4, 1.0),
]
WALL = len(GROUNDS) - 1


def room(random: np.random.Generator, kind: int, way: int) -> Conditions:
    pieces = [piece | {"at_m": [NEAREST, FARTHEST]}] if (piece := GROUNDS[kind][0]) else []
    # A bare floor is met on odder builds too, since a real robot will be unlike any of these.
    wide = {} if pieces else {"friction": (0.35, 1.3), "mass": (0.7, 1.5), "stall": (0.6, 1.5)}
    conditions = ground(*pieces, way=way, **wide)
    if random.random() < 0.15:
        return replace(conditions, world=replace(REFERENCE, terrain=conditions.world.terrain))
    return conditions


def examples(batch: int, way: int) -> tuple[Array, ...]:
    """Return, by step and robot: features, part, seconds since it met a wall, and a weight."""
    random = np.random.default_rng(batch)
    kinds = random.choice(len(GROUNDS), ROBOTS, p=[share for _, share, _ in GROUNDS])
    seeds = FIRST_SEED + batch * ROBOTS + np.arange(ROBOTS)
    trials = Trials("flat", seeds.tolist(), [room(random, kind, way) for kind in kinds])
    gait, heard, ends = TravellingHump(), [], []
    gait.goal, gait.phase = {"speed": way * CRAWL_TOP_SPEED}, random.uniform(0, math.tau)
    for sample in trials.steps(SECONDS):
        trials.command(gait.step(sample))
        if gait.full_speed_way:
            heard.append((sample.time, gait.phase, wall_sense.features(sample.reading)))
        state = trials.robots.state
        pitches = link_pitches(state.angles) - 2 * np.arctan2(*state.base[:, [5, 3]].T)[:, None]
        ends.append(way * state.base[:, 0] + (way > 0) * PITCH * np.cos(pitches).sum(axis=1))
    times, phases, features = map(np.array, zip(*heard, strict=True))
    parts = np.array([wall_sense.part_of(phase) for phase in phases])
    edges = np.flatnonzero(np.diff(parts))[:STEPS] + 1
    means = np.array([each.mean(axis=0) for each in np.split(features, edges)[:STEPS]])
    met_at = CONTROL_PERIOD * np.argmax(ends > np.max(ends, axis=0) - TOUCHING_METRES, axis=0)
    since = np.where(kinds == WALL, times[edges, None] - met_at, -np.inf)
    # It need not know at once. And an edge that it never got over may count as a wall, or not.
    is_clear = np.isin(kinds, (0, WALL)) | (way * trials.places[-1] > FARTHEST)
    alarm = np.array([weight for *_, weight in GROUNDS])[kinds] * is_clear
    weights = np.where(since > 0, np.clip(since - 0.4, 0, 1.5) * (since < 3), alarm)
    return means, np.tile(parts[edges - 1, None], ROBOTS), since, weights


def train(features: Array, parts: Array, since: Array, weights: Array, steps: int) -> list[Array]:
    """Return the arrays that `WallSense` wants, in its order."""
    usual = np.array([features[parts == part].mean(axis=0) for part in range(wall_sense.PARTS)])
    spread = (features - usual[parts]).std(axis=(0, 1))
    x, labels, charges, usuals, spreads = (
        torch.tensor(each, dtype=torch.float32)
        for each in (features, since > 0, weights, usual, spread)
    )
    by_part = torch.nn.Embedding(wall_sense.PARTS, HIDDEN)
    first = torch.nn.Linear(len(spread), HIDDEN, bias=False)
    memory, last = torch.nn.LSTM(HIDDEN, HIDDEN), torch.nn.Linear(HIDDEN, 1)
    layers = torch.nn.ModuleList([by_part, first, memory, last])
    torch.nn.init.normal_(by_part.weight, std=0.3)
    optimiser = torch.optim.AdamW(layers.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for step, robots in enumerate(torch.randint(x.shape[1], (steps, 64))):
        # Half of the runs are joined late, as a strap may set out from anywhere.
        late = slice(step % 2 * step % 64, None)
        seen, part = x[late, robots], torch.from_numpy(parts[late, robots])
        seen[..., -1] *= 0.8 + 0.5 * torch.rand(len(robots))  # Other servos draw other currents.
        seen = (seen - usuals[part]) / spreads + 0.1 * torch.randn_like(seen)
        guess = last(memory((first(seen) + by_part(part)).relu())[0])[..., 0]
        loss = functional.binary_cross_entropy_with_logits(
            guess, labels[late, robots], charges[late, robots]
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    table, entry, take, recall, *biases, out, bias = (
        p.detach().numpy().T for p in layers.parameters()
    )
    entry = entry / spread[:, None]
    gates = np.vstack([take, recall, sum(biases)])
    return [table.T - usual @ entry, entry, gates, np.append(out, bias)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=20, help=f"of {ROBOTS} robots, each way")
    parser.add_argument("--steps", type=int, default=5000)
    args, arrays = parser.parse_args(), {}
    torch.manual_seed(0)
    torch.set_num_threads(1)
    for way in (1, -1):
        batches = zip(*(examples(batch, way) for batch in range(args.batches)), strict=True)
        found = train(*(np.concatenate(each, axis=1) for each in batches), args.steps)
        for name, array in zip(wall_sense.LAYERS, found, strict=True):
            arrays[f"{way:+d}/{name}"] = array.astype(np.float16)
    np.savez_compressed(wall_sense.NETWORK_FILE, **arrays)
