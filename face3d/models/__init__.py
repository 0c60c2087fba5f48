"""The trained files, and how they are loaded. docs/model-card.md describes them."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError

#: From a (C, H, W) float32 image to (K, axes + 1) points with their errors, and a face logit and log size.
Network = Callable[[np.ndarray], list[np.ndarray]]

SHIPPED = Path(__file__).parent
FILES = ("average.npz", "nose.npz", "locator.onnx", "shape.onnx", "texture.onnx", "points.npz", "accept.npz")


@dataclass(frozen=True)
class Models:
    """A folder of trained files; each is read once, when first needed."""

    folder: Path = SHIPPED

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Return the arrays of `name`.npz."""
        return _arrays(self.folder, f"{name}.npz")

    def network(self, name: str) -> Network:
        """Return the network in `name`.onnx."""
        return _network(self.folder, f"{name}.onnx")

    def logits(self, name: str, features: np.ndarray) -> np.ndarray:
        """Return the (N,) log odds that the classifier in `name`.npz gives to (N, F) features."""
        layers = self.arrays(name)
        for depth in range(layers["depth"]):
            features = (np.maximum(features, 0) if depth else features) @ layers[f"weights{depth}"]
            features += layers[f"biases{depth}"]
        return features[:, 0]


def load_models(model: str | os.PathLike[str] | None = None) -> Models:
    """Return the shipped models, or those in a folder that `face3d train` wrote."""
    if model is None:
        return Models()
    folder = Path(model).resolve()
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise InputError(
            f"{model}: expected a folder written by `face3d train`, but it lacks {', '.join(missing)}."
        )
    return Models(folder)


def fingerprint(model: str | os.PathLike[str] | None = None) -> str:
    """Return a digest that changes whenever the models do."""
    folder = load_models(model).folder
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in FILES)).hexdigest()[:16]


def forget_models() -> None:
    """Have models read from disk again, after training has replaced one."""
    _arrays.cache_clear()
    _network.cache_clear()


@cache
def _arrays(folder: Path, name: str) -> dict[str, np.ndarray]:
    with np.load(folder / name) as file:
        return dict(file)


@cache
def _network(folder: Path, name: str) -> Network:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are too small to share out; batches use the cores
    session = onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {"image": image[None]})
