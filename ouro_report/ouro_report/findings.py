"""What a report says: each thing that was wrong in a run, and what it does to the wires."""

from dataclasses import dataclass, field
from typing import Any

from ouro_description.body import JOINT_NAMES


@dataclass(frozen=True)
class Finding:
    """What the report says of one fault, or of one stop.

    Attributes:
        kind: A word for programs.
        title: What was wrong, with no full stop.
        advice: The evidence and the next step, in sentences.
        joints: The joints at fault, counted from 0.
        part: With no joints, the part at fault, such as "imu_head", "battery" or "link".
        time: When it happened, if at one moment.
    """

    kind: str
    title: str
    advice: str
    joints: tuple[int, ...] = ()
    part: str = ""
    time: float | None = None

    @property
    def subject(self) -> str:
        return " and ".join(JOINT_NAMES[joint] for joint in self.joints) or self.part

    def as_json(self) -> dict[str, Any]:
        text = f"{self.title}. {self.advice}".strip()
        return {"kind": self.kind, "subject": self.subject, "text": text, "time": self.time}


@dataclass(frozen=True)
class HarnessSummary:
    """What the run does to the shipped harness: a judgement, any cures, and the details."""

    judgement: str
    cures: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)
    figures: dict[str, Any] | None = None
