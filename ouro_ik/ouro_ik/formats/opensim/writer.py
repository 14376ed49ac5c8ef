"""Write a model back into the XML that it was read from."""

from itertools import product
from pathlib import Path
from xml.etree.ElementTree import SubElement

import numpy as np

from ouro_common.files import write_file
from ouro_ik.formats.opensim.anatomy import STATION_SOCKETS, Anatomy
from ouro_ik.formats.opensim.document import child, name_of, put
from ouro_ik.formats.opensim.reader import anatomy_of
from ouro_ik.model.skeleton import Skeleton


def write_model(path: Path, skeleton: Skeleton) -> None:
    write_file(path, with_present_markers(skeleton).document.to_bytes())


def with_present_markers(skeleton: Skeleton) -> Anatomy:
    """Return the model's XML, with the skeleton's handles as its marker set."""
    anatomy = anatomy_of(skeleton)
    _keep_station_frames(anatomy, skeleton)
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


def _keep_station_frames(anatomy: Anatomy, skeleton: Skeleton) -> None:
    """Put a station in the place of each marker that defined a frame, and has moved or gone."""
    places = {h.name: (skeleton.nodes[h.node].name, h.offset) for h in skeleton.handles}
    listed = set(anatomy.model.findall("MarkerSet/objects/Marker"))
    for frame, name in product(list(anatomy.model.iter("StationDefinedFrame")), STATION_SOCKETS):
        body, location = anatomy.location(marker := anatomy.station(frame, name))
        if marker in listed and places.get(name_of(marker)) != (body, tuple(location)):
            label = (
                f"{name_of(frame)}_{name}_{len(components := child(anatomy.model, 'components'))}"
            )
            station = SubElement(components, "Station", name=label)
            put(station, "socket_parent_frame", anatomy.path(body))
            put(station, "location", location)
            put(frame, f"socket_{name}", anatomy.add(station))
