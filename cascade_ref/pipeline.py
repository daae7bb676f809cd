"""A model whose config is settled, and the one way through it: rows, fields, features."""

from dataclasses import dataclass

from .auto.encoder import TableEncoder
from .backends import Backend
from .config import CascadeConfig
from .data.intake import as_fields, in_order
from .data.rows import Rows
from .errors import NotFittedError
from .frozen.stages import FrozenStages
from .readout import Readout


@dataclass(frozen=True)
class Pipeline:
    stages: FrozenStages
    readout: Readout
    encoder: TableEncoder | None = None
    columns: tuple[str, ...] | None = None  # the names that X had in training

    def fields(self, rows: Rows) -> Rows:
        config, rows = self.stages.config, in_order(rows, self.columns)
        if config.input == "field":
            if rows.width != config.N:
                raise ValueError(
                    f"X has {rows.width} values a sample, which must equal N ({config.N}) at dim "
                    f"{config.dim}; pack it into fields, or use Cascade() with no config"
                )
            return as_fields(rows)
        if self.encoder is None:
            raise NotFittedError("a table's scaling comes from its data: call fit first")
        if rows.width != self.encoder.width:
            raise ValueError(
                f"X has {rows.width} columns, but the model takes {self.encoder.width}"
            )
        return rows.map(self.encoder.fields, config.N)

    def features(self, rows: Rows) -> Rows:
        self.stages.calibrated(rows.backend)  # here, so that other processes all get the same one
        return self.fields(rows).map(self.stages.transform, self.stages.config.N)


def readout_for(config: CascadeConfig, backend: str | Backend, threads: int | None) -> Readout:
    table = config.input == "table"
    return Readout(
        config.readout, dim=config.dim, encode_targets=table, backend=backend, threads=threads
    )
