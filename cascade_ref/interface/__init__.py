"""What every model offers in the same way: files and pickles, and scikit-learn's conventions."""

from .estimator import Estimator
from .stored import Stored
