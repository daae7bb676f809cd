"""The conformance kit: hold a backend, or another port, to the golden files.

    for case in load_cases():
        result = check_backend(case, "numba")  # a name or a Backend
        assert result.passed, result

docs/porting.md describes the files and the protocol.
"""

from .manifest import Case, ManifestError, load_cases, select
from .ours import check_backend
from .port import check_port
from .verdict import Result

__all__ = ["Case", "ManifestError", "Result", "check_backend", "check_port", "load_cases", "select"]
