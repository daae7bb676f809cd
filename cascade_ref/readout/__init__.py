"""The trained stage: a hypercube CNN and ridge, as two methods behind one door."""

from .readout import METHODS, Readout
from .trained import Trained
