"""Scaling with no setup file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ouro_ik
from ik.opensim_models import stride
from ouro_ik.formats.opensim.scale_setup import ManualScale
from ouro_ik.formats.opensim.scaling import NO_SETUP

TRUE = {"pelvis": 0.9, "femur": 1.15, "tibia": 1.05, "foot": 0.8, "toes": 0.85, "patella": 1.1}


def standing(model, scales, noise=0.0):
    steps = tuple(ManualScale(body, [factor] * 3) for body, factor in scales.items())
    setup = replace(NO_SETUP, steps=steps, placement=None)
    subject = ouro_ik.scale_model(model, None, setup, drop_forces=True).skeleton
    points = subject.handle_positions(subject.initial_pose + 0.08)
    points = points + np.random.default_rng(0).normal(0, noise, (30, *points.shape))
    return ouro_ik.Markers(points, model.handle_names)


def test_known_scales_are_found_and_the_mass_is_the_subjects(ouro, leg):
    ouro_ik.save_markers("static.trc", standing(leg, TRUE, noise=0.001))
    command = "ik", "scale", "leg.osim", "static.trc", "--mass=30", "--out=me.osim", "--json"
    figures = json.loads(ouro(*command)[1])
    assert {body: figures["scales"][body][1] for body in TRUE} == pytest.approx(TRUE, abs=0.003)
    assert Path("me.osim").read_text().count("<mass>5") == 6


def test_swapped_labels_and_a_misplaced_marker_do_not_change_the_scales(leg):
    static = standing(leg, TRUE)
    points = static.positions[:, [0, 1, 2, 4, 3, *range(5, 18)]]
    points[:, 7] += [0.0, 0.04, 0.0]
    scaled = ouro_ik.scale_model(leg, replace(static, positions=points), mass=30)
    assert {body: scaled.scales[body][0] for body in TRUE} == pytest.approx(TRUE, abs=0.003)
    assert "femur.1 and femur.2" in scaled.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("static.trc", "--mass KG"),
        ("static.trc --mass=30 --units=m", "times the model's size"),
        ("stride.trc --mass=30", "The static trial moves"),
    ],
)
def test_a_mistake_is_refused(ouro, leg, arguments, message):
    ouro_ik.save_markers("static.trc", stride(leg)[1][:1])
    code, _, told = ouro("ik", "scale", "leg.osim", *arguments.split())
    assert (code, message in told) == (1, True)


@pytest.mark.slow
def test_a_public_subject_gets_the_scales_that_opensim_measures(mocap):
    folder = mocap / "opensim"
    generic = ouro_ik.load_skeleton(folder / "gait2354_simbody.osim")
    generic = ouro_ik.with_marker_set(generic, folder / "gait2354_Scale_MarkerSet.xml")
    static = ouro_ik.load_markers(folder / "subject01_static.trc")
    scales = ouro_ik.scale_model(generic, static, mass=72.6, drop_forces=True).scales
    theirs = {"pelvis": 1.025, "femur_r": 1.071, "tibia_r": 1.114, "calcn_r": 1.027, "torso": 1.08}
    assert {body: scales[body][0] for body in theirs} == pytest.approx(theirs, rel=0.05)
