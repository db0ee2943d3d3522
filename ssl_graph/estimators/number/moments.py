"""A member predicts two moments of a row's number: its mean, and the mean of its square.

A weighted sum of the members' moments is then those of their mixture, whose variance is what each
member doubts, and how far the members differ.
"""

from ssl_graph.features.transforms import Branches, Linear, Raised, Transform

MEAN, SQUARE = Linear.of([[1, 0]]), Linear.of([[0, 1]])


def certain() -> Transform:
    """From a number to its moments, for a member that knows nothing of its own doubt."""
    return Branches([[], [Raised(2.0)]], [1.0, 1.0])


def with_variance(mean: list[Transform], variance: list[Transform]) -> Transform:
    """Both chains take the same input, and give one column."""
    chains = [[*mean, certain()], [*variance, Linear.of([[0], [1]])]]
    return Branches(chains, [1.0, 1.0], added=True)


def deviation() -> list[Transform]:
    """From moments to the standard deviation."""
    return [Branches([[SQUARE], [MEAN, Raised(2.0)]], [1.0, -1.0], added=True), Raised(0.5)]
