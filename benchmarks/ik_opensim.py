"""Angles and speed beside OpenSim's own IK tool, in one run. Times are CPU times.

    python benchmarks/ik_opensim.py SETUP.xml [MODEL.osim TRIAL.trc]

Nothing is written beside those files.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import opensim
from ik_speed import seconds

import ouro_ik

TIGHTEST = 1e-12  # below 1e-9, OpenSim's angles no longer change
THEIR_COMMAND = """
import opensim, sys
tool = opensim.InverseKinematicsTool(sys.argv[1])
tool.run()
"""


def their_tool(
    setup: Path, model: Path, trial: Path, output: Path
) -> opensim.InverseKinematicsTool:
    tool = opensim.InverseKinematicsTool(str(setup))
    tool.set_model_file(str(model))
    tool.set_marker_file(str(trial))
    tool.set_output_motion_file(str(output))
    tool.setResultsDir(str(output.parent))
    tool.set_report_errors(False)
    tool.set_report_marker_locations(False)
    return tool


def columns(path: Path) -> dict[str, np.ndarray]:
    table = opensim.TimeSeriesTable(str(path))
    return {
        name: table.getDependentColumn(name).to_numpy().copy() for name in table.getColumnLabels()
    }


def main(folder: Path) -> None:
    setup_file, *given = (Path(argument).resolve() for argument in sys.argv[1:])
    setup = ouro_ik.load_setup(setup_file)
    model_file, trial_file = given or (setup.model_file, setup.marker_file)
    model = ouro_ik.load_skeleton(model_file)
    markers, settings = setup.frames(ouro_ik.load_markers(trial_file)), setup.settings(model)
    ouro_ik.save_poses(folder / "ours.mot", ouro_ik.solve(model, markers, settings))

    def run_theirs(name: str, accuracy: float | None = None, end: float | None = None) -> None:
        tool = their_tool(setup_file, model_file, trial_file, folder / f"{name}.mot")
        tool.set_accuracy(accuracy or tool.get_accuracy())
        tool.setEndTime(tool.getEndTime() if end is None else end)
        tool.run()

    usual, tight, starting, ours, fresh, first = seconds(
        partial(run_theirs, "usual"),
        partial(run_theirs, "tight", TIGHTEST),
        partial(run_theirs, "first", end=float(markers.times[0])),
        partial(ouro_ik.solve, model, markers, settings),
        lambda: ouro_ik.solve(replace(model), markers, settings),
        partial(ouro_ik.solve, model, markers[:1], settings),
    )
    mine, theirs = columns(folder / "ours.mot"), columns(folder / "tight.mot")
    angles = [name for name, each in model.coordinates.items() if each.is_angle]
    apart = np.array([mine[name] - theirs[name] for name in angles])
    worst_rms = np.sqrt(np.mean(apart**2, axis=1)).max()
    print(f"{model_file.name}, {trial_file.name}: {len(markers)} frames")
    print(
        f"Angles apart: {worst_rms:.5f}° RMS for the worst one, {np.abs(apart).max():.5f}° at most"
    )
    frames = len(markers)
    mine_by_kind = {
        "all told, error bars included": ours / frames,
        "all told, on a model's first trial": fresh / frames,
        "without the first frame, as OpenSim is timed": (ours - first) / (frames - 1),
    }
    setups, tightest = ((whole - starting) / (frames - 1) for whole in (usual, tight))
    print(
        f"OpenSim, without loading and the first frame: {1000 * setups:.2f} ms a frame at the "
        f"setup's accuracy, {1000 * tightest:.2f} at its tightest"
    )
    for kind, frame in mine_by_kind.items():
        ratios = f"{setups / frame:.0f}x and {tightest / frame:.0f}x"
        print(f"ouro_ik, {kind}: {1000 * frame:.3f} ms a frame ({ratios})")

    copy = folder / "setup.xml"
    their_tool(setup_file, model_file, trial_file, folder / "command.mot").printToXML(str(copy))
    commands = (
        ["-m", "ouro_bringup", "ik", "solve", "--force", "--setup", copy],
        ["-c", THEIR_COMMAND, copy],
    )
    run = partial(subprocess.run, check=True, capture_output=True, cwd=folder)
    ours, theirs = seconds(*(partial(run, [sys.executable, *words]) for words in commands))
    print(f"The whole command: ours {ours:.2f} s, OpenSim's from Python {theirs:.2f} s")


if __name__ == "__main__":
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("Off")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
