"""What every config shares: checking on construction, editing, and JSON."""

import copy
import dataclasses
import difflib
import json
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

from ..base import checks


def setting(default: Any, check: Callable[..., Any], *limits: Any, **options: Any) -> Any:
    """A config field, passed through `check(name, value, *limits)`. A None default is optional."""

    def checked(name: str, value: Any) -> Any:
        return None if value is None and default is None else check(name, value, *limits, **options)

    return dataclasses.field(default=default, metadata={"check": checked})


def section(name: str, value: Any, kind: type["Section"]) -> "Section":
    """The check for a config inside a config."""
    if not isinstance(value, kind):
        checks.refuse(name, f"a {kind.__name__}", value)
    return value


@dataclasses.dataclass(frozen=True, kw_only=True)
class Section:
    _prefix = ""  # how messages name this section

    def __post_init__(self) -> None:
        fields = self.__dataclass_fields__
        self._set(vars(self))
        self._check_together([name for name in fields if vars(self)[name] != fields[name].default])

    def replace(self, /, **changes: Any) -> Self:
        """A copy with changes. A dict edits a section: `replace(reservoir={"leak_rate": 0.5})`."""
        known = list(self.__dataclass_fields__)
        for name, value in changes.items():
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1)
                hint = f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}"
                raise ValueError(f"unknown setting {self._prefix + name!r}; {hint}")
            if isinstance(value, Mapping) and isinstance(getattr(self, name), Section):
                changes[name] = getattr(self, name).replace(**value)
        changed = copy.copy(self)
        changed._set(changes)  # noqa: SLF001
        changed._check_together(changes)  # noqa: SLF001
        return changed

    def _set(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            check = self.__dataclass_fields__[name].metadata["check"]
            object.__setattr__(self, name, check(self._prefix + name, value))

    def _check_together(self, given: Collection[str]) -> None:
        """Refuse settings that do not suit each other. Those `given` have just been set."""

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
    if isinstance(value, Section):
        return value.to_dict()
    if isinstance(value, tuple):
        return [_plain(name, item) for item in value]
    if dataclasses.is_dataclass(value):
        return {"type": type(value).__name__.lower(), **vars(value)}
    return str(value) if name.endswith("seed") else value


def nested(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `settings` with `changes`, which are keyed as "dim" or "reservoir.seed"."""
    settings = dict(settings)
    for path, value in changes.items():
        section, _, name = path.rpartition(".")
        if not section:
            settings[name] = value
        elif isinstance(given := settings.get(section, {}), Mapping):
            settings[section] = {**given, name: value}
        else:
            settings[section] = given.replace(**{name: value})
    return settings
