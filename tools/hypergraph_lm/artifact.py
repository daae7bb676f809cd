"""The one file that holds every model: an .npz, so zlib-compressed arrays with no pickle."""

import bz2
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hypergraph_lm.arrays import Array, Arrays
from hypergraph_lm.settings import NetworkSize

FORMAT = "hypergraph-lm 1"


@dataclass
class Artifact:
    """`text` stands for the exact counts: it is far smaller than they are, and rebuilds them."""

    text: Array
    groups: dict[str, Arrays]  # the stores, the transformer and the gates
    network: NetworkSize | None
    tuned: dict[str, dict[str, Any]] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        network = self.network and vars(self.network)
        header = json.dumps({"format": FORMAT, "network": network, "tuned": self.tuned})
        arrays: dict[str, Any] = {
            "header": np.frombuffer(header.encode(), np.uint8),
            "text": np.frombuffer(bz2.compress(self.text.tobytes()), np.uint8),
        }
        for group, members in self.groups.items():
            arrays |= {f"{group}/{name}": array for name, array in members.items()}
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> "Artifact":
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(blob)))
            header = json.loads(arrays.pop("header").tobytes())
            text = np.frombuffer(bz2.decompress(arrays.pop("text").tobytes()), np.uint8)
            version = header["format"]
        except (zipfile.BadZipFile, zlib.error, KeyError, OSError, ValueError) as error:
            raise ValueError(f"not a hypergraph-lm artifact, or a damaged one: {error}") from error
        if version != FORMAT:
            raise ValueError(f"the artifact's format is {version!r}, not {FORMAT!r}")
        groups: dict[str, Arrays] = {}
        for key, array in arrays.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = array
        network = header["network"] and NetworkSize(**header["network"])
        return cls(text, groups, network, header["tuned"])
