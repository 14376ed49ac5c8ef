"""The setup file of OpenSim's scale tool."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ouro_common.messages import warn
from ouro_common.wording import shown
from ouro_ik.formats.marker_files import metres_per_unit
from ouro_ik.formats.opensim.document import Document, name_of, text
from ouro_ik.formats.opensim.ik_setup import Setup, read_setup, time_range


class Measurement(NamedTuple):
    """A rule that scales some bodies by the mean ratio of some distances between markers."""

    name: str
    pairs: list[list[str]]
    axes: list[tuple[str, int]]  # a body, and 0, 1 or 2


class ManualScale(NamedTuple):
    body: str
    factors: list[float]


@dataclass(frozen=True)
class ScaleSetup:
    """The steps that calibrate a model from a static trial. A file that is not named is None.

    Attributes:
        model_file: The generic `.osim` model.
        marker_set_file: Markers to add to that model.
        marker_file: The static trial.
        time_range: The times in it to measure between, in seconds.
        steps: Measurements and manual scales, in the order in which they overrule each other.
        mass: The subject's, in kg; None leaves the model's total to its scales.
        keeps_mass_shares: Whether each body keeps its share of the mass, whatever its scale.
        placement: How to find the static pose and so place the markers; None leaves them.
        most_movement: How far a marker may wander in the static trial without a note, in metres.
            Beyond both this and 0.1 m, the trial is refused.
        files_read: The setup itself, and every file that it names for reading.
    """

    model_file: Path | None
    marker_set_file: Path | None
    marker_file: Path | None
    time_range: tuple[float, float]
    steps: tuple[Measurement | ManualScale, ...]
    mass: float | None
    keeps_mass_shares: bool
    placement: Setup | None
    most_movement: float | None
    files_read: tuple[Path, ...] = ()


def load_scale_setup(path: str | Path) -> ScaleSetup:
    """Read the setup file of OpenSim's scale tool.

    Args:
        path: The XML file. The files that it names are taken from its folder.
    """
    document = Document.load(path, "setup file")
    tool = document.only("ScaleTool")
    maker, scaler, placer = (
        next(iter(tool.findall(tag)), Element(tag))
        for tag in ("GenericModelMaker", "ModelScaler", "MarkerPlacer")
    )
    scales, places = (len(e) > 0 and document.flag(e, "apply", True) for e in (scaler, placer))
    steps = _steps(document, scaler) if scales else []
    mass = document.number(tool, "mass", "-1")
    movement = document.number(placer, "max_marker_movement", "-1")
    placement = read_setup(document, placer) if places else None
    measurer = scaler if any(isinstance(step, Measurement) for step in steps) else placer
    return ScaleSetup(
        model_file=document.file(maker, "model_file"),
        marker_set_file=document.file(maker, "marker_set_file"),
        marker_file=document.file(measurer, "marker_file") or document.file(scaler, "marker_file"),
        time_range=time_range(document, measurer),
        steps=tuple(steps),
        mass=mass if mass > 0 and scales else None,
        keeps_mass_shares=document.flag(scaler, "preserve_mass_distribution", False),
        placement=placement,
        most_movement=movement * _unit(document.file(placer, "marker_file"))
        if movement > 0
        else None,
        files_read=document.files_read(),
    )


def _steps(document: Document, scaler: Element) -> list[Measurement | ManualScale]:
    order = text(scaler, "scaling_order").split()
    steps: dict[str, list[Measurement | ManualScale]] = {}
    for word, tag, read in (
        ("measurements", "MeasurementSet", _measurement),
        ("manualScale", "ScaleSet", _manual_scale),
    ):
        applied = [e for e in scaler.findall(f"{tag}/objects/*") if document.flag(e, "apply", True)]
        if applied and not order:
            problem = f"without a <scaling_order>, its <{tag}> scales nothing"
            raise document.error(scaler, f"{problem}. Add <scaling_order>{word}</scaling_order>.")
        if applied and word not in order:
            warn(f"The setup's <{tag}> is not used, since its <scaling_order> lacks {word}.")
        steps[word] = [read(document, each) for each in applied if word in order]
    for word in (word for word in order if word not in steps):
        problem = f"<scaling_order> takes measurements and manualScale, not '{shown(word)}'"
        raise document.error(scaler, problem)
    return [step for word in order for step in steps[word]]


def _unit(file: Path | None) -> float:
    """Return the metres in the unit of `max_marker_movement`, which is that of the static trial."""
    return metres_per_unit(file) if file and file.is_file() else 0.001


def _manual_scale(document: Document, element: Element) -> ManualScale:
    factors = document.numbers(element, "scales", 3, "1 1 1")
    if factors.min() <= 0 or not text(element, "segment"):
        raise document.error(element, "it needs a <segment>, and its <scales> must be above zero")
    return ManualScale(text(element, "segment"), factors.tolist())


def _measurement(document: Document, element: Element) -> Measurement:
    pairs = [text(pair, "markers").split() for pair in element.iter("MarkerPair")]
    if any(len(pair) != 2 for pair in pairs):
        raise document.error(element, "each MarkerPair must name two markers")
    axes = []
    for body in element.iter("BodyScale"):
        letters = text(body, "axes").upper().split()
        if not set(letters) <= set("XYZ"):
            raise document.error(body, "its <axes> must be some of X Y Z, with spaces between")
        axes += [(name_of(body), "XYZ".index(letter)) for letter in letters]
    return Measurement(name_of(element), pairs, axes)
