"""A diagnosis in words, and as JSON."""

from typing import Any

from ouro_bag.robot.run import RecordedRun
from ouro_description.body import JOINT_NAMES
from ouro_report.fit.diagnosis import Diagnosis, Suspect

_FAIR_AGREEMENT = 0.5
_NEARLY = 1.05  # the ratio of two misfits
_NAMES = {
    "none": "no fault",
    "delay": "more delay",
    "slow": "slower servos",
    "weak": "weaker servos",
    "dead": "a dead servo at {joint}",
    "reversed": "a reversed servo at {joint}",
}
_ADVICE = {
    "none": "A robot within the ranges that the policies were trained on fits this run.",
    "delay": "Commands take about {delay_ms:.0f} ms to act, where the policies expect "
    "{latest_ms:.0f} at the most. Check the link with `ouro doctor`; or measure the delay with "
    "`ouro sysid`, and train for it.",
    "slow": "They turn at about {slew:.1f} rad/s, where the policies expect {slowest:.1f} or more. "
    "Check the servo rail's voltage; or measure them with `ouro sysid`, and train for that.",
    "weak": "They stall at about {strength:.0%} of their usual torque. Check the battery and the "
    "5 V regulator, let hot servos cool, and look for joints that bind.",
    "dead": "It gives no torque. Check its plug, its wires and its gears.",
    "reversed": "It turns the wrong way. RecordedRun `ouro calibrate` again.",
}


def name(suspect: Suspect) -> str:
    return _NAMES[suspect.kind].format(joint=_joint(suspect))


def headline(diagnosis: Diagnosis | None) -> str:
    if diagnosis is None:
        return "Not compared with the simulator"
    if diagnosis.is_sound:
        return "No fault found"
    return f"Likely difference: {name(diagnosis.verdict)}"


def explanation(diagnosis: Diagnosis | None, run: RecordedRun) -> list[str]:
    if diagnosis is None:
        needed = ("imu_head/data_raw", "imu_mid/data_raw", "latch", "servo/command")
        if lacking := [topic for topic in needed if topic in run.missing]:
            return [f"The bag has no messages on {', '.join(lacking)}."]
        return ["The robot was not driven, heard and upright for a quarter of a second at a time."]
    verdict, sound = diagnosis.verdict, diagnosis.sound
    fit, (closest, second, *_) = diagnosis.fit, diagnosis.fits
    sentences = [
        _ADVICE[verdict.kind].format(
            delay_ms=1000 * fit.guess.delay,
            latest_ms=1000 * sound.delay[1],
            slew=fit.guess.slew,
            slowest=sound.slew[0],
            strength=fit.guess.strength,
        )
    ]
    if closest is not verdict:
        sentences.append(f"The closest fit has {name(closest)}, but by too little to say so.")
    elif verdict is not sound and diagnosis.fits[second].misfit < _NEARLY * fit.misfit:
        sentences.append(f"It could also be {name(second)}, which fits nearly as well.")
    if fit.agreement < _FAIR_AGREEMENT:
        sentences.append(
            "Treat this with caution: the robot hardly moved, or moved as no simulated one does."
        )
    if closest is not verdict or fit.agreement < _FAIR_AGREEMENT:
        sentences.append("Ten seconds of `behavior:=wave` on a clear floor tell much more.")
    return sentences


def as_json(diagnosis: Diagnosis) -> dict[str, Any]:
    def described(suspect: Suspect) -> dict[str, Any]:
        fit = diagnosis.fits[suspect]
        return {
            "fault": suspect.kind,
            "joint": _joint(suspect),
            "delay": fit.guess.delay,
            "slew": fit.guess.slew,
            "strength": fit.guess.strength,
            "misfit": fit.misfit,
            "agreement": fit.agreement,
        }

    return {
        **described(diagnosis.verdict),
        "servo_load": diagnosis.fit.load.tolist(),
        "suspects": list(map(described, diagnosis.fits)),
    }


def _joint(suspect: Suspect) -> str | None:
    return None if suspect.joint is None else JOINT_NAMES[suspect.joint]
