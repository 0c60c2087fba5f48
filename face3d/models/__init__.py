"""The trained files, and how they are loaded. docs/model-card.md describes them."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.names import FIRST_POINTS, Names

#: From a (C, H, W) float32 image, or a batch of patches and their kinds, to the network's answers.
Network = Callable[..., list[np.ndarray]]

SHIPPED = Path(__file__).parent
#: What every folder holds. Version 1 has no more but, from its second release, the head detector.
FILES = ("average.npz", "nose.npz", "locator.onnx", "shape.onnx", "texture.onnx", "points.npz", "accept.npz")
#: What version 2 adds. Its average.npz states the version, and names its points.
LATER_FILES = (
    "local.onnx",
    "local.npz",
    "cover.onnx",
    "head_detector.npz",
    "head_pose.npz",
    "eye.onnx",
    "mouth.onnx",
    "parts.npz",
    "head/ear.onnx",
    "head/side.onnx",
    "head/points.npz",
)
#: A fine-tuned folder lacks this, so that frames too are read by the experts that learnt the lab's points.
FRAME_EXPERT = "frame.onnx"
VERSION = 2
_RENAMED_SINCE_VERSION_1 = {"head_detector": "spotter", "head_pose": "poser"}
#: The model of the face detector that the published methods share, which lies among theirs.
DETECTOR = "detector"


@dataclass(frozen=True)
class Models:
    """A folder of trained files; each is read once, when first needed."""

    folder: Path = SHIPPED

    @property
    def version(self) -> int:
        """The folder's format."""
        return _version(self.folder)

    @property
    def names(self) -> Names:
        """The points of the average face and the other face models, in their order."""
        return _names(self.folder)

    @property
    def for_eyes_and_head(self) -> "Models":
        """The models for movements and the head's points, which move no face point. Version 1 has none."""
        return self if self.version > 1 else Models()

    def has(self, name: str) -> bool:
        """Tell whether there is a model of this name. A stage without one is left out."""
        return _has(self.folder, name)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Return the arrays of `name`.npz."""
        arrays = _arrays(self.folder, name)
        if name == "accept" and self.version == 1:
            return arrays | {"inferred_gain": arrays["error_gain"]}
        return arrays

    def network(self, name: str) -> Network:
        """Return the network in `name`.onnx."""
        return _network(self.folder, name)

    def logits(self, name: str, features: np.ndarray) -> np.ndarray:
        """Return the (N,) log odds that the classifier in `name`.npz gives to (N, F) features."""
        return self.outputs(name, features)[:, 0]

    def outputs(self, name: str, features: np.ndarray) -> np.ndarray:
        """Return the (N, T) outputs of the perceptron in `name`.npz for (N, F) features."""
        layers = self.arrays(name)
        for depth in range(layers["depth"]):
            features = (np.maximum(features, 0) if depth else features) @ layers[f"weights{depth}"]
            features += layers[f"biases{depth}"]
        return features


def load_models(model: str | os.PathLike[str] | None = None) -> Models:
    """Return the shipped models, or those in a folder that `face3d train` wrote."""
    if model is None:
        return Models()
    folder = Path(model).resolve()
    missing = [name for name in FILES if not (folder / name).is_file()]
    if not missing and (version := Models(folder).version) > 1:
        if version > VERSION:
            raise InputError(
                f"{model}: expected models up to version {VERSION}, received {version}. Upgrade face3d."
            )
        missing = [name for name in LATER_FILES if not (folder / name).is_file()]
    if missing:
        raise InputError(
            f"{model}: expected a folder written by `face3d train`, but it lacks {', '.join(missing)}."
        )
    return Models(folder)


def method_file(method: str, model: str | os.PathLike[str] | None = None) -> Path:
    """Return the file of a published method's model, or the `DETECTOR`'s: shipped, or in a folder."""
    path = (SHIPPED if model is None else Path(model).resolve()) / "methods" / f"{method}.npz"
    if not path.is_file():
        raise InputError(
            f"{path.parents[1]}: expected a folder with the model methods/{path.name}, but it has none. "
            f"Add it with `face3d train --method {method}`, or leave the folder out to use the shipped model."
        )
    return path


def fingerprint(model: str | os.PathLike[str] | None = None, method: str | None = None) -> str:
    """Return a digest that changes whenever the models do: the default's, or those of a published method."""
    if method is None or method == "default":
        models = load_models(model)
        paths = [models.folder / name for name in FILES + LATER_FILES * (models.version > 1)]
        paths += [models.folder / FRAME_EXPERT] * models.has("frame")
    else:  # Methods take the average face and the point distribution model from the package.
        paths = [method_file(name, model) for name in (method, DETECTOR)]
        paths += [SHIPPED / "average.npz", SHIPPED / "points.npz"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def forget_models() -> None:
    """Have models read from disk again, after training has replaced one."""
    for cached in (_version, _names, _has, _arrays, _network):
        cached.cache_clear()


def _path(folder: Path, name: str, suffix: str) -> Path:
    renamed = name in _RENAMED_SINCE_VERSION_1 and _version(folder) == 1
    return folder / f"{_RENAMED_SINCE_VERSION_1[name] if renamed else name}{suffix}"


@cache
def _version(folder: Path) -> int:
    return int(_arrays(folder, "average").get("version", 1))


@cache
def _names(folder: Path) -> Names:
    return FIRST_POINTS if _version(folder) == 1 else Names(_arrays(folder, "average")["names"].tolist())


@cache
def _has(folder: Path, name: str) -> bool:
    return any(_path(folder, name, suffix).is_file() for suffix in (".onnx", ".npz"))


@cache
def _arrays(folder: Path, name: str) -> dict[str, np.ndarray]:
    with np.load(_path(folder, name, ".npz")) as file:
        return dict(file)


@cache
def _network(folder: Path, name: str) -> Network:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    onnxruntime = require("onnxruntime")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are too small to share out; batches use the cores
    session = onnxruntime.InferenceSession(
        _path(folder, name, ".onnx"), options, providers=["CPUExecutionProvider"]
    )
    outputs = [output.name for output in session.get_outputs()]

    def run(image: np.ndarray, kinds: np.ndarray | None = None) -> list[np.ndarray]:
        return session.run(
            outputs, {"image": image[None]} if kinds is None else {"image": image, "kind": kinds}
        )

    return run
