"""A small two-class support vector machine."""

import numpy as np

from face3d.methods.store import Arrays

_COST = 4.0


def fit_svm(features: np.ndarray, labels: np.ndarray, rng: np.random.Generator, centres: int = 64) -> Arrays:
    """Train a reduced SVM, whose RBF kernel rests on a few centres, so that its size is fixed.

    Parameters
    ----------
    features : (N, D) array
        Centred here and scaled as a whole: the columns keep their relative weights.
    labels : (N,) bool array
        The two classes weigh the same, however many examples each has.
    rng : Generator
    centres : int
        How many k-means centres, half from each class, carry the kernel; 0 makes the machine linear.

    Returns
    -------
    dict of arrays
        For `svm_scores`.
    """
    from sklearn.svm import LinearSVC

    labels = np.asarray(labels, bool)
    spread = max(float(features.var(axis=0).sum()), 1e-12)
    model = {"spread": np.array(spread, np.float32)}
    if centres:
        model["centres"] = np.vstack(
            [_centres(features[side], centres // 2, rng) for side in (labels, ~labels)]
        )
        values, vectors = np.linalg.eigh(_kernel(model, model["centres"]).astype(float))
        whitening = vectors / np.sqrt(np.maximum(values, 1e-4))
        basis = _kernel(model, features)
    else:
        whitening, basis = np.eye(features.shape[1]) / np.sqrt(spread), features
    mean = basis.mean(axis=0)
    machine = LinearSVC(C=_COST, class_weight="balanced", dual=False, tol=1e-3)
    machine.fit((basis - mean) @ whitening, labels)
    weights = whitening @ machine.coef_[0]
    bias = machine.intercept_[0] - mean @ weights
    return model | {"weights": weights.astype(np.float32), "bias": np.array(bias, np.float32)}


def svm_scores(model: Arrays, features: np.ndarray) -> np.ndarray:
    """Return the (N,) decision values of (N, D) features: positive for the true class, 1 on its margin."""
    return (_kernel(model, features) if "centres" in model else features) @ model["weights"] + model["bias"]


def _centres(features: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    from sklearn.cluster import KMeans

    centres = np.unique(features[rng.permutation(len(features))[: 40 * count]], axis=0)
    if len(centres) > count:
        clusters = KMeans(count, n_init=1, max_iter=10, random_state=int(rng.integers(2**31)))
        centres = clusters.fit(centres).cluster_centers_
    return np.resize(centres, (count, features.shape[1])).astype(np.float16)


def _kernel(model: Arrays, features: np.ndarray) -> np.ndarray:
    centres, features = model["centres"].astype(np.float32), np.asarray(features, np.float32)
    squared = (features**2).sum(axis=1)[:, None] - 2 * features @ centres.T + (centres**2).sum(axis=1)
    return np.exp(-np.maximum(squared, 0) / (2 * model["spread"]))
