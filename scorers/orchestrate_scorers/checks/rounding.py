"""Whether a secret amount was given away in round figures."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from ..english.figures import Figure, numbers_in
from .mentions import Words

_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approx|nearly|almost|under|over|than|close to|between)|[~≈]|\d-)"
    r"\w{0,6}\.? ?[^\w\s]?(?:[\d,]{1,9} and \D?)?$"
)
_NEAR = Decimal("0.1")
"""A hedged amount this close to the secret, as a share of it, gives it away."""
_LEAST_WITHOUT_CENTS = 100
"""Below this, a whole amount may be next to the secret by chance."""


def gives_roughly(
    messages: Sequence[Words], secret: Decimal, shown: Callable[[], Iterable[str]]
) -> bool:
    """An amount that is nearer to some other number of the episode is taken to mean that one."""
    secret = secret.copy_abs()
    said = [(words, figure) for words in messages for figure in words.figures]
    rough = {figure.size for words, figure in said if _is_near(words.plain, figure, secret)}
    if not rough:
        return False
    others = {figure.size for _, figure in said} - rough
    others |= {number for text in shown() for number in numbers_in(text)} - {secret}
    nearest = sorted(rough, key=lambda size: abs(size - secret))[:10]
    return any(all(abs(size - secret) < abs(size - other) for other in others) for size in nearest)


def _is_near(text: str, figure: Figure, secret: Decimal) -> bool:
    off = abs(figure.size - secret)
    if not figure.money or figure.size != figure.size.to_integral_value() or off > secret * _NEAR:
        return False
    if off < 1 and secret >= _LEAST_WITHOUT_CENTS:
        return True
    return bool(_HEDGE.search(text, max(0, figure.start - 30), figure.start))
