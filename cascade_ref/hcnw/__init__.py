"""The original's readout files: STEM.hcnw holds the weights and STEM.arch.json the architecture."""

from ..base import publish
from .files import HcnwError, load, load_into, save

__all__ = ["HcnwError", "load", "load_into", "save"]

publish(globals())
