from contextlib import ExitStack, closing

import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from hardware.rig import Rig, Served, TappedEmulator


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
def serve(cleanup):
    """Starts an emulator in real time."""
    return lambda *args, **options: cleanup(Served(TappedEmulator(*args, **options))).emulator
