"""From the keywords of the original's constructor to a config, with the original's exceptions."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..config import CascadeConfig, ExciterConfig
from ..config.sections import setting_paths
from ..config.settings import nested
from ..hcnw.sidecar import uniform_stack
from ..spec.layers import Conv, Pool

MAX_DIM = 12

_UNSIGNED = ("T", "history_depth", "collect_threads", "readout_num_threads")


def plain_keywords(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Each keyword as the Python type of its default. Like the C++, TypeError if it has none."""
    dim = checks.integer("dim", given["dim"], 5, MAX_DIM)
    subcube = checks.integer("exciter_subcube_dim", given["exciter_subcube_dim"], 1, dim)
    checks.choice("readout_task", given["readout_task"], ("regression", "classification"))
    activations = ("tanh", "relu", "leaky_relu", "none")
    checks.choice("readout_activation", given["readout_activation"], activations)
    plain = {name: _plain(name, given[name], type(default)) for name, default in defaults.items()}
    return {"dim": dim} | plain | {"exciter_subcube_dim": subcube}


def _plain(name: str, value: Any, kind: type) -> Any:
    if kind in (int, float):
        if not isinstance(value, numbers.Integral if kind is int else numbers.Real | np.bool_):
            raise TypeError(
                f"{name} must be {'an integer' if kind is int else 'a number'}, got {value!r}"
            )
        if (name in _UNSIGNED or name.endswith("seed")) and not 0 <= int(value) < 2**64:  # type: ignore[call-overload]
            raise TypeError(f"{name} must be an unsigned 64-bit integer, got {value!r}")
    elif kind is bool and isinstance(value, str):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return kind(value)


def paths_of(keywords: Iterable[str]) -> dict[str, str]:
    """The setting that each keyword becomes, if it is just one."""
    return setting_paths(keywords) | {"readout_best_epoch_holdout_frac": "readout.holdout_frac"}


def to_config(keywords: Mapping[str, Any]) -> CascadeConfig:
    """Settings go in one at a time, so that an error can name the keyword. The task is first."""
    config = CascadeConfig(dim=keywords["dim"], exciter=ExciterConfig(subcube_dim=1))
    values = {**keywords, "readout_lr_decay_epochs": keywords["readout_lr_decay_epochs"] or None}
    paths = paths_of(["readout_task", *values])
    changes = [(keyword, path, values[keyword]) for keyword, path in paths.items()]
    count = checks.integer("readout_num_layers", keywords["readout_num_layers"], 0, 16)
    channels = checks.integer("readout_conv_channels", keywords["readout_conv_channels"], 1, 65536)
    conv = Conv(channels, keywords["readout_activation"])
    pool = Pool() if keywords["readout_use_pooling"] else None
    layers = uniform_stack(config.dim, count, conv, pool)
    for keyword, path, value in [*changes, ("readout_num_layers", "readout.layers", layers)]:
        try:
            config = config.replace(**nested({}, {path: value}))
        except ValueError as error:
            named = str(error) if keyword in str(error) else f"{keyword}: {error}"
            raise ValueError(named) from None
    return config
