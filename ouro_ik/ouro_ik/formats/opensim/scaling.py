"""Calibrate a generic model to a subject: scale its bodies, then place its markers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import collected, warn
from ouro_common.wording import counted, listing, shown
from ouro_ik.formats import files
from ouro_ik.formats.opensim import forces, sizing, stretching
from ouro_ik.formats.opensim.anatomy import Anatomy
from ouro_ik.formats.opensim.document import Document, put
from ouro_ik.formats.opensim.ik_setup import Setup, refuse_misspelt
from ouro_ik.formats.opensim.reader import read_model
from ouro_ik.formats.opensim.scale_setup import ManualScale, Measurement, ScaleSetup
from ouro_ik.formats.opensim.writer import with_present_markers
from ouro_ik.formats.summary import USUAL_DISTANCE
from ouro_ik.model.markers import Markers
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.matching import Matching, match
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solution import Solution
from ouro_ik.trials.cleaning import clean
from ouro_ik.trials.trial import solve

SCALE_RANGE = (0.1, 10.0)  # Scales beyond these come from wrong units.
# A subject who stands sways by a few centimetres, and one who walks moves a foot ten times as far.
MAX_STATIC_MOVEMENT = 0.1  # m
MIN_WATCHED_SECONDS = 0.5
MASS_RANGE = (1e-6, 1e5)  # kg
MAX_STATIC_MISFIT = 0.05  # m, of the median marker; scales that leave more cannot be trusted
MIN_FITTED_MARKERS = 3

_ALL_MARKERS = Setup(None, None, None, None, (-np.inf, np.inf), {}, {})
NO_SETUP = ScaleSetup(None, None, None, (-np.inf, np.inf), (), None, True, _ALL_MARKERS, None)


@dataclass(frozen=True)
class ScaledModel:
    """A model that has been calibrated to one subject.

    Attributes:
        skeleton: The model, for `solve` and `save_skeleton`.
        scales: By body, its factors along x, y and z.
        static_pose: The static trial's mean as one solved frame, before the markers were moved.
        moved: By marker, how far it was moved after the scaling, in metres.
        notes: What was left out or looks wrong.
    """

    skeleton: Skeleton
    scales: Mapping[str, Array]
    static_pose: Solution | None
    moved: Mapping[str, float]
    notes: tuple[str, ...]

    def save_scales(self, path: str | Path) -> None:
        """Write the scales as a ScaleSet, which OpenSim's scale tool takes as manual scales.

        Args:
            path: The XML file to write.
        """
        root = Element("OpenSimDocument", Version="40000")
        objects = SubElement(SubElement(root, "ScaleSet"), "objects")
        for body, factors in self.scales.items():
            entry = SubElement(objects, "Scale")
            for tag, value in (("scales", factors), ("segment", body), ("apply", "true")):
                put(entry, tag, value)
        ElementTree.indent(root, "\t")
        files.write_lines(path, [ElementTree.tostring(root, "unicode")])


def scale_model(
    skeleton: Skeleton,
    static: Markers | None,
    setup: ScaleSetup | None = None,
    matching: Matching | None = None,
    *,
    mass: float | None = None,
    placing: Markers | None = None,
    drop_forces: bool = False,
) -> ScaledModel:
    """Scale each body to a static trial, then move the markers that are not fixed onto it.

    Args:
        skeleton: A generic OpenSim model, with its markers.
        static: The trial in which the subject stands still; None if the setup needs none.
        setup: What to measure, and how to find the static pose. Without it, each body's scale is
            fitted to all of the markers.
        matching: How markers are paired with the model's.
        mass: The subject's, in kg, in place of the setup's. It is needed if there is no setup.
        placing: Another static trial, for placing the markers.
        drop_forces: Leave out the muscles and other forces. Keeping them needs the `opensim` extra.
    """
    anatomy, matching = with_present_markers(skeleton), matching or Matching()
    if mass is not None and not MASS_RANGE[0] <= mass <= MASS_RANGE[1]:
        raise OuroError(f"The subject's mass is {mass:g}; give it in kg, above zero.")
    setup = setup or NO_SETUP
    if (is_fitted := setup is NO_SETUP) and not mass:
        raise OuroError("Without a scale setup, the subject's mass is needed. Give --mass KG.")
    setup, earlier = replace(setup, mass=mass or setup.mass), static.notes if static else ()
    _refuse_scaling_twice(anatomy, setup)
    with collected() as notes:
        is_same = placing is None or placing is static
        static = static and _mended(skeleton, static, matching)
        if is_fitted:
            scales, trusts, static = _fitted_scales(skeleton, _given(static), matching)
        else:
            scales, trusts = _scales(skeleton, static, setup, matching), {}
        placing = static if is_same else placing and _mended(skeleton, placing, matching)
        if setup.placement:
            placing, span = _given(placing), setup.placement.time_range
            _require_still(skeleton, placing, matching, span, skeleton.handle_names, setup)
        scaled = _stretched(anatomy, scales, setup, drop_forces)
        pose, moved = None, dict[str, float]()
        if setup.placement:
            still = _mean_frame(_given(placing), setup.placement, setup.most_movement)
            pose = solve(
                scaled,
                still,
                setup.placement.settings(scaled, Settings(weights=trusts)),
                replace(matching, mend=False),
            )
            if is_fitted and (misfit := np.nanmedian(pose.distances)) > MAX_STATIC_MISFIT:
                worst = scaled.handle_names[np.nanargmax(pose.distances[0])]
                raise OuroError(
                    f"At its best scales the model is typically {1000 * misfit:.0f} mm "
                    f"from the static trial, most at {shown(worst)}. Check the labels, and that "
                    "the model's markers are where the subject's were."
                )
            if is_fitted and pose.rms_mean > USUAL_DISTANCE:
                warn(
                    f"The model's markers are {1000 * pose.rms_mean:.0f} mm (RMS) from the "
                    "subject's, so the fitted scales are rough. A scale setup can do better."
                )
            scaled, moved = _with_markers_placed(pose, match(scaled, still, matching).columns)
    return ScaledModel(scaled, scales, pose, moved, (*earlier, *notes))


def _given(static: Markers | None) -> Markers:
    if static is None:
        raise OuroError("To measure the subject or place the markers, give a static trial.")
    return static


def _refuse_scaling_twice(anatomy: Anatomy, setup: ScaleSetup) -> None:
    """Refuse a model whose shapes show that it has the setup's manual scales already."""
    for step in setup.steps:
        if isinstance(step, ManualScale) and step.body in anatomy.bodies:
            shapes = anatomy.bodies[step.body].iterfind(".//*[scale_factors]")
            drawn = (anatomy.document.numbers(each, "scale_factors", 3, "1 1 1") for each in shapes)
            is_scaled = any(np.allclose(each, step.factors, atol=1e-4) for each in drawn)
            if is_scaled and not np.allclose(step.factors, 1, atol=1e-3):
                raise OuroError(
                    f"The model's {shown(step.body)} already has the scale that this setup gives "
                    "it, and would get it twice. Scale the generic model instead."
                )


def _mended(skeleton: Skeleton, static: Markers, matching: Matching) -> Markers:
    """Mend swapped labels, which show once the subject is brought to the model's size."""
    size = sizing.overall_scale(skeleton, _mean_points(skeleton, static, matching))
    if not (matching.mend and SCALE_RANGE[0] < size < SCALE_RANGE[1]):
        return static
    shrunk = replace(static, positions=static.positions / size, measured=None)
    mended = clean(shrunk, skeleton, None, matching)
    return static if mended is shrunk else replace(mended, positions=mended.positions * size)


def _mean_points(skeleton: Skeleton, static: Markers, matching: Matching) -> Array:
    return np.asarray(
        match(skeleton, _mean_frame(static, _ALL_MARKERS, None), matching).positions[0]
    )


def _fitted_scales(
    skeleton: Skeleton, static: Markers, matching: Matching
) -> tuple[dict[str, Array], dict[str, float], Markers]:
    """Return the scales, the weights, and the trial without swaps that only those scales show."""
    points = _mean_points(skeleton, static, matching)
    if not SCALE_RANGE[0] < (size := sizing.overall_scale(skeleton, points)) < SCALE_RANGE[1]:
        raise OuroError(
            f"The subject is {size:.3g} times the model's size. Correct the static trial's units, "
            "or give them with --units."
        )
    if (count := int(np.sum(~np.isnan(points[:, 0])))) < MIN_FITTED_MARKERS:
        raise OuroError(
            f"Only {counted(count, 'marker')} of the model can be seen in the static trial, too "
            "few to find the scales. Give a scale setup."
        )
    span = _ALL_MARKERS.time_range
    _require_still(skeleton, static, matching, span, skeleton.handle_names, NO_SETUP)
    bare = with_present_markers(skeleton)
    for owner, part in forces.force_parts(bare):
        owner.remove(part)
    data, path = bare.document.to_bytes(), bare.document.path

    def build(scales: Mapping[str, Array]) -> Skeleton:
        stretching.stretch(anatomy := Anatomy(Document(data, path)), scales)
        return read_model(Document(anatomy.document.to_bytes(), path))

    scales, trusts = sizing.fit_scales(build, skeleton, points)
    if (mended := clean(static, build(scales), None, matching)) is not static:
        scales, trusts = sizing.fit_scales(
            build, skeleton, _mean_points(skeleton, mended, matching)
        )
    return scales, trusts, mended


def _scales(
    skeleton: Skeleton, static: Markers | None, setup: ScaleSetup, matching: Matching
) -> dict[str, Array]:
    scales = {node.name: np.ones(3) for node in skeleton.nodes}

    def factors_of(body: str) -> Array:
        if body not in scales:
            refuse_misspelt("The setup scales the body", body, scales)
            warn(f"The setup scales the body '{shown(body)}', which the model lacks.")
        return scales.get(body, np.ones(3))

    if measurements := [step for step in setup.steps if isinstance(step, Measurement)]:
        used = {name for step in measurements for pair in step.pairs for name in pair}
        points = match(skeleton, _during(_given(static), setup.time_range), matching).positions
    for step in setup.steps:
        if isinstance(step, ManualScale):
            factors_of(step.body)[:] = step.factors
        elif ratio := _measure(step, skeleton, points, _given(static).labels):
            for body, axis in step.axes:
                factors_of(body)[axis] = ratio
    if measurements:  # This comes last, since wrong units look like movement too.
        _require_still(skeleton, _given(static), matching, setup.time_range, used, setup)
    return scales


def _require_still(
    skeleton: Skeleton,
    trial: Markers,
    matching: Matching,
    span: tuple[float, float],
    used: Collection[str],
    setup: ScaleSetup,
) -> None:
    """Refuse a trial in which a used marker moves, during `span` or around it if it is brief."""
    start, end = _during(trial, span).times[[0, -1]]
    margin = max(MIN_WATCHED_SECONDS - (end - start), 0.0) / 2
    watched = _during(trial, (start - margin, end + margin))
    points, movements = match(skeleton, watched, matching).positions, {}
    for i, name in enumerate(skeleton.handle_names):
        if name in used and len(seen := points[~np.isnan(points[:, i, 0]), i]):
            # Percentiles, since a marker that flickers for a frame is no subject who moves.
            movements[name] = np.linalg.norm(np.ptp(np.percentile(seen, [5, 95], axis=0), axis=0))
    most = max(MAX_STATIC_MOVEMENT, setup.most_movement or 0.0)
    if movements and movements[worst := max(movements, key=lambda name: movements[name])] > most:
        raise OuroError(
            f"The static trial moves: {shown(worst)} goes {1000 * movements[worst]:.0f} mm from "
            f"{watched.times[0]:g} to {watched.times[-1]:g} s, and the limit is {1000 * most:g} "
            f"mm. Give a trial{'' if setup.placement is _ALL_MARKERS else ', or a <time_range>,'} "
            "in which the subject stands still."
        )


def _stretched(
    anatomy: Anatomy, scales: Mapping[str, Array], setup: ScaleSetup, drop_forces: bool
) -> Skeleton:
    stretching.note_constraints(anatomy)
    parts = forces.force_parts(anatomy)
    if drop_forces:
        for owner, part in parts:
            owner.remove(part)
    elif parts and any((factors != 1).any() for factors in scales.values()):
        data = forces.scaled_by_opensim(anatomy, scales, setup)
        stretching.stretch_constraints(
            scaled := Anatomy(Document(data, anatomy.document.path)), scales
        )
        return read_model(Document(scaled.document.to_bytes(), anatomy.document.path))
    stretching.stretch(anatomy, scales)
    stretching.rescale_masses(anatomy, scales, setup.mass, setup.keeps_mass_shares)
    return read_model(Document(anatomy.document.to_bytes(), anatomy.document.path))


def _during(markers: Markers, span: tuple[float, float]) -> Markers:
    """Return the frames from the last at or before the start to the first at or after the end."""
    times = markers.times
    if span[0] > times[-1] + 1e-6 or span[1] < times[0] - 1e-6:
        raise OuroError(
            f"The setup's time range is {span[0]:g} to {span[1]:g} s, but the static trial runs "
            f"from {times[0]:g} to {times[-1]:g} s. Correct its <time_range>."
        )
    first = max(int(np.searchsorted(times, span[0] + 1e-9, side="right")) - 1, 0)
    return markers[first : max(int(np.searchsorted(times, span[1] - 1e-9)), first) + 1]


def _measure(
    step: Measurement, skeleton: Skeleton, points: Array, labels: Sequence[str]
) -> float | None:
    names, model = skeleton.handle_names, skeleton.handle_positions(skeleton.initial_pose)
    ratios = []
    for name in (name for pair in step.pairs for name in pair):
        # A marker that the trial has and the model lacks is real, unless only its case differs.
        like = [each for each in names if name not in labels or each.lower() == name.lower()]
        refuse_misspelt(f"The measurement '{shown(step.name)}' uses the marker", name, like)
    if step.axes and not step.pairs:
        warn(f"The measurement '{shown(step.name)}' has no MarkerPair, so it scales nothing.")
    for pair in step.pairs:
        lengths = np.zeros(0)
        if set(pair) <= set(names):
            a, b = map(names.index, pair)
            lengths = np.linalg.norm(points[:, a] - points[:, b], axis=1)
        if np.isnan(lengths).all() or not (model[a] - model[b]).any():
            bodies = listing(dict.fromkeys(body for body, _ in step.axes))
            warn(
                f"The measurement '{shown(step.name)}' needs {listing(pair)}, apart, in both the "
                f"model and the static trial. It does not scale {bodies}."
            )
            return None
        ratios.append(np.nanmean(lengths) / np.linalg.norm(model[a] - model[b]))
    if ratios and not SCALE_RANGE[0] < np.mean(ratios) < SCALE_RANGE[1]:
        problem = f"The measurement '{shown(step.name)}' gives a scale of {np.mean(ratios):.3g}"
        raise OuroError(f"{problem}. Check the static trial's units and labels.")
    return float(np.mean(ratios)) if ratios else None


def _mean_frame(markers: Markers, setup: Setup, most: float | None) -> Markers:
    still = _during(markers, setup.time_range)
    counts = still.visible.sum(axis=0)[:, None]
    mean = np.nansum(still.positions, axis=0) / np.where(counts, counts, np.nan)
    spans = np.fmax.reduce(still.positions) - np.fmin.reduce(still.positions)
    if most and (restless := np.compress((spans > most).any(axis=1), still.labels)).size:
        warn(f"In the static trial, {listing(restless)} moved over {1000 * most:g} mm.")
    return Markers(mean[None], still.labels, still.rate, still.first_frame, times=still.times[:1])


def _with_markers_placed(
    pose: Solution, in_trial: Collection[int]
) -> tuple[Skeleton, dict[str, float]]:
    """Move the markers onto the trial's. As in OpenSim, those that the trial lacks are removed."""
    frames = pose.skeleton.node_frames(pose.poses[0])
    handles, moved = list(pose.skeleton.handles), {}
    for i, (handle, target) in enumerate(zip(handles, pose.targets[0], strict=True)):
        if not (handle.is_fixed or np.isnan(target[0])):
            x, y, z, _ = np.linalg.solve(frames[handle.node], np.append(target, 1.0)).tolist()
            handles[i] = replace(handle, offset=(x, y, z))
            moved[handle.name] = float(pose.distances[0, i])
    if absent := [each.name for i, each in enumerate(handles) if i not in in_trial]:
        warn(f"The static trial lacks {listing(absent)}, so the scaled model does too.")
    return replace(pose.skeleton, handles=tuple(handles[i] for i in sorted(in_trial))), moved
