"""The recorder node: every topic of one robot into a bag, with the run's settings."""

import json
import re
import sys
import threading
import time
from pathlib import Path

from std_msgs.msg import String

from ouro_bringup.bags import settings
from ouro_bringup.bags.own_recording import OwnRecording
from ouro_bringup.bags.stock_recording import StockRecording, has_stock_recorder
from ouro_bringup.launching.parsing import new_folder
from ouro_core.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.nodes import OuroNode, run_node

_SETTINGS = topics.Topic(settings.TOPIC, String, depth=1, latched=True)
_SHARED = "diagnostics|tf|tf_static|rosout|parameter_events"
_STEP_SECONDS = 0.1
_LAST_WORDS_SECONDS = 0.3  # for what the other nodes send as they end


class RecorderNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        try:
            self._folder = Path(new_folder(self.parameter("folder", "") or "recording"))
        except OuroError as error:
            raise OuroError(f"cannot record there: {error}") from error
        arguments = json.loads(self.parameter("settings", "{}"))
        _SETTINGS.publisher(self).publish(String(data=settings.encode(arguments)))
        prefix = topics.frame_prefix(self)
        self._listener = re.sub(r"\W", "_", f"{prefix}bag_recorder")
        self._pattern = f"^/({prefix}.*|{_SHARED})$"
        try:
            self._recording = self._begin(self._pattern)
        except OSError as error:
            raise OuroError(f"cannot record to {self._folder}: {_cause(error)}.") from error

    def deputies(self) -> dict[str, str]:
        return {self._listener: self._pattern}

    def work(self, stopping: threading.Event) -> None:
        began = time.monotonic()
        self.get_logger().info(f"Recording to {self._folder}.")
        try:
            while not stopping.wait(_STEP_SECONDS):
                self._recording.step()
            time.sleep(_LAST_WORDS_SECONDS)
            self._recording.close()
        except OSError as error:
            self.get_logger().error(
                f"The recording has ended after {time.monotonic() - began:.0f} s: {_cause(error)}. "
                f"What came before is kept in {self._folder}, and the robot runs on."
            )
            self.roll_call.dismiss_deputies()
            stopping.wait()
        else:
            self.get_logger().info(f"Recorded. Next: ouro report {self._folder} --out report.html")

    def _begin(self, pattern: str) -> OwnRecording | StockRecording:
        if self._folder.exists():
            self._folder.rmdir()  # it is empty, and both recorders insist on making it
        if has_stock_recorder():
            return StockRecording(self._folder, self._listener, pattern)
        warn = self.get_logger().warning
        return OwnRecording(self._folder, self._listener, self.get_namespace(), pattern, warn)


def _cause(error: OSError) -> str:
    return error.strerror or str(error)


def main() -> int:
    return run_node(RecorderNode)


if __name__ == "__main__":
    sys.exit(main())
