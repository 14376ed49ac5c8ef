"""Know the headings that PlotJuggler, UR's RTDE recorder and `rostopic echo -p` write."""

import re
from collections.abc import Collection, Mapping
from itertools import takewhile
from pathlib import Path

from ouro_common.errors import FileError

_UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_NUMBER = re.compile(r"[-+]?(nan|inf|[\d.]+(e[-+]?\d*)?)|-?")

Rows = dict[int, list[str]]  # The key is the line's number.


def known_headings(
    headings: list[str], kinds: Mapping[str, str], fixed: Collection[str]
) -> dict[str, tuple[str, str]]:
    """Return the joint and the unit of each heading that one of these tools wrote."""
    known = {}
    for heading in filter(topic_of, headings):
        joints = [name for name in kinds if heading.endswith(f"/{name}/position")]
        if joint := max(joints, key=len, default=""):
            known[heading] = joint, "m" if kinds[joint] == "length" else "rad"
    if headings[0] == "time" and headings[1].startswith(("field.", "field0")):
        known["time"] = "time", "ns"
    for field in ("actual_q", "target_q"):
        # The recorder numbers an arm's joints from its base, and names none.
        if axes := [f"{field}_{n}" for n in range(6) if f"{field}_{n}" in headings]:
            turning = [n for n, kind in kinds.items() if kind != "length" and n not in fixed]
            of_ur = [name for ur in _UR_JOINTS for name in turning if name.endswith(f"{ur}_joint")]
            arm = of_ur if len(of_ur) == len(axes) == len(_UR_JOINTS) else turning
            if len(arm) == len(axes) and axes[-1] == f"{field}_{len(arm) - 1}":
                known |= {axis: (name, "rad") for axis, name in zip(axes, arm, strict=True)}
            return known | {"timestamp": ("time", "s")}
    return known


def topic_of(heading: str) -> str:
    """Return the topic of PlotJuggler's heading TOPIC/JOINT/position, or else nothing."""
    parts = heading.rsplit("/", 2)
    return parts[0] if len(parts) == 3 and parts[2] == "position" else ""


def stamp_columns(headings: list[str], topic: str) -> list[tuple[int, float]]:
    """Return the columns that add up to the stamp of a topic's messages, each with its unit."""
    stamp = f"{topic}/header/stamp"
    forms = [{stamp: 1.0}, {f"{stamp}/sec": 1.0, f"{stamp}/nanosec": 1e-9}]
    for form in [*forms, {f"{topic}.header.stamp": 1e-9}] if topic else []:
        if form.keys() <= set(headings):
            return [(headings.index(heading), size) for heading, size in form.items()]
    return []


def is_rostopic(headings: list[str]) -> bool:
    return headings[4:5] == ["field.name0"] and "field.position0" in headings


def by_joint(path: Path, headings: list[str], rows: Rows) -> tuple[list[str], Rows, int | None]:
    """Give each joint of rostopic's rows a column, as PlotJuggler does.

    Its headings fit only the first message: each row names its own joints, after the header's
    four cells. The column of the file's last cell is returned too, if that is a position.
    """
    usual = sum(heading.startswith("field.name") for heading in headings)
    messages = {}
    for number, cells in rows.items():
        count = len(list(takewhile(lambda cell: not _NUMBER.fullmatch(cell), cells[4:]))) or usual
        if len(cells) < 4 + 2 * count:
            raise FileError(path, "lacks a position for each joint; mend or delete it", number)
        messages[number] = dict(zip(cells[4 : 4 + count], cells[4 + count :], strict=False))
    joints = list(dict.fromkeys(name for message in messages.values() for name in message))
    if len(joints) * len(rows) > 10 * sum(map(len, rows.values())):
        raise FileError(path, f"names {len(joints)} joints; export one robot's joint states")
    table = {
        n: [rows[n][0], rows[n][2], *(m.get(j, "") for j in joints)] for n, m in messages.items()
    }
    last = 2 + joints.index(cells[3 + count]) if len(cells) == 4 + 2 * count else None
    return ["time", "field.header.stamp", *(f"field/{j}/position" for j in joints)], table, last
