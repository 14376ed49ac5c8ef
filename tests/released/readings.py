"""What public entry points make of the files in `files/`, where a file's effect is all they show.

`python -m released.readings` in `tests/` wrote `readings.json` from release 0.1.0 (commit 200fb3b).
"""

import json
from pathlib import Path

import gymnasium
import numpy as np

import ouro_ik
from released.surface import FILES, output

READINGS = Path(__file__).with_name("readings.json")


def _episodes(**options):
    """Two builds swing every joint for 0.6 s, which is too short for rounding errors to grow."""
    envs = gymnasium.make_vec("ouro_policy:Ouro-v0", num_envs=2, task="roll", threads=1, **options)
    envs.reset(seed=5)
    for step in range(30):
        action = 0.7 * np.sin(0.4 * step + np.arange(8))
        observations, *_, info = envs.step(np.tile(action, (2, 1)))
    envs.close()
    return {"distance": info["distance"], "newest_frame": observations[:, -22:-8]}


def profile():
    return _episodes(robot=FILES / "profile.json")


def world():
    return _episodes(world=FILES / "world.json")


def _report(bag):
    report = json.loads(output("report", FILES / bag, "--no-harness", "--json"))
    kept = (
        "duration distance true_distance current_mean battery_min latched behaviors faults settings"
    )
    return {key: report[key] for key in kept.split()}


def bag():
    return _report("bag")


def cut_bag():
    return _report("cut_bag")


def harness():
    options = ("--harness", FILES / "harness.yaml", "--quick", "--json")
    survey = json.loads(output("cable", "harness", FILES / "bag", *options))
    rows = sorted(survey["crossings"], key=lambda row: (row["wire"], row["joint"]))
    return {f"{row['wire']} at {row['joint']}": row["radius_min_m"] for row in rows}


def fitted_skeleton():
    skeleton = ouro_ik.load_skeleton(FILES / "fitted.skel")
    pose = np.clip(skeleton.initial_pose + 0.2, skeleton.lower, skeleton.upper)
    return {
        "limits": dict(zip(skeleton.dof_names, np.c_[skeleton.lower, skeleton.upper], strict=True)),
        "handles": dict(zip(skeleton.handle_names, skeleton.handle_positions(pose), strict=True)),
    }


def read(name):
    return json.loads(json.dumps(globals()[name](), default=np.ndarray.tolist))


if __name__ == "__main__":
    names = ("profile", "world", "bag", "cut_bag", "harness", "fitted_skeleton")
    lines = (f' "{name}": {json.dumps(read(name))}' for name in names)
    READINGS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
