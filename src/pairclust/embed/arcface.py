"""An ArcFace-style ONNX file: aligned RGB crops in, one embedding each out."""

from pathlib import Path

import numpy as np

from pairclust.embed.align import SIDE
from pairclust.embed.extra import needs_extra
from pairclust.errors import InputError

with needs_extra("photos"):
    import onnx
    import onnxruntime

_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}
_CUDA = "CUDAExecutionProvider"


class ArcFace:
    """Threads may share an instance."""

    def __init__(self, weights: np.ndarray, gpu: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        providers = [_CUDA] * (gpu and has_gpu()) + ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(weights.tobytes(), options, providers)
        self._input = self._session.get_inputs()[0]
        shape = [size if isinstance(size, int) and size > 0 else None for size in self._input.shape]
        self._channels_first = len(shape) == 4 and shape[1] == 3
        if len(shape) != 4 or 3 not in (shape[1], shape[3]) or shape[2] != shape[3 if self._channels_first else 1]:
            raise InputError(f"its input has shape {self._input.shape}, not that of square colour pictures")
        self.side, self._batch = shape[2] or SIDE, shape[0] or 1
        self._type = _TYPES.get(self._input.type, np.float32)
        self._takes_bytes = self._type is np.uint8 or _scales_its_input(weights, self._input.name)

    def __call__(self, crops: np.ndarray) -> np.ndarray:
        pixels = crops if self._takes_bytes else crops / 127.5 - 1
        pixels = (pixels.transpose(0, 3, 1, 2) if self._channels_first else pixels).astype(self._type)
        # One at a time, because many of these files were exported for a fixed batch.
        batches = (np.repeat(crop[None], self._batch, 0) for crop in pixels)
        outputs = np.array([self._session.run(None, {self._input.name: batch})[0][0] for batch in batches])
        if outputs.shape[2:] not in ((), (1, 1)):
            raise InputError(f"it gives shape {outputs.shape[1:]} for a face, not a vector")
        return outputs.reshape(len(crops), -1)


def with_weights(file: np.ndarray, folder: Path) -> np.ndarray:
    """The bytes of a model with any weights that it keeps in other files of `folder`, as PyTorch exports them."""
    model = onnx.load_from_string(file.tobytes())
    before = model.ByteSize()
    onnx.load_external_data_for_model(model, str(folder))
    return file if model.ByteSize() == before else np.frombuffer(model.SerializeToString(), np.uint8)


def has_gpu() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


def _scales_its_input(weights: np.ndarray, name: str) -> bool:
    """Files from MXNet start with their own arithmetic, and take 0 to 255. Those from PyTorch take -1 to 1."""
    for node in onnx.load_from_string(weights.tobytes()).graph.node:
        if name in node.input:
            if node.op_type not in ("Identity", "Cast", "Transpose"):
                return node.op_type in ("Sub", "Add", "Mul", "Div")
            name = node.output[0]
    return False
