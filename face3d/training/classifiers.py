"""scikit-learn's classifiers, fitted and turned into the arrays that `Models.logits` reads."""

import warnings

import numpy as np


def fit_classifier(
    features: np.ndarray, labels: np.ndarray, hidden: tuple[int, ...], epochs: int, decay: float
) -> dict[str, np.ndarray]:
    """Fit a perceptron with these hidden layers to (N, F) features and (N,) boolean labels."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    features = features.astype(np.float32)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.1
    network = MLPClassifier(
        hidden, alpha=decay, batch_size=min(256, len(labels)), max_iter=epochs, tol=0, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit((features - mean) / spread, labels)
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0] = weights[0] / spread[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    layers = {"depth": np.array(len(weights))}
    for depth, (matrix, offsets) in enumerate(zip(weights, biases, strict=True)):
        layers |= {f"weights{depth}": np.where(np.abs(matrix) < 1e-8, 0, matrix), f"biases{depth}": offsets}
    return layers
