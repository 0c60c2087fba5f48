"""Back from an exported network to one that can be trained."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import nn

from face3d.core.names import MODEL_POINTS
from face3d.render.window import Window
from face3d.training.network import PointNetwork


def load_network(path: Path, window: Window) -> PointNetwork:
    """Rebuild the network in an ONNX file. Its batch norms stay folded into the convolutions."""
    graph = onnx.load(path).graph
    arrays = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    weights = {name.removeprefix("network."): array for name, array in arrays.items()}
    for node in graph.node:
        if node.op_type == "Conv":
            module = _module_name(node.name)
            weights[f"{module}.weight"], weights[f"{module}.bias"] = (arrays[name] for name in node.input[1:])
    stem, axes = weights["stem.0.weight"], weights["readout"].shape[2] - 1
    widths = [len(stem), *(len(weights[f"down.{level}.0.0.weight"]) for level in range(3))]
    # The export keeps the prior and the average depths, the only part of the average in use, without names.
    by_shape = {array.shape: array for name, array in arrays.items() if name.startswith("onnx::")}
    count = len(MODEL_POINTS)
    network = PointNetwork(window, stem.shape[1], widths, np.zeros((count, axes)), 1.0)
    weights["prior"] = by_shape[tuple(network.prior.shape)]
    weights["average"] = np.c_[
        np.zeros((count, 2)), by_shape[count, 1] if axes == 3 else np.empty((count, 0))
    ]
    _drop_batch_norms(network)
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network


def _module_name(node_name: str) -> str:
    """Turn "/network/down.0/down.0.1/layer/layer.0/Conv" into "down.0.1.layer.0"."""
    scopes = node_name.split("/")[2:-1]
    return ".".join(
        s for s, inner in zip(scopes, [*scopes[1:], ""], strict=True) if not inner.startswith(f"{s}.")
    )


def _drop_batch_norms(network: PointNetwork) -> None:
    for layer in list(network.modules()):
        if isinstance(layer, nn.Sequential) and isinstance(layer[1], nn.BatchNorm2d):
            layer[0].bias, layer[1] = nn.Parameter(torch.zeros(layer[1].num_features)), nn.Identity()
