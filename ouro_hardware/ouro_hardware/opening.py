"""The one way to open a robot on a serial port. Its id finds all that is known of it."""

from pathlib import Path

from ouro_common.messages import notify
from ouro_common.wording import command_line
from ouro_core.options import BAUD, HEAT_BUDGET, ROBOT_ID
from ouro_core.profile import RobotProfile, profile_for
from ouro_core.robot_info import RobotInfo, RobotKind
from ouro_core.stop_rules import UNPLUG, Stop
from ouro_description.design import Design
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import Calibration, named_calibration
from ouro_hardware.heat_record import RememberingRules
from ouro_hardware.ports import only_dongle
from ouro_hardware.store import RobotStore


class OpenRobot:
    """A serial link, and what is known of the robot behind it. `open_robot` makes one.

    Attributes:
        link: The backend.
        named_calibration: The calibration that `load` takes in place of the stored one, if any.
        heat_budget: The budget that `load` gives the rules.
        info: The robot's gain, profile and calibration, once `load` has found them.
        rules: Its stop rules, with its limits and its heat, likewise.
    """

    info: RobotInfo
    rules: "RobotRules"

    def __init__(
        self,
        link: SerialBackend,
        calibration: Calibration | None,
        profile: RobotProfile,
        heat_budget: float,
    ) -> None:
        self.link = link
        self.named_calibration = calibration
        self._profile, self.heat_budget = profile, heat_budget
        self._is_closed = False

    @property
    def store(self) -> RobotStore:
        """The robot's stored state. Only a robot that has been heard says which is its own."""
        assert self.link.is_emulated is not None
        return RobotStore(self.link.robot_id, self.link.is_emulated)

    def load(self, *, may_be_uncalibrated: bool = False, starts_cold: bool = False) -> None:
        """Find the state of the robot that has been heard, and put it in force.

        Args:
            may_be_uncalibrated: It may arm with no calibration, as it must to be given one.
            starts_cold: An emulated robot is new, and neither has nor leaves a heat record.
        """
        store = self.store
        calibration = self.named_calibration or store.calibration()
        may_arm = calibration or may_be_uncalibrated
        self.link.calibration = calibration or Calibration()
        self.info = RobotInfo(
            RobotKind.EMULATED if store.emulated else RobotKind.REAL,
            store.robot_id,
            store.gain(),
            store.profile().merged(self._profile),
            dict(calibration) if calibration else None,
        )
        self.rules = RobotRules(
            None if starts_cold and store.emulated else store.heat_path,
            self.heat_budget,
            self.info.design,
            None if may_arm else Stop("uncalibrated", self._explain_no_calibration()),
        )

    def _explain_no_calibration(self) -> str:
        link = self.link
        command = robot_command(
            ("calibrate", link.port.name, "--auto"), link.robot_id, link.port.baud
        )
        return f"{self.store} has no calibration, so a servo may turn the wrong way. Run {command}"

    def close(self) -> None:
        """Leave the servos limp, and the heat record written."""
        self.link.close()
        if self._is_closed:
            return
        self._is_closed = True
        rules = getattr(self, "rules", None)
        if rules:
            rules.flush()
            if rules.newest:
                notify(str(rules.reserves))
        if self.link.is_emulated is not None and (rules is None or rules.path):
            notify(UNPLUG)


def open_robot(
    port: str | Path | None = None,
    *,
    robot_id: int = ROBOT_ID,
    baud: int = BAUD,
    calibration: str | Path | None = None,
    robot: str | Path | None = None,
    heat_budget: float = HEAT_BUDGET,
    wait: bool = True,
    await_port: bool = False,
) -> OpenRobot:
    """Open a robot with its stored calibration, profile, gain and heat. It is limp until armed.

    Its rules refuse to arm it while it has no calibration.

    Args:
        port: The dongle's serial port. By default it is the only likely one.
        robot_id: The id that robot and dongle were flashed with.
        baud: The dongle's baud rate.
        calibration: A file, or "defaults", in place of the stored calibration.
        robot: A profile's file, whose values are laid over the stored ones.
        heat_budget: Seconds of hard work from cold, before the servos must rest.
        wait: Wait to hear the robot, and load its state. Otherwise the caller does both.
        await_port: The port may appear later.
    """
    # Mistakes in these show before the port is opened, which resets the dongle.
    named, profile = named_calibration(calibration), profile_for(robot)
    link = SerialBackend(str(port or only_dongle()), baud, robot_id, await_port=await_port)
    opened = OpenRobot(link, named, profile, heat_budget)
    if wait:
        try:
            link.wait_for_robot()
            opened.load()
        except BaseException:
            opened.close()
            raise
    return opened


def robot_command(words: tuple[object, ...], robot_id: int, baud: int = BAUD) -> str:
    """Write an `ouro` command in backticks, with the id and baud rate unless they are the usual."""
    if robot_id != ROBOT_ID:
        words += "--robot-id", robot_id
    if baud != BAUD:
        words += "--baud", baud
    return f"`{command_line('ouro', *words)}`"


class RobotRules(RememberingRules):
    """Rules that may also hold a standing reason never to arm."""

    def __init__(
        self, path: Path | None, heat_budget: float, design: Design, refusal: Stop | None
    ) -> None:
        super().__init__(path, heat_budget, design)
        self.refusal = refusal

    def obstacle(self, now: float) -> Stop | None:
        return self.refusal or super().obstacle(now)
