"""A diagnosis in words, and as JSON."""

from typing import Any

from ouro_bag.robot.run import RecordedRun
from ouro_description.body import JOINT_NAMES
from ouro_hardware.faults import Fault, FaultKind
from ouro_report.findings import Finding
from ouro_report.fit.comparison import Fit
from ouro_report.fit.diagnosis import KINDS_OF_DEGREE, ReplayDiagnosis

_CALIBRATE = "Run `ouro calibrate --auto`, which corrects that with nothing taken apart."
_REFIT = "`ouro fit` makes a profile of this robot to train for."
# Each fault has its evidence, and then the next step.
_ADVICE = {
    FaultKind.DELAY: (
        "Commands take about {delay_ms:.0f} ms to act.",
        f"Check the link with `ouro doctor`. If it is sound, {_REFIT}",
    ),
    FaultKind.SLOW: (
        "They turn at about {slew:.1f} rad/s.",
        f"Check the servo rail's voltage. If it is 5 V, {_REFIT}",
    ),
    FaultKind.WEAK: (
        "They stall at about {strength:.0%} of their usual torque.",
        "Check the battery and the 5 V regulator, let hot servos cool, and look for joints that "
        "bind.",
    ),
    FaultKind.DRAIN: (
        "About {drain:.1f} A more flows than the servos' work needs.",
        "Look for a jammed or hot servo, and for a pinched wire.",
    ),
    FaultKind.DEAD: ("It gives no torque.", "Check its plug, wires and gears."),
    FaultKind.WEAK_SERVO: (
        "It gives under half its torque.",
        "Check its plug and gears, and whether it runs hot.",
    ),
    FaultKind.REVERSED: ("It turns the wrong way.", _CALIBRATE),
    FaultKind.HORN: (
        "It sits too far toward the {side}, as if its horn were a tooth off.",
        "Run `ouro calibrate --auto`.",
    ),
    FaultKind.SWAPPED: ("Each of these servos gets the other's commands.", _CALIBRATE),
    FaultKind.IMU_TURNED: ("Its x axis should point toward the head.", _CALIBRATE),
    FaultKind.IMU_UPSIDE_DOWN: ("Its z axis should point out of the robot's back.", _CALIBRATE),
}


def name(*faults: Fault) -> str:
    return ", ".join(map(str, faults)) or "no fault"


def findings(diagnosis: ReplayDiagnosis, has_profile: bool = False) -> list[Finding]:
    fit, found = diagnosis.fit, []
    for fault in fit.guess.faults:
        advice = " ".join(_ADVICE[fault.kind]).format(
            delay_ms=1000 * fit.guess.delay,
            slew=fit.guess.slew,
            strength=fit.guess.strength,
            drain=fit.drain,
            side="back" if fault.amount > 0 else "belly",
        )
        if rival := diagnosis.rivals.get(fault):
            advice += f" It could also be {name(rival)}, which fits nearly as well."
        if has_profile and not diagnosis.is_profile_stale and fault.kind in KINDS_OF_DEGREE:
            advice += " This is against the robot's profile, which may be out of date."
        part = fault.imu or ("link" if fault.kind is FaultKind.DELAY else "servos")
        title = f"Likely difference: {fault}"
        found.append(Finding(fault.kind, title, advice, fault.joints, part))
    if diagnosis.is_profile_stale:
        advice = (
            "The run fits better without its measured values, so those were set aside. Run `ouro "
            "sysid`, and `ouro fit` on a new recording."
        )
        title = "The robot's profile is out of date"
        found.append(Finding("stale_profile", title, advice, part="profile"))
    return found


def advice_for_stop(diagnosis: ReplayDiagnosis | None, own_advice: str) -> str:
    """Put the cure for a stop's cause in place of the robot's advice, which knows of no cause."""
    faults = diagnosis.fit.guess.faults if diagnosis else ()
    if causes := [fault for fault in faults if fault.joints or fault.imu]:
        steps = dict.fromkeys(_ADVICE[fault.kind][1] for fault in causes)
        return " ".join([f"The likely cause is {name(*causes)}.", *steps])
    if faults or (diagnosis and diagnosis.is_trusted):
        return own_advice
    return (
        f"If it is newly built or rewired, run `ouro calibrate --auto` first. {own_advice}".strip()
    )


def all_clear(diagnosis: ReplayDiagnosis | None, run: RecordedRun) -> Finding:
    """Return what is said of a run in which nothing was found."""
    if diagnosis is None:
        needed = ("imu_head/data_raw", "imu_mid/data_raw", "latch", "servo/command")
        why = "The robot was not driven, heard and upright for a quarter of a second at a time."
        if lacking := [topic for topic in needed if topic in run.missing]:
            why = f"The bag has no messages on {', '.join(lacking)}."
        return Finding("not_compared", "Not compared with the simulator", why)
    if not diagnosis.is_trusted:
        why = "The robot hardly moved, or moved as no simulated one does."
        return Finding("unclear", "Unclear: no fault could be ruled out", f"{why} {next_step(run)}")
    why = "A robot within the ranges that the policies were trained on fits this run."
    if run.has_profile:
        why = "A robot like the one in its profile fits this run."
    doubts = []
    if closest := diagnosis.ranked[0].guess.faults:
        doubts.append(f"The closest fit has {name(*closest)}, but that is too doubtful to say.")
    if diagnosis.hidden:
        doubts.append("The run moves some joints alike, which would hide a swap of them.")
    advice = " ".join([why, *doubts, next_step(run)]) if doubts else why
    return Finding("none", "No fault found", advice)


def next_step(run: RecordedRun) -> str:
    """Advise a way to better evidence, which is never the recording that was just made."""
    behaviors = {name for _, name in run.behaviors} or {run.settings.get("behavior", "identify")}
    if "identify" in behaviors:
        return "Lay it on a clear, level floor and run `ouro calibrate --auto`."
    return "A recording of `behavior:=identify` on a clear floor tells much more."


def as_json(diagnosis: ReplayDiagnosis, lateness: float) -> dict[str, Any]:
    def described(fit: Fit) -> dict[str, Any]:
        first = next(iter(fit.guess.faults), None)
        return {
            "fault": first.kind if first else "none",
            "joint": JOINT_NAMES[first.joints[0]] if first and first.joints else None,
            "name": name(*fit.guess.faults),
            "delay": fit.guess.delay + lateness,
            "slew": fit.guess.slew,
            "strength": fit.guess.strength,
            "misfit": fit.misfit,
            "agreement": fit.agreement,
        }

    return {
        **described(diagnosis.fit),
        "servo_load": diagnosis.fit.load.tolist(),
        "suspects": list(map(described, diagnosis.ranked)),
    }
