"""Many small models kept in one flat dictionary of arrays."""

from collections.abc import Sequence

import numpy as np

from face3d.methods.store import Arrays


def nested(**parts: Arrays) -> Arrays:
    """Return several models as one, each under its name."""
    return {f"{name}.{key}": array for name, model in parts.items() for key, array in model.items()}


def part(model: Arrays, name: str) -> Arrays:
    """Return the model that was `nested` under a name."""
    return {key.removeprefix(f"{name}."): array for key, array in model.items() if key.startswith(f"{name}.")}


def stacked(models: Sequence[Arrays]) -> Arrays:
    """Return models of one form as one, whose arrays have a first axis more."""
    return {key: np.stack([model[key] for model in models]) for key in models[0]}


def each(model: Arrays) -> list[Arrays]:
    """Return the models that were `stacked`."""
    return [dict(zip(model, arrays, strict=True)) for arrays in zip(*model.values(), strict=True)]
