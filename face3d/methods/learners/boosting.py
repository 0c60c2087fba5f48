"""Gradient-boosted decision trees for two classes."""

import numpy as np

from face3d.methods.store import Arrays


def fit_boosted(
    features: np.ndarray, labels: np.ndarray, trees: int, leaves: int, rng: np.random.Generator
) -> Arrays:
    """Fit trees to (N, F) features, in which NaN is a value of its own, and (N,) boolean labels."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    machine = HistGradientBoostingClassifier(
        learning_rate=0.12,
        max_iter=trees,
        max_leaf_nodes=leaves,
        l2_regularization=3.0,
        max_features=0.3,
        max_bins=31,
        early_stopping=False,
        random_state=int(rng.integers(2**31)),
    ).fit(np.where(np.isnan(features).all(axis=0), 0, features), labels)  # It cannot bin an empty column.
    tables = [tree.nodes for (tree,) in machine._predictors]  # scikit-learn has no public way to these
    sizes, nodes = [len(table) for table in tables], np.concatenate(tables)
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.c_[nodes["left"], nodes["right"]] + np.repeat(roots, sizes)[:, None]
    leaf = nodes["is_leaf"].astype(bool)
    children[leaf] = np.flatnonzero(leaf)[:, None]  # A leaf leads to itself.
    return {
        "feature": nodes["feature_idx"].astype(np.uint16),
        "threshold": nodes["num_threshold"].astype(np.float32),
        "missing_left": nodes["missing_go_to_left"].astype(bool),
        "children": children.astype(np.uint16),
        "value": np.where(leaf, nodes["value"], 0).astype(np.float16),
        "roots": roots.astype(np.uint16),
        "depth": nodes["depth"].max(),
        "prior": machine._baseline_prediction.ravel()[0],
    }


def boosted_log_odds(model: Arrays, features: np.ndarray) -> np.ndarray:
    """Return the (N,) log odds of the true class for (N, F) features."""
    nodes = np.tile(model["roots"], (len(features), 1))
    for _ in range(model["depth"]):
        values = np.take_along_axis(features, model["feature"][nodes].astype(np.intp), axis=1)
        left = np.where(np.isnan(values), model["missing_left"][nodes], values <= model["threshold"][nodes])
        nodes = model["children"][nodes, (~left).astype(np.intp)]
    return model["prior"] + model["value"][nodes].sum(axis=1, dtype=float)
