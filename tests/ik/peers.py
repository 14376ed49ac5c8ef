"""Other people's readers of marker files. Each gives `Markers`, in metres."""

import os
import warnings
from unittest import mock

import numpy as np
import pytest

from ouro_ik import Markers


def opensim_module():
    # The import overwrites LD_LIBRARY_PATH, which ROS nodes started later need. SWIG warns, too.
    with mock.patch.dict(os.environ), warnings.catch_warnings(action="ignore"):
        opensim = pytest.importorskip("opensim", reason="it has no wheel for this platform")

    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("Off")
    return opensim


def read_with_opensim(path):
    table = opensim_module().TimeSeriesTableVec3(str(path))
    flat = table.flatten()  # it must outlive its matrix
    positions = flat.getMatrix().to_numpy().reshape(table.getNumRows(), -1, 3)
    assert table.getTableMetaDataAsString("Units") == "mm"
    return Markers(positions / 1000, table.getColumnLabels(), times=table.getIndependentColumn())


def ezc3d_file(path):
    return pytest.importorskip("ezc3d", reason="it has no wheel for this platform").c3d(str(path))


def read_with_ezc3d(path):
    file = ezc3d_file(path)
    header, data = file["header"]["points"], file["data"]
    assert (np.isnan(data["points"][0]) == (data["meta_points"]["residuals"][0] == -1)).all()
    labels, first = file.c3d_swig.pointNames(), header["first_frame"] + 1
    return Markers(data["points"][:3].T / 1000, labels, header["frame_rate"], first)


def read_with_py_c3d(path):
    c3d = pytest.importorskip("c3d")

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of no analog data
        reader = c3d.Reader(file)
        numbers, points, _ = zip(*reader.read_frames(check_nan=False), strict=True)
    points = np.array(points)
    assert np.isfinite(points).all()
    positions = np.where(points[..., 3:4] == -1, np.nan, points[..., :3])
    labels = [label.strip() for label in reader.point_labels]
    labels += [""] * (positions.shape[1] - len(labels))
    return Markers(positions / 1000, labels, reader.point_rate, numbers[0])


def their_positions(opensim, path, values):
    model = opensim.Model(str(path))
    state = model.initSystem()
    for name, value in values.items():
        if not model.getCoordinateSet().get(name).getLocked(state):
            model.getCoordinateSet().get(name).setValue(state, float(value), False)
    model.realizePosition(state)
    assert np.abs(state.getQErr().to_numpy()).max(initial=0) < 1e-5  # its constraints hold too
    return {m.getName(): m.getLocationInGround(state).to_numpy() for m in model.getMarkerSet()}
