"""A pickle names each class by its module, which must be one that later releases keep."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a package, given its globals, the module of each class in its `__all__`.

    The spec's modules are public themselves, so their classes stay as they are.
    """
    for exported in map(namespace.get, namespace["__all__"]):
        if isinstance(exported, type) and not exported.__module__.startswith("cascade_ref.spec"):
            exported.__module__ = namespace["__name__"]
