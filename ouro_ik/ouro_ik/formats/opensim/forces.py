"""A model's muscles and other forces, which only OpenSim's own package can scale."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element

from ouro_common.arrays import Array
from ouro_common.errors import OuroError, missing_extra
from ouro_common.wording import shown
from ouro_ik.formats.opensim.anatomy import Anatomy
from ouro_ik.formats.opensim.document import FORCE_SETS
from ouro_ik.formats.opensim.scale_setup import ScaleSetup

_SKELETAL = re.compile(r"Body|[A-Za-z]*Joint|\w*Constraint")
_SHAPES = "Mesh|Sphere|Brick|Cylinder|Ellipsoid|Cone|Torus"
_INERT = re.compile(rf"\w*Frame|Marker|Station|IMU|{_SHAPES}")
# It runs in a process of its own: OpenSim changes the environment, writes a log where it runs,
# keeps one model's defaults for the next, and crashes on some models.
_PROGRAM = """
import json, sys, opensim
scales, keeps_mass_shares, mass = json.load(sys.stdin)
model, scale_set = opensim.Model("generic.osim"), opensim.ScaleSet()
for body, factors in scales.items():
    scale = opensim.Scale()
    scale.setSegmentName(body)
    scale.setScaleFactors(opensim.Vec3(*factors))
    scale_set.cloneAndAppend(scale)
if not model.scale(model.initSystem(), scale_set, keeps_mass_shares, mass):
    sys.exit("its scale tool failed")
model.printToXML("scaled.osim")
"""


class UnscaledForcesError(OuroError):
    """Scaling would lose a model's forces. The message ends with the offer to drop them."""


def force_parts(anatomy: Anatomy) -> list[tuple[Element, Element]]:
    """Return each force, and each part that serves or watches one, as its owner and itself."""
    model = anatomy.model
    sets = [(o, each) for o in model.iter() for each in o if each.tag in FORCE_SETS]
    parts = [(o, each) for o, each in sets if each.get("file") or each.findall("objects/*")]
    for owner in (*model.iter("components"), *model.findall("ComponentSet/objects")):
        for each in owner:
            is_skeletal = any(_SKELETAL.fullmatch(inner.tag) for inner in each.iter())
            if not (is_skeletal or _INERT.fullmatch(each.tag)):
                parts.append((owner, each))
    return parts


def scaled_by_opensim(anatomy: Anatomy, scales: Mapping[str, Array], setup: ScaleSetup) -> bytes:
    """Return the XML of the whole model, as OpenSim scales it."""
    offer = "Or ask for a model without them"
    if find_spec("opensim") is None:
        install = missing_extra(ModuleNotFoundError(name="opensim"))
        raise UnscaledForcesError(
            f"The model has muscles or other forces to scale; {install}. {offer}."
        )
    factors = {body: each.tolist() for body, each in scales.items()}
    request = json.dumps([factors, setup.keeps_mass_shares, setup.mass or -1.0])
    with TemporaryDirectory() as folder:
        Path(folder, "generic.osim").write_bytes(anatomy.document.to_bytes())
        command = [sys.executable, "-c", _PROGRAM]
        ran = subprocess.run(
            command, input=request.encode(), cwd=folder, capture_output=True, check=False
        )
        printed = ran.stdout.decode(errors="replace")
        # OpenSim leaves out an object of a type that it does not know, such as a plug-in's muscle.
        lost = re.search(
            r"(?i)[^\n]*(unrecognized|not a registered|could not find)[^\n]*type[^\n]*", printed
        )
        if not (ran.returncode or lost):
            return Path(folder, "scaled.osim").read_bytes()
    said = lost[0] if lost else ran.stderr.decode(errors="replace").rpartition("Error: ")[2]
    said = re.sub(r"^std::exception in '.*?':", "", said)
    reason = shown(" ".join(said.split()).rstrip(".") or "it crashed", 300)
    raise UnscaledForcesError(f"OpenSim cannot scale this model's forces: {reason}. {offer}.")
