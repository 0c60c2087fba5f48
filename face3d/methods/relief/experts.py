"""Local experts: how much a point's descriptors favour a landmark over the surface around it."""

import numpy as np

from face3d.methods.relief.lessons import Lesson, kind
from face3d.methods.store import Arrays

# The penalty on the weights.
_RIDGE = 0.3


def with_products(descriptors: np.ndarray) -> np.ndarray:
    """Append all products of two columns, so that a linear expert can prefer a value to both its sides."""
    first, second = np.triu_indices(descriptors.shape[1])
    return np.c_[descriptors, descriptors[:, first] * descriptors[:, second]]


def fit_experts(taught: dict[str, Lesson]) -> Arrays:
    """Fit a logistic regression to each lesson. Its two classes weigh the same."""
    return {one: _logistic(*lesson) for one, lesson in taught.items()}


def log_odds(model: Arrays, name: str, descriptors: np.ndarray) -> np.ndarray:
    """Return the (N,) log likelihood ratios of a landmark for (N, D) descriptors."""
    weights = model[kind(name)]
    return descriptors @ weights[:-1] + weights[-1]


def _logistic(descriptors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the (D + 1,) weights of the descriptors and of a constant."""
    from sklearn.linear_model import LogisticRegression

    # A row of zeros moves no weight. One for each class lets a landmark that no sample shows be learnt too.
    design = np.pad(np.c_[descriptors, np.ones(len(labels))], ((0, 2), (0, 0)))
    labels = np.append(labels, [True, False])
    machine = LogisticRegression(C=1 / _RIDGE, fit_intercept=False, solver="newton-cholesky", tol=1e-6)
    weights = machine.fit(design, labels).coef_[0]
    weights[-1] -= np.log(labels.sum() / (~labels).sum())
    return weights.astype(np.float32)
