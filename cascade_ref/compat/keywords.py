"""From the keywords of the original's constructor to a config, with the original's exceptions."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..config import CascadeConfig, ExciterConfig
from ..config.settings import nested
from ..hcnw.sidecar import uniform_stack
from ..spec.layers import Conv, Pool

MAX_DIM = 12

# keyword: the setting that it becomes
SETTINGS = {
    "T": "T",
    "interstage_scale": "interstage_scale",
    "readout_scale": "readout_scale",
    "ic_seed": "ic_seed",
    "exciter_seed": "exciter.seed",
    "exciter_input_scaling": "exciter.input_scaling",
    "exciter_weight_scaling": "exciter.weight_scaling",
    "exciter_subcube_dim": "exciter.subcube_dim",
    "reservoir_seed": "reservoir.seed",
    "spectral_radius": "reservoir.spectral_radius",
    "reservoir_input_scaling": "reservoir.input_scaling",
    "leak_rate": "reservoir.leak_rate",
    "history_depth": "reservoir.history_depth",
    "bias_scaling": "reservoir.bias_scaling",
    "readout_task": "readout.task",
    "readout_num_outputs": "readout.num_outputs",
    "readout_epochs": "readout.epochs",
    "readout_batch_size": "readout.batch_size",
    "readout_lr_max": "readout.lr_max",
    "readout_lr_min_frac": "readout.lr_min_frac",
    "readout_lr_decay_epochs": "readout.lr_decay_epochs",
    "readout_weight_decay": "readout.weight_decay",
    "readout_momentum": "readout.momentum",
    "readout_seed": "readout.seed",
    "readout_restore_best_epoch": "readout.restore_best_epoch",
    "readout_best_epoch_holdout_frac": "readout.holdout_frac",
}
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


def to_config(keywords: Mapping[str, Any]) -> CascadeConfig:
    """Settings go in one at a time, so that an error can name the keyword."""
    config = CascadeConfig(dim=keywords["dim"], exciter=ExciterConfig(subcube_dim=1))
    values = {**keywords, "readout_lr_decay_epochs": keywords["readout_lr_decay_epochs"] or None}
    changes = [(keyword, path, values[keyword]) for keyword, path in SETTINGS.items()]
    count = checks.integer("readout_num_layers", keywords["readout_num_layers"], 0, 16)
    channels = checks.integer("readout_conv_channels", keywords["readout_conv_channels"], 1, 65536)
    conv, pool = Conv(channels, keywords["readout_activation"]), Pool()
    layers = uniform_stack(
        config.dim, count, conv, pool if keywords["readout_use_pooling"] else None
    )
    for keyword, path, value in [*changes, ("readout_num_layers", "readout.layers", layers)]:
        try:
            config = config.replace(**nested({}, {path: value}))
        except ValueError as error:
            raise ValueError(
                str(error) if keyword in str(error) else f"{keyword}: {error}"
            ) from None
    return config
