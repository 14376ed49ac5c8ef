"""Recording with `ros2 bag record`."""

import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ament_index_python import has_resource

from ouro_common.signals import end_with_parent

# Left alone, it keeps several seconds of a run in memory before it writes any.
_SMALL_CHUNKS = 'chunkSize: 65536\ncompression: "Zstd"\ncompressionLevel: "Fast"\n'
_GRACE_SECONDS = 6.0


def has_stock_recorder() -> bool:
    with suppress(OSError):  # No ROS install is sourced.
        installed = (has_resource("packages", name) for name in ("ros2bag", "rosbag2_storage_mcap"))
        return all(installed) and shutil.which("ros2") is not None
    return False


class StockRecording:
    def __init__(self, folder: Path, name: str, pattern: str) -> None:
        self._folder = folder
        self._scratch = tempfile.TemporaryDirectory(prefix="ouro-")
        storage = Path(self._scratch.name, "mcap.yaml")
        storage.write_text(_SMALL_CHUNKS)
        options = {
            "--output": folder,
            "--storage": "mcap",
            "--storage-config-file": storage,
            "--max-cache-size": 0,
            "--regex": pattern,
            "--node-name": name,
        }
        words = [str(word) for option in options.items() for word in option]
        self._process = subprocess.Popen(
            ["ros2", "bag", "record", *words, "--disable-keyboard-controls"],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            start_new_session=True,  # so that it is interrupted once, by us
            preexec_fn=end_with_parent,
        )

    def step(self) -> None:
        """Raises OSError if the recording has ended."""
        if (code := self._process.poll()) is not None:
            self._scratch.cleanup()
            raise OSError(f"ros2 bag record ended with code {code}")
        # Its MCAP writer takes no notice of a write that fails.
        if self._folder.exists() and shutil.disk_usage(self._folder).free < 1 << 20:
            self.close()
            raise OSError("No space left on device")

    def close(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._scratch.cleanup()
