"""Running a model on a CPU with ONNX Runtime, which starts ten times as fast as torch and runs twice as fast."""

import numpy as np
import onnxruntime

from nightcc_cli.network.graphs import find_graph
from nightcc_cli.network.model_file import ModelFile
from nightcc_cli.runtime.arrays import Array

_ERRORS_ONLY = 3


class OnnxRunner:
    """Each photo runs alone, on the caller's thread. Any number of threads may call at once, also after a fork."""

    def __init__(self, model: ModelFile, paper_uncertainty: bool) -> None:
        onnxruntime.disable_telemetry_events()
        graph = find_graph(model.architecture, paper_uncertainty)
        model.check_shapes(graph.shapes)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _ERRORS_ONLY
        weights = [onnxruntime.OrtValue.ortvalue_from_numpy(weight) for weight in model.weights.values()]
        options.add_external_initializers([f"network.{name}" for name in model.weights], weights)
        self._session = onnxruntime.InferenceSession(graph.onnx, options, providers=["CPUExecutionProvider"])
        self._inputs = [view.name for view in self._session.get_inputs()]

    def __call__(self, views: list[Array]) -> Array:
        """As `MirrorEnsemble.forward`."""
        feeds = (
            {name: view[index : index + 1] for name, view in zip(self._inputs, views, strict=True)}
            for index in range(len(views[0]))
        )
        return np.concatenate([self._session.run(None, feed)[0] for feed in feeds])
