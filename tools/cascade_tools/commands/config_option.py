"""`--config`: a preset's name, or a JSON file of some or all settings."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cascade_ref import Cascade, CascadeConfig, presets

from ..tables.text import read_text

PRESETS = {"synth": presets.SYNTH, "mnist": presets.MNIST, "raman": presets.RAMAN}


@dataclass(frozen=True)
class ConfigOption:
    """A whole config, or the settings that automatic mode has to keep."""

    config: CascadeConfig | None
    settings: dict[str, Any]

    @classmethod
    def read(cls, source: str | None) -> "ConfigOption":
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
            config = Cascade(settings=settings).known_config
        except ValueError as error:
            raise ValueError(f"{source} is not a usable JSON config: {error}") from error
        return cls(config, {}) if _covers(settings, config.to_dict()) else cls(None, settings)

    @property
    def known(self) -> CascadeConfig:
        """As far as it is known before any data is seen."""
        return Cascade(self.config, settings=self.settings).known_config

    def model(self, args: argparse.Namespace, kinds: dict[int, str]) -> Cascade:
        settings = self.settings
        if task := getattr(args, "task", None):
            settings = settings | {"readout": settings.get("readout", {}) | {"task": task}}
        return Cascade(
            self.config, settings=settings, kinds=kinds, backend=args.backend, threads=args.threads
        )


def _covers(given: dict[str, Any], every: dict[str, Any]) -> bool:
    sections = (name for name, value in every.items() if isinstance(value, dict))
    return given.keys() == every.keys() and all(_covers(given[s], every[s]) for s in sections)
