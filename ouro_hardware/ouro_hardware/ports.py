"""Serial ports: opening one, saying why it will not open, and finding it after it drops out."""

import errno
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from ouro_common.errors import OuroError

_WRITE_TIMEOUT = 0.02
# Silicon Labs, WCH, FTDI and Espressif make the USB bridges on ESP32 boards.
_BRIDGE_VENDORS = (0x10C4, 0x1A86, 0x0403, 0x303A)


class Port:
    """A serial port by name, which remembers the adapter behind it."""

    def __init__(self, name: str, baud: int, read_timeout: float) -> None:
        self.name = name
        self.baud = baud
        self._read_timeout = read_timeout
        usb = _usb_ports()
        self._adapter = next((port for port in usb if _is_same(port.device, name)), None)
        self._others = {port.device for port in usb if port is not self._adapter}

    def open(self) -> serial.Serial:
        if holder := _other_holder(self.name):
            raise OuroError(_busy(self.name, holder))
        try:
            # DTR and RTS stay at pyserial's defaults: others can hold an ESP32 in its bootloader.
            return serial.Serial(
                self.name,
                self.baud,
                timeout=self._read_timeout,
                write_timeout=_WRITE_TIMEOUT,
                exclusive=True,
            )
        except (OSError, ValueError, OverflowError) as error:
            raise OuroError(_explain(self.name, self.baud, error)) from error

    def reopen(self) -> serial.Serial | None:
        """Open the same adapter under whatever name it now has. Return None while it is away."""
        if name := self._new_name():
            with suppress(OuroError):
                self.name = name
                return self.open()
        return None

    def _new_name(self) -> str | None:
        if self._adapter is None:
            # A pseudo-terminal never comes back, and its number goes to somebody else's.
            return None if self.name.startswith(("/dev/pts/", "/dev/ttys")) else self.name
        # Cheap adapters share one serial number, so rule out those that never dropped out.
        usb = _usb_ports()
        self._others &= {port.device for port in usb}
        twins = [
            port
            for port in usb
            if _identity(port) == _identity(self._adapter) and port.device not in self._others
        ]
        if len(twins) > 1:  # Opening the wrong one would reset it, so only the socket may decide.
            twins = [port for port in twins if port.location == self._adapter.location]
        return twins[0].device if len(twins) == 1 else None


def likely_dongles() -> dict[str, str]:
    """Return the description of each port that may be an ESP32 board's. No port is opened."""
    return {port.device: port.description for port in _usb_ports() if port.vid in _BRIDGE_VENDORS}


def only_dongle() -> str:
    """Return the port to use when the user has named none, if there is no doubt about it."""
    match list(likely_dongles()):
        case [name]:
            return name
        case []:
            raise OuroError(f"found no dongle. {describe_ports()}")
        case names:
            raise OuroError(
                f"any of {', '.join(names)} could be the dongle, and opening another board's port "
                "would reset it. Name the dongle's: it is the one that goes when you unplug it."
            )


def describe_ports() -> str:
    """Say which ports exist, to someone who has named none or a wrong one."""
    ports = ", ".join(f"{port.device} ({port.description})" for port in _usb_ports())
    found = f"These USB serial ports exist: {ports}." if ports else "No USB serial port exists."
    advice = "Plug the dongle in, with a cable that carries data."
    if sys.platform == "linux":
        advice += " If its port appears and then vanishes, brltty has taken it: remove brltty."
    return f"{found} {advice}"


def _usb_ports() -> list[ListPortInfo]:
    return sorted(port for port in list_ports.comports() if port.vid is not None)


def _identity(port: ListPortInfo) -> tuple[object, ...]:
    return port.vid, port.pid, port.serial_number


def _is_same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _other_holder(name: str) -> str | None:
    """Name a program that has the port open. Linux would give each of us half the bytes."""
    device = Path(os.path.realpath(name))
    if sys.platform != "linux" or not device.is_char_device():
        return None
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if any(file.readlink() == device for file in (process / "fd").iterdir()):
                return f"{(process / 'comm').read_text().strip()} (process {process.name})"
    return None


def _explain(name: str, baud: int, error: Exception) -> str:
    code, text = getattr(error, "errno", None), str(error)
    # On Windows pyserial gives only the name of the error, and a busy port denies access.
    if code in (errno.ENOENT, errno.ENXIO, errno.ENODEV) or "FileNotFoundError" in text:
        return f"there is no port {name}. {describe_ports()}"
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return _busy(name, "another program")
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"no permission to open {name}. Join its group with "
            f"`sudo usermod -aG {shlex.quote(_group_of(name))} $USER`, then log out and in again."
        )
    if isinstance(error, ValueError | OverflowError):
        return f"{name} cannot run at {baud} baud. The dongle uses 921600, or 460800."
    return f"{name} does not work as a serial port ({text}). {describe_ports()}"


def _busy(name: str, holder: str) -> str:
    return f"{name} is busy: {holder} has it open. Close that first."


def _group_of(name: str) -> str:
    with suppress(OSError, KeyError):
        if (group := Path(name).group()) != "root":
            return group
    return "dialout"
