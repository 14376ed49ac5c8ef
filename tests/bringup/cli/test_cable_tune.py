"""`ouro cable tune`"""

import json

import pytest
import yaml

from cable.kit import CASES, EXAMPLES
from ouro_cable import Scene, animate_many, check, judge


@pytest.fixture
def scene(tmp_path, monkeypatch):
    """The example's first move, with one span too short for it and one too tight."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cell").mkdir()
    (tmp_path / "cell" / "cell_arm.urdf").write_text((EXAMPLES / "cell_arm.urdf").read_text())
    document = yaml.safe_load((EXAMPLES / "dressed_arm.yaml").read_text()) | {"duration_s": 1.5}
    hose = document["cables"][0]
    hose |= {"spacing_m": 0.02, "step_s": 0.01, "min_bend_radius_m": 0.06}
    hose["clamps"][1]["slack_m"] = 0.005
    (tmp_path / "cell" / "arm.yaml").write_text(yaml.safe_dump(document))
    return document


@pytest.mark.slow
def test_it_writes_a_scene_that_keeps_the_limits_that_the_old_one_broke(ouro, scene, tmp_path):
    assert ouro("cable", "run", "cell/arm.yaml")[0] == 1
    code, out, _ = ouro("cable", "tune", "cell/arm.yaml", "--tries", "40", "--json")
    tuned = json.loads(out)["cables"]["hose"]
    assert code == 0 and tuned["margin_before"] is None and tuned["margin"] > 0
    given = [clamp["at"] for clamp in scene["cables"][0]["clamps"]]
    assert tuned["at"][::2] == given[::2] and tuned["at"][1][1:] == given[1][1:]
    assert 0 < abs(tuned["at"][1][0] - given[1][0]) <= 0.04 + 1e-9

    code, out, _ = ouro("cable", "run", "arm-tuned.yaml", "--json")
    assert code == 0 and json.loads(out)["cables"]["hose"]["margin"] == pytest.approx(
        tuned["margin"]
    )
    document = yaml.safe_load((tmp_path / "arm-tuned.yaml").read_text())
    for end in (0, 1):
        spans = zip(document["cables"][0]["clamps"][1:], tuned["window_m"], strict=True)
        for clamp, window in spans:
            assert window[1] - window[0] >= 0.009
            clamp["span_m"] = window[end]
        assert check(Scene(**document, tolerance={"span_m": 0}, folder=tmp_path)).passes
    assert "add --force" in ouro("cable", "tune", "cell/arm.yaml")[2]
    assert "also an input" in ouro("cable", "tune", "cell/arm.yaml", "--out", "cell/arm.yaml")[2]


def test_a_limit_that_no_routing_keeps_fails_and_still_writes_the_best(ouro, scene, tmp_path):
    scene["cables"][0] |= {"max_holder_force_n": 0.01}
    (tmp_path / "cell" / "arm.yaml").write_text(yaml.safe_dump(scene))
    code, out, err = ouro("cable", "tune", "cell/arm.yaml", "--tries", "4")
    assert code == 1 and "no routing that was tried keeps 'hose'" in err
    assert "Wrote arm-tuned.yaml" in out and "no window" in out


@pytest.mark.slow
def test_a_tight_route_still_passes_with_a_span_cut_short(ouro, scene, tmp_path):
    """Tuned as drawn, this route pulled 50 N against a limit of 40 when it was 5 mm short."""
    document = yaml.safe_load((CASES / "tight-route.yaml").read_text())
    document["cables"][0] |= {"spacing_m": 0.03, "step_s": 0.04}
    (tmp_path / "cell" / "pack.yaml").write_text(f"# Dress pack\n{yaml.safe_dump(document)}")
    code, out, _ = ouro("cable", "tune", "cell/pack.yaml", "--tries", "16")
    assert code == 0 and out.count("cut between") == 3 and "(150, 0, 70) mm in forearm" in out
    assert (tmp_path / "pack-tuned.yaml").read_text().startswith("# Dress pack")
    tuned = Scene.load(tmp_path / "pack-tuned.yaml")
    for clamp in tuned.cables[0]["clamps"][1:]:
        clamp["span_m"] -= 0.005
    assert judge(animate_many(tuned)).passes


def test_a_scene_without_clamps_is_refused(ouro, scene):
    code, _, err = ouro("cable", "tune", "examples/cable/arm.yaml")
    assert code == 1 and "none has clamps" in err
