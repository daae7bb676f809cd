"""Raman baseline removal. docs/raman.md describes it."""

from cascade_ref.base import publish

from .blank import scaled_blank
from .faults import Fault
from .mixtures import Correction, correct_all
from .model import BaselineModel, UnlikeError
from .reading import read_spectra

__all__ = [
    "BaselineModel",
    "Correction",
    "Fault",
    "UnlikeError",
    "correct_all",
    "read_spectra",
    "scaled_blank",
]

publish(globals())
