import threading
import uuid

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.experimental import EventsExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from support.processes import wait_until


class Probe:
    def __enter__(self):
        self.namespace = f"test_{uuid.uuid4().hex[:8]}"
        self.argument = f"namespace:={self.namespace}"
        self.awaited = "wait_for:=probe"  # for a test that must hear the very first message
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self._context)
        self._executor = EventsExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _spin(self):
        while not self._done.is_set():
            self._executor.spin_once(0.05)

    def collect(self, topic):
        """A list that fills with a topic's messages."""
        messages = []
        qos = topic.qos()
        qos.depth = 5000
        self.node.create_subscription(topic.type, topic.name, messages.append, qos)
        return messages

    def call(self, kind, name, **request):
        client = self.node.create_client(kind, name)
        wait_until(client.service_is_ready)
        future = client.call_async(kind.Request(**request))
        wait_until(future.done)
        return future.result()

    def set_parameter(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]
