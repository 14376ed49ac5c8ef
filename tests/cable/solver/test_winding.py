"""A cable that is wound onto a drum or a wrist bears its load, and gains no tension."""

import pytest
import yaml

from cable.kit import CASES
from ouro_cable import Scene, animate_many

# The drum winds up 0.51 kg, and speeds it up by 0.25 m/s² at most.
PEAK_N = 0.51 * (9.81 + 0.25)
HOSE = {
    "points": [[0.06, 0, 1.5], [0.06, 0, 0.5]],
    "spacing_m": 0.01,
    "radius_m": 0.006,
    "density_kg_m": 0.08,
    "rigidity_nm2": 3e-3,
    "connectors": [{"location": "End", "shape": {"Ball": 0.02}, "mass_kg": 1.0}],
}


def wound(**cable):
    document = yaml.safe_load((CASES / "winch.yaml").read_text())
    document["cables"][0] |= cable
    return animate_many(Scene(**document))["rope"]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"spacing_m": 0.01},
        {"step_s": 0.001},
        {"spacing_m": 0.01, "friction": 0},
        {"step_s": 0.001, "axial_stiffness_n": 1e5},
    ],
    ids=["default", "coarse", "short steps", "slippery", "elastic"],
)
def test_a_winch_rope_bears_only_its_load(change):
    track = wound(**change)
    assert track.tension.max() == pytest.approx(PEAK_N, rel=0.04)
    assert track.tension[-1].max() == pytest.approx(0.505 * 9.81, rel=0.02)
    assert track.points[-1, -1, 2] == pytest.approx(0.5 + 0.052 * 4 * 3.1416, abs=0.003)


@pytest.mark.parametrize("axial_stiffness_n", [None, 2e4])
def test_a_hose_round_a_wrist_rests_at_the_weight_that_hangs_from_it(axial_stiffness_n):
    track = wound(**HOSE, axial_stiffness_n=axial_stiffness_n)
    assert track.tension[-1].max() == pytest.approx((1 + 0.08 * 0.3) * 9.81, rel=0.05)


def test_halving_a_step_makes_no_jolt_of_a_hose_that_has_sunk_in_a_little():
    track = wound(**HOSE | {"spacing_m": 0.005}, axial_stiffness_n=2e4)
    assert track.tension.max() == pytest.approx(1.08 * (9.81 + 0.28), rel=0.1)
