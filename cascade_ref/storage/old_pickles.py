"""A pickle names each class by its module. These are the modules that release 0.1.0 had."""

import sys

from ..data import targets
from ..frozen import probe
from ..readout.cnn import network, training

MOVED = {"network": network, "probe": probe, "targets": targets, "training": training}


def register_moved_modules() -> None:
    for name, module in MOVED.items():
        sys.modules[f"cascade_ref.{name}"] = module
