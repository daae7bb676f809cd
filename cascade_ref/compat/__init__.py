"""A drop-in for `hypercube_cascade` 1.0.4. docs/migrating.md lists the differences."""

from .. import __version__
from ..base import publish
from .drop_in import Cascade, FileError

__all__ = ["Cascade", "FileError", "__version__"]

publish(globals())
