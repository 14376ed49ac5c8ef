"""Write a model back into the XML that it was read from."""

from pathlib import Path
from xml.etree.ElementTree import SubElement

import numpy as np

from ouro_common.files import write_file
from ouro_ik.formats.opensim.anatomy import Anatomy
from ouro_ik.formats.opensim.document import child, put
from ouro_ik.formats.opensim.reader import anatomy_of
from ouro_ik.model.skeleton import Skeleton


def write_model(path: Path, skeleton: Skeleton) -> None:
    write_file(path, with_present_markers(skeleton).document.to_bytes())


def with_present_markers(skeleton: Skeleton) -> Anatomy:
    """Return the model's XML, with the skeleton's handles as its marker set."""
    anatomy = anatomy_of(skeleton)
    marker_set = child(anatomy.model, "MarkerSet")
    marker_set.attrib.pop("file", None)
    markers = child(marker_set, "objects")
    markers.clear()
    for handle in skeleton.handles:
        marker = SubElement(markers, "Marker", name=handle.name)
        body = skeleton.nodes[handle.node].name
        if anatomy.has_paths:
            put(marker, "socket_parent_frame", anatomy.path(body))
        else:
            put(marker, "body", body)
        put(marker, "location", np.array(handle.offset))
        put(marker, "fixed", str(handle.is_fixed).lower())
    return anatomy
