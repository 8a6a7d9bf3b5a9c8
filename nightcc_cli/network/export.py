"""Exporting a network's graph to ONNX, without its weights, so that one graph serves every model of that shape."""

import io
import tempfile
import warnings
from pathlib import Path

import onnx
import onnxruntime
import torch

from nightcc_cli.network.architecture import Architecture
from nightcc_cli.network.ensemble import MirrorEnsemble
from nightcc_cli.network.unet import UNet

_OPSET = 20
_VIEWS = ["first_view", "second_view"]


def _simplified(graph: bytes) -> onnx.ModelProto:
    """With all arithmetic on shapes done, which would otherwise be most of the time that opening takes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "graph.onnx")
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def export_graph(architecture: Architecture, paper_uncertainty: bool) -> tuple[bytes, dict[str, tuple[int, ...]]]:
    """The graph for one photo, with each weight left as an external tensor; and the weights' shapes by name."""
    ensemble, traced = MirrorEnsemble(UNet(architecture), paper_uncertainty).eval(), io.BytesIO()
    views = tuple(torch.rand(1, side, side, 3) for side in architecture.view_sizes)
    for tensor in ensemble.state_dict().values():
        tensor.normal_(0, 0.01)  # the exporter would merge weights that are equal
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            ensemble,
            views,
            traced,  # type: ignore[arg-type]
            input_names=_VIEWS,
            opset_version=_OPSET,
            dynamo=False,  # the newer exporter takes many times as long
            export_params=False,
            do_constant_folding=False,
        )
    model = _simplified(traced.getvalue())
    for weight in model.graph.input[len(_VIEWS) :]:
        shape = [dimension.dim_value for dimension in weight.type.tensor_type.shape.dim]
        tensor = model.graph.initializer.add(name=weight.name, data_type=onnx.TensorProto.FLOAT, dims=shape)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="model")
    del model.graph.input[len(_VIEWS) :], model.graph.value_info[:], model.opset_import[1:]
    for node in model.graph.node:
        node.ClearField("name")
    return model.SerializeToString(), {name: tuple(t.shape) for name, t in ensemble.network.state_dict().items()}
