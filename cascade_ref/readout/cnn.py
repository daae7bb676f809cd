"""The original's method: a hypercube CNN, trained by gradient descent."""

from dataclasses import dataclass, replace

import numpy as np

from ..base import checks
from ..config import ReadoutConfig
from ..data import Dataset, Rows
from ..data.sampling import own_groups
from ..spec.layers import Layer
from . import training
from .method import Method, TrainingJob
from .network import Network
from .trained import Trained
from .training import Callback, Examples

MOST_REPEATS = 8  # of the average sample in an epoch; lighter ones are then thinned out


@dataclass(frozen=True)
class Cnn(Method):
    arguments = ("validation", "callback", "learning_rate")

    @staticmethod
    def require_room(count: int, width: int, outputs: int, distributed: bool) -> None:
        if distributed:
            raise ValueError(
                "a CNN trains on samples that are all in memory, so it takes no Dask arrays: use "
                "readout.method='ridge', call partial_fit on each computed block, or compute them"
            )
        checks.require_memory(4 * count * width, f"keeping {count:,} samples for CNN training")

    def layers(self, config: ReadoutConfig, channels: int) -> tuple[Layer, ...]:
        return config.layers

    def fit(
        self,
        job: TrainingJob,
        validation: Dataset[Rows] | None = None,
        callback: Callback | None = None,
    ) -> Trained:
        network, scored = _start(job), self._examples(job, validation) if validation else None
        backend, examples = job.data.X.backend, self._examples(job, job.data)
        history = training.train(backend, job.config, network, examples, scored, callback)
        return Trained(job.config, job.coding, network, history)

    def partial_fit(self, job: TrainingJob, learning_rate: float | None = None) -> Trained:
        """One pass over the samples, in order."""
        rate = job.config.lr_max if learning_rate is None else learning_rate
        rate = checks.number("learning_rate", rate, 0, above=True)
        network, examples = _start(job), self._examples(job, job.data)
        training.train_once(job.data.X.backend, job.config, network, examples, rate)
        return Trained(job.config, job.coding, network)

    def _examples(self, job: TrainingJob, data: Dataset[Rows]) -> Examples:
        """Each sample as often as its weight asks. Its repeats are then a group."""
        self.require_room(data.X.count, data.X.width, job.coding.outputs, data.is_distributed)
        examples, groups = Examples.gather(data.X, job.coding.encode(data.y.values)), None
        if (weights := data.weights) is not None:
            once = max(weights[weights > 0].min(), weights.mean() / MOST_REPEATS)
            counts = np.diff(np.round(np.cumsum(weights / once)), prepend=0).astype(np.intp)
            examples, groups = examples.subset(examples.rows.repeat(counts)), examples.rows
        return replace(examples, groups=groups if data.groups is None else own_groups(data.groups))


def _start(job: TrainingJob) -> Network:
    backend, before, seed = job.data.X.backend, job.before, job.config.seed
    first = before.network if before else Network.initial(backend, job.architecture, seed)
    return first.copy_for_training(backend.memory, job.config)
