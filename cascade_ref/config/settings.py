"""What every config shares: checking on construction, editing, and JSON."""

import dataclasses
import difflib
import json
from collections.abc import Callable, Mapping
from typing import Any, Self

from .. import checks


def setting(default: Any, check: Callable[..., Any], *limits: Any, **options: Any) -> Any:
    """A config field, passed through `check(name, value, *limits)`. A None default is optional."""

    def checked(name: str, value: Any) -> Any:
        return None if value is None and default is None else check(name, value, *limits, **options)

    return dataclasses.field(default=default, metadata={"check": checked})


def section(name: str, value: Any, kind: type["Settings"]) -> "Settings":
    """The check for a config inside a config."""
    if not isinstance(value, kind):
        checks.refuse(name, f"a {kind.__name__}", value)
    return value


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    _prefix = ""  # how messages name this section

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = field.metadata["check"](self._prefix + field.name, getattr(self, field.name))
            object.__setattr__(self, field.name, value)

    def replace(self, /, **changes: Any) -> Self:
        """A copy with changes. A dict edits a section: `replace(reservoir={"leak_rate": 0.5})`."""
        known = [field.name for field in dataclasses.fields(self)]
        for name, value in changes.items():
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
                raise ValueError(f"unknown setting {self._prefix + name!r}; {hint}")
            if isinstance(value, Mapping) and isinstance(getattr(self, name), Settings):
                changes[name] = getattr(self, name).replace(**value)
        return dataclasses.replace(self, **changes)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. Seeds are strings."""
        return {f.name: _plain(f.name, getattr(self, f.name)) for f in dataclasses.fields(self)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Settings that are left out take their defaults."""
        if not isinstance(values, Mapping):
            checks.refuse("a config", "an object of named settings", values)
        return cls().replace(**values)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.from_dict(json.loads(text))


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, Settings):
        return value.to_dict()
    if isinstance(value, tuple):
        return [_plain(name, item) for item in value]
    if dataclasses.is_dataclass(value):
        return {"type": type(value).__name__.lower(), **vars(value)}
    return str(value) if name.endswith("seed") else value
