"""scikit-learn's perceptrons, fitted and turned into the arrays that `Models.outputs` reads."""

import warnings

import numpy as np


def fit_perceptron(
    features: np.ndarray, targets: np.ndarray, hidden: tuple[int, ...], epochs: int, decay: float
) -> dict[str, np.ndarray]:
    """Fit these hidden layers to (N, F) features, and (N,) boolean labels or (N, T) numbers."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    features = features.astype(np.float32)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.1
    features -= mean
    features /= spread
    network = (MLPClassifier if targets.dtype == bool else MLPRegressor)(
        hidden_layer_sizes=hidden,
        alpha=decay,
        batch_size=min(256, len(targets)),
        max_iter=epochs,
        tol=0,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(features, targets)
        # Small steps at the end settle the weights.
        network.set_params(warm_start=True, learning_rate_init=1e-4, max_iter=epochs // 6 + 1)
        network.fit(features, targets)
    weights, biases = list(network.coefs_), list(network.intercepts_)
    # Half precision packs twice as well, and has no denormal numbers to slow a product.
    weights = [
        matrix.astype(np.float16).astype(np.float32)
        for matrix in (weights[0] / spread[:, None], *weights[1:])
    ]
    biases[0] = biases[0] - mean @ weights[0]
    layers = {"depth": np.array(len(weights))}
    for depth, (matrix, offsets) in enumerate(zip(weights, biases, strict=True)):
        layers |= {f"weights{depth}": matrix, f"biases{depth}": offsets}
    return layers
