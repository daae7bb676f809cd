"""`--config`: a preset's name, or a JSON file of some or all settings."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cascade_ref import Cascade, CascadeConfig, presets
from cascade_ref.auto.choice import fixed

from ..tables.text import read_text

PRESETS = {"synth": presets.SYNTH, "mnist": presets.MNIST, "raman": presets.RAMAN}


@dataclass(frozen=True)
class Recipe:
    """A whole config, or the settings that automatic mode has to keep."""

    config: CascadeConfig | None
    settings: dict[str, Any]

    @classmethod
    def read(cls, source: str | None) -> "Recipe":
        if source is None:
            return cls(None, {})
        if source.lower() in PRESETS:
            return cls(PRESETS[source.lower()], {})
        if not Path(source).exists():
            raise ValueError(f"--config {source} is not a file, nor one of {', '.join(PRESETS)}")
        text = read_text(source)
        try:
            settings = json.loads(text)
            if not isinstance(settings, dict):
                raise ValueError('it must be an object of settings, such as {"dim": 10}')
            config = fixed(settings)
        except ValueError as error:
            raise ValueError(f"{source} is not a usable JSON config: {error}") from error
        return cls(config, {}) if _covers(settings, config.to_dict()) else cls(None, settings)

    @property
    def readout(self) -> dict[str, Any]:
        """The readout's settings that are fixed."""
        return self.config.readout.to_dict() if self.config else self.settings.get("readout", {})

    @property
    def takes_fields(self) -> bool:
        return (self.config or fixed(self.settings)).input == "field"

    def model(
        self, args: argparse.Namespace, kinds: dict[int, str], readout: dict[str, Any], **more: Any
    ) -> Cascade:
        settings = self.settings | more | {"readout": self.settings.get("readout", {}) | readout}
        return Cascade(
            self.config, settings=settings, kinds=kinds, backend=args.backend, threads=args.threads
        )


def _covers(given: dict[str, Any], every: dict[str, Any]) -> bool:
    sections = (name for name, value in every.items() if isinstance(value, dict))
    return given.keys() == every.keys() and all(_covers(given[s], every[s]) for s in sections)
