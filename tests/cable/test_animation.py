"""Several cables at once."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cable.kit import CASES, END, LEVEL, START, TUBE, VEE, WEIGHT, densely, hand
from ouro_cable import CableError, Scene, animate, animate_many

HUNG = {**TUBE, "points": VEE, "pins": [START, END]}
STATIC = {**HUNG, "solver": "static"}


def gap(tracks, frame):
    first, second = (densely(track.points[frame], 30) for track in tracks.values())
    return cdist(first, second).min()


def test_side_by_side_each_cable_is_what_it_would_be_alone():
    scene = Scene(duration_s=0.5)
    cables = [{**HUNG, "name": f"c{i}", "rigidity_nm2": 1e-4 * i} for i in range(4)]
    shares = []
    tracks = animate_many(scene, cables, threads=3, progress=shares.append)
    assert list(tracks) == ["c0", "c1", "c2", "c3"]
    assert shares[-1] == pytest.approx(1)
    for cable in cables:
        assert np.array_equal(tracks[cable["name"]].points, animate(scene, **cable).points)


def test_a_cable_that_fails_gives_its_reason_and_the_rest_run():
    cables = [
        {**HUNG, "name": "springs", "rod_hz": 120},
        {**HUNG, "name": "good"},
        {**HUNG, "name": "good"},
        {**STATIC, "name": "loose", "pins": [], "points": np.add(LEVEL, [0, 0.1, 0.4])},
        {**STATIC, "name": "beside_it"},
    ]
    tracks = animate_many(Scene(duration_s=0.2), cables)
    assert list(tracks) == ["good", "beside_it"]
    assert "rigidity_nm2" in tracks.failures["springs"]
    assert "already a cable named 'good'" in tracks.failures["cables[2]"]
    assert "no rest" in tracks.failures["loose"]
    with pytest.raises(CableError, match="no rest"):
        tracks["loose"]


def test_a_static_cable_laid_across_another_rests_on_it_and_weighs_it_down():
    across = [[0.4, -0.3, 0.3], [0.4, 0, 0.7], [0.4, 0.3, 0.3]]
    cables = [
        {**STATIC, "name": "under", "points": [[0, 0, 0.4], [0.4, 0, 0.35], [0.8, 0, 0.4]]},
        {**STATIC, "name": "over", "points": np.add(across, [0, 0, -0.2]), "rigidity_nm2": 1e-4},
    ]
    tracks = animate_many(Scene(), cables)
    assert gap(tracks, 0) == pytest.approx(0.006, rel=0.02)
    borne = {name: -sum(pin.force[0, 2] for pin in t.holders) for name, t in tracks.items()}
    assert borne["under"] > 1.3 * WEIGHT * tracks["under"].arc_lengths[-1]
    total = WEIGHT * sum(track.arc_lengths[-1] for track in tracks.values())
    assert sum(borne.values()) == pytest.approx(total, rel=0.01)


def test_static_cables_laid_on_one_line_end_side_by_side():
    tracks = animate_many(Scene(), [{**STATIC, "name": name} for name in "ab"])
    first, second = (track.points[0, 1:-1] for track in tracks.values())
    assert cdist(densely(first), densely(second)).min() > 0.0059


def test_a_static_cable_that_is_carried_into_another_pushes_it_aside():
    bar = {
        **TUBE,
        "name": "bar",
        "points": [[0.4, -0.05, 0.5], [0.4, -0.05, 0.1]],
        "rigidity_nm2": 1,
        "anchors": [{**START, "link": "hand", "length_m": 0.04}],
        "solver": "static",
    }
    scene = Scene(cycle=hand((0, [0, 0, 0]), (0.2, [0, 0.15, 0])))
    tracks = animate_many(scene, [{**STATIC, "name": "hung"}, bar])
    assert gap(tracks, -1) == pytest.approx(0.006, rel=0.02)
    assert tracks["hung"].points[-1, 25, 1] == pytest.approx(0.106, abs=0.003)


def test_cables_cannot_share_a_load_but_variants_of_one_cable_can_overlap():
    with pytest.raises(CableError, match=r"cables\[1\].connectors\[0\].*cannot share a connector"):
        Scene.load(CASES / "shared-load.yaml")
    plugged = {**HUNG, "connectors": [{"location": 0.5, "shape": {"Ball": 0.01}, "mass_kg": 0.1}]}
    crossing = {**plugged, "name": "across", "points": np.array(VEE)[:, [1, 0, 2]] + [0.4, -0.4, 0]}
    tracks = animate_many(Scene(), [plugged, {**plugged, "name": "twin"}, crossing])
    assert list(tracks) == ["cable", "twin"] and "cannot share" in tracks.failures["across"]
