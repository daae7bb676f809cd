"""The frozen stages as a PyTorch module."""

import torch

from .base import checks
from .frozen.function import FrozenFunction
from .model.cascade import Cascade


class CascadeFeatures(torch.nn.Module):
    """A model's frozen stages: (..., N) fields in, and as many features out, with gradients.

    The weights are buffers, so they move, cast and save with the module, and are never trained.
    `every_pass` is that of `Cascade.as_function`. For a table, `model.fields(X)` gives the fields.
    """

    def __init__(self, model: Cascade, *, every_pass: bool = False) -> None:
        super().__init__()
        if not isinstance(model, Cascade):
            checks.refuse("model", "a Cascade", model)
        function = model.as_function(torch, every_pass=every_pass)
        self.config, self.every_pass = function.config, every_pass
        for name, weights in function.weights.items():
            self.register_buffer(name, weights)

    def forward(self, fields: torch.Tensor) -> torch.Tensor:
        weights = dict(self.named_buffers())
        like = next(iter(weights.values()), torch.empty(0))
        return FrozenFunction(self.config, weights, like, self.every_pass)(fields)
