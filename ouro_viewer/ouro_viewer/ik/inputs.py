"""The files that are open on the IK page, and whether they go together."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import ouro_ik
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_ik import Markers, Matching, Settings, Setup, Skeleton
from ouro_ik.formats import model_files
from ouro_ik.formats.marker_files import SUFFIXES as MARKER_SUFFIXES
from ouro_ik.formats.opensim.motion import MotionFile
from ouro_ik.solving.matching import Targets, match

_MAPPINGS = (".yaml", ".yml")
_MOTIONS = (".mot", ".sto")
SUFFIXES = (*model_files.SUFFIXES, *MARKER_SUFFIXES, *_MAPPINGS, *_MOTIONS)
SKELETON = "Skeleton"
MARKERS = "Markers"
SETUP = "Setup"
COORDINATES = "Coordinates"
MARKER_SET = "Marker set"
MAPPING = "Mapping"
SCALE_SETUP = "Scaled by"
_STATIC = "Static trial"
_ROLE_OF_XML = {"InverseKinematicsTool": SETUP, "MarkerSet": MARKER_SET, "ScaleTool": SCALE_SETUP}


def role_of(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".xml":
        return _ROLE_OF_XML.get(model_files.xml_root(path) or "", SKELETON)
    if suffix in model_files.SUFFIXES:
        return SKELETON
    return MAPPING if suffix in _MAPPINGS else COORDINATES if suffix in _MOTIONS else MARKERS


@dataclass(frozen=True, eq=False)
class Inputs:
    """The open files and what they hold. Any of them may be absent."""

    matching: Matching
    units: str | None = None
    paths: Mapping[str, Path] = field(default_factory=dict)  # by role
    model: Skeleton | None = None  # as its file has it
    generic: Skeleton | None = None  # with its marker set or mapping
    skeleton: Skeleton | None = None  # scaled or fitted
    trial: Markers | None = None
    setup: Setup | None = None
    scales: Mapping[str, Array] | None = None  # by body

    def with_file(self, path: Path, drop_forces: bool = False) -> "Inputs":
        role = role_of(path)
        opened = replace(self, paths={**self.paths, role: path})
        if role == MARKERS:
            return replace(opened, trial=ouro_ik.load_markers(path, units=self.units))
        if role == SETUP:
            return replace(opened, setup=ouro_ik.load_setup(path))
        if role == COORDINATES:
            MotionFile(path, ())
            return opened
        if role == SKELETON:
            model = ouro_ik.load_skeleton(path)
            return opened._without(MARKER_SET, MAPPING)._with_generic(model, model)
        if self.model is None:
            raise OuroError(f"{path} belongs to a model. Open that model first.")
        if role == SCALE_SETUP:
            return self.scaled(path, None, drop_forces)
        add = ouro_ik.with_mapping if role == MAPPING else ouro_ik.with_marker_set
        return opened._with_generic(self.model, add(self.model, path))

    def can_take(self, role: str) -> bool:
        """Tell whether the model is of the kind that a file in this role belongs to."""
        kind = self.model.source.format if self.model and self.model.source else None
        return kind in ("urdf", "mjcf") if role == MAPPING else kind == "osim"

    def scaled(self, path: Path | None, mass: float | None, drop_forces: bool) -> "Inputs":
        """Scale the generic model to the open trial, by a setup or by the subject's mass alone."""
        setup = ouro_ik.load_scale_setup(path) if path else None
        inputs = self
        if setup and (wanted := setup.marker_set_file) and MARKER_SET not in self.paths:
            if not wanted.is_file():
                raise OuroError(
                    f"{path} takes its markers from {wanted.name}. Open that file, and then the "
                    "setup again."
                )
            inputs = self.with_file(wanted)
        if inputs.generic is None or inputs.trial is None:
            again = ", and then the setup again" * bool(path)
            raise OuroError(f"To scale it, open the model and a static trial first{again}.")
        scaled = ouro_ik.scale_model(
            inputs.generic, inputs.trial, setup, inputs.matching, mass=mass, drop_forces=drop_forces
        )
        paths = {**inputs._without(SCALE_SETUP).paths, _STATIC: inputs.paths[MARKERS]}
        paths |= {SCALE_SETUP: path} if path else {}
        skeleton = replace(scaled.skeleton, notes=scaled.notes)
        return replace(inputs, paths=paths, skeleton=skeleton, scales=scaled.scales)

    def _with_generic(self, model: Skeleton, generic: Skeleton) -> "Inputs":
        unscaled = self._without(SCALE_SETUP, _STATIC)
        return replace(unscaled, model=model, generic=generic, skeleton=generic, scales=None)

    def with_units(self, units: str | None) -> "Inputs":
        path = self.paths.get(MARKERS)
        trial = ouro_ik.load_markers(path, units=units) if path else None
        return replace(self, units=units, trial=trial)

    def without_setup(self) -> "Inputs":
        return replace(self._without(SETUP, COORDINATES), setup=None)

    def fallbacks(self, before: "Inputs", newest: Path) -> Iterator["Inputs"]:
        """Yield these files with all that was chosen for those `before`, and then with less.

        Only the `newest` file is never given up.
        """
        matchings = [self.matching]
        if before.is_matched:
            by_name = replace(self.matching, labels=None, subject=None)
            numbered = any(label.startswith("#") for label in (self.matching.labels or {}).values())
            moved = self.trial and before.trial and self.trial.labels != before.trial.labels
            matchings = [by_name] if numbered and moved else [self.matching, by_name]
        for matching in matchings:
            yield replace(self, matching=matching)
            if COORDINATES in self.paths and self.setup is not before.setup:
                yield replace(self._without(COORDINATES), matching=matching)
            if self.setup and self.paths[SETUP] is not newest:
                yield replace(self.without_setup(), matching=matching)

    @cached_property
    def markers(self) -> Markers | None:
        """Return the frames to solve: the whole trial, unless a setup takes some."""
        return self.setup.frames(self.trial) if self.setup and self.trial else self.trial

    @cached_property
    def defaults(self) -> Settings:
        """Return the weights and tasks that the setup or the mapping gives."""
        if self.skeleton and self.skeleton.retargeting:
            return Settings(weights=self.skeleton.retargeting.weights)
        if not (self.skeleton and self.skeleton.handles and self.setup):
            return Settings()
        motion = self.paths.get(COORDINATES, self.setup.coordinate_file)
        return replace(self.setup, coordinate_file=motion).settings(self.skeleton)

    @cached_property
    def setup_fault(self) -> str:
        """Return why the setup does not suit the other files, if it does not."""
        try:
            _ = self.markers, self.defaults
        except OuroError as error:
            return str(error)
        return ""

    @cached_property
    def pairing(self) -> Targets | str | None:
        """Return each handle's marker, or why they do not match, or None if a file is missing."""
        if self.setup_fault:
            return self.setup_fault
        if self.skeleton is None or self.markers is None:
            return None
        idle = {name for name, weight in (self.defaults.weights or {}).items() if weight == 0}
        try:
            return match(self.skeleton, self.markers, self.matching, idle)
        except OuroError as error:
            return str(error)

    @property
    def is_matched(self) -> bool:
        return isinstance(self.pairing, Targets)

    def _without(self, *roles: str) -> "Inputs":
        return replace(self, paths={r: path for r, path in self.paths.items() if r not in roles})
