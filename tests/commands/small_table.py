import csv
import io
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(0)
KIND = np.arange(60) % 3
X = (RNG.normal(size=(60, 3)) + 12 * np.eye(3)[KIND]).round(3)
WORDS = np.array(["cat", "dög", "emu"])[KIND]
FIT = "fit t.csv --target label -o m.npz --config small.json --holdout 0"


def write(path, **columns):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])


def table(path="t.csv", label=WORDS, **more):
    write(path, **more, a=X[:, 0], b=X[:, 1], c=X[:, 2], label=label)


def parsed(text):
    return list(csv.reader(io.StringIO(text)))
