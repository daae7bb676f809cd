"""The original's wheels, driven by a case's config."""

from typing import Any

import hypercube_cascade
import hypercube_cnn as cnn
import hypercube_etalon
import hypercube_wtf
import numpy as np

from .recipe import Arrays, Config

PACKINGS = {
    "pad_low": cnn.SpatialEmbedMode.PadLow,
    "pad_low_center": cnn.SpatialEmbedMode.PadLowCenter,
    "resize_to_fit": cnn.SpatialEmbedMode.ResizeToFit,
    "dual_plane_resize": cnn.SpatialEmbedMode.DualPlaneResize,
}


def transit(config: Config, fields: np.ndarray, **keywords: Any) -> np.ndarray:
    exciter = _keywords(config["exciter"], "exciter_")
    model = hypercube_etalon.Etalon(config["dim"], **exciter, **keywords)
    return _features(model, model.run, fields)


def reservoir(config: Config) -> Any:
    passes = _keywords({key: config[key] for key in ("T", "ic_seed") if key in config})
    return hypercube_wtf.WTF(config["dim"], **passes, **_keywords(config["reservoir"]))


def orbit(config: Config, drives: np.ndarray) -> np.ndarray:
    model = reservoir(config)
    return _features(model, model.run_episode, drives)


def cascade(config: Config, fields: np.ndarray) -> np.ndarray:
    model = _cascade(config)
    return _features(model, model.run, fields)


def network(config: Config, weights: np.ndarray | None = None) -> Any:
    c = config["readout"]
    task = getattr(cnn.TaskType, c["task"].capitalize())
    net = cnn.HCNN(config["dim"], c["num_outputs"], config["input_channels"], task, num_threads=1)
    for layer in c["layers"]:
        if layer["type"] == "pool":
            net.add_pool(cnn.PoolType.MAX if layer["kind"] == "max" else cnn.PoolType.AVG)
        else:
            activation = getattr(cnn.Activation, layer["activation"].upper())
            net.add_conv(layer["channels"], activation, layer["bias"], layer["batch_norm"])
    net.randomize_weights(seed=int(c.get("seed", 0)))
    net.set_optimizer(getattr(cnn.OptimizerType, c.get("optimiser", "adam").upper()))
    if weights is not None:
        net.set_weights(weights)
    return net


def forward(config: Config, inputs: Arrays) -> Arrays:
    net = network(config, inputs["weights"])
    net.set_training(False)
    return {"outputs": np.array([net.predict(field) for field in inputs["fields"]])}


def step(config: Config, inputs: Arrays) -> Arrays:
    net, c = network(config, inputs["weights"]), config["readout"]
    fields, targets, size = inputs["fields"], inputs["targets"], c["batch_size"]
    parameters = _parameters(c, c["lr_max"])
    for i in range(0, len(fields), size):
        if size == 1:
            net.train_step(fields[i], targets[i], parameters)
        else:
            net.train_batch(fields[i : i + size], targets[i : i + size], parameters)
    return {"weights": net.get_weights()}


def train_bypassed(config: Config, inputs: Arrays) -> Arrays:
    """The original's own training loop, which offers Adam and plain stacks only."""
    keywords = _readout_keywords(config["readout"])
    model = hypercube_etalon.Etalon(
        config["dim"], bypass_exciter=True, exciter_subcube_dim=1, **keywords
    )
    return _trained(model, inputs)


def train_by_epochs(config: Config, inputs: Arrays) -> Arrays:
    """Any stack and optimiser, from the CNN wheel's own epochs and schedule."""
    net, c = network(config), config["readout"]
    for e in range(c["epochs"]):
        rate = cnn.cosine_lr(c["lr_max"], c["lr_max"] * c["lr_min_frac"], e, c["lr_decay_epochs"])
        parameters = _parameters(c, rate, shuffle_seed=e + 1)
        net.train_epoch(inputs["fields"], inputs["targets"], c["batch_size"], parameters)
    return {"weights": net.get_weights(), "best_epoch": np.zeros(1, np.int32)}


def packing(config: Config, inputs: Arrays) -> Arrays:
    embedder = cnn.SpatialEmbedder(config["dim"], PACKINGS[config["mode"]], config["pad_value"])
    return {"fields": embedder.embed_batch(inputs["images"])}


def end_to_end(config: Config, inputs: Arrays) -> Arrays:
    model = _cascade(config, **_readout_keywords(config["readout"]))
    trained = _trained(model, inputs)
    return trained | {"outputs": np.array([model.predict(field) for field in inputs["queries"]])}


def _keywords(section: Config, prefix: str = "") -> Config:
    return {prefix + k: int(v) if k.endswith("seed") else v for k, v in section.items()}


def _cascade(config: Config, **readout: Any) -> Any:
    own = ("dim", "T", "ic_seed", "interstage_scale", "readout_scale")
    keywords = _keywords({key: config[key] for key in own} | config["reservoir"])
    for shared in ("seed", "input_scaling"):
        keywords[f"reservoir_{shared}"] = keywords.pop(shared)
    exciter = _keywords(config["exciter"], "exciter_")
    return hypercube_cascade.Cascade(**keywords, **exciter, **readout)


def _readout_keywords(c: Config) -> Config:
    convs = [layer for layer in c["layers"] if layer["type"] == "conv"]
    renamed = ("layers", "optimiser", "class_weights", "holdout_frac")
    keywords = {key: value for key, value in c.items() if key not in renamed} | {
        "num_layers": len(convs),
        "conv_channels": convs[0]["channels"],
        "activation": convs[0]["activation"],
        "use_pooling": len(convs) < len(c["layers"]),
        "best_epoch_holdout_frac": c["holdout_frac"],
        "num_threads": 1,
    }
    return _keywords(keywords, "readout_")


def _parameters(c: Config, rate: float, shuffle_seed: int = 0) -> Any:
    return cnn.TrainParams(rate, c["momentum"], c["weight_decay"], shuffle_seed, c["class_weights"])


def _features(model: Any, run: Any, fields: np.ndarray) -> np.ndarray:
    rows = []
    for field in fields:
        run(field)
        rows.append(np.array(model.last_features()))
    return np.array(rows)


def _trained(model: Any, inputs: Arrays) -> Arrays:
    model.fit(inputs["fields"], inputs["targets"])
    return {
        "weights": np.array(model.__getstate__()["readout_state"]["weights"], np.float32),
        "best_epoch": np.array([model.readout_best_epoch], np.int32),
    }
