"""Calibration by hand: each joint's centre and direction, while the servos keep holding."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from ouro_description.body import JOINT_NAMES
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import CENTRE_RANGE, US_PER_RADIAN
from ouro_hardware.procedures.poser import Poser, bent

INTRODUCTION = """\
Lay the robot flat on its belly, on a level desk. j1 is the joint nearest the tail.
For each joint, nudge the pulse until its two links line up. Lifting that end off the desk helps.
  + or -     10 µs        ++ or --   50 µs        1520   that pulse        Enter   they line up
If another joint moves than the one named, plugs are swapped: use `ouro calibrate --auto`."""

_NUDGES = {"+": 10, "-": -10, "++": 50, "--": -50}
_PROBE_US = 150
_SETTLE_SECONDS = 0.3


def confirm(ask: Callable[[str], str], question: str) -> bool:
    while (answer := ask(f"{question} [y/n] ").strip().lower()) not in ("y", "yes", "n", "no"):
        question = "Please answer y or n."
    return answer.startswith("y")


class Guide:
    """A dialogue that edits the backend's calibration, so the servos show each change at once."""

    def __init__(self, backend: SerialBackend, poser: Poser, ask: Callable[[str], str]) -> None:
        """Keep `ask`, which shows a question and blocks until the answer."""
        self._backend = backend
        self._poser = poser
        self._ask = ask

    def calibrate(self) -> None:
        for joint in range(len(JOINT_NAMES)):
            self._find_centre(joint)
            self._find_direction(joint)

    def ask(self, question: str) -> str:
        """Ask on another thread, since the firmware drops the servos after 0.3 s of silence."""
        answer: Future[str] = Future()

        def wait_for_user() -> None:
            try:
                answer.set_result(self._ask(question))
            except Exception as error:
                answer.set_exception(error)

        self._poser.hold(_SETTLE_SECONDS)
        threading.Thread(target=wait_for_user, daemon=True).start()
        self._poser.hold_while(lambda: not answer.done())
        return answer.result().strip().lower()

    def _find_centre(self, joint: int) -> None:
        low, high = CENTRE_RANGE
        hint = ""
        while True:
            centre = self._backend.calibration.centre_us[joint]
            answer = self.ask(f"{hint}{JOINT_NAMES[joint]} is at {centre:g} µs: ")
            if not answer:
                return
            is_pulse = answer.isdecimal() and len(answer) < 10
            wanted = int(answer) if is_pulse else centre + _NUDGES.get(answer, float("nan"))
            hint = ""
            if low <= wanted <= high:
                self._backend.calibration = self._backend.calibration.with_centre(joint, wanted)
            else:
                hint = f"Type +, -, ++, --, or a pulse; it must stay from {low} to {high}.\n"

    def _find_direction(self, joint: int) -> None:
        name = JOINT_NAMES[joint]
        self._backend.calibration = self._backend.calibration.with_sign(joint, 1)
        self._poser.glide(bent(**{name: _PROBE_US / US_PER_RADIAN}))
        lifted = confirm(
            self.ask,
            f"{name} now has {_PROBE_US} µs more. Did it fold toward the back, like a V, lifting "
            "the link on its head side?",
        )
        self._poser.glide(bent())
        self._backend.calibration = self._backend.calibration.with_sign(joint, 1 if lifted else -1)
