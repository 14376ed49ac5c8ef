"""Scaling with no setup file, beside OpenSim's scale tool and against known scales.

python benchmarks/ik_scaling.py subject01_Setup_Scale.xml subject01_walk1.trc
"""

import logging
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import opensim

import ouro_ik
from ouro_ik import Markers, ScaleSetup, Skeleton
from ouro_ik.formats.opensim.scale_setup import ManualScale, Measurement
from ouro_ik.formats.opensim.scaling import NO_SETUP

SUBJECTS = 5
MISPLACEMENTS = (0.0, 0.01)  # m along each axis


def their_scales(path: Path, setup: ScaleSetup) -> dict[str, float]:
    """Run OpenSim's tool on the setup's measurements alone, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        for file in setup.files_read:
            shutil.copy(file, folder)
        tool, order = opensim.ScaleTool(str(Path(folder, path.name))), opensim.ArrayStr()
        order.append("measurements")
        tool.getModelScaler().setScalingOrder(order)
        tool.getModelScaler().setOutputScaleFileName("scales.xml")
        tool.getMarkerPlacer().setApply(False)
        tool.run()
        scales = opensim.ScaleSet(str(Path(folder, "scales.xml")))
        each = (scales.get(i) for i in range(scales.getSize()))
        return {scale.getSegmentName(): scale.getScaleFactors().get(1) for scale in each}


def known_subject(
    generic: Skeleton, misplaced: float, seed: int
) -> tuple[dict[str, float], Markers]:
    random, scales = np.random.default_rng(seed), dict[str, float]()
    size = random.uniform(0.7, 1.2)
    for node in generic.nodes[1:]:
        twin = scales.get(node.name.removesuffix("_l") + "_r")
        scales[node.name] = twin * random.normal(1, 0.01) if twin else size * random.normal(1, 0.06)
    steps = tuple(ManualScale(body, [factor] * 3) for body, factor in scales.items())
    setup = replace(NO_SETUP, steps=steps, placement=None)
    subject = ouro_ik.scale_model(generic, None, setup, drop_forces=True).skeleton
    points = subject.handle_positions(
        subject.initial_pose + random.normal(0, 0.05, len(subject.lower))
    )
    points += random.normal(0, misplaced, points.shape)
    return scales, Markers(
        points + random.normal(0, 0.001, (60, *points.shape)), subject.handle_names
    )


def main() -> None:
    logging.getLogger("ouro").setLevel(logging.ERROR)
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("Off")
    path, walk = Path(sys.argv[1]), ouro_ik.load_markers(sys.argv[2])
    setup = ouro_ik.load_scale_setup(path)
    generic = ouro_ik.with_marker_set(
        ouro_ik.load_skeleton(setup.model_file), setup.marker_set_file
    )
    static = ouro_ik.load_markers(setup.marker_file)
    measured = replace(setup, steps=tuple(s for s in setup.steps if isinstance(s, Measurement)))
    models = {
        name: ouro_ik.scale_model(generic, static, each, mass=setup.mass, drop_forces=True)
        for name, each in (("no setup", None), ("measurements", measured), ("whole setup", setup))
    }
    print("Body, no setup, OpenSim by measurements, the whole setup")
    theirs = their_scales(path, setup)
    for body in (node.name for node in generic.nodes[1:]):
        ours, whole = (models[name].scales[body][1] for name in ("no setup", "whole setup"))
        print(f"  {body:10} {ours:.3f} {theirs[body]:.3f} {whole:.3f}")
    solved = {name: ouro_ik.solve(model.skeleton, walk) for name, model in models.items()}
    for name, solution in solved.items():
        apart = np.degrees(
            np.sqrt(np.mean((solution.poses - solved["no setup"].poses) ** 2, axis=0))
        )
        print(
            f"{name}: static RMS {1000 * models[name].static_pose.rms_mean:.1f} mm, walking "
            f"{1000 * solution.rms_mean:.1f} mm; from no setup's angles, RMS: median "
            f"{np.median(apart):.1f}°, worst {apart.max():.1f}° "
            f"({generic.dof_names[apart.argmax()]})"
        )

    marked = {generic.nodes[handle.node].name for handle in generic.handles}
    for misplaced in MISPLACEMENTS:
        errors = []
        for seed in range(SUBJECTS):
            true, trial = known_subject(generic, misplaced, seed)
            found = ouro_ik.scale_model(generic, trial, mass=70, drop_forces=True).scales
            errors += [100 * abs(found[body][0] / true[body] - 1) for body in marked]
        print(
            f"Known scales, markers misplaced by {1000 * misplaced:g} mm: "
            f"median error {np.median(errors):.2f} %, worst {max(errors):.2f} %"
        )


if __name__ == "__main__":
    main()
