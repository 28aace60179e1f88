"""Someone else's ONNX model, run the usual way: resize, network, resize back, threshold."""

import os
from pathlib import Path

import cv2
import numpy as np

from lumenseg.errors import UsageError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import, and otherwise it reports home

import onnxruntime


class Peer:
    """The file takes float32 1 × 3 × height × width, RGB in 0..1, and gives one map of probabilities."""

    def __init__(self, path: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or it takes a core from the next job
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no closer common base
            raise UsageError(f"{path} is no ONNX model that ONNX Runtime opens: {error}") from error
        port, *others = self._session.get_inputs()
        sides = port.shape[2:]
        if others or port.type != "tensor(float)" or port.shape[1:2] != [3] or list(map(type, sides)) != [int, int]:
            raise UsageError(f"{path} must take one float32 picture of a fixed size, 1 × 3 × height × width")
        self.path, self.size, self._input = path, (sides[1], sides[0]), port.name

    def prepare(self, rgb: np.ndarray) -> np.ndarray:
        return np.multiply(cv2.resize(rgb, self.size).transpose(2, 0, 1)[None], np.float32(1 / 255), order="C")

    def network(self, image: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self._input: image})[0]

    def probability(self, rgb: np.ndarray) -> np.ndarray:
        maps = self.network(self.prepare(rgb))
        return cv2.resize(maps.reshape(-1, *maps.shape[-2:])[-1], rgb.shape[1::-1])

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        return self.probability(rgb) > 0.5
