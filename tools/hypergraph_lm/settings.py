"""What the user may choose."""

from dataclasses import dataclass

HEAD_WIDTH = 32
DEFAULT_BUDGET = 16_000_000  # bytes


@dataclass(frozen=True)
class NetworkSize:
    """The transformer's shape and training length."""

    layers: int = 3
    width: int = 128
    window: int = 64  # bytes
    steps: int = 3200

    def __post_init__(self) -> None:
        if min(self.layers, self.width, self.steps) < 1:
            raise ValueError("layers, width and steps must be positive")
        if self.width % HEAD_WIDTH:
            raise ValueError(f"width must be a multiple of {HEAD_WIDTH}, not {self.width}")
        if not 2 <= self.window <= 1024:
            raise ValueError(f"window must be from 2 to 1024 bytes, not {self.window}")

    @property
    def max_bytes(self) -> int:
        """An upper bound on the stored size: int8 weights, row scales and zip headers."""
        weights = self.width * (10 * self.width * self.layers + 512)
        rows = 8 * self.width * self.layers + 512
        return weights + 4 * rows + 1000 * (4 * self.layers + 2)
