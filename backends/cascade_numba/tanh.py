"""tanh to float32 accuracy, relative as well as absolute: fields as small as 1e-6 occur."""

from .vectors import Vector

# The minimax fit of tanh(x) / x by a ratio of quartics in x², on ±LIMIT, highest power first.
LIMIT = 9.0
NUMERATOR = (1.341982829e-08, 2.066126705e-05, 3.498996343e-03, 1.338398049e-01, 1.0)
DENOMINATOR = (7.804731948e-07, 3.291038813e-04, 2.589020738e-02, 4.671730198e-01, 1.0)


def tanh(*vectors: Vector) -> list[Vector]:
    """The vectors go through each step together, so that their long chains overlap."""
    xs = [x.clip(LIMIT) for x in vectors]
    squares = [x * x for x in xs]
    above, below = _polynomial(NUMERATOR, squares), _polynomial(DENOMINATOR, squares)
    return [x * p / q for x, p, q in zip(xs, above, below, strict=True)]


def _polynomial(coefficients: tuple[float, ...], xs: list[Vector]) -> list[Vector]:
    totals = [x.like(coefficients[0]) for x in xs]
    for coefficient in coefficients[1:]:
        totals = [total.times_plus(x, coefficient) for total, x in zip(totals, xs, strict=True)]
    return totals
