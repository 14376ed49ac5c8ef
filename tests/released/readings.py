"""What public entry points make of the files in `files/`, where a file's effect is all they show.

`python -m released.readings COMMIT` in `tests/` wrote each folder's `readings.json`, with that
commit installed.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np

import ouro_ik
from ouro_policy import Policy
from released.surface import CHECKOUT, output

RELEASES = Path(__file__).with_name("files")


def _episodes(**options):
    """Two builds swing every joint for 0.6 s, which is too short for rounding errors to grow."""
    envs = gymnasium.make_vec("ouro_policy:Ouro-v0", num_envs=2, task="roll", threads=1, **options)
    envs.reset(seed=5)
    for step in range(30):
        action = 0.7 * np.sin(0.4 * step + np.arange(8))
        observations, *_, info = envs.step(np.tile(action, (2, 1)))
    envs.close()
    return {"distance": info["distance"], "newest_frame": observations[:, -22:-8]}


def profile(files):
    return _episodes(robot=files / "profile.json")


def world(files):
    return _episodes(world=files / "world.json")


def _report(bag):
    report = json.loads(output("report", bag, "--no-harness", "--json"))
    kept = (
        "duration distance true_distance current_mean battery_min latched behaviors faults settings"
    )
    return {key: report[key] for key in kept.split()}


def bag(files):
    return _report(files / "bag")


def cut_bag(files):
    return _report(files / "cut_bag")


def harness(files):
    options = ("--harness", files / "harness.yaml", "--quick", "--json")
    survey = json.loads(output("cable", "harness", files / "bag", *options))
    rows = sorted(survey["crossings"], key=lambda row: (row["wire"], row["joint"]))
    return {f"{row['wire']} at {row['joint']}": row["radius_min_m"] for row in rows}


def fitted_skeleton(files):
    skeleton = ouro_ik.load_skeleton(files / "fitted.skel")
    pose = np.clip(skeleton.initial_pose + 0.2, skeleton.lower, skeleton.upper)
    return {
        "limits": dict(zip(skeleton.dof_names, np.c_[skeleton.lower, skeleton.upper], strict=True)),
        "handles": dict(zip(skeleton.handle_names, skeleton.handle_positions(pose), strict=True)),
    }


def policy(files):
    loaded = Policy.load(files / "run/fine_tuned.npz")
    kept = ("task", "centre", "scale", "goal", "custom_task", "log_std", "training")
    action = loaded.act(np.linspace(-1, 1, loaded.observation_size))
    return {"action": action, **{name: getattr(loaded, name) for name in kept}}


def mapping(files):
    leg = ouro_ik.with_mapping(ouro_ik.load_skeleton(files / "leg.urdf"), files / "mapping.yaml")
    solution = ouro_ik.solve(leg, ouro_ik.load_markers(CHECKOUT / "examples/ik/step.trc"))
    return {"start": leg.initial_pose, "poses": solution.poses[::20]}


def read(commit, name):
    return json.loads(json.dumps(globals()[name](RELEASES / commit), default=np.ndarray.tolist))


if __name__ == "__main__":
    commit = sys.argv[1]
    names = {
        "200fb3b": ("profile", "world", "bag", "cut_bag", "harness", "fitted_skeleton"),
        "bc7bd55": ("profile", "bag", "policy", "mapping"),
    }[commit]
    lines = (f' "{name}": {json.dumps(read(commit, name))}' for name in names)
    (RELEASES / commit / "readings.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
