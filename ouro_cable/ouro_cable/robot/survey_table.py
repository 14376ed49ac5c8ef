"""Put a survey into words, a table and JSON."""

import math
from typing import Any

import numpy as np

from ouro_cable.results.colors import MIN_DIAMETERS
from ouro_cable.robot.survey import Crossing, Episode, Survey
from ouro_cable.robot.sweep import MAX_SLACK_M
from ouro_common.wording import counted

_HEADER = (
    *("Wire", "Joint", "Radius", "Diameters", "When", "Taut", "Pinched"),
    *("Cycles", "Strain", "Drag", "Best slack"),
)


def table(survey: Survey) -> list[list[str]]:
    """Return rows of text under a header, with the tightest bend first."""
    return [list(_HEADER), *(_row(crossing, survey) for crossing in ranked(survey))]


def ranked(survey: Survey) -> list[Crossing]:
    return sorted(survey.crossings, key=lambda c: np.nan_to_num(c.radius_m / c.diameter_m))


def is_harmful(survey: Survey) -> bool:
    """Say whether any wire is pulled taut or pinched, which a builder should mend."""
    return any(c.taut or c.pinched for c in survey.crossings)


def verdict(survey: Survey) -> str:
    """Return a sentence that says whether the harness needs a change."""
    if not is_harmful(survey):
        return "No wire is pulled taut or pinched, so the harness needs no change."
    harmed = sum(bool(c.taut or c.pinched) for c in survey.crossings)
    return (
        f"As this harness is laid, a wire would be taut or pinched at {counted(harmed, 'place')}."
    )


def findings(survey: Survey) -> list[str]:
    """Return the verdict, what to do about each harmed wire, and what wears fastest."""
    crossings = ranked(survey)
    sentences = [verdict(survey), *(_advice(c) for c in crossings if c.taut or c.pinched)]
    if worst := next((c for c in crossings if math.isfinite(c.radius_m)), None):
        sentences.append(
            f"The tightest is {_named(worst)}: {1000 * worst.radius_m:.1f} mm, "
            f"at {survey.times[worst.tightest]:.2f} s."
        )
    if tight := sum(c.radius_m < MIN_DIAMETERS * c.diameter_m for c in crossings):
        sentences.append(
            f"{tight} of {len(crossings)} crossings bend tighter than {MIN_DIAMETERS} diameters, "
            "which is usual on links this short. It wears a wire over many runs, so use "
            "fine-stranded silicone wire."
        )
    worked = max(crossings, key=lambda c: c.cycles * c.strain_range)
    if worked.cycles:
        sentences.append(
            f"Worked hardest is {_named(worked)}: {worked.cycles:g} cycles, over a strain range of "
            f"{100 * worked.strain_range:.0f} %. Look there first if something starts to cut out."
        )
    drags = {c.joint: 0.0 for c in crossings}
    for crossing in crossings:
        drags[crossing.joint] += np.nan_to_num(crossing.torque_max_nm)
    joint = max(drags, key=drags.__getitem__)
    sentences.append(
        f"The wires drag most on {joint}: up to {1000 * drags[joint]:.1f} mN·m, "
        f"{100 * drags[joint] / survey.stall_torque_nm:.0f} % of a servo's stall torque."
    )
    return sentences


def figures(survey: Survey) -> dict[str, Any]:
    """Return the survey in SI units, with None for what has no value."""
    return {
        "duration_s": float(survey.times[-1]),
        "quick": survey.quick,
        "findings": findings(survey),
        "crossings": [
            {
                "wire": c.wire,
                "joint": c.joint,
                "count": c.count,
                "diameter_m": c.diameter_m,
                "slack_m": c.slack_m,
                "radius_min_m": _number(c.radius_m),
                "radius_min_diameters": _number(c.radius_m / c.diameter_m),
                "radius_min_time_s": float(survey.times[c.tightest]),
                "taut": c.taut and c.taut._asdict(),
                "pinched": c.pinched and {**c.pinched._asdict(), "between": c.pinched_between},
                "cycles": c.cycles,
                "strain_range": c.strain_range,
                "torque_max_nm": _number(c.torque_max_nm),
                "angles_rad": c.angles.tolist(),
                "torques_nm": [_number(torque) for torque in c.torques_nm.tolist()],
                "best_slack_m": c.best_slack_m,
                "best_slack_radius_m": c.best_radius_m,
            }
            for c in ranked(survey)
        ],
    }


def _row(c: Crossing, survey: Survey) -> list[str]:
    best = "none fits"
    if c.best_slack_m is not None and c.best_radius_m is not None:
        or_more = "+" if c.best_slack_m == MAX_SLACK_M else ""
        best = f"{1000 * c.best_slack_m:.0f}{or_more} mm (radius {1000 * c.best_radius_m:.1f})"
    return [
        c.wire,
        c.joint,
        _shown(1000 * c.radius_m, "{:.1f} mm"),
        _shown(c.radius_m / c.diameter_m, "{:.1f}"),
        f"{survey.times[c.tightest]:.2f} s",
        _since(c.taut),
        _since(c.pinched),
        f"{c.cycles:g}",
        f"{100 * c.strain_range:.1f} %",
        _shown(1000 * c.torque_max_nm, "{:.1f} mN·m"),
        best,
    ]


def _advice(c: Crossing) -> str:
    harm = "left with no room" if c.pinched else "pulled taut"
    if c.pinched_between:
        harm = f"pinched between {' and '.join(c.pinched_between)}"
    if c.best_slack_m is None or math.isclose(c.best_slack_m, c.slack_m):
        return f"Move a tie of {_named(c)}, which is {harm}."
    return f"Give {_named(c)} a slack of {1000 * c.best_slack_m:.0f} mm: it is {harm}."


def _named(crossing: Crossing) -> str:
    return f"{crossing.wire} at {crossing.joint}"


def _since(spell: Episode | None) -> str:
    return f"at {spell.first_s:.2f} s" if spell else "no"


def _shown(value: float, form: str) -> str:
    return form.format(value) if math.isfinite(value) else "-"


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None
