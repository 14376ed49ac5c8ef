"""The emulator in a graph. The robot is reached only through its port; this adds the truth."""

import threading
from pathlib import Path

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.ros import topics
from ouro_core.ros.body_publisher import BodyPublisher
from ouro_core.ros.nodes import OuroNode
from ouro_hardware.emulator.simulated import emulated_robot


class EmulatorNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("emulator")
        port = self.parameter("port")
        self._emulator, self._sim = emulated_robot(
            self.parameter("faults"),
            seed=self.parameter("seed"),
            world=self.parameter("world"),
            robot=self.parameter("robot"),
            start=self.parameter("start"),
            port=Path(port) if port else None,
        )
        self._truth = BodyPublisher(self, self._sim.design, source=False, truth=True)
        self._driven_distance = 0.0
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(Trigger, topics.SIM_RESET_SERVICE, self._on_reset)
        notify(f"An emulated robot is on {self._emulator.port}.")

    def work(self, stopping: threading.Event) -> None:
        self._emulator.serve(stopping, self._after_step)
        notify(f"True distance while driven: {self._driven_distance:.2f} m.")

    def close(self) -> None:
        self._emulator.close()

    def _after_step(self) -> None:
        if self._emulator.firmware.pulses is not None:
            self._driven_distance = self._sim.distance()
        if round(self._emulator.now() / TELEMETRY_PERIOD) % 2 == 0:
            self._truth.publish(self._sim.truth(), self.get_clock().now().to_msg())

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            for parameter in parameters:
                if parameter.name == "faults":
                    self._emulator.inject(self.checked("faults", parameter.value), replacing=True)
        except OuroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._sim.reset(self._sim.seed + 1)
        self._emulator.firmware.change_battery()
        response.success, response.message = True, f"a new build, with seed {self._sim.seed}"
        return response
