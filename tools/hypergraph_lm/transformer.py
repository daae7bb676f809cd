"""A small causal transformer over bytes. This is the only module that imports torch."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hypergraph_lm.arrays import VOCAB, Array, Arrays
from hypergraph_lm.settings import HEAD_WIDTH, NetworkSize

BATCH = 32  # windows
MAX_EPOCHS = 4  # more passes over a small file only memorise it
MUON_RATE, ADAM_RATE, MOMENTUM = 0.03, 0.02, 0.9


def _norm(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)


def _rotate(x: Tensor) -> Tensor:
    """Rotary positions for x of shape (batch, heads, time, HEAD_WIDTH)."""
    angle = torch.outer(torch.arange(x.shape[-2]), torch.logspace(0, -2.5, HEAD_WIDTH // 2))
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.exp(1j * angle)).flatten(-2)


class Block(nn.Module):
    """Pre-norm attention, then a 3x MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 3 * width, bias=False)
        self.down = nn.Linear(3 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (
            part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
            for part in self.qkv(_norm(x)).chunk(3, -1)
        )
        heads = F.scaled_dot_product_attention(_rotate(q), _rotate(k), v, is_causal=True)
        x = x + self.merge(heads.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(_norm(x))))


class Transformer(nn.Module):
    """Bytes (batch, time) to next-byte logits (batch, time, 256)."""

    def __init__(self, size: NetworkSize) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCAB, size.width)
        self.blocks = nn.Sequential(*(Block(size.width) for _ in range(size.layers)))
        self.head = nn.Linear(size.width, VOCAB, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(_norm(self.blocks(self.embed(tokens))))


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 with Muon's five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


class Muon:
    """Orthogonalised Nesterov momentum. torch.optim.Muon is newer than our oldest torch."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        self.state = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, velocity in self.state:
            assert matrix.grad is not None
            velocity.lerp_(matrix.grad, 1 - MOMENTUM)
            update = orthogonalise(matrix.grad.lerp(velocity, MOMENTUM))
            matrix -= rate * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5 * update


def train(text: Array, size: NetworkSize, seed: int) -> Arrays:
    """Train with Muon on the blocks and Adam on the two ends; return int8 weights."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        net = Transformer(size)
    muon = Muon(net.blocks.parameters())
    adam = torch.optim.Adam([net.embed.weight, net.head.weight], betas=(0.9, 0.95))
    windows = np.lib.stride_tricks.sliding_window_view(text, size.window + 1)
    steps = min(size.steps, 1 + MAX_EPOCHS * len(text) // (BATCH * size.window))
    rng = np.random.default_rng(seed)
    for step in range(steps):
        batch = torch.from_numpy(windows[rng.integers(len(windows), size=BATCH)]).long()
        net.zero_grad()
        F.cross_entropy(net(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten()).backward()
        schedule = min((step + 1) / 20, 1, (1 - step / steps) / 0.7)
        adam.param_groups[0]["lr"] = ADAM_RATE * schedule
        adam.step()
        muon.step(MUON_RATE * schedule)
    return _quantise(net)


def _quantise(net: Transformer) -> Arrays:
    """int8 with one scale a row."""
    weights = {}
    for name, matrix in net.state_dict().items():
        scale = matrix.abs().amax(1, keepdim=True) / 127
        weights[name] = (matrix / scale).round().to(torch.int8).numpy()
        weights[f"{name}.scale"] = scale.numpy()
    return weights


def restore(weights: Arrays, size: NetworkSize) -> Transformer:
    """The network that int8 `weights` describe."""
    with torch.device("meta"):
        net = Transformer(size)
    state = {k: torch.from_numpy(weights[k] * weights[f"{k}.scale"]) for k in net.state_dict()}
    net.load_state_dict(state, assign=True)
    return net


@torch.no_grad()
def predict(net: Transformer, window: int, text: Array, targets: Array) -> tuple[Array, Array]:
    """P(targets[t] | text[:t]) and that distribution's entropy in nats.

    The window slides by half its length and scores only its new half, so each byte past the
    first few sees at least half a window.
    """
    stride = window // 2
    tail = -len(text) % stride
    inputs = torch.from_numpy(np.pad(text, (window - stride + 1, tail))[:-1]).long()
    wanted = torch.from_numpy(np.pad(targets, (0, tail))).long().view(-1, stride, 1)
    windows = inputs.unfold(0, window, stride)
    prob, entropy = np.empty((2, len(windows), stride))
    for start in range(0, len(windows), BATCH):
        rows = slice(start, start + BATCH)
        log_p = net(windows[rows])[:, -stride:].log_softmax(-1)
        prob[rows] = log_p.gather(-1, wanted[rows])[..., 0].double().exp().numpy()
        entropy[rows] = -(log_p.exp() * log_p).sum(-1).numpy()
    return prob.ravel()[: len(text)], entropy.ravel()[: len(text)]
