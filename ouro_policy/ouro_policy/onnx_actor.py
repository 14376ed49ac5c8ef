"""Any network that maps an observation to eight actions, as an ONNX model."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ouro_common.errors import FileError, import_extra
from ouro_common.files import read_bytes
from ouro_description.body import JOINT_COUNT

MAX_BYTES = 100_000_000
DESCRIPTION_KEY = "ouro"  # A model's metadata has our JSON under this key.
_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


class OnnxActor:
    """Runs a model. One that cannot drive the robot raises ValueError, with the reason.

    Attributes:
        size: How many numbers its observation has.
        description: The JSON that `ouro export` leaves in a model, or None.
    """

    def __init__(self, source: Path | bytes) -> None:
        onnxruntime = import_extra("onnxruntime")
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._source = source
        if isinstance(source, Path):
            read_bytes(source, "policy", MAX_BYTES)  # It names a missing or oversized file.
        try:
            # Given a path, it finds the weights that torch leaves in a file beside the model.
            model = str(source) if isinstance(source, Path) else source
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its errors have no base class of their own.
            raise ValueError(f"ONNX Runtime cannot load it: {_first_line(error)}") from error
        self.description = self._session.get_modelmeta().custom_metadata_map.get(DESCRIPTION_KEY)
        self._find_input()
        self._find_output()

    def __call__(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        rows = observations.reshape(-1, self.size)
        batches = [rows] if self._takes_batches else rows.reshape(-1, *self._single_shape)
        actions = [self._run([self._output], batch)[0] for batch in batches]
        return np.reshape(actions, (*observations.shape[:-1], JOINT_COUNT)).astype(np.float32)

    def content(self) -> bytes:
        """Return the whole model, with any weights that lie beside its file."""
        if isinstance(self._source, bytes):
            return self._source
        model = import_extra("onnx").load(self._source)
        if model.ByteSize() > MAX_BYTES:
            raise FileError(self._source, f"is over {MAX_BYTES / 1e6:g} MB, the limit for a policy")
        return model.SerializeToString()

    def _find_input(self) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            names = ", ".join(each.name for each in inputs)
            raise ValueError(f"it takes {names}, where a policy takes only the observation")
        (self._input,) = inputs
        *rows, self.size = self._input.shape or [None]
        is_a_row = len(rows) <= 1 and isinstance(self.size, int) and self.size > 0
        if not is_a_row or self._input.type not in _TYPES:
            raise ValueError(
                f"it takes a {self._input.type} {self._input.shape}, not rows of floats"
            )
        self._takes_batches = bool(rows) and not isinstance(rows[0], int)
        self._single_shape = (*[1] * len(rows), self.size)

    def _find_output(self) -> None:
        """Find the action among the outputs, which often include a value or a spread."""
        names = [each.name for each in self._session.get_outputs()]
        trial = np.linspace(-0.1, 0.1, self.size).reshape(self._single_shape)
        try:
            first, second = (dict(zip(names, self._run(names, trial), strict=True)) for _ in "ab")
        except Exception as error:
            raise ValueError(f"it fails on an observation: {_first_line(error)}") from error
        fitting = [name for name in names if np.size(first[name]) == JOINT_COUNT]
        if not fitting:
            raise ValueError(f"it does not give {JOINT_COUNT} actions")
        self._output = next((n for n in fitting if n.lower() in ("action", "actions")), fitting[0])
        if not np.isfinite(first[self._output]).all():
            raise ValueError("its actions are not finite")
        if not np.array_equal(first[self._output], second[self._output]):
            raise ValueError("its actions are random. Export it with deterministic=True")

    def _run(self, outputs: list[str], observations: NDArray) -> list[NDArray]:
        return self._session.run(
            outputs, {self._input.name: observations.astype(_TYPES[self._input.type])}
        )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2][:200].rstrip(".")
