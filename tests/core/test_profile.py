import numpy as np
import pytest

from ouro_common.errors import OuroError
from ouro_core.profile import BuildRanges, RobotProfile
from ouro_sim.build import draw_build

VERSION_1 = '{"version": 1, "latency_s": 0.1, "slew_rad_s": 4, "magnet_n": null}'


def test_a_profile_centres_only_what_was_measured(tmp_path):
    RobotProfile(latency_s=0.1, slew_rad_s=4.0, link_mass_kg=0.0372).save(tmp_path / "r.json")
    ranges = RobotProfile.load(tmp_path / "r.json").ranges()
    assert ranges.latency_steps == (4, 6)
    assert np.mean(ranges.slew) == pytest.approx(4.0)
    grams = 1000 * sum(part.mass for link in ranges.design.links for part in link.parts)
    assert np.mean(ranges.mass) * grams == pytest.approx(1.2 * 349, abs=1)
    assert ranges.magnet == BuildRanges().magnet


def test_each_joint_is_drawn_as_widely_as_it_is_uncertain(tmp_path):
    rest = [None] * 6
    profile = RobotProfile(
        strength=[0.5, 0.5, *rest],
        offset_rad=[*rest, -0.2, 0.0],
        uncertainty={"strength": [0.001, 0.1, *rest]},
    )
    profile.save(tmp_path / "r.json")
    assert RobotProfile.load(tmp_path / "r.json") == profile
    builds = [draw_build(seed, profile.ranges()) for seed in range(300)]
    strengths = np.array([build.stall_torque[:3] / 0.15 for build in builds])
    assert strengths.min(axis=0) == pytest.approx([0.45, 0.3, 0.7], abs=0.01)
    assert strengths.max(axis=0) == pytest.approx([0.55, 0.7, 1.25], abs=0.01)
    nominal = draw_build(0, profile.ranges(), randomize=False)
    assert nominal.offset == pytest.approx([0] * 6 + [-0.2, 0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_profile_reads_however_it_was_saved(tmp_path, encoding):
    text = VERSION_1.replace(", ", ",\r\n\r\n").replace("latency_s", "Latency_S")
    (tmp_path / "r.json").write_bytes(text.encode(encoding))
    assert RobotProfile.load(tmp_path / "r.json") == RobotProfile(latency_s=0.1, slew_rad_s=4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace("0.1", "100"), "in seconds"),
        (
            VERSION_1.replace("0.1", "NaN"),
            "latency_s: must be a number from 0 to 0.38, in seconds, not nan",
        ),
        (VERSION_1.replace("0.1", "0,1"), "decimals take a point"),
        (VERSION_1.replace("slew_rad_s", "slew"), "Choose from: latency_s, slew_rad_s"),
        (VERSION_1.replace("magnet_n", "latency_s"), "appears twice"),
        ('{"version": 2, "strength": 0.9}', "strength: must be a list of 8 numbers"),
        ('{"version": 2, "offset_rad": [0, 0, 4, 0, 0, 0, 0, 0]}', r"offset_rad\[2\].*radians"),
        ('{"version": 2, "uncertainty": {"slew_rad_s": -1}}', "uncertainty.slew_rad_s"),
        ('{"version": 3}', "Update Ouro"),
        ("{}", "no format version"),
        ("[]", "one JSON object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(" " * 2_000_000, "over 1 MiB", id="large"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(OuroError, match=message):
        RobotProfile.load(tmp_path / "r.json")
