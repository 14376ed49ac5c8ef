"""The recorder node: every topic of one robot into a bag, with the run's settings."""

import json
import re
import threading
import time
from pathlib import Path

from std_msgs.msg import String

from ouro_bag.robot import settings
from ouro_bag.robot.topic_recorder import TopicRecorder
from ouro_common.errors import OuroError
from ouro_common.messages import notify, warn
from ouro_common.wording import command_line
from ouro_core.ros import topics
from ouro_core.ros.nodes import OuroNode

_SETTINGS = topics.Topic(settings.TOPIC, String, depth=1, latched=True)
_SHARED = "diagnostics|tf|tf_static|rosout|parameter_events"
_STEP_SECONDS = 0.1
_LAST_WORDS_SECONDS = 0.3  # The other nodes still send a little as they end.


class RecorderNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._folder = Path(self.parameter("folder") or "recording").expanduser().absolute()
        text = settings.encode(json.loads(self.parameter("settings")))
        _SETTINGS.publisher(self).publish(String(data=text))
        prefix = topics.frame_prefix(self)
        self._listener = re.sub(r"\W", "_", f"{prefix}bag_recorder")
        self._pattern = f"^/({prefix}.*|{_SHARED})$"
        try:
            # The writer insists on making the folder. This fails unless it is new or empty.
            self._folder.mkdir(parents=True, exist_ok=True)
            self._folder.rmdir()
            self._recorder = TopicRecorder(
                self._folder, self._listener, self.get_namespace(), self._pattern
            )
        except OSError as error:
            advice = "Give a new folder, in a place that can be written."
            raise OuroError(
                f"cannot record to {self._folder}: {_cause(error)}. {advice}"
            ) from error

    def helper_nodes(self) -> dict[str, str]:
        return {self._listener: self._pattern}

    def work(self, stopping: threading.Event) -> None:
        began = time.monotonic()
        notify(f"Recording to {self._folder}.")
        try:
            while not stopping.wait(_STEP_SECONDS):
                self._recorder.step()
            time.sleep(_LAST_WORDS_SECONDS)
            self._recorder.close()
        except OSError as error:
            warn(
                f"The recording has ended after {time.monotonic() - began:.0f} s: {_cause(error)}. "
                f"What came before is kept in {self._folder}, and the robot runs on."
            )
            self.roll_call.clear_helper_nodes()
            stopping.wait()
        else:
            command = command_line("ouro", "report", self._folder, "--out", "report.html")
            notify(f"Recorded. Next: {command}")


def _cause(error: OSError) -> str:
    return error.strerror or str(error)
