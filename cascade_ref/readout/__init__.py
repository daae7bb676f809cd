"""The trained stage: a hypercube CNN, or a ridge fit in the same form."""

from .readout import Readout, Trained

__all__ = ["Readout", "Trained"]
