import numpy as np
import pytest


@pytest.fixture
def curved():
    """150 rows of 5 columns, values that no line fits, and three text labels."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(150, 5))
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + 0.1 * rng.normal(size=150)
    return X, y, np.array(["low", "mid", "high"])[np.digitize(y, [-0.5, 0.5])]
