"""The dongle as the computer sees it: a serial port, here a pseudo-terminal."""

import os
import sys
import tempfile
from collections import deque
from contextlib import suppress
from pathlib import Path

from ouro_common.errors import OuroError
from ouro_hardware.wire import EMULATOR_TAG

_QUEUE_PACKETS = 16
# These two count calls of `read` from the opening of the port. Both are assumptions.
_BOOT_TEXT_AT = 5
_BOOTED_AT = 30
_BOOT_TEXT = b"\r\nrst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)\r\nentry 0x400805e4\r\n"


class Dongle:
    """Resets whenever its port is opened, and prints boot text, as an ESP32 board does.

    `port` is a link to the pseudo-terminal, which is another one after each unplugging.
    `tag` goes ahead of each frame, so that no program takes this robot for a real one.
    """

    tag = EMULATOR_TAG

    def __init__(self, port: Path | None = None) -> None:
        if sys.platform == "win32":
            raise OuroError(
                "the emulator needs a pseudo-terminal, which Windows lacks. Use WSL, or "
                "`ouro run` without a port."
            )
        self._folder = None if port else tempfile.TemporaryDirectory(prefix="ouro-")
        self.port = Path(self._folder.name, "dongle") if self._folder else Path(str(port))
        if self.port.exists():
            raise OuroError(f"{self.port} exists. Remove it, or name another port to make.")
        self._terminal: int | None = None
        self._open_for = 0
        self._queue: deque[bytes] = deque()
        self.plug_in()

    def plug_in(self) -> None:
        if self._terminal is not None:
            return
        import tty  # Windows has none.

        ours, theirs = os.openpty()
        try:
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self.port.unlink(missing_ok=True)
            self.port.symlink_to(os.ttyname(theirs))
        except OSError as error:
            os.close(ours)
            raise OuroError(f"cannot make the port {self.port}: {error.strerror}.") from error
        finally:
            os.close(theirs)
        self._terminal = ours

    def unplug(self) -> None:
        if self._terminal is not None:
            self.port.unlink(missing_ok=True)
            os.close(self._terminal)
            self._terminal, self._open_for = None, 0

    def close(self) -> None:
        self.unplug()
        if self._folder:
            self._folder.cleanup()

    def read(self) -> bytes:
        """Return what the computer has written. Call it once in each telemetry period."""
        was_booted = self._open_for >= _BOOTED_AT
        data, is_open = self._drain()
        self._open_for = self._open_for + 1 if is_open else 0
        if not is_open:
            self._queue.clear()
        if self._open_for == _BOOT_TEXT_AT:
            self._queue.append(_BOOT_TEXT)
        self._flush()
        return data if was_booted else b""

    def write(self, frame: bytes) -> None:
        if self._open_for >= _BOOTED_AT and len(self._queue) < _QUEUE_PACKETS:
            self._queue.append(self.tag + frame)
            self._flush()

    def _drain(self) -> tuple[bytes, bool]:
        """Return the waiting bytes, and whether any program has the port open."""
        data = b""
        try:
            while self._terminal is not None and (chunk := os.read(self._terminal, 4096)):
                data += chunk
        except BlockingIOError:
            return data, True
        except OSError:  # This is how Linux says that the other end is closed.
            pass
        return data, False

    def _flush(self) -> None:
        with suppress(OSError):  # The computer is not reading, so the queue fills.
            while self._terminal is not None and self._queue:
                written = os.write(self._terminal, self._queue[0])
                if rest := self._queue.popleft()[written:]:
                    self._queue.appendleft(rest)
