"""A diagnosis in words, and as JSON."""

from typing import Any

from ouro_bag.robot.run import RecordedRun
from ouro_description.body import JOINT_NAMES
from ouro_report.findings import Finding
from ouro_report.fit.comparison import Fit
from ouro_report.fit.diagnosis import Diagnosis
from ouro_report.fit.guess import Fault

_CALIBRATE = "`ouro calibrate --auto` checks that, and corrects it with nothing taken apart."
_REFIT = "`ouro fit` makes a profile of this robot to train for."
# Kind: (its name, its advice).
_WORDS = {
    "delay": (
        "more delay",
        "Commands take about {delay_ms:.0f} ms to act. Check the link with `ouro doctor`. If it "
        f"is sound, {_REFIT}",
    ),
    "slow": (
        "slower servos",
        "They turn at about {slew:.1f} rad/s. Check the servo rail's voltage. If it is 5 V, "
        + _REFIT,
    ),
    "weak": (
        "weaker servos",
        "They stall at about {strength:.0%} of their usual torque. Check the battery and the "
        "5 V regulator, let hot servos cool, and look for joints that bind.",
    ),
    "drain": (
        "current that no motion explains",
        "About {drain:.1f} A more flows than the servos' work needs. Look for a jammed or hot "
        "servo, and for a pinched wire.",
    ),
    "dead": ("a dead servo at {joints}", "It gives no torque. Check its plug, wires and gears."),
    "weak_servo": (
        "a weak servo at {joints}",
        "It gives under half its torque. Check its plug and gears, and whether it runs hot.",
    ),
    "reversed": ("a reversed servo at {joints}", f"It turns the wrong way. {_CALIBRATE}"),
    "horn": (
        "a wrong centre at {joints}",
        "It sits too far toward the {side}, as if its horn were a tooth off. Run "
        "`ouro calibrate --auto`.",
    ),
    "swapped": (
        "swapped channels at {joints}",
        f"Each of these servos gets the other's commands. {_CALIBRATE}",
    ),
    "imu_turned": (
        "the {imu} IMU turned by {amount}°",
        f"Its x axis should point toward the head. {_CALIBRATE}",
    ),
    "imu_upside_down": (
        "the {imu} IMU upside down",
        f"Its z axis should point out of the robot's back. {_CALIBRATE}",
    ),
}
_PARTS = {"delay": "link", "slow": "servos", "weak": "servos", "drain": "servos"}


def name(*faults: Fault) -> str:
    names = [
        _WORDS[fault.kind][0].format(
            joints=" and ".join(JOINT_NAMES[joint] for joint in fault.joints),
            imu=fault.imu.removeprefix("imu_"),
            amount=fault.amount,
        )
        for fault in faults
    ]
    return ", ".join(names) or "no fault"


def findings(diagnosis: Diagnosis) -> list[Finding]:
    fit, found = diagnosis.fit, []
    for fault in fit.guess.faults:
        advice = _WORDS[fault.kind][1].format(
            delay_ms=1000 * fit.guess.delay,
            slew=fit.guess.slew,
            strength=fit.guess.strength,
            drain=fit.drain,
            side="back" if fault.amount > 0 else "belly",
        )
        if rival := diagnosis.rivals.get(fault):
            advice += f" It could also be {name(rival)}, which fits nearly as well."
        title, part = f"Likely difference: {name(fault)}", fault.imu or _PARTS.get(fault.kind, "")
        found.append(Finding(fault.kind, title, advice, fault.joints, part))
    return found


def all_clear(diagnosis: Diagnosis | None, run: RecordedRun) -> Finding:
    """What is said of a run in which nothing was found."""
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
    doubts = []
    if closest := diagnosis.ranked[0].guess.faults:
        doubts.append(f"The closest fit has {name(*closest)}, but by too little to say so.")
    if diagnosis.hidden:
        doubts.append("The run moves some joints alike, which would hide a swap of them.")
    advice = " ".join([why, *doubts, next_step(run)]) if doubts else why
    return Finding("none", "No fault found", advice)


def next_step(run: RecordedRun) -> str:
    """For evidence that is too thin. Never the recording that was just made."""
    behaviors = {name for _, name in run.behaviors} or {run.settings.get("behavior", "identify")}
    if "identify" in behaviors:
        return "Lay it on a clear, level floor and run `ouro calibrate --auto`."
    return "A recording of `behavior:=identify` on a clear floor tells much more."


def as_json(diagnosis: Diagnosis, lateness: float) -> dict[str, Any]:
    def described(fit: Fit) -> dict[str, Any]:
        first = next(iter(fit.guess.faults), Fault("none"))
        return {
            "fault": first.kind,
            "joint": JOINT_NAMES[first.joints[0]] if first.joints else None,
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
