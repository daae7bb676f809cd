import dataclasses
import json

import numpy as np
import pytest

from cascade_ref import CascadeConfig, Conv, Pool, ReadoutConfig, presets


@pytest.mark.parametrize("config", [presets.SYNTH, presets.MNIST, presets.RAMAN, CascadeConfig()])
def test_json_round_trip_through_a_reader_that_uses_doubles(config):
    def doubles(text):
        return int(float(text))

    assert CascadeConfig.from_dict(json.loads(config.to_json(), parse_int=doubles)) == config


def test_configs_are_frozen_and_edited_by_copy():
    edited = presets.MNIST.replace(T=3, reservoir={"leak_rate": 0.5})
    assert (edited.T, edited.reservoir.leak_rate, edited.reservoir.history_depth) == (3, 0.5, 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        edited.T = 4


def test_numpy_numbers_become_plain_ones():
    config = CascadeConfig(dim=np.int64(5), ic_seed=np.uint64(2**63), readout_scale=np.float32(2))
    assert CascadeConfig.from_json(config.to_json()) == config


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"dim": 4}, "dim"),
        ({"dim": 17}, "dim"),
        ({"dim": 7.0}, "dim"),
        ({"T": True}, "T must"),
        ({"stages": "both"}, "stages"),
        ({"readout_scale": float("nan")}, "readout_scale"),
        ({"interstage_scale": 1e-60}, "interstage_scale"),
        ({"exciter": {"input_scaling": 1e60}}, "exciter.input_scaling"),
        ({"exciter": {"subcube_dim": 10}}, "exciter.subcube_dim"),
        ({"exciter": 3}, "exciter"),
        ({"reservoir": {"seed": 2**64}}, "reservoir.seed"),
        ({"reservoir": {"leak": 1}}, "did you mean leak_rate"),
        ({"readout": {"lr_max": -1}}, "readout.lr_max"),
        ({"readout": {"epochs": 0}}, "readout.epochs"),
        ({"readout": {"holdout_frac": 5}}, "readout.holdout_frac"),
        ({"readout": {"batch_size": -1}}, "readout.batch_size"),
        ({"readout": {"task": "classification", "num_outputs": 1}}, "readout.num_outputs"),
        ({"readout": {"num_outputs": 3, "class_weights": [1, 2]}}, "class_weights"),
        ({"readout": {"layers": [Pool()]}}, "at least one Conv"),
        ({"readout": {"layers": [Conv(0)]}}, r"layers\[0\].channels"),
        ({"readout": {"layers": [{"type": "conv", "size": 3}]}}, "size"),
        ({"dim": 5, "readout": {"layers": [Pool()] * 3 + [Conv()]}}, r"layers\[3\]"),
    ],
)
def test_bad_settings_are_refused_by_name(changes, named):
    with pytest.raises(ValueError, match=named):
        CascadeConfig().replace(**changes)


def test_layers_may_be_a_list():
    assert hash(ReadoutConfig(layers=[Conv(2)])) == hash(ReadoutConfig(layers=(Conv(2),)))
