"""Pickles of releases 0.1 and 0.2 name inner modules. These are the ones that have moved since."""

import sys

from .base import errors
from .data import target_coding
from .frozen import probe
from .model import cascade
from .readout import network, training

MOVED = {"network": network, "probe": probe, "targets": target_coding, "training": training}
MOVED |= {"cascade": cascade, "errors": errors, "data.targets": target_coding}
MOVED |= {"readout.cnn.network": network, "readout.cnn.training": training}


def register_moved_modules() -> None:
    sys.modules.update({f"cascade_ref.{name}": module for name, module in MOVED.items()})
