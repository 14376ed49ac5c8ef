from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from hardware.rig import Rig, Served, TappedEmulator
from ouro_bringup.cli.robot import real_robot
from ouro_hardware import opening
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """Stands in for the computer's USB ports, so that no test opens a real one."""

    class Bus(list):
        def plug(self, device, vid=0x10C4):
            port = ListPortInfo(str(device), skip_link_detection=True)
            port.vid, port.pid, port.serial_number, port.description = vid, 1, "0001", "CP2102"
            self.append(port)

    bus = Bus()
    monkeypatch.setattr(list_ports, "comports", lambda: list(bus))
    return bus


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def rig(cleanup):
    return lambda *arguments, **options: cleanup(Rig(*arguments, **options))


@pytest.fixture
def hurried(monkeypatch, cleanup):
    """Makes emulators that run in lock-step with whatever opens their ports in this process."""
    made = []

    def backend(port, baud, robot_id, await_port):
        (emulator,) = (each for each in made if Path(each.port).samefile(port))
        return LockStepBackend(emulator, baud=baud, robot_id=robot_id)

    def make(*arguments, **options):
        made.append(cleanup(TappedEmulator(*arguments, **options)))
        return made[-1]

    monkeypatch.setattr(opening, "SerialBackend", backend)
    return make


@pytest.fixture
def build(hurried):
    """As `hurried`, around a simulated build. Returns the port."""

    def make(faults="", start="flat", **options):
        sim = SimBackend(510, start, Conditions(replace(REALISTIC, packet_loss=None)))
        return hurried(faults, sim, seed=510, set_strength=sim.set_strength, **options).port

    return make


@pytest.fixture
def answers(monkeypatch):
    """Gives the commands a terminal. They take their answers from this list, which logs them."""

    class Answers(list):
        def ask(self, question):
            self.questions.append(question)
            if isinstance(answer := self.pop(0), BaseException):
                raise answer
            return answer

    given = Answers()
    given.questions = []
    monkeypatch.setattr(real_robot, "has_terminal", lambda: True)
    monkeypatch.setattr(real_robot, "ask", given.ask)
    return given


@pytest.fixture
def serve(cleanup):
    """Starts an emulator in real time."""
    return lambda *args, **options: cleanup(Served(TappedEmulator(*args, **options))).emulator
