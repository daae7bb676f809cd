"""The original's wheels, driven by a case's config."""

from collections.abc import Iterator
from typing import Any

import hypercube_cascade
import hypercube_cnn as cnn
import hypercube_esn
import hypercube_etalon
import hypercube_wtf
import numpy as np

from .recipe import Arrays, Config
from .streams import draw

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


def series(config: Config, inputs: np.ndarray) -> np.ndarray:
    settings = _keywords(config["reservoir"])
    model = hypercube_esn.ESN(dim=config["dim"], num_inputs=inputs.shape[1], **settings)
    model.reservoir_run(inputs)
    return np.array(model.collected_states())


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


def has_own_loop(config: Config, inputs: Arrays) -> bool:
    """The original's own training loop offers Adam and plain stacks, on whole fields."""
    c = config["readout"]
    first, convs = c["layers"][0], sum(layer["type"] == "conv" for layer in c["layers"])
    if first["type"] != "conv" or first["batch_norm"] or not first["bias"]:
        return False
    plain = [first | {"channels": first["channels"] << i} for i in range(convs)]
    pooled = [layer for one in plain for layer in (one, {"type": "pool", "kind": "max"})]
    return (
        c["layers"] in (plain, pooled)
        and (c["optimiser"], c["class_weights"]) == ("adam", None)
        and config.get("input_channels", 1) == 1
        and inputs["fields"].shape[1] == 1 << config["dim"] >= 16
    )


def train_bypassed(config: Config, inputs: Arrays) -> Arrays:
    return _trained(_bypassed(config), inputs)


def train_by_epochs(config: Config, inputs: Arrays) -> Arrays:
    """Any network, from the CNN wheel's epochs and scores. The best of them is picked here."""
    c, (_, scored) = config["readout"], holdout(config, len(inputs["fields"]))
    fields, targets = inputs["fields"][scored], inputs["targets"][scored]
    ranks, weights = [], []
    for net in epochs(config, inputs):
        if c["task"] == "regression":
            ranks.append((0.0, cnn.evaluate_regression(net, fields, targets).mse))
        else:
            found = cnn.evaluate_classification(net, fields, targets)
            ranks.append((-found.accuracy, found.loss))
        weights.append(net.get_weights())
    best = 1 + ranks.index(min(ranks)) if c["restore_best_epoch"] else 0
    return {"weights": weights[best - 1 if best else -1], "best_epoch": np.array([best], np.int32)}


def epochs(config: Config, inputs: Arrays) -> Iterator[Any]:
    """The network after each epoch."""
    net, c, (trained, _) = (
        network(config),
        config["readout"],
        holdout(config, len(inputs["fields"])),
    )
    fields, targets = inputs["fields"][trained], inputs["targets"][trained]
    floor, decay_epochs = c["lr_max"] * c["lr_min_frac"], c["lr_decay_epochs"] or c["epochs"]
    for e in range(c["epochs"]):
        rate = cnn.cosine_lr(c["lr_max"], floor, e, decay_epochs)
        net.train_epoch(fields, targets, c["batch_size"], _parameters(c, rate, shuffle_seed=e + 1))
        yield net


def holdout(config: Config, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples that are (trained on, scored on)."""
    c = config["readout"]
    if not c["restore_best_epoch"] or c["holdout_frac"] == 0 or count == 1:
        return np.arange(count), np.arange(count)
    order = draw("mt64", int(c["seed"]) ^ 0x484F4C444F555400, "shuffle", count)
    held = max(1, int(np.float32(count) * np.float32(c["holdout_frac"]) + np.float32(0.5)))
    return order[:-held], order[-held:]


def score(config: Config, inputs: Arrays) -> Arrays:
    model = _bypassed(config)
    state = model.__getstate__()
    model.__setstate__(
        state | {"readout_state": {"is_trained": True, "weights": inputs["weights"]}}
    )
    measure = model.r2 if config["readout"]["task"] == "regression" else model.accuracy
    return {"score": np.array([measure(inputs["fields"], inputs["targets"])], np.float32)}


def packing(config: Config, inputs: Arrays) -> Arrays:
    embedder = cnn.SpatialEmbedder(config["dim"], PACKINGS[config["mode"]], config["pad_value"])
    images = inputs["images"]
    if images.dtype.kind == "i":
        images = images / 127.5 - 1
    return {"fields": embedder.embed_batch(images)}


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


def _bypassed(config: Config) -> Any:
    keywords = _readout_keywords(config["readout"])
    return hypercube_etalon.Etalon(
        config["dim"], bypass_exciter=True, exciter_subcube_dim=1, **keywords
    )


def _readout_keywords(c: Config) -> Config:
    convs = [layer for layer in c["layers"] if layer["type"] == "conv"]
    renamed = ("layers", "optimiser", "class_weights", "holdout_frac")
    keywords = {key: value for key, value in c.items() if key not in renamed} | {
        "num_layers": len(convs),
        "conv_channels": convs[0]["channels"],
        "activation": convs[0]["activation"],
        "use_pooling": len(convs) < len(c["layers"]),
        "best_epoch_holdout_frac": c.get("holdout_frac", 0.0),
        "lr_decay_epochs": c.get("lr_decay_epochs") or 0,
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
